//! Keeping a worker out of a flood of tasks so small that it would only get in the way.

use std::time::Duration;

use pool_core::{Progress, WorkerId};

use crate::common::platform::{self, Instant, threshold};
use crate::common::{Locked, Shared};
use crate::parker::{Deadline, Parker};
use crate::worker::Threads;

/// Tasks shorter than this take less time than handing the pool's state to another core and back.
const BRISK: Duration = Duration::from_nanos(200);

/// Fewer tasks than this say nothing about the pace.
const SAMPLE: u32 = 64;

/// A task that ends the flood by blocking holds up those behind it for one or two of these.
const NAP: Duration = Duration::from_micros(200);

/// What a worker saw when it last judged the others' pace.
pub(crate) struct Standby<'a> {
    pool: &'a Shared<Threads>,
    seen: Progress,
    searched: u32,
    at: Instant,
}

impl<'a> Standby<'a> {
    pub fn new(pool: &'a Shared<Threads>, progress: Progress) -> Self {
        Self {
            pool,
            seen: progress,
            searched: pool.runtime.lulls.searched(),
            at: platform::now(),
        }
    }

    /// The worker has run `tasks` itself.
    pub fn discount(&mut self, tasks: u64) {
        self.seen.completed += tasks;
    }

    /// Makes `worker` stand by if the others are brisk. If so, it must [nap](Self::nap).
    #[inline]
    pub fn begin(&mut self, core: &mut Locked<'_, Threads>, worker: WorkerId) -> bool {
        let begins =
            platform::CAN_NAP && core.can_stand_by(worker) && self.is_brisk(core.progress());
        if begins {
            self.pool.locks.close_inbox(core);
            core.stand_by(worker);
        }
        begins
    }

    /// Naps until it is woken, or the others are no longer brisk.
    pub fn nap(&mut self, parker: &Parker) {
        let pool = self.pool;
        let progress = || pool.locks.core().cut_in().progress();
        while !parker.sleep(Deadline::after(Some(NAP))) && self.is_brisk(progress()) {}
    }

    fn is_brisk(&mut self, progress: Progress) -> bool {
        let tasks = progress.since(&self.seen);
        if tasks < threshold(SAMPLE).into() {
            return false;
        }
        let before = std::mem::replace(self, Self::new(self.pool, progress));
        let searched = self.searched.wrapping_sub(before.searched);
        let awake = (self.at - before.at).as_nanos() * progress.running.max(1) as u128;
        awake < BRISK.as_nanos() * u128::from(tasks) + u128::from(searched)
    }
}
