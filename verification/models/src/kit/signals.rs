//! How the threads of a scenario wait for each other, and watch the limit.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

use checker::{AtomicUsize, Mutex};

/// Opens once it has been [signalled](Self::signal) a number of times, and stays open.
#[derive(Clone)]
pub struct Gate(Arc<Mutex<(usize, Vec<Waker>)>>);

impl Gate {
    #[track_caller]
    pub fn after(signals: usize) -> Self {
        Self(Arc::new(Mutex::new((signals, Vec::new()))))
    }

    #[track_caller]
    pub fn signal(&self) {
        let mut guard = self.0.lock();
        let (missing, waiting) = &mut *guard;
        *missing = missing.saturating_sub(1);
        let woken = (*missing == 0).then(|| std::mem::take(waiting));
        drop(guard);
        woken.into_iter().flatten().for_each(Waker::wake);
    }

    pub fn opened(&self) -> impl Future<Output = ()> + Send + use<> {
        let gate = self.clone();
        poll_fn(move |cx| {
            let waker = cx.waker().clone();
            let mut guard = gate.0.lock();
            let (missing, waiting) = &mut *guard;
            if *missing == 0 {
                return Poll::Ready(());
            }
            waiting.push(waker);
            Poll::Pending
        })
    }

    /// Signals, and waits for all the others to.
    pub fn meet(&self) -> impl Future<Output = ()> + Send + use<> {
        let gate = self.clone();
        async move {
            gate.signal();
            gate.opened().await;
        }
    }
}

/// Counts the tasks that are running. The checkers switch threads at it, but it orders nothing.
#[derive(Clone)]
pub struct Gauge(Arc<AtomicUsize>, usize);

impl Gauge {
    #[track_caller]
    pub fn up_to(limit: usize) -> Self {
        Self(Arc::new(AtomicUsize::new(0)), limit)
    }

    /// The body of a task that counts as running for a moment.
    pub fn pass(&self) -> impl Future<Output = ()> + Send + use<> {
        let Self(running, limit) = self.clone();
        async move {
            let count = running.fetch_add(1, Relaxed) + 1;
            assert!(
                count <= limit,
                "P2: {count} tasks run at a limit of {limit}"
            );
            running.fetch_sub(1, Relaxed);
        }
    }
}
