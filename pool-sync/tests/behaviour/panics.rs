//! Panics in every piece of user code that the pool runs (P9).

use std::panic::panic_any;
use std::task::Waker;
use std::time::Duration;

use pool_sync::{AfterPanic, Builder, Pool};

use crate::support::*;
use crate::workers::assert_capacity;

/// Runs `fault` on a pool of two, and checks that the pool reports a panic and keeps its width.
#[track_caller]
fn assert_contained(builder: Builder, fault: impl FnOnce(&Pool)) {
    let _watchdog = watchdog();
    let reports = Counter::default();
    let report = reports.bumper();
    let builder = builder.max_workers(2).on_panic(move |_| report());
    let pool = builder.build().unwrap();
    fault(&pool);
    pool.resume();
    pool.wait_idle();
    assert_capacity(&pool, 2);
    assert_eq!(pool.shutdown().workers, 0);
    assert_ne!(reports.get(), 0, "the panic is not reported");
}

/// A panic payload whose destructor panics with another of its kind, `depth` times over.
struct Nested(u32);

impl Drop for Nested {
    fn drop(&mut self) {
        if self.0 != 0 {
            panic_any(Self(self.0 - 1));
        }
    }
}

#[test]
fn the_worker_is_kept_and_the_queue_moves_on() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    (0..10).for_each(|_| _ = pool.execute(boom).unwrap());
    let next = pool.spawn(|| (thread_name(), std::thread::panicking()));
    assert_eq!(next.unwrap().join().unwrap(), ("pool-0".into(), false));
    assert_eq!((pool.stats().panicked, pool.stats().completed), (10, 1));
}

#[test]
fn a_discarded_worker_is_replaced_only_for_waiting_work_or_the_minimum() {
    let _watchdog = watchdog();
    for minimum in [0, 1] {
        let builder = sized(1).after_panic(AfterPanic::DiscardWorker);
        let pool = builder.min_workers(minimum).build().unwrap();
        pool.spawn(boom).unwrap().join().unwrap_err();
        assert_eq!(pool.stats().workers, minimum);
        pool.pause();
        (0..5).for_each(|_| _ = pool.execute(boom).unwrap());
        let last = pool.spawn(thread_name).unwrap();
        pool.shutdown();
        assert_eq!(last.join().unwrap(), "pool-6");
    }
}

#[test]
fn the_handler_gets_the_pool_the_label_and_the_message() {
    let _watchdog = watchdog();
    let reports = Log::new();
    let record = reports.recorder();
    let builder = sized(1).name("rpc").on_panic(move |report| {
        let label = report.label().unwrap_or("none");
        let has_message = format!("{:?}", report.message()).contains(BOOM);
        record(format!("{} {label} {has_message}", report.pool_name()));
    });
    let pool = builder.build().unwrap();
    pool.task().label("fixed").execute(boom).unwrap();
    pool.task()
        .label(format!("job-{}", 2))
        .spawn(boom)
        .unwrap()
        .join()
        .unwrap_err();
    pool.execute(|| panic_any(0_u8)).unwrap();
    pool.execute(|| ()).unwrap();
    pool.wait_idle();
    let expected = ["rpc fixed true", "rpc job-2 true", "rpc none false"];
    assert_eq!(reports.entries(), expected);
}

#[test]
fn the_standard_hook_still_prints_the_panic() {
    let printed = in_own_process(|| {
        let pool = sized(1).name("loud").on_panic(|_| ()).build().unwrap();
        pool.execute(|| panic!("for all to read")).unwrap();
    });
    assert!(printed.is_none_or(|text| text.contains("loud-0") && text.contains("for all to read")));
}

#[test]
fn a_panicking_handler_is_contained_and_not_called_for_itself() {
    let _watchdog = watchdog();
    let calls = Counter::default();
    let call = calls.bumper();
    let pool = sized(2)
        .on_panic(move |_| (call(), boom()).0)
        .build()
        .unwrap();
    let error = pool.spawn(boom).unwrap().join().unwrap_err();
    assert_eq!(message(&*error.into_panic()), Some(BOOM));
    assert_capacity(&pool, 2);
    assert_eq!((pool.shutdown().panicked, calls.get()), (1, 1));
}

#[test]
fn a_panicking_stop_hook_is_contained() {
    let builder = Pool::builder().keep_alive(Duration::ZERO);
    assert_contained(builder.on_worker_stop(|_| boom()), |pool| {
        assert_capacity(pool, 2)
    });
}

#[test]
fn a_panicking_report_hook_is_contained() {
    assert_contained(Pool::builder().on_task_end(|_| boom()), |pool| {
        assert_eq!(pool.spawn(|| 3).unwrap().join().unwrap(), 3);
        pool.pause();
        pool.spawn(|| ()).unwrap().cancel();
    });
}

