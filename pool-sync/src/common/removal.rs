//! Tasks that leave the queue unrun: cancelled, shed, or handed back.

use std::sync::Arc;
use std::task::Waker;

use pool_core::{Cancelled, Outcome, Removed, Ticket};

use super::{Cause, Ending, Hook, Job, JoinError, Place, Runtime, Shared};

impl<R: Runtime> Shared<R> {
    /// Cancels tasks in one step, so that workers cannot start the later ones meanwhile.
    ///
    /// `raise` sets their flags, and returns the workers to wake. It is part of the same step, so a
    /// task that sees its flag and ends cannot take its hook back first (P7).
    pub(super) fn cancel<W: IntoIterator<Item = Waker>>(
        self: &Arc<Self>,
        tickets: impl Iterator<Item = Ticket>,
        raise: impl FnOnce() -> W,
    ) {
        let mut core = self.lock();
        let runners = raise();
        let (tasks, effects): (Vec<_>, Vec<_>) = tickets.map(|ticket| core.cancel(ticket)).unzip();
        drop(core);
        effects.into_iter().for_each(|effects| self.act(effects));
        self.call_back(|| {
            runners
                .into_iter()
                .for_each(|runner| self.wake(Some(runner)))
        });
        for task in tasks {
            match task {
                Cancelled::Removed(removed) => self.abandon(removed, Outcome::Cancelled, None),
                Cancelled::Interrupt(hook) => self.call_back(hook),
                Cancelled::Nothing => {}
            }
        }
    }

    /// Gives up a task that its owner did not cancel. Returns whether it is lost, which a task of
    /// a scope or a map never is.
    pub(super) fn shed(
        self: &Arc<Self>,
        mut removed: Removed<Job<R>, Hook>,
        outcome: Outcome,
        cause: Option<Cause>,
    ) -> bool {
        let lost = removed.task.keeper().is_none();
        if lost {
            self.abandon(removed, outcome, cause);
        } else {
            self.release(removed, outcome);
        }
        lost
    }

    /// Drops a job that is no longer on the books, and resolves its handle.
    pub fn abandon_outside(self: &Arc<Self>, job: Job<R>, outcome: Outcome) {
        let mut ending = Ending::new(self, Place::Outside);
        job.abandon(JoinError::unrun(outcome, None), &mut ending);
    }

    fn abandon(
        self: &Arc<Self>,
        removed: Removed<Job<R>, Hook>,
        outcome: Outcome,
        cause: Option<Cause>,
    ) {
        self.call_back(|| {
            self.dispose(removed.hook);
            let mut ending = Ending::new(self, Place::Removed);
            removed
                .task
                .abandon(JoinError::unrun(outcome, cause), &mut ending);
        });
    }

    /// Takes a job off the books whole. It goes to its keeper, or else is returned.
    pub(super) fn release(
        self: &Arc<Self>,
        removed: Removed<Job<R>, Hook>,
        outcome: Outcome,
    ) -> Option<Job<R>> {
        let mut job = removed.task;
        self.call_back(|| {
            self.dispose(removed.hook);
            self.report_end(job.take_report(), outcome);
        });
        self.apply(|core| ((), core.settle()));
        self.return_to_keeper(job)
    }
}
