//! The owner of a pool: resizing, pausing and shutting down.

use std::error::Error;
use std::fmt;
use std::ops::Deref;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use pool_core::Condition;

use crate::common::platform::{AtomicBool, Ordering};
use crate::common::{HandedBack, Place, Shared};
use crate::parker::{Deadline, block_until, polling};
use crate::worker::Threads;
use crate::{Builder, ConfigError, Handle, Stats, current, task};

/// A pool of threads, and its one owner.
///
/// It has all the methods of [`Handle`] for submitting, composing and observing, and its own for
/// control. Dropping it is a [`shutdown`](Self::shutdown).
///
/// | | Outsiders may submit | Own tasks may submit | Queued tasks | Running tasks | Waits |
/// |---|---|---|---|---|---|
/// | [`shutdown`](Self::shutdown) | no | yes | run | finish | yes |
/// | [`shutdown_timeout`](Self::shutdown_timeout) | no | yes | run | finish | up to a limit |
/// | [`close`](Self::close) | no | no | run | finish | no |
/// | [`shutdown_now`](Self::shutdown_now) | no | no | are handed back | are interrupted | no |
///
/// Any of these may be called again, in any order and from any thread.
pub struct Pool {
    handle: Handle,
    /// A shutdown has timed out, so dropping does not wait again.
    gave_up: AtomicBool,
}

impl Pool {
    /// A pool that runs up to `max_workers` tasks at once, with an unbounded queue.
    ///
    /// # Panics
    ///
    /// If `max_workers` is 0.
    #[must_use]
    #[track_caller]
    pub fn new(max_workers: usize) -> Self {
        match Self::builder().max_workers(max_workers).build() {
            Ok(pool) => pool,
            Err(error) => panic!("{error}"),
        }
    }

    /// Settings for a new pool.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn owning(shared: Arc<Shared<Threads>>) -> Self {
        Self {
            handle: Handle { shared },
            gave_up: AtomicBool::new(false),
        }
    }

    /// A handle for other threads and for tasks. It does not keep the pool open.
    #[must_use]
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Changes how many tasks may run at once. A higher limit starts queued tasks now. Under a
    /// lower one, running tasks finish and none starts until fewer than the limit are running.
    ///
    /// # Errors
    ///
    /// If `max_workers` is 0 or below the pool's minimum. The limit is then unchanged.
    pub fn set_max_workers(&self, max_workers: usize) -> Result<(), ConfigError> {
        self.shared.resize(max_workers)
    }

    /// Starts no more tasks until [`resume`](Self::resume) or any shutdown. Submissions queue, and
    /// running tasks go on, with any queued task that they wait for.
    pub fn pause(&self) {
        self.shared.pause();
    }

    /// Ends a [`pause`](Self::pause).
    pub fn resume(&self) {
        self.shared.resume();
    }

    /// Refuses outsiders, runs what was accepted and what those tasks submit, and joins the threads.
    ///
    /// Called from one of the pool's own tasks, hooks or destructors, it does not wait.
    pub fn shutdown(&self) -> Stats {
        self.shut_down_by(Deadline::NEVER);
        self.stats()
    }

    /// Like [`shutdown`](Self::shutdown), but waits at most `limit`.
    ///
    /// # Errors
    ///
    /// If workers remain at the end of it. They carry on, [`shutdown_now`](Self::shutdown_now) can
    /// interrupt them, and dropping the pool does not wait for them.
    pub fn shutdown_timeout(&self, limit: Duration) -> Result<Stats, TimedOut> {
        if self.shut_down_by(Deadline::after(Some(limit))) {
            return Ok(self.stats());
        }
        self.gave_up.store(true, Ordering::Relaxed);
        Err(TimedOut {
            stats: self.stats(),
        })
    }

    /// Refuses everyone, the pool's own tasks too. What was accepted still runs. Does not wait.
    pub fn close(&self) {
        self.shared.close();
    }

    /// Closes the pool, interrupts the running tasks, and hands back every task that no worker has
    /// picked up, in the order in which they would have started. Does not wait.
    ///
    /// Tasks of a scope or a map are not handed back: its caller or consumer runs them, as
    /// interrupted. A running task that joins a handed-back one gets an error at once.
    pub fn shutdown_now(&self) -> Vec<Unrun> {
        self.shared.abort().into_iter().map(Unrun).collect()
    }

    /// Returns false if the deadline came first.
    fn shut_down_by(&self, deadline: Deadline) -> bool {
        let pool = &self.shared;
        pool.drain();
        if current::is_thread_of(pool) || pool.is_calling_back() {
            return true;
        }
        let ended = block_until(deadline, polling(pin!(pool.wait_for(Condition::Ended))));
        ended.map(|()| pool.runtime.reaper.join()).is_some()
    }
}

/// A pool with as many workers as the available parallelism.
impl Default for Pool {
    fn default() -> Self {
        Self::builder().build().expect("the defaults are valid")
    }
}

impl Deref for Pool {
    type Target = Handle;

    #[inline]
    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if !self.gave_up.load(Ordering::Relaxed) {
            self.shut_down_by(Deadline::NEVER);
        }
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
pub struct Unrun(HandedBack<Threads>);

impl Unrun {
    /// Runs the task on this thread. Its result or panic goes to its handle.
    pub fn run(mut self) {
        let job = self.0.take();
        task::run_here(&self.0.pool, job, Place::Outside);
    }
}

/// [`Pool::shutdown_timeout`] reached its limit before the workers had ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedOut {
    stats: Stats,
}

impl TimedOut {
    /// The pool's figures at the limit.
    pub fn stats(&self) -> Stats {
        self.stats
    }
}

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Stats {
            running, queued, ..
        } = self.stats;
        write!(
            f,
            "shutdown timed out with {running} task(s) running and {queued} queued"
        )
    }
}

impl Error for TimedOut {}
