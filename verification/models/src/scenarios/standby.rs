//! Standby: a called worker that naps is still on its way, whatever the running ones do.

use std::sync::{Arc, OnceLock};

use checker::{coin, lower_thresholds, prepare, sometimes, times_any_reached, times_reached};
use pool_sync::AfterPanic;

use crate::kit::{Backlink, Gate, Gauge, Held, Join, Pool, Setup, intended_panic};

scenarios! {
    a_worker_on_standby_comes_when_the_running_task_blocks [P3] Sync: 3;
    a_worker_on_standby_naps_on_while_tasks_end [P3 P4] Sync: 2;
    a_worker_on_standby_is_called_when_the_running_one_leaves [P3 P4 P9] Sync: 2;
    a_worker_on_standby_does_not_nap_on_for_guests [P3 P10] Sync: 2;
    a_worker_on_standby_comes_for_a_task_that_is_passed_over [P3 P5] Sync: 2;
    a_worker_on_standby_ends_with_the_pool [P1 P6] Sync: 2;
    a_worker_on_standby_obeys_a_new_limit [P2 P3] Sync: 2;
}

/// A pool of `count` in which one worker holds a task, which goes on to `rest`. The others are idle,
/// and have seen tasks end in no time, so the next to be called stands by.
async fn brisk<F>(s: &Setup, count: usize, rest: F) -> (Pool, Held)
where
    F: Future<Output = ()> + Send + 'static,
{
    sometimes("a worker naps", false);
    let pool = Pool::of_threads(|b| b.max_workers(count).after_panic(AfterPanic::DiscardWorker));
    let held = prepare(async {
        Join::all_complete(meeting(s, &pool, &Gate::after(count), count).await).await;
        Held::spawn(s, &pool, rest).await.running().await
    })
    .await;
    lower_thresholds();
    (pool, held)
}

async fn meeting(s: &Setup, pool: &Pool, gate: &Gate, count: usize) -> Vec<Join> {
    let tasks = (0..count).map(|_| s.task().doing(gate.meet())).collect();
    pool.spawn_each(tasks).await
}

async fn a_worker_on_standby_comes_when_the_running_task_blocks(s: Setup) {
    let count = s.size(2, 4);
    let gate = Gate::after(count);
    let (pool, held) = brisk(&s, count, gate.meet()).await;
    let behind = meeting(&s, &pool, &gate, count - 1).await;
    held.release();
    Join::all_complete(behind).await;
    pool.finish().await;
}

/// The running worker may take every task and go idle, or leave the last ones to the other.
async fn a_worker_on_standby_naps_on_while_tasks_end(s: Setup) {
    let (pool, held) = brisk(&s, 2, async {}).await;
    let flood = pool.spawn_each(s.tasks(s.size(1, 5))).await;
    held.release();
    Join::all_complete(flood).await;
    Join::all_complete(meeting(&s, &pool, &Gate::after(2), 2).await).await;
    sometimes("a worker naps again", false);
    let started = pool.finish().await.workers_started;
    assert_eq!(started, 2, "P4: a worker on standby was passed over");
}

/// The call may come as the nap ends, so that its wake is left over for the worker's next sleep.
async fn a_worker_on_standby_is_called_when_the_running_one_leaves(s: Setup) {
    let (pool, held) = brisk(&s, 2, async { intended_panic() }).await;
    let behind = pool.spawn(s.task()).await.unwrap();
    held.release();
    behind.completes().await;
    assert!(held.handle.join().await.is_err());
    for task in s.tasks(s.size(1, 3)) {
        pool.spawn(task).await.unwrap().completes().await;
    }
    sometimes("a napping worker is called", false);
    let started = pool.finish().await.workers_started;
    assert_eq!(started, 2, "P4: a worker on standby was passed over");
}

/// A task can host guests for ever, and never come back to the queue.
async fn a_worker_on_standby_does_not_nap_on_for_guests(s: Setup) {
    let (link, done, guests) = (Backlink::default(), Gate::after(1), s.tasks(s.size(1, 3)));
    let (own, awaited) = (link.clone(), done.opened());
    let (pool, host) = brisk(&s, 2, async move {
        Join::all_complete(own.pool().spawn_each(guests).await).await;
        awaited.await;
    })
    .await;
    link.point_at(&pool);
    let behind = s.task().doing(async move {
        let naps = times_reached("a worker naps");
        assert!(
            naps <= 1,
            "P3: a worker napped on while the queue stood still"
        );
        done.signal();
    });
    pool.admit(behind).await;
    host.release();
    host.handle.completes().await;
    pool.finish().await;
}

async fn a_worker_on_standby_comes_for_a_task_that_is_passed_over(s: Setup) {
    let (pool, held) = brisk(&s, 2, async {}).await;
    let handles = pass_over(&s, &pool, "a worker naps").await;
    held.release();
    Join::all_complete(handles).await;
    pool.finish().await;
}

/// Queues a task, and others that go before it. Such tasks could keep coming for ever, so a worker
/// must not go on to its `wait` again on their account.
pub(super) async fn pass_over(s: &Setup, pool: &Pool, wait: &'static str) -> Vec<Join> {
    pool.pause();
    let (old, most, setup) = (s.task(), Arc::new(OnceLock::new()), s.clone());
    let (number, allowed) = (old.probe().number, most.clone());
    let mut newer = s.tasks(s.size(2, 5));
    newer.push(s.task().doing(async move {
        let is_timely = Some(&times_any_reached(wait)) <= allowed.get();
        assert!(
            is_timely || setup.started().contains(&number),
            "P3: a worker stood by while a task was passed over"
        );
    }));
    let handles = prepare(async {
        let mut handles = vec![pool.spawn_low(old).await.unwrap()];
        handles.extend(pool.spawn_each(newer).await);
        handles
    })
    .await;
    // One that stands by already may have looked before these came.
    let is_early = times_any_reached("a worker stands by") != 0;
    most.get_or_init(|| times_any_reached(wait) + 1 + usize::from(is_early));
    pool.resume();
    handles
}

async fn a_worker_on_standby_ends_with_the_pool(s: Setup) {
    let (pool, held) = brisk(&s, s.size(2, 3), async {}).await;
    let behind = pool.execute(s.task()).await.unwrap();
    held.release();
    let handed_back = coin() && !pool.shutdown_now().is_empty();
    pool.shutdown().await;
    assert!(
        behind.ran() != handed_back,
        "P1: a task is either run or handed back"
    );
    sometimes("the task is handed back", handed_back);
    pool.finish().await;
}

async fn a_worker_on_standby_obeys_a_new_limit(s: Setup) {
    let (pool, held) = brisk(&s, 2, async {}).await;
    let (gate, gauge, raises) = (Gate::after(2), Gauge::up_to(1), coin());
    let handles = if raises {
        let handles = meeting(&s, &pool, &gate, 2).await;
        pool.set_max_workers(3);
        handles
    } else {
        let mut handles = pool.spawn_each(s.tasks(1)).await;
        pool.set_max_workers(1);
        let tasks = (0..2).map(|_| s.task().doing(gauge.pass())).collect();
        handles.extend(pool.spawn_each(tasks).await);
        held.release();
        handles
    };
    Join::all_complete(handles).await;
    let workers = pool.stats().workers;
    sometimes("the surplus worker has left", workers == 1);
    checker::settle();
    held.release();
    pool.finish().await;
}
