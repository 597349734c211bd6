//! The limits on running and on queued tasks, and changes to them.

use checker::sometimes;
use pool_sync::{Outcome, Reason, WhenFull};

use crate::kit::{Gate, Gauge, Join, Pool, Setup, pool, race};

scenarios! {
    racing_submitters_never_exceed_the_limit [P2] Sync: 5, Async: unbounded;
    racing_try_starts_take_each_slot_once [P2] Sync: unbounded, Async: unbounded;
    racing_submitters_fill_the_queue_exactly [P1 P2] Sync: unbounded, Async: unbounded;
    finishing_workers_take_a_queued_task_once [P1 P2] Sync: 3, Async: 4;
    a_task_is_either_discarded_or_run [P1 P2] Sync: 5, Async: unbounded;
    raising_the_limit_starts_queued_tasks [P2 P3] Sync: 3, Async: 4;
    a_lowered_limit_holds_at_once [P2] Sync: 3, Async: 4;
    lowering_the_limit_strands_no_task [P3] Sync: 3, Async: 4;
    lowering_the_limit_retires_idle_workers [P2 P4 P14] Sync: 3;
}

async fn racing_submitters_never_exceed_the_limit(s: Setup) {
    let limit = s.size(1, 2);
    let (pool, gauge) = (s.pool(limit), Gauge::up_to(limit));
    race(s.size(2, 4), || {
        let (pool, task) = (pool.clone(), s.task().doing(gauge.pass()));
        async move {
            pool.execute(task).await.unwrap();
        }
    })
    .await;
    pool.wait_idle().await;
    pool.finish().await;
}

/// Has each racer offer one task, and checks that exactly `room` are accepted.
async fn exactly(
    room: usize,
    refusal: Reason,
    racers: usize,
    mut offer: impl FnMut() -> Box<dyn FnOnce() -> Result<Join, Reason> + Send>,
) {
    let answers = race(racers, || {
        let offer = offer();
        async move { offer().err() }
    });
    let refusals: Vec<_> = answers.await.into_iter().flatten().collect();
    assert_eq!(
        refusals,
        vec![refusal; racers - room],
        "P2: there was room for {room}"
    );
}

async fn racing_try_starts_take_each_slot_once(s: Setup) {
    let limit = s.size(1, 2);
    let (pool, gate) = (s.pool(limit), Gate::after(1));
    exactly(limit, Reason::Busy, s.size(2, 4), || {
        let (pool, task) = (pool.clone(), s.task().doing(gate.opened()));
        Box::new(move || pool.try_start(task))
    })
    .await;
    gate.signal();
    pool.finish().await;
}

async fn racing_submitters_fill_the_queue_exactly(s: Setup) {
    let capacity = s.size(2, 3);
    let pool = s.bounded_pool(1, capacity);
    pool.pause();
    exactly(capacity, Reason::Full, s.size(3, 5), || {
        let (pool, task) = (pool.clone(), s.task());
        Box::new(move || pool.try_spawn(task))
    })
    .await;
    pool.finish().await;
}

async fn finishing_workers_take_a_queued_task_once(s: Setup) {
    let limit = s.size(2, 3);
    let (pool, mut probes) = (s.pool(limit), Vec::new());
    for task in s.tasks(s.size(3, 6)) {
        probes.push(pool.execute(task).await.unwrap());
    }
    pool.wait_idle().await;
    probes.iter().for_each(|probe| probe.assert_ran());
    pool.finish().await;
}

async fn a_task_is_either_discarded_or_run(s: Setup) {
    let pool = pool!(s, |builder| builder
        .max_workers(1)
        .queue_capacity(1)
        .when_full(WhenFull::DiscardOldest));
    let mut handles = pool.spawn_each(s.tasks(s.size(3, 5))).await;
    handles.pop().unwrap().completes().await;
    for handle in handles {
        let probe = handle.probe.clone();
        let outcome = handle.join().await.err().map(|error| error.outcome());
        let expected = (!probe.ran()).then_some(Some(Outcome::Discarded));
        assert_eq!(outcome, expected, "P1: the result does not match the fate");
    }
    let discarded = pool.finish().await.cancelled;
    sometimes("a task is discarded", discarded != 0);
    sometimes("the worker takes the victim first", discarded == 0);
}

async fn raising_the_limit_starts_queued_tasks(s: Setup) {
    let count = s.size(2, 3);
    let (pool, gate) = (s.pool(1), Gate::after(count));
    for _ in 0..count {
        pool.execute(s.task().doing(gate.meet())).await.unwrap();
    }
    pool.set_max_workers(count);
    pool.wait_idle().await;
    pool.finish().await;
}

/// The earlier tasks were admitted to slots, so under a limit of one the last must follow them all.
async fn a_lowered_limit_holds_at_once(s: Setup) {
    let count = s.size(2, 3);
    let pool = s.pool(count);
    for task in s.tasks(count) {
        pool.execute(task).await.unwrap();
    }
    pool.set_max_workers(1);
    let inside = pool.clone();
    let last = s.task().doing(async move {
        let running = inside.stats().running;
        assert!(running == 1, "P2: {running} tasks run at a limit of 1");
    });
    pool.spawn(last).await.unwrap().completes().await;
    pool.finish().await;
}

async fn lowering_the_limit_strands_no_task(s: Setup) {
    let pool = s.pool(s.size(2, 3));
    for task in s.tasks(s.size(3, 5)) {
        pool.execute(task).await.unwrap();
    }
    pool.set_max_workers(1);
    pool.wait_idle().await;
    pool.finish().await;
}

async fn lowering_the_limit_retires_idle_workers(s: Setup) {
    let count = s.size(2, 3);
    let (all_run, retired) = (Gate::after(count), Gate::after(count - 1));
    let stopped = retired.clone();
    let pool = Pool::of_threads(|b| {
        b.max_workers(count)
            .on_worker_stop(move |_| stopped.signal())
    });
    for _ in 0..count {
        pool.execute(s.task().doing(all_run.meet())).await.unwrap();
    }
    pool.set_max_workers(1);
    retired.opened().await;
    let workers = pool.stats().workers;
    assert_eq!(workers, 1, "P4: the wrong number of workers retired");
    pool.finish().await;
}
