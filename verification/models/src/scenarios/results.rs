//! What a result implies: the slot's flags against the pool's books.

use checker::{reach, sometimes, switch_after_unlocks, times_reached};
use futures_lite::future::poll_once;

use crate::kit::{OnDrop, Pool, Setup, Tally, pool, thread};

scenarios! {
    a_joined_task_has_freed_its_slot [P13] Sync: unbounded, Async: unbounded;
    a_handle_and_the_figures_finish_together [P13] Sync: unbounded, Async: unbounded;
    wait_idle_outlasts_every_task [P3 P13] Sync: 5, Async: 5;
    wait_idle_outlasts_a_cancel_on_another_thread [P12 P13] Sync: unbounded, Async: unbounded;
    a_handle_wakes_whoever_polled_it_last [P1 P3] Sync: unbounded, Async: unbounded;
    a_result_whose_handle_is_dropped_is_dropped_once [P1 P8] Sync: unbounded, Async: unbounded;
    a_result_is_taken_whoever_lets_go_of_it_last [P1 P8] Sync: 4, Async: 4;
    each_task_is_reported_once_before_its_handle_resolves [P1 P13] Sync: unbounded, Async: unbounded;
}

async fn a_slot_is_free(s: &Setup, pool: &Pool) {
    let handle = pool.try_start(s.task());
    assert!(handle.is_ok(), "P13: a finished task still holds its slot");
}

async fn a_joined_task_has_freed_its_slot(s: Setup) {
    let pool = s.pool(1);
    for task in s.tasks(s.size(1, 3)) {
        pool.spawn(task).await.unwrap().completes().await;
    }
    a_slot_is_free(&s, &pool).await;
    pool.finish().await;
}

async fn a_handle_and_the_figures_finish_together(s: Setup) {
    let pool = s.pool(1);
    for (earlier, task) in (0..).zip(s.tasks(s.size(1, 3))) {
        let handle = pool.spawn(task).await.unwrap();
        let before = handle.is_finished();
        let counted = pool.stats().completed > earlier;
        let after = handle.is_finished();
        assert!(
            counted || !before,
            "P13: finished in its handle but not in the figures"
        );
        assert!(
            after || !counted,
            "P13: finished in the figures but not in its handle"
        );
        sometimes("the task ends between two looks", after && !before);
        handle.completes().await;
    }
    pool.finish().await;
}

async fn wait_idle_outlasts_every_task(s: Setup) {
    let (pool, mut probes) = (s.pool(s.size(1, 2)), Vec::new());
    for task in s.tasks(s.size(2, 4)) {
        probes.push(pool.execute(task).await.unwrap());
    }
    pool.wait_idle().await;
    probes.iter().for_each(|probe| probe.assert_ran());
    a_slot_is_free(&s, &pool).await;
    pool.finish().await;
}

async fn wait_idle_outlasts_a_cancel_on_another_thread(s: Setup) {
    let pool = s.pool(1);
    pool.pause();
    let (mut probes, mut cancellers) = (Vec::new(), Vec::new());
    for handle in pool.spawn_each(s.tasks(s.size(1, 3))).await {
        probes.push(handle.probe.clone());
        cancellers.push(thread("canceller", async move { handle.cancel() }));
    }
    pool.wait_idle().await;
    assert!(
        probes.iter().all(|probe| !probe.ran()),
        "P12: a cancelled task ran"
    );
    cancellers
        .into_iter()
        .for_each(|canceller| canceller.join());
    pool.finish().await;
}

async fn a_handle_wakes_whoever_polled_it_last(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    for mut handle in pool.spawn_each(s.tasks(s.size(1, 2))).await {
        if poll_once(handle.as_future()).await.is_none() {
            let awaiting = async move { handle.as_future().await };
            thread("awaiter", awaiting).join().unwrap();
            checker::reach("the handle moves");
        }
    }
    sometimes("the handle moves", false);
    pool.finish().await;
}

async fn a_result_whose_handle_is_dropped_is_dropped_once(s: Setup) {
    const DROPS: &str = "a result is dropped";
    let (pool, count, drops) = (s.pool(s.size(1, 2)), s.size(1, 3), Tally::default());
    for _ in 0..count {
        let drops = drops.clone();
        let result = OnDrop::new(move || {
            drops.bump();
            reach(DROPS);
        });
        pool.spawn_and_detach(result);
    }
    sometimes("the handle drops the result", times_reached(DROPS) != 0);
    sometimes("the worker drops the result", times_reached(DROPS) == 0);
    pool.wait_idle().await;
    assert_eq!(
        drops.get(),
        count,
        "P13: a result outlived its handle and its task"
    );
    pool.finish().await;
}

async fn each_task_is_reported_once_before_its_handle_resolves(s: Setup) {
    let reports = Tally::default();
    let count = reports.clone();
    let pool = pool!(s, |b| b
        .max_workers(1)
        .on_task_end(move |_| _ = count.bump()));
    for (number, task) in (1..).zip(s.tasks(s.size(1, 3))) {
        let handle = pool.spawn(task).await.unwrap();
        handle.cancel();
        let _ = handle.join().await;
        assert_eq!(
            reports.get(),
            number,
            "P1: a task was not reported exactly once"
        );
    }
    pool.finish().await;
}

/// A handle that is the last to hold the result takes it without a lock. Otherwise the worker is the
/// last, under the pool's lock, and must find neither the result nor a waker left.
async fn a_result_is_taken_whoever_lets_go_of_it_last(s: Setup) {
    switch_after_unlocks();
    let pool = s.pool(1);
    let mut handle = pool.spawn(s.task()).await.unwrap();
    let result = match poll_once(handle.as_future()).await {
        Some(result) => result,
        None => handle.as_future().await,
    };
    assert_eq!(result.ok(), Some(1), "P1: the result was lost");
    let was_last = times_reached("a lock's only owner takes its value") == 1;
    sometimes("the handle is the last", was_last);
    sometimes("the worker has yet to let go", !was_last);
    handle.cancel();
    assert!(
        handle.is_finished(),
        "P13: a handle forgot that its task has ended"
    );
    assert_eq!(pool.finish().await.completed, 1);
}
