//! The core's fast paths. They are not steps of their own: in every state, each is tried beside the
//! general transition and must be indistinguishable from it. Those that need an open inbox are in
//! `inbox`.

use pool_core::{
    Admitted, Mode, Next, Origin, Outcome, Priority, Request, Snapshot, Stats, Ticket, Verdict,
    Waiter, WorkerId,
};

use super::laws::{Findings, Law, Sight};
use super::world::{Name, Phase, Pool, Token, World};

impl World {
    pub fn try_shortcuts(&self, priorities: &[Priority], findings: &mut Findings) {
        if self.core.is_quiet() {
            findings.note(Sight::QuietSubmit, true);
            for &priority in priorities {
                let mut short = self.core.clone();
                let answer = short.submit_quietly(Token(0), priority);
                let alike = self.submits_like(priority, answer, &seen(&short));
                findings.require(Law::ShortcutsAgree, alike);
            }
        }
        let mut running = self
            .workers
            .iter()
            .filter(|it| it.phase == Phase::Running)
            .peekable();
        if running.peek().is_none() {
            return;
        }
        // One copy goes through all that decline, so whatever they change shows in the end.
        let mut short = self.core.clone();
        for worker in running.clone() {
            if short.finish_into_search(worker.id) {
                findings.note(Sight::FinishIntoSearch, self.idle().next().is_some());
                let alike = self.searches_like(worker.id, &seen(&short));
                findings.require(Law::ShortcutsAgree, alike);
                short = self.core.clone();
            }
        }
        findings.require(Law::ShortcutsAgree, short.finish_into_feed().is_none());
        let Some(next) = short.finish_quietly() else {
            return findings.require(Law::ShortcutsAgree, seen(&short) == seen(&self.core));
        };
        findings.note(Sight::QuietFinish, true);
        let expected = seen(&short);
        for worker in running {
            let alike = self.finishes_like(worker.id, &next, &expected);
            findings.require(Law::ShortcutsAgree, alike);
        }
    }

    /// Whether the general transitions let `worker` go idle with no effects, and then search, and end
    /// as `expected`.
    fn searches_like(&self, worker: WorkerId, expected: &Seen) -> bool {
        let mut long = self.core.clone();
        let (next, effects) = long.finish(worker, Outcome::Completed);
        if !matches!(next, Next::Idle { .. }) || !effects.is_empty() || !long.can_search(worker) {
            return false;
        }
        long.search(worker);
        seen(&long) == *expected
    }

    /// Whether the general transition gives `worker` this task, has no effects, and ends as `expected`.
    pub fn finishes_like(
        &self,
        worker: WorkerId,
        (ticket, task): &(Ticket, Token<Name>),
        expected: &Seen,
    ) -> bool {
        let mut long = self.core.clone();
        let (next, effects) = long.finish(worker, Outcome::Completed);
        let same = matches!(next, Next::Run(its, it) if (its, it.0) == (*ticket, task.0));
        same && effects.is_empty() && seen(&long) == *expected
    }

    /// Likewise for every submission that may queue, and for `try_start` if the task got a slot.
    pub fn submits_like(
        &self,
        priority: Priority,
        answer: (Ticket, Admitted),
        expected: &Seen,
    ) -> bool {
        let alike = |mode, origin| {
            let request = Request {
                mode,
                origin,
                priority,
            };
            let mut long = self.core.clone();
            let (verdict, effects) = long.submit(Token(0), request, &mut Waiter::new());
            let same = matches!(
                verdict,
                Verdict::Accepted { ticket, admitted, victim: None } if (ticket, admitted) == answer
            );
            same && effects.is_empty() && seen(&long) == *expected
        };
        let start = (answer.1 == Admitted::Started).then_some(Mode::Start);
        let mut modes = [Mode::Wait, Mode::Try].into_iter().chain(start);
        modes.all(|mode| alike(mode, Origin::Outside) && alike(mode, Origin::Own))
    }
}

type Seen = (Snapshot, Stats);

pub fn seen(core: &Pool) -> Seen {
    (core.snapshot(), core.stats())
}
