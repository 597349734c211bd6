//! A task's own side of the ledger: starting, waiting at its gate, ending, and being dropped.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::{Context, Poll};

use pool_core::Outcome;

use super::Job;
use super::ledger::{Book, Kind, Ledger, Record, worker};

/// Marks the panics that a script asks for.
pub const PLANNED: &str = "planned";

/// Unwinds without calling the panic hook, which libFuzzer takes for a crash.
pub fn planned_panic(id: usize) -> ! {
    resume_unwind(Box::new(format!("{PLANNED} {id}")))
}

/// What a task owns. Dropping it ends the task.
pub struct Captures {
    ledger: Arc<Ledger>,
    pub id: usize,
    pub job: Job,
}

/// What a task returns. Like everything else that is given to the pool, it holds the ledger, so a
/// leak shows in the ledger's reference count.
pub struct Value {
    ledger: Arc<Ledger>,
    pub id: usize,
}

impl Ledger {
    pub fn offer(self: &Arc<Self>, job: Job, kind: Kind, parent: Option<usize>) -> Captures {
        let mut book = self.book();
        let offered = book.now();
        book.overfilled |= worker().is_some();
        book.tasks.push(Record {
            job,
            kind,
            parent,
            offered,
            offered_on_a_worker: worker().is_some(),
            accepted: None,
            refused: false,
            started: None,
            taken_after: None,
            worker: None,
            gate_open: !job.is_gated(),
            at_gate: None,
            ending: None,
            captures_dropped: false,
            cancelled: false,
            outlived_cancel: false,
            hook_fired: false,
            report: None,
        });
        Captures {
            ledger: self.clone(),
            id: book.tasks.len() - 1,
            job,
        }
    }
}

impl Captures {
    pub fn start(&self) {
        let (id, mut book) = (self.id, self.ledger.book());
        let now = book.now();
        let task = &mut book.tasks[id];
        assert!(!task.refused, "P1: task {id} runs though it was refused");
        task.started = Some(now);
        task.worker = worker();
        if task.worker.is_some() {
            book.take_slot(id);
        }
    }

    pub fn wait_at_gate(&self) {
        let mut book = self.ledger.book();
        let shut = |book: &mut Book| !book.is_open(self.id);
        self.ledger.gates.wait_while(&mut book, shut);
    }

    pub fn poll_gate(&self, cx: &Context) -> Poll<()> {
        let mut book = self.ledger.book();
        if book.is_open(self.id) {
            return Poll::Ready(());
        }
        book.tasks[self.id].at_gate = Some(cx.waker().clone());
        Poll::Pending
    }

    pub fn end(&self) -> Value {
        let (ledger, id) = (self.ledger.clone(), self.id);
        if self.job.panics() {
            ledger.book().tasks[id].ending = Some(Outcome::Panicked);
            planned_panic(id);
        }
        ledger.book().tasks[id].ending = Some(Outcome::Completed);
        Value { ledger, id }
    }

    /// An interrupt hook that unblocks a thread, and that panics if its task is going to.
    pub fn hook(&self) -> impl FnOnce() + Send + use<> {
        let (ledger, id, job) = (self.ledger.clone(), self.id, self.job);
        move || {
            ledger.call_back();
            let mut book = ledger.book();
            let asked = book.aborting || book.tasks[id].cancelled;
            assert!(asked, "P7: nobody interrupted task {id}");
            book.tasks[id].hook_fired = true;
            drop(book);
            if !ledger.of_futures {
                ledger.open_gate(id);
            }
            if job.panics() {
                planned_panic(id);
            }
        }
    }
}

impl Drop for Captures {
    fn drop(&mut self) {
        self.ledger.call_back();
        let mut book = self.ledger.book();
        let task = &mut book.tasks[self.id];
        task.captures_dropped = true;
        let waker = task.at_gate.take();
        if task.worker.is_some() {
            book.running.retain(|&id| id != self.id);
            book.last_end = book.now();
        }
        drop((book, waker));
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        self.ledger.call_back();
    }
}

impl Book {
    pub fn is_open(&self, id: usize) -> bool {
        self.all_gates_open || self.tasks[id].gate_open
    }

    fn take_slot(&mut self, id: usize) {
        let Record {
            worker,
            parent,
            offered,
            ..
        } = self.tasks[id];
        for &host in self
            .running
            .iter()
            .filter(|&&host| self.tasks[host].worker == worker)
        {
            let related = self.root(host) == self.root(id);
            assert!(related, "P10: task {id} shares a slot with task {host}");
        }
        self.running.push(id);
        let (busy, bound) = (self.busy_workers(), self.slot_bound);
        assert!(busy <= bound, "P2: task {id} makes {busy} of {bound}");

        // A task that another waits for may start ahead of order and pause.
        if parent.is_none() {
            if let Some(left) = &mut self.starts_left {
                assert!(*left > 0, "task {id} starts in a paused pool");
                *left -= 1;
            }
            self.tasks[id].taken_after =
                (self.highest_limit == 1).then_some(offered.max(self.last_end));
        }
    }

    fn root(&self, id: usize) -> usize {
        self.tasks[id].parent.map_or(id, |parent| self.root(parent))
    }
}
