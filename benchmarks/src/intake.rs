//! A pool together with one kind of task and one way of submitting it.
//!
//! Only the submitting loop is compiled per pool and task, so no task pays for a virtual call and
//! the workloads around that loop are compiled once.

use std::sync::{Arc, Barrier};

use crate::pools::{Pool, every_pool};
use crate::row::Contender;
use crate::tally::{self, Expected, Listener};
use crate::tasks::{Job, Make};

pub trait Intake: Sync + 'static {
    /// Submits this many tasks.
    fn feed(&self, tasks: u64);

    /// Submits a task that is not part of the load.
    fn submit_extra(&self, job: Box<dyn Job>);
}

impl dyn Intake {
    /// Queues a bell behind all that has been submitted.
    pub fn mark(&self) -> Listener {
        let (bell, listener) = tally::bell();
        self.submit_extra(Box::new(|| bell.ring()));
        listener
    }

    /// Sleeps until the tasks submitted so far have run.
    pub fn drain(&self, expected: Expected) {
        self.mark().wait();
        expected.wait();
    }

    /// Submits tasks and waits for them.
    pub fn run(&self, tasks: u64) {
        let expected = tally::expect(tasks);
        self.feed(tasks);
        self.drain(expected);
    }

    /// See [`Gate`].
    pub fn block(&self, workers: usize) -> Gate {
        Gate::close(workers, |job| self.submit_extra(job))
    }
}

/// Keeps every worker of a pool busy until it is dropped, so that a backlog can build up.
pub struct Gate(Arc<Barrier>);

impl Gate {
    pub fn close(workers: usize, submit: impl Fn(Box<dyn Job>)) -> Self {
        let barrier = Arc::new(Barrier::new(workers + 1));
        for _ in 0..workers {
            let (bell, started) = tally::bell();
            let barrier = barrier.clone();
            submit(Box::new(move || {
                bell.ring();
                barrier.wait();
            }));
            started.wait();
        }
        Self(barrier)
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.wait();
    }
}

struct Fed<P, F> {
    pool: P,
    feed: F,
}

impl<P: Pool, F: Fn(&P, u64) + Sync + 'static> Intake for Fed<P, F> {
    fn feed(&self, tasks: u64) {
        (self.feed)(&self.pool, tasks);
    }

    fn submit_extra(&self, job: Box<dyn Job>) {
        self.pool.submit(job);
    }
}

/// How to make an [`Intake`].
pub struct Entrant {
    pub name: &'static str,
    pub build: Box<dyn Fn() -> Box<dyn Intake>>,
}

impl Entrant {
    pub fn new<P: Pool>(
        build: impl Fn() -> P + 'static,
        feed: impl Fn(&P, u64) + Copy + Sync + 'static,
    ) -> Self {
        let build = move || -> Box<dyn Intake> {
            let pool = build();
            Box::new(Fed { pool, feed })
        };
        Self {
            name: P::NAME,
            build: Box::new(build),
        }
    }

    /// Submits tasks one by one, in the pool's plain way.
    pub fn plain<P: Pool, F: Job>(build: impl Fn() -> P + 'static, make: impl Make<F>) -> Self {
        Self::new(build, move |pool, tasks| {
            (0..tasks).for_each(|_| pool.submit(make()));
        })
    }

    pub fn running(self, workload: impl Workload) -> Contender {
        Contender::new(self.name, self.build, move |intake, tasks| {
            workload(&**intake, tasks)
        })
    }
}

/// Runs a number of tasks through an intake and returns the figure.
pub trait Workload: Fn(&dyn Intake, u64) -> f64 + Copy + 'static {}

impl<W: Fn(&dyn Intake, u64) -> f64 + Copy + 'static> Workload for W {}

pub fn unbounded<P: Pool, F: Job>(workers: usize, make: impl Make<F>) -> Entrant {
    Entrant::plain(move || P::with_workers(workers), make)
}

/// Every pool with an unbounded queue, ours first.
pub fn everyone<F: Job>(workers: usize, make: impl Make<F>) -> Vec<Entrant> {
    every_pool!(unbounded::<P, F>(workers, make)).into()
}

pub fn all_running(entrants: Vec<Entrant>, workload: impl Workload) -> Vec<Contender> {
    let contenders = entrants.into_iter().map(|e| e.running(workload));
    contenders.collect()
}
