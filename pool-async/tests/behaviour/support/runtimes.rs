//! Runs one test body on each supported executor, under a watchdog.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use futures::future::LocalBoxFuture;
use tokio::runtime::{self, Runtime};

use super::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// Whichever executor the test is running on.
#[derive(Clone)]
pub struct On(Arc<dyn Fn() -> Builder + Send + Sync>);

impl On {
    pub fn new(executor: impl Executor + Clone) -> Self {
        Self(Arc::new(move || Pool::builder(executor.clone())))
    }

    pub fn pool(&self, max_workers: usize) -> Pool {
        self.builder(max_workers).build().unwrap()
    }

    pub fn builder(&self, max_workers: usize) -> Builder {
        self.0().max_workers(max_workers)
    }

    pub fn bounded(&self, max_workers: usize, capacity: usize) -> Pool {
        let builder = self.builder(max_workers);
        builder.queue_capacity(capacity).build().unwrap()
    }
}

type Body = Arc<dyn Fn(On) -> LocalBoxFuture<'static, ()> + Send + Sync>;

/// Runs `test` on both tokio schedulers, on smol's executor and on [`Threads`].
pub fn everywhere(test: impl AsyncFn(On) + Copy + Send + Sync + 'static) {
    on_each(&(Arc::new(move |on| async move { test(on).await }.boxed_local()) as Body));
}

fn on_each(body: &Body) {
    let on = |executor, drive: fn(Body)| {
        let body = body.clone();
        watched(executor, move || drive(body));
    };
    on("tokio, current thread", |body| {
        on_tokio(&tokio_current_thread(), &body);
    });
    on("tokio, multi-thread", |body| {
        on_tokio(&tokio_multi_thread(), &body);
    });
    on("smol", |body| {
        let executor = Arc::new(async_executor::Executor::new());
        block_on(executor.run(body(On::new(executor.clone()))));
    });
    on("Threads", |body| block_on(body(On::new(Threads::new(2)))));
}

fn on_tokio(runtime: &Runtime, body: &Body) {
    runtime.block_on(body(On::new(runtime.handle().clone())));
}

pub fn tokio_current_thread() -> Runtime {
    let mut builder = runtime::Builder::new_current_thread();
    builder.enable_time().build().unwrap()
}

pub fn tokio_multi_thread() -> Runtime {
    let mut builder = runtime::Builder::new_multi_thread();
    builder.worker_threads(2).enable_time().build().unwrap()
}

/// Fails if `test` hangs. The thread's name puts `executor` in the message of any panic.
pub fn watched(executor: &str, test: impl FnOnce() + Send + 'static) {
    watch(executor, Box::new(test));
}

fn watch(executor: &str, test: Box<dyn FnOnce() + Send>) {
    let (alive, ended) = mpsc::channel::<()>();
    let thread = thread::Builder::new().name(executor.into()).spawn(move || {
        let _alive = alive;
        test();
    });
    let hung = ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout);
    assert!(!hung, "hung on {executor}");
    if let Err(payload) = thread.unwrap().join() {
        panic::resume_unwind(payload);
    }
}
