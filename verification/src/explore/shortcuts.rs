//! The core's fast paths. They are not steps of their own: in every state, each is tried beside the
//! general transition and must be indistinguishable from it.

use pool_core::{Mode, Next, Origin, Outcome, Priority, Request, Verdict, Waiter};

use super::laws::{Findings, Law, Sight};
use super::world::{Phase, Pool, Token, World};

impl World {
    pub fn try_shortcuts(&self, priorities: &[Priority], findings: &mut Findings) {
        if self.core.is_quiet() {
            findings.note(Sight::QuietSubmit, true);
            for &priority in priorities {
                findings.require(Law::ShortcutsAgree, self.submits_alike(priority));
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
        let mut short = self.core.clone();
        let Some((ticket, task)) = short.finish_quietly() else {
            return findings.require(Law::ShortcutsAgree, seen(&short) == seen(&self.core));
        };
        findings.note(Sight::QuietFinish, true);
        let expected = seen(&short);
        for worker in running {
            let mut long = self.core.clone();
            let (next, effects) = long.finish(worker.id, Outcome::Completed);
            let same = matches!(next, Next::Run(its, it) if (its, it.0) == (ticket, task.0));
            let alike = same && effects.is_empty() && seen(&long) == expected;
            findings.require(Law::ShortcutsAgree, alike);
        }
    }

    fn submits_alike(&self, priority: Priority) -> bool {
        let mut short = self.core.clone();
        let answer = short.submit_quietly(Token(0), priority);
        let expected = seen(&short);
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
            same && effects.is_empty() && seen(&long) == expected
        };
        let mut modes = [Mode::Wait, Mode::Try].into_iter();
        modes.all(|mode| alike(mode, Origin::Outside) && alike(mode, Origin::Own))
    }
}

fn seen(core: &Pool) -> impl PartialEq + use<> {
    (core.snapshot(), core.stats())
}
