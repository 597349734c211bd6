//! Pools that are not kept busy: bursts, a trickle, and a pool used once.

use std::mem;
use std::rc::Rc;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};

use super::{BASE, batches, goal_sizes};
use crate::intake::{Entrant, Intake, all_running, everyone};
use crate::measure::quantile;
use crate::row::{Contender, Row, Size, per_task, time};
use crate::tally;
use crate::tasks::{Job, Work, small};

const BURST: u64 = 100;
/// Long enough between tasks that a worker does better to sleep than to spin.
const TRICKLE: Work = Work::Sleep(100);
/// Short enough that spinning pays.
const STEADY: Work = Work::Compute(5);

/// Time per task when each burst is awaited before the next is sent.
fn bursts(intake: &dyn Intake, tasks: u64) -> f64 {
    let send = || batches(tasks, BURST).for_each(|burst| intake.run(burst.end - burst.start));
    per_task(time(send), tasks)
}

/// The CPU time of all threads per task, less what the producer's own sleeps cost.
fn trickle_cpu(intake: &dyn Intake, tasks: u64) -> f64 {
    let expected = tally::expect(tasks);
    let mut sleeping = Duration::ZERO;
    let start = ProcessTime::now();
    for _ in 0..tasks {
        intake.feed(1);
        let before = ThreadTime::now();
        TRICKLE.run();
        sleeping += before.elapsed();
    }
    expected.wait();
    per_task(start.elapsed().saturating_sub(sleeping), tasks)
}

static DELAYS: Mutex<Vec<f64>> = Mutex::new(Vec::new());

/// A task that records how long after its making it started.
fn stamped() -> impl Job {
    let submitted = Instant::now();
    move || {
        let delay = submitted.elapsed();
        DELAYS.lock().unwrap().push(delay.as_nanos() as f64);
        tally::tick();
    }
}

/// Submit-to-start delay. The producer keeps its pace whether or not the pool keeps up.
fn latency(intake: &dyn Intake, tasks: u64, gap: Work, share: f64) -> f64 {
    DELAYS.lock().unwrap().reserve(tasks as usize);
    let expected = tally::expect(tasks);
    for _ in 0..tasks {
        intake.feed(1);
        gap.run();
    }
    expected.wait();
    quantile(&mut mem::take(&mut *DELAYS.lock().unwrap()), share)
}

/// Time to build a pool, run one task and drop the pool. Ours and tokio's wait for their threads
/// to end; the others do not.
fn used_once(Entrant { name, build }: Entrant) -> Contender {
    let build = Rc::new(build);
    Contender::new(
        name,
        move || build.clone(),
        |build, pools| {
            let cycle = |_| _ = build().mark().wait();
            per_task(time(|| (0..pools).for_each(cycle)), pools)
        },
    )
}

pub fn add(rows: &mut Vec<Row>) {
    rows.extend(goal_sizes().map(|w| {
        let contenders = all_running(everyone(w, small), bursts);
        Row::new(format!("burst/{BURST}/{w}w"), contenders).sized(Size::Steps(BURST))
    }));
    rows.extend(goal_sizes().map(|w| {
        let contenders = all_running(everyone(w, small), trickle_cpu);
        Row::new(format!("trickle/cpu/{w}w"), contenders).ratio(0.8)
    }));
    for (pace, gap) in [("idle", TRICKLE), ("steady", STEADY)] {
        for (rank, share, stretch) in [("p50", 0.5, 1), ("p99", 0.99, 2)] {
            let workload = move |intake: &dyn Intake, tasks| latency(intake, tasks, gap, share);
            let contenders = all_running(everyone(BASE, stamped), workload);
            rows.push(
                Row::new(format!("latency/{pace}/{rank}/{BASE}w"), contenders).stretched(stretch),
            );
        }
    }
    let contenders = everyone(BASE, small).into_iter().map(used_once);
    rows.push(Row::new(format!("lifecycle/{BASE}w"), contenders));
}
