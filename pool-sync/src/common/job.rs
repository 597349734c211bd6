//! A job: a task, the place its result goes, and what is known about it.

use std::marker::PhantomData;
use std::task::Waker;

use super::platform::{self, Instant};
use super::trace::Span;
use super::{Ending, JoinError, Keeper, Key, Runtime};

/// What the queue holds.
pub type Job<R> = super::stored::Stored<R>;

/// The things that can happen to a job.
pub trait Payload<R: Runtime>: Send {
    /// Hands the task to the runtime: a closure runs, and a future is set up to be polled.
    fn start(self, stage: &mut R::Stage<'_>);

    /// Drops the task unrun, and gives `why` as its result.
    fn abandon(self, why: JoinError, ending: &mut Ending<'_, R>);

    /// Takes what a report needs, so that the job is not reported again.
    fn take_report(&mut self) -> Option<Details>;

    /// The scope or map that takes the job back if the pool will not run it.
    fn keeper(&self) -> Option<Keeper<R>>;
}

/// A runtime that can run a task of type `F` into a sink of type `S`.
pub trait Runs<F, S>: Runtime {
    fn start(task: F, sink: S, details: Option<Details>, stage: &mut Self::Stage<'_>);
}

/// Where a task's result goes.
pub trait Sink<R: Runtime>: Send + Sized {
    type Value;

    /// Whether [`deliver`](Self::deliver) may take a result. A hint.
    fn is_wanted(&self) -> bool {
        false
    }

    /// The result is an error, and is about to be delivered or disposed of.
    fn note_failure(&self) {}

    /// Takes `result` if someone still wants it, and returns their waker. Called under the pool's
    /// lock, so it must run no user code.
    fn deliver(
        &self,
        _key: &mut Key,
        _result: &mut Option<Result<Self::Value, JoinError>>,
    ) -> Option<Waker> {
        None
    }

    /// Disposes of a result that was not delivered.
    fn unclaimed(&self, _result: Result<Self::Value, JoinError>) {}

    /// Runs a closure, which must not unwind, with the flag that it is to look at.
    #[inline(always)]
    fn with_flag<V>(self, task: impl FnOnce() -> V) -> (Self, V) {
        (self, task())
    }

    /// Whether a running future is to be dropped.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// Sets who is woken when the task is cancelled, and returns a waker to drop.
    fn set_runner(&self, _runner: Option<&Waker>) -> Option<Waker> {
        None
    }

    /// See [`Payload::keeper`].
    fn keeper(&self) -> Option<Keeper<R>> {
        None
    }
}

/// The sink of a task without a handle.
pub struct Nowhere<T>(PhantomData<fn(T)>);

impl<T> Default for Nowhere<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<R: Runtime, T> Sink<R> for Nowhere<T> {
    type Value = T;
}

/// What only some tasks have.
pub struct Details {
    pub(super) label: Option<String>,
    /// The times are read only for `on_task_end`.
    pub(super) submitted: Option<Instant>,
    pub(super) started: Option<Instant>,
    pub(super) span: Span,
    /// The core holds an interrupt hook for the task.
    pub armed: bool,
}

impl Details {
    /// Notes that the task starts now.
    #[inline]
    pub fn start(details: &mut Option<Self>) {
        if let Some(details) = details {
            details.started = details.submitted.map(|_| platform::now());
        }
    }

    /// See [`Payload::take_report`]. The task keeps its label and its span.
    pub fn take_report(&mut self) -> Self {
        Self {
            label: self.label.clone(),
            submitted: self.submitted.take(),
            started: self.started,
            span: Span::none(),
            armed: std::mem::take(&mut self.armed),
        }
    }

    /// Runs a stretch of the task in its submitter's span.
    #[inline]
    pub fn in_span<T>(details: &Option<Self>, stretch: impl FnOnce() -> T) -> T {
        let _entered = details.as_ref().map(|details| details.span.enter());
        stretch()
    }
}

/// The usual payload. `N` is 0 or 1, so that a task without details takes no room for them.
pub struct Entry<F, S, const N: usize> {
    pub(super) task: F,
    pub(crate) sink: S,
    pub(super) details: [Option<Details>; N],
}

impl<F, S> Entry<F, S, 0> {
    #[inline]
    pub(crate) fn plain(task: F, sink: S) -> Self {
        let details = [];
        Self {
            task,
            sink,
            details,
        }
    }
}

impl<F, S> Entry<F, S, 1> {
    pub(crate) fn detailed(task: F, sink: S, details: Details) -> Self {
        let details = [Some(details)];
        Self {
            task,
            sink,
            details,
        }
    }
}

impl<R: Runs<F, S>, F: Send, S: Sink<R>, const N: usize> Payload<R> for Entry<F, S, N> {
    #[inline]
    fn start(mut self, stage: &mut R::Stage<'_>) {
        let details = self.details.first_mut().and_then(Option::take);
        R::start(self.task, self.sink, details, stage);
    }

    fn abandon(mut self, why: JoinError, ending: &mut Ending<'_, R>) {
        let details = self.details.first_mut().and_then(Option::take);
        ending.pool.contain(&details, || drop(self.task));
        ending.conclude(self.sink, Err(why), details);
    }

    fn take_report(&mut self) -> Option<Details> {
        self.details.first_mut()?.as_mut().map(Details::take_report)
    }

    fn keeper(&self) -> Option<Keeper<R>> {
        self.sink.keeper()
    }
}
