//! The four ways to shut down, called from outside the pool (P6).

use std::error::Error;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use pool_sync::{Handle, Pool, Reason, is_interrupted};

use crate::support::*;

pub const WAYS: [fn(&Pool); 4] = [
    |pool| pool.close(),
    |pool| _ = pool.shutdown(),
    |pool| _ = pool.shutdown_timeout(Duration::ZERO),
    |pool| _ = pool.shutdown_now(),
];

#[test]
fn a_pool_that_never_ran_a_task_ends_at_once() {
    let _watchdog = watchdog();
    drop(Pool::new(4));
    drop(
        sized(4)
            .min_workers(4)
            .keep_alive(Duration::MAX)
            .build()
            .unwrap(),
    );
    Pool::new(4).wait_idle();
    assert_eq!(Pool::new(4).shutdown().workers_started, 0);
    assert!(Pool::new(4).shutdown_timeout(Duration::ZERO).is_ok());
    assert!(Pool::new(4).shutdown_now().is_empty());
}

#[test]
fn any_sequence_of_shutdowns_is_final() {
    let _watchdog = watchdog();
    for (first, second) in WAYS.into_iter().flat_map(|a| WAYS.map(|b| (a, b))) {
        let pool = Pool::new(2);
        (0..20).for_each(|_| _ = pool.execute(|| ()).unwrap());
        for way in [first, second] {
            way(&pool);
            pool.resume();
            pool.set_max_workers(3).unwrap();
            assert!(pool.is_closed() && pool.handle().is_closed());
            assert_eq!(refusal(pool.execute(|| ())), Some(Reason::Closed));
        }
        let stats = pool.shutdown();
        assert_eq!((stats.completed + stats.cancelled, stats.workers), (20, 0));
        assert_eq!(pool.shutdown(), stats);
    }
}

#[test]
fn waiting_submitters_get_their_tasks_back() {
    let _watchdog = watchdog();
    for way in WAYS {
        let pool = bounded(0);
        thread::scope(|threads| {
            let _gate = occupy(&pool, 1);
            let submitters = [(); 3].map(|()| threads.spawn(|| pool.spawn(|| 8).unwrap_err()));
            until(|| pool.stats().waiting_submitters == 3);
            threads.spawn(|| way(&pool));
            for rejected in submitters.map(|thread| thread.join().unwrap()) {
                assert_eq!(rejected.reason(), Reason::Closed);
                assert_eq!(rejected.into_task()(), 8);
            }
        });
    }
}

#[test]
fn shutdown_runs_what_accepted_tasks_submit_and_refuses_outsiders() {
    fn tree(pool: Handle, depth: u32) {
        for child in vec![pool.clone(); if depth == 0 { 0 } else { 2 }] {
            pool.try_execute(move || tree(child, depth - 1)).unwrap();
        }
    }
    let _watchdog = watchdog();
    let pool = Pool::new(3);
    thread::scope(|threads| {
        let (gate, handle) = (Gate::new(), pool.handle());
        pool.execute(gate.then(|| tree(handle, 6))).unwrap();
        let closer = threads.spawn(|| pool.shutdown());
        until(|| pool.is_closed());
        assert_eq!(refusal(pool.try_execute(|| ())), Some(Reason::Closed));
        gate.open();
        assert_eq!(closer.join().unwrap().completed, 127);
    });
}

#[test]
fn a_draining_pool_keeps_its_full_width() {
    let _watchdog = watchdog();
    let pool = Pool::new(4);
    let (gate, handle) = (Gate::new(), pool.handle());
    let wait = gate.waiter();
    let fan_out = move || {
        until(|| handle.is_closed());
        (0..4).for_each(|_| _ = handle.execute(wait.clone()).unwrap());
    };
    pool.execute(fan_out).unwrap();
    assert!(pool.shutdown_timeout(Duration::ZERO).is_err());
    gate.await_arrivals(4);
}

#[test]
fn every_concurrent_shutdown_waits_for_the_threads_to_end() {
    let _watchdog = watchdog();
    let ways: [fn(&Pool); 2] = [
        |pool| _ = pool.shutdown(),
        |pool| _ = pool.shutdown_timeout(Duration::MAX).unwrap(),
    ];
    for keep_alive in [Duration::ZERO, Duration::MAX] {
        let ended = Counter::default();
        let end = ended.bumper();
        let builder = sized(4).keep_alive(keep_alive).on_worker_start(move |_| {
            let end = end.clone();
            at_thread_exit(move || {
                // Gives a shutdown that does not wait the time to show it.
                thread::sleep(BRIEFLY);
                end();
            });
        });
        let pool = builder.build().unwrap();
        drop(occupy(&pool, 4));
        thread::scope(|threads| {
            for way in ways.repeat(2) {
                let (pool, ended) = (&pool, &ended);
                threads.spawn(move || {
                    way(pool);
                    assert_eq!(ended.get(), 4);
                });
            }
        });
    }
}

#[test]
fn dropping_drains_the_pool_even_if_paused_and_handles_do_not_keep_it_open() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let (handle, runs) = (pool.handle(), Counter::default());
    pool.pause();
    (0..50).for_each(|_| _ = handle.execute(runs.bumper()).unwrap());
    drop(pool);
    assert_eq!((runs.get(), handle.stats().workers), (50, 0));
    assert_eq!(refusal(handle.execute(|| ())), Some(Reason::Closed));
    handle.wait_idle();
}

#[test]
fn dropping_a_handle_closes_nothing() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    drop(pool.handle());
    assert_eq!(pool.spawn(|| 1).unwrap().join().unwrap(), 1);
}

