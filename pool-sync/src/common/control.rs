//! Cancelling, shedding, resizing, shutting down, and waiting for the pool.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use pool_core::{Cancelled, Condition, Outcome, Removed, Ticket, Waiter};

use super::platform::Ordering;
use super::{Cause, ConfigError, Ending, HandedBack, Hook, Job, JoinError, Place, Runtime, Shared};

impl<R: Runtime> Shared<R> {
    pub fn resize(self: &Arc<Self>, max_workers: usize) -> Result<(), ConfigError> {
        let resized = self.lock().resize(max_workers);
        self.act(resized.map_err(|limit| ConfigError::limit(limit, true))?);
        Ok(())
    }

    pub fn pause(&self) {
        self.lock().pause();
    }

    pub fn resume(self: &Arc<Self>) {
        self.apply(|core| ((), core.resume()));
    }

    pub fn drain(self: &Arc<Self>) {
        self.apply(|core| ((), core.drain()));
    }

    pub fn close(self: &Arc<Self>) {
        self.apply(|core| ((), core.close()));
    }

    /// Closes the pool, interrupts what runs, and returns the jobs that no scope or map takes back.
    pub fn abort(self: &Arc<Self>) -> Vec<HandedBack<R>> {
        let aborted = self.apply(|core| {
            self.aborted.store(true, Ordering::Release);
            let (aborted, effects) = core.abort();
            self.handed_back
                .lock()
                .extend(aborted.unrun.iter().map(|removed| removed.ticket));
            (aborted, effects)
        });
        // The queue is settled first, since a hook may wait for a task that waits for its scope.
        let unrun = aborted.unrun.into_iter();
        let unrun = unrun.filter_map(|removed| self.release(removed, Outcome::HandedBack));
        let unrun = unrun
            .map(|job| HandedBack {
                pool: self.clone(),
                job: Some(job),
            })
            .collect();
        for hook in aborted.hooks {
            self.call_back(hook);
        }
        unrun
    }

    /// What one of the pool's own tasks gets for joining `ticket`, if that was handed back. It must
    /// not wait for the `Unrun`, whose holder may be waiting for the pool's tasks to end.
    pub(crate) fn handed_back_error(&self, ticket: Ticket) -> Option<JoinError> {
        let handed_back = self.is_aborted() && self.handed_back.lock().contains(&ticket);
        handed_back.then(|| JoinError::unrun(Outcome::HandedBack, None))
    }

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
    fn release(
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

    pub async fn wait_idle(&self) {
        assert!(
            !R::is_own(self),
            "`wait_idle` was called from one of the own tasks of pool {:?}, and would wait for itself",
            self.name()
        );
        // The task that this thread is dropping cannot settle until the caller returns.
        let settling = self.is_calling_back();
        self.wait_for(if settling {
            Condition::Drained
        } else {
            Condition::Idle
        })
        .await;
    }

    pub(super) fn unwatch(&self, watcher: &mut Waiter<Waker>) {
        if watcher.place().is_some() {
            let waker = self.lock().unwatch(watcher);
            self.dispose(waker);
        }
    }

    pub async fn wait_for(&self, condition: Condition) {
        struct Watch<'a, R: Runtime>(&'a Shared<R>, Waiter<Waker>);

        impl<R: Runtime> Drop for Watch<'_, R> {
            fn drop(&mut self) {
                self.0.unwatch(&mut self.1);
            }
        }

        let mut watch = Watch(self, Waiter::new());
        poll_fn(|cx| {
            watch.1.waker = Some(cx.waker().clone());
            let holds = self.lock().watch(condition, &mut watch.1);
            if holds {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }
}
