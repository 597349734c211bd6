//! The owner of a pool: resizing, pausing and shutting down.

use std::fmt;
use std::ops::Deref;

use pool_core::Condition;
use pool_sync::common::HandedBack;

use crate::executor::Futures;
use crate::task::Outside;
use crate::{Builder, ConfigError, Executor, Handle, Stats, current};

/// A pool of futures, and its one owner.
///
/// It has all the methods of [`Handle`] for submitting, composing and observing, and its own for
/// control. Dropping it begins a [`shutdown`](Self::shutdown) and does not wait: accepted tasks
/// finish for as long as the executor lives.
pub struct Pool(pub(crate) Handle);

impl Pool {
    /// A pool that runs up to `max_workers` futures at once on `executor`, with an unbounded queue.
    ///
    /// # Panics
    ///
    /// If `max_workers` is 0.
    #[must_use]
    #[track_caller]
    pub fn new(max_workers: usize, executor: impl Executor) -> Self {
        match Self::builder(executor).max_workers(max_workers).build() {
            Ok(pool) => pool,
            Err(error) => panic!("{error}"),
        }
    }

    /// Settings for a new pool on `executor`.
    pub fn builder(executor: impl Executor) -> Builder {
        Builder::new(executor)
    }

    /// A handle for other tasks and threads. It does not keep the pool open.
    #[must_use]
    pub fn handle(&self) -> Handle {
        self.0.clone()
    }

    /// Changes how many tasks may run at once. A higher limit starts queued tasks now. Under a
    /// lower one, running tasks finish and none starts until fewer than the limit are running.
    ///
    /// # Errors
    ///
    /// If `max_workers` is 0. The limit is then unchanged.
    pub fn set_max_workers(&self, max_workers: usize) -> Result<(), ConfigError> {
        self.shared.resize(max_workers)
    }

    /// Starts no more tasks until [`resume`](Self::resume) or any shutdown. Submissions queue, and
    /// running tasks go on, with any queued task that they await.
    pub fn pause(&self) {
        self.shared.pause();
    }

    /// Ends a [`pause`](Self::pause).
    pub fn resume(&self) {
        self.shared.resume();
    }

    /// Refuses outsiders from its first poll, and waits until what was accepted, and what those
    /// tasks submit, has ended. If it is dropped midway, the shutdown goes on.
    ///
    /// Awaited by one of the pool's own tasks, it does not wait.
    pub async fn shutdown(&self) -> Stats {
        let pool = &self.shared;
        pool.drain();
        if current::host_in(pool).is_none() && !pool.is_calling_back() {
            pool.wait_for(Condition::Ended).await;
        }
        pool.stats()
    }

    /// Refuses everyone, the pool's own tasks too. What was accepted still runs. Does not wait.
    pub fn close(&self) {
        self.shared.close();
    }

    /// Closes the pool, cancels the running tasks, and hands back every task that no worker has
    /// picked up, in the order in which they would have started. Does not wait.
    ///
    /// A map's futures are neither cancelled nor handed back: the map drives those left unstarted.
    /// If one of them awaits a handed-back task, it goes on once that [`Unrun`] is run or dropped.
    pub fn shutdown_now(&self) -> Vec<Unrun> {
        self.shared.abort().into_iter().map(Unrun).collect()
    }
}

impl Deref for Pool {
    type Target = Handle;

    #[inline]
    fn deref(&self) -> &Handle {
        &self.0
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.drain();
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shared.describe("Pool", f)
    }
}

/// A task that [`Pool::shutdown_now`] took out of the queue.
///
/// Its handle resolves when it is run, or as cancelled when it is dropped.
#[derive(Debug)]
pub struct Unrun(HandedBack<Futures>);

impl Unrun {
    /// Drives the task in the caller's own task. Its result or panic goes to its handle.
    pub async fn run(mut self) {
        let job = self.0.take();
        Outside::new(&self.0.pool, job).await;
    }
}
