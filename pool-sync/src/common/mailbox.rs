//! The place where the results of a group or a map wait for their consumer.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::task::Waker;

use pool_core::warmed;
use qcell::QCell;

use super::errors::Exclusive;
use super::handout::Handout;
use super::locks::Padded;
use super::platform::{AtomicBool, AtomicU64, Mutex, Ordering};
use super::{Flag, JoinError, Keeper, Key, Returns, Runtime, Shared, Sink};

/// Results, each with the index of its task.
pub(super) type Results<T> = VecDeque<(u64, Result<T, JoinError>)>;

/// A consumer takes about this many results at once, at most, if it keeps up.
pub(super) const HAUL: usize = 512;

pub(super) struct Mailbox<R: Runtime, T> {
    /// Under the pool's lock, which a task that ends has anyway.
    inner: Padded<QCell<Exclusive<Inner<T>>>>,
    /// Written under the pool's lock, and read outside it as a hint.
    closed: AtomicBool,
    cutoff: Arc<Cutoff>,
    /// The workers that poll members, if those are futures.
    runners: Mutex<BTreeMap<u64, Waker>>,
    /// A map has one, and a group has none.
    pub returns: Option<Arc<Returns<R>>>,
}

struct Inner<T> {
    results: Results<T>,
    consumer: Option<Waker>,
    /// How many results it takes to wake the consumer.
    quorum: usize,
    /// How many results the consumer last took.
    last_haul: usize,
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
        let inner = Exclusive::new(Inner {
            results: Results::new(),
            consumer: None,
            quorum: 1,
            last_haul: 0,
        });
        Arc::new(Self {
            inner: Padded(pool.locks.keyhole.cell(inner)),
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

    /// Swaps every result for `empty`, if there are `quorum`. If not, `waker` is woken once there are.
    pub fn collect(
        &self,
        pool: &Shared<R>,
        empty: &mut Results<T>,
        waker: Option<&Waker>,
        quorum: usize,
    ) {
        let mut waker = waker.cloned();
        let mut core = pool.locks.core().cut_in();
        let inner = self.open(&mut core.key);
        if inner.results.len() >= quorum {
            mem::swap(&mut inner.results, empty);
            inner.last_haul = empty.len();
        } else if waker.is_some() {
            mem::swap(&mut inner.consumer, &mut waker);
            inner.quorum = quorum;
        }
        drop(core);
    }

    /// Raises the flag of every member below `index`, and returns the workers to wake.
    pub fn cancel_below(&self, index: u64) -> impl Iterator<Item = Waker> + use<R, T> {
        self.cutoff.0.store(index, Ordering::Release);
        mem::take(&mut *self.runners.lock()).into_values()
    }

    /// The consumer is gone. Returns the results that it never took; later ones stay with workers.
    pub fn close(&self, pool: &Shared<R>) -> (Results<T>, Option<Waker>) {
        let mut core = pool.locks.core().cut_in();
        self.closed.store(true, Ordering::Relaxed);
        let inner = self.open(&mut core.key);
        (mem::take(&mut inner.results), inner.consumer.take())
    }

    #[inline]
    fn open<'a>(&'a self, key: &'a mut Key) -> &'a mut Inner<T> {
        self.inner.0.rw(key).get_mut()
    }
}

/// Makes the sinks of a group or a map. `X` is what else its tasks share.
///
/// A sink is dropped under the pool's lock once it has delivered. That runs no user code as long as
/// this is not dropped before the mailbox is closed.
pub struct Members<R: Runtime, T, X = ()>(Handout<(Arc<Mailbox<R, T>>, X)>);

impl<R: Runtime, T, X: Clone> Members<R, T, X> {
    pub(super) fn new(mailbox: &Arc<Mailbox<R, T>>, shared: X) -> Self {
        Self(Handout::new((mailbox.clone(), shared)))
    }

    #[inline]
    pub fn sink(&mut self, index: u64) -> Member<R, T, X> {
        let shared = self.0.share();
        Member { shared, index }
    }
}

/// The sink of one task in a group or a map.
pub struct Member<R: Runtime, T, X = ()> {
    shared: Arc<(Arc<Mailbox<R, T>>, X)>,
    index: u64,
}

impl<R: Runtime, T, X> Member<R, T, X> {
    #[inline]
    pub(crate) fn shared(&self) -> &X {
        &self.shared.1
    }

    #[inline]
    fn mailbox(&self) -> &Mailbox<R, T> {
        &self.shared.0
    }
}

impl<R: Runtime, T: Send, X: Send + Sync> Sink<R> for Member<R, T, X> {
    type Value = T;

    #[inline]
    fn is_wanted(&self) -> bool {
        !self.mailbox().closed.load(Ordering::Relaxed)
    }

    #[inline]
    fn deliver(&self, key: &mut Key, result: &mut Option<Result<T, JoinError>>) -> Option<Waker> {
        let inner = self.mailbox().open(key);
        if !self.is_wanted() {
            return None;
        }
        if inner.results.is_empty() && inner.last_haul > 1 {
            let count = (2 * inner.last_haul).min(HAUL);
            inner.results = warmed(mem::take(&mut inner.results), count);
        }
        inner.results.push_back((self.index, result.take()?));
        let has_quorum = inner.results.len() >= inner.quorum;
        inner.consumer.take_if(|_| has_quorum)
    }

    #[inline]
    fn flag(&self) -> Flag<'_> {
        Flag::Member(&self.mailbox().cutoff, self.index)
    }

    #[inline]
    fn is_cancelled(&self) -> bool {
        self.mailbox().cutoff.is_raised(self.index)
    }

    fn set_runner(&self, runner: Option<&Waker>) -> Option<Waker> {
        let runner = runner.cloned();
        let runners = &mut self.mailbox().runners.lock();
        match runner {
            Some(runner) => runners.insert(self.index, runner),
            None => runners.remove(&self.index),
        }
    }

    fn keeper(&self) -> Option<Keeper<R>> {
        Some(Keeper {
            returns: self.mailbox().returns.clone()?,
            owner: self.mailbox().owner(),
            index: self.index,
        })
    }
}
