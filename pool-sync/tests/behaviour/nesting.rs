//! Tasks that submit to their own pool and wait for it (P10).

use std::sync::mpsc;
use std::task::Waker;
use std::thread;

use pool_sync::{Admitted, AfterPanic, Handle, JoinHandle, Pool, Reason, is_interrupted};

use crate::support::*;

/// Runs `task` on `pool`, and gives it a handle to that pool.
pub fn inside<T: Send + 'static>(
    pool: &Pool,
    task: impl FnOnce(Handle) -> T + Send + 'static,
) -> T {
    let handle = pool.handle();
    pool.spawn(|| task(handle)).unwrap().join().unwrap()
}

fn fibonacci(pool: Handle, n: u32) -> u32 {
    if n < 2 {
        return n;
    }
    let parts = [1, 2].map(|less| {
        let own = pool.clone();
        pool.spawn(move || fibonacci(own, n - less)).unwrap()
    });
    parts.into_iter().map(|part| part.join().unwrap()).sum()
}

#[test]
fn recursive_joins_finish_at_any_width_and_capacity() {
    let _watchdog = watchdog();
    for (workers, capacity) in [(1, 0), (1, usize::MAX), (2, 1), (4, usize::MAX)] {
        let pool = sized(workers).queue_capacity(capacity).build().unwrap();
        assert_eq!(inside(&pool, |pool| fibonacci(pool, 14)), 377);
        assert_eq!(pool.stats().completed, 1219);
        assert!(pool.stats().workers_started <= workers as u64);
    }
}

#[test]
fn a_joiner_shares_its_slot_with_that_task_and_no_other() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let log = Log::new();
    let own = log.clone();
    inside(&pool, move |pool| {
        pool.task()
            .priority(pool_sync::Priority::High)
            .execute(own.pusher("unrelated"))
            .unwrap();
        let child = pool.spawn(own.pusher("child")).unwrap();
        child.join().unwrap();
        own.push("parent");
    });
    assert_eq!(log.wait_for(3), ["child", "parent", "unrelated"]);
}

#[test]
fn a_joiner_takes_nothing_on_while_its_task_runs_elsewhere() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let gate = Gate::new();
    let child = pool.spawn(gate.waiter()).unwrap();
    gate.await_arrivals(1);
    let parent = pool.spawn(|| child.join().unwrap()).unwrap();
    let unrelated = pool.spawn(|| ()).unwrap();
    let unrelated = unrelated.join_timeout(BRIEFLY * 3).unwrap_err();
    gate.open();
    parent.join().unwrap();
    unrelated.join().unwrap();
}

#[test]
fn every_kind_of_wait_goes_ahead_of_a_pause() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (gate, own) = (Gate::new(), pool.handle());
    let parent = pool.spawn(gate.then(move || {
        let mut group = own.group();
        (0..2).for_each(|_| _ = group.spawn(|| 1).unwrap());
        [
            own.spawn(|| 1).unwrap().join().unwrap(),
            own.scope(|scope| scope.spawn(|| 1).join().unwrap()),
            own.scope(|scope| (scope.execute(|| ()), 1).1),
            own.map([1], |n| n).sum(),
            own.map_unordered([1], |n| n).sum(),
            group.join_next().unwrap().unwrap(),
            group.join_all().remove(0).unwrap(),
        ]
    }));
    pool.pause();
    gate.open();
    assert_eq!(parent.unwrap().join().unwrap(), [1; 7]);
}

#[test]
fn a_task_queued_from_outside_can_be_a_guest() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (send, receive) = mpsc::channel::<JoinHandle<u32>>();
    let host = pool.spawn(move || receive.recv().unwrap().join().unwrap());
    send.send(pool.spawn(|| 6).unwrap()).unwrap();
    assert_eq!(host.unwrap().join().unwrap(), 6);
}

#[test]
fn an_outsider_never_runs_the_task_it_joins() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    for _ in 0..500 {
        assert_eq!(pool.spawn(thread_name).unwrap().join().unwrap(), "pool-0");
    }
}

#[test]
fn a_timed_join_and_an_await_only_wait() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let child = inside(&pool, |pool| {
        let mut child = pool.spawn(|| 2).unwrap();
        assert!(poll(&mut child, Waker::noop()).is_pending());
        child.join_timeout(BRIEFLY).unwrap_err()
    });
    assert_eq!(child.join().unwrap(), 2);
}

#[test]
fn a_guests_panic_is_its_own() {
    let _watchdog = watchdog();
    let pool = sized(1)
        .after_panic(AfterPanic::DiscardWorker)
        .build()
        .unwrap();
    assert!(inside(&pool, |pool| pool
        .spawn(boom)
        .unwrap()
        .join()
        .unwrap_err()
        .is_panic()));
    assert_eq!((pool.stats().completed, pool.stats().panicked), (1, 1));
    assert_eq!(pool.spawn(thread_name).unwrap().join().unwrap(), "pool-1");
}

