//! Ways to run futures under a limit on tokio, and the harness that times them.

use std::sync::Arc;

use futures_lite::future::Boxed;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::pools::OURS;
use crate::row::{Contender, per_task, time};
use crate::tally::{self, Bell};
use crate::tasks::Make;

pub use pool_async::Pool;

/// A future that any of the contenders accepts.
pub trait Job: Future<Output = ()> + Send + 'static {}

impl<F: Future<Output = ()> + Send + 'static> Job for F {}

/// A multi-thread runtime's size, and how many futures may be in flight on it.
#[derive(Clone, Copy)]
pub struct Setting {
    pub threads: usize,
    pub limit: usize,
}

/// Submits a number of futures, and last of all rings the bell or submits a future that does.
type Producer = Box<dyn Fn(u64, Bell) -> Boxed<()>>;

pub fn runtime(threads: usize) -> Runtime {
    let mut builder = Builder::new_multi_thread();
    builder
        .worker_threads(threads)
        .enable_time()
        .build()
        .unwrap()
}

/// The producer is itself a task: from outside the runtime, each `spawn` would cost the peers a
/// trip through the global queue.
fn drive((producer, runtime): &(Producer, Runtime), tasks: u64) -> f64 {
    let expected = tally::expect(tasks);
    let (bell, listener) = tally::bell();
    let time = time(|| {
        let producer = runtime.spawn(producer(tasks, bell));
        listener.wait();
        expected.wait();
        futures_lite::future::block_on(producer).unwrap();
    });
    per_task(time, tasks)
}

impl Setting {
    /// A contender whose producer keeps the state that `build` makes from run to run.
    pub fn contender<S: Clone + 'static, F: Job>(
        self,
        name: &'static str,
        build: impl Fn(&Handle, usize) -> S + 'static,
        produce: impl Fn(S, u64, Bell) -> F + Copy + 'static,
    ) -> Contender {
        let build = move || -> (Producer, Runtime) {
            let runtime = runtime(self.threads);
            let state = build(runtime.handle(), self.limit);
            let producer =
                move |tasks, bell| -> Boxed<()> { Box::pin(produce(state.clone(), tasks, bell)) };
            (Box::new(producer), runtime)
        };
        Contender::new(name, build, drive)
    }

    /// A contender on our pool with its default settings.
    pub fn ours<F: Job>(
        self,
        produce: impl Fn(Arc<Pool>, u64, Bell) -> F + Copy + 'static,
    ) -> Contender {
        let build = |tokio: &Handle, limit| Arc::new(Pool::new(limit, tokio.clone()));
        self.contender(OURS, build, produce)
    }

    /// A contender that needs nothing but the limit.
    pub fn peer<F: Job>(
        self,
        name: &'static str,
        produce: impl Fn(usize, u64, Bell) -> F + Copy + 'static,
    ) -> Contender {
        self.contender(name, |_, limit| limit, produce)
    }

    /// The usual ways to put a limit on `tokio::spawn`. The first two hold the producer back, and
    /// the last has an unbounded backlog, as our pool does by default.
    pub fn peers<F: Job>(self, make: impl Make<F>) -> [Contender; 3] {
        let semaphore = |_: &Handle, limit| semaphore(limit);
        [
            self.contender(
                "Semaphore + spawn",
                semaphore,
                move |permits, tasks, bell| async move {
                    for _ in 0..tasks {
                        acquire_then_spawn(permits, make).await;
                    }
                    acquire_then_spawn(permits, ringing(bell)).await;
                },
            ),
            self.peer("JoinSet window", move |limit, tasks, bell| async move {
                let mut window = JoinSet::new();
                for _ in 0..tasks {
                    if window.len() == limit {
                        window.join_next().await.unwrap().unwrap();
                    }
                    window.spawn(make());
                }
                window.join_all().await;
                bell.ring();
            }),
            self.contender(
                "spawn + Semaphore",
                semaphore,
                move |permits, tasks, bell| async move {
                    for _ in 0..tasks {
                        spawn_then_acquire(permits, make);
                    }
                    spawn_then_acquire(permits, ringing(bell));
                },
            ),
        ]
    }
}

/// A semaphore that tasks borrow as they would a `static` one, which saves them an `Arc`.
pub fn semaphore(limit: usize) -> &'static Semaphore {
    Box::leak(Box::new(Semaphore::new(limit)))
}

// These two make the future inside the task, because an `async` block that captures a future and
// awaits it holds room for it twice.
pub async fn acquire_then_spawn<F: Future<Output: Send> + Send + 'static>(
    permits: &'static Semaphore,
    make: impl FnOnce() -> F + Send + 'static,
) -> tokio::task::JoinHandle<F::Output> {
    let permit = permits.acquire().await.unwrap();
    tokio::spawn(async move {
        let _permit = permit;
        make().await
    })
}

pub fn spawn_then_acquire<F: Future<Output: Send> + Send + 'static>(
    permits: &'static Semaphore,
    make: impl FnOnce() -> F + Send + 'static,
) -> tokio::task::JoinHandle<F::Output> {
    tokio::spawn(async move {
        let _permit = permits.acquire().await.unwrap();
        make().await
    })
}

pub async fn ring(bell: Bell) {
    bell.ring();
}

/// A closure written inside a generic function would be a new type of task for each use of it.
fn ringing(bell: Bell) -> impl FnOnce() -> Boxed<()> + Send {
    || Box::pin(ring(bell))
}

/// Our producer in its plain form.
pub async fn execute_each<F: Job>(pool: Arc<Pool>, make: impl Make<F>, tasks: u64, bell: Bell) {
    for _ in 0..tasks {
        pool.execute(make()).await.unwrap();
    }
    pool.execute(ring(bell)).await.unwrap();
}
