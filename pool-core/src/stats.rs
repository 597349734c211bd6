//! How tasks end, and the counts of it.

/// How an accepted task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It ran and returned.
    Completed,
    /// It ran and panicked.
    Panicked,
    /// It was cancelled before it started or, if a future, before it completed.
    Cancelled,
    /// A newer task took its place under [`WhenFull::DiscardOldest`](crate::WhenFull).
    Discarded,
    /// `shutdown_now` took it out of the queue.
    HandedBack,
    /// No worker could be started for it, or the executor dropped its worker.
    NoWorker,
}

/// A pool's figures, all from one instant.
///
/// Once the pool is idle, `completed + panicked + cancelled` is the number of tasks accepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Stats {
    /// Workers that are starting, idle or running.
    pub workers: usize,
    /// Tasks that hold a slot, including those that a worker is about to pick up.
    pub running: usize,
    /// Tasks that wait for a slot.
    pub queued: usize,
    /// Submitters that wait for room in the queue.
    pub waiting_submitters: usize,
    /// The current limit on running tasks.
    pub max_workers: usize,
    /// Tasks that ran and returned.
    pub completed: u64,
    /// Tasks that ran and panicked.
    pub panicked: u64,
    /// Accepted tasks with any other [`Outcome`].
    pub cancelled: u64,
    /// Submissions that were refused.
    pub rejected: u64,
    /// Workers started so far, less those whose start failed.
    pub workers_started: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Counters {
    pub completed: u64,
    /// Those of `completed` that were guests.
    pub guests: u64,
    pub panicked: u64,
    pub cancelled: u64,
    pub rejected: u64,
    pub starts: u64,
    pub failed_starts: u64,
}

impl Counters {
    #[inline]
    pub fn count(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Completed => self.completed += 1,
            Outcome::Panicked => self.panicked += 1,
            _ => self.cancelled += 1,
        }
    }
}
