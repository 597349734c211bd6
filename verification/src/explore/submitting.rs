//! The steps of submitters.

use pool_core::{
    Admitted, Mode, Origin, Priority, Reason, Request, Stage, Ticket, Verdict, Waiter, WhenFull,
};

use super::laws::{Law, Sight};
use super::world::{Name, Party, Submitter, Task, Token, World};

impl World {
    pub fn submit(&mut self, request: Request, armed: bool) {
        self.totals.submitted += 1;
        let newcomer = Submitter {
            task: self.totals.submitted,
            priority: request.priority,
            waiter: Waiter::new(),
            woken: false,
        };
        self.attempt(newcomer, self.submitters.len(), request, armed);
    }

    /// A waiting submitter wakes, with or without cause.
    pub fn retry(&mut self, index: usize, origin: Origin, armed: bool) {
        let submitter = self.submitters.remove(index);
        let request = Request {
            mode: Mode::Wait,
            origin,
            priority: submitter.priority,
        };
        let closed = self.stage != Stage::Open;
        self.findings.note(Sight::WaiterRefused, closed);
        self.attempt(submitter, index, request, armed);
    }

    pub fn give_up(&mut self, index: usize, timed_out: bool) {
        let mut submitter = self.submitters.remove(index);
        let (_, effects) = self.locked(|core| core.give_up(&mut submitter.waiter, timed_out));
        self.totals.rejected += u64::from(timed_out);
        let passed_on = submitter.woken && !effects.wake.is_empty();
        self.findings.note(Sight::WakePassedOn, passed_on);
        self.launch(effects);
    }

    /// `turn` is the submitter's place among those who wait.
    fn attempt(&mut self, mut submitter: Submitter, turn: usize, request: Request, armed: bool) {
        let name = submitter.task;
        submitter.waiter.waker = Some(Token(Party::Submitter(name)));
        let (verdict, effects) = self.locked(|core| {
            let (verdict, effects) = core.submit(Token(name), request, &mut submitter.waiter);
            if let (true, Verdict::Accepted { ticket, .. }) = (armed, &verdict) {
                core.arm(*ticket, Token(name));
            }
            (verdict, effects)
        });
        self.judge_verdict(&verdict, request);

        let mut ordered_by = None;
        match verdict {
            Verdict::Accepted {
                ticket,
                admitted,
                victim,
            } => {
                if request.mode == Mode::Wait && request.origin == Origin::Outside && turn != 0 {
                    let fair = self.submitters[..turn].iter().all(|earlier| earlier.woken);
                    self.require(Law::SubmittersInOrder, fair);
                }
                let most = self.rules.queue_capacity.max(self.queued());
                victim.into_iter().for_each(|victim| self.remove(victim));
                let queued = self.admit(request, admitted, most);
                self.waiting.push(Task {
                    name,
                    ticket,
                    queued,
                    armed,
                });
                self.start_failed = false;
                // A task's own waiting submission is never taken back (P10).
                let keeps = (request.mode, request.origin) == (Mode::Wait, Origin::Own);
                ordered_by = (!keeps).then_some((ticket, request.mode));
            }
            Verdict::Wait(task) => {
                self.require(Law::TakenOnce, task.0 == name);
                self.findings.note(Sight::RoomTaken, submitter.woken);
                submitter.woken = false;
                self.submitters.insert(turn, submitter);
            }
            Verdict::Refused(task, _) => {
                self.require(Law::TakenOnce, task.0 == name);
                self.totals.rejected += 1;
            }
        }
        self.launch_for(effects, ordered_by);
    }

    /// Judges an answer against the ledger as it stood before the submission.
    fn judge_verdict(&mut self, verdict: &Verdict<Token<Name>, Token<Name>>, request: Request) {
        let shut_out = match request.origin {
            Origin::Outside => self.stage != Stage::Open,
            Origin::Own => !self.tasks_may_come(),
        };
        let closed = matches!(verdict, Verdict::Refused(_, Reason::Closed));
        if shut_out || closed {
            return self.require(Law::ClosedIsFinal, shut_out && closed);
        }
        let draining = self.stage == Stage::Draining;
        self.findings.note(Sight::OwnWhileDraining, draining);
        let waits = request.mode == Mode::Wait;
        if waits && request.origin == Origin::Own {
            let at_once = matches!(verdict, Verdict::Accepted { victim: None, .. });
            return self.require(Law::OwnNeverWaits, at_once);
        }

        let full = !self.has_room();
        let sheds = waits && self.rules.when_full == WhenFull::DiscardOldest;
        let victim = self.victim_for(request.priority);
        match verdict {
            Verdict::Accepted { victim: None, .. } => {}
            Verdict::Accepted {
                victim: Some(shed), ..
            } => {
                let right = sheds && full && victim == Some(shed.ticket);
                self.require(Law::VictimIsOldest, right);
            }
            // Whether it had to wait is judged once the pool is at rest.
            Verdict::Wait(_) => self.require(Law::FullIsTrue, waits && !sheds),
            Verdict::Refused(_, Reason::Full) => {
                let no_victim = sheds && victim.is_none();
                let outranked = no_victim && self.queued() != 0;
                self.findings.note(Sight::NoVictim, outranked);
                let may_refuse = request.mode == Mode::Try || no_victim;
                self.require(Law::FullIsTrue, full && may_refuse);
            }
            Verdict::Refused(_, reason) => {
                let busy = *reason == Reason::Busy && request.mode == Mode::Start;
                self.require(Law::BusyIsTrue, busy && !self.has_spare_slot());
            }
        }
    }

    /// Judges where an accepted task went, and gives its priority if that is the queue, which may
    /// then hold `most`.
    fn admit(&mut self, request: Request, admitted: Admitted, most: usize) -> Option<Priority> {
        let spare = self.has_spare_slot();
        if admitted == Admitted::Started {
            self.require(Law::LimitHolds, self.free_slots() != 0);
            self.require(Law::BusyIsTrue, spare);
            return None;
        }
        self.require(Law::BusyIsTrue, !spare && request.mode != Mode::Start);
        let fits = self.queued() < most;
        match (request.mode, request.origin) {
            (Mode::Wait, Origin::Own) => self.findings.note(Sight::OverCapacity, !fits),
            _ => self.require(Law::CapacityHolds, fits),
        }
        Some(request.priority)
    }

    fn victim_for(&self, newcomer: Priority) -> Option<Ticket> {
        let queued = self.waiting.iter().filter(|task| task.queued.is_some());
        let lowest = queued.min_by_key(|task| task.queued)?;
        (lowest.queued <= Some(newcomer)).then_some(lowest.ticket)
    }
}
