//! Cancelling, shedding, resizing, shutting down, and waiting for the pool.

use std::cell::Cell;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use pool_core::{Cancelled, Condition, Outcome, Removed, Ticket, Waiter};

use super::platform::{Ordering, per_thread};
use super::{Cause, ConfigError, Ending, HandedBack, Hook, Job, JoinError, Place, Runtime, Shared};

per_thread! {
    /// The pool whose hooks or destructors this thread is running, if it is not that pool's worker.
    static CALLING_BACK: Cell<usize> = const { Cell::new(0) };
}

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
            core.abort()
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

    /// Cancels tasks in one step, so that workers cannot start the later ones meanwhile.
    pub fn cancel(self: &Arc<Self>, tickets: impl Iterator<Item = Ticket>) {
        let mut core = self.lock();
        let (tasks, effects): (Vec<_>, Vec<_>) = tickets.map(|ticket| core.cancel(ticket)).unzip();
        drop(core);
        effects.into_iter().for_each(|effects| self.act(effects));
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
            self.report_end(job.take_details(), outcome);
        });
        self.apply(|core| ((), core.settle()));
        self.return_to_keeper(job)
    }

    /// Runs user code while this thread still owes the pool something.
    pub(super) fn call_back(&self, user_code: impl FnOnce()) {
        let outer = CALLING_BACK.with(|pool| pool.replace(self.id));
        self.contain(&None, user_code);
        CALLING_BACK.with(|pool| pool.set(outer));
    }

    /// Whether the caller is one of the pool's hooks or destructors, on another thread than a
    /// worker. The pool's tasks may be waiting for it to return.
    pub fn is_calling_back(&self) -> bool {
        CALLING_BACK.with(Cell::get) == self.id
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

    pub async fn wait_for(&self, condition: Condition) {
        struct Watch<'a, R: Runtime>(&'a Shared<R>, Waiter<std::task::Waker>);

        impl<R: Runtime> Drop for Watch<'_, R> {
            fn drop(&mut self) {
                if self.1.place().is_some() {
                    let waker = self.0.lock().unwatch(&mut self.1);
                    drop(waker);
                }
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
