//! `run`: a task as a future, for callers on an executor (P12).

use std::task::Waker;
use std::thread;

use futures_lite::future::block_on;
use pool_sync::{Pool, Reason};

use crate::back_pressure::waiting_submitter;
use crate::support::*;

#[test]
fn nothing_is_submitted_before_the_first_poll() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let drops = Counter::default();
    drop(pool.run(owning(drops.token())));
    let stats = pool.shutdown();
    assert_eq!(drops.get(), 1);
    assert_eq!(stats.completed + stats.cancelled + stats.rejected, 0);
}

#[test]
fn the_future_moves_to_another_thread_and_outlives_the_pool() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (early, late) = (pool.run(|| 1), pool.task().label("late").run(|| 2));
    assert_eq!(
        thread::spawn(|| block_on(early)).join().unwrap().unwrap(),
        1
    );
    drop(pool);
    let error = block_on(late).unwrap_err();
    assert_eq!(error.rejected(), Some(Reason::Closed));
    assert!(!error.is_cancelled() && !error.is_panic());
    assert!(error.to_string().contains("closed"), "{error}");
}

#[test]
fn a_panic_is_an_error_and_not_a_refusal() {
    let _watchdog = watchdog();
    let error = block_on(Pool::new(1).run(boom)).unwrap_err();
    assert!(error.is_panic() && error.rejected().is_none());
}

#[test]
fn it_awaits_room_and_wakes_the_latest_waker() {
    let _watchdog = watchdog();
    let pool = bounded(0);
    let gate = occupy(&pool, 1);
    let stale = Counter::default();
    let mut future = Box::pin(pool.run(|| 5));
    assert!(poll(&mut future, &waker(stale.bumper())).is_pending());
    let woken = Log::new();
    let wake = woken.recorder();
    assert!(poll(&mut future, &waker(move || wake(()))).is_pending());
    assert_eq!(pool.stats().waiting_submitters, 1);
    gate.open();
    woken.wait_for(1);
    assert_eq!((block_on(future).unwrap(), stale.get()), (5, 0));
}

#[test]
fn closing_refuses_a_future_that_awaits_room() {
    let _watchdog = watchdog();
    let pool = bounded(0);
    let _gate = occupy(&pool, 1);
    let wakes = Counter::default();
    let mut future = Box::pin(pool.run(|| ()));
    assert!(poll(&mut future, &waker(wakes.bumper())).is_pending());
    pool.close();
    assert_eq!(wakes.get(), 1);
    let error = block_on(future).unwrap_err();
    assert_eq!(error.rejected(), Some(Reason::Closed));
}

#[test]
fn its_wait_for_room_can_time_out() {
    let _watchdog = watchdog();
    let pool = bounded(0);
    let _gate = occupy(&pool, 1);
    let error = block_on(pool.task().wait_at_most(BRIEFLY).run(|| ())).unwrap_err();
    assert_eq!(error.rejected(), Some(Reason::TimedOut));
    assert_eq!(pool.stats().waiting_submitters, 0);
}

#[test]
fn dropping_it_gives_up_its_place_or_cancels_its_queued_task() {
    let _watchdog = watchdog();
    for capacity in [0, 1] {
        let pool = bounded(capacity);
        let _gate = occupy(&pool, 1);
        let drops = Counter::default();
        let mut future = Box::pin(pool.run(owning(drops.token())));
        assert!(poll(&mut future, Waker::noop()).is_pending());
        drop(future);
        let stats = pool.stats();
        assert_eq!((drops.get(), stats.cancelled), (1, capacity as u64));
        assert_eq!((stats.queued, stats.waiting_submitters), (0, 0));
    }
}

#[test]
fn dropping_it_interrupts_its_running_task() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = Gate::new();
    let future = pool.task().on_interrupt(gate.opener()).run(gate.waiter());
    let mut future = Box::pin(future);
    assert!(poll(&mut future, Waker::noop()).is_pending());
    gate.await_arrivals(1);
    drop(future);
    assert_eq!(pool.shutdown().completed, 1);
}

#[test]
fn a_future_dropped_after_its_wake_up_passes_the_room_on() {
    let _watchdog = watchdog();
    let pool = bounded(1);
    pool.pause();
    let queued = pool.spawn(|| ()).unwrap();
    let wakes = Counter::default();
    let mut first = Box::pin(pool.run(|| ()));
    assert!(poll(&mut first, &waker(wakes.bumper())).is_pending());
    let second = waiting_submitter(&pool, || ());
    queued.cancel();
    assert_eq!(wakes.get(), 1);
    drop(first);
    assert_eq!(second.join().unwrap(), None);
}

#[test]
fn a_try_takes_room_that_a_woken_future_has_yet_to_claim() {
    let _watchdog = watchdog();
    let pool = bounded(1);
    pool.pause();
    let queued = pool.spawn(|| ()).unwrap();
    let mut future = Box::pin(pool.run(|| 3));
    assert!(poll(&mut future, Waker::noop()).is_pending());
    queued.cancel();
    pool.try_execute(|| ()).unwrap();
    assert!(poll(&mut future, Waker::noop()).is_pending());
    assert_eq!(pool.stats().queued, 1);
    pool.resume();
    assert_eq!(block_on(future).unwrap(), 3);
}
