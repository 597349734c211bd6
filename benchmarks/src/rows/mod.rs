//! Every row of the table.
//!
//! The base case is `flood/1p/2w`: one producer sends empty one-word closures to two workers
//! through an unbounded queue. Other rows change one thing about it.

mod bare;
mod compose;
mod floods;
mod futures;
mod growth;
mod joins;
mod memory;
mod nested;
mod pacing;
mod runtime;

use std::ops::Range;
use std::thread;

use crate::row::{Row, per_task, time};
use crate::tally;
use crate::tasks::check_answers;

/// Workers in the base case.
const BASE: usize = 2;

/// The cores that this process may use.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The pool sizes at which goals are set: the base, and several times the core count.
fn goal_sizes() -> [usize; 2] {
    [BASE, 4 * cores()]
}

/// `0..tasks` in runs of at most `size`.
fn batches(tasks: u64, size: u64) -> impl Iterator<Item = Range<u64>> {
    let starts = (0..tasks).step_by(size as usize);
    starts.map(move |start| start..tasks.min(start + size))
}

/// Time per task of `work`, which returns the sum of the answers to `0..tasks`.
fn answering(tasks: u64, work: impl FnOnce() -> u64) -> f64 {
    let expected = tally::expect(tasks);
    let time = time(|| check_answers(work(), tasks));
    expected.wait();
    per_task(time, tasks)
}

/// All rows, in the table's order.
pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    floods::add(&mut rows);
    joins::add(&mut rows);
    compose::add(&mut rows);
    bare::add(&mut rows);
    nested::add(&mut rows);
    pacing::add(&mut rows);
    futures::add(&mut rows);
    memory::add(&mut rows);
    growth::add(&mut rows);
    rows
}
