//! Keeping a new worker out of a flood of futures so small that it would only get in the way.
//!
//! A worker that finds more tasks than its own must have another on its way, in case one blocks its
//! thread (P3). Waking a thread for that one costs as much as dozens of small futures. If it stands
//! by instead of joining in, one wake-up serves for the whole flood.
//!
//! There is no timer, so it spins, and yields in between. Each task that another worker completes
//! pays for a few pauses, and nothing else does (P14).

use std::task::Waker;

use pool_core::WorkerId;
use pool_sync::common::Shared;
use pool_sync::common::platform::{self, threshold};

use crate::executor::Futures;

/// Tasks that take longer than this many pauses each pay for ever shorter spins.
const PAUSES_EACH: u32 = 12;

/// Fewer tasks than the first say nothing about the pace. The second bounds a spin, and so the delay
/// of the executor's other tasks, and of those behind a future that blocks.
const SAMPLE: u32 = 8;
const MOST: u32 = 64;

pub(crate) enum Standby {
    /// The worker has yet to decide. It was spawned on this thread.
    Undecided(usize),
    /// It stands by, and this many tasks pay for its next spin.
    Paid(u32),
}

impl Standby {
    pub fn new() -> Self {
        Self::Undecided(platform::thread_key())
    }

    /// Spins once if the others are brisk. Returns whether they still are. If so, `worker` must yield
    /// and call this again, and if not, it must ask for a task.
    pub fn spin(&mut self, pool: &Shared<Futures>, worker: WorkerId) -> bool {
        let tasks = match *self {
            // Its spawner would be kept from going on.
            Self::Undecided(spawner) if spawner == platform::thread_key() => None,
            Self::Undecided(_) => begin(pool, worker),
            Self::Paid(tasks) => Some(tasks),
        };
        // What ends while the worker has yielded may have run on this very thread.
        let paid = tasks.and_then(|tasks| {
            let progress = || pool.locks.core().cut_in().progress();
            let before = progress();
            platform::spin_until(PAUSES_EACH * tasks, || false);
            let after = progress();
            sample(after.since(&before), after.running)
        });
        paid.map(|tasks| *self = Self::Paid(tasks)).is_some()
    }
}

/// Makes `worker` stand by if enough tasks have ended since it was sent for.
fn begin(pool: &Shared<Futures>, worker: WorkerId) -> Option<u32> {
    let mut core = pool.locks.core().cut_in();
    let tasks = sample(core.completed_since_start(worker), core.progress().running)
        .filter(|_| core.can_stand_by(worker))?;
    pool.locks.close_inbox(&mut core);
    // It is never away for longer than a spin and a yield.
    core.set_waker(worker, Waker::noop().clone());
    core.stand_by(worker);
    Some(tasks)
}

/// The tasks that each running worker has completed, if they are enough to go by.
fn sample(completed: u64, running: usize) -> Option<u32> {
    let each = (completed / running.max(1) as u64).min(MOST.into()) as u32;
    (each >= threshold(SAMPLE)).then_some(each)
}
