//! Async standby: a new worker that spins and yields is still on its way, whatever the others do.

use checker::{
    Fault, allow, coin, injected, lower_thresholds, sometimes, times_any_reached, times_reached,
};
use pool_sync::Outcome;

use super::standby::pass_over;
use crate::kit::{Gate, Gauge, Join, Pool, SPAWNS, SameThread, Setup, Task, ThreadEach, block_on};

scenarios! {
    a_worker_on_standby_comes_when_the_running_task_blocks [P3] Async: 3;
    a_worker_on_standby_comes_for_a_task_that_is_passed_over [P3 P5] Async: 4;
    a_worker_is_started_beside_one_on_standby [P2 P3 P4] Async: 3;
    a_worker_dropped_on_standby_loses_no_task [P1 P11] Async: 3;
    a_worker_on_standby_ends_with_the_pool [P1 P6] Async: 3;
    a_worker_on_standby_obeys_a_new_limit [P2 P3] Async: 3;
    no_worker_stands_by_on_the_thread_that_spawned_it [P14] Async: 3;
}

const STANDS_BY: &str = "a worker stands by";
const SPINS: &str = "a spin misses";

fn pool(limit: usize) -> Pool {
    sometimes(STANDS_BY, false);
    lower_thresholds();
    Pool::on(ThreadEach::default(), |builder| {
        builder.max_workers(limit).on_task_end(|_| ())
    })
}

/// The first worker starts the second, which stands by if it comes after some of the flood's tasks
/// have ended. `rest` follows them.
async fn flood(s: &Setup, pool: &Pool, rest: impl IntoIterator<Item = Task>) -> Vec<Join> {
    let mut tasks = s.tasks(s.size(2, 5));
    tasks.extend(rest);
    pool.spawn_at_once(tasks).await
}

/// Tasks that keep their threads until all of them run.
fn meeting(s: &Setup, count: usize) -> Vec<Task> {
    let gate = Gate::after(count);
    let meet = |meeting| s.task().doing(async move { block_on(meeting) });
    (0..count).map(|_| gate.meet()).map(meet).collect()
}

async fn a_worker_on_standby_comes_when_the_running_task_blocks(s: Setup) {
    let count = s.size(2, 3);
    let pool = pool(count);
    Join::all_complete(flood(&s, &pool, meeting(&s, count)).await).await;
    sometimes("a worker spins again", times_any_reached(SPINS) > 1);
    pool.finish().await;
}

async fn a_worker_on_standby_comes_for_a_task_that_is_passed_over(s: Setup) {
    let pool = pool(2);
    Join::all_complete(pass_over(&s, &pool, SPINS).await).await;
    pool.finish().await;
}

/// The first worker may have run dry and left, and the two slots are free either way.
async fn a_worker_is_started_beside_one_on_standby(s: Setup) {
    let pool = pool(2);
    Join::all_complete(flood(&s, &pool, []).await).await;
    let (stood_by, before) = (times_any_reached(STANDS_BY) != 0, pool.stats().workers);
    let start = |task| pool.try_start(task).expect("P3: a free slot was refused");
    let handles = meeting(&s, 2).into_iter().map(start).collect();
    let started = times_reached(SPAWNS) - 1;
    Join::all_complete(handles).await;
    sometimes(
        "one is started beside it",
        (stood_by, before, started) == (true, 1, 1),
    );
    pool.finish().await;
}

/// It has been polled, and has no task to lose.
async fn a_worker_dropped_on_standby_loses_no_task(s: Setup) {
    allow(Fault::DroppedWorker, 1);
    let (pool, mut stranded) = (pool(2), 0);
    for handle in flood(&s, &pool, [s.task()]).await {
        if let Err(error) = handle.join().await {
            let outcome = error.outcome();
            assert_eq!(outcome, Some(Outcome::NoWorker), "P11: the wrong cause");
            stranded += 1;
        }
    }
    pool.finish().await;
    let drops = injected(Fault::DroppedWorker);
    assert!(
        stranded == 0 || drops != 0,
        "P1: a task was stranded without cause"
    );
    let spins = times_any_reached(SPINS);
    sometimes(
        "a worker is dropped after a spin",
        (drops, stranded) == (1, 0) && spins != 0,
    );
}

async fn a_worker_on_standby_ends_with_the_pool(s: Setup) {
    let pool = pool(2);
    let mut handles = flood(&s, &pool, [s.task()]).await;
    let last = handles.pop().unwrap().probe;
    handles.remove(0).completes().await;
    let aborts = coin();
    let handed_back = aborts && !pool.shutdown_now().is_empty();
    pool.shutdown().await;
    let ran = last.ran();
    assert!(ran || aborts, "P1: a task was accepted and lost");
    assert!(!(ran && handed_back), "P1: a task ran, and was handed back");
    sometimes("the task is handed back", handed_back);
    pool.finish().await;
}

/// At a limit of one it is the only worker that the pool can call, if the other has left.
async fn a_worker_on_standby_obeys_a_new_limit(s: Setup) {
    let (pool, gauge) = (pool(2), Gauge::up_to(1));
    Join::all_complete(flood(&s, &pool, []).await).await;
    pool.set_max_workers(1);
    let tasks = (0..2).map(|_| s.task().doing(gauge.pass())).collect();
    Join::all_complete(pool.spawn_each(tasks).await).await;
    pool.finish().await;
}

/// Its spin would keep the running worker from the thread.
async fn no_worker_stands_by_on_the_thread_that_spawned_it(s: Setup) {
    lower_thresholds();
    let pool = Pool::on(SameThread::default(), |builder| builder.max_workers(2));
    let gate = Gate::after(2);
    let meeting = [gate.meet(), gate.meet()].map(|meeting| s.task().doing(meeting));
    Join::all_complete(flood(&s, &pool, meeting).await).await;
    let stood_by = times_any_reached(STANDS_BY);
    assert_eq!(stood_by, 0, "P14: a worker spun in another's way");
    pool.finish().await;
}