#[test]
fn after_a_time_out_the_drop_does_not_wait_and_the_work_goes_on() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = occupy(&pool, 1);
    let queued = pool.spawn(|| 2).unwrap();
    let error: Box<dyn Error + Send + Sync> = pool.shutdown_timeout(BRIEFLY).unwrap_err().into();
    assert!(error.to_string().contains("time"), "{error}");
    drop(pool);
    gate.open();
    assert_eq!(queued.join().unwrap(), 2);
}

#[test]
fn a_time_limit_also_bounds_the_wait_for_stop_hooks_and_thread_locals() {
    let _watchdog = watchdog();
    let (in_hook, in_destructor) = (Gate::new(), Gate::new());
    let (hook, destructor) = (in_hook.waiter(), in_destructor.waiter());
    let pool = sized(1).on_worker_stop(move |_| hook()).build().unwrap();
    pool.execute(|| at_thread_exit(destructor)).unwrap();
    pool.close();
    for gate in [in_hook, in_destructor] {
        gate.await_arrivals(1);
        assert!(pool.shutdown_timeout(BRIEFLY).is_err());
    }
    assert_eq!(pool.shutdown_timeout(Duration::MAX).unwrap().completed, 1);
}

#[test]
fn close_refuses_the_pools_own_tasks_and_runs_what_was_accepted() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (gate, handle) = (Gate::new(), pool.handle());
    let running = pool.spawn(gate.then(move || refusal(handle.execute(|| ()))));
    let queued = pool.spawn(is_interrupted).unwrap();
    pool.close();
    gate.open();
    assert_eq!(running.unwrap().join().unwrap(), Some(Reason::Closed));
    assert!(!queued.join().unwrap());
}

#[test]
fn close_alone_lets_every_worker_go() {
    let _watchdog = watchdog();
    let stopped = Log::new();
    let builder = sized(3).min_workers(3).on_worker_stop(stopped.recorder());
    let pool = builder.build().unwrap();
    pool.close();
    assert_eq!(stopped.wait_for(3).len(), 3);
}

#[test]
fn shutdown_now_interrupts_what_runs_with_or_without_a_handle() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let (gate, fired, seen) = (Gate::new(), Counter::default(), Log::new());
    let record = seen.recorder();
    let builder = || pool.task().on_interrupt(fired.bumper());
    builder()
        .execute(gate.then(move || record(is_interrupted())))
        .unwrap();
    let running = builder().spawn(gate.then(is_interrupted)).unwrap();
    builder().execute(|| ()).unwrap();
    gate.await_arrivals(2);
    assert_eq!(pool.shutdown_now().len(), 1);
    assert!(pool.shutdown_now().is_empty());
    assert_eq!(fired.get(), 2);
    gate.open();
    assert!(running.join().unwrap());
    assert_eq!(seen.wait_for(1), [true]);
}

#[test]
fn an_unrun_task_resolves_its_handle_when_it_is_run_or_dropped() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    pool.pause();
    let run = pool.spawn(thread_name).unwrap();
    let dropped = pool.spawn(|| ()).unwrap();
    let panicking = pool.spawn(boom).unwrap();
    let mut unrun = pool.shutdown_now().into_iter();
    assert_eq!(pool.shutdown().cancelled, 3);
    drop(pool);
    assert!(!run.is_finished() && !dropped.is_finished());

    unrun.next().unwrap().run();
    assert_eq!(run.join().unwrap(), thread_name());
    drop(unrun.next());
    assert!(dropped.join().unwrap_err().is_cancelled());
    unrun.next().unwrap().run();
    assert!(panicking.join().unwrap_err().is_panic());
}

#[test]
fn unrun_tasks_come_in_the_order_they_would_have_run() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let log = Log::new();
    pool.pause();
    (1..4).for_each(|number| _ = pool.execute(log.pusher(number)).unwrap());
    let urgent = pool.task().priority(pool_sync::Priority::High);
    urgent.execute(log.pusher(0)).unwrap();
    pool.shutdown_now().into_iter().for_each(|task| task.run());
    assert_eq!(log.entries(), [0, 1, 2, 3]);
}

#[test]
fn submissions_that_race_any_shutdown_have_one_fate_each() {
    let _watchdog = watchdog();
    for way in WAYS.repeat(25) {
        let pool = sized(2).queue_capacity(8).build().unwrap();
        let (start, runs) = (Barrier::new(3), Counter::default());
        let tasks = thread::scope(|threads| {
            let submit = || {
                start.wait();
                Vec::from_iter((0..200).map_while(|_| pool.spawn(runs.bumper()).ok()))
            };
            let submitters = [threads.spawn(submit), threads.spawn(submit)];
            start.wait();
            way(&pool);
            submitters.map(|thread| thread.join().unwrap())
        });
        let results = Vec::from_iter(tasks.into_iter().flatten().map(|task| task.join()));
        let stats = pool.shutdown();
        assert_eq!(results.iter().flatten().count(), runs.get());
        assert_eq!(stats.completed + stats.cancelled, results.len() as u64);
    }
}

#[test]
fn a_task_that_joins_a_handed_back_task_does_not_wait_for_its_holder() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (gate, own) = (Gate::new(), pool.handle());
    let wait = gate.waiter();
    let parent = pool.spawn(move || {
        let (child, mut group) = (own.spawn(|| ()).unwrap(), own.group());
        (0..3).for_each(|_| _ = group.spawn(|| ()).unwrap());
        wait();
        let mut results = vec![child.join(), group.join_next().unwrap()];
        results.extend(group.join_all());
        results
    });
    gate.await_arrivals(1);
    let unrun = pool.shutdown_now();
    gate.open();
    pool.shutdown();
    let results = parent.unwrap().join().unwrap();
    assert_eq!((unrun.len(), results.len()), (4, 4));
    assert!(
        results
            .into_iter()
            .all(|result| result.unwrap_err().is_cancelled())
    );
}
