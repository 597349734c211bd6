//! Tasks that borrow: a scope ends only after every one of them has.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use pool_sync::Pool;

use crate::feeds;
use crate::nesting::inside;
use crate::support::*;

/// Counts its drop, late enough to show a scope that did not wait for it.
fn slow_token(drops: &AtomicUsize) -> impl Send + Sync {
    on_drop(|| {
        thread::sleep(BRIEFLY);
        drops.fetch_add(1, SeqCst);
    })
}

/// Pools that refuse or shed what they are given, each in its own way.
pub fn unwilling_pools() -> [Pool; 5] {
    let (closed, aborted) = (Pool::new(1), Pool::new(1));
    closed.close();
    aborted.shutdown_now();
    let full = shedding(0).build().unwrap();
    full.pause();
    [
        closed,
        aborted,
        full,
        threadless().build().unwrap(),
        stillborn().build().unwrap(),
    ]
}

#[test]
fn tasks_borrow_mutably_and_return_borrows() {
    let _watchdog = watchdog();
    let pool = Pool::new(3);
    let (mut numbers, text) = (vec![1; 1000], String::from("two words"));
    let word = pool.handle().scope(|scope| {
        for chunk in numbers.chunks_mut(7) {
            scope.execute(move || chunk.fill(2));
        }
        scope.spawn(|| text.split(' ').next()).join().unwrap()
    });
    assert_eq!((numbers, word), (vec![2; 1000], Some("two")));
    assert_eq!((pool.stats().completed, pool.stats().running), (144, 0));
}

#[test]
fn tasks_run_on_workers_beside_the_body_and_each_other() {
    let _watchdog = watchdog();
    let pool = Pool::new(3);
    let (barrier, threads) = (std::sync::Barrier::new(4), Log::new());
    pool.scope(|scope| {
        let tasks = [(); 3].map(|()| scope.spawn(|| (barrier.wait(), threads.push(thread_name()))));
        assert!(!tasks[0].is_finished());
        barrier.wait();
        until(|| tasks[0].is_finished());
    });
    assert!(
        threads
            .wait_for(3)
            .iter()
            .all(|name| name.starts_with("pool-"))
    );
}

#[test]
fn tasks_spawn_on_their_scope_after_the_body_has_returned() {
    let _watchdog = watchdog();
    for pool in unwilling_pools()
        .into_iter()
        .chain([Pool::new(1), bounded(0), Pool::new(4)])
    {
        let drops = AtomicUsize::new(0);
        pool.scope(|scope| {
            scope.execute(|| {
                drop(slow_token(&drops));
                scope.execute(|| scope.execute(owning(slow_token(&drops))));
            });
        });
        assert_eq!(drops.into_inner(), 2);
    }
}

#[test]
fn a_scope_waits_for_its_own_tasks_only() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let _gate = occupy(&pool, 1);
    assert_eq!(pool.scope(|scope| scope.spawn(|| 1).join().unwrap()), 1);
    assert_eq!(pool.scope(|_| 2), 2);
}

#[test]
fn scopes_nest_in_a_pool_of_one() {
    fn sum(pool: &pool_sync::Handle, numbers: &[u64]) -> u64 {
        let (left, right) = numbers.split_at(numbers.len() / 2);
        if left.is_empty() {
            return right[0];
        }
        let mut executed = 0;
        let spawned = pool.scope(|scope| {
            scope.execute(|| executed = sum(pool, left));
            scope.spawn(|| sum(pool, right)).join().unwrap()
        });
        executed + spawned
    }
    let _watchdog = watchdog();
    for pool in [
        Pool::new(1),
        bounded(0),
        shedding(1).build().unwrap(),
        Pool::new(3),
    ] {
        assert_eq!(sum(&pool.handle(), &Vec::from_iter(1..=200)), 20_100);
    }
}

#[test]
fn a_scopes_end_runs_no_unrelated_task() {
    let _watchdog = watchdog();
    let log = inside(&Pool::new(1), |pool| {
        let log = Log::new();
        pool.scope(|scope| {
            scope.execute(log.pusher("first"));
            pool.execute(log.pusher("unrelated")).unwrap();
            scope.execute(log.pusher("second"));
        });
        log.entries()
    });
    assert_eq!(log.len(), 2);
    assert!(!log.contains(&"unrelated"));
}

