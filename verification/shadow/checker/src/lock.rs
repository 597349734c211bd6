//! Locks and condition variables, shaped like parking_lot's.

use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{PoisonError, TryLockError};

use crate::execution::{self, Object, Place, Target, step};
use crate::{Either, either};

type RawGuard<'a> = Either<loom::sync::MutexGuard<'a, ()>, shuttle::sync::MutexGuard<'a, ()>>;

/// A lock that is never poisoned.
pub struct Mutex<T> {
    raw: Raw,
    /// Taken only by the holder of `raw`, so never contended.
    data: std::sync::Mutex<T>,
    on_write: fn(Place),
}

/// Access to what a [`Mutex`] guards.
pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    /// `None` only during a wait. The data is let go first.
    held: Option<(std::sync::MutexGuard<'a, T>, Held<'a>)>,
}

struct Raw {
    object: Object,
    inner: Either<loom::sync::Mutex<()>, shuttle::sync::Mutex<()>>,
}

struct Held<'a> {
    guard: Option<RawGuard<'a>>,
    target: Target,
    at: Place,
}

impl Raw {
    #[track_caller]
    fn new() -> Self {
        Self {
            object: Object::new("lock"),
            inner: Either::new(Default::default, Default::default),
        }
    }

    fn lock(&self, at: Place) -> Held<'_> {
        let guard = step("takes", self.object.target(), at, || match &self.inner {
            Either::Loom(lock) => Either::Loom(unpoisoned(lock.lock())),
            Either::Shuttle(lock) => Either::Shuttle(unpoisoned(lock.lock())),
        });
        self.held(guard, at)
    }

    fn try_lock(&self, at: Place) -> Option<Held<'_>> {
        let guard = step("tries", self.object.target(), at, || match &self.inner {
            Either::Loom(lock) => if_free(lock.try_lock()).map(Either::Loom),
            Either::Shuttle(lock) => if_free(lock.try_lock()).map(Either::Shuttle),
        });
        Some(self.held(guard?, at))
    }

    fn held<'a>(&self, guard: RawGuard<'a>, at: Place) -> Held<'a> {
        execution::with(|execution| execution.me().locks_held += 1);
        Held {
            guard: Some(guard),
            target: self.object.target(),
            at,
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        step("releases", self.target, self.at, || self.guard = None);
        execution::with(|execution| execution.me().locks_held -= 1);
        if let Some(switch) = execution::with(|execution| execution.after_unlock.clone()) {
            step(
                "goes on from",
                self.target,
                self.at,
                || either!(&*switch, atomic => atomic.fetch_add(1, Relaxed)),
            );
        }
    }
}

/// Every thread writes it, so a checker tries each order of those writes. It orders nothing.
pub(crate) type Switch = Either<loom::sync::atomic::AtomicU32, shuttle::sync::atomic::AtomicU32>;

/// From now on a thread can be preempted just after an unlock. Otherwise it runs on to its next
/// primitive, and so always wins a race to drop an `Arc`, which the checkers do not see.
pub fn switch_after_unlocks() {
    let switch = Rc::new(Switch::new(Default::default, Default::default));
    execution::with(|execution| execution.after_unlock = Some(switch));
}

impl<T> Mutex<T> {
    /// An unlocked lock around `value`.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self::observed(value, |_| ())
    }

    /// One that tells `on_write` of each place that borrows the value mutably.
    #[track_caller]
    pub fn observed(value: T, on_write: fn(&'static Location<'static>)) -> Self {
        Self {
            raw: Raw::new(),
            data: value.into(),
            on_write,
        }
    }

    /// The value, for an owner that nobody can race with.
    pub fn into_inner(self) -> T {
        crate::reach("a lock's only owner takes its value");
        unpoisoned(self.data.into_inner())
    }

    /// Waits for the lock.
    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.guard(self.raw.lock(Location::caller()))
    }

    /// Takes the lock if it is free.
    #[track_caller]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        Some(self.guard(self.raw.try_lock(Location::caller())?))
    }

    fn guard<'a>(&'a self, held: Held<'a>) -> MutexGuard<'a, T> {
        let held = Some((unpoisoned(self.data.lock()), held));
        MutexGuard { mutex: self, held }
    }
}

impl<T> MutexGuard<'_, T> {
    /// Releases the lock and takes it again, as a wait does that ends without a notification.
    #[track_caller]
    pub fn relock(&mut self) {
        self.held = None;
        *self = self.mutex.lock();
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.held.as_ref().expect("the lock is held").0
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        (self.mutex.on_write)(Location::caller());
        &mut self.held.as_mut().expect("the lock is held").0
    }
}

/// A condition variable that wakes only when notified.
pub struct Condvar {
    object: Object,
    inner: Either<loom::sync::Condvar, shuttle::sync::Condvar>,
}

impl Condvar {
    /// One that nobody waits on.
    #[track_caller]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self {
            object: Object::new("condvar"),
            inner: Either::new(Default::default, Default::default),
        }
    }

    /// Wakes a waiter, if there is one.
    #[track_caller]
    pub fn notify_one(&self) {
        let notify = || either!(&self.inner, condvar => condvar.notify_one());
        step("notifies", self.object.target(), Location::caller(), notify);
    }

    /// Releases the lock until notified.
    #[track_caller]
    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        let (data, mut held) = guard.held.take().expect("the lock is held");
        drop(data);
        self.wait_raw(&mut held, Location::caller());
        *guard = guard.mutex.guard(held);
    }

    fn wait_raw(&self, held: &mut Held<'_>, at: Place) {
        let target = self.object.target();
        execution::with(|execution| execution.record("is about to wait on", target, at));
        let wait = || match (&self.inner, held.guard.take()) {
            (Either::Loom(condvar), Some(Either::Loom(guard))) => {
                Either::Loom(unpoisoned(condvar.wait(guard)))
            }
            (Either::Shuttle(condvar), Some(Either::Shuttle(guard))) => {
                Either::Shuttle(unpoisoned(condvar.wait(guard)))
            }
            _ => unreachable!("one checker runs at a time"),
        };
        held.guard = Some(step("wakes on", target, at, wait));
    }
}

/// `thread::panicking()` is true on all of a model's threads while one unwinds, so poison says
/// nothing.
fn unpoisoned<G>(result: Result<G, PoisonError<G>>) -> G {
    result.unwrap_or_else(PoisonError::into_inner)
}

fn if_free<G>(result: Result<G, TryLockError<G>>) -> Option<G> {
    match result {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poison)) => Some(poison.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}
