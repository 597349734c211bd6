//! Ending a pool, or waiting for it, from its own threads (P6).

use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use pool_sync::{AfterPanic, Builder, Pool};

use crate::shutdown::WAYS;
use crate::support::*;

/// Drops the pool the first time it is called.
type DropPool = Arc<dyn Fn() + Send + Sync>;

/// Builds a pool of one, queues what `submit` does and one more task behind it, and checks that
/// the pool is dropped on a worker, without a panic, and that the last task still runs.
#[track_caller]
fn assert_survives_drop(
    configure: impl FnOnce(Builder, DropPool) -> Builder,
    submit: impl FnOnce(&Pool, DropPool),
) {
    let _watchdog = watchdog();
    let owner = Arc::new(Mutex::new(None::<Pool>));
    let dropped_on = Log::new();
    let (shared, record) = (owner.clone(), dropped_on.recorder());
    let drop_pool: DropPool = Arc::new(move || {
        let pool = shared.lock().unwrap().take();
        if let Some(pool) = pool {
            drop(pool);
            record(thread_name());
        }
    });
    let builder = sized(1).after_panic(AfterPanic::DiscardWorker);
    let builder = configure(builder.keep_alive(Duration::ZERO), drop_pool.clone());

    let mut owner = owner.lock().unwrap();
    let pool = owner.insert(builder.build().unwrap());
    pool.pause();
    submit(pool, drop_pool);
    let (handle, last) = (pool.handle(), pool.spawn(|| 1).unwrap());
    pool.resume();
    drop(owner);

    assert!(dropped_on.wait_for(1)[0].starts_with("pool-"));
    assert_eq!(last.join().unwrap(), 1);
    assert!(handle.is_closed());
    until(|| handle.stats().workers == 0);
}

fn plain(builder: Builder, _: DropPool) -> Builder {
    builder
}

fn panicking(pool: &Pool, _: DropPool) {
    pool.execute(boom).unwrap();
}

#[test]
fn the_pool_can_be_dropped_in_its_own_task() {
    assert_survives_drop(plain, |pool, end| _ = pool.execute(move || end()).unwrap());
}

#[test]
fn the_pool_can_be_dropped_by_a_task_that_is_unwinding() {
    assert_survives_drop(plain, |pool, end| {
        let capture = on_drop(move || end());
        pool.execute(move || (capture, boom())).unwrap();
    });
}

#[test]
fn the_pool_can_be_dropped_in_a_results_destructor() {
    let output = |end: DropPool| move || on_drop(move || end());
    assert_survives_drop(plain, |pool, end| _ = pool.execute(output(end)).unwrap());
    assert_survives_drop(plain, |pool, end| _ = pool.spawn(output(end)).unwrap());
}

#[test]
fn the_pool_can_be_dropped_in_any_hook() {
    assert_survives_drop(|pool, end| pool.on_worker_start(move |_| end()), panicking);
    assert_survives_drop(|pool, end| pool.on_worker_stop(move |_| end()), panicking);
    assert_survives_drop(|pool, end| pool.on_panic(move |_| end()), panicking);
    assert_survives_drop(|pool, end| pool.on_task_end(move |_| end()), panicking);
}

#[test]
fn the_pool_can_be_dropped_in_a_thread_locals_destructor() {
    assert_survives_drop(plain, |pool, end| {
        pool.execute(|| at_thread_exit(move || end())).unwrap();
    });
    // Destructors run in an order that depends on when each thread-local was first used.
    let in_start_hook = |builder: Builder, end: DropPool| {
        builder.on_worker_start(move |_| {
            let end = end.clone();
            at_thread_exit(move || end());
        })
    };
    assert_survives_drop(in_start_hook, panicking);
}

#[test]
fn the_pool_can_be_dropped_by_a_guest() {
    assert_survives_drop(plain, |pool, end| {
        let handle = pool.handle();
        let host = move || handle.spawn(move || end()).unwrap().join().unwrap();
        pool.execute(host).unwrap();
    });
}

#[test]
fn a_pool_is_usable_from_an_outside_threads_last_destructor() {
    let _watchdog = watchdog();
    let results = Log::new();
    let record = results.recorder();
    let thread = std::thread::spawn(|| {
        let use_a_pool = || {
            let pool = bounded(0);
            let task = pool.spawn(|| std::thread::sleep(BRIEFLY)).unwrap();
            let sum = pool.map(1..4, |n| n).sum::<i32>();
            task.join().unwrap();
            sum
        };
        at_thread_exit(move || record(use_a_pool()));
        use_a_pool();
    });
    thread.join().unwrap();
    assert_eq!(results.wait_for(1), [6]);
}

#[test]
fn two_of_its_tasks_can_shut_the_pool_down_together() {
    let _watchdog = watchdog();
    let patient: fn(&Pool) = |pool| _ = pool.shutdown_timeout(Duration::MAX);
    for way in WAYS.into_iter().chain([patient]) {
        let pool = Arc::new(Pool::new(2));
        let barrier = Arc::new(Barrier::new(2));
        let tasks = [(); 2].map(|()| {
            let (own, barrier) = (pool.clone(), barrier.clone());
            let task = pool.spawn(move || {
                barrier.wait();
                way(&own);
                barrier.wait();
            });
            task.unwrap()
        });
        tasks.into_iter().for_each(|task| task.join().unwrap());
        assert_eq!(pool.shutdown().completed, 2);
    }
}

#[test]
fn wait_idle_in_its_own_task_panics_with_a_clear_message() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let handle = pool.handle();
    let task = pool.spawn(move || handle.wait_idle()).unwrap();
    let text = task.join().unwrap_err().to_string();
    assert!(text.contains("wait_idle") && text.contains("own"), "{text}");
}

#[test]
fn a_hook_whose_destructor_panics_on_the_last_worker_harms_no_other() {
    in_own_process(|| {
        let (slow, last, ended) = (Gate::new(), Gate::new(), Log::new());
        let bomb = on_drop(boom);
        let builder = sized(2).keep_alive(Duration::ZERO);
        let pool = builder.on_panic(move |_| _ = &bomb).build().unwrap();
        let (wait, end) = (slow.waiter(), ended.pusher(()));
        pool.execute(last.then(|| at_thread_exit(end))).unwrap();
        last.await_arrivals(1);
        pool.execute(|| at_thread_exit(wait)).unwrap();
        slow.await_arrivals(1);

        // The running worker is left with the pool, and ends before the one that is leaving.
        pool.shutdown_timeout(Duration::ZERO).unwrap_err();
        drop(pool);
        last.open();
        ended.wait_for(1);
        // The threads announce nothing after their thread-locals, so they are given time to fail.
        std::thread::sleep(BRIEFLY);
        slow.open();
        std::thread::sleep(BRIEFLY * 5);
    });
}
