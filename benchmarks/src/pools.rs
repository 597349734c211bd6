//! Our thread pool and its peers, behind one trait.

use std::thread;
use std::time::Duration;

use crate::tasks::Job;

/// Our name in the table.
pub const OURS: &str = "ours";

/// A thread pool, reduced to what all of them can do.
pub trait Pool: Send + Sync + 'static {
    const NAME: &'static str;

    /// A pool with an unbounded queue.
    fn with_workers(workers: usize) -> Self;

    /// Runs `job` by the cheapest call that the pool has.
    fn submit(&self, job: impl Job);
}

/// An array of `$function::<P, ..>(..)` for every pool `P`, ours first.
macro_rules! every_pool {
    ($function:ident::<P $(, $rest:ty)*> $arguments:tt) => {
        [
            $function::<pool_sync::Pool $(, $rest)*> $arguments,
            $function::<$crate::pools::Channel $(, $rest)*> $arguments,
            $function::<rayon::ThreadPool $(, $rest)*> $arguments,
            $function::<rusty_pool::ThreadPool $(, $rest)*> $arguments,
            $function::<threadpool::ThreadPool $(, $rest)*> $arguments,
            $function::<threadfin::ThreadPool $(, $rest)*> $arguments,
            $function::<tokio::runtime::Runtime $(, $rest)*> $arguments,
        ]
    };
}
pub(crate) use every_pool;

impl Pool for pool_sync::Pool {
    const NAME: &'static str = OURS;

    fn with_workers(workers: usize) -> Self {
        Self::new(workers)
    }

    fn submit(&self, job: impl Job) {
        self.execute(job).unwrap();
    }
}

/// The pool that people write themselves: threads that share a crossbeam channel.
pub struct Channel(crossbeam_channel::Sender<Box<dyn Job>>);

impl Channel {
    pub fn new(workers: usize, capacity: Option<usize>) -> Self {
        let (sender, receiver) = match capacity {
            Some(capacity) => crossbeam_channel::bounded::<Box<dyn Job>>(capacity),
            None => crossbeam_channel::unbounded(),
        };
        for _ in 0..workers {
            let jobs = receiver.clone();
            thread::spawn(move || jobs.iter().for_each(|job| job()));
        }
        Self(sender)
    }
}

impl Pool for Channel {
    const NAME: &'static str = "crossbeam";

    fn with_workers(workers: usize) -> Self {
        Self::new(workers, None)
    }

    fn submit(&self, job: impl Job) {
        self.0.send(Box::new(job)).unwrap();
    }
}

impl Pool for rayon::ThreadPool {
    const NAME: &'static str = "rayon";

    fn with_workers(workers: usize) -> Self {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(workers);
        builder.build().unwrap()
    }

    fn submit(&self, job: impl Job) {
        self.spawn(job);
    }
}

impl Pool for rusty_pool::ThreadPool {
    const NAME: &'static str = "rusty_pool";

    fn with_workers(workers: usize) -> Self {
        Self::new(workers, workers, Duration::from_secs(60))
    }

    fn submit(&self, job: impl Job) {
        self.execute(job);
    }
}

impl Pool for threadpool::ThreadPool {
    const NAME: &'static str = "threadpool";

    fn with_workers(workers: usize) -> Self {
        Self::new(workers)
    }

    fn submit(&self, job: impl Job) {
        self.execute(job);
    }
}

impl Pool for threadfin::ThreadPool {
    const NAME: &'static str = "threadfin";

    fn with_workers(workers: usize) -> Self {
        Self::builder().size(workers).build()
    }

    fn submit(&self, job: impl Job) {
        self.execute(job);
    }
}

impl Pool for tokio::runtime::Runtime {
    const NAME: &'static str = "spawn_blocking";

    fn with_workers(workers: usize) -> Self {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.max_blocking_threads(workers).build().unwrap()
    }

    fn submit(&self, job: impl Job) {
        self.spawn_blocking(job);
    }
}
