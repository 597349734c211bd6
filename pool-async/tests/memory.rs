//! What the pool costs in memory (P14). `--nocapture` prints the figures.
//!
//! The allocator counts per thread, so everything runs on a current-thread runtime.

use std::future::{pending, poll_fn, ready};
use std::task::Poll;

use allocation_counter::measure;
use futures::{FutureExt, StreamExt, stream};
use pool_async::{Handle, Pool, Priority};
use tokio::runtime::{self, Runtime};
use tokio::task::yield_now;

const MANY: usize = 100_000;
/// What a pool may keep for reuse. A leak of one byte for each of [`MANY`] tasks exceeds it.
const SPARE: i64 = 64 * 1024;

fn pool(max_workers: usize) -> (Runtime, Pool) {
    let runtime = runtime::Builder::new_current_thread().build().unwrap();
    let pool = Pool::new(max_workers, runtime.handle().clone());
    (runtime, pool)
}

/// A ready future of exactly `SIZE` bytes.
fn sized<const SIZE: usize>() -> impl Future<Output = ()> + Send {
    let bytes = [0_u8; SIZE];
    let future = poll_fn(move |_| {
        std::hint::black_box(&bytes);
        Poll::Ready(())
    });
    assert_eq!(size_of_val(&future), SIZE);
    future
}

/// The bytes that a waiting future takes beyond its own size: without a handle, and with one.
fn overhead<const SIZE: usize>() -> [f64; 2] {
    const COUNT: usize = 20_000;
    [false, true].map(|with_handle| {
        let (_runtime, pool) = pool(1);
        let mut handles = Vec::with_capacity(COUNT);
        pool.pause();
        let used = measure(|| {
            for _ in 0..COUNT {
                if with_handle {
                    handles.push(pool.try_spawn(sized::<SIZE>()).unwrap());
                } else {
                    pool.try_execute(sized::<SIZE>()).unwrap();
                }
            }
        });
        let extra = used.bytes_current as f64 / COUNT as f64 - SIZE as f64;
        println!("{SIZE} B future, handle: {with_handle}: {extra:.1} B more");
        extra
    })
}

#[test]
fn a_waiting_future_costs_its_own_size_and_a_fixed_amount() {
    let sizes = [
        overhead::<0>,
        overhead::<24>,
        overhead::<25>,
        overhead::<100>,
        overhead::<256>,
        overhead::<4096>,
    ];
    for [executed, spawned] in sizes.map(|overhead| overhead()) {
        assert!(executed <= 64.0, "{executed} B without a handle");
        assert!(spawned <= 160.0, "{spawned} B with a handle");
    }
}

/// Checks that an open pool keeps under 1 MiB once `burst`, which takes far more, is over.
#[track_caller]
fn assert_goes_back(name: &str, pool: (Runtime, Pool), burst: impl AsyncFnOnce(&Pool)) {
    const MIB: i64 = 1 << 20;
    let (runtime, pool) = pool;
    let used = measure(|| {
        runtime.block_on(async {
            burst(&pool).await;
            pool.wait_idle().await;
            yield_now().await;
        });
    });
    let (peak, kept) = (used.bytes_max as i64, used.bytes_current);
    println!("{name}: peak {peak} B, kept {kept} B");
    assert!(peak > 4 * MIB && kept < MIB, "peak {peak} B, kept {kept} B");
}

#[test]
fn the_memory_of_a_burst_of_tasks_goes_back() {
    assert_goes_back("a million tasks", pool(8), async |pool| {
        for _ in 0..1_000_000 {
            pool.try_execute(sized::<24>()).unwrap();
        }
    });
    assert_goes_back("large, in every priority", pool(8), async |pool| {
        let priorities = [Priority::Low, Priority::Normal, Priority::High];
        for priority in priorities.into_iter().cycle().take(MANY) {
            let task = pool.task().priority(priority).on_interrupt(|| ());
            task.try_spawn(sized::<256>()).unwrap();
        }
    });
}

#[test]
fn the_memory_of_a_burst_of_workers_goes_back_while_one_runs_on() {
    const WORKERS: usize = 50_000;
    let (runtime, pool) = pool(WORKERS + 1);
    let used = measure(|| {
        runtime.block_on(async {
            let all_started = std::sync::Arc::new(tokio::sync::Barrier::new(WORKERS));
            pool.try_execute(pending::<()>()).unwrap();
            let mut group = pool.group();
            for _ in 0..WORKERS {
                let all_started = all_started.clone();
                group
                    .try_spawn(async move { all_started.wait().await })
                    .unwrap();
            }
            group.join_all().await;
            yield_now().await;
        });
    });
    // The runtime's own queue grows by a pointer for each worker, and stays so.
    let allowed = (1 << 20) + (WORKERS.next_power_of_two() * size_of::<usize>()) as i64;
    let (peak, kept) = (used.bytes_max, used.bytes_current);
    println!("{WORKERS} workers: peak {peak} B, kept {kept} B");
    assert!(kept < allowed, "kept {kept} B");
}