#[test]
fn a_panic_in_the_body_waits_for_the_tasks() {
    let _watchdog = watchdog();
    for pool in unwilling_pools().into_iter().chain([Pool::new(2)]) {
        let drops = AtomicUsize::new(0);
        assert_booms(|| {
            pool.scope(|scope| {
                scope.execute(owning(slow_token(&drops)));
                let _held = scope.spawn(owning(slow_token(&drops)));
                boom();
            })
        });
        assert_eq!(drops.into_inner(), 2);
    }
}

#[test]
fn a_panic_that_nobody_joined_resumes_after_the_other_tasks() {
    let _watchdog = watchdog();
    for (pool, with_handle) in unwilling_pools()
        .into_iter()
        .chain([Pool::new(1), Pool::new(2)])
        .zip([true, false].into_iter().cycle())
    {
        let drops = AtomicUsize::new(0);
        assert_booms(|| {
            pool.scope(|scope| {
                for _ in 0..2 {
                    match with_handle {
                        true => drop(scope.spawn(boom)),
                        false => scope.execute(boom),
                    }
                    scope.execute(owning(slow_token(&drops)));
                }
            })
        });
        assert_eq!(drops.into_inner(), 2);
    }
}

#[test]
fn a_panic_resumes_whenever_its_handle_was_let_go() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    for forget in [false, true] {
        let scope = AssertUnwindSafe(|| {
            pool.scope(|scope| {
                let task = scope.spawn(boom);
                until(|| task.is_finished());
                if forget {
                    mem::forget(task);
                }
            })
        });
        assert!(panic::catch_unwind(scope).is_err(), "forget: {forget}");
    }
}

#[test]
fn a_joined_panic_does_not_resume() {
    let _watchdog = watchdog();
    for pool in unwilling_pools().into_iter().chain([Pool::new(1)]) {
        assert!(pool.scope(|scope| scope.spawn(boom).join().unwrap_err().is_panic()));
    }
}

#[test]
fn an_unwanted_output_is_dropped_before_the_end() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let drops = AtomicUsize::new(0);
    pool.scope(|scope| {
        pool.pause();
        drop(scope.spawn(|| slow_token(&drops)));
        pool.resume();
    });
    assert_eq!(drops.into_inner(), 1);
}

#[test]
fn a_panicking_destructor_does_not_end_the_scope_early() {
    let _watchdog = watchdog();
    for pool in unwilling_pools().into_iter().chain([Pool::new(2)]) {
        let drops = AtomicUsize::new(0);
        let scope = AssertUnwindSafe(|| {
            pool.scope(|scope| {
                scope.execute(owning((on_drop(boom), slow_token(&drops))));
                drop(scope.spawn(|| (on_drop(boom), slow_token(&drops))));
            })
        });
        assert!(panic::catch_unwind(scope).is_err());
        assert_eq!(drops.into_inner(), 2);
    }
}

#[test]
fn forgetting_a_handle_is_safe_and_does_not_hang() {
    let _watchdog = watchdog();
    for pool in unwilling_pools().into_iter().chain([Pool::new(1)]) {
        let drops = AtomicUsize::new(0);
        pool.scope(|scope| mem::forget(scope.spawn(owning(slow_token(&drops)))));
        assert_eq!(drops.into_inner(), 1);
    }
}

#[test]
fn forgetting_a_map_is_safe_and_does_not_hang() {
    let _watchdog = watchdog();
    for pool in unwilling_pools().into_iter().chain([Pool::new(2)]) {
        let (begun, ended) = (AtomicUsize::new(0), AtomicUsize::new(0));
        pool.scope(|scope| {
            let mut map = scope.map(0.., |_: u32| {
                begun.fetch_add(1, SeqCst);
                drop(slow_token(&ended));
            });
            map.next().unwrap();
            mem::forget(map);
        });
        let ended = ended.load(SeqCst);
        pool.shutdown();
        assert_eq!(begun.into_inner(), ended);
    }
}

/// While the other tasks run, no job of the scope is left, and only the feed keeps it from ending.
#[test]
fn forgetting_a_map_still_waits_for_an_item_in_its_feed_behind_other_tasks() {
    let _watchdog = watchdog();
    let (pool, drops) = (Pool::new(1), AtomicUsize::new(0));
    let gate = Gate::new();
    pool.scope(|scope| {
        let items = feeds::backlog(&pool).map(|n| {
            (n == feeds::ITEMS - 1).then(|| {
                (0..20).for_each(|_| _ = pool.execute(gate.waiter()).unwrap());
                slow_token(&drops)
            })
        });
        let mut map = scope.map(items, drop).window(feeds::WIDE);
        map.next().unwrap();
        gate.await_arrivals(1);
        mem::forget(map);
        gate.open();
    });
    assert_eq!(drops.load(SeqCst), 1);
}

