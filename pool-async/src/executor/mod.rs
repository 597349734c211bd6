//! Where workers run.

#[cfg(feature = "tokio")]
mod lifo_slot;
#[cfg(feature = "threads")]
mod threads;

use std::io;
use std::sync::Arc;

use pool_core::Start;
use pool_sync::common::{Runtime, Shared};

use crate::task::Stage;
use crate::{Worker, current};
#[cfg(feature = "threads")]
pub use threads::Threads;

/// Something that can run a pool's workers.
///
/// ```
/// /// Gives each worker a thread of its own.
/// struct ThreadEach;
///
/// impl pool_async::Executor for ThreadEach {
///     fn spawn(&self, worker: pool_async::Worker) {
///         std::thread::spawn(|| futures_lite::future::block_on(worker));
///     }
/// }
///
/// let pool = pool_async::Pool::new(4, ThreadEach);
/// let answer = pool.try_spawn(async { 6 * 7 }).unwrap();
/// assert_eq!(futures_lite::future::block_on(answer).unwrap(), 42);
/// ```
pub trait Executor: Send + Sync + 'static {
    /// Has `worker` polled to its end, later or on another thread, and returns without waiting.
    ///
    /// An executor that cannot, because it has shut down, drops the worker. The pool then refuses
    /// or resolves the tasks that are left without one. A worker holds its pool and the pool holds
    /// the executor, so an executor that stores workers must drop them when it shuts down.
    fn spawn(&self, worker: Worker);

    /// This thread spawned or woke a task and is still busy, so another should be allowed to poll it.
    #[doc(hidden)]
    fn let_go(&self) {
        #[cfg(feature = "tokio")]
        lifo_slot::release();
    }

    /// The form in which a pool holds the executor.
    #[doc(hidden)]
    fn for_pool(self) -> Box<dyn Executor>
    where
        Self: Sized,
    {
        Box::new(self)
    }
}

#[cfg(feature = "tokio")]
impl Executor for tokio::runtime::Handle {
    fn spawn(&self, worker: Worker) {
        tokio::runtime::Handle::spawn(self, worker);
    }
}

/// The pool does not keep the executor alive. When the last `Arc` is dropped, it has shut down.
#[cfg(feature = "smol")]
impl Executor for Arc<async_executor::Executor<'static>> {
    fn spawn(&self, worker: Worker) {
        async_executor::Executor::spawn(self, worker).detach();
    }

    // The executor owns the workers and they own the pool, so a strong link back would be a cycle.
    fn for_pool(self) -> Box<dyn Executor> {
        struct Unowned(std::sync::Weak<async_executor::Executor<'static>>);

        impl Executor for Unowned {
            fn spawn(&self, worker: Worker) {
                if let Some(executor) = self.0.upgrade() {
                    Executor::spawn(&executor, worker);
                }
            }
        }

        Box::new(Unowned(Arc::downgrade(&self)))
    }
}

/// The runtime whose workers are tasks on an executor.
pub struct Futures(pub(crate) Box<dyn Executor>);

impl Runtime for Futures {
    type Stage<'a> = Stage<'a>;

    fn start_worker(pool: &Arc<Shared<Self>>, start: Start) -> io::Result<()> {
        let spawned = current::spawning(pool, start, || {
            pool.contain(&None, || pool.runtime.0.spawn(Worker::new(pool, start)));
        });
        if spawned { Ok(()) } else { Err(dropped()) }
    }

    #[inline]
    fn is_own(pool: &Shared<Self>) -> bool {
        current::host_in(pool).is_some()
    }

    fn let_go(pool: &Shared<Self>) {
        pool.runtime.0.let_go();
    }
}

pub(crate) fn dropped() -> io::Error {
    io::Error::other("the executor dropped the worker")
}
