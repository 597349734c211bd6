//! What holds between any two transitions.

use alloc::vec::Vec;

use crate::WorkerState::{Called, Idle, Leaving, Running, Searching, Standby, Starting, Warming};
use crate::{Condition, Core, Snapshot, Stage, Supply};

impl<T, W: Clone, H> Core<T, W, H> {
    /// Checks every invariant. Takes time in proportion to the state, so it is for tests.
    ///
    /// # Errors
    ///
    /// With the name of the first invariant that is broken.
    pub fn check(&self) -> Result<(), &'static str> {
        let view = self.snapshot();
        self.check_counts(&view)?;
        view.check()?;
        let asleep = !view.watchers.0.is_empty();
        require(
            !(asleep && self.holds(Condition::Ended)),
            "nobody watches a pool that has ended",
        )
    }

    fn check_counts(&self, view: &Snapshot) -> Result<(), &'static str> {
        let states = [
            Starting, Warming, Called, Standby, Searching, Running, Idle, Leaving,
        ];
        let counted = |state| self.workers.count(state) == view.workers_in(state);
        require(states.into_iter().all(counted), "worker counts are exact")?;
        let condemned = view.workers.iter().filter(|worker| worker.condemned);
        require(
            condemned.count() == self.workers.condemned(),
            "worker counts are exact",
        )?;
        require(
            (self.ready.len(), self.queue.len()) == (view.ready.len(), view.queued_tasks()),
            "task counts are exact",
        )
    }
}

impl Snapshot {
    /// Checks the invariants that need nothing but this view. They are worked out afresh, without
    /// the quantities that the transitions use.
    ///
    /// # Errors
    ///
    /// With the name of the first invariant that is broken.
    pub fn check(&self) -> Result<(), &'static str> {
        let queued = self.queued_tasks();
        let held = self.workers_in(Running) + self.ready.len();
        let limit = if self.paused {
            0
        } else {
            self.rules.max_workers
        };
        let free = limit.saturating_sub(held);
        let startable = self.ready.len() + queued.min(free);
        let live = self.workers.len() - self.workers_in(Leaving);
        let open = self.stage == Stage::Open;

        let mut tasks: Vec<_> = self.queued.iter().flatten().chain(&self.ready).collect();
        tasks.sort();
        require(
            tasks.is_sorted_by(|a, b| a < b),
            "each task is in one place",
        )?;

        let mut stack = self.idle.clone();
        stack.sort();
        let idle = self.workers.iter().filter(|worker| worker.state == Idle);
        require(
            idle.map(|worker| worker.id).eq(stack),
            "each idle worker is on the idle stack once, and no other is",
        )?;

        let standing = self.workers.iter().filter(|worker| worker.state == Standby);
        require(
            standing.map(|worker| worker.id).eq(self.standby),
            "at most one worker stands by, and the pool knows which",
        )?;
        let searching = self
            .workers
            .iter()
            .filter(|worker| worker.state == Searching);
        require(
            searching.map(|worker| worker.id).eq(self.searcher),
            "at most one worker searches, and the pool knows which",
        )?;
        let standing_by = self.standby.is_some();
        let on_its_way = self.workers_in(Starting) + self.workers_in(Called) != 0
            || self.searcher.is_some()
            || (standing_by && self.workers_in(Running) != 0);
        let cannot_start = self.supply != Supply::Fine && live != 0;
        let none_to_call = self.idle.is_empty()
            && !standing_by
            && (startable <= self.workers_in(Warming) || cannot_start);
        require(
            startable == 0 || on_its_way || none_to_call,
            "a worker is on its way while a task could start",
        )?;

        let room = self.rules.queue_capacity.saturating_sub(queued);
        let room = room.saturating_add(free.saturating_sub(queued));
        let (asleep, woken) = &self.submitters;
        require(
            asleep.is_empty() || (open && *woken >= room),
            "a submitter sleeps only while the pool is open and all room is spoken for",
        )?;

        require(
            self.idle.is_empty() || live <= self.rules.max_workers,
            "no surplus worker is idle",
        )?;
        let work_may_come = open || (self.stage == Stage::Draining && held + queued != 0);
        require(
            self.idle.is_empty() || work_may_come || startable != 0,
            "no worker is idle once no task can come",
        )?;
        require(open || !self.paused, "only an open pool is paused")?;
        require(
            self.stage != Stage::Aborted || (tasks.is_empty() && self.armed.is_empty()),
            "an aborted pool holds no task and no hook",
        )
    }

    fn workers_in(&self, state: crate::WorkerState) -> usize {
        self.workers
            .iter()
            .filter(|worker| worker.state == state)
            .count()
    }

    fn queued_tasks(&self) -> usize {
        self.queued.iter().map(Vec::len).sum()
    }
}

fn require(holds: bool, invariant: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(invariant) }
}
