//! Bytes and allocations, counted exactly (P14). The count is process-wide, so each test has a
//! process of its own. Run with `--nocapture` to see the figures.

#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

use std::alloc::System;
use std::hint::black_box;
use std::time::Duration;

use pool_sync::{Handle, Order, Pool, Priority};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use support::*;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// Closures of 25 bytes to 8 KiB share blocks of this size, or of eight closures if that is more.
const BLOCK: usize = 8 * KIB + 128;

/// The heap's use from one moment on.
struct Meter(stats_alloc::Stats);

impl Meter {
    fn start() -> Self {
        Self(HEAP.stats())
    }

    fn bytes_held(&self) -> usize {
        let change = HEAP.stats() - self.0;
        change
            .bytes_allocated
            .saturating_sub(change.bytes_deallocated)
    }

    fn allocations(&self) -> usize {
        let change = HEAP.stats() - self.0;
        change.allocations + change.reallocations
    }
}

#[track_caller]
fn assert_at_most(what: &str, figure: usize, goal: usize) {
    eprintln!("{what}: {figure}");
    assert!(figure <= goal, "{what}: {figure} is above {goal}");
}

/// A task that captures `N` bytes.
fn task<const N: usize>() -> impl FnOnce() + Send {
    let capture = [1_u8; N];
    move || _ = black_box(&capture)
}

/// Queues `count` tasks while the pool is paused, then lets them all run.
fn burst(pool: &Pool, count: usize, submit: impl Fn()) {
    pool.pause();
    (0..count).for_each(|_| submit());
    pool.resume();
    // `wait_idle` would add an allocation of its own to the count.
    until(|| pool.stats().queued + pool.stats().running == 0);
}

#[test]
fn a_queued_small_task_takes_at_most_48_bytes() {
    fn check<const N: usize>(order: Order) {
        let pool = sized(1).order(order).build().unwrap();
        pool.pause();
        let meter = Meter::start();
        let mut most = 0;
        for queued in 1..=140_000 {
            pool.execute(task::<N>()).unwrap();
            if queued >= 10_000 {
                most = most.max(meter.bytes_held().div_ceil(queued));
            }
        }
        assert_at_most(&format!("bytes per queued task of {N}"), most, 48);
    }
    in_own_process(|| {
        check::<0>(Order::Fifo);
        check::<8>(Order::Lifo);
        check::<24>(Order::Fifo);
    });
}

#[test]
fn a_queued_large_task_takes_little_more_than_its_size() {
    fn check<const N: usize>() {
        let pool = Pool::new(1);
        pool.pause();
        let meter = Meter::start();
        (0..5000).for_each(|_| _ = pool.execute(task::<N>()).unwrap());
        let what = format!("bytes per queued task of {N}");
        assert_at_most(&what, meter.bytes_held() / 5000, N + N / 4 + 64);
    }
    in_own_process(|| {
        check::<100>();
        check::<1000>();
        check::<4096>();
        check::<20_000>();
    });
}

#[test]
fn task_memory_is_recycled_for_closures_up_to_8_kib() {
    fn check<const N: usize>(goal: usize) {
        let pool = sized(2).min_workers(2).build().unwrap();
        let submit = || _ = pool.execute(task::<N>()).unwrap();
        let bursts = |count| (0..count).for_each(|_| burst(&pool, 5, submit));
        bursts(20);
        let meter = Meter::start();
        bursts(200);
        let allocations = meter.allocations();
        let what = format!("allocations for 1,000 tasks of {N} in bursts of 5");
        assert_at_most(&what, allocations, goal);
    }
    // A block that fills amid a burst is replaced.
    in_own_process(|| {
        check::<0>(10);
        check::<24>(10);
        check::<100>(20);
        check::<256>(40);
        check::<4096>(135);
        check::<8192>(135);
        check::<100_000>(1010);
    });
}

#[test]
fn a_submitting_thread_keeps_one_block_until_it_ends() {
    in_own_process(|| {
        let pool = Pool::new(1);
        burst(&pool, 1000, || _ = pool.execute(task::<0>()).unwrap());
        let meter = Meter::start();
        let handle = pool.handle();
        let submitter = std::thread::spawn(move || {
            for _ in 0..50 {
                handle.spawn(task::<8000>()).unwrap().join().unwrap();
            }
            assert_at_most(
                "bytes kept by a submitter",
                meter.bytes_held(),
                8 * BLOCK + 4 * KIB,
            );
            meter
        });
        let meter = submitter.join().unwrap();
        assert_at_most("bytes kept after its end", meter.bytes_held(), 4 * KIB);
    });
}

