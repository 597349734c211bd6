//! Tasks without handles, submitted as fast as the pool takes them.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Instant;

use pool_sync::{Order, Pool, Priority};

use super::{BASE, cores, goal_sizes};
use crate::intake::{Entrant, Intake, all_running, everyone, unbounded};
use crate::pools::Channel;
use crate::row::{Contender, Row, Size, per_task, time};
use crate::tally;
use crate::tasks::{Job, Make, Work, sized, small};

/// Tasks in one call of `execute_all`.
const BATCH: u64 = 1_000;

/// Time per task from the first submission to the end of the last task.
pub fn flood(intake: &dyn Intake, tasks: u64) -> f64 {
    per_task(time(|| intake.run(tasks)), tasks)
}

fn shared_flood(intake: &dyn Intake, producers: usize, tasks: u64) -> f64 {
    let each = tasks.div_ceil(producers as u64);
    let tasks = each * producers as u64;
    let expected = tally::expect(tasks);
    let all_started = Barrier::new(producers);
    let produce = || {
        all_started.wait();
        let start = Instant::now();
        intake.feed(each);
        start
    };
    let start = thread::scope(|scope| {
        let threads: Vec<_> = (0..producers).map(|_| scope.spawn(produce)).collect();
        threads
            .into_iter()
            .map(|t| t.join().unwrap())
            .min()
            .unwrap()
    });
    intake.drain(expected);
    per_task(start.elapsed(), tasks)
}

fn row(name: String, entrants: Vec<Entrant>) -> Row {
    Row::new(name, all_running(entrants, flood))
}

fn shared_row(name: String, producers: usize, entrants: Vec<Entrant>) -> Row {
    let contenders = all_running(entrants, move |intake: &dyn Intake, tasks| {
        shared_flood(intake, producers, tasks)
    });
    Row::new(name, contenders)
}

pub fn add(rows: &mut Vec<Row>) {
    add_threads(rows);
    add_sizes(rows);
    add_work(rows);
    add_bounded(rows);
    add_ways_in(rows);
}

fn add_threads(rows: &mut Vec<Row>) {
    let single = |w| row(format!("flood/1p/{w}w"), everyone(w, small));
    let several = |p, w| shared_row(format!("flood/{p}p/{w}w"), p, everyone(w, small)).ratio(2.0);
    rows.extend(goal_sizes().map(|w| single(w).ratio(2.0)));
    let other_sizes = [1, 16, 1_000].into_iter();
    rows.extend(
        other_sizes
            .filter(|w| !goal_sizes().contains(w))
            .map(single),
    );
    rows.extend(goal_sizes().map(|w| several(4, w)));
    rows.extend([2, 16].map(|p| several(p, BASE)));
}

fn add_sizes(rows: &mut Vec<Row>) {
    fn size<const BYTES: usize>(w: usize) -> Row {
        row(format!("size/{BYTES}B/{w}w"), everyone(w, sized::<BYTES>))
    }
    rows.push(size::<0>(BASE).ratio(2.0));
    rows.push(size::<24>(BASE).ratio(2.0));
    rows.push(size::<64>(BASE).ratio(2.0));
    rows.extend(goal_sizes().map(|w| size::<100>(w).ratio(2.0)));
    rows.extend(goal_sizes().map(|w| size::<256>(w).ratio(2.0)));
    rows.push(size::<4096>(BASE));
}

fn add_work(rows: &mut Vec<Row>) {
    let working = |name: &str, work: Work, w: usize| {
        row(
            format!("work/{name}/{w}w"),
            everyone(w, move || work.task()),
        )
        .sized(Size::Steps(w as u64))
    };
    rows.push(working("1us", Work::Compute(1), BASE));
    for (name, work) in [("20us", Work::Compute(20)), ("1ms", Work::Compute(1_000))] {
        rows.extend(goal_sizes().map(|w| working(name, work, w).ratio(0.95)));
        rows.extend(goal_sizes().map(|w| {
            let ours = unbounded::<Pool, _>(w, move || work.task()).running(flood);
            let contenders = [ours, without_a_pool(work, w.min(cores()))];
            let row = Row::new(format!("cores/{name}/{w}w"), contenders);
            row.stretched(3).ratio(0.95)
        }));
    }
    rows.extend([16, 1_000].map(|w| working("asleep", Work::Sleep(1_000), w)));
}

