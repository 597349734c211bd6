//! Panics are contained, and cost the pool nothing.

use checker::{coin, sometimes};
use pool_sync::AfterPanic;

use crate::kit::{Join, OnDrop, Setup, Tally, intended_panic, pool};

scenarios! {
    a_panic_does_not_strand_the_queue [P4 P9] Sync: 4, Async: unbounded;
    a_panicking_destructor_costs_no_slot [P9 P12] Sync: 5, Async: 5;
    panicking_hooks_are_contained [P7 P9] Sync: unbounded, Async: unbounded;
    a_panicking_waker_costs_no_slot [P9] Sync: 5, Async: unbounded;
}

async fn a_panic_does_not_strand_the_queue(s: Setup) {
    let policy = if coin() {
        AfterPanic::DiscardWorker
    } else {
        AfterPanic::KeepWorker
    };
    let (reports, count) = (Tally::default(), s.size(1, 2));
    let report = reports.clone();
    let pool = pool!(s, |builder| builder
        .max_workers(count)
        .after_panic(policy)
        .on_panic(move |_| _ = report.bump()));
    let panicking = (0..count).map(|_| s.task().panicking()).collect();
    let panicking = pool.spawn_each(panicking).await;
    Join::all_complete(pool.spawn_each(s.tasks(count)).await).await;
    for handle in panicking {
        let panicked = handle.join().await.is_err_and(|error| error.is_panic());
        assert!(panicked, "P9: the panic did not reach its handle");
    }
    assert_eq!(reports.get(), count, "P9: a panic was not reported once");
    pool.finish().await;
}

/// The destructor runs on the worker or on the canceller, whichever gets the task.
async fn a_panicking_destructor_costs_no_slot(s: Setup) {
    let pool = s.pool(1);
    for _ in 0..s.size(1, 3) {
        let task = s.task().holding(OnDrop::new(intended_panic));
        let handle = pool.spawn(task).await.unwrap();
        handle.cancel();
        let error = handle.join().await.expect_err("P9: the panic was lost");
        sometimes("it panics on the worker", error.is_panic());
        sometimes("it panics on the canceller", error.is_cancelled());
    }
    let next = pool.try_start(s.task());
    next.expect("P9: the panic cost the pool its slot")
        .completes()
        .await;
    pool.finish().await;
}

async fn panicking_hooks_are_contained(s: Setup) {
    let pool = pool!(s, |builder| builder
        .max_workers(1)
        .on_task_end(|_| intended_panic())
        .on_panic(|_| intended_panic()));
    for task in s.tasks(s.size(1, 2)) {
        let (handle, fired) = pool.spawn_armed(task, intended_panic).await;
        handle.cancel();
        sometimes("the interrupt hook panics", fired.get() != 0);
        let _ = handle.join().await;
    }
    let next = pool.try_start(s.task());
    assert!(next.is_ok(), "P9: a hook's panic cost the pool its slot");
    pool.finish().await;
}

async fn a_panicking_waker_costs_no_slot(s: Setup) {
    struct Panicking;

    impl std::task::Wake for Panicking {
        fn wake(self: std::sync::Arc<Self>) {
            checker::reach("the waker panics");
            intended_panic();
        }
    }

    let pool = s.pool(1);
    let mut first = pool.spawn(s.task()).await.unwrap();
    let waker = std::task::Waker::from(std::sync::Arc::new(Panicking));
    let _ = first.poll_with(&waker);
    sometimes("the waker panics", false);
    Join::all_complete(pool.spawn_each(s.tasks(s.size(1, 3))).await).await;
    pool.finish().await;
}
