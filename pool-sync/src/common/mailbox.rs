//! The place where the results of a group or a map wait for their consumer.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::task::Waker;

use super::arrivals::Arrivals;
use super::platform::{AtomicBool, AtomicU64, Mutex, Ordering};
use super::results::Results;
use super::{Guarded, JoinError, Key, Padded, Returns, Runtime, Shared};

/// A consumer takes about this many results at once, at most, if it keeps up.
pub(super) const HAUL: usize = 512;

pub(crate) struct Mailbox<R: Runtime, T> {
    /// Under the pool's lock, which a task that ends has anyway.
    inner: Guarded<Inner<T>>,
    /// Results that come before those, which a worker has put out for a consumer that spins. Fetching
    /// them takes none of the pool's state from that worker's core. Locked after the pool's lock.
    shelf: Padded<Mutex<Results<T>>>,
    pub(super) arrivals: Arrivals,
    /// Written under the pool's lock, and read outside it as a hint.
    pub(super) closed: AtomicBool,
    pub(super) cutoff: Arc<Cutoff>,
    /// The workers that poll members, if those are futures.
    pub(super) runners: Mutex<BTreeMap<u64, Waker>>,
    /// A map has one, and a group has none.
    pub returns: Option<Arc<Returns<R>>>,
}

struct Inner<T> {
    results: Results<T>,
    /// How many results have been delivered in all, and how many of them have left.
    total: u64,
    gone: u64,
    consumer: Option<Waker>,
    /// How many results it takes to wake the consumer.
    quorum: usize,
}

impl<T> Inner<T> {
    fn has(&self, quorum: usize) -> bool {
        self.total - self.gone >= quorum as u64
    }
}

/// Members below this index are cancelled. It is apart from the mailbox, whose results may borrow.
pub struct Cutoff(AtomicU64);

impl Cutoff {
    #[inline]
    pub(crate) fn is_raised(&self, index: u64) -> bool {
        index < self.0.load(Ordering::Acquire)
    }
}

impl<R: Runtime, T> Mailbox<R, T> {
    pub fn new(pool: &Shared<R>, returns: Option<Arc<Returns<R>>>) -> Arc<Self> {
        let inner = Inner {
            results: Results::default(),
            total: 0,
            gone: 0,
            consumer: None,
            quorum: 1,
        };
        Arc::new(Self {
            inner: pool.locks.guard(inner),
            shelf: Padded(Mutex::new(Results::default())),
            arrivals: Arrivals::default(),
            closed: AtomicBool::new(false),
            cutoff: Arc::new(Cutoff(AtomicU64::new(0))),
            runners: Mutex::new(BTreeMap::new()),
            returns,
        })
    }

    /// The mailbox's name in its [`Returns`].
    pub fn owner(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Swaps the earliest results for `empty`, if there are `quorum` or some are on the shelf. If not,
    /// `waker` is woken once there are. The consumer has `taken` so many in all.
    pub(super) fn collect(
        &self,
        pool: &Shared<R>,
        empty: &mut Results<T>,
        taken: u64,
        waker: Option<&Waker>,
        quorum: usize,
    ) {
        if self.arrivals.seems_shelved(taken as u32) {
            mem::swap(&mut *self.shelf.0.lock(), empty);
            if !empty.is_empty() {
                return;
            }
        }
        let mut waker = waker.cloned();
        let mut core = pool.locks.core().cut_in();
        let inner = self.inner.open(&mut core.key);
        if inner.gone != taken {
            mem::swap(&mut *self.shelf.0.lock(), empty);
        } else if inner.has(quorum) {
            mem::swap(&mut inner.results, empty);
            inner.gone = inner.total;
        } else if waker.is_some() {
            mem::swap(&mut inner.consumer, &mut waker);
            inner.quorum = quorum;
        }
    }

    /// Delivers a result to a mailbox that is not closed, and returns the consumer to wake.
    #[inline(always)]
    pub(crate) fn post(
        &self,
        key: &mut Key,
        index: u64,
        result: Result<T, JoinError>,
    ) -> Option<Waker> {
        let inner = self.inner.open(key);
        inner.results.push(index, result);
        inner.total += 1;
        let (total, gone) = (inner.total as u32, inner.gone as u32);
        self.arrivals.note(total, gone, || self.shelve(inner));
        if inner.consumer.is_none() || !inner.has(inner.quorum) {
            return None;
        }
        inner.consumer.take()
    }

    /// Not while the consumer has left a waker, whose quorum counts only what stays.
    #[cold]
    fn shelve(&self, inner: &mut Inner<T>) {
        if inner.consumer.is_some() {
            return;
        }
        let mut shelf = self.shelf.0.lock();
        if shelf.is_empty() {
            mem::swap(&mut *shelf, &mut inner.results);
            drop(shelf);
            inner.gone = inner.total;
            self.arrivals.note_shelved(inner.total as u32);
        }
    }

    /// Raises the flag of every member below `index`, and returns the workers to wake.
    pub fn cancel_below(&self, index: u64) -> impl Iterator<Item = Waker> + use<R, T> {
        self.cutoff.0.store(index, Ordering::Release);
        mem::take(&mut *self.runners.lock()).into_values()
    }

    /// The consumer is gone. Returns the results that it never took; later ones stay with workers.
    pub(super) fn close(&self, pool: &Shared<R>) -> ([Results<T>; 2], Option<Waker>) {
        // This also ends a map's feed, which must not be the last to hold its function.
        let mut core = pool.lock();
        self.closed.store(true, Ordering::Relaxed);
        let inner = self.inner.open(&mut core.key);
        let shelved = mem::take(&mut *self.shelf.0.lock());
        (
            [shelved, mem::take(&mut inner.results)],
            inner.consumer.take(),
        )
    }
}