#[test]
fn a_growing_backlog_allocates_in_blocks() {
    fn check<const N: usize>() {
        let pool = Pool::new(2);
        let meter = Meter::start();
        burst(&pool, 20_000, || _ = pool.execute(task::<N>()).unwrap());
        let what = format!("allocations for a backlog of 20,000 tasks of {N}");
        assert_at_most(&what, meter.allocations(), 20_000 / 25);
    }
    in_own_process(|| {
        check::<0>();
        check::<100>();
        check::<256>();
    });
}

#[test]
fn a_handle_costs_at_most_one_allocation() {
    in_own_process(|| {
        let pool = Pool::new(1);
        let meter = Meter::start();
        for _ in 0..5000 {
            pool.spawn(task::<8>()).unwrap().join().unwrap();
            pool.spawn(task::<256>()).unwrap().join().unwrap();
        }
        assert_at_most(
            "allocations for 10,000 round trips",
            meter.allocations(),
            10_100,
        );
    });
}

#[test]
fn a_burst_of_millions_leaves_under_a_mebibyte() {
    in_own_process(|| {
        let meter = Meter::start();
        let pool = Pool::new(2);
        burst(&pool, 2_000_000, || _ = pool.execute(task::<8>()).unwrap());
        assert_at_most("bytes kept after 2,000,000 tasks", meter.bytes_held(), MIB);
    });
}

/// Nothing looks at the pool meanwhile, so its worker fetches each run of submissions itself.
#[test]
fn runs_of_submissions_to_a_busy_pool_leave_under_128_kib() {
    in_own_process(|| {
        let meter = Meter::start();
        let pool = Pool::new(1);
        for length in [300_000, 10, 3000, 300_000] {
            let gate = occupy(&pool, 1);
            (0..length).for_each(|_| _ = pool.execute(task::<8>()).unwrap());
            let last = pool.spawn(task::<8>()).unwrap();
            gate.open();
            last.join().unwrap();
            let what = format!("bytes kept after a run of {length}");
            assert_at_most(&what, meter.bytes_held(), 128 * KIB);
        }
    });
}

#[test]
fn bursts_of_every_other_kind_leave_under_a_mebibyte_together() {
    in_own_process(|| {
        let meter = Meter::start();
        let pool = Pool::new(2);
        burst(&pool, 50_000, || _ = pool.execute(task::<256>()).unwrap());
        burst(&pool, 500, || _ = pool.execute(task::<100_000>()).unwrap());
        burst(&pool, 50_000, || _ = pool.spawn(task::<8>()).unwrap());
        for priority in [Priority::Low, Priority::High] {
            let builder = || {
                pool.task()
                    .priority(priority)
                    .label("label")
                    .on_interrupt(|| ())
            };
            burst(&pool, 20_000, || {
                _ = builder().execute(task::<100>()).unwrap()
            });
        }
        pool.execute_all((0..100_000).map(|_| task::<8>())).unwrap();
        pool.scope(|scope| burst(&pool, 50_000, || scope.execute(task::<8>())));
        pool.wait_idle();
        assert_at_most("bytes kept after mixed bursts", meter.bytes_held(), MIB);
    });
}

#[test]
fn an_old_task_pins_no_more_than_its_own_block() {
    in_own_process(|| {
        let meter = Meter::start();
        let pool = Pool::new(1);
        pool.pause();
        let mut kept = Vec::new();
        for _ in 0..200 {
            kept.push(pool.spawn(task::<100>()).unwrap());
            let others = [(); 500].map(|()| pool.spawn(task::<100>()).unwrap());
            others.iter().for_each(|task| task.cancel());
        }
        assert_at_most(
            "bytes for 200 survivors of 100,000",
            meter.bytes_held(),
            200 * BLOCK + 84 * KIB,
        );
    });
}

/// Checks that many more calls of `step` hold no more memory than the first few.
#[track_caller]
fn assert_flat(what: &str, steps: usize, mut step: impl FnMut()) {
    (0..2000).for_each(|_| step());
    let meter = Meter::start();
    let most = (0..steps).map(|_| (step(), meter.bytes_held()).1).max();
    assert_at_most(&format!("bytes gained by {what}"), most.unwrap(), 64 * KIB);
}

