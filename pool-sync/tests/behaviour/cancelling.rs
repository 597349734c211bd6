//! Cancelling queued tasks and interrupting running ones (P7, P12).

use std::sync::{Arc, Barrier};
use std::thread;

use pool_sync::{Pool, is_interrupted};

use crate::support::*;

#[test]
fn a_queued_task_is_dropped_and_its_room_freed_before_cancel_returns() {
    let _watchdog = watchdog();
    let pool = bounded(1);
    let _gate = occupy(&pool, 1);
    let (drops, fired) = (Counter::default(), Counter::default());
    let (in_hook, fire) = (drops.token(), fired.bumper());
    let builder = pool.task().on_interrupt(move || {
        fire();
        drop(in_hook);
    });
    let task = builder.spawn(owning(drops.token())).unwrap();
    task.cancel();
    assert_eq!((drops.get(), fired.get()), (2, 0));
    assert!(task.is_finished());
    pool.try_execute(|| ()).unwrap();

    task.cancel();
    assert_eq!((pool.stats().cancelled, pool.stats().queued), (1, 1));
    let error = task.join().unwrap_err();
    assert!(error.is_cancelled() && !error.is_panic() && error.rejected().is_none());
    assert!(error.to_string().contains("cancelled"), "{error}");
}

#[test]
fn cancelling_from_anywhere_in_a_long_queue_keeps_the_rest_in_order() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let log = Log::new();
    pool.pause();
    let tasks: Vec<_> = (0..3000)
        .map(|n| pool.spawn(log.pusher(n)).unwrap())
        .collect();
    let scattered = (0..3000).map(|step| step * 1237 % 3000);
    scattered
        .filter(|n| n % 7 != 3)
        .for_each(|n| tasks[n].cancel());
    pool.shutdown();
    assert_eq!(log.entries(), Vec::from_iter((3..3000).step_by(7)));
}

#[test]
fn a_running_task_is_interrupted_and_its_result_stands() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = Gate::new();
    let threads = Log::new();
    let (record, open, wait) = (threads.recorder(), gate.opener(), gate.waiter());
    let builder = pool.task().on_interrupt(move || {
        record(thread::current().id());
        open();
    });
    let task = builder.spawn(move || (is_interrupted(), wait(), is_interrupted()));
    let task = task.unwrap();
    gate.await_arrivals(1);
    task.cancel();
    assert_eq!(threads.entries(), [thread::current().id()]);
    assert_eq!(task.join().unwrap(), (false, (), true));
    assert_eq!((pool.stats().completed, pool.stats().cancelled), (1, 0));
    assert!(!is_interrupted());
}

#[test]
fn cancelling_one_task_interrupts_no_other() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let gate = Gate::new();
    let tasks = [(); 2].map(|()| pool.spawn(gate.then(is_interrupted)).unwrap());
    gate.await_arrivals(2);
    tasks[1].cancel();
    gate.open();
    assert_eq!(tasks.map(|task| task.join().unwrap()), [false, true]);
}

#[test]
fn cancelling_a_finished_task_does_nothing_to_it_or_its_successor() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (fired, gate) = (Counter::default(), Gate::new());
    let done = pool
        .task()
        .on_interrupt(fired.bumper())
        .spawn(|| 4)
        .unwrap();
    let successor = pool.spawn(gate.then(is_interrupted)).unwrap();
    gate.await_arrivals(1);
    done.cancel();
    gate.open();
    assert_eq!((done.join().unwrap(), fired.get()), (4, 0));
    assert!(!successor.join().unwrap());
}

#[test]
fn an_unused_hook_is_dropped_with_its_task() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let drops = Counter::default();
    let builder = || pool.task().on_interrupt(owning(drops.token()));
    let _kept = builder().spawn(|| ()).unwrap();
    builder().execute(|| ()).unwrap();
    pool.wait_idle();
    assert_eq!(drops.get(), 2);
    pool.close();
    drop(builder().execute(|| ()).unwrap_err());
    assert_eq!(drops.get(), 3);
}

#[test]
fn cancel_on_drop_removes_a_queued_task_and_interrupts_a_running_one() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = Gate::new();
    let running = pool.task().on_interrupt(gate.opener()).spawn(gate.waiter());
    gate.await_arrivals(1);
    drop(pool.spawn(|| ()).unwrap().cancel_on_drop());
    drop(running.unwrap().cancel_on_drop());
    let stats = pool.shutdown();
    assert_eq!((stats.completed, stats.cancelled), (1, 1));
}

