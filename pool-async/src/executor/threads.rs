//! The embedded executor: futures as tasks of a thread pool.

use std::sync::Arc;
use std::time::Duration;

use crate::{Executor, Worker};

/// An executor that needs no runtime. It has no timers and no I/O of its own.
///
/// Its threads start on demand, and end once every clone is dropped and its tasks have finished.
/// Several pools may share it.
#[derive(Clone, Debug)]
pub struct Threads(Arc<Owner>);

#[derive(Debug)]
struct Owner(pool_sync::Pool);

impl Threads {
    /// An executor with up to `threads` threads.
    ///
    /// # Panics
    ///
    /// If `threads` is 0.
    #[must_use]
    #[track_caller]
    pub fn new(threads: usize) -> Self {
        assert!(
            threads != 0,
            "invalid Threads::new(0): an executor needs at least one thread"
        );
        let builder = pool_sync::Pool::builder()
            .name("pool-async")
            .max_workers(threads);
        Self(Arc::new(Owner(
            builder.build().expect("the settings are valid"),
        )))
    }
}

impl Executor for Threads {
    fn spawn(&self, worker: Worker) {
        let owner = self.0.clone();
        // If no thread can be had, the refusal drops the worker, which tells its pool.
        let schedule =
            move |runnable: async_task::Runnable| drop(owner.0.execute(|| runnable.run()));
        let (runnable, task) = async_task::spawn(worker, schedule);
        task.detach();
        runnable.schedule();
    }
}

impl Drop for Owner {
    /// The last owner may be async code, which must not block on joining the threads.
    fn drop(&mut self) {
        let _ = self.0.shutdown_timeout(Duration::ZERO);
    }
}
