//! A called worker that leaves the tasks to those that are running, for a short time.
//!
//! While any worker runs, the one that stands by counts as on its way, so no other is called. It
//! must come back to [`Core::next`] unasked, since the running tasks may never end (P3).

use crate::{Core, WorkerId, WorkerState};

/// How the running workers are getting on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Tasks that have run and returned, but for guests, whose end does not move the queue.
    pub completed: u64,
    /// Workers that have a task.
    pub running: usize,
    /// Tasks in the queue, less those in the inbox.
    pub queued: usize,
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// What a runtime needs for its guesses. Unlike [`stats`](Self::stats), it may be asked for
    /// while the inbox is open.
    #[inline]
    pub fn progress(&self) -> Progress {
        Progress {
            completed: self.counters.completed - self.counters.guests,
            running: self.workers.count(WorkerState::Running),
            queued: self.queue.len(),
        }
    }

    /// Whether any worker runs, searches or is on its way. It too may be asked at any time.
    pub fn is_astir(&self) -> bool {
        self.workers.count(WorkerState::Running) + self.workers.on_their_way() != 0
    }

    /// Whether `worker` has been called or searches, another is running or searching, and none
    /// stands by.
    #[inline]
    pub fn can_stand_by(&self, worker: WorkerId) -> bool {
        let other_searches = self.workers.searcher().is_some_and(|other| other != worker);
        (self.workers.count(WorkerState::Running) != 0 || other_searches)
            && self.workers.standby().is_none()
            && matches!(
                self.workers.state(worker),
                WorkerState::Called | WorkerState::Searching
            )
    }

    /// Lets a worker that [can](Self::can_stand_by) sleep for a short time. Has no effects. The
    /// worker is woken early if it is needed when none is running or idle.
    pub fn stand_by(&mut self, worker: WorkerId) {
        debug_assert!(self.can_stand_by(worker));
        self.workers.set(worker, WorkerState::Standby);
    }
}
