//! Shutdown in each of its forms, against submitters, workers and itself.

use std::cell::RefCell;
use std::sync::Arc;

use checker::{Plain, coin, per_thread, sometimes};
use pool_sync::Reason;

use crate::kit::{Gate, Join, OnDrop, Pool, Setup, Tally, race, thread};

scenarios! {
    racing_shutdowns_all_wait_for_the_end [P6] Sync: 3, Async: 3;
    a_submit_racing_shutdown_is_run_or_refused [P1 P6] Sync: 5, Async: unbounded;
    a_submit_racing_shutdown_now_has_one_fate [P1 P6] Sync: unbounded, Async: unbounded;
    shutdown_now_hands_back_what_is_queued [P1 P6] Sync: unbounded, Async: unbounded;
    shutdown_drains_a_paused_pool [P1 P6] Sync: 4, Async: 5;
    shutdown_runs_what_its_tasks_submit [P6 P10] Sync: 3, Async: 4;
    close_gives_a_waiting_submitter_its_task_back [P1 P6] Sync: unbounded, Async: unbounded;
    tasks_may_shut_their_own_pool_down [P6 P8] Sync: 3, Async: 5;
    a_task_may_drop_the_last_owner_of_its_pool [P6 P8] Sync: 4, Async: unbounded;
    a_worker_repooled_during_shutdown_stops_once [P4 P6] Sync: unbounded;
    shutdown_joins_every_thread_after_its_thread_locals [P6] Sync: 3;
    racing_shutdowns_all_join_the_threads [P6] Sync: 2;
}

async fn racing_shutdowns_all_wait_for_the_end(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    let mut probes = Vec::new();
    for task in s.tasks(s.size(1, 3)) {
        probes.push(pool.execute(task).await.unwrap());
    }
    race(s.size(2, 3), || {
        let (pool, probes) = (pool.clone(), probes.clone());
        async move {
            let workers = pool.shutdown().await.workers;
            assert_eq!(
                workers, 0,
                "P6: shutdown returned before the workers had ended"
            );
            probes.iter().for_each(|probe| probe.assert_ran());
        }
    })
    .await;
    pool.finish().await;
}

/// Submits from other threads while `stop` runs, and returns the handles of what was accepted.
async fn submit_during(s: &Setup, pool: &Pool, stop: impl Future<Output = ()>) -> Vec<Join> {
    let submitters = s.tasks(s.size(1, 3)).into_iter().map(|task| {
        let pool = pool.clone();
        thread("submitter", async move { pool.spawn(task).await })
    });
    let submitters: Vec<_> = submitters.collect();
    stop.await;
    let late = pool.try_spawn(s.task()).err();
    assert_eq!(
        late,
        Some(Reason::Closed),
        "P6: a task was accepted after shutdown"
    );

    let mut accepted = Vec::new();
    for answer in submitters.into_iter().map(|submitter| submitter.join()) {
        sometimes("the task is refused", answer.is_err());
        match answer {
            Ok(handle) => accepted.push(handle),
            Err(reason) => assert_eq!(reason, Reason::Closed, "P6: the wrong reason"),
        }
    }
    accepted
}

async fn a_submit_racing_shutdown_is_run_or_refused(s: Setup) {
    let (pool, mut completed) = (s.pool(s.size(1, 2)), 0);
    let stop = async { completed = pool.shutdown().await.completed };
    let accepted = submit_during(&s, &pool, stop).await;
    assert_eq!(
        accepted.len() as u64,
        completed,
        "P6: shutdown returned before an accepted task had run"
    );
    sometimes("the task is accepted", completed != 0);
    Join::all_complete(accepted).await;
    pool.finish().await;
}

async fn a_submit_racing_shutdown_now_has_one_fate(s: Setup) {
    let (pool, mut handed_back) = (s.pool(s.size(1, 2)), 0);
    let stop = async { handed_back = pool.shutdown_now().len() };
    let mut resolved = 0;
    for handle in submit_during(&s, &pool, stop).await {
        let probe = handle.probe.clone();
        let outcome = handle.join().await.err().and_then(|error| error.outcome());
        sometimes("the task runs", outcome.is_none());
        if outcome == Some(pool_sync::Outcome::HandedBack) {
            assert!(!probe.ran(), "P1: a task was handed back, and ran");
            resolved += 1;
        }
    }
    assert_eq!(
        resolved, handed_back,
        "P1: a task was handed back to nobody"
    );
    sometimes("the task is handed back", handed_back != 0);
    pool.finish().await;
}

async fn shutdown_now_hands_back_what_is_queued(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    let handles = pool.spawn_each(s.tasks(s.size(2, 4))).await;
    let unrun = pool.shutdown_now();
    let queued = pool.stats().queued;
    assert_eq!(queued, 0, "P1: shutdown_now left a task in the queue");
    let picked_up = handles.len() - unrun.len();
    sometimes(
        "some tasks are handed back and some not",
        picked_up != 0 && !unrun.is_empty(),
    );
    for task in unrun {
        task.await;
    }
    for (index, handle) in handles.into_iter().enumerate() {
        // A future that a worker had picked up may be cancelled.
        let result = handle.join().await;
        assert!(
            result.is_ok() || index < picked_up,
            "P1: a task was neither run nor handed back"
        );
    }
    pool.finish().await;
}

