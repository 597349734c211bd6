//! Workers that cannot be started, or that are lost.

use checker::{Fault, allow, injected, sometimes};
use pool_sync::{AfterPanic, Outcome, Reason};

use crate::kit::{Gate, Join, Pool, Setup, Tally, intended_panic, pool, race};

scenarios! {
    a_failed_start_loses_no_task_and_no_slot [P1 P11] Sync: 2, Async: 2;
    a_live_worker_covers_for_one_that_failed_to_start [P3 P11] Sync: 3, Async: 3;
    a_failed_replacement_resolves_what_is_queued [P9 P11] Sync: 2, Async: 3;
    a_failed_start_does_not_hang_shutdown [P6 P11] Sync: 2, Async: 2;
    a_panicking_start_hook_is_tried_again_only_once [P9 P11] Sync: 2;
    a_worker_that_the_executor_drops_leaves_no_handle_pending [P1 P11] Async: 2;
}

/// Waits for a task that may be left without a worker, and says whether it was.
async fn is_stranded(handle: Join) -> bool {
    let Err(error) = handle.join().await else {
        return false;
    };
    assert_eq!(
        error.outcome(),
        Some(Outcome::NoWorker),
        "P11: the wrong cause"
    );
    true
}

async fn recovers(s: &Setup, pool: Pool) {
    let next = pool.try_start(s.task());
    next.expect("P11: the pool did not recover")
        .completes()
        .await;
    pool.finish().await;
}

/// A pool that has somewhere to report stranded tasks, and so prints nothing.
fn quiet_pool(s: &Setup, limit: usize) -> Pool {
    pool!(s, |builder| builder
        .max_workers(limit)
        .after_panic(AfterPanic::DiscardWorker)
        .on_task_end(|_| ()))
}

async fn a_failed_start_loses_no_task_and_no_slot(s: Setup) {
    allow(Fault::FailedStart, s.size(2, 3));
    let pool = quiet_pool(&s, s.size(1, 2));
    race(s.size(2, 3), || {
        let (pool, task) = (pool.clone(), s.task());
        async move {
            let answer = pool.spawn(task).await;
            sometimes("the task comes back", answer.is_err());
            match answer {
                Ok(handle) => sometimes("the task is stranded", is_stranded(handle).await),
                Err(reason) => assert_eq!(reason, Reason::NoWorker, "P11: the wrong reason"),
            }
        }
    })
    .await;
    allow(Fault::FailedStart, 0);
    recovers(&s, pool).await;
}

async fn a_live_worker_covers_for_one_that_failed_to_start(s: Setup) {
    let (pool, gate) = (s.pool(s.size(2, 3)), Gate::after(1));
    pool.execute(s.task().doing(gate.opened())).await.unwrap();
    allow(Fault::FailedStart, s.size(1, 3));
    let handles = pool.spawn_each(s.tasks(s.size(1, 3))).await;
    gate.signal();
    Join::all_complete(handles).await;
    pool.finish().await;
}

async fn a_failed_replacement_resolves_what_is_queued(s: Setup) {
    let pool = quiet_pool(&s, 1);
    pool.pause();
    pool.execute(s.task().panicking()).await.unwrap();
    let handles = pool.spawn_each(s.tasks(s.size(1, 3))).await;
    pool.resume();
    allow(Fault::FailedStart, 2);
    for handle in handles {
        let stranded = is_stranded(handle).await;
        let failures = injected(Fault::FailedStart);
        assert_eq!(
            stranded,
            failures == 2,
            "P11: the pool must try one restart, and only one"
        );
        sometimes("the queue is stranded", stranded);
    }
    allow(Fault::FailedStart, 0);
    recovers(&s, pool).await;
}

async fn a_failed_start_does_not_hang_shutdown(s: Setup) {
    allow(Fault::FailedStart, s.size(2, 3));
    let pool = quiet_pool(&s, s.size(1, 2));
    pool.pause();
    let handles = pool.spawn_each(s.tasks(s.size(1, 3))).await;
    race(2, || {
        let (pool, probe) = (pool.clone(), handles[0].probe.clone());
        async move {
            pool.shutdown().await;
            sometimes("the task is stranded", !probe.ran());
        }
    })
    .await;
    for handle in handles {
        assert!(handle.is_finished(), "P11: a handle outlived the shutdown");
        is_stranded(handle).await;
    }
    pool.finish().await;
}

async fn a_panicking_start_hook_is_tried_again_only_once(s: Setup) {
    let (starts, failures) = (Tally::default(), 1 + usize::from(checker::coin()));
    let count = starts.clone();
    let pool = Pool::of_threads(|builder| {
        builder
            .max_workers(1)
            .on_task_end(|_| ())
            .on_worker_start(move |_| {
                if count.bump() <= failures {
                    intended_panic();
                }
            })
    });
    pool.pause();
    let handles = pool.spawn_each(s.tasks(s.size(1, 3))).await;
    pool.resume();
    for handle in handles {
        assert_eq!(
            is_stranded(handle).await,
            failures == 2,
            "P11: one restart, no more and no less"
        );
    }
    assert_eq!(starts.get(), 2, "P11: the pool went on starting workers");
    recovers(&s, pool).await;
}

/// The worker is dropped before its first poll, or with a pending future in it.
async fn a_worker_that_the_executor_drops_leaves_no_handle_pending(s: Setup) {
    allow(Fault::DroppedWorker, s.size(2, 3));
    let pool = s.pool(s.size(1, 2));
    let yielding = s.task().doing(futures_lite::future::yield_now());
    let mut handles = vec![pool.spawn(yielding).await.unwrap()];
    handles.extend(pool.spawn_each(s.tasks(s.size(1, 3))).await);
    for handle in handles {
        let probe = handle.probe.clone();
        let stranded = is_stranded(handle).await;
        sometimes("a pending future is lost", stranded && probe.ran());
        sometimes("a queued future is stranded", stranded && !probe.ran());
    }
    allow(Fault::DroppedWorker, 0);
    pool.finish().await;
}
