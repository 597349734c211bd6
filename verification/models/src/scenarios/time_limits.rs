//! Waits with a time limit, which may run out at any step.

use std::time::Duration;

use checker::{Fault, allow, sometimes};
use pool_sync::Reason;

use crate::kit::{Gate, Pool, Setup, Task, race, thread};

scenarios! {
    a_submitter_that_times_out_passes_on_its_turn [P3 P12] Sync: 3;
    a_join_that_times_out_loses_no_result [P1 P12] Sync: unbounded;
    shutdown_timeout_is_honest_either_way [P6] Sync: 4;
    the_alarm_ends_every_wait_for_room [P1 P12] Sync: unbounded;
    the_alarm_thread_leaves_once_room_is_found [P3 P14] Sync: 2;
    a_wait_without_an_alarm_thread_is_refused [P11 P12] Sync: unbounded;
}

/// Runs out only where a time-out is injected.
const LONG: Duration = Duration::from_secs(60);
/// Always runs out.
const SHORT: Duration = Duration::from_millis(1);

async fn a_submitter_that_times_out_passes_on_its_turn(s: Setup) {
    allow(Fault::Timeout, s.size(1, 2));
    let pool = s.bounded_pool(1, 1);
    pool.pause();
    let blocker = pool.spawn(s.task()).await.unwrap();
    let impatient = s.tasks(s.size(1, 2)).into_iter().map(|task| {
        let pool = pool.clone();
        thread("impatient", async move {
            let answer = pool
                .threads()
                .task()
                .wait_at_most(LONG)
                .spawn(pool.offer(task));
            sometimes("the submitter times out", answer.is_err());
            match answer {
                Ok(handle) => handle.cancel(),
                Err(refusal) => {
                    assert_eq!(refusal.reason(), Reason::TimedOut, "P12: the wrong reason")
                }
            }
        })
    });
    let impatient: Vec<_> = impatient.collect();
    let cancelling = thread("canceller", async move { blocker.cancel() });
    pool.spawn(s.task()).await.unwrap().cancel();
    cancelling.join();
    impatient.into_iter().for_each(|submitter| submitter.join());
    pool.finish().await;
}

async fn a_join_that_times_out_loses_no_result(s: Setup) {
    allow(Fault::Timeout, s.size(1, 3));
    let pool = s.pool(1);
    for (number, task) in (1..).zip(s.tasks(s.size(1, 3))) {
        let handle = pool.threads().spawn(pool.offer(task)).unwrap();
        let in_time = handle.join_timeout(LONG);
        sometimes("the join times out", in_time.is_err());
        let result = in_time.unwrap_or_else(|handle| handle.join());
        assert_eq!(result.ok(), Some(number), "P1: the result was lost");
    }
    pool.finish().await;
}

async fn shutdown_timeout_is_honest_either_way(s: Setup) {
    allow(Fault::Timeout, 1);
    let (pool, mut probes) = (s.pool(s.size(1, 2)), Vec::new());
    for task in s.tasks(s.size(1, 3)) {
        probes.push(pool.execute(task).await.unwrap());
    }
    let ended = pool.threads().shutdown_timeout(LONG);
    sometimes("the shutdown times out", ended.is_err());
    sometimes("the shutdown ends in time", ended.is_ok());
    if ended.is_err() {
        assert!(
            checker::injected(Fault::Timeout) != 0,
            "P6: it timed out early"
        );
        pool.shutdown().await;
    }
    probes.iter().for_each(|probe| probe.assert_ran());
    pool.finish().await;
}

async fn waits_in_vain(pool: &Pool, task: Task) -> Option<Reason> {
    let briefly = pool.threads().task().wait_at_most(SHORT);
    briefly.run(pool.offer(task)).await.err()?.rejected()
}

/// The alarm thread leaves when it has nothing to time, which races with the next alarm.
async fn the_alarm_ends_every_wait_for_room(s: Setup) {
    let pool = s.bounded_pool(1, 0);
    pool.pause();
    race(s.size(1, 2), || {
        let (pool, tasks) = (pool.clone(), s.tasks(2));
        async move {
            for task in tasks {
                let reason = waits_in_vain(&pool, task).await;
                assert_eq!(
                    reason,
                    Some(Reason::TimedOut),
                    "P12: the wait did not time out"
                );
            }
        }
    })
    .await;
    pool.finish().await;
}

/// No time passes, so an alarm thread that is not told to leave is left blocked.
async fn the_alarm_thread_leaves_once_room_is_found(s: Setup) {
    let (pool, gate) = (s.bounded_pool(1, 0), Gate::after(1));
    pool.execute(s.task().doing(gate.opened())).await.unwrap();
    let mut waiters = Vec::new();
    for task in s.tasks(s.size(1, 2)) {
        let mut waiter = Box::pin(
            pool.threads()
                .task()
                .wait_at_most(LONG)
                .run(pool.offer(task)),
        );
        let early = futures_lite::future::poll_once(&mut waiter).await;
        assert!(early.is_none(), "P2: there was no room");
        waiters.push(waiter);
    }
    gate.signal();
    for waiter in waiters {
        waiter.await.unwrap();
    }
    pool.finish().await;
}

async fn a_wait_without_an_alarm_thread_is_refused(s: Setup) {
    allow(Fault::FailedStart, s.size(1, 2));
    let pool = s.bounded_pool(1, 0);
    pool.pause();
    for task in s.tasks(s.size(2, 3)) {
        let before = checker::injected(Fault::FailedStart);
        let reason = waits_in_vain(&pool, task).await;
        let expected = match checker::injected(Fault::FailedStart) > before {
            true => Reason::NoWorker,
            false => Reason::TimedOut,
        };
        assert_eq!(
            reason,
            Some(expected),
            "P11: the wait ended for the wrong reason"
        );
    }
    pool.finish().await;
}
