//! What a round needs in order to run on `pool-sync`.

#![allow(
    clippy::duplicate_mod,
    reason = "`round` and `driver` serve both runtimes"
)]
#![allow(
    clippy::unit_arg,
    reason = "`wait` takes what is a future on the other runtime"
)]

#[path = "driver.rs"]
mod driver;
#[path = "round.rs"]
mod round;

use std::convert::{identity as items, identity as wait};
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use pool_sync::{Builder, Handle, JoinError, JoinHandle, Pool};

use crate::ledger::{Job, Totals};
use crate::plan::Plan;
use driver::Driver;

const MOMENT: Duration = Duration::from_micros(30);

pub fn round(plan: Plan) -> Totals {
    let mut builder = Pool::builder().keep_alive(plan.keep_alive);
    if plan.failing_starts {
        // Two in a row fail, so that the one restart fails too.
        builder = builder.on_worker_start(|number| {
            if matches!(number % 7, 1 | 3 | 4) {
                resume_unwind(Box::new("intended"));
            }
        });
    }
    round::run(plan, builder.min_workers(plan.min_workers))
}

fn task<const PADDING: usize>(job: Job) -> impl FnOnce() -> u32 + Send {
    let padding = [job.id as u8; PADDING];
    move || {
        let intact = black_box(&padding)
            .last()
            .is_none_or(|&byte| byte == job.id as u8);
        assert!(intact, "a capture was overwritten");
        map_item(job)
    }
}

fn map_item(job: Job) -> u32 {
    let _at_work = job.begin();
    if job.yields() {
        thread::yield_now();
    }
    while job.is_held() {
        thread::sleep(MOMENT);
    }
    job.end()
}

fn parent(pool: Handle, job: Job, children: Vec<Job>) -> impl FnOnce() -> u32 + Send {
    move || {
        let ledger = &job.ledger;
        drop(job.begin());
        let spawn = |child: Job| (child.id, pool.spawn(task::<0>(child)));
        for (id, answer) in Vec::from_iter(children.into_iter().map(spawn)) {
            ledger.note_answer(id, answer.as_ref().err().map(|rejected| rejected.reason()));
            if let (Ok(child), true) = (answer, id % 4 != 0) {
                ledger.check_child(id, &child.join());
            }
        }
        let _at_work = job.resume();
        job.end()
    }
}

fn join(handle: JoinHandle<u32>, rng: &mut Rng) -> Result<u32, JoinError> {
    match rng.u32(..4) {
        0 => futures_lite::future::block_on(handle),
        1 => handle.join_timeout(MOMENT).unwrap_or_else(JoinHandle::join),
        _ => handle.join(),
    }
}

fn results(map: impl Iterator<Item = u32>, wanted: usize) -> Vec<u32> {
    map.take(wanted).collect()
}

fn shutdown_impatiently(pool: &Pool) {
    _ = pool.shutdown_timeout(MOMENT);
}

/// A submission with a time limit, or a scope, from outside or from a task.
fn own_operation(driver: &mut Driver) {
    if !driver.ledger.plan.composes || driver.rng.bool() {
        let job = driver.job();
        let id = job.id;
        let answer = driver
            .pool
            .task()
            .wait_at_most(MOMENT)
            .spawn(task::<0>(job));
        return driver.hold(id, answer);
    }
    let (mut jobs, panics) = driver.offered_jobs();
    let (pool, way) = (driver.pool.clone(), driver.rng.u32(..3));
    if driver.rng.bool() || panics || !driver.ledger.plan.nests {
        return scope(&pool, jobs, panics, way);
    }
    let host = jobs.remove(0);
    let hosted = move || {
        drop(host.begin());
        scope(&pool, jobs, false, way);
        host.end()
    };
    drop(driver.pool.execute(hosted));
}

fn scope(pool: &Handle, jobs: Vec<Job>, panics: bool, way: u32) {
    let Some(ledger) = jobs.first().map(|job| job.ledger.clone()) else {
        return;
    };
    let ids = Vec::from_iter(jobs.iter().map(|job| job.id));
    let mut outputs = vec![None; ids.len()];
    let work = |(job, output): (Job, &mut Option<u32>)| *output = Some(map_item(job));
    let ended = catch_unwind(AssertUnwindSafe(|| {
        pool.scope(|scope| {
            let mut pairs = jobs.into_iter().zip(&mut outputs);
            match way {
                0 if !panics => scope
                    .map_init(pairs, || (), move |(), pair| work(pair))
                    .for_each(drop),
                1 => {
                    let first = pairs.next().unwrap();
                    let spawner = scope.spawn(move || {
                        pairs.for_each(|pair| scope.execute(move || work(pair)));
                        work(first);
                    });
                    if let Err(error) = spawner.join() {
                        resume_unwind(error.into_panic());
                    }
                }
                _ => pairs.for_each(|pair| drop(scope.spawn(move || work(pair)))),
            }
        })
    }));
    assert_eq!(ended.is_err(), panics, "a scope hid a panic or made one up");
    ids.iter().for_each(|&id| ledger.check_over(id));
    let written = outputs
        .into_iter()
        .zip(&ids)
        .filter(|(output, id)| *output == Some(**id));
    assert_eq!(written.count(), ids.len() - usize::from(panics));
}