#[test]
fn a_hosts_interrupt_does_not_reach_its_guest() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (gate, own) = (Gate::new(), pool.handle());
    let guest = gate.then(is_interrupted);
    let host = pool.spawn(move || {
        let first = own.spawn(guest).unwrap().join().unwrap();
        let second = own.scope(|scope| scope.spawn(is_interrupted).join().unwrap());
        (first, second, is_interrupted())
    });
    let host = host.unwrap();
    gate.await_arrivals(1);
    host.cancel();
    gate.open();
    assert_eq!(host.join().unwrap(), (false, false, true));
}

#[test]
fn shutdown_now_fires_the_hooks_of_host_and_guest() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (gate, fired, own) = (Gate::new(), Counter::default(), pool.handle());
    let (guest, hook) = (gate.then(is_interrupted), fired.bumper());
    let host = pool.task().on_interrupt(fired.bumper()).spawn(move || {
        let guest = own.task().on_interrupt(hook).spawn(guest).unwrap();
        (guest.join().unwrap(), is_interrupted())
    });
    gate.await_arrivals(1);
    pool.shutdown_now();
    gate.open();
    assert_eq!(
        (host.unwrap().join().unwrap(), fired.get()),
        ((true, true), 2)
    );
}

#[test]
fn its_own_waiting_submissions_queue_beyond_capacity_and_its_tries_do_not() {
    let _watchdog = watchdog();
    for pool in [bounded(1), shedding(1).build().unwrap()] {
        let runs = Counter::default();
        let own = runs.clone();
        inside(&pool, move |pool| {
            assert_eq!(pool.execute(own.bumper()).unwrap(), Admitted::Queued);
            assert_eq!(pool.execute(own.bumper()).unwrap(), Admitted::Queued);
            pool.task()
                .wait_at_most(BRIEFLY)
                .spawn(own.bumper())
                .unwrap();
            pool.execute_all(vec![own.bumper(); 7]).unwrap();
            assert_eq!(refusal(pool.try_execute(|| ())), Some(Reason::Full));
            assert_eq!(refusal(pool.try_start(|| ())), Some(Reason::Busy));
            assert_eq!((own.get(), pool.stats().queued), (0, 10));
        });
        pool.wait_idle();
        assert_eq!(runs.get(), 10);
    }
}

#[test]
fn a_task_of_one_pool_is_an_outsider_to_another() {
    let _watchdog = watchdog();
    let a = sized(1).name("a").queue_capacity(1).build().unwrap();
    let b = sized(1).name("b").build().unwrap();
    let to_b = b.handle();
    let (on_b, queued, second) = inside(&a, move |to_a| {
        let task = to_b.spawn(move || {
            let queued = to_a.spawn(thread_name).unwrap();
            let second = refusal(to_a.task().wait_at_most(BRIEFLY).execute(|| ()));
            (thread_name(), queued, second)
        });
        to_b.wait_idle();
        task.unwrap().join().unwrap()
    });
    assert_eq!((on_b.as_str(), second), ("b-0", Some(Reason::TimedOut)));
    assert_eq!(queued.join().unwrap(), "a-0");
}

#[test]
fn a_task_waits_for_the_shutdown_of_another_pool() {
    let _watchdog = watchdog();
    let ran = inside(&Pool::new(1), |_| {
        let (other, runs) = (Pool::new(1), Counter::default());
        other.pause();
        other.execute(runs.bumper()).unwrap();
        drop(other);
        runs.get()
    });
    assert_eq!(ran, 1);
}

#[test]
fn a_thread_that_a_task_starts_is_an_outsider() {
    let _watchdog = watchdog();
    let refused = inside(&bounded(0), |pool| {
        let submit = move || refusal(pool.task().wait_at_most(BRIEFLY).execute(|| ()));
        thread::spawn(submit).join().unwrap()
    });
    assert_eq!(refused, Some(Reason::TimedOut));
}

#[test]
fn a_long_chain_of_submissions_does_not_recurse() {
    fn link(pool: Handle, left: u32) {
        if left != 0 {
            pool.clone().execute(move || link(pool, left - 1)).unwrap();
        }
    }
    let _watchdog = watchdog();
    let pool = sized(1)
        .queue_capacity(0)
        .stack_size(256 << 10)
        .build()
        .unwrap();
    link(pool.handle(), 100_000);
    assert_eq!(pool.shutdown().completed, 100_000);
}

#[test]
fn a_task_that_waits_for_the_first_of_two_is_not_caught_in_the_other() {
    let _watchdog = watchdog();
    // The loser of the race stops only once the winner is known, and the pool has room for both.
    let race = |slow: bool| {
        until(|| !slow || is_interrupted());
        slow
    };
    let pool = Pool::new(4);
    for _ in 0..20 {
        let winners = inside(&pool, move |pool| {
            let mut group = pool.group();
            for slow in [true, false] {
                group.spawn(move || race(slow)).unwrap();
            }
            let of_group = group.join_next().unwrap().unwrap();
            drop(group);
            (of_group, pool.map_unordered([true, false], race).next())
        });
        assert_eq!(winners, (false, Some(false)));
        pool.wait_idle();
    }
}
