//! No wake-up is lost, whatever a worker is in the middle of.

use std::time::Duration;

use checker::{Fault, allow, lower_thresholds, prepare, sometimes, times_reached};

use crate::kit::{Gate, Held, Join, Pool, Runtime, Setup, race};

scenarios! {
    a_submit_wakes_a_worker_that_is_parking [P3 P4] Sync: 3;
    a_task_submitted_as_the_worker_finishes_is_run [P3 P4] Sync: unbounded;
    a_task_submitted_as_the_worker_leaves_is_run [P3 P4] Sync: 5, Async: unbounded;
    a_task_submitted_as_the_worker_expires_is_run [P3 P4] Sync: 3;
    a_spurious_wake_up_changes_nothing [P3 P4] Sync: 2;
    tasks_that_wait_for_each_other_all_start [P3] Sync: 3, Async: 3;
    idle_workers_wake_each_other [P3 P4] Sync: 2;
    a_slow_start_hook_holds_back_no_other_worker [P3] Sync: 4;
    waiting_submitters_get_the_room_that_a_finish_frees [P2 P3] Sync: 5, Async: unbounded;
    a_submitter_that_gives_way_still_gets_room [P2 P3] Sync: 2;
    expiry_stops_at_the_minimum [P4 P14] Sync: 2;
}

async fn one_at_a_time(s: &Setup, pool: &Pool, count: usize) {
    for task in s.tasks(count) {
        pool.spawn(task).await.unwrap().completes().await;
    }
}

/// The last task is the only one waited for, so its submission meets the worker anywhere.
async fn back_to_back(s: &Setup, pool: &Pool) {
    for task in s.tasks(s.size(1, 3)) {
        pool.execute(task).await.unwrap();
    }
    one_at_a_time(s, pool, 1).await;
}

async fn all_meet(s: &Setup, pool: &Pool, count: usize) {
    let gate = Gate::after(count);
    let tasks = (0..count).map(|_| s.task().doing(gate.meet())).collect();
    Join::all_complete(pool.spawn_each(tasks).await).await;
}

async fn a_submit_wakes_a_worker_that_is_parking(s: Setup) {
    let pool = s.pool(1);
    one_at_a_time(&s, &pool, s.size(2, 5)).await;
    sometimes("a spin hits", false);
    sometimes("a spin misses", false);
    let started = pool.finish().await.workers_started;
    assert_eq!(started, 1, "P4: the idle worker was not reused");
}

async fn a_task_submitted_as_the_worker_finishes_is_run(s: Setup) {
    let pool = s.pool(1);
    back_to_back(&s, &pool).await;
    let started = pool.finish().await.workers_started;
    assert_eq!(started, 1, "P4: the worker was not reused");
}

async fn a_task_submitted_as_the_worker_leaves_is_run(s: Setup) {
    let pool = match s.runtime {
        Runtime::Sync => Pool::of_threads(|b| b.max_workers(1).keep_alive(Duration::ZERO)),
        Runtime::Async => s.pool(1),
    };
    back_to_back(&s, &pool).await;
    let stats = pool.stats();
    assert_eq!(stats.workers, 0, "P4: a worker stayed with nothing to do");
    sometimes("the worker stays for the task", stats.workers_started == 1);
    sometimes("the worker has left", stats.workers_started > 1);
    pool.finish().await;
}

async fn a_task_submitted_as_the_worker_expires_is_run(s: Setup) {
    allow(Fault::Timeout, s.size(1, 3));
    let pool = s.pool(1);
    one_at_a_time(&s, &pool, s.size(2, 4)).await;
    let started = pool.finish().await.workers_started;
    sometimes("the worker has expired", started > 1);
}

async fn a_spurious_wake_up_changes_nothing(s: Setup) {
    allow(Fault::SpuriousWake, s.size(1, 4));
    let pool = s.pool(1);
    one_at_a_time(&s, &pool, s.size(2, 3)).await;
    let started = pool.finish().await.workers_started;
    assert_eq!(started, 1, "P4: a spurious wake-up made the worker leave");
}

async fn tasks_that_wait_for_each_other_all_start(s: Setup) {
    let pool = s.pool(s.size(2, 3));
    all_meet(&s, &pool, s.size(2, 3)).await;
    pool.finish().await;
}

async fn idle_workers_wake_each_other(s: Setup) {
    let count = s.size(2, 3);
    let pool = Pool::of_threads(|b| b.max_workers(count).min_workers(count));
    all_meet(&s, &pool, count).await;
    let started = pool.finish().await.workers_started;
    assert_eq!(started, count as u64, "P4: an idle worker was passed over");
}

async fn a_slow_start_hook_holds_back_no_other_worker(s: Setup) {
    let gate = Gate::after(1);
    let slow = gate.clone();
    let pool = Pool::of_threads(|builder| {
        builder
            .max_workers(s.size(2, 3))
            .on_worker_start(move |number| {
                if number == 0 {
                    crate::kit::block_on(slow.opened());
                }
            })
    });
    let mut handles = pool.spawn_each(s.tasks(s.size(2, 3))).await;
    handles.remove(0).completes().await;
    gate.signal();
    pool.finish().await;
}

async fn waiting_submitters_get_the_room_that_a_finish_frees(s: Setup) {
    let pool = s.bounded_pool(1, s.size(0, 1));
    race(s.size(2, 4), || {
        let (pool, task) = (pool.clone(), s.task());
        async move {
            pool.execute(task).await.unwrap();
        }
    })
    .await;
    pool.finish().await;
}

/// Before a long queue, a submitter yields. The worker may empty the queue meanwhile.
async fn a_submitter_that_gives_way_still_gets_room(s: Setup) {
    lower_thresholds();
    let pool = s.bounded_pool(1, 4);
    let held = prepare(async {
        let held = Held::spawn(&s, &pool, async {}).await.running().await;
        for task in s.tasks(4) {
            pool.admit(task).await;
        }
        held
    })
    .await;
    held.release();
    allow(Fault::LostSlice, 1);
    for task in s.tasks(s.size(1, 2)) {
        let marks = ["a thread yields", "a spin misses"];
        let before = marks.map(times_reached);
        pool.admit(task).await;
        let [yielded, spun] = [0, 1].map(|n| times_reached(marks[n]) != before[n]);
        let gave_way = yielded && !spun;
        sometimes("a submitter gives way", gave_way);
        let lost = times_reached("a lost time slice is injected") != 0;
        sometimes("giving way loses a time slice", gave_way && lost);
    }
    allow(Fault::LostSlice, 0);
    assert_eq!(
        pool.finish().await.rejected,
        0,
        "P2: a task was refused instead of waiting"
    );
}

/// Every timed wait runs out, so only the rules keep the last worker.
async fn expiry_stops_at_the_minimum(s: Setup) {
    let count = s.size(2, 3);
    let shrunk = Gate::after(count - 1);
    let stopped = shrunk.clone();
    let pool = Pool::of_threads(|builder| {
        builder
            .min_workers(1)
            .max_workers(count)
            .keep_alive(Duration::from_millis(1))
            .on_worker_stop(move |_| stopped.signal())
    });
    all_meet(&s, &pool, count).await;
    shrunk.opened().await;
    let workers = pool.stats().workers;
    assert!(workers >= 1, "P14: the pool shrank below its minimum");
    pool.finish().await;
}
