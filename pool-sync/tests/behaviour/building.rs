//! Defaults, settings and bad input.

use std::error::Error;
use std::hint::black_box;
use std::thread;
use std::time::Duration;

use pool_sync::{Builder, Pool};

use crate::support::*;

#[track_caller]
fn assert_invalid(builder: Builder, mentions: &[&str]) {
    let error: Box<dyn Error + Send + Sync> = builder.build().unwrap_err().into();
    let text = error.to_string();
    assert!(mentions.iter().all(|word| text.contains(word)), "{text}");
}

#[test]
fn the_default_pool_is_as_wide_as_the_machine_and_has_no_threads() {
    let _watchdog = watchdog();
    for pool in [Pool::default(), Pool::builder().build().unwrap()] {
        let stats = pool.stats();
        let cores = thread::available_parallelism().unwrap().get();
        assert_eq!(stats.max_workers, cores);
        assert_eq!((stats.workers, stats.workers_started), (0, 0));
        assert_eq!(pool.name(), "pool");
        assert!(!pool.is_closed());
        assert_eq!(pool.spawn(thread_name).unwrap().join().unwrap(), "pool-0");
    }
}

#[test]
#[should_panic = "max_workers"]
fn new_panics_on_zero() {
    drop(Pool::new(0));
}

#[test]
fn a_maximum_of_zero_is_named() {
    assert_invalid(sized(0), &["max_workers", "0"]);
}

#[test]
fn a_minimum_above_the_maximum_is_named() {
    assert_invalid(sized(3).min_workers(7), &["min_workers", "7", "3"]);
    assert_invalid(sized(3).min_workers(usize::MAX), &["min_workers"]);
}

#[test]
fn a_nul_in_the_name_is_named() {
    assert_invalid(sized(1).name("left\0right"), &["name", "left", "right"]);
}

#[test]
fn a_minimum_whose_threads_cannot_start_is_named() {
    let _watchdog = watchdog();
    assert_invalid(threadless().min_workers(2), &["min_workers", "2"]);
}

#[test]
fn a_bad_new_limit_changes_nothing() {
    let _watchdog = watchdog();
    let pool = sized(4).min_workers(2).build().unwrap();
    for limit in [0, 1] {
        let text = pool.set_max_workers(limit).unwrap_err().to_string();
        assert!(text.contains("max_workers"), "{text}");
        assert!(text.contains(&limit.to_string()), "{text}");
        assert_eq!(pool.stats().max_workers, 4);
    }
}

#[test]
fn the_last_of_two_settings_wins() {
    let limit = |builder: Builder| builder.build().unwrap().stats().max_workers;
    assert_eq!(limit(sized(0).max_workers(3)), 3);
    assert_eq!(limit(sized(3).unlimited_workers()), usize::MAX);
    assert_eq!(limit(Pool::builder().unlimited_workers().max_workers(3)), 3);
}

#[test]
fn any_name_without_a_nul_will_do() {
    let _watchdog = watchdog();
    for name in [String::new(), "wörk er/池".into(), "long".repeat(500)] {
        let pool = sized(1).name(name.clone()).build().unwrap();
        assert_eq!(pool.handle().name(), name);
        let thread = pool.spawn(thread_name).unwrap().join().unwrap();
        assert_eq!(thread, format!("{name}-0"));
    }
}

#[test]
fn the_stack_size_reaches_the_threads() {
    let _watchdog = watchdog();
    let pool = sized(1).stack_size(64 << 20).build().unwrap();
    let task = pool.spawn(|| black_box(&mut [1_u8; 12 << 20]).len());
    assert_eq!(task.unwrap().join().unwrap(), 12 << 20);
}

#[test]
fn the_largest_sizes_are_valid() {
    let _watchdog = watchdog();
    let builder = sized(usize::MAX).queue_capacity(usize::MAX);
    let pool = builder.build().unwrap();
    assert_eq!(pool.spawn(|| 1).unwrap().join().unwrap(), 1);
    assert_eq!(pool.map(0..10, |n| n).sum::<i32>(), 45);
    assert_eq!(pool.map(0..10, |n| n).window(usize::MAX).sum::<i32>(), 45);
    pool.set_max_workers(1).unwrap();
    pool.set_max_workers(usize::MAX).unwrap();
    assert_eq!(pool.try_start(|| 2).unwrap().join().unwrap(), 2);
}

#[test]
fn the_longest_durations_are_valid() {
    let _watchdog = watchdog();
    let builder = sized(1).queue_capacity(0).keep_alive(Duration::MAX);
    let pool = builder.build().unwrap();
    let gate = occupy(&pool, 1);
    thread::scope(|threads| {
        threads.spawn(|| {
            until(|| pool.stats().waiting_submitters == 1);
            gate.open();
        });
        let task = pool.task().wait_at_most(Duration::MAX).spawn(|| 1).unwrap();
        assert_eq!(task.join_timeout(Duration::MAX).unwrap().unwrap(), 1);
    });
    assert_eq!(pool.spawn(thread_name).unwrap().join().unwrap(), "pool-0");
    assert_eq!(pool.shutdown_timeout(Duration::MAX).unwrap().completed, 3);
}

#[test]
fn pools_and_handles_print_their_name() {
    let pool = sized(1).name("resizer").build().unwrap();
    assert!(format!("{pool:?}").contains("resizer"));
    assert!(format!("{:?}", pool.handle()).contains("resizer"));
}
