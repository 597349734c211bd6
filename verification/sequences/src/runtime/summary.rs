//! The final accounts, once the pool has shut down and been dropped.

use std::sync::Arc;

use pool_core::Outcome::{Cancelled, Completed, Discarded, HandedBack, NoWorker, Panicked};
use pool_core::{Order, Stats};

use super::ledger::{Book, Kind, Ledger, Record};

impl Ledger {
    pub fn audit(self: Arc<Self>, stats: Stats) {
        let book = self.book();
        assert_eq!(book.failures, [""; 0]);
        for task in &book.tasks {
            self.audit_fate(&book, task);
            self.audit_order(&book, task);
        }
        self.audit_counts(&book, stats);
        assert_eq!(
            Arc::strong_count(&self),
            1,
            "P1: a result, a hook or the pool has leaked"
        );
    }

    fn audit_fate(&self, book: &Book, task: &Record) {
        assert!(task.captures_dropped, "P1: never dropped: {task:?}");
        let explains = |outcome| self.explains(book, task, outcome);
        if task.accepted.is_some() {
            let fates = [
                Completed, Panicked, Cancelled, Discarded, HandedBack, NoWorker,
            ];
            assert!(fates.into_iter().any(explains), "P1: lost: {task:?}");
            assert!(task.report.is_none_or(explains), "misreported: {task:?}");
        } else if task.kind == Kind::Single {
            let untouched = task.started.is_none() && task.report.is_none();
            assert!(untouched, "P1, P12: never accepted: {task:?}");
        }
        // A future can be picked up, and then lose its worker before its first poll.
        let ran = task.worker.is_some() || (self.of_futures && book.had_faults);
        assert!(ran || !task.hook_fired, "P7: never started: {task:?}");
    }

    /// P5, in a pool of one, where the order of starting is the order of taking.
    fn audit_order(&self, book: &Book, task: &Record) {
        let Some(taken_after) = task.taken_after else {
            return;
        };
        let before =
            |first: &Record, second: &Record| first.accepted.is_some_and(|at| at < second.offered);
        for other in &book.tasks {
            let overtaken = other.taken_after.is_some()
                && other.started > task.started
                && other.accepted.is_some_and(|at| at < taken_after);
            let ahead_in_line = match self.rules.order {
                Order::Fifo => before(other, task),
                Order::Lifo => before(task, other),
            };
            let outranks = (other.job.priority, ahead_in_line) > (task.job.priority, false);
            assert!(!(overtaken && outranks), "P5: {task:?} overtook {other:?}");
        }
    }

    /// Each count is exact but for the tasks whose admission nobody was told of.
    fn audit_counts(&self, book: &Book, stats: Stats) {
        let count = |which: &dyn Fn(&Record) -> bool| {
            book.tasks.iter().filter(|it| which(it)).count() as u64
        };
        let is_untold =
            |it: &Record| it.kind != Kind::Single && it.accepted.is_none() && !it.refused;
        let within = |figure, known, untold| (known..=known + untold).contains(&figure);

        let (accepted, untold) = (count(&|it| it.accepted.is_some()), count(&is_untold));
        let ended = stats.completed + stats.panicked + stats.cancelled;
        assert!(
            within(ended, accepted, untold),
            "{accepted} accepted: {stats:?}"
        );
        assert!(
            within(stats.rejected, book.refusals, untold),
            "{} refused: {stats:?}",
            book.refusals
        );
        assert!(
            ended + stats.rejected <= accepted + book.refusals + untold,
            "{stats:?}"
        );

        for (outcome, figure) in [(Completed, stats.completed), (Panicked, stats.panicked)] {
            let on_a_worker = |it: &Record| it.ending == Some(outcome) && it.worker.is_some();
            let known = count(&|it| on_a_worker(it) && !is_untold(it));
            let untold = count(&|it| on_a_worker(it) && is_untold(it));
            assert!(
                within(figure, known, untold),
                "{known} {outcome:?}: {stats:?}"
            );
            if self.setup.reports {
                let reports = book.reports.iter().filter(|&&it| it == outcome).count();
                assert_eq!(reports as u64, figure, "reports of {outcome:?}");
            }
        }
        if self.setup.reports {
            assert_eq!(
                book.reports.len() as u64,
                ended,
                "each task is reported once"
            );
        }
    }
}
