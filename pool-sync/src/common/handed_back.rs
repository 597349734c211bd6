//! What is inside an `Unrun`.

use std::fmt;
use std::sync::Arc;

use pool_core::Outcome;

use super::{Job, Runtime, Shared};

/// A job that `shutdown_now` gave to its caller. Dropping it resolves the job's handle.
pub struct HandedBack<R: Runtime> {
    pub pool: Arc<Shared<R>>,
    pub(super) job: Option<Job<R>>,
}

impl<R: Runtime> HandedBack<R> {
    pub fn take(&mut self) -> Job<R> {
        self.job.take().expect("a job is taken once")
    }
}

impl<R: Runtime> Drop for HandedBack<R> {
    fn drop(&mut self) {
        if let Some(job) = self.job.take() {
            self.pool.abandon_outside(job, Outcome::HandedBack);
        }
    }
}

impl<R: Runtime> fmt::Debug for HandedBack<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a task of {:?}", self.pool.name())
    }
}
