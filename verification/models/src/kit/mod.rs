//! What scenarios are written with.
//!
//! A scenario is async code, so that one text serves both runtimes. Each of its threads drives one
//! future, and where `pool-sync` blocks, that future simply blocks.
//!
//! State that a scenario keeps in std's types is out of the checkers' sight. That is on purpose: a
//! tally which synchronised would order the very accesses whose race is being looked for.

mod compose;
mod executors;
mod held;
mod hoarding;
mod pool;
mod signals;
mod task;
mod threads;

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub use compose::Map;
pub use executors::{SPAWNS, SameThread, ThreadEach, YIELDS_FIRST};
pub use held::Held;
pub use hoarding::{Hoarding, KEEPS};
pub(crate) use pool::pool;
pub use pool::{Backlink, Join, Pool};
pub use signals::{Gate, Gauge};
pub use task::{OnDrop, Probe, Task, intended_panic};
pub use threads::{block_on, race, thread};

pub type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Runtime {
    Sync,
    Async,
}

/// The terms on which a scenario runs, and the source of its pools and tasks.
#[derive(Clone)]
pub struct Setup {
    pub runtime: Runtime,
    large: bool,
    tasks: Tally,
    started: Arc<Mutex<Vec<usize>>>,
}

impl Setup {
    pub fn new(runtime: Runtime, large: bool) -> Self {
        Self {
            runtime,
            large,
            tasks: Tally::default(),
            started: Arc::default(),
        }
    }

    /// `small` under loom. Shuttle runs both.
    pub fn size(&self, small: usize, large: usize) -> usize {
        if self.large { large } else { small }
    }

    pub fn pool(&self, limit: usize) -> Pool {
        pool!(self, |builder| builder.max_workers(limit))
    }

    pub fn bounded_pool(&self, limit: usize, capacity: usize) -> Pool {
        pool!(self, |b| b.max_workers(limit).queue_capacity(capacity))
    }

    /// A task that returns at once. Tasks are numbered from 1 as they are made.
    pub fn task(&self) -> Task {
        Task::new(self.tasks.bump(), self.started.clone())
    }

    pub fn tasks(&self, count: usize) -> Vec<Task> {
        (0..count).map(|_| self.task()).collect()
    }

    /// The numbers of the tasks that have started, in that order.
    pub fn started(&self) -> Vec<usize> {
        self.started.lock().unwrap().clone()
    }
}

/// A count that orders nothing.
#[derive(Clone, Default)]
pub struct Tally(Arc<AtomicUsize>);

impl Tally {
    /// Adds one, and returns the sum.
    pub fn bump(&self) -> usize {
        self.0.fetch_add(1, Relaxed) + 1
    }

    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}
