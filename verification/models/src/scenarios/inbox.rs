//! The inbox: a task that is queued under the second lock is queued in every sense.

use std::time::Duration;

use checker::{Fault, allow, coin, lower_thresholds, prepare, sometimes, times_reached};
use pool_sync::{Admitted, Reason};

use crate::kit::{Gate, Gauge, Held, Join, Pool, Runtime, Setup, Tally, Task, race, thread};

scenarios! {
    the_inbox_strands_no_task_as_the_worker_runs_out [P1 P3] Sync: 3, Async: 4;
    the_inbox_queues_nothing_behind_a_joined_task [P13] Sync: 4, Async: 4;
    the_inbox_keeps_each_submitters_order [P1 P5] Sync: 3, Async: 3;
    the_inbox_feeds_several_workers [P2 P3] Sync: 3, Async: 3;
    the_inbox_counts_in_the_figures [P2 P13] Sync: 3, Async: 3;
    the_inbox_gives_up_a_cancelled_task [P12] Sync: 4, Async: 4;
    the_inbox_gives_up_a_guest [P10] Sync: 4, Async: 4;
    the_inbox_is_not_overtaken_by_try_start [P2 P5] Sync: 5, Async: 5;
    the_inbox_goes_after_high_and_before_low [P5] Sync: 5, Async: 5;
    the_inbox_obeys_a_pause [P5] Sync: 3, Async: 4;
    the_inbox_obeys_a_higher_limit [P3] Sync: 4, Async: 4;
    the_inbox_obeys_a_lower_limit [P2] Sync: 3, Async: 3;
    the_inbox_closes_with_the_pool [P1 P6] Sync: 2, Async: 3;
    the_inbox_outlasts_a_failed_start [P1 P11] Sync: 3, Async: 3;
    the_inbox_holds_exactly_the_capacity [P2] Sync: unbounded, Async: unbounded;
    the_inbox_is_given_the_room_that_tasks_free [P2] Sync: 5, Async: 5;
    the_inbox_leaves_a_submitter_to_wait_for_room [P2 P3] Sync: 3, Async: 3;
    the_inbox_takes_a_batch_in_order [P1 P2 P5] Sync: 2, Async: 3;
}

const THROUGH: &str = "a submission goes through the inbox";
const TOO_LATE: &str = "a submission finds the inbox closed or full";
const FETCH: &str = "a worker goes to the inbox for tasks";

/// Takes the last free slot, and leaves the queue empty and the inbox open. The task that holds the
/// slot goes on to `rest`. It had to queue to open the inbox, so it is the second of two.
async fn open_with(
    s: &Setup,
    pool: &Pool,
    rest: impl Future<Output = ()> + Send + 'static,
) -> Held {
    lower_thresholds();
    prepare(async {
        let first = hold(s, pool).await;
        let second = Held::spawn(s, pool, rest).await;
        first.release();
        second.running().await
    })
    .await
}

async fn open(s: &Setup, pool: &Pool) -> Held {
    open_with(s, pool, async {}).await
}

async fn hold(s: &Setup, pool: &Pool) -> Held {
    Held::spawn(s, pool, async {}).await.running().await
}

/// Requires that some execution answers `submission` without the core's lock.
async fn by_inbox<T>(submission: impl Future<Output = T>) -> T {
    let before = times_reached("the core is locked");
    let answer = submission.await;
    let through = times_reached("the core is locked") == before;
    sometimes(THROUGH, through);
    if !through {
        checker::reach(TOO_LATE);
    }
    answer
}

async fn post(pool: &Pool, task: Task) -> Join {
    by_inbox(pool.spawn(task)).await.unwrap()
}

/// Only the last task gets a handle, which keeps the search small. To wait on a handle leaves the
/// inbox as it is, where `wait_idle` would empty it.
fn post_each(pool: &Pool, mut tasks: Vec<Task>) -> impl Future<Output = Join> + use<> {
    let pool = pool.clone();
    async move {
        let last = tasks.pop().expect("there is a task");
        for task in tasks {
            by_inbox(pool.admit(task)).await;
        }
        post(&pool, last).await
    }
}

fn numbers(tasks: &[Task]) -> Vec<usize> {
    tasks.iter().map(|task| task.probe().number).collect()
}

#[track_caller]
fn assert_started_in_order(s: &Setup, numbers: &[usize]) {
    let mut started = s.started();
    started.retain(|number| numbers.contains(number));
    assert_eq!(started, numbers, "P5: tasks started out of order");
}

