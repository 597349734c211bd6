//! `execute_all`: many tasks in few admissions, under the same rules as one.

use std::thread;

use pool_sync::{Pool, Reason};

use crate::scopes::unwilling_pools;
use crate::support::*;

#[test]
fn a_batch_runs_in_order_through_any_queue() {
    let _watchdog = watchdog();
    for (capacity, length) in [(usize::MAX, 0), (usize::MAX, 5000), (0, 100), (3, 500)] {
        let pool = bounded(capacity);
        let log = Log::new();
        let tasks = (0..length).map(|number| log.pusher(number));
        let tasks = tasks.inspect(|_| assert!(pool.stats().queued <= capacity));
        pool.execute_all(tasks).unwrap();
        assert_eq!(pool.shutdown().completed, length);
        assert!(log.entries().into_iter().eq(0..length));
    }
}

#[test]
fn a_batch_fills_every_slot() {
    let _watchdog = watchdog();
    let pool = Pool::new(5);
    let gate = Gate::new();
    pool.handle().execute_all(vec![gate.waiter(); 8]).unwrap();
    gate.await_arrivals(5);
    assert_eq!(pool.stats().queued, 3);
}

#[test]
fn a_refused_batch_comes_back_whole_and_in_order() {
    let _watchdog = watchdog();
    let reasons = [
        Reason::Closed,
        Reason::Closed,
        Reason::Full,
        Reason::NoWorker,
    ];
    for (pool, reason) in unwilling_pools().into_iter().zip(reasons) {
        let rejected = pool
            .execute_all((0..1000).map(|number| move || number))
            .unwrap_err();
        assert_eq!(rejected.reason(), reason);
        assert!(
            rejected
                .into_task()
                .into_iter()
                .map(|task| task())
                .eq(0..1000)
        );
    }
}

#[test]
fn closing_midway_hands_back_exactly_what_was_not_accepted() {
    let _watchdog = watchdog();
    let pool = bounded(10);
    let log = Log::new();
    pool.pause();
    let rejected = thread::scope(|threads| {
        threads.spawn(|| {
            until(|| pool.stats().waiting_submitters == 1);
            pool.close();
        });
        pool.execute_all((0..1000).map(|number| log.pusher(number)))
            .unwrap_err()
    });
    assert_eq!(pool.shutdown().completed, 10);
    rejected.into_task().into_iter().for_each(|task| task());
    assert!(log.entries().into_iter().eq(0..1000));
}

#[test]
fn a_batch_discards_as_single_tasks_would() {
    let _watchdog = watchdog();
    let pool = shedding(3).build().unwrap();
    let log = Log::new();
    pool.pause();
    pool.execute_all((0..1000).map(|number| log.pusher(number)))
        .unwrap();
    assert_eq!(pool.shutdown().cancelled, 997);
    assert_eq!(log.entries(), [997, 998, 999]);
}

#[test]
fn a_panic_in_one_task_spares_the_rest() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let tasks = (0..100).map(|number| move || assert!(number % 10 != 0, "{BOOM}"));
    pool.execute_all(tasks).unwrap();
    let stats = pool.shutdown();
    assert_eq!((stats.completed, stats.panicked), (90, 10));
}

#[test]
fn a_panic_in_the_input_leaks_no_task() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let drops = Counter::default();
    let tasks = (0..).map(|n| (assert!(n != 300, "{BOOM}"), owning(drops.token())).1);
    assert_booms(|| pool.execute_all(tasks));
    pool.shutdown();
    assert_eq!(drops.get(), 300);
}
