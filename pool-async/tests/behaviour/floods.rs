//! A long run of submissions, or of tiny tasks, takes faster paths. No promise changes on them.

use crate::support::Priority::{High, Low};
use crate::support::*;

/// Far more submissions than it takes to be a run, and more than the queue keeps in one block.
const RUN: usize = 600;

#[test]
fn tasks_that_wait_for_each_other_all_start_after_a_flood() {
    everywhere(async |on| {
        let pool = on.pool(4);
        for _ in 0..10 {
            (0..RUN).for_each(|_| _ = pool.try_execute(ready(())).unwrap());
            let arrived = Count::new();
            let meeting = [(); 4].map(|()| {
                let all = arrived.reached(4);
                pool.try_spawn(arrived.task(()).then(|()| all)).unwrap()
            });
            assert!(join_all(meeting).await.iter().all(Result::is_ok));
        }
    });
}

#[test]
fn a_run_fills_the_queue_exactly_and_gets_all_the_room_that_finished_tasks_leave() {
    by_hand(|ex| {
        for finished in [1, 100, 400, RUN] {
            let pool = ex.bounded(1, RUN);
            let first = ex.finish(occupy(&pool, 1));
            for place in 1..=RUN {
                let task = poll_fn(move |_| match place == finished {
                    true => Poll::Pending,
                    false => Poll::Ready(()),
                });
                pool.try_execute(task).unwrap();
            }
            first.open();
            ex.run();
            (0..finished).for_each(|_| _ = pool.try_execute(ready(())).unwrap());
            assert_eq!(refusal(pool.try_execute(ready(()))), Reason::Full);
            assert_eq!(pool.shutdown_now().len(), RUN);
        }
    });
}

#[test]
fn the_figures_count_every_task_of_a_run() {
    everywhere(async |on| {
        let (pool, mut submitted) = (on.pool(2), 0);
        for length in (1..40).chain([RUN]) {
            (0..length).for_each(|_| _ = pool.try_execute(ready(())).unwrap());
            submitted += length;
            let stats = pool.stats();
            assert_eq!(
                stats.completed as usize + stats.running + stats.queued,
                submitted
            );
        }
    });
}

#[test]
fn order_and_priority_hold_amid_a_run() {
    everywhere(async |on| {
        let (pool, log) = (on.pool(1), Log::new());
        let gate = occupy(&pool, 1).await;
        queue(&pool, &log, 1..RUN);
        let last = pool.task().priority(Low).try_spawn(log.task(3 * RUN));
        let batch = (RUN..2 * RUN).map(|number| log.task(number));
        pool.execute_all(batch).await.unwrap();
        pool.task().priority(High).try_execute(log.task(0)).unwrap();
        queue(&pool, &log, 2 * RUN..3 * RUN);
        gate.open();
        last.unwrap().await.unwrap();
        assert!(log.events().into_iter().eq(0..=3 * RUN));
    });
}

#[test]
fn a_task_amid_a_run_is_dropped_before_its_cancel_returns() {
    by_hand(|ex| {
        let (pool, log, drops) = (ex.pool(1), Log::new(), Count::new());
        queue(&pool, &log, 0..RUN);
        let cancelled = pool.try_spawn(holding(drops.guard(), ready(()))).unwrap();
        queue(&pool, &log, RUN..2 * RUN);
        cancelled.cancel();
        assert_eq!(drops.get(), 1);
        assert_cancelled(at_once(cancelled));
        ex.run();
        assert!(log.events().into_iter().eq(0..2 * RUN));
    });
}

#[test]
fn a_task_awaits_the_last_of_its_own_run_in_a_pool_of_one() {
    everywhere(async |on| {
        let last = inside(&on.pool(1), |pool| async move {
            let children = (0..RUN).map(|number| pool.try_spawn(ready(number)).unwrap());
            Vec::from_iter(children).pop().unwrap().await.unwrap()
        })
        .await;
        assert_eq!(last, RUN - 1);
    });
}

/// Consecutive futures of one type run in the same memory.
#[test]
fn each_future_of_a_run_can_be_cancelled_while_it_waits() {
    everywhere(async |on| {
        let (pool, started) = (on.pool(1), Count::new());
        let handles = [(); 20].map(|()| pool.try_spawn(endless(&started)).unwrap());
        for (earlier, handle) in handles.into_iter().enumerate() {
            started.reached(earlier + 1).await;
            handle.cancel();
            assert_cancelled(handle.await);
        }
    });
}
