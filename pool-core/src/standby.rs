//! A worker that was sent for, and leaves the tasks to those that are running for a short time.
//!
//! While any worker runs, the one that stands by counts as on its way, so no other is called. It
//! must come back to [`Core::next`] unasked, since the running tasks may never end (P3).

use crate::{Core, Lane, Supply, Ticket, WorkerId, WorkerState};

/// How the running workers are getting on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Tasks that have run and returned, but for guests, whose end does not move the queue.
    pub completed: u64,
    /// Workers that have a task.
    pub running: usize,
    /// Tasks in the queue, less those in the inbox.
    pub queued: usize,
    /// The task that has waited longest, but for those in the inbox.
    pub oldest: Option<Ticket>,
    /// Tasks that were cancelled or discarded so far.
    pub cancelled: u64,
}

impl Progress {
    /// The tasks completed since `before`, or none unless the oldest that waited then is known to have
    /// started. Otherwise nothing says that the running workers will ever come to those they pass over.
    #[inline]
    pub fn since(&self, before: &Self) -> u64 {
        let may_not_have_run = self.oldest == before.oldest || self.cancelled != before.cancelled;
        match before.oldest.is_some() && may_not_have_run {
            true => 0,
            false => self.completed.saturating_sub(before.completed),
        }
    }
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// What a runtime needs for its guesses. Unlike [`stats`](Self::stats), it may be asked for
    /// while the inbox is open.
    #[inline]
    pub fn progress(&self) -> Progress {
        let lanes = self.queue.lanes().iter().chain([&self.ready]);
        Progress {
            completed: self.counters.completed - self.counters.guests,
            running: self.workers.count(WorkerState::Running),
            queued: self.queue.len(),
            oldest: lanes.filter_map(Lane::oldest_key).min().map(Ticket),
            cancelled: self.counters.cancelled,
        }
    }

    /// Whether any worker runs, searches or is on its way. It too may be asked at any time.
    pub fn is_astir(&self) -> bool {
        self.workers.count(WorkerState::Running) + self.workers.on_their_way() != 0
    }

    /// How many tasks have been [completed](Progress::completed) since the start of `worker` was
    /// ordered. It too may be asked at any time.
    pub fn completed_since_start(&self, worker: WorkerId) -> u64 {
        self.progress().completed - self.workers.completed_before(worker)
    }

    /// Whether `worker` has been called or searches, another is running or searching, and none
    /// stands by. Where no worker ever idles, being started counts as being called.
    #[inline]
    pub fn can_stand_by(&self, worker: WorkerId) -> bool {
        let other_searches = self.workers.searcher().is_some_and(|other| other != worker);
        (self.workers.count(WorkerState::Running) != 0 || other_searches)
            && self.workers.standby().is_none()
            && match self.workers.state(worker) {
                WorkerState::Called | WorkerState::Searching => true,
                WorkerState::Starting => self.never_idles(),
                _ => false,
            }
    }

    /// Lets a worker that [can](Self::can_stand_by), and has set its waker, stay away for a short
    /// time. Has no effects. The worker is woken early if it is needed when none is running or idle,
    /// and no other is started for that.
    pub fn stand_by(&mut self, worker: WorkerId) {
        debug_assert!(self.can_stand_by(worker));
        if self.workers.state(worker) == WorkerState::Starting {
            self.supply = Supply::Fine;
        }
        self.workers.set(worker, WorkerState::Standby);
    }

    /// The worker that stands by, unless a new one can take the task. Where no worker ever idles,
    /// that one starts where the tasks come from, and need not send for a second.
    pub(crate) fn standby_to_call(&self) -> Option<WorkerId> {
        let stays = self.never_idles()
            && self.supply == Supply::Fine
            && self.workers.count(WorkerState::Warming) == 0
            && self.workers.live() < self.rules.max_workers;
        self.workers.standby().filter(|_| !stays)
    }

    /// Whether every worker leaves as soon as it finds no task.
    fn never_idles(&self) -> bool {
        !self.rules.keep_alive && self.rules.min_workers == 0
    }
}
