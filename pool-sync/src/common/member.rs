//! The sinks of a group's or a map's tasks.

use std::sync::Arc;
use std::task::Waker;

use super::handout::Handout;
use super::mailbox::Mailbox;
use super::platform::Ordering;
use super::{JoinError, Keeper, Key, Runtime, Sink};
use crate::current;

/// Makes the sinks of a group or a map. `X` is what else its tasks share.
///
/// A sink is dropped under the pool's lock once it has delivered. That runs no user code as long as
/// this is not dropped before the mailbox is closed.
pub struct Members<R: Runtime, T, X = ()>(Handout<(Arc<Mailbox<R, T>>, X)>);

impl<R: Runtime, T, X: Clone> Members<R, T, X> {
    pub(super) fn new(mailbox: &Arc<Mailbox<R, T>>, shared: X) -> Self {
        Self(Handout::new((mailbox.clone(), shared)))
    }

    pub(crate) fn another(&self) -> Self {
        Self(Handout::new(self.0.value().clone()))
    }

    pub(crate) fn shared(&self) -> &X {
        &self.0.value().1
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
    pub(crate) index: u64,
}

impl<R: Runtime, T, X> Member<R, T, X> {
    #[inline]
    pub(crate) fn shared(&self) -> &X {
        &self.shared.1
    }

    /// See [`Sink::with_flag`].
    #[inline(always)]
    pub(crate) fn as_member<V>(&self, task: impl FnOnce() -> V) -> V {
        current::with_member_flag(&self.mailbox().cutoff, self.index, task)
    }

    #[inline]
    pub(crate) fn mailbox(&self) -> &Mailbox<R, T> {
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
        let result = result.take_if(|_| self.is_wanted())?;
        self.mailbox().post(key, self.index, result)
    }

    #[inline(always)]
    fn with_flag<V>(self, task: impl FnOnce() -> V) -> (Self, V) {
        let value = self.as_member(task);
        (self, value)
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
