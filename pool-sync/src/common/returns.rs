//! Jobs that the pool refused or shed, waiting for their scope or map to run them itself.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;

use pool_core::{Outcome, Ticket};

use super::platform::Mutex;
use super::{Answer, Job, Runtime, Shared};

/// Where a job goes back to.
pub struct Keeper<R: Runtime> {
    pub returns: Arc<Returns<R>>,
    /// Who waits for it: the address of its slot or mailbox, or [`Returns::ANYONE`].
    pub owner: usize,
    /// An owner gets its lowest index first.
    pub index: u64,
}

pub struct Returns<R: Runtime>(Mutex<Inner<R>>);

struct Inner<R: Runtime> {
    /// By owner, index and order of arrival.
    jobs: BTreeMap<(usize, u64, u64), Job<R>>,
    arrivals: u64,
    /// Nobody will come for a job any more.
    closed: bool,
    wakers: BTreeMap<usize, Waker>,
}

impl<R: Runtime> Returns<R> {
    /// The owner that takes every job: the end of a scope.
    pub const ANYONE: usize = 0;

    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Inner {
            jobs: BTreeMap::new(),
            arrivals: 0,
            closed: false,
            wakers: BTreeMap::new(),
        })))
    }

    /// Takes a job of `owner`. If there is none, `waker` is woken by the next.
    pub fn take(&self, owner: usize, waker: Option<&Waker>) -> Option<Job<R>> {
        let last = if owner == Self::ANYONE {
            usize::MAX
        } else {
            owner
        };
        let mut waker = waker.cloned();
        let mut inner = self.0.lock();
        let own = (owner, 0, 0)..=(last, u64::MAX, u64::MAX);
        let key = inner.jobs.range(own).next().map(|(key, _)| *key);
        let job = key.and_then(|key| inner.jobs.remove(&key));
        if job.is_none() {
            waker = match waker {
                Some(waker) => inner.wakers.insert(owner, waker),
                None => inner.wakers.remove(&owner),
            };
        }
        drop(inner);
        drop(waker);
        job
    }

    /// From now on a job that comes back is dropped.
    pub(super) fn close(&self) {
        self.0.lock().closed = true;
    }

    /// Takes the waker that `owner` left.
    pub(crate) fn take_waker(&self, owner: usize) -> Option<Waker> {
        self.0.lock().wakers.remove(&owner)
    }
}

impl<R: Runtime> Shared<R> {
    /// The ticket of an accepted job. A refused one goes to its keeper.
    #[inline]
    pub fn keep_if_refused(self: &Arc<Self>, answer: Answer<R>) -> Option<Ticket> {
        let kept = answer.map_err(|refusal| {
            let mut job = refusal.into_task();
            // Only accepted tasks are reported.
            job.take_report();
            self.return_to_keeper(job)
        });
        kept.ok().map(|accepted| accepted.ticket)
    }

    /// Gives a job to its keeper, or returns it if it has none.
    pub fn return_to_keeper(self: &Arc<Self>, mut job: Job<R>) -> Option<Job<R>> {
        let Some(keeper) = job.keeper() else {
            return Some(job);
        };
        let mut inner = keeper.returns.0.lock();
        if inner.closed {
            drop(inner);
            self.abandon_outside(job, Outcome::Cancelled);
            return None;
        }
        inner.arrivals += 1;
        let key = (keeper.owner, keeper.index, inner.arrivals);
        inner.jobs.insert(key, job);
        let wakers = [keeper.owner, Returns::<R>::ANYONE].map(|owner| inner.wakers.remove(&owner));
        drop(inner);
        wakers.into_iter().for_each(|waker| self.wake(waker));
        None
    }
}