#[test]
fn forgetting_a_map_amid_its_feed_still_waits_for_every_item() {
    let _watchdog = watchdog();
    let (pool, mut marks) = (Pool::new(1), vec![0; feeds::ITEMS]);
    let gate = Gate::new();
    let wait = gate.waiter();
    pool.scope(|scope| {
        let items = feeds::backlog(&pool).zip(&mut marks);
        let map = scope.map(items, |(n, mark)| ((n == 200).then(&wait), *mark += n));
        let mut map = map.window(feeds::WIDE);
        map.next().unwrap();
        gate.await_arrivals(1);
        mem::forget(map);
        gate.open();
    });
    assert!(marks.into_iter().eq(0..feeds::ITEMS));
}

#[test]
fn the_caller_runs_what_the_pool_refuses_but_not_inside_spawn() {
    let _watchdog = watchdog();
    for pool in unwilling_pools() {
        let log = Log::new();
        let joined = pool.scope(|scope| {
            scope.execute(|| log.push(thread_name()));
            let task = scope.spawn(thread_name);
            assert!(log.entries().is_empty() && !task.is_finished());
            task.join().unwrap()
        });
        assert_eq!(
            (joined, log.entries()),
            (thread_name(), vec![thread_name()])
        );
    }
}

#[test]
fn shutdown_now_hands_back_no_scoped_task() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let runs = Counter::default();
    pool.pause();
    pool.execute(|| ()).unwrap();
    pool.scope(|scope| {
        (0..5).for_each(|_| scope.execute(runs.bumper()));
        let task = scope.spawn(runs.bumper());
        assert_eq!(pool.shutdown_now().len(), 1);
        task.join().unwrap();
    });
    assert_eq!((runs.get(), pool.stats().cancelled), (6, 7));
}

#[test]
fn a_scope_that_is_already_waiting_runs_what_is_shed() {
    let _watchdog = watchdog();
    let sheds: [fn(&Pool); 2] = [
        |pool| assert!(pool.shutdown_now().is_empty()),
        |pool| (0..2).for_each(|_| _ = pool.execute(|| ()).unwrap()),
    ];
    for (shed, joins) in sheds
        .into_iter()
        .flat_map(|shed| [(shed, false), (shed, true)])
    {
        let pool = shedding(2).build().unwrap();
        let runs = Counter::default();
        pool.pause();
        thread::scope(|threads| {
            threads.spawn(|| {
                until(|| pool.stats().queued == 2);
                shed(&pool);
            });
            pool.scope(|scope| {
                scope.execute(runs.bumper());
                let task = scope.spawn(runs.bumper());
                assert!(!joins || task.join().is_ok());
            });
        });
        assert_eq!(runs.get(), 2);
    }
}

#[test]
fn a_scope_larger_than_the_queue_runs_every_task() {
    let _watchdog = watchdog();
    for pool in [bounded(0), bounded(2), shedding(2).build().unwrap()] {
        let mut done = [false; 300];
        pool.scope(|scope| {
            done.iter_mut()
                .for_each(|done| scope.execute(|| *done = true))
        });
        assert_eq!(done, [true; 300]);
    }
}

#[test]
fn shutdown_now_interrupts_the_tasks_that_it_leaves_to_the_caller() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    pool.pause();
    pool.scope(|s| {
        let task = s.spawn(pool_sync::is_interrupted);
        assert!(pool.shutdown_now().is_empty());
        assert!(task.join().unwrap());
        assert!(!pool_sync::is_interrupted());
    });
}

#[test]
fn a_task_may_return_a_borrow_of_what_it_captured_mutably() {
    let _watchdog = watchdog();
    let mut numbers = [1, 3, 2];
    Pool::new(1).scope(|s| {
        let all = &mut numbers;
        let largest = s.spawn(move || all.iter_mut().max());
        *largest.join().unwrap().unwrap() = 0;
    });
    assert_eq!(numbers, [1, 0, 2]);
}

#[test]
fn a_scope_ends_while_its_worker_goes_straight_on_to_a_task_that_blocks() {
    let _watchdog = watchdog();
    let (pool, ran) = (Pool::new(1), Counter::default());
    let (first, foreign) = (occupy(&pool, 1), Gate::new());
    pool.scope(|scope| {
        (0..100).for_each(|_| scope.execute(ran.bumper()));
        pool.execute(foreign.waiter()).unwrap();
        first.open();
    });
    assert_eq!(ran.get(), 100);
}
