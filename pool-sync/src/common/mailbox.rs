//! The place where the results of a group or a map wait for their consumer.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::task::Waker;

use super::platform::{AtomicBool, AtomicU64, Mutex, Ordering};
use super::{Flag, JoinError, Keeper, Returns, Runtime, Sink};

/// Results, each with the index of its task.
pub(super) type Results<T> = VecDeque<(u64, Result<T, JoinError>)>;

pub(super) struct Mailbox<R: Runtime, T> {
    inner: Mutex<Inner<T>>,
    /// Written under the lock, and read outside it as a hint.
    closed: AtomicBool,
    cutoff: Arc<Cutoff>,
    /// A map has one, and a group has none.
    pub returns: Option<Arc<Returns<R>>>,
}

struct Inner<T> {
    results: Results<T>,
    consumer: Option<Waker>,
    /// How many results it takes to wake the consumer.
    quorum: usize,
    /// The workers that poll members, if those are futures.
    runners: BTreeMap<u64, Waker>,
}

/// Members below this index are cancelled. It is apart from the mailbox, whose results may borrow.
struct Cutoff(AtomicU64);

impl Flag for Cutoff {
    #[inline]
    fn is_raised(&self, index: u64) -> bool {
        index < self.0.load(Ordering::Acquire)
    }
}

impl<R: Runtime, T> Mailbox<R, T> {
    pub fn new(returns: Option<Arc<Returns<R>>>) -> Arc<Self> {
        Arc::new(Self {
            inner: Mutex::new(Inner {
                results: Results::new(),
                consumer: None,
                quorum: 1,
                runners: BTreeMap::new(),
            }),
            closed: AtomicBool::new(false),
            cutoff: Arc::new(Cutoff(AtomicU64::new(0))),
            returns,
        })
    }

    /// The mailbox's name in its [`Returns`].
    pub fn owner(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Swaps every result for `empty`. If there is none, `waker` is woken once there are `quorum`.
    pub fn collect(&self, empty: &mut Results<T>, waker: Option<&Waker>, quorum: usize) {
        let mut waker = waker.cloned();
        let mut inner = self.inner.lock();
        if !inner.results.is_empty() {
            mem::swap(&mut inner.results, empty);
        } else if waker.is_some() {
            mem::swap(&mut inner.consumer, &mut waker);
            inner.quorum = quorum;
        }
        drop(inner);
    }

    /// Raises the flag of every member below `index`, and returns the workers to wake.
    pub fn cancel_below(&self, index: u64) -> impl Iterator<Item = Waker> + use<R, T> {
        self.cutoff.0.store(index, Ordering::Release);
        mem::take(&mut self.inner.lock().runners).into_values()
    }

    /// The consumer is gone. Returns the results that it never took; later ones stay with workers.
    pub fn close(&self) -> (Results<T>, Option<Waker>) {
        let mut inner = self.inner.lock();
        self.closed.store(true, Ordering::Relaxed);
        (mem::take(&mut inner.results), inner.consumer.take())
    }
}

/// The sink of one task in a group or a map.
pub struct Member<R: Runtime, T> {
    pub(super) mailbox: Arc<Mailbox<R, T>>,
    pub(super) index: u64,
}

impl<R: Runtime, T: Send> Sink<R> for Member<R, T> {
    type Value = T;

    #[inline]
    fn is_wanted(&self) -> bool {
        !self.mailbox.closed.load(Ordering::Relaxed)
    }

    #[inline]
    fn deliver(&self, result: &mut Option<Result<T, JoinError>>) -> Option<Waker> {
        let mut inner = self.mailbox.inner.lock();
        if !self.is_wanted() {
            return None;
        }
        inner.results.push_back((self.index, result.take()?));
        let has_quorum = inner.results.len() >= inner.quorum;
        inner.consumer.take_if(|_| has_quorum)
    }

    #[inline]
    fn flag(&self) -> Option<(Arc<dyn Flag>, u64)> {
        Some((self.mailbox.cutoff.clone(), self.index))
    }

    #[inline]
    fn is_cancelled(&self) -> bool {
        self.mailbox.cutoff.is_raised(self.index)
    }

    fn set_runner(&self, runner: Option<&Waker>) -> Option<Waker> {
        let runner = runner.cloned();
        let runners = &mut self.mailbox.inner.lock().runners;
        match runner {
            Some(runner) => runners.insert(self.index, runner),
            None => runners.remove(&self.index),
        }
    }

    fn keeper(&self) -> Option<Keeper<R>> {
        Some(Keeper {
            returns: self.mailbox.returns.clone()?,
            owner: self.mailbox.owner(),
            index: self.index,
        })
    }
}
