//! Cancelling, interrupt hooks, and waiters that give up.

use std::future::pending;
use std::sync::Arc;

use checker::{coin, sometimes};
use futures_lite::future::poll_once;

use crate::kit::{Gate, Join, Pool, Runtime, Setup, Tally, race, thread};

scenarios! {
    a_cancelled_task_is_dropped_or_run_but_not_both [P1 P12] Sync: unbounded, Async: unbounded;
    a_hook_fires_only_for_a_task_that_started [P7] Sync: unbounded, Async: unbounded;
    cancelling_a_running_task_fires_its_hook [P7] Sync: 5, Async: 5;
    racing_shutdowns_fire_a_hook_once [P6 P7] Sync: 3, Async: 3;
    cancel_racing_shutdown_now_fires_a_hook_once [P7] Sync: 3, Async: 3;
    nothing_waits_for_a_slow_hook [P7] Sync: 3, Async: 2;
    a_pending_future_is_dropped_when_interrupted [P1 P3] Async: unbounded;
    a_cancel_frees_room_for_a_waiting_submitter [P3 P12] Sync: unbounded, Async: unbounded;
    a_dropped_waiter_passes_on_its_turn [P3 P12] Sync: unbounded, Async: 4;
    a_dropped_idle_watcher_leaves_the_others_theirs [P12] Async: 5;
}

/// Starts a task that runs until its hook has fired, and waits until it is running.
async fn running_until_interrupted(s: &Setup, pool: &Pool) -> (Join, Tally) {
    let (started, released) = (Gate::after(1), Gate::after(1));
    let (running, interrupted, runtime) = (started.clone(), released.opened(), s.runtime);
    let task = s.task().doing(async move {
        running.signal();
        interrupted.await;
        let told = runtime == Runtime::Async || pool_sync::is_interrupted();
        assert!(told, "P7: the hook fired before the task's flag was raised");
    });
    let armed = pool.spawn_armed(task, move || released.signal()).await;
    started.opened().await;
    armed
}

async fn ends_with_one_firing(pool: Pool, handle: Join, fired: Tally) {
    assert_eq!(
        fired.get(),
        1,
        "P7: the hook of a running task did not fire"
    );
    let _ = handle.join().await;
    pool.finish().await;
}

async fn a_cancelled_task_is_dropped_or_run_but_not_both(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    let mut handles = pool.spawn_each(s.tasks(s.size(1, 3))).await;
    let (handle, others) = (handles.pop().unwrap(), handles);
    let probe = handle.probe.clone();
    handle.cancel();
    let cancelled = handle.join().await.is_err_and(|error| error.is_cancelled());
    assert_ne!(
        cancelled,
        probe.ran(),
        "P1: the result does not match the fate"
    );
    sometimes("the cancel wins", cancelled);
    sometimes("the worker wins", !cancelled);
    Join::all_complete(others).await;
    pool.finish().await;
}

async fn a_hook_fires_only_for_a_task_that_started(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    pool.spawn_each(s.tasks(s.size(0, 2))).await;
    let (handle, fired) = pool.spawn_armed(s.task(), || ()).await;
    let probe = handle.probe.clone();
    match coin() {
        true => handle.cancel(),
        false => drop(pool.shutdown_now()),
    }
    let _ = handle.join().await;
    assert!(
        probe.ran() || fired.get() == 0,
        "P7: a hook fired for a task that never started"
    );
    sometimes("the hook fires", fired.get() == 1);
    sometimes("the task never starts", !probe.ran());
    pool.finish().await;
}

async fn cancelling_a_running_task_fires_its_hook(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    pool.spawn_each(s.tasks(s.size(0, 2))).await;
    let (handle, fired) = running_until_interrupted(&s, &pool).await;
    handle.cancel();
    ends_with_one_firing(pool, handle, fired).await;
}

async fn racing_shutdowns_fire_a_hook_once(s: Setup) {
    let pool = s.pool(1);
    let (handle, fired) = running_until_interrupted(&s, &pool).await;
    race(s.size(2, 4), || {
        let pool = pool.clone();
        async move { drop(pool.shutdown_now()) }
    })
    .await;
    ends_with_one_firing(pool, handle, fired).await;
}

