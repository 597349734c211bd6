//! How async workers call each other: one that yields to its caller, and one that reinforces.

use checker::{Fault, allow, coin, sometimes, times_any_reached, times_reached};
use futures_lite::future::yield_now;
use pool_sync::Outcome;

use crate::kit::{Gate, Join, Pool, SPAWNS, SameThread, Setup, YIELDS_FIRST};

scenarios! {
    a_worker_that_yields_to_its_caller_still_comes [P3 P4] Async: 3;
    a_worker_dropped_after_its_first_yield_loses_no_task [P1 P11] Async: 2;
    a_worker_reinforces_only_for_a_task_that_stays_pending [P2 P3] Async: 2;
}

fn on_one_thread(limit: usize) -> Pool {
    sometimes(YIELDS_FIRST, false);
    Pool::on(SameThread::default(), |builder| {
        builder.max_workers(limit).on_task_end(|_| ())
    })
}

/// The caller either needs it, or leaves it nothing to do.
async fn a_worker_that_yields_to_its_caller_still_comes(s: Setup) {
    let (count, meet) = (s.size(3, 5), coin());
    let (pool, gate) = (
        on_one_thread(count),
        Gate::after(if meet { count } else { 1 }),
    );
    let tasks = (0..count).map(|_| s.task().doing(gate.meet())).collect();
    Join::all_complete(pool.spawn_at_once(tasks).await).await;
    let started = pool.finish().await.workers_started;
    let needed = if meet { count as u64 } else { 2 };
    assert_eq!(started, needed, "P4: a worker was called for nothing");
}

/// It has been polled, and has no task to lose. Its caller covers for it.
async fn a_worker_dropped_after_its_first_yield_loses_no_task(s: Setup) {
    allow(Fault::DroppedWorker, s.size(1, 2));
    let (count, mut stranded) = (s.size(2, 3), 0);
    let pool = on_one_thread(count);
    for handle in pool.spawn_at_once(s.tasks(count)).await {
        if let Err(error) = handle.join().await {
            let outcome = error.outcome();
            assert_eq!(outcome, Some(Outcome::NoWorker), "P11: the wrong cause");
            stranded += 1;
        }
    }
    let stats = pool.finish().await;
    let drops = checker::injected(Fault::DroppedWorker);
    assert!(
        stranded == 0 || drops != 0,
        "P1: a task was stranded without cause"
    );
    sometimes(
        "the worker that has yielded is dropped",
        (
            drops,
            stranded,
            times_any_reached(YIELDS_FIRST),
            stats.workers_started,
        ) == (1, 0, 1, 2),
    );
}

/// The first worker has called the second, and a third task still lacks one.
async fn a_worker_reinforces_only_for_a_task_that_stays_pending(s: Setup) {
    let (count, waits) = (s.size(3, 5), coin());
    let (pool, gate) = (s.pool(count), Gate::after(if waits { count } else { 1 }));
    let meeting = gate.meet();
    let mut tasks = vec![s.task().doing(async move {
        if waits {
            meeting.await;
            checker::settle();
            sometimes("a worker reinforces", times_reached(SPAWNS) > 1);
        } else {
            yield_now().await;
            assert_eq!(times_reached(SPAWNS), 1, "P4: a yield brought more workers");
            checker::settle();
        }
    })];
    tasks.extend((1..count).map(|_| s.task().doing(gate.meet())));
    Join::all_complete(pool.spawn_at_once(tasks).await).await;
    let started = pool.finish().await.workers_started;
    assert!(started <= count as u64, "P2: more workers than tasks");
}