#[test]
fn a_panicking_interrupt_hook_is_contained() {
    assert_contained(Pool::builder(), |pool| {
        let gate = Gate::new();
        let task = pool.task().on_interrupt(boom).spawn(gate.waiter()).unwrap();
        gate.await_arrivals(1);
        task.cancel();
    });
}

#[test]
fn one_panic_does_not_cut_shutdown_now_short() {
    let _watchdog = watchdog();
    let pool = Pool::new(3);
    let (gate, fired) = (Gate::new(), Counter::default());
    for fire in vec![fired.bumper(); 5] {
        let builder = pool.task().on_interrupt(move || (fire(), boom()).0);
        builder.execute(gate.waiter()).unwrap();
    }
    gate.await_arrivals(3);
    assert_eq!((pool.shutdown_now().len(), fired.get()), (2, 3));
}

#[test]
fn a_panicking_waker_is_contained() {
    assert_contained(Pool::builder(), |pool| {
        pool.pause();
        let mut task = pool.spawn(|| 3).unwrap();
        assert!(poll(&mut task, &waker(boom)).is_pending());
        pool.resume();
        pool.wait_idle();
        assert_eq!(task.join().unwrap(), 3);
    });
}

#[test]
fn a_panicking_waker_does_not_cost_other_submitters_their_wake_up() {
    assert_contained(Pool::builder().queue_capacity(0), |pool| {
        pool.pause();
        let wakes = Counter::default();
        let mut futures = [(); 2].map(|()| Box::pin(pool.run(|| ())));
        assert!(poll(&mut futures[0], &waker(boom)).is_pending());
        assert!(poll(&mut futures[1], &waker(wakes.bumper())).is_pending());
        pool.resume();
        assert_eq!(wakes.get(), 1);
    });
}

#[test]
fn a_waker_whose_destructor_panics_is_contained() {
    assert_contained(Pool::builder(), |pool| {
        pool.pause();
        let mut task = pool.spawn(|| 3).unwrap();
        let bomb = on_drop(boom);
        let waker: Waker = waker(move || _ = &bomb);
        assert!(poll(&mut task, &waker).is_pending());
        drop(waker);
        pool.resume();
        pool.wait_idle();
        assert_eq!(task.join().unwrap(), 3);
    });
}

#[test]
fn a_payload_whose_destructor_panics_is_contained() {
    for depth in [1, 2, 5] {
        assert_contained(Pool::builder(), |pool| {
            pool.pause();
            pool.execute(move || panic_any(Nested(depth))).unwrap();
            drop(
                pool.spawn(move || panic_any::<Nested>(Nested(depth)))
                    .unwrap(),
            );
        });
    }
}

#[test]
fn an_unwanted_output_whose_destructor_panics_is_contained() {
    assert_contained(Pool::builder(), |pool| {
        _ = pool.execute(|| on_drop(boom)).unwrap()
    });
    assert_contained(Pool::builder(), |pool| {
        pool.pause();
        drop(pool.spawn(|| on_drop(boom)).unwrap());
    });
}

#[test]
fn a_cancelled_task_whose_destructor_panics_is_contained() {
    assert_contained(Pool::builder(), |pool| {
        pool.pause();
        let task = pool.spawn(owning(on_drop(boom))).unwrap();
        task.cancel();
        assert!(task.join().unwrap_err().is_cancelled());
    });
}

#[test]
fn a_victim_whose_destructor_panics_does_not_hurt_the_newcomer() {
    assert_contained(shedding(2), |pool| {
        pool.pause();
        pool.execute(owning(on_drop(boom))).unwrap();
        let victim = pool.spawn(owning(on_drop(boom))).unwrap();
        (0..2).for_each(|_| _ = pool.execute(|| ()).unwrap());
        assert!(victim.join().unwrap_err().is_cancelled());
    });
}

#[test]
fn an_unused_hook_whose_destructor_panics_is_contained() {
    assert_contained(Pool::builder(), |pool| {
        let builder = pool.task().on_interrupt(owning(on_drop(boom)));
        assert_eq!(builder.spawn(|| 3).unwrap().join().unwrap(), 3);
    });
}

#[test]
fn an_unrun_task_whose_destructor_panics_still_resolves_its_handle() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    pool.pause();
    let task = pool.spawn(owning(on_drop(boom))).unwrap();
    let unrun = std::panic::AssertUnwindSafe(pool.shutdown_now());
    // The caller owns the task by now, so the panic may be the caller's to handle.
    _ = std::panic::catch_unwind(move || drop(unrun));
    assert!(task.join().unwrap_err().is_cancelled());
}

#[test]
fn a_pool_dropped_by_an_unwinding_owner_still_drains() {
    let _watchdog = watchdog();
    let runs = Counter::default();
    assert_booms(|| {
        let pool = Pool::new(1);
        pool.pause();
        pool.execute(boom).unwrap();
        pool.execute(runs.bumper()).unwrap();
        boom();
    });
    assert_eq!(runs.get(), 1);
}