#[test]
fn nobody_waits_for_a_hook_that_is_still_running() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (in_task, in_hook) = (Gate::new(), Gate::new());
    let builder = pool.task().on_interrupt(in_hook.waiter());
    let task = builder.spawn(in_task.waiter()).unwrap();
    in_task.await_arrivals(1);
    thread::scope(|threads| {
        let in_hook = in_hook;
        threads.spawn(|| task.cancel());
        in_hook.await_arrivals(1);
        task.cancel();
        in_task.open();
        until(|| task.is_finished());
        pool.try_start(|| ()).unwrap().join().unwrap();
        assert_eq!(in_hook.arrivals(), 1);
    });
}

#[test]
fn a_task_cancelled_as_it_starts_has_one_fate() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    for _ in 0..2000 {
        let (ran, fired) = (Counter::default(), Counter::default());
        let builder = pool.task().on_interrupt(fired.bumper());
        let task = builder.spawn(ran.bumper()).unwrap();
        task.cancel();
        assert_eq!(usize::from(task.join().is_ok()), ran.get());
        assert!(fired.get() <= ran.get());
    }
    assert_eq!(pool.stats().completed + pool.stats().cancelled, 2000);
}

#[test]
fn a_task_can_cancel_itself() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (send, receive) = std::sync::mpsc::channel::<pool_sync::JoinHandle<()>>();
    let seen = Log::new();
    let record = seen.recorder();
    let task = pool.spawn(move || {
        receive.recv().unwrap().cancel();
        record(is_interrupted());
    });
    send.send(task.unwrap()).unwrap();
    assert_eq!(seen.wait_for(1), [true]);
}

#[test]
fn an_interrupt_or_an_unpark_does_not_reach_the_next_task() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let started = Arc::new(Barrier::new(2));
    let start = started.clone();
    let first = pool.spawn(move || {
        start.wait();
        until(is_interrupted);
        thread::current().unpark();
    });
    let first = first.unwrap();
    started.wait();

    // The next task's own waits inside the pool must not end early either.
    let next = pool.spawn(|| {
        let other = Pool::new(1);
        other.pause();
        let start = std::time::Instant::now();
        let timed_out = other.spawn(|| ()).unwrap().join_timeout(BRIEFLY).is_err();
        (is_interrupted(), timed_out && start.elapsed() >= BRIEFLY)
    });
    first.cancel();
    assert_eq!(next.unwrap().join().unwrap(), (false, true));
}

#[test]
fn the_pool_leaves_a_threads_park_token_alone() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    pool.pause();
    thread::current().unpark();
    let task = pool.spawn(|| 1).unwrap().join_timeout(BRIEFLY).unwrap_err();
    thread::park();
    pool.resume();
    assert_eq!(task.join().unwrap(), 1);
}

/// A worker remembers the last map or group that it served.
#[test]
fn consecutive_tasks_on_a_worker_each_see_their_own_flag() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    // The second item runs while its map is dropped, and reports its flag before and after.
    let interrupt_a_map = || {
        let (gate, flags) = (Gate::new(), Log::new());
        let (wait, seen) = (gate.waiter(), flags.clone());
        let mut map = pool.map(0..2, move |n| {
            seen.push(is_interrupted());
            if n == 1 {
                wait();
                seen.push(is_interrupted());
            }
        });
        map.next();
        gate.await_arrivals(1);
        drop(map);
        gate.open();
        assert_eq!(flags.wait_for(3), [false, false, true]);
    };
    interrupt_a_map();
    interrupt_a_map();
    let plain = Log::new();
    let seen = plain.clone();
    pool.execute(move || seen.push(is_interrupted())).unwrap();
    assert_eq!(plain.wait_for(1), [false]);
    assert!(!pool.spawn(is_interrupted).unwrap().join().unwrap());
    interrupt_a_map();
    assert!(pool.map(0..3, |_| is_interrupted()).eq([false; 3]));
}

#[test]
fn a_cancelled_member_and_the_items_that_it_hosts_keep_their_flags_apart() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (gate, handle, mut group) = (Gate::new(), pool.handle(), pool.group());
    let host = gate.then(move || {
        let guests = handle.map(0..2, |_| is_interrupted());
        Vec::from_iter(guests.chain(std::iter::once_with(is_interrupted)))
    });
    group.spawn(host).unwrap();
    gate.await_arrivals(1);
    group.cancel();
    gate.open();
    assert_eq!(group.join_next().unwrap().unwrap(), [false, false, true]);
    group.spawn(|| vec![is_interrupted()]).unwrap();
    assert_eq!(group.join_next().unwrap().unwrap(), [false]);
}