async fn the_inbox_strands_no_task_as_the_worker_runs_out(s: Setup) {
    let pool = match s.runtime {
        Runtime::Sync if coin() => {
            Pool::of_threads(|b| b.max_workers(1).keep_alive(Duration::ZERO))
        }
        _ => s.pool(1),
    };
    open(&s, &pool).await.release();
    post_each(&pool, s.tasks(s.size(1, 4)))
        .await
        .completes()
        .await;
    sometimes(FETCH, false);
    sometimes(TOO_LATE, false);
    let started = pool.finish().await.workers_started;
    sometimes("the worker has left", started > 1);
}

/// A handle is read without the core's lock, and the inbox answers without it.
async fn the_inbox_queues_nothing_behind_a_joined_task(s: Setup) {
    let pool = s.pool(1);
    let held = open(&s, &pool).await;
    let behind = pool.spawn_each(s.tasks(s.size(0, 1))).await;
    held.release();
    held.handle.completes().await;
    Join::all_complete(behind).await;
    let admitted = pool.admit(s.task()).await;
    assert_eq!(
        admitted,
        Admitted::Started,
        "P13: a finished task still holds its slot"
    );
    sometimes(FETCH, false);
    pool.finish().await;
}

async fn the_inbox_keeps_each_submitters_order(s: Setup) {
    let pool = s.pool(1);
    let held = open(&s, &pool).await;
    let [mine, theirs] = [(); 2].map(|()| s.tasks(s.size(2, 4)));
    let orders = [numbers(&mine), numbers(&theirs)];
    let other = thread("submitter", post_each(&pool, theirs));
    let last = post_each(&pool, mine).await;
    held.release();
    let both = vec![last, other.join()];
    checker::settle();
    Join::all_complete(both).await;
    orders
        .iter()
        .for_each(|order| assert_started_in_order(&s, order));
    pool.finish().await;
}

/// The pool is new, so the inbox opens while tasks that hold slots have yet to be picked up.
async fn the_inbox_feeds_several_workers(s: Setup) {
    lower_thresholds();
    let limit = s.size(2, 3);
    let (pool, gate) = (s.pool(limit), Gate::after(limit));
    for task in s.tasks(limit) {
        assert_eq!(
            pool.admit(task).await,
            Admitted::Started,
            "P3: a slot was free"
        );
    }
    let mut tasks = s.tasks(s.size(0, 2));
    tasks.extend((0..limit).map(|_| s.task().doing(gate.meet())));
    post_each(&pool, tasks).await.completes().await;
    sometimes(FETCH, false);
    pool.finish().await;
}

async fn the_inbox_counts_in_the_figures(s: Setup) {
    let (pool, accepted, count) = (s.pool(1), Tally::default(), s.size(2, 4));
    open(&s, &pool).await.release();
    let submitter = thread("submitter", {
        let (pool, accepted, tasks) = (pool.clone(), accepted.clone(), s.tasks(count));
        async move {
            for task in tasks {
                by_inbox(pool.admit(task)).await;
                accepted.bump();
            }
        }
    });
    for _ in 0..2 {
        let before = accepted.get();
        let stats = pool.stats();
        // Two tasks opened the inbox.
        let counted = stats.completed as usize + stats.running + stats.queued - 2;
        let possible = before..=accepted.get() + 1;
        assert!(
            possible.contains(&counted),
            "P2: {before} tasks were accepted, but {stats:?}"
        );
        sometimes("the figures are read between two submissions", before == 1);
    }
    submitter.join();
    pool.finish().await;
}

async fn the_inbox_gives_up_a_cancelled_task(s: Setup) {
    let pool = s.pool(1);
    let held = open(&s, &pool).await;
    let ahead = Held::spawn(&s, &pool, async {}).await;
    held.release();
    let cancelled = post(&pool, s.task()).await;
    let behind = post_each(&pool, s.tasks(s.size(1, 3))).await;
    cancelled.cancel();
    assert!(
        cancelled.is_finished(),
        "P12: a queued task outlived its cancel"
    );
    assert!(!cancelled.probe.ran(), "P12: a cancelled task ran");
    ahead.release();
    behind.completes().await;
    assert_eq!(pool.finish().await.cancelled, 1);
}

