//! Streaming maps and scopes.

use std::ops::Range;

use pariter::IteratorExt;
use rayon::prelude::*;

use super::{BASE, answering, batches, goal_sizes};
use crate::pools::{OURS, Pool};
use crate::row::{Contender, Row, per_task, time};
use crate::tally;
use crate::tasks::{answer, small};

type Ours = pool_sync::Pool;
type Rayon = rayon::ThreadPool;

/// The largest window that a map takes by default.
pub const WIDE: usize = 1_024;
/// The default window at the base size.
pub const NARROW: usize = 4 * BASE;

/// `map` is given the inputs and the window, and returns the sum of the answers.
type Map<P> = fn(&P, Range<u64>, usize) -> u64;

fn mapping<P: Pool>(name: &'static str, workers: usize, window: usize, map: Map<P>) -> Contender {
    let run = move |pool: &P, tasks| answering(tasks, || map(pool, 0..tasks, window));
    Contender::new(name, move || P::with_workers(workers), run)
}

/// pariter has no pool: each map starts its own threads.
fn pariter(workers: usize, window: usize) -> Contender {
    let run = move |_: &(), tasks| {
        answering(tasks, || {
            let answers =
                (0..tasks).parallel_map_custom(|o| o.threads(workers).buffer_size(window), answer);
            answers.sum()
        })
    };
    Contender::new("pariter", || (), run)
}

/// Does less than a streaming map: it keeps no order, and adds the answers up on the workers.
fn bridge_reducing(pool: &Rayon, inputs: Range<u64>, _: usize) -> u64 {
    pool.install(|| inputs.par_bridge().map(answer).sum())
}

/// Brings each answer to the caller, as a streaming map does.
fn bridge_streaming(pool: &Rayon, inputs: Range<u64>, window: usize) -> u64 {
    let (sender, answers) = crossbeam_channel::bounded(window);
    pool.spawn(move || {
        let send = |input| sender.send(answer(input)).unwrap();
        inputs.par_bridge().for_each(send);
    });
    answers.iter().sum()
}

fn map_row(name: &str, workers: usize, window: usize, ours: Map<Ours>) -> Row {
    let mut contenders = vec![
        mapping(OURS, workers, window, ours),
        pariter(workers, window),
        mapping("par_bridge + channel", workers, window, bridge_streaming),
    ];
    // Having no window, it is a match only for a wide one.
    if window == WIDE {
        contenders.push(mapping("par_bridge", workers, window, bridge_reducing));
    }
    Row::new(format!("map/{name}/{workers}w"), contenders).ratio(2.0)
}

fn add_maps(rows: &mut Vec<Row>) {
    let ordered: Map<Ours> = |pool, inputs, window| pool.map(inputs, answer).window(window).sum();
    let unordered: Map<Ours> =
        |pool, inputs, window| pool.map_unordered(inputs, answer).window(window).sum();
    let with_state: Map<Ours> = |pool, inputs, window| {
        let answers = pool.map_init(inputs, || (), |_: &mut (), input| answer(input));
        answers.window(window).sum()
    };
    let scoped: Map<Ours> =
        |pool, inputs, window| pool.scope(|s| s.map(inputs, answer).window(window).sum());

    rows.extend(goal_sizes().map(|w| map_row("ordered", w, WIDE, ordered)));
    rows.extend(goal_sizes().map(|w| map_row("unordered", w, WIDE, unordered)));
    rows.push(map_row("init", BASE, WIDE, with_state));
    rows.push(map_row("scoped", BASE, WIDE, scoped));
    rows.push(map_row("narrow", BASE, NARROW, ordered));

    // Not a stream: rayon splits an input of known length, and has no cost per item at all.
    let split: Map<Rayon> =
        |pool, inputs, _| pool.install(|| inputs.into_par_iter().map(answer).sum());
    let contenders = [
        mapping(OURS, BASE, WIDE, ordered),
        mapping("par_iter", BASE, WIDE, split),
    ];
    rows.push(Row::new(format!("map/indexed/{BASE}w"), contenders));
}

/// `scope` runs one scope, with a task for each number in the range.
fn scoping<P: Pool>(
    name: &'static str,
    w: usize,
    size: u64,
    scope: fn(&P, Range<u64>),
) -> Contender {
    let run = move |pool: &P, tasks| {
        let expected = tally::expect(tasks);
        let time = time(|| batches(tasks, size).for_each(|batch| scope(pool, batch)));
        expected.wait();
        per_task(time, tasks)
    };
    Contender::new(name, move || P::with_workers(w), run)
}

fn scope_row(name: &str, workers: usize, size: u64, ours: fn(&Ours, Range<u64>)) -> Row {
    fn spawn_all(scope: &rayon::Scope<'_>, batch: Range<u64>) {
        for task in batch.map(|_| small()) {
            scope.spawn(|_| task());
        }
    }
    let contenders = [
        scoping(OURS, workers, size, ours),
        scoping("rayon scope", workers, size, |pool: &Rayon, batch| {
            pool.scope(|s| spawn_all(s, batch));
        }),
        scoping(
            "rayon in_place_scope",
            workers,
            size,
            |pool: &Rayon, batch| {
                pool.in_place_scope(|s| spawn_all(s, batch));
            },
        ),
    ];
    Row::new(format!("scope/{name}/{workers}w"), contenders)
}

fn add_scopes(rows: &mut Vec<Row>) {
    fn executing(pool: &Ours, batch: Range<u64>) {
        pool.scope(|s| batch.for_each(|_| s.execute(small())));
    }
    fn spawning(pool: &Ours, batch: Range<u64>) {
        pool.scope(|s| {
            let handles: Vec<_> = batch.map(|_| s.spawn(small())).collect();
            handles.into_iter().for_each(|h| h.join().unwrap());
        });
    }
    rows.extend(goal_sizes().map(|w| scope_row("10000", w, 10_000, executing).ratio(2.0)));
    rows.push(scope_row("100", BASE, 100, executing).ratio(2.0));
    // rayon's scoped tasks have no handles, so it does less here.
    rows.push(scope_row("handles", BASE, 10_000, spawning));
}

pub fn add(rows: &mut Vec<Row>) {
    add_maps(rows);
    add_scopes(rows);
}
