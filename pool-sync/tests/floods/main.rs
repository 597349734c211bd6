//! A long run of submissions, or of tiny tasks, takes faster paths. No promise changes on them.
//!
//! These are a target of their own, so that an optimised build of them is quick.

#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

use std::sync::{Arc, Barrier};
use std::thread;

use pool_sync::Priority::{High, Low};
use pool_sync::{Admitted, Pool, Reason};

use crate::support::*;

/// Far more submissions than it takes to be a run, and more than the queue keeps in one block.
const RUN: usize = 1000;

fn queue(pool: &Pool, log: &Log<usize>, numbers: impl IntoIterator<Item = usize>) {
    for number in numbers {
        assert_eq!(pool.execute(log.pusher(number)).unwrap(), Admitted::Queued);
    }
}

/// Only an optimised build has tasks quick enough for a worker to stand by.
#[test]
fn tasks_that_wait_for_each_other_all_start_after_a_flood() {
    let _watchdog = watchdog();
    for workers in [2, 3, 8] {
        let pool = Pool::new(workers);
        for _ in 0..20 {
            (0..5 * RUN).for_each(|_| _ = pool.execute(|| ()).unwrap());
            let barrier = Arc::new(Barrier::new(workers + 1));
            for _ in 0..workers {
                let barrier = barrier.clone();
                pool.execute(move || barrier.wait()).unwrap();
            }
            barrier.wait();
        }
    }
}

#[test]
fn a_run_fills_the_queue_exactly() {
    let _watchdog = watchdog();
    for capacity in [7, 8, 9, 256, RUN] {
        let pool = bounded(capacity);
        let _gate = occupy(&pool, 1);
        let accepted = Counter::default();
        let fill = || {
            while pool.try_execute(|| ()).is_ok() {
                assert!(accepted.bump() < capacity);
            }
        };
        thread::scope(|threads| {
            threads.spawn(fill);
            fill();
        });
        assert_eq!((accepted.get(), pool.stats().queued), (capacity, capacity));
    }
}

#[test]
fn a_run_gets_all_the_room_that_finished_tasks_leave() {
    let _watchdog = watchdog();
    for finished in [1, 100, 600, RUN] {
        let pool = bounded(RUN);
        let (first, midway) = (occupy(&pool, 1), Gate::new());
        for place in 1..=RUN {
            let stop = (place == finished).then(|| midway.waiter());
            pool.try_execute(|| stop.map(|wait| wait())).unwrap();
        }
        first.open();
        midway.await_arrivals(1);
        (0..finished).for_each(|_| _ = pool.try_execute(|| ()).unwrap());
        assert_eq!(refusal(pool.try_execute(|| ())), Some(Reason::Full));
    }
}

#[test]
fn the_figures_count_every_task_of_a_run() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let mut submitted = 0;
    for length in (1..40).chain([RUN, 5 * RUN]) {
        (0..length).for_each(|_| _ = pool.execute(|| ()).unwrap());
        submitted += length;
        let stats = pool.stats();
        assert_eq!(
            stats.completed as usize + stats.running + stats.queued,
            submitted
        );
    }
}

#[test]
fn each_submitters_run_keeps_its_order() {
    let _watchdog = watchdog();
    for capacity in [20, RUN, usize::MAX] {
        let (pool, log) = (bounded(capacity), Log::new());
        let tasks = |who| {
            let log = &log;
            (0..5 * RUN).map(move |number| log.pusher((who, number)))
        };
        thread::scope(|threads| {
            threads.spawn(|| pool.execute_all(tasks(0)).unwrap());
            tasks(1).for_each(|task| _ = pool.execute(task).unwrap());
        });
        pool.wait_idle();
        let mut entries = log.entries();
        entries.sort_by_key(|(who, _)| *who);
        let expected = (0..2).flat_map(|who| (0..5 * RUN).map(move |number| (who, number)));
        assert!(entries.into_iter().eq(expected));
    }
}

#[test]
fn priority_holds_amid_a_run() {
    let _watchdog = watchdog();
    let (pool, log) = (Pool::new(1), Log::new());
    let gate = occupy(&pool, 1);
    queue(&pool, &log, 1..RUN);
    pool.task()
        .priority(Low)
        .execute(log.pusher(3 * RUN))
        .unwrap();
    queue(&pool, &log, RUN..2 * RUN);
    pool.task().priority(High).execute(log.pusher(0)).unwrap();
    queue(&pool, &log, 2 * RUN..3 * RUN);
    gate.open();
    assert!(log.wait_for(3 * RUN + 1).into_iter().eq(0..=3 * RUN));
}

#[test]
fn a_task_amid_a_run_is_dropped_before_its_cancel_returns() {
    let _watchdog = watchdog();
    let (pool, log, drops) = (Pool::new(1), Log::new(), Counter::default());
    let gate = occupy(&pool, 1);
    queue(&pool, &log, 0..RUN);
    let cancelled = pool.spawn(owning(drops.token())).unwrap();
    queue(&pool, &log, RUN..2 * RUN);
    cancelled.cancel();
    assert_eq!(drops.get(), 1);
    assert!(cancelled.join().unwrap_err().is_cancelled());
    gate.open();
    assert!(log.wait_for(2 * RUN).into_iter().eq(0..2 * RUN));
}

#[test]
fn a_task_joins_the_last_of_its_own_run_in_a_pool_of_one() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let handle = pool.handle();
    let parent = pool.spawn(move || {
        let children = (0..RUN).map(|number| handle.spawn(move || number).unwrap());
        Vec::from_iter(children).pop().unwrap().join().unwrap()
    });
    assert_eq!(parent.unwrap().join().unwrap(), RUN - 1);
}

#[test]
fn shutdown_now_hands_back_a_whole_run_and_ends_it() {
    let _watchdog = watchdog();
    let (pool, log) = (Pool::new(1), Log::new());
    let _gate = occupy(&pool, 1);
    queue(&pool, &log, 0..RUN);
    let unrun = pool.shutdown_now();
    assert_eq!(refusal(pool.execute(|| ())), Some(Reason::Closed));
    unrun.into_iter().for_each(|task| task.run());
    assert!(log.entries().into_iter().eq(0..RUN));
}

#[test]
fn the_result_of_a_runs_last_task_implies_a_free_slot() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    for _ in 0..RUN {
        let gate = occupy(&pool, 1);
        (0..20).for_each(|_| _ = pool.execute(|| ()).unwrap());
        let last = pool.spawn(|| ()).unwrap();
        gate.open();
        last.join().unwrap();
        assert_eq!(pool.execute(|| ()).unwrap(), Admitted::Started);
    }
}

/// A worker that has just run dry is likely to be searching, and the answers then come from the inbox.
#[test]
fn answers_are_exact_just_after_a_task_has_ended() {
    let _watchdog = watchdog();
    for workers in [1, 2, 3].repeat(100) {
        let pool = sized(workers).queue_capacity(1).build().unwrap();
        let gate = Gate::new();
        let last = pool.spawn(|| ()).unwrap();
        while !last.is_finished() {
            thread::yield_now();
        }
        assert_eq!(pool.execute(gate.waiter()).unwrap(), Admitted::Started);
        (1..workers).for_each(|_| _ = pool.try_start(gate.waiter()).unwrap());
        assert_eq!(refusal(pool.try_start(|| ())), Some(Reason::Busy));
        assert_eq!(pool.try_execute(|| ()).unwrap(), Admitted::Queued);
        assert_eq!(refusal(pool.try_execute(|| ())), Some(Reason::Full));
        gate.await_arrivals(workers);
    }
}