async fn the_inbox_gives_up_a_guest(s: Setup) {
    let pool = s.pool(1);
    let children = post_each(&pool, s.tasks(s.size(1, 3)));
    let host = open_with(&s, &pool, async { children.await.completes().await }).await;
    host.release();
    let others = pool.spawn_each(s.tasks(s.size(1, 3))).await;
    host.handle.completes().await;
    Join::all_complete(others).await;
    pool.finish().await;
}

async fn the_inbox_is_not_overtaken_by_try_start(s: Setup) {
    let pool = s.pool(1);
    open(&s, &pool).await.release();
    let next = by_inbox(Held::spawn(&s, &pool, async {})).await;
    let refusal = pool.try_start(s.task()).err();
    assert_eq!(
        refusal,
        Some(Reason::Busy),
        "P2: the only slot was spoken for"
    );
    next.release();
    pool.finish().await;
}

async fn the_inbox_goes_after_high_and_before_low(s: Setup) {
    let pool = s.pool(1);
    let held = open(&s, &pool).await;
    let tasks: [Task; 4] = std::array::from_fn(|_| s.task());
    let order = numbers(&tasks);
    let [high, early, late, low] = tasks;
    let low = pool.spawn_low(low).await.unwrap();
    let first = by_inbox(Held::spawn(&s, &pool, async {})).await;
    held.release();
    // The worker gets no further than `first` until all are queued.
    by_inbox(pool.admit(early)).await;
    pool.spawn_urgent(high).await.unwrap();
    by_inbox(pool.admit(late)).await;
    let first = first.running().await;
    checker::settle();
    first.release();
    low.completes().await;
    assert_started_in_order(&s, &order);
    pool.finish().await;
}

async fn the_inbox_obeys_a_pause(s: Setup) {
    let (pool, count) = (s.pool(1), s.size(2, 4));
    let held = open(&s, &pool).await;
    held.release();
    pool.pause();
    let last = post_each(&pool, s.tasks(count)).await;
    held.handle.completes().await;
    assert_eq!(
        pool.stats().queued,
        count,
        "P5: a task started in a paused pool"
    );
    pool.resume();
    last.completes().await;
    pool.finish().await;
}

async fn the_inbox_obeys_a_higher_limit(s: Setup) {
    let (pool, count) = (s.pool(1), s.size(1, 2));
    let (held, gate) = (open(&s, &pool).await, Gate::after(count));
    let tasks = (0..count).map(|_| s.task().doing(gate.meet())).collect();
    let submitter = thread("submitter", post_each(&pool, tasks));
    pool.set_max_workers(1 + count);
    submitter.join().completes().await;
    sometimes(TOO_LATE, false);
    checker::settle();
    held.release();
    pool.finish().await;
}

async fn the_inbox_obeys_a_lower_limit(s: Setup) {
    let (pool, gauge) = (s.pool(2), Gauge::up_to(1));
    let both = [prepare(hold(&s, &pool)).await, open(&s, &pool).await];
    let tasks = || {
        (0..s.size(1, 3))
            .map(|_| s.task().doing(gauge.pass()))
            .collect()
    };
    post_each(&pool, tasks()).await;
    pool.set_max_workers(1);
    both.iter().for_each(Held::release);
    post_each(&pool, tasks()).await.completes().await;
    pool.finish().await;
}

async fn the_inbox_closes_with_the_pool(s: Setup) {
    let pool = s.pool(1);
    open(&s, &pool).await.release();
    let submitter = thread("submitter", {
        let (pool, tasks) = (pool.clone(), s.tasks(s.size(1, 3)));
        async move {
            let mut answers = Vec::new();
            for task in tasks {
                answers.push(by_inbox(pool.execute(task)).await);
            }
            answers
        }
    });
    let aborts = coin();
    if aborts {
        drop(pool.shutdown_now());
    } else if coin() {
        pool.close();
    } else {
        pool.shutdown().await;
    }
    let refusal = pool.try_spawn(s.task()).err();
    assert_eq!(refusal, Some(Reason::Closed), "P6: accepted after shutdown");
    let answers = submitter.join();
    pool.finish().await;
    for answer in answers {
        sometimes("a submission is refused", answer.is_err());
        match answer {
            Ok(probe) if aborts => sometimes("a task is handed back", !probe.ran()),
            Ok(probe) => probe.assert_ran(),
            Err(reason) => assert_eq!(reason, Reason::Closed),
        }
    }
}