#[test]
fn the_memory_of_a_drained_group_goes_back_while_it_lives() {
    let pool = pool(8);
    let mut group = pool.1.group();
    assert_goes_back("a group", pool, async |_| {
        for _ in 0..MANY {
            group.try_spawn(sized::<24>()).unwrap();
        }
        while group.join_next().await.is_some() {}
    });
}

/// Checks that `work`, which handles [`MANY`] tasks, never holds much memory.
#[track_caller]
fn assert_flat(name: &str, work: impl FnOnce()) {
    let peak = measure(work).bytes_max as i64;
    println!("{name}: peak {peak} B");
    assert!(peak < SPARE, "peak {peak} B");
}

#[test]
fn submitting_and_cancelling_gains_no_memory() {
    let (_runtime, pool) = pool(1);
    pool.pause();
    pool.try_execute(ready(())).unwrap();
    let mut previous = pool.try_spawn(sized::<100>()).unwrap();
    assert_flat("submit and cancel", || {
        for _ in 0..MANY {
            // The cancelled task has a live one on either side.
            let next = pool.try_spawn(sized::<100>()).unwrap();
            std::mem::replace(&mut previous, next).cancel();
        }
    });
}

#[test]
fn waiting_and_giving_up_gains_no_memory() {
    let (runtime, _) = pool(1);
    let builder = Pool::builder(runtime.handle().clone()).max_workers(1);
    let pool = builder.queue_capacity(0).build().unwrap();
    let mut running = pool.try_spawn(pending::<()>()).unwrap();
    assert_flat("wait and give up", || {
        for _ in 0..MANY {
            assert!(pool.execute(ready(())).now_or_never().is_none());
            assert!(pool.wait_idle().now_or_never().is_none());
            assert!((&mut running).now_or_never().is_none());
        }
    });
}

#[test]
fn a_chain_of_tasks_runs_in_flat_memory() {
    fn link(pool: Handle, left: usize) {
        let own = pool.clone();
        let next = async move { (left > 1).then(|| link(own, left - 1)) };
        pool.try_execute(next).unwrap();
    }
    let (runtime, pool) = pool(4);
    assert_flat("a chain", || {
        link(pool.handle(), MANY);
        runtime.block_on(pool.wait_idle());
    });
    assert_eq!(pool.stats().completed, MANY as u64);
}

#[test]
fn a_task_that_hosts_one_guest_after_another_runs_in_flat_memory() {
    for max_workers in [1, 4] {
        let (runtime, pool) = pool(max_workers);
        let own = pool.handle();
        let host = pool.run(async move {
            for _ in 0..MANY {
                own.run(ready(())).await.unwrap();
            }
        });
        assert_flat("a host", || runtime.block_on(host).unwrap());
    }
}

#[test]
fn maps_stream_in_flat_memory() {
    let (runtime, pool) = pool(4);
    let items = || stream::iter(0..);
    assert_flat("an ordered map", || {
        let map = pool.map(items(), ready).take(MANY);
        assert_eq!(runtime.block_on(map.count()), MANY);
    });
    assert_flat("an unordered map behind an endless item", || {
        let task = |n: usize| {
            poll_fn(move |_| {
                if n == 0 {
                    Poll::Pending
                } else {
                    Poll::Ready(n)
                }
            })
        };
        let map = pool.map_unordered(items(), task).take(MANY);
        assert_eq!(runtime.block_on(map.count()), MANY);
    });
}

/// Futures are stored side by side in chunks, and a chunk is freed with the last of them.
#[test]
fn a_waiting_future_among_cancelled_ones_keeps_at_most_its_chunk() {
    const CHUNK: i64 = 8 * 1024;
    const WAITING: usize = 1000;
    let (_runtime, pool) = pool(1);
    pool.pause();
    let used = measure(|| {
        for _ in 0..WAITING {
            pool.try_execute(sized::<100>()).unwrap();
            for _ in 0..200 {
                pool.try_spawn(sized::<100>()).unwrap().cancel();
            }
        }
    });
    let kept = used.bytes_current;
    println!("{WAITING} futures of 100 B among cancelled ones: {kept} B");
    assert!(
        kept < WAITING as i64 * (CHUNK + 100 + 64) + SPARE,
        "{kept} B"
    );
}
