//! What the targets for both runtimes share: the operations, and a ledger that judges the run.
//!
//! A runtime's schedule is not known in advance, so there is no reference to compare with. Each
//! task instead writes what happens to it in the ledger, which rejects what no promise allows.

mod answers;
mod compositions;
mod control;
mod ledger;
mod ops;
mod summary;
mod task;
mod world;

pub(crate) use answers::who_panicked;
pub(crate) use compositions::{MapCheck, Members};
pub(crate) use ledger::{Kind, Ledger, on_worker};
pub use ops::{Call, Flood, Form, GroupEnd, Job, MapKind, MapPlan, Op, Setup, Then};
pub(crate) use task::{Captures, Value, planned_panic};
pub(crate) use world::{Caller, World};

/// Applies to a builder the settings that both runtimes have. They share no trait.
macro_rules! configure {
    ($builder:expr, $ledger:expr) => {{
        let (rules, panics, reports) = ($ledger.rules, $ledger.clone(), $ledger.clone());
        let builder = $builder
            .max_workers(rules.max_workers)
            .queue_capacity(rules.queue_capacity)
            .order(rules.order)
            .when_full(rules.when_full)
            .after_panic(rules.after_panic)
            .on_panic(move |report| panics.note_panic(report));
        match $ledger.setup.reports {
            true => builder.on_task_end(move |report| reports.note_report(report)),
            false => builder,
        }
    }};
}

/// A task builder of either runtime, with the options of the task that owns these captures.
macro_rules! options {
    ($world:expr, $captures:expr) => {{
        let mut builder = $world.pool.task().priority($captures.job.priority);
        if $captures.job.hooked {
            builder = builder.on_interrupt($captures.hook());
        }
        match $world.ledger.setup.reports {
            true => builder.label($captures.id.to_string()),
            false => builder,
        }
    }};
}

pub(crate) use {configure, options};