async fn shutdown_drains_a_paused_pool(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    pool.pause();
    let handles = pool.spawn_each(s.tasks(s.size(1, 3))).await;
    let control = pool.clone();
    let pausing = thread("pauser", async move { control.pause() });
    pool.shutdown().await;
    handles.iter().for_each(|handle| handle.probe.assert_ran());
    pausing.join();
    pool.finish().await;
}

async fn shutdown_runs_what_its_tasks_submit(s: Setup) {
    let (pool, children) = (s.pool(2), s.tasks(s.size(1, 3)));
    let probes: Vec<_> = children.iter().map(|child| child.probe()).collect();
    let inside = pool.clone();
    let parent = s.task().doing(async move {
        for child in children {
            let answer = inside.execute(child).await;
            assert!(answer.is_ok(), "P6: a draining pool refused its own task");
        }
    });
    pool.execute(parent).await.unwrap();
    pool.shutdown().await;
    probes.iter().for_each(|probe| probe.assert_ran());
    pool.finish().await;
}

async fn close_gives_a_waiting_submitter_its_task_back(s: Setup) {
    let pool = s.bounded_pool(1, 0);
    pool.pause();
    let stop = async {
        sometimes(
            "a submitter is waiting",
            pool.stats().waiting_submitters != 0,
        );
        match coin() {
            true => pool.close(),
            false => drop(pool.shutdown().await),
        }
    };
    let accepted = submit_during(&s, &pool, stop).await;
    assert!(
        accepted.is_empty(),
        "P6: a waiting submitter got in after the close"
    );
    pool.finish().await;
}

async fn tasks_may_shut_their_own_pool_down(s: Setup) {
    let count = s.size(2, 3);
    let pool = s.pool(count);
    pool.pause();
    for _ in 0..count {
        let inside = pool.clone();
        let task = s.task().doing(async move { _ = inside.shutdown().await });
        pool.execute(task).await.unwrap();
    }
    pool.resume();
    pool.wait_idle().await;
    pool.finish().await;
}

async fn a_task_may_drop_the_last_owner_of_its_pool(s: Setup) {
    let (pool, let_go) = (s.pool(s.size(1, 2)), Gate::after(1));
    let (owner, opened) = (pool.clone(), let_go.opened());
    let mut tasks = s.tasks(s.size(1, 3));
    let dropping = s.task().doing(async move {
        opened.await;
        drop(owner);
    });
    tasks.insert(0, dropping);
    let handles = pool.spawn_each(tasks).await;
    drop(pool);
    let_go.signal();
    Join::all_complete(handles).await;
}

async fn a_worker_repooled_during_shutdown_stops_once(s: Setup) {
    let stops = Tally::default();
    let count = stops.clone();
    let pool = Pool::of_threads(|b| {
        b.max_workers(s.size(1, 3))
            .on_worker_stop(move |_| _ = count.bump())
    });
    for task in s.tasks(s.size(1, 4)) {
        pool.execute(task).await.unwrap();
    }
    let stats = pool.shutdown().await;
    assert_eq!(stats.workers, 0, "P4: a worker was repooled after shutdown");
    assert_eq!(
        stops.get() as u64,
        stats.workers_started,
        "P4: a worker did not stop exactly once"
    );
    pool.finish().await;
}

async fn shutdown_joins_every_thread_after_its_thread_locals(s: Setup) {
    reap(s.size(2, 3), 1).await;
}

async fn racing_shutdowns_all_join_the_threads(s: Setup) {
    reap(s.size(1, 2), s.size(2, 3)).await;
}

/// Shuts a pool of `workers` down from `callers` threads at once.
async fn reap(workers: usize, callers: usize) {
    per_thread! {
        static LOCAL: RefCell<Option<OnDrop>> = const { RefCell::new(None) };
    }
    let destroyed: Arc<[_]> = (0..workers).map(|_| Plain::new()).collect();
    let flags = destroyed.clone();
    let pool = Pool::of_threads(|builder| {
        let builder = builder.min_workers(workers).max_workers(workers);
        builder.on_worker_stop(move |number| {
            let flags = flags.clone();
            let value = OnDrop::new(move || _ = flags[number].bump());
            LOCAL.with(|local| local.replace(Some(value)));
        })
    });
    race(callers, || {
        let (pool, destroyed) = (pool.clone(), destroyed.clone());
        async move {
            pool.shutdown().await;
            let all = destroyed.iter().all(|flag| flag.get() == 1);
            assert!(
                all,
                "P6: shutdown returned before a thread-local's destructor"
            );
            // Windows cannot join from a thread-local's destructor, so only the last thread is joined.
            let joined = cfg!(windows) || checker::have_ended("pool-");
            assert!(
                joined,
                "P6: shutdown returned before a worker's thread had ended"
            );
        }
    })
    .await;
    pool.finish().await;
}
