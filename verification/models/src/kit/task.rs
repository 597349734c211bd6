//! A task for either runtime, which keeps a record of its fate.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use checker::{Plain, assert_unlocked};

use super::{Boxed, block_on};

/// Returns its own number. One word long, so that it is stored without the arena.
pub struct Task(Box<Inner>);

struct Inner {
    probe: Probe,
    log: Option<Arc<Mutex<Vec<usize>>>>,
    body: Option<Boxed<()>>,
    capture: Option<OnDrop>,
}

/// Looks at a task from outside. Its counts are ordinary memory, so to read them before the pool
/// has made that safe is a data race.
#[derive(Clone)]
pub struct Probe {
    pub number: usize,
    counts: Arc<Counts>,
}

struct Counts {
    starts: Plain,
    drops: Plain,
}

impl Task {
    pub(super) fn new(number: usize, log: Arc<Mutex<Vec<usize>>>) -> Self {
        let (starts, drops) = (Plain::new(), Plain::new());
        let counts = Arc::new(Counts { starts, drops });
        Self(Box::new(Inner {
            probe: Probe { number, counts },
            log: Some(log),
            body: None,
            capture: None,
        }))
    }

    pub fn doing(mut self, body: impl Future<Output = ()> + Send + 'static) -> Self {
        self.0.body = Some(Box::pin(body));
        self
    }

    pub fn panicking(self) -> Self {
        self.doing(async { intended_panic() })
    }

    pub fn holding(mut self, capture: OnDrop) -> Self {
        self.0.capture = Some(capture);
        self
    }

    pub fn probe(&self) -> Probe {
        self.0.probe.clone()
    }
}

impl Future for Task {
    type Output = usize;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<usize> {
        assert_unlocked("a task");
        let Inner {
            probe, log, body, ..
        } = &mut *self.0;
        let number = probe.number;
        if let Some(log) = log.take() {
            let starts = probe.counts.starts.bump_as("runs", number);
            assert_eq!(starts, 1, "P1: task {number} ran twice");
            log.lock().unwrap().push(number);
        }
        if let Some(body) = body {
            ready!(body.as_mut().poll(cx));
        }
        Poll::Ready(number)
    }
}

impl pool_sync::Task for Task {
    type Output = usize;

    fn run(self) -> usize {
        block_on(self)
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        assert_unlocked("a task's destructor");
        let Probe { number, counts } = &self.0.probe;
        let drops = counts.drops.bump_as("drops", *number);
        assert_eq!(drops, 1, "P1: task {number} was dropped twice");
    }
}

impl Probe {
    /// Whether the task started. It must be gone by now.
    #[track_caller]
    pub fn ran(&self) -> bool {
        let Self { number, counts } = self;
        let drops = counts.drops.get();
        assert!(
            drops == 1,
            "P1, P13: task {number} has yet to be run or dropped"
        );
        counts.starts.get() == 1
    }

    #[track_caller]
    pub fn assert_ran(&self) {
        assert!(self.ran(), "P1: task {} was accepted and lost", self.number);
    }
}

/// Runs a closure as its destructor.
pub struct OnDrop(Option<Box<dyn FnOnce() + Send + Sync>>);

impl OnDrop {
    pub fn new(then: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(then)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        assert_unlocked("a destructor");
        self.0.take().expect("P1: a value was dropped twice")();
    }
}

/// Unwinds without the panic hook, which would end the run as a failure.
pub fn intended_panic() {
    checker::note("panics", None);
    std::panic::resume_unwind(Box::new("intended"));
}
