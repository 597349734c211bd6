//! An executor on one thread, which polls what the script tells it to.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};

use parking_lot::Mutex;

use crate::Pick;
use crate::runtime::{Ledger, on_worker};

/// More polls than any script needs to come to rest.
const LIVELOCK: usize = 100_000;

/// Polled futures go to the back, so a [`Pick`] of 0 is whatever was polled or spawned last.
#[derive(Clone)]
pub struct Scripted {
    ledger: Arc<Ledger>,
    entries: Arc<Mutex<Vec<Entry>>>,
    workers: Arc<AtomicUsize>,
}

struct Entry {
    future: Pin<Box<dyn Future<Output = ()> + Send>>,
    signal: Arc<Signal>,
    /// `None` for an outsider.
    worker: Option<usize>,
}

struct Signal {
    woken: AtomicBool,
    ledger: Arc<Ledger>,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.ledger.call_back();
        self.woken.store(true, Relaxed);
    }
}

impl pool_async::Executor for Scripted {
    fn spawn(&self, worker: pool_async::Worker) {
        self.ledger.call_back();
        if !self.ledger.start_fails() {
            let entry = self.entry(worker, Some(self.workers.fetch_add(1, Relaxed)));
            self.entries.lock().push(entry);
        }
    }
}

impl Scripted {
    pub fn new(ledger: &Arc<Ledger>) -> Self {
        Self {
            ledger: ledger.clone(),
            entries: Arc::default(),
            workers: Arc::default(),
        }
    }

    /// Gives an outsider's future its first poll.
    pub fn begin(&self, future: impl Future<Output = ()> + Send + 'static) {
        self.poll(self.entry(future, None));
    }

    /// Returns false if nothing has been woken.
    pub fn poll_woken(&self, pick: Pick) -> bool {
        let entry = self.take(pick, |entry| entry.signal.woken.load(Relaxed));
        entry.map(|entry| self.poll(entry)).is_some()
    }

    /// Polls without cause, and with a new waker, after which the old one does nothing.
    pub fn poll_any(&self, pick: Pick) {
        if let Some(mut entry) = self.take(pick, |_| true) {
            entry.signal = self.signal();
            self.poll(entry);
        }
    }

    pub fn run_until_stalled(&self, pick: Pick) {
        let stalls = (0..LIVELOCK).any(|_| !self.poll_woken(pick));
        assert!(stalls, "P14: something wakes itself for ever");
    }

    pub fn drop_outsider(&self, pick: Pick) {
        drop(self.take(pick, |entry| entry.worker.is_none()));
    }

    pub fn drop_worker(&self, pick: Pick) {
        if let Some(entry) = self.take(pick, |entry| entry.worker.is_some()) {
            let worker = entry.worker;
            self.ledger
                .lose_worker(worker, || on_worker(worker, || drop(entry)));
        }
    }

    /// The unfinished futures: a number for a worker, and `None` for an outsider.
    pub fn unfinished(&self) -> Vec<Option<usize>> {
        self.entries
            .lock()
            .iter()
            .map(|entry| entry.worker)
            .collect()
    }

    fn entry(
        &self,
        future: impl Future<Output = ()> + Send + 'static,
        worker: Option<usize>,
    ) -> Entry {
        Entry {
            future: Box::pin(future),
            signal: self.signal(),
            worker,
        }
    }

    fn signal(&self) -> Arc<Signal> {
        Arc::new(Signal {
            woken: AtomicBool::new(true),
            ledger: self.ledger.clone(),
        })
    }

    fn take(&self, pick: Pick, eligible: impl Fn(&Entry) -> bool) -> Option<Entry> {
        let mut entries = self.entries.lock();
        pick.among(&entries, eligible).map(|at| entries.remove(at))
    }

    fn poll(&self, mut entry: Entry) {
        entry.signal.woken.store(false, Relaxed);
        let waker = Waker::from(entry.signal.clone());
        let poll = || entry.future.as_mut().poll(&mut Context::from_waker(&waker));
        let pending = on_worker(entry.worker, poll).is_pending();
        if entry.worker.is_some() {
            let mut book = self.ledger.book();
            book.last_worker_poll = book.now();
        }
        if pending {
            self.entries.lock().push(entry);
        }
    }
}
