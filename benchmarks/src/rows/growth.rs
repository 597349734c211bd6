//! Whether our costs stay flat. The peer in these rows is our own pool, at a small size.

use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use pool_sync::Pool;

use super::BASE;
use super::floods::flood;
use crate::intake::{Entrant, Gate};
use crate::pools::{OURS, Pool as _};
use crate::row::{Contender, Row, Size, per_task, time};
use crate::tally;
use crate::tasks::small;

/// Flat means at most twice the cost. Cache misses and page faults stay within that; a scan of
/// the queue costs a hundred times and more.
const FLAT: f64 = 0.5;
const SHALLOW: u64 = 1_000;

/// `once` makes a backlog of the given depth, and times one operation on each of its members.
fn by_depth(name: &str, depth: u64, build: fn() -> Pool, once: fn(&Pool, u64) -> Duration) -> Row {
    let at = |name, depth: u64| {
        Contender::new(name, build, move |pool, tasks| {
            per_task((0..tasks / depth).map(|_| once(pool, depth)).sum(), tasks)
        })
    };
    let deep = at(OURS, depth).sized(Size::Fixed(depth));
    let shallow = at("ours at 1,000", SHALLOW).sized(Size::Steps(SHALLOW));
    Row::new(format!("growth/{name}"), [deep, shallow]).ratio(FLAT)
}

fn block(pool: &Pool) -> Gate {
    Gate::close(BASE, |job| pool.submit(job))
}

/// Starts in the middle, so that a search from either end is slow.
fn from_the_middle<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    let middle = items.len() / 2;
    items.rotate_left(middle);
    items
}

/// Bells at both ends time the draining, since waking the workers would swamp a short backlog.
fn fill_and_drain(pool: &Pool, depth: u64) -> Duration {
    let mark = || {
        let (bell, listener) = tally::bell();
        pool.submit(|| bell.ring());
        listener
    };
    let gate = block(pool);
    let expected = tally::expect(depth);
    let first = mark();
    let filling = time(|| (0..depth).for_each(|_| pool.submit(small())));
    let last = mark();
    drop(gate);
    let draining = last.wait() - first.wait();
    expected.wait();
    filling + draining
}

fn cancel(pool: &Pool, depth: u64) -> Duration {
    let _gate = block(pool);
    let handles = from_the_middle((0..depth).map(|_| pool.spawn(|| ()).unwrap()));
    time(|| handles.into_iter().for_each(|handle| handle.cancel()))
}

fn nested_join(pool: &Pool, depth: u64) -> Duration {
    let handle = pool.handle();
    let parent = move || {
        let children = from_the_middle((0..depth).map(|_| handle.spawn(|| ()).unwrap()));
        time(|| children.into_iter().for_each(|child| child.join().unwrap()))
    };
    pool.spawn(parent).unwrap().join().unwrap()
}

fn join_next(pool: &Pool, depth: u64) -> Duration {
    let mut group = pool.group();
    (0..depth).for_each(|_| _ = group.spawn(|| ()).unwrap());
    pool.wait_idle();
    time(|| (0..depth).for_each(|_| group.join_next().unwrap().unwrap()))
}

fn drop_waiters(pool: &Pool, depth: u64) -> Duration {
    let _gate = block(pool);
    let waiters = from_the_middle((0..depth).map(|_| {
        let mut waiter = Box::pin(pool.run(|| ()));
        let poll = Pin::as_mut(&mut waiter).poll(&mut Context::from_waker(Waker::noop()));
        assert!(poll.is_pending());
        waiter
    }));
    assert_eq!(pool.stats().waiting_submitters as u64, depth);
    time(|| drop(waiters))
}

/// All workers are started beforehand: a flood of empty tasks might otherwise never need them.
fn by_workers() -> Row {
    let started = |name, workers| {
        let builder = move || Pool::builder().max_workers(workers).min_workers(workers);
        let entrant = Entrant::plain(move || builder().build().unwrap(), small);
        Entrant { name, ..entrant }.running(flood)
    };
    let contenders = [started(OURS, 1_000), started("ours at 2", 2)];
    Row::new("growth/workers/1000", contenders).ratio(FLAT)
}

pub fn add(rows: &mut Vec<Row>) {
    let usual = || Pool::new(BASE);
    let hand_off = || {
        Pool::builder()
            .max_workers(BASE)
            .queue_capacity(0)
            .build()
            .unwrap()
    };
    rows.extend([
        by_depth("queued/100k", 100_000, usual, fill_and_drain),
        by_depth("queued/10M", 10_000_000, usual, fill_and_drain),
        by_workers(),
        by_depth("cancel/1M", 1_000_000, usual, cancel),
        by_depth("nested_join/1M", 1_000_000, || Pool::new(1), nested_join),
        by_depth("join_next/1M", 1_000_000, usual, join_next),
        by_depth("waiters/100k", 100_000, hand_off, drop_waiters),
    ]);
}
