//! Resizing, pausing, shutting down, and waiting for the pool.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use pool_core::{Condition, Outcome, Ticket, Waiter};

use super::platform::Ordering;
use super::{ConfigError, HandedBack, JoinError, Runtime, Shared};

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

    pub fn unwatch(&self, watcher: &mut Waiter<Waker>) {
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
