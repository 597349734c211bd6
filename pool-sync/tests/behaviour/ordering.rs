//! Order, priority and pause (P5).

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use pool_sync::Priority::{High, Low, Normal};
use pool_sync::{Admitted, Handle, Order, Pool, Reason};

use crate::support::*;

/// Queues tasks 0 to 999, and returns once task 500, amid the backlog, waits at the gate.
fn drain_half_a_backlog(pool: &Pool, log: &Log<i32>) -> Gate {
    let gate = Gate::new();
    pool.pause();
    for number in 0..1000 {
        match number {
            500 => pool.execute(gate.then(log.pusher(number))).unwrap(),
            _ => pool.execute(log.pusher(number)).unwrap(),
        };
    }
    pool.resume();
    gate.await_arrivals(1);
    gate
}

#[test]
fn tasks_go_by_priority_and_then_in_the_chosen_order() {
    let _watchdog = watchdog();
    let orders = [
        (Order::Fifo, [2, 5, 1, 4, 0, 3]),
        (Order::Lifo, [5, 2, 4, 1, 3, 0]),
    ];
    for (order, expected) in orders {
        let pool = sized(1).order(order).build().unwrap();
        let gate = occupy(&pool, 1);
        let log = Log::new();
        for (number, priority) in [Low, Normal, High].repeat(2).into_iter().enumerate() {
            pool.task()
                .priority(priority)
                .execute(log.pusher(number))
                .unwrap();
        }
        gate.open();
        assert_eq!(log.wait_for(6), expected);
    }
}

#[test]
fn one_worker_keeps_the_order_of_a_producer_that_races_it() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let log = Log::new();
    for number in 0..20_000 {
        match number % 3 {
            0 => drop(pool.spawn(log.pusher(number)).unwrap()),
            _ => drop(pool.execute(log.pusher(number)).unwrap()),
        }
    }
    pool.wait_idle();
    assert!(log.entries().into_iter().eq(0..20_000));
}

#[test]
fn priority_bites_on_a_backlog_that_is_being_drained() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let log = Log::new();
    let gate = drain_half_a_backlog(&pool, &log);
    pool.task().priority(High).execute(log.pusher(-1)).unwrap();
    gate.open();
    assert_eq!(log.wait_for(1001)[500..503], [500, -1, 501]);
}

#[test]
fn pause_bites_on_a_backlog_that_is_being_drained() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let log = Log::new();
    let gate = drain_half_a_backlog(&pool, &log);
    pool.pause();
    gate.open();
    until(|| pool.stats().running == 0);
    assert_eq!((log.entries().len(), pool.stats().queued), (501, 499));
    pool.resume();
    assert!(log.wait_for(1000).into_iter().eq(0..1000));
}

#[test]
fn shutdown_now_bites_on_a_backlog_that_is_being_drained() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let log = Log::new();
    let gate = drain_half_a_backlog(&pool, &log);
    assert_eq!(pool.shutdown_now().len(), 499);
    gate.open();
    assert_eq!(pool.shutdown().completed, 501);
}

#[test]
fn no_task_of_a_backlog_is_stuck_behind_a_blocked_one() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let log = Log::new();
    let _gate = drain_half_a_backlog(&pool, &log);
    assert!(!log.wait_for(999).contains(&500));
}

#[test]
fn a_paused_pool_queues_and_starts_nothing() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    pool.pause();
    pool.pause();
    assert_eq!(pool.execute(|| ()).unwrap(), Admitted::Queued);
    assert_eq!(refusal(pool.try_start(|| ())), Some(Reason::Busy));
    pool.set_max_workers(3).unwrap();
    assert_eq!((pool.stats().running, pool.stats().workers), (0, 0));
    pool.resume();
    pool.wait_idle();
    assert_eq!(pool.stats().completed, 1);
}

#[test]
fn a_task_admitted_as_started_is_not_held_back_by_a_pause() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    for number in 0..100 {
        let task = pool.try_start(move || number).unwrap();
        pool.pause();
        assert_eq!(task.join().unwrap(), number);
        pool.resume();
    }
}

#[test]
fn resuming_fills_every_slot() {
    let _watchdog = watchdog();
    let pool = Pool::new(6);
    let gate = Gate::new();
    pool.pause();
    (0..9).for_each(|_| _ = pool.execute(gate.waiter()).unwrap());
    pool.resume();
    gate.await_arrivals(6);
    assert_eq!(pool.stats().queued, 3);
}

#[test]
fn closing_resumes_for_good() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = Gate::new();
    pool.pause();
    (0..3).for_each(|_| _ = pool.execute(gate.waiter()).unwrap());
    pool.close();
    gate.await_arrivals(1);
    pool.pause();
    gate.open();
    pool.wait_idle();
    assert_eq!(pool.stats().completed, 3);
}

#[test]
fn tasks_that_resubmit_themselves_do_not_starve_an_outsider() {
    fn resubmit(pool: Handle, stop: Arc<AtomicBool>) {
        if !stop.load(SeqCst) {
            pool.clone().execute(|| resubmit(pool, stop)).unwrap();
        }
    }
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let stop = Arc::new(AtomicBool::new(false));
    (0..8).for_each(|_| resubmit(pool.handle(), stop.clone()));
    until(|| pool.stats().completed > 100);
    let outsider = pool.spawn(move || stop.swap(true, SeqCst)).unwrap();
    assert!(!outsider.join().unwrap());
}
