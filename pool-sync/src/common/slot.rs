//! The place where one task's result waits for its handle.

use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};

use super::platform::{AtomicBool, Mutex, Ordering};
use super::{JoinError, Key, Runtime, Sink};
use crate::current::{self, Cancellable};

/// What a joiner and a worker both touch comes first, beside the counts of its `Arc`.
#[repr(C)]
pub struct Slot<T> {
    /// Written under the lock, and read outside it too.
    finished: AtomicBool,
    cancelled: AtomicBool,
    inner: Mutex<Inner<T>>,
}

#[repr(C)]
struct Inner<T> {
    stage: Stage<T>,
    joiner: Option<Waker>,
    /// The worker that polls the task, if it is a future.
    runner: Option<Waker>,
}

/// One field says it all, so that a worker mostly touches no other, and so fewer cache lines.
enum Stage<T> {
    Pending,
    /// Pending, and the joiner has left a waker.
    Awaited,
    Finished(Result<T, JoinError>),
    /// The handle is gone, or has the result.
    Over,
}

impl<T> Stage<T> {
    #[inline]
    fn end(&mut self) -> Option<Result<T, JoinError>> {
        match mem::replace(self, Self::Over) {
            Self::Finished(result) => Some(result),
            _ => None,
        }
    }
}

impl<T> Default for Slot<T> {
    #[inline(always)]
    fn default() -> Self {
        Self {
            finished: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            inner: Mutex::new(Inner {
                stage: Stage::Pending,
                joiner: None,
                runner: None,
            }),
        }
    }
}

impl<T> Slot<T> {
    /// Built in place, as copying its small fields would stall the processor.
    #[inline]
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.finished.load(Ordering::Acquire)
    }

    /// See [`Sink::deliver`].
    #[inline]
    pub(crate) fn put(&self, result: &mut Option<Result<T, JoinError>>) -> Option<Waker> {
        let mut inner = self.inner.lock();
        let joiner = match inner.stage {
            Stage::Pending => None,
            Stage::Awaited => inner.joiner.take(),
            Stage::Finished(_) | Stage::Over => return None,
        };
        inner.stage = Stage::Finished(result.take()?);
        self.finished.store(true, Ordering::Release);
        joiner
    }

    /// Takes the result of a task that has finished. Mostly the worker has let go by then, which
    /// spares the lock.
    #[inline]
    pub(crate) fn take(slot: Arc<Self>) -> Result<T, JoinError> {
        let result = match Arc::try_unwrap(slot) {
            Ok(slot) => slot.inner.into_inner().stage.end(),
            Err(slot) => slot.inner.lock().stage.end(),
        };
        result.expect("a finished task has left its result")
    }

    /// Whether the task has finished. If not, `waker` is woken when it has.
    #[inline]
    pub(crate) fn poll_finished(&self, waker: &Waker) -> Poll<()> {
        if self.is_finished() {
            return Poll::Ready(());
        }
        let mut waker = Some(waker.clone());
        let mut inner = self.inner.lock();
        if let Stage::Finished(_) = inner.stage {
            return Poll::Ready(());
        }
        inner.stage = Stage::Awaited;
        mem::swap(&mut inner.joiner, &mut waker);
        Poll::Pending
    }

    /// The handle is gone. Returns a result that it never took; a later one stays with the worker.
    pub(crate) fn detach(&self) -> Option<Result<T, JoinError>> {
        let mut inner = self.inner.lock();
        let (result, _joiner) = (inner.stage.end(), inner.joiner.take());
        drop(inner);
        result
    }

    /// Raises the task's flag, and returns the worker to wake if it is a running future.
    pub(super) fn cancel(&self) -> Option<Waker> {
        self.cancelled.store(true, Ordering::Release);
        self.inner.lock().runner.take()
    }
}

impl<T: Send + 'static> Cancellable for Slot<T> {
    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Acquire)
    }
}

impl<R: Runtime, T: Send + 'static> Sink<R> for Arc<Slot<T>> {
    type Value = T;

    /// A look at the slot would fetch its cache line from the joiner twice.
    #[inline]
    fn is_wanted(&self) -> bool {
        true
    }

    #[inline]
    fn deliver(&self, _: &mut Key, result: &mut Option<Result<T, JoinError>>) -> Option<Waker> {
        self.put(result)
    }

    #[inline(always)]
    fn with_flag<V>(self, task: impl FnOnce() -> V) -> (Self, V) {
        current::with_own_flag(self, task)
    }

    #[inline]
    fn is_cancelled(&self) -> bool {
        Slot::is_cancelled(self)
    }

    fn set_runner(&self, runner: Option<&Waker>) -> Option<Waker> {
        let runner = runner.cloned();
        mem::replace(&mut self.inner.lock().runner, runner)
    }
}
