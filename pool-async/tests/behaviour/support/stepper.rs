//! An executor that polls only when told to, and futures polled the same way.

use std::collections::VecDeque;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Wake;

use super::*;

/// A waker that calls `action`.
pub fn waker(action: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Action(Box<dyn Fn() + Send + Sync>);
    impl Wake for Action {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }
    Arc::new(Action(Box::new(action))).into()
}

/// A future that is polled by hand. Each poll has a new waker, and only the last one counts.
pub struct Probe<F> {
    future: Pin<Box<F>>,
    woken: Arc<AtomicBool>,
}

impl<F: Future> Probe<F> {
    pub fn new(future: F) -> Self {
        Self {
            future: Box::pin(future),
            woken: Arc::new(AtomicBool::new(true)),
        }
    }

    /// Polls `future` once, and checks that it has to wait.
    #[track_caller]
    pub fn waiting(future: F) -> Self {
        let mut probe = Self::new(future);
        assert!(probe.poll().is_none(), "it did not wait");
        probe
    }

    pub fn poll(&mut self) -> Option<F::Output> {
        self.woken = Arc::default();
        let woken = self.woken.clone();
        self.poll_with(&waker(move || woken.store(true, SeqCst)))
    }

    pub fn poll_with(&mut self, waker: &Waker) -> Option<F::Output> {
        match self.future.as_mut().poll(&mut Context::from_waker(waker)) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }

    pub fn is_woken(&self) -> bool {
        self.woken.load(SeqCst)
    }

    /// The output of a future that must have been woken for it.
    #[track_caller]
    pub fn output(mut self) -> F::Output {
        assert!(self.is_woken(), "it was not woken");
        self.poll().expect("it still waits")
    }
}

/// What a [`Stepper`] does with a new worker.
#[derive(Clone, Copy, Debug, Default)]
pub enum Spawning {
    #[default]
    Keep,
    Drop,
    Panic,
}

#[derive(Default)]
struct Workers {
    spawning: Spawning,
    offered: usize,
    live: VecDeque<Probe<Worker>>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Workers>>);

impl Executor for Shared {
    fn spawn(&self, worker: Worker) {
        let mut workers = self.0.lock().unwrap();
        workers.offered += 1;
        match workers.spawning {
            Spawning::Keep => workers.live.push_back(Probe::new(worker)),
            Spawning::Drop => drop(workers),
            Spawning::Panic => {
                drop(workers);
                boom()
            }
        }
    }
}

/// Polls woken workers in turn, on the test's thread.
pub struct Stepper {
    workers: Arc<Mutex<Workers>>,
    on: On,
}

/// Runs `test` with a new [`Stepper`].
pub fn by_hand(test: fn(&Stepper)) {
    watched("the stepper", move || test(&Stepper::new()));
}

impl Drop for Stepper {
    fn drop(&mut self) {
        self.shut_down();
    }
}

impl Deref for Stepper {
    type Target = On;

    fn deref(&self) -> &On {
        &self.on
    }
}

impl Stepper {
    pub fn new() -> Self {
        let shared = Shared::default();
        Self {
            workers: shared.0.clone(),
            on: On::new(shared),
        }
    }

    /// Polls one woken worker, if there is one.
    pub fn step(&self) -> bool {
        let mut workers = self.workers.lock().unwrap();
        let woken = workers.live.iter().position(Probe::is_woken);
        let Some(mut worker) = woken.and_then(|index| workers.live.remove(index)) else {
            return false;
        };
        drop(workers);
        if worker.poll().is_none() {
            self.workers.lock().unwrap().live.push_back(worker);
        }
        true
    }

    /// Steps until no worker is woken.
    pub fn run(&self) {
        while self.step() {}
    }

    /// Steps until `future` is ready. A lost wake-up fails at once.
    #[track_caller]
    pub fn finish<F: Future>(&self, future: F) -> F::Output {
        let mut probe = Probe::new(future);
        loop {
            if probe.is_woken()
                && let Some(output) = probe.poll()
            {
                return output;
            }
            assert!(self.step() || probe.is_woken(), "nothing can go on");
        }
    }

    /// The stepper as a pool sees it.
    pub fn executor(&self) -> impl Executor + use<> {
        Shared(self.workers.clone())
    }

    pub fn set_spawning(&self, spawning: Spawning) {
        self.workers.lock().unwrap().spawning = spawning;
    }

    /// Drops the worker that has gone longest without a poll, if there is one.
    pub fn drop_worker(&self) -> bool {
        let worker = self.workers.lock().unwrap().live.pop_front();
        worker.is_some()
    }

    /// Drops every worker, now and in future.
    pub fn shut_down(&self) {
        self.set_spawning(Spawning::Drop);
        while self.drop_worker() {}
    }

    /// How many workers it holds.
    pub fn live(&self) -> usize {
        self.workers.lock().unwrap().live.len()
    }

    /// How many workers wait to be polled.
    pub fn woken(&self) -> usize {
        let workers = self.workers.lock().unwrap();
        workers
            .live
            .iter()
            .filter(|worker| worker.is_woken())
            .count()
    }

    /// How many workers it has been offered.
    pub fn offered(&self) -> usize {
        self.workers.lock().unwrap().offered
    }
}
