//! Who must be woken or started after a transition.
//!
//! No transition decides this for itself. Each ends in [`Core::effects`], which looks only at the
//! new state, so there is no path on which a wake-up can be forgotten (P3).

use alloc::vec::Vec;

use crate::{Core, Stage, Start, WorkerId, WorkerState};

/// What the runtime must do once it has released its lock.
#[derive(Clone, Debug)]
#[must_use = "a dropped effect is a lost wake-up"]
pub struct Effects<W> {
    /// The worker to send for.
    pub call: Option<Call<W>>,
    /// Others to wake: submitters, watchers, and workers that are discarded or interrupted.
    pub wake: Vec<W>,
}

/// How to get a worker for a task that lacks one.
#[derive(Clone, Debug)]
pub enum Call<W> {
    /// Wake this idle worker.
    Wake(W),
    /// Start a new one.
    Start(Start),
}

impl<W> Effects<W> {
    /// Whether there is nothing to do.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.call.is_none() && self.wake.is_empty()
    }
}

impl<T, W: Clone, H> Core<T, W, H> {
    #[inline]
    pub(crate) fn effects(&mut self) -> Effects<W> {
        debug_assert!(match self.inbox_open {
            true => self.free_slots() == 0,
            false => self.queue.fed() == 0,
        });
        let call = if self.workers.on_their_way() == 0 && self.startable() != 0 {
            self.call_worker()
        } else {
            None
        };
        let mut wake = Vec::new();
        if self.stage != Stage::Open
            || !self.submitters.asleep.is_empty()
            || (!self.watchers.asleep.is_empty() && self.is_drained())
        {
            self.wake_others(&mut wake);
        }
        Effects { call, wake }
    }

    /// Sends for one more worker than is on its way, if there is a task for it.
    ///
    /// Workers call each other one at a time, which is enough while tasks end quickly. A runtime
    /// that sees a task wait uses this to fill many slots in few steps.
    pub fn reinforce(&mut self) -> Effects<W> {
        let call = self.lacks_workers().then(|| self.call_worker());
        Effects {
            call: call.flatten(),
            wake: Vec::new(),
        }
    }

    /// Whether more tasks could start than workers are coming for.
    pub fn lacks_workers(&self) -> bool {
        self.startable() > self.workers.on_their_way() + self.workers.count(WorkerState::Warming)
    }

    /// The most recently idle worker goes first, so that the surplus expires (P4).
    fn call_worker(&mut self) -> Option<Call<W>> {
        if let Some(worker) = self
            .workers
            .newest_idle()
            .or_else(|| self.standby_to_call())
        {
            return Some(Call::Wake(self.rouse(worker, WorkerState::Called)));
        }
        if self.startable() > self.workers.count(WorkerState::Warming) {
            return self.try_start().map(Call::Start);
        }
        None
    }

    fn wake_others(&mut self, wake: &mut Vec<W>) {
        // Each woken submitter has room set aside. Closing wakes all, to be refused (P6).
        while (self.stage != Stage::Open || self.submitters.woken < self.room())
            && let Some(waker) = self.submitters.wake_first()
        {
            wake.push(waker);
        }
        if !self.takes_own_tasks() && self.startable() == 0 {
            self.discard_idle_above(0, wake);
        }
        if self.is_drained() {
            self.watchers.wake_all(wake);
        }
    }

    /// Discards idle workers, longest idle first, while more than `limit` workers are live.
    pub(crate) fn discard_idle_above(&mut self, limit: usize, wake: &mut Vec<W>) {
        while self.workers.live() > limit
            && let Some(worker) = self.workers.oldest_idle()
        {
            wake.push(self.rouse(worker, WorkerState::Leaving));
        }
    }

    fn rouse(&mut self, worker: WorkerId, state: WorkerState) -> W {
        self.workers.set(worker, state);
        let waker = self.workers.get(worker).waker.clone();
        waker.expect("a worker sets its waker before it can go idle")
    }
}
