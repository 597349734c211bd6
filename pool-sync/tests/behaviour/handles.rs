//! Getting a task's result, and what holds once one has it (P1, P13).

use std::panic::panic_any;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_lite::future::block_on;
use pool_sync::{JoinHandle, Pool};

use crate::support::*;

#[test]
fn each_handle_gives_its_own_result_even_after_the_pool_is_gone() {
    let _watchdog = watchdog();
    let pool = Pool::new(4);
    let spawn = |number: u32| pool.spawn(move || number.to_string()).unwrap();
    let tasks: Vec<_> = (0..1000).map(spawn).collect();
    drop(pool);
    for (number, task) in tasks.into_iter().enumerate().rev() {
        assert!(task.is_finished());
        assert_eq!(task.join().unwrap(), number.to_string());
    }
}

#[test]
fn a_timed_join_gives_the_handle_back() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = Gate::new();
    let task = pool.spawn(gate.then(|| 9)).unwrap().cancel_on_drop();
    let task = task.join_timeout(Duration::ZERO).unwrap_err();
    let start = Instant::now();
    let task = task.join_timeout(BRIEFLY).unwrap_err();
    assert!(start.elapsed() >= BRIEFLY && !task.is_finished());
    gate.open();
    pool.wait_idle();
    assert_eq!(task.join_timeout(Duration::ZERO).unwrap().unwrap(), 9);
}

#[test]
fn a_handle_wakes_the_waker_of_its_latest_poll() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = Gate::new();
    let mut task = pool.spawn(gate.then(|| 9)).unwrap();
    let woken = Log::new();
    for name in ["stale", "latest"] {
        let wake = woken.recorder();
        assert!(poll(&mut task, &waker(move || wake(name))).is_pending());
    }
    gate.open();
    assert_eq!(woken.wait_for(1), ["latest"]);
    assert!(matches!(poll(&mut task, &waker(|| ())), Poll::Ready(Ok(9))));
}

#[test]
fn a_polled_handle_can_still_be_joined() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = Gate::new();
    let mut task = pool.spawn(gate.then(|| 9)).unwrap();
    assert!(poll(&mut task, &waker(|| ())).is_pending());
    gate.open();
    assert_eq!(task.join().unwrap(), 9);
}

#[test]
fn dropping_a_handle_detaches_its_task_and_the_output_is_dropped() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let drops = Counter::default();
    let [before, after] = [drops.token(), drops.token()];
    pool.pause();
    drop(pool.spawn(move || before).unwrap());
    let task = pool.spawn(move || after).unwrap();
    assert_eq!(pool.shutdown().completed, 2);
    assert_eq!(drops.get(), 1);
    drop(task);
    assert_eq!(drops.get(), 2);
}

#[test]
fn a_panic_comes_with_its_message_and_its_payload() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let error = pool.spawn(boom).unwrap().join().unwrap_err();
    assert!(error.is_panic() && !error.is_cancelled() && error.rejected().is_none());
    assert!(error.to_string().contains(BOOM), "{error}");
    assert!(format!("{error:?}").contains(BOOM), "{error:?}");
    assert_eq!(message(&*error.into_panic()), Some(BOOM));

    let task: JoinHandle<()> = pool.spawn(|| panic_any(17_u8)).unwrap();
    let error = task.join().unwrap_err();
    assert!(error.to_string().contains("panic"), "{error}");
    assert_eq!(error.into_panic().downcast_ref(), Some(&17_u8));
}

#[test]
fn a_result_implies_dropped_captures_a_count_and_a_free_slot() {
    let _watchdog = watchdog();
    let waits: [fn(&Pool, JoinHandle<()>); 5] = [
        |_, task| drop(task.join()),
        |_, task| drop(task.join_timeout(Duration::MAX)),
        |_, task| drop(block_on(task)),
        |_, task| until(|| task.is_finished()),
        |pool, task| {
            pool.wait_idle();
            assert!(task.is_finished());
        },
    ];
    for (wait, keep_alive) in waits.into_iter().zip([10, 0, 10, 0, 10]) {
        let builder = sized(1).keep_alive(Duration::from_secs(keep_alive));
        let pool = builder.build().unwrap();
        let drops = Counter::default();
        for round in 1..=200 {
            let capture = drops.token();
            let task = pool.try_start(move || {
                let _capture = &capture;
                assert!(round % 4 != 0, "{BOOM}");
            });
            wait(&pool, task.unwrap());
            let stats = pool.stats();
            assert_eq!((drops.get(), stats.running), (round, 0));
            assert_eq!(stats.completed + stats.panicked, round as u64);
        }
    }
}