/// All that the cores can do: a thread on each, with nothing between tasks but a counter.
fn without_a_pool(work: Work, threads: usize) -> Contender {
    let run = move |_: &(), tasks| {
        let taken = AtomicU64::new(0);
        let take_tasks = || {
            while taken.fetch_add(1, Ordering::Relaxed) < tasks {
                work.run();
            }
        };
        let start = Instant::now();
        thread::scope(|scope| {
            (1..threads).for_each(|_| drop(scope.spawn(take_tasks)));
            take_tasks();
        });
        per_task(start.elapsed(), tasks)
    };
    Contender::new("no pool", || (), run)
}

fn bounded<F: Job>(capacity: usize, w: usize, make: impl Make<F>) -> Vec<Entrant> {
    let ours = move || Pool::builder().max_workers(w).queue_capacity(capacity);
    let threadfin = move || threadfin::builder().size(w).queue_limit(capacity);
    vec![
        Entrant::plain(move || ours().build().unwrap(), make),
        Entrant::plain(move || Channel::new(w, Some(capacity)), make),
        Entrant::plain(move || threadfin().build(), make),
    ]
}

fn add_bounded(rows: &mut Vec<Row>) {
    let single = |capacity, w| {
        row(
            format!("bounded/{capacity}/{w}w"),
            bounded(capacity, w, small),
        )
    };
    for capacity in [64, 1_024] {
        rows.extend(goal_sizes().map(|w| single(capacity, w).ratio(1.5)));
    }
    rows.push(
        shared_row(
            format!("bounded/64/4p/{BASE}w"),
            4,
            bounded(64, BASE, small),
        )
        .ratio(1.5),
    );
    let computing = bounded(64, BASE, || Work::Compute(20).task());
    rows.push(row(format!("bounded/64/20us/{BASE}w"), computing).ratio(0.95));
    rows.push(row(format!("handoff/{BASE}w"), bounded(0, BASE, small)));
}

/// Peers have one way in and one order, so each of ours stands beside their plain flood.
fn add_ways_in(rows: &mut Vec<Row>) {
    let beside_peers = |name: &str, w, ours| {
        let mut entrants = everyone(w, small);
        entrants[0] = ours;
        row(format!("{name}/{w}w"), entrants)
    };
    let way = |name, w, feed: fn(&Pool, u64)| {
        beside_peers(name, w, Entrant::new(move || Pool::new(w), feed))
    };
    rows.extend(goal_sizes().map(|w| way("execute_all", w, in_batches).ratio(2.0)));
    rows.push(way("via/handle", BASE, through_a_handle).ratio(2.0));
    rows.push(way("via/try_execute", BASE, without_waiting).ratio(2.0));
    rows.push(way("via/builder", BASE, with_labels).ratio(2.0));
    rows.push(way("order/priorities", BASE, with_mixed_priorities));
    let stack = || Pool::builder().max_workers(BASE).order(Order::Lifo);
    let stack = Entrant::plain(move || stack().build().unwrap(), small);
    rows.push(beside_peers("order/lifo", BASE, stack));
}

fn in_batches(pool: &Pool, tasks: u64) {
    for batch in super::batches(tasks, BATCH) {
        pool.execute_all(batch.map(|_| small())).unwrap();
    }
}

fn through_a_handle(pool: &Pool, tasks: u64) {
    let handle = pool.handle();
    for _ in 0..tasks {
        handle.execute(small()).unwrap();
    }
}

fn without_waiting(pool: &Pool, tasks: u64) {
    for _ in 0..tasks {
        pool.try_execute(small()).unwrap();
    }
}

fn with_labels(pool: &Pool, tasks: u64) {
    for _ in 0..tasks {
        pool.task().label("small").execute(small()).unwrap();
    }
}

fn with_mixed_priorities(pool: &Pool, tasks: u64) {
    let priorities = [Priority::Low, Priority::Normal, Priority::High];
    for priority in priorities.into_iter().cycle().take(tasks as usize) {
        pool.task().priority(priority).execute(small()).unwrap();
    }
}