#[test]
fn giving_up_in_a_loop_gains_nothing() {
    in_own_process(|| {
        let pool = bounded(3);
        let _gate = occupy(&pool, 1);
        pool.execute(|| ()).unwrap();
        // A live task on either side keeps each cancelled one away from the ends of the queue.
        let mut newest = pool.spawn(task::<100>()).unwrap();
        assert_flat("cancelling", 100_000, || {
            let next = pool
                .task()
                .on_interrupt(|| ())
                .spawn(task::<100>())
                .unwrap();
            std::mem::replace(&mut newest, next).cancel();
        });
        pool.execute(|| ()).unwrap();
        assert_flat("refusals and abandoned waits", 50_000, || {
            pool.try_spawn(task::<100>()).unwrap_err();
            let mut future = Box::pin(pool.run(task::<100>()));
            assert!(poll(&mut future, std::task::Waker::noop()).is_pending());
        });
    });
}

#[test]
fn discarding_in_a_loop_gains_nothing() {
    in_own_process(|| {
        let pool = shedding(10).build().unwrap();
        pool.pause();
        pool.task()
            .priority(Priority::High)
            .execute(task::<100>())
            .unwrap();
        assert_flat("discarding", 100_000, || {
            _ = pool.execute(task::<100>()).unwrap()
        });
    });
}

#[test]
fn endless_maps_scopes_and_groups_stay_flat() {
    fn check(pool: Handle) {
        let mut map = pool.map(0.., |n: u64| n).window(16);
        assert_flat("a map", 20_000, || _ = map.next().unwrap());
        let mut map = pool.map_unordered(0.., |n: u64| n).window(16);
        assert_flat("an unordered map", 20_000, || _ = map.next().unwrap());
        pool.scope(|scope| {
            assert_flat("a scope", 20_000, || scope.spawn(|| ()).join().unwrap());
            let mut map = scope.map(0.., |n: u64| n).window(16);
            assert_flat("a scope's map", 20_000, || _ = map.next().unwrap());
        });
        let mut group = pool.group();
        assert_flat("a group", 20_000, || {
            group.spawn(|| ()).unwrap();
            group.join_next().unwrap().unwrap();
        });
    }
    in_own_process(|| {
        let pool = Pool::new(1);
        let handle = pool.handle();
        check(pool.handle());
        pool.spawn(|| check(handle)).unwrap().join().unwrap();
    });
}

/// Maps `count` items, all of which are queued before the first starts. `queued` is called then.
fn backlog<Item: Send + 'static>(
    pool: &Pool,
    count: usize,
    item: impl Fn(usize) -> Item,
    queued: impl Fn(),
) -> impl Iterator<Item = ()> {
    let gate = occupy(pool, 1);
    let end = std::iter::from_fn(move || (queued(), gate.open(), None).2);
    let map = pool.map((0..count).map(item).chain(end), drop);
    map.window(usize::MAX)
}

#[test]
fn a_maps_queued_item_takes_at_most_twice_its_size_and_no_allocation() {
    // Just above a power of two, where a buffer that doubles is at its emptiest.
    const ITEMS: usize = 70_000;
    in_own_process(|| {
        let pool = Pool::new(1);
        let meter = Meter::start();
        let queued =
            || assert_at_most("bytes per queued item of 8", meter.bytes_held() / ITEMS, 17);
        assert_eq!(backlog(&pool, ITEMS, |n| n as u64, queued).count(), ITEMS);
        assert_at_most(
            "allocations for 70,000 items",
            meter.allocations(),
            ITEMS / 200,
        );
        assert_at_most("bytes kept after the map", meter.bytes_held(), 64 * KIB);
    });
}

#[test]
fn a_finished_map_keeps_little_of_its_backlog() {
    fn check<const N: usize>(unpacked: bool) {
        let pool = Pool::new(1);
        let meter = Meter::start();
        let queued = || _ = unpacked.then(|| pool.stats());
        let mut map = backlog(&pool, 40_000, |_| [1_u8; N], queued);
        assert_eq!(map.by_ref().count(), 40_000);
        let what = format!("bytes kept by a finished map over items of {N}");
        assert_at_most(&what, meter.bytes_held(), 256 * KIB);
    }
    in_own_process(|| {
        for unpacked in [false, true] {
            check::<64>(unpacked);
            check::<1000>(unpacked);
        }
    });
}

/// No worker comes back to such a feed.
#[test]
fn a_map_keeps_little_of_a_backlog_that_its_consumer_has_run() {
    const ITEMS: usize = 20_000;
    in_own_process(|| {
        let pool = Pool::new(1);
        let meter = Meter::start();
        let mut map = backlog(&pool, ITEMS, |_| [1_u8; 64], || _ = pool.shutdown_now());
        assert_eq!(map.by_ref().count(), ITEMS);
        // Most of this is the pool's record of the tasks that it has handed back.
        assert_at_most("bytes kept after shutdown_now", meter.bytes_held(), MIB);
    });
}

