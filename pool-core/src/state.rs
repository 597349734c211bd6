//! The state, and the quantities that the rules derive from it.

use alloc::collections::BTreeMap;

use crate::queue::Queue;
use crate::stats::Counters;
use crate::waiters::Waiters;
use crate::workers::Workers;
use crate::{InvalidLimit, Lane, Rules, Stage, Stats, Supply, WorkerState};

/// Names an accepted task. Tickets rise in order of acceptance and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub(crate) u64);

impl Ticket {
    /// Whether no task was accepted between `earlier` and this one.
    #[inline]
    pub fn follows(self, earlier: Self) -> bool {
        self.0 == earlier.0 + 1
    }

    /// The ticket of the task that was accepted `count` before this one.
    #[must_use]
    pub fn before(self, count: u64) -> Self {
        Self(self.0 - count)
    }
}

/// A pool's whole state, over tasks `T`, wakers `W` and interrupt hooks `H`.
///
/// The only waker that the core clones is that of an idle worker.
#[derive(Clone, Debug)]
pub struct Core<T, W, H> {
    pub(crate) rules: Rules,
    pub(crate) stage: Stage,
    pub(crate) paused: bool,
    pub(crate) supply: Supply,
    /// The queue goes on in an [`Inbox`](crate::Inbox).
    pub(crate) inbox_open: bool,
    pub(crate) next_ticket: u64,
    /// Tasks that hold a slot and have not been picked up.
    pub(crate) ready: Lane<T>,
    pub(crate) queue: Queue<T>,
    /// Guests, and removed tasks whose captures are still being dropped.
    pub(crate) loose: usize,
    pub(crate) workers: Workers<W>,
    /// Those who wait for room.
    pub(crate) submitters: Waiters<W>,
    /// Those who wait for a [`Condition`](crate::Condition).
    pub(crate) watchers: Waiters<W>,
    /// A hook leaves this map once, so it fires at most once (P7).
    pub(crate) hooks: BTreeMap<Ticket, H>,
    pub(crate) counters: Counters,
}

impl<T, W, H> Core<T, W, H> {
    /// An open pool with no workers. Allocates nothing.
    ///
    /// # Errors
    ///
    /// If the maximum is zero or below the minimum.
    pub fn new(rules: Rules) -> Result<Self, InvalidLimit> {
        Ok(Self {
            rules: rules.validated()?,
            stage: Stage::Open,
            paused: false,
            supply: Supply::Fine,
            inbox_open: false,
            next_ticket: 0,
            ready: Lane::default(),
            queue: Queue::new(),
            loose: 0,
            workers: Workers::new(),
            submitters: Waiters::new(),
            watchers: Waiters::new(),
            hooks: BTreeMap::new(),
            counters: Counters::default(),
        })
    }

    /// How far shutdown has come.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// The pool's figures.
    pub fn stats(&self) -> Stats {
        debug_assert!(!self.inbox_open);
        Stats {
            workers: self.workers.live(),
            running: self.held_slots(),
            queued: self.queue.len(),
            waiting_submitters: self.submitters.len(),
            max_workers: self.rules.max_workers,
            completed: self.counters.completed,
            panicked: self.counters.panicked,
            cancelled: self.counters.cancelled,
            rejected: self.counters.rejected,
            workers_started: self.counters.starts - self.counters.failed_starts,
        }
    }

    #[inline]
    pub(crate) fn held_slots(&self) -> usize {
        self.workers.count(WorkerState::Running) + self.ready.len()
    }

    /// Slots that a task may take now.
    #[inline]
    pub(crate) fn free_slots(&self) -> usize {
        if self.paused {
            return 0;
        }
        self.rules.max_workers.saturating_sub(self.held_slots())
    }

    /// Slots left once every queued task has one: a newcomer that takes one delays nobody.
    #[inline]
    pub(crate) fn spare_slots(&self) -> usize {
        self.free_slots().saturating_sub(self.queue.len())
    }

    /// How many more submissions would be accepted.
    #[inline]
    pub(crate) fn room(&self) -> usize {
        let in_queue = self.rules.queue_capacity.saturating_sub(self.queue.len());
        in_queue.saturating_add(self.spare_slots())
    }

    /// Tasks that lack only a worker.
    #[inline]
    pub(crate) fn startable(&self) -> usize {
        self.ready.len() + self.queue.len().min(self.free_slots())
    }

    /// Whether no task is queued, ready or running.
    #[inline]
    pub(crate) fn is_drained(&self) -> bool {
        self.held_slots() == 0 && self.queue.len() == 0
    }

    /// Whether the pool's own tasks may still submit.
    #[inline]
    pub(crate) fn takes_own_tasks(&self) -> bool {
        match self.stage {
            Stage::Open => true,
            Stage::Draining => !self.is_drained(),
            Stage::Closed | Stage::Aborted => false,
        }
    }
}
