//! Allocations and bytes, counted rather than timed.

use std::cell::RefCell;
use std::future::pending;

use super::floods::flood;
use super::runtime::{self, semaphore, spawn_then_acquire};
use super::{BASE, futures, joins};
use crate::heap::Meter;
use crate::intake::{Entrant, Gate, Intake, all_running, everyone, unbounded};
use crate::measure::settle;
use crate::pools::{Channel, OURS, Pool};
use crate::row::{Contender, Row, Trial, Unit};
use crate::tally;
use crate::tasks::{ready, sized, small};

const TASKS: u64 = 100_000;
const BURST: u64 = 2_000_000;

/// Runs a timed row's contenders, and counts their allocations per task once they are warm.
fn allocations(name: &str, contenders: Vec<Contender>) -> Row {
    let count = |trial: &RefCell<Trial>, tasks| {
        let mut trial = trial.borrow_mut();
        trial(tasks / 10);
        let meter = Meter::start();
        trial(tasks);
        meter.allocations() / tasks as f64
    };
    let contenders = contenders
        .into_iter()
        .map(|timed| Contender::new(timed.name, move || RefCell::new(timed.prepare()), count));
    Row::new(format!("allocs/{name}"), contenders).counting(Unit::Allocations, TASKS)
}

/// Queues tasks behind blocked workers and lets them run. Returns the bytes that they took while
/// queued, and the bytes still held by the open pool afterwards.
fn backlog(intake: &dyn Intake, tasks: u64) -> (f64, f64) {
    let gate = intake.block(BASE);
    let expected = tally::expect(tasks);
    let meter = Meter::start();
    intake.feed(tasks);
    let queued = meter.bytes_gained();
    drop(gate);
    intake.drain(expected);
    settle();
    (queued, meter.bytes_gained())
}

fn queued(name: &str, entrants: Vec<Entrant>) -> Row {
    let each = |intake: &dyn Intake, tasks| backlog(intake, tasks).0 / tasks as f64;
    Row::new(format!("bytes/{name}"), all_running(entrants, each)).counting(Unit::Bytes, TASKS)
}

fn kept_after_a_burst() -> Row {
    let entrants = vec![
        unbounded::<pool_sync::Pool, _>(BASE, small),
        unbounded::<Channel, _>(BASE, small),
    ];
    let kept = |intake: &dyn Intake, tasks| backlog(intake, tasks).1;
    Row::new("bytes/kept", all_running(entrants, kept)).counting(Unit::Bytes, BURST)
}

/// Bytes gained per turn of a submit-and-cancel loop. No worker is free to clear up after it.
fn gained_by_cancelling() -> Row {
    let run = |pool: &pool_sync::Pool, turns| {
        let _gate = Gate::close(BASE, |job| pool.submit(job));
        let churn = |turns| (0..turns).for_each(|_| pool.spawn(small()).unwrap().cancel());
        churn(turns / 10);
        let meter = Meter::start();
        churn(turns);
        meter.bytes_gained() / turns as f64
    };
    let ours = Contender::new(OURS, || pool_sync::Pool::new(BASE), run);
    Row::new("bytes/cancelled", [ours]).counting(Unit::Bytes, 10 * TASKS)
}

/// Bytes per future that waits for a slot, beyond the future's own.
fn waiting_futures() -> Row {
    const OWN: usize = 24;
    fn overhead(tasks: u64, submit: impl Fn()) -> f64 {
        let meter = Meter::start();
        (0..tasks).for_each(|_| submit());
        meter.bytes_gained() / tasks as f64 - OWN as f64
    }
    let build = || runtime::runtime(BASE);
    let ours = Contender::new(OURS, build, |tokio, tasks| {
        let pool = runtime::Pool::new(1, tokio.handle().clone());
        pool.try_execute(pending::<()>()).unwrap();
        let bytes = overhead(tasks, || _ = pool.try_execute(ready::<OWN>()).unwrap());
        drop(pool.shutdown_now());
        bytes
    });
    let peer = Contender::new("spawn + Semaphore", build, |tokio, tasks| {
        let _context = tokio.enter();
        let no_permits = semaphore(0);
        overhead(tasks, || drop(spawn_then_acquire(no_permits, ready::<OWN>)))
    });
    Row::new("bytes/future", [ours, peer]).counting(Unit::Bytes, TASKS)
}

pub fn add(rows: &mut Vec<Row>) {
    rows.extend([
        allocations("8B", all_running(everyone(BASE, small), flood)),
        allocations("256B", all_running(everyone(BASE, sized::<256>), flood)),
        allocations("spawn", joins::many_handles()),
        allocations("future", futures::ready_futures()),
        queued("24B", everyone(BASE, sized::<24>)).at_most(48.0),
        queued("256B", everyone(BASE, sized::<256>)),
        waiting_futures().at_most(64.0),
        kept_after_a_burst().at_most(1024.0 * 1024.0),
        // A leak is at least a word a turn. A buffer caught at another point of its cycle is not.
        gained_by_cancelling().at_most(0.1),
    ]);
}
