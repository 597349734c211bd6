//! Keeping a worker out of a flood of tasks so small that it would only get in the way.

use std::sync::Arc;
use std::time::Duration;

use pool_core::{Next, Progress, WorkerId};

use crate::common::platform::{self, Instant, threshold};
use crate::common::{Job, Shared};
use crate::parker::{Deadline, Parker};
use crate::worker::Threads;

/// Tasks shorter than this take less time than handing the pool's state to another core and back.
const BRISK: Duration = Duration::from_nanos(200);

/// Fewer tasks than this say nothing about the pace.
const SAMPLE: u32 = 64;

/// A task that ends the flood by blocking holds up those behind it for one or two of these.
const NAP: Duration = Duration::from_micros(200);

/// What a worker saw when it last judged the others' pace.
pub(crate) struct Standby {
    completed: u64,
    at: Instant,
}

impl Standby {
    pub fn new(progress: Progress) -> Self {
        Self {
            completed: progress.completed,
            at: platform::now(),
        }
    }

    /// The worker has run `tasks` itself.
    pub fn discount(&mut self, tasks: u64) {
        self.completed += tasks;
    }

    /// Asks for a task on behalf of a worker that has been woken. While the others are brisk, it
    /// stands by first, and looks again after each nap.
    pub fn next(
        &mut self,
        pool: &Arc<Shared<Threads>>,
        worker: WorkerId,
        parker: &Parker,
    ) -> Next<Job<Threads>> {
        let mut core = pool.lock();
        if platform::CAN_NAP && core.can_stand_by(worker) && self.is_brisk(core.progress()) {
            core.stand_by(worker);
            drop(core);
            let progress = || pool.locks.core().cut_in().progress();
            while !parker.sleep(Deadline::after(Some(NAP))) && self.is_brisk(progress()) {}
            core = pool.lock();
        }
        let (next, effects) = core.next(worker);
        drop(core);
        pool.act(effects);
        next
    }

    fn is_brisk(&mut self, progress: Progress) -> bool {
        let tasks = progress.completed.saturating_sub(self.completed);
        if tasks < threshold(SAMPLE).into() {
            return false;
        }
        let before = std::mem::replace(self, Self::new(progress));
        let worked = (self.at - before.at).as_nanos() * progress.running.max(1) as u128;
        worked < BRISK.as_nanos() * u128::from(tasks)
    }
}
