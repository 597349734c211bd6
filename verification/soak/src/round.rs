//! One round: start the drivers, disturb the pool, end it under load, and audit it.
//!
//! The runtimes name their methods alike, so this file and `driver.rs` are compiled once for each.
//! The parent module supplies the types and the few operations that differ.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use fastrand::Rng;

use super::driver::Driver;
use super::{Builder, Pool, shutdown_impatiently, wait};
use crate::ledger::{Ledger, OUTSIDE, Totals};
use crate::plan::{Ending, Plan, any_limit, one_in};

const TICK: Duration = Duration::from_micros(200);

pub fn run(plan: Plan, builder: Builder) -> Totals {
    let ledger = Ledger::new(plan);
    let pool = build(builder, &ledger);
    let handle = pool.handle();
    let mut rng = Rng::with_seed(!plan.seed);
    thread::scope(|threads| {
        for _ in 0..plan.drivers {
            let driver = Driver::new(pool.handle(), ledger.clone(), rng.fork());
            threads.spawn(|| driver.run());
        }
        disturb(&pool, &ledger, &mut rng);
        thread::scope(|endings| {
            for ending in plan.endings {
                let pool = &pool;
                endings.spawn(move || end(pool, ending));
            }
        });
        drop(pool);
    });
    wait(handle.wait_idle());
    let totals = ledger.audit(handle.stats());
    assert_eq!(Arc::strong_count(&ledger), 1, "a task or a hook was leaked");
    while handle.stats().workers != 0 {
        thread::sleep(TICK);
    }
    totals
}

fn build(builder: Builder, ledger: &Ledger) -> Pool {
    let plan = &ledger.plan;
    let mut builder = builder
        .max_workers(plan.max_workers)
        .queue_capacity(plan.queue_capacity)
        .order(plan.order)
        .when_full(plan.when_full)
        .after_panic(plan.after_panic);
    if plan.reports {
        let reports = ledger.reports.clone();
        builder = builder.on_task_end(move |_| _ = reports.fetch_add(1, Relaxed));
    }
    builder.build().unwrap()
}

/// Resizes and pauses the pool until it is time to end it. It may be left paused.
fn disturb(pool: &Pool, ledger: &Ledger, rng: &mut Rng) {
    let plan = &ledger.plan;
    let (mut limit, mut allowed) = (plan.max_workers, plan.max_workers);
    while ledger.made() < plan.ends_at {
        pool.resume();
        thread::sleep(TICK);
        if plan.resizes && one_in(rng, 4) {
            limit = any_limit(rng);
            allowed = allowed.max(limit);
            ledger.allow(allowed);
            pool.set_max_workers(limit).unwrap();
            watch_slots(pool, plan, limit + 1);
        }
        let stats = pool.stats();
        assert!(
            stats.running <= allowed && stats.max_workers == limit,
            "{stats:?}"
        );
        // A lowered limit binds from the first moment that it is met.
        if stats.running <= limit {
            allowed = limit;
            ledger.allow(allowed);
        }
        if plan.pauses && one_in(rng, 8) {
            pool.pause();
            watch_slots(pool, plan, 0);
        }
    }
}

/// Checks for a moment that no slot is given out or reused while `threshold` or more are held (P2).
fn watch_slots(pool: &Pool, plan: &Plan, threshold: usize) {
    let before = pool.stats();
    thread::sleep(TICK);
    let after = pool.stats();
    let ran = after.completed + after.panicked - before.completed - before.panicked;
    let freed = if plan.nests { 0 } else { ran as usize };
    assert!(
        after.running < threshold || after.running + freed <= before.running,
        "a task got a slot between {before:?} and {after:?}"
    );
}

fn end(pool: &Pool, ending: Ending) {
    OUTSIDE.set(true);
    match ending {
        Ending::Shutdown => {
            let stats = wait(pool.shutdown());
            assert_eq!((stats.workers, stats.running, stats.queued), (0, 0, 0));
        }
        Ending::Impatient => shutdown_impatiently(pool),
        Ending::Close => pool.close(),
        Ending::Now => {
            for unrun in pool.shutdown_now().into_iter().step_by(2) {
                wait(unrun.run());
            }
        }
        Ending::Drop => return,
    }
    assert!(pool.is_closed());
}
