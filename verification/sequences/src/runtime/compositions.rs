//! Judging groups and maps.

use std::sync::Arc;

use pool_core::Outcome;
use pool_sync::{JoinError, Rejected};

use super::answers::{outcome, who_panicked, whose};
use super::{Captures, Form, GroupEnd, Job, Kind, Ledger, MapKind, MapPlan, Value};

/// Tasks that are cancelled when their group or map is dropped, as this must be just before.
pub struct Members {
    ledger: Arc<Ledger>,
    pub ids: Vec<usize>,
}

impl Members {
    pub fn new(ledger: &Arc<Ledger>) -> Self {
        Self {
            ledger: ledger.clone(),
            ids: Vec::new(),
        }
    }

    pub fn add<T, F: AsRef<Captures>>(
        &mut self,
        id: usize,
        form: Form,
        answer: Result<T, Rejected<F>>,
    ) {
        self.ids
            .extend(self.ledger.answered(id, form, answer).map(|_| id));
    }

    /// Cancels the group if `end` says so. Returns the length that it must have before each call of
    /// `join_next`, or `None` if it ends in `join_all`.
    pub fn prepare(&self, end: GroupEnd, cancel: impl FnOnce()) -> Option<Vec<usize>> {
        match end {
            GroupEnd::JoinEach => Some((0..=self.ids.len()).rev().collect()),
            GroupEnd::JoinOneAndDrop => Some(vec![self.ids.len()]),
            GroupEnd::JoinAll => None,
            GroupEnd::CancelAndJoinAll => {
                self.will_be_cancelled();
                cancel();
                None
            }
        }
    }

    /// Judges `join_next` on a group of `len`. A member that never ran does not say who it is.
    pub fn joined_next(&mut self, len: usize, result: Option<Result<Value, JoinError>>) {
        assert_eq!(result.is_none(), len == 0, "a group ends when it is empty");
        let Some(result) = result else {
            return;
        };
        let (outcome, id) = (outcome(&result), whose(result));
        let book = self.ledger.book();
        let fits = |&member: &usize| {
            let task = &book.tasks[member];
            id.is_none_or(|id| id == member)
                && task.may_resolve_as(outcome)
                && self.ledger.explains(&book, task, outcome)
        };
        assert!(self.ids.iter().any(fits), "P1: {outcome:?} fits no member");
        self.ids.retain(|&member| Some(member) != id);
    }

    pub fn joined_all(&self, results: Vec<Result<Value, JoinError>>) {
        assert_eq!(
            results.len(),
            self.ids.len(),
            "P1: one result for each member"
        );
        for (&id, result) in self.ids.iter().zip(results) {
            self.ledger.resolved(id, result);
        }
    }

    fn will_be_cancelled(&self) {
        let mut book = self.ledger.book();
        self.ids
            .iter()
            .for_each(|&id| book.tasks[id].cancelled = true);
    }
}

impl Drop for Members {
    fn drop(&mut self) {
        self.will_be_cancelled();
    }
}

/// Makes the items of a map, and judges how they are pulled and how their results come.
pub struct MapCheck {
    /// The items that have been pulled, and whose results have not come.
    ahead: Members,
    plan: MapPlan,
    unpulled: u8,
}

impl MapCheck {
    pub fn new(ledger: &Arc<Ledger>, plan: MapPlan) -> Self {
        Self {
            ahead: Members::new(ledger),
            plan,
            unpulled: plan.items,
        }
    }

    pub fn pull(&mut self, job: Job, parent: Option<usize>) -> Captures {
        assert!(
            self.ahead.ids.len() < self.plan.window,
            "a map overruns its window"
        );
        self.unpulled -= 1;
        let item = self.ahead.ledger.offer(job, Kind::Shielded, parent);
        self.ahead.ids.push(item.id);
        item
    }

    /// Judges a size hint, which must be exact.
    pub fn hinted(&self, hint: (usize, Option<usize>)) {
        let left = usize::from(self.unpulled) + self.ahead.ids.len();
        assert_eq!(hint, (left, Some(left)));
    }

    /// Judges one output, or the panic that came in its place. Returns whether more may be taken.
    pub fn yielded(&mut self, output: std::thread::Result<Option<Value>>) -> bool {
        let (id, outcome) = match output {
            Ok(Some(value)) => (value.id, Outcome::Completed),
            Err(payload) => (who_panicked(payload), Outcome::Panicked),
            Ok(None) => {
                let left = (self.unpulled, self.ahead.ids.len());
                assert_eq!(left, (0, 0), "a map ends early");
                return false;
            }
        };
        let at = self.ahead.ids.iter().position(|&ahead| ahead == id);
        let at = at.expect("P1: each item gives one result");
        assert!(
            at == 0 || self.plan.kind == MapKind::Unordered,
            "a map is out of order"
        );
        self.ahead.ids.remove(at);
        assert_eq!(self.ahead.ledger.book().tasks[id].ending, Some(outcome));
        outcome == Outcome::Completed
    }
}