async fn cancel_racing_shutdown_now_fires_a_hook_once(s: Setup) {
    let pool = s.pool(1);
    let (handle, fired) = running_until_interrupted(&s, &pool).await;
    let (handle, control) = (Arc::new(handle), pool.clone());
    let stopping = thread("stopper", async move { drop(control.shutdown_now()) });
    race(s.size(1, 3), || {
        let handle = handle.clone();
        async move { handle.cancel() }
    })
    .await;
    stopping.join();
    ends_with_one_firing(pool, Arc::into_inner(handle).unwrap(), fired).await;
}

/// The hook returns only after a second interrupter has, and the task has been joined.
async fn nothing_waits_for_a_slow_hook(s: Setup) {
    let pool = s.pool(1);
    let [started, firing, joined] = [(); 3].map(|()| Gate::after(1));
    let (running, interrupted) = (started.clone(), firing.opened());
    let task = s.task().doing(async move {
        running.signal();
        interrupted.await;
    });
    let (in_hook, slow) = (firing.clone(), joined.opened());
    let hook = move || {
        in_hook.signal();
        crate::kit::block_on(slow);
    };
    let (handle, _) = pool.spawn_armed(task, hook).await;
    started.opened().await;
    let control = pool.clone();
    let first = thread("stopper", async move { drop(control.shutdown_now()) });
    firing.opened().await;
    handle.cancel();
    let _ = handle.join().await;
    joined.signal();
    first.join();
    pool.finish().await;
}

async fn a_pending_future_is_dropped_when_interrupted(s: Setup) {
    let count = s.size(1, 3);
    let pool = s.pool(count);
    let tasks = (0..count).map(|_| s.task().doing(pending())).collect();
    let handles = pool.spawn_each(tasks).await;
    match coin() {
        true => handles.iter().for_each(Join::cancel),
        false => drop(pool.shutdown_now()),
    }
    for handle in handles {
        let probe = handle.probe.clone();
        let cancelled = handle.join().await.is_err_and(|error| error.is_cancelled());
        assert!(
            cancelled,
            "P1: an interrupted future did not end as cancelled"
        );
        sometimes("the future was pending", probe.ran());
    }
    pool.finish().await;
}

async fn a_cancel_frees_room_for_a_waiting_submitter(s: Setup) {
    let count = s.size(1, 3);
    let pool = s.bounded_pool(1, count);
    pool.pause();
    let queued = pool.spawn_each(s.tasks(count)).await;
    let submitters = s.tasks(count).into_iter().map(|task| {
        let pool = pool.clone();
        thread("submitter", async move {
            drop(pool.execute(task).await.unwrap())
        })
    });
    let submitters: Vec<_> = submitters.collect();
    for handle in queued {
        handle.cancel();
        assert!(!handle.probe.ran(), "P12: a cancelled task ran");
    }
    submitters
        .into_iter()
        .for_each(|submitter| submitter.join());
    pool.finish().await;
}

/// Only one place comes free, and the waiters ahead go away before, or after, it is offered them.
async fn a_dropped_waiter_passes_on_its_turn(s: Setup) {
    let pool = s.bounded_pool(1, 1);
    pool.pause();
    let blocker = pool.spawn(s.task()).await.unwrap();
    let mut quitters = Vec::new();
    for task in s.tasks(s.size(1, 3)) {
        let mut waiter = pool.run(task);
        assert!(
            poll_once(&mut waiter).await.is_none(),
            "P2: there was no room"
        );
        quitters.push(thread("quitter", async move { drop(waiter) }));
    }
    let cancelling = thread("canceller", async move { blocker.cancel() });
    pool.execute(s.task()).await.unwrap();
    cancelling.join();
    quitters.into_iter().for_each(|quitter| quitter.join());
    pool.finish().await;
}

async fn a_dropped_idle_watcher_leaves_the_others_theirs(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    let handles = pool.spawn_each(s.tasks(s.size(1, 3))).await;
    let watching = pool.clone();
    let quitter = thread(
        "quitter",
        async move { poll_once(watching.wait_idle()).await },
    );
    pool.wait_idle().await;
    handles.iter().for_each(|handle| handle.probe.assert_ran());
    sometimes("a watcher gives up", quitter.join().is_none());
    pool.finish().await;
}
