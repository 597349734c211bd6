//! A worker between tasks: take the next, repool, or discard.

use crate::{
    AfterPanic, Call, Core, Effects, Outcome, Stage, Supply, Ticket, WorkerId, WorkerState,
};

/// What a worker does next.
#[derive(Clone, Debug)]
#[must_use]
pub enum Next<T> {
    /// Run this task, then call [`Core::finish`].
    Run(Ticket, T),
    /// Sleep until woken, then call [`Core::next`].
    Idle {
        /// Whether to call [`Core::expire`] instead if the keep-alive passes first.
        expires: bool,
    },
    /// Stop, then call [`Core::exit`].
    Leave,
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// Says how to wake `worker` when it is idle, or when [`abort`](Self::abort) finds it running.
    /// Returns the waker that this replaces.
    pub fn set_waker(&mut self, worker: WorkerId, waker: W) -> Option<W> {
        self.workers.get(worker).waker.replace(waker)
    }

    /// A worker asks for a task: it has just started, or has woken, with or without cause.
    pub fn next(&mut self, worker: WorkerId) -> (Next<T>, Effects<W>) {
        let next = match self.workers.get(worker).state {
            WorkerState::Leaving => Next::Leave,
            WorkerState::Idle => self.idle(),
            WorkerState::Starting | WorkerState::Warming => {
                self.supply = Supply::Fine;
                self.take_or_repool(worker)
            }
            WorkerState::Called | WorkerState::Standby | WorkerState::Searching => {
                self.take_or_repool(worker)
            }
            WorkerState::Running => panic!("a running worker must finish its task first"),
        };
        (next, self.effects())
    }

    /// A worker's keep-alive has passed. If it was called meanwhile, the call wins.
    pub fn expire(&mut self, worker: WorkerId) -> (Next<T>, Effects<W>) {
        if self.workers.get(worker).state == WorkerState::Idle && self.is_above_minimum() {
            self.workers.set(worker, WorkerState::Leaving);
        }
        self.next(worker)
    }

    /// A worker's task has ended. Counting it, freeing its slot and finding the worker its next
    /// place are one step, so no submitter sees a worker that is about to leave (P3, P13).
    pub fn finish(&mut self, worker: WorkerId, outcome: Outcome) -> (Next<T>, Effects<W>) {
        debug_assert_eq!(self.workers.get(worker).state, WorkerState::Running);
        self.count_run(worker, outcome);
        if self.workers.get(worker).condemned {
            return (Next::Leave, self.discard_condemned(worker));
        }
        let next = match self.take(self.can_keep_slot()) {
            Some((ticket, task)) => Next::Run(ticket, task),
            None => self.repool(worker),
        };
        (next, self.effects())
    }

    /// A guest that shared the slot of `host` has ended.
    pub fn finish_guest(&mut self, host: WorkerId, outcome: Outcome) -> Effects<W> {
        self.count_run(host, outcome);
        self.counters.guests += u64::from(outcome == Outcome::Completed);
        self.settle()
    }

    /// Makes `worker` leave when its task ends: the runtime is losing it.
    pub fn condemn(&mut self, worker: WorkerId) {
        self.workers.condemn(worker);
    }

    /// A leaving worker is gone. Returns its waker.
    pub fn exit(&mut self, worker: WorkerId) -> (Option<W>, Effects<W>) {
        (self.workers.remove(worker), self.effects())
    }

    #[inline]
    fn count_run(&mut self, worker: WorkerId, outcome: Outcome) {
        self.counters.count(outcome);
        if outcome == Outcome::Panicked && self.rules.after_panic == AfterPanic::DiscardWorker {
            self.condemn(worker);
        }
    }

    /// Whether a running worker may use its slot for a queued task: not if the limit has come down.
    #[inline]
    pub(crate) fn can_keep_slot(&self) -> bool {
        !self.paused && self.held_slots() <= self.rules.max_workers
    }

    /// Takes the older of the first ready task and, given a slot for it, the next queued one.
    #[inline(always)]
    pub(crate) fn take(&mut self, has_slot: bool) -> Option<(Ticket, T)> {
        let queued = if has_slot {
            self.queue.pop(self.rules.order, self.ready.oldest_key())
        } else {
            None
        };
        let (key, task) = match queued {
            Some(queued) => queued,
            None => self.ready.pop_oldest()?,
        };
        Some((Ticket(key), task))
    }

    fn take_or_repool(&mut self, worker: WorkerId) -> Next<T> {
        let Some((ticket, task)) = self.take(self.free_slots() != 0) else {
            return self.repool(worker);
        };
        self.workers.set(worker, WorkerState::Running);
        Next::Run(ticket, task)
    }

    /// Puts a worker with nothing to do on the idle stack, unless a discard rule applies.
    fn repool(&mut self, worker: WorkerId) -> Next<T> {
        self.workers.set(worker, WorkerState::Idle);
        let shut_down = !self.takes_own_tasks();
        if self.is_unwanted() || shut_down {
            self.workers.set(worker, WorkerState::Leaving);
            return Next::Leave;
        }
        // One that still searches ran out of tasks earlier, and so goes below (P4).
        if let Some(searcher) = self.workers.searcher() {
            self.workers.set(searcher, WorkerState::Idle);
            self.workers.set(worker, WorkerState::Idle);
        }
        self.idle()
    }

    /// Whether a worker with nothing to do is surplus, or expires at once.
    #[inline]
    pub(crate) fn is_unwanted(&self) -> bool {
        let surplus = self.workers.live() > self.rules.max_workers;
        surplus || (!self.rules.keep_alive && self.is_above_minimum())
    }

    fn idle(&self) -> Next<T> {
        Next::Idle {
            expires: self.is_above_minimum(),
        }
    }

    fn is_above_minimum(&self) -> bool {
        self.workers.live() > self.rules.min_workers
    }

    #[cold]
    fn discard_condemned(&mut self, worker: WorkerId) -> Effects<W> {
        self.workers.set(worker, WorkerState::Leaving);
        // The replacement goes first, or a worker that stands by would be called in its place. With
        // no worker left, a start for a task may be the one retry (P11), and so goes first.
        let is_open = self.stage == Stage::Open;
        let early = (is_open && self.workers.live() != 0).then(|| self.start_for_minimum());
        let mut effects = self.effects();
        if effects.call.is_none() && is_open {
            let start = early.unwrap_or_else(|| self.start_for_minimum());
            effects.call = start.map(Call::Start);
        }
        effects
    }
}
