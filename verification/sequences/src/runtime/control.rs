//! The script's side of the ledger. Each method wraps a call, to note what it permits and demands.

use pool_core::Stats;
use pool_sync::ConfigError;

use super::ledger::{Book, Kind, Ledger};
use crate::Pick;

impl Ledger {
    pub fn release(&self, pick: Pick) {
        let book = self.book();
        let id = pick.among(&book.tasks, |task| {
            !task.gate_open && !task.captures_dropped
        });
        drop(book);
        if let Some(id) = id {
            self.open_gate(id);
        }
    }

    pub fn open_gate(&self, id: usize) {
        let mut book = self.book();
        book.tasks[id].gate_open = true;
        let waker = book.tasks[id].at_gate.take();
        drop(book);
        self.gates.notify_all();
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    /// Ends everything by which the script holds tasks back.
    pub fn let_go(&self, resume: impl FnOnce()) {
        let mut book = self.book();
        book.all_gates_open = true;
        book.starts_to_fail = 0;
        let (tasks, paused) = (book.tasks.len(), book.starts_left.is_some());
        drop(book);
        (0..tasks).for_each(|id| self.open_gate(id));
        // Resuming also sends for a worker, which could hide a lost wake-up.
        if paused {
            self.resume(resume);
        }
    }

    pub fn fail_starts(&self, count: u8) {
        if self.setup.faults {
            self.book().starts_to_fail = count;
        }
    }

    pub fn start_fails(&self) -> bool {
        let mut book = self.book();
        let fails = book.starts_to_fail > 0;
        book.starts_to_fail -= u8::from(fails);
        book.had_faults |= fails;
        fails
    }

    /// Only a map's items survive their worker. They go on in its consumer.
    pub fn lose_worker(&self, worker: Option<usize>, lose: impl FnOnce()) {
        self.book().had_faults = true;
        lose();
        let book = &mut *self.book();
        for id in book
            .running
            .extract_if(.., |&mut id| book.tasks[id].worker == worker)
            .collect::<Vec<_>>()
        {
            assert_eq!(
                book.tasks[id].kind,
                Kind::Shielded,
                "P11: task {id} is stranded"
            );
            book.tasks[id].worker = None;
        }
    }

    pub fn cancel(&self, id: usize, cancel: impl FnOnce()) {
        let mut book = self.book();
        let first = !book.aborting && !book.tasks[id].cancelled;
        let running = book.tasks[id].is_on_a_worker();
        book.tasks[id].cancelled = true;
        drop(book);
        cancel();
        let mut book = self.book();
        if first && running && !book.aborting {
            book.was_interrupted(id);
        }
        let not_picked_up = book.last_worker_poll < book.tasks[id].offered;
        let task = &mut book.tasks[id];
        task.outlived_cancel =
            first && not_picked_up && task.started.is_none() && !task.captures_dropped;
    }

    pub fn resize(&self, limit: usize, resize: impl FnOnce(usize) -> Result<(), ConfigError>) {
        let valid = limit >= self.rules.min_workers.max(1);
        let mut book = self.book();
        if valid {
            book.slot_bound = book.slot_bound.max(limit);
            book.highest_limit = book.highest_limit.max(limit);
        }
        drop(book);
        assert_eq!(resize(limit).is_ok(), valid, "set_max_workers({limit})");
        let stats = self.stats();
        assert!(!valid || stats.max_workers == limit);
        self.book().slot_bound = stats.max_workers.max(stats.running);
    }

    pub fn pause(&self, pause: impl FnOnce()) {
        pause();
        let mut book = self.book();
        if !book.closing {
            book.starts_left = Some(self.stats().running - book.busy_workers());
        }
    }

    pub fn resume(&self, resume: impl FnOnce()) {
        self.book().starts_left = None;
        resume();
    }

    pub fn will_close(&self) {
        let mut book = self.book();
        book.closing = true;
        book.starts_left = None;
    }

    pub fn close<T>(&self, close: impl FnOnce() -> T) -> T {
        self.will_close();
        let answer = close();
        let mut book = self.book();
        let now = book.now();
        book.closed_to_outsiders.get_or_insert(now);
        book.closed_to_all.get_or_insert(now);
        answer
    }

    /// Drops the tasks handed back, except those that the bits of `run` choose.
    pub fn shutdown_now<T>(&self, run: u8, shutdown_now: impl FnOnce() -> Vec<T>) -> Vec<T> {
        let mut book = self.book();
        book.aborting = true;
        let running = book.running.clone();
        drop(book);
        let mut unrun = self.close(shutdown_now);
        assert_eq!(self.stats().queued, 0, "P1: the queue is forgotten");
        let book = self.book();
        let uncancelled = running.into_iter().filter(|&id| !book.tasks[id].cancelled);
        uncancelled.for_each(|id| book.was_interrupted(id));
        drop(book);
        let mut chosen = (0..8).cycle().map(|bit| run >> bit & 1 != 0);
        unrun.retain(|_| chosen.next() == Some(true));
        unrun
    }

    /// What the pool still owes. With the tasks at their gates, it must get there by itself.
    pub fn unsettled(&self) -> Option<(&'static str, Stats)> {
        // While the book is locked, no task starts or ends.
        let book = self.book();
        let stats = self.stats();
        let capacity = self.rules.queue_capacity;
        assert!(stats.queued <= capacity || book.overfilled, "P2: {stats:?}");

        let has_slot = book.starts_left.is_none() && stats.running < stats.max_workers;
        let has_room = stats.queued < capacity || (has_slot && stats.queued == 0);
        let must_be_dropped = |&id: &usize| {
            let task = &book.tasks[id];
            task.cancelled || (book.aborting && task.kind != Kind::Shielded)
        };
        // After a failed start, tasks may be left to a worker that is busy (P11).
        let owed = if stats.running != book.busy_workers() && !book.had_faults {
            "P3, P13: a slot is held by no running task"
        } else if stats.queued > 0 && has_slot && !book.had_faults {
            "P3: a task is queued while a slot is free"
        } else if stats.waiting_submitters > 0 && (has_room || book.closed_to_outsiders.is_some()) {
            "P3, P6: a submitter waits in vain"
        } else if self.of_futures && book.running.iter().any(must_be_dropped) {
            "a cancelled future has not been dropped"
        } else {
            return None;
        };
        Some((owed, stats))
    }
}

impl Book {
    /// P7, for a task that was running before the first interrupting call, which has now returned.
    fn was_interrupted(&self, id: usize) {
        let task = &self.tasks[id];
        let owed = task.job.hooked && task.is_on_a_worker();
        assert!(
            task.hook_fired || !owed,
            "P7: task {id} ran throughout, yet its hook did not fire"
        );
    }
}