/// The inbox opens behind a worker that is being started.
async fn the_inbox_outlasts_a_failed_start(s: Setup) {
    lower_thresholds();
    let (pool, gate) = (s.pool(2), Gate::after(1));
    let held = prepare(hold(&s, &pool)).await;
    allow(Fault::FailedStart, s.size(1, 3));
    let tasks = |count| (0..count).map(|_| s.task().doing(gate.opened())).collect();
    let other = thread("submitter", post_each(&pool, tasks(1)));
    let both = vec![post_each(&pool, tasks(s.size(2, 4))).await, other.join()];
    checker::settle();
    // The first slot stays held, so this submission must bring a worker if none has come.
    allow(Fault::FailedStart, 0);
    let last = post(&pool, s.task()).await;
    gate.signal();
    last.completes().await;
    Join::all_complete(both).await;
    held.release();
    pool.finish().await;
}

/// Submits without waiting, and returns how many the queue took.
fn offer_each(pool: &Pool, tasks: Vec<Task>) -> impl Future<Output = usize> + use<> {
    let pool = pool.clone();
    async move {
        let mut accepted = 0;
        for task in tasks {
            match by_inbox(async { pool.try_spawn(task) }).await {
                Ok(_) => accepted += 1,
                Err(reason) => assert_eq!(reason, Reason::Full),
            }
        }
        accepted
    }
}

/// The inbox opened with one task queued, so it has less room than the queue.
async fn the_inbox_holds_exactly_the_capacity(s: Setup) {
    let capacity = s.size(3, 5);
    let pool = s.bounded_pool(1, capacity);
    let held = open(&s, &pool).await;
    let accepted = race(s.size(2, 3), || offer_each(&pool, s.tasks(2))).await;
    let accepted: usize = accepted.into_iter().sum();
    assert_eq!(
        accepted, capacity,
        "P2: the queue took another number of tasks than its capacity"
    );
    checker::settle();
    held.release();
    pool.finish().await;
}

/// The inbox opens on a full queue, which never runs empty. So only a top-up can give it room.
async fn the_inbox_is_given_the_room_that_tasks_free(s: Setup) {
    let pool = s.bounded_pool(1, 3);
    let (held, stop) = prepare(async {
        let held = hold(&s, &pool).await;
        pool.admit(s.task()).await;
        let stop = Held::spawn(&s, &pool, async {}).await;
        // Closes the inbox, if it has opened already.
        pool.stats();
        lower_thresholds();
        pool.admit(s.task()).await;
        (held, stop)
    })
    .await;
    held.release();
    let early = offer_each(&pool, s.tasks(1)).await;
    sometimes("a top-up makes room", times_reached(THROUGH) == 1);
    let stop = stop.running().await;
    let late = offer_each(&pool, s.tasks(3)).await;
    assert_eq!(early + late, 2, "P2: two tasks have left a full queue");
    checker::settle();
    stop.release();
    pool.finish().await;
}

/// The task that leaves the queue does not end, so its leaving alone must wake the submitter.
async fn the_inbox_leaves_a_submitter_to_wait_for_room(s: Setup) {
    let capacity = s.size(2, 4);
    let pool = s.bounded_pool(1, capacity);
    let held = open(&s, &pool).await;
    let next = by_inbox(Held::spawn(&s, &pool, async {})).await;
    let tasks = s.tasks(capacity);
    let order = numbers(&tasks);
    let submitter = thread("submitter", post_each(&pool, tasks));
    let stats = pool.stats();
    assert!(
        stats.queued <= capacity,
        "P2: the queue is over its capacity"
    );
    sometimes("a submitter waits", stats.waiting_submitters == 1);
    if s.runtime == Runtime::Sync {
        sometimes("a submitter gives the inbox a moment to get room", false);
    }
    held.release();
    let last = submitter.join();
    checker::settle();
    next.release();
    last.completes().await;
    assert_started_in_order(&s, &order);
    pool.finish().await;
}

/// The first batch fits the inbox, and the second does not.
async fn the_inbox_takes_a_batch_in_order(s: Setup) {
    let (pool, mut order) = (s.bounded_pool(1, 4), Vec::new());
    open(&s, &pool).await.release();
    for count in [2, s.size(3, 7)] {
        let tasks = s.tasks(count);
        order.extend(tasks.iter().map(|task| pool.offer(task).probe().number));
        by_inbox(pool.execute_all(tasks)).await.unwrap();
    }
    assert!(
        pool.stats().queued <= 4,
        "P2: the queue is over its capacity"
    );
    pool.wait_idle().await;
    assert_started_in_order(&s, &order);
    pool.finish().await;
}