#[test]
fn a_group_keeps_little_of_a_burst_of_results() {
    in_own_process(|| {
        let pool = Pool::new(1);
        let meter = Meter::start();
        let mut group = pool.group();
        (0..20_000).for_each(|_| _ = group.spawn(|| [1_u8; 64]).unwrap());
        pool.wait_idle();
        while group.join_next().is_some() {}
        assert_at_most(
            "bytes kept by an empty group",
            meter.bytes_held(),
            256 * KIB,
        );
    });
}

#[test]
fn a_finished_map_keeps_little_of_a_burst_of_results() {
    const ITEMS: usize = 20_000;
    in_own_process(|| {
        for are_early in [false, true] {
            let (pool, first) = (Pool::new(2), Gate::new());
            let meter = Meter::start();
            // One worker runs the items, once all are pulled. The other is busy, or has the first.
            let wait = first.waiter();
            let _other = (!are_early).then(|| occupy(&pool, 1));
            let rest = occupy(&pool, 1);
            let end = std::iter::from_fn(|| {
                rest.open();
                (!are_early).then(|| first.open());
                until(|| pool.stats().completed >= ITEMS as u64);
                (first.open(), None).1
            });
            let work = move |n| ((n == 0).then(&wait), [1_u8; 64]).1;
            let mut map = pool.map((0..ITEMS).chain(end), work).window(usize::MAX);
            assert_eq!(map.by_ref().count(), ITEMS);
            let what = format!("bytes kept by a finished map (early results: {are_early})");
            assert_at_most(&what, meter.bytes_held(), 512 * KIB);
        }
    });
}

#[test]
fn a_chain_of_tasks_stays_flat() {
    fn link(pool: Handle, left: u32, meter: Meter) {
        match left {
            0 => assert_at_most("bytes gained by a chain", meter.bytes_held(), 256 * KIB),
            _ => {
                _ = pool
                    .clone()
                    .execute(move || link(pool, left - 1, meter))
                    .unwrap()
            }
        }
    }
    in_own_process(|| {
        let pool = Pool::new(2);
        link(pool.handle(), 100_000, Meter::start());
        assert_eq!(pool.shutdown().completed, 100_000);
    });
}

#[test]
fn workers_that_come_and_go_leave_nothing() {
    in_own_process(|| {
        let pool = sized(1).keep_alive(Duration::ZERO).build().unwrap();
        let meter = Meter::start();
        (0..2000).for_each(|_| pool.spawn(|| ()).unwrap().join().unwrap());
        assert_eq!(pool.stats().workers_started, 2000);
        // The last few threads may still be on their way out.
        until(|| meter.bytes_held() < 64 * KIB);
    });
}

#[test]
fn the_largest_settings_allocate_nothing_up_front() {
    in_own_process(|| {
        let meter = Meter::start();
        let pool = sized(usize::MAX)
            .queue_capacity(usize::MAX)
            .build()
            .unwrap();
        let mut map = pool.map(0..3, |n| n).window(usize::MAX);
        assert_at_most("bytes in a new pool and map", meter.bytes_held(), 4 * KIB);
        map.next();
        assert_at_most("bytes once they are used", meter.bytes_held(), 256 * KIB);
    });
}

#[test]
fn a_dropped_pool_leaves_nothing() {
    let use_a_pool = || {
        let pool = sized(1).on_task_end(|_| ()).build().unwrap();
        pool.spawn(boom).unwrap().join().unwrap_err();
        pool.scope(|scope| scope.map(0..20, |n| n).next());
        pool.pause();
        pool.task()
            .label("label")
            .on_interrupt(|| ())
            .execute(task::<256>())
            .unwrap();
        pool.shutdown_now();
    };
    in_own_process(|| {
        // `parking_lot` makes a lasting table when a thread first sleeps, which a pool's may not.
        let paused = Pool::new(1);
        paused.pause();
        let never = paused.spawn(|| ()).unwrap();
        never.join_timeout(BRIEFLY).unwrap_err().cancel();
        (0..20).for_each(|_| use_a_pool());
        let meter = Meter::start();
        (0..300).for_each(|_| use_a_pool());
        assert_at_most("bytes left by 300 pools", meter.bytes_held(), 299);
    });
}
