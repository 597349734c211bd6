//! Starting workers, and what happens when a start fails (P11).

use alloc::vec::Vec;

use crate::{Core, Effects, Mode, Removed, Ticket, WorkerId, WorkerState};

/// An order to start a worker. The worker answers with [`Core::next`], or the runtime with
/// [`Core::start_failed`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Start {
    /// The worker's name in the core.
    pub worker: WorkerId,
    /// How many starts were ordered before this one.
    pub number: u64,
}

/// Whether workers can be started, as far as the pool knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Supply {
    /// Workers start on demand.
    Fine,
    /// A start failed. While any worker lives, the next attempt waits for new demand.
    Failed,
    /// No worker was left, and the one restart is under way.
    Retrying,
}

/// The consequences of a failed start.
#[derive(Clone, Debug)]
#[must_use]
pub struct FailedStart<T, H> {
    /// The submitter's own task, which now counts as refused.
    pub refused: Option<(T, Option<H>)>,
    /// Tasks that no worker is left for, to be resolved with the cause.
    pub stranded: Vec<Removed<T, H>>,
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// Orders one more worker if fewer than the minimum are live.
    pub fn start_for_minimum(&mut self) -> Option<Start> {
        (self.workers.live() < self.rules.min_workers).then(|| self.start())
    }

    /// A starting worker is about to run its start hook.
    pub fn warm_up(&mut self, worker: WorkerId) -> Effects<W> {
        self.workers.set(worker, WorkerState::Warming);
        self.effects()
    }

    /// A worker could not be started, its start hook failed, or it was lost before it had asked for a
    /// task. It is now leaving.
    ///
    /// `submitter` is the submission that ordered the start, if its caller has yet to be answered.
    /// That task comes back when no worker is left to take it, or when it must not wait for one:
    /// its mode forbids that, or more would be waiting than the queue's capacity.
    pub fn start_failed(
        &mut self,
        worker: WorkerId,
        submitter: Option<(Ticket, Mode)>,
    ) -> (FailedStart<T, H>, Effects<W>) {
        self.workers.set(worker, WorkerState::Leaving);
        self.counters.failed_starts += 1;
        let none_left = self.workers.live() == 0;

        let overflows = self.ready.len() + self.queue.len() > self.rules.queue_capacity;
        let refused = submitter
            .filter(|&(_, mode)| none_left || overflows || mode == Mode::Start)
            .and_then(|(ticket, _)| Some((self.withdraw(ticket)?, self.disarm(ticket))));
        self.counters.rejected += u64::from(refused.is_some());

        let mut stranded = Vec::new();
        if none_left && self.supply == Supply::Retrying {
            stranded = self.remove_all();
        }
        self.supply = Supply::Failed;
        let mut effects = self.effects();
        self.watchers.wake_all(&mut effects.wake);
        (FailedStart { refused, stranded }, effects)
    }

    /// New demand is a reason to try again after a failed start. Nothing else is, so a lasting
    /// fault causes no loop.
    #[inline]
    pub(crate) fn allow_starts(&mut self) {
        if self.supply == Supply::Failed {
            self.supply = Supply::Fine;
        }
    }

    pub(crate) fn try_start(&mut self) -> Option<Start> {
        if self.supply != Supply::Fine {
            if self.workers.live() != 0 {
                return None;
            }
            self.supply = Supply::Retrying;
        }
        Some(self.start())
    }

    fn start(&mut self) -> Start {
        let number = self.counters.starts;
        self.counters.starts += 1;
        let worker = WorkerId(number);
        self.workers.add(worker, self.progress().completed);
        Start { worker, number }
    }
}
