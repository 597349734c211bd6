//! Judging what the pool answers: admissions, results, and the end of waits.

use std::any::Any;

use pool_core::{Outcome, Reason, Stats, WhenFull};
use pool_sync::{JoinError, Rejected};

use super::ledger::{Ledger, worker};
use super::task::PLANNED;
use super::{Captures, Form, Value};

impl Ledger {
    /// Judges the answer to one submission, and returns what came with an acceptance.
    pub fn answered<T, F: AsRef<Captures>>(
        &self,
        id: usize,
        form: Form,
        answer: Result<T, Rejected<F>>,
    ) -> Option<T> {
        let refusal = match answer {
            Ok(accepted) => {
                self.accepted(id);
                return Some(accepted);
            }
            Err(refusal) => refusal,
        };
        self.refused(&[id], form, refusal.reason());
        assert_eq!(
            refusal.into_task().as_ref().id,
            id,
            "P1: its own task comes back"
        );
        None
    }

    pub fn answered_all<F: AsRef<Captures>>(
        &self,
        ids: &[usize],
        answer: Result<(), Rejected<Vec<F>>>,
    ) {
        let mut accepted = ids;
        if let Err(refusal) = answer {
            let (reason, tasks) = (refusal.reason(), refusal.into_task());
            let refused: Vec<_> = tasks.iter().map(|task| task.as_ref().id).collect();
            assert!(!refused.is_empty(), "P1: a refusal without a task");
            accepted = ids
                .strip_suffix(&refused[..])
                .expect("P1: the rest come back, in order");
            self.refused(&refused, Form::Execute, reason);
        }
        accepted.iter().for_each(|&id| self.accepted(id));
    }

    fn accepted(&self, id: usize) {
        let mut book = self.book();
        // A map's item can lose its worker between submitting and hearing of it.
        let closed = match book.tasks[id].offered_on_a_worker || worker().is_some() {
            true => book.closed_to_all,
            false => book.closed_to_outsiders,
        };
        let in_time = closed.is_none_or(|closed| book.tasks[id].offered < closed);
        assert!(in_time, "P6: task {id} is accepted after closing");
        book.tasks[id].accepted = Some(book.now());
    }

    fn refused(&self, ids: &[usize], form: Form, reason: Reason) {
        let mut book = self.book();
        let bounded = self.rules.queue_capacity != usize::MAX;
        let discards = self.rules.when_full == WhenFull::DiscardOldest;
        let outsider = worker().is_none();
        let possible = match (reason, form) {
            (Reason::Closed, _) => book.closing,
            (Reason::NoWorker, _) => book.had_faults,
            (Reason::Busy, Form::TryStart) => true,
            (_, Form::TryStart) => false,
            (Reason::Full, Form::TryExecute | Form::TrySpawn) => bounded,
            (Reason::Full, _) => bounded && discards && outsider,
            (Reason::TimedOut, Form::SpawnWithTimeLimit) => bounded && !discards && outsider,
            _ => false,
        };
        assert!(possible, "P2: {form:?} of {ids:?} is refused as {reason:?}");
        book.refusals += 1;
        for &id in ids {
            assert_eq!(book.tasks[id].started, None, "P1: refused, yet it ran");
            book.tasks[id].refused = true;
        }
    }

    /// P1, P13: a result is the task's own, and comes after the task's captures have been dropped.
    pub fn resolved(&self, id: usize, result: Result<Value, JoinError>) {
        let outcome = outcome(&result);
        assert!(
            whose(result).is_none_or(|it| it == id),
            "P1: not the result of task {id}"
        );
        let book = self.book();
        let task = &book.tasks[id];
        assert!(
            task.may_resolve_as(outcome),
            "P13: task {id} has not been dropped"
        );
        assert!(
            self.explains(&book, task, outcome),
            "P1: {outcome:?}: {task:?}"
        );
        let late = outcome == Outcome::Cancelled && task.outlived_cancel;
        assert!(!late, "P12: task {id} was dropped after `cancel` returned");
        if let Some(report) = task.report {
            assert!(
                report == outcome || report == Outcome::HandedBack,
                "{task:?}"
            );
        }
    }

    /// Judges the output of `run`.
    pub fn ran(&self, id: usize, result: Result<Value, JoinError>) {
        match result.as_ref().err().and_then(JoinError::rejected) {
            Some(reason) => self.refused(&[id], Form::Run, reason),
            None => {
                self.accepted(id);
                self.resolved(id, result);
            }
        }
    }

    /// P13: `wait_idle`, called at time `since`, has returned.
    pub fn became_idle(&self, since: u64) {
        let book = self.book();
        for task in &book.tasks {
            let earlier = task.accepted.is_some_and(|accepted| accepted < since);
            let handed_back = book.aborting && task.worker.is_none();
            assert!(
                !earlier || handed_back || task.captures_dropped,
                "P13: {task:?}"
            );
        }
    }

    /// P6: `shutdown` has returned.
    pub fn has_shut_down(&self, stats: Stats) {
        let mut book = self.book();
        let now = book.now();
        book.closed_to_outsiders.get_or_insert(now);
        if worker().is_none() {
            let left = (
                stats.workers,
                stats.running,
                stats.queued,
                book.running.len(),
            );
            assert_eq!(left, (0, 0, 0, 0), "P6: shutdown returned early");
        }
    }
}

pub fn outcome(result: &Result<Value, JoinError>) -> Outcome {
    match result {
        Ok(_) => Outcome::Completed,
        Err(error) => error.outcome().expect("the task was accepted"),
    }
}

/// The task that a result came from, if it ran to its end.
pub fn whose(result: Result<Value, JoinError>) -> Option<usize> {
    match result {
        Ok(value) => Some(value.id),
        Err(error) => error.try_into_panic().ok().map(who_panicked),
    }
}

/// Passes on any panic but a planned one.
pub fn who_panicked(payload: Box<dyn Any + Send>) -> usize {
    let message = payload.downcast_ref::<String>();
    let id = message.and_then(|message| message.strip_prefix(PLANNED)?.trim().parse().ok());
    id.unwrap_or_else(|| std::panic::resume_unwind(payload))
}
