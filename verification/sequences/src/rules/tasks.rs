//! Operations on tasks: submitting, giving up, cancelling and joining.

use std::mem;

use pool_core::{
    Admitted, Cancelled, Condition, Origin, Removed, Request, Ticket, Verdict, Waiter,
};

use super::Op;
use super::driver::Driver;
use super::reference::{Answer, Offer, Party, Place, Task};
use super::shortcuts::check_quiet_submit;
use super::token::{Token, id, locked};

impl Driver {
    pub fn submit(&mut self, wish: Offer, patient: bool) {
        check_quiet_submit(&self.core, wish.request);
        let answer = self.pool.answer(wish.request, false);
        let party = Party {
            wish,
            waiter: Waiter::new(),
            asleep: None,
        };
        self.attempt(party, self.pool.submitters.len(), answer, patient);
    }

    /// Submits a task with no options, and does not wait for room.
    pub fn submit_plainly(&mut self) {
        self.apply(Op::Submit {
            request: Request::default(),
            armed: false,
            patient: false,
        });
    }

    pub fn retry(&mut self, at: usize, origin: Origin) {
        self.pool.submitters[at].wish.request.origin = origin;
        let party = &self.pool.submitters[at];
        let answer = self.pool.answer(party.wish.request, self.pool.has_turn(at));
        let party = self.pool.submitters.remove(at);
        self.attempt(party, at, answer, true);
    }

    /// `place` is where in the line the party belongs if it must wait.
    fn attempt(&mut self, mut party: Party<Offer>, place: usize, answer: Answer, patient: bool) {
        let (offer, waker) = (party.wish, self.fresh_id());
        party.waiter.waker = patient.then(|| Token(waker));
        let task = Token(offer.id);
        let (verdict, mut effects) =
            locked(|| self.core.submit(task, offer.request, &mut party.waiter));
        if let (Some(unused), false) = (party.asleep, answer == Answer::Wait) {
            assert_eq!(id(effects.wake.pop()), Some(unused), "its waker comes back");
        }
        let mut accepted = None;
        match (verdict, answer) {
            (Verdict::Wait(task), Answer::Wait) if task.0 == offer.id => {
                if patient {
                    party.fall_asleep(waker);
                    self.pool.submitters.insert(place, party);
                } else {
                    assert_eq!(party.waiter.place(), None, "no waker, no place");
                }
            }
            (Verdict::Refused(task, reason), Answer::Refuse(expected)) => {
                assert_eq!((task.0, reason), (offer.id, expected));
                self.pool.totals.rejected += 1;
            }
            (
                Verdict::Accepted {
                    ticket,
                    admitted,
                    victim,
                },
                answer,
            ) => {
                match (victim, answer) {
                    (None, Answer::Accept) => {}
                    (Some(victim), Answer::Replace(at)) => self.expect_removed(victim, at),
                    (victim, answer) => panic!("accepted with victim {victim:?}, not {answer:?}"),
                }
                accepted = Some(self.pool.tasks.len());
                self.accept(offer, ticket, admitted);
            }
            (verdict, answer) => panic!("P2, P6: the verdict is {verdict:?}, not {answer:?}"),
        }
        if let Some(started) = self.absorb(effects) {
            self.pool.workers[started].ordered_by = accepted;
        }
    }

    pub fn accept(&mut self, offer: Offer, ticket: Ticket, admitted: Admitted) {
        let latest = self.pool.tasks.last().map(|task| task.ticket);
        assert!(latest < Some(ticket), "tickets rise");
        let (place, expected) = match self.pool.has_spare_slot() {
            true => (Place::Ready, Admitted::Started),
            false => (Place::Queued, Admitted::Queued),
        };
        assert_eq!(admitted, expected, "P2, P3");
        if offer.armed {
            let hook = Token(offer.id);
            locked(|| self.core.arm(ticket, hook));
        }
        self.pool.note_demand();
        self.pool.tasks.push(Task {
            id: offer.id,
            ticket,
            request: offer.request,
            place,
            armed: offer.armed,
        });
    }

    pub fn give_up(&mut self, at: usize, timed_out: bool) {
        let mut party = self.pool.submitters.remove(at);
        let (waker, effects) = locked(|| self.core.give_up(&mut party.waiter, timed_out));
        assert_eq!(id(waker), party.asleep, "its waker comes back");
        self.pool.totals.rejected += u64::from(timed_out);
        self.absorb(effects);
    }

    pub fn cancel(&mut self, at: usize) {
        let task = &mut self.pool.tasks[at];
        let (cancelled, effects) = locked(|| self.core.cancel(task.ticket));
        match (cancelled, task.is_unstarted()) {
            (Cancelled::Removed(removed), true) => self.expect_removed(removed, at),
            (Cancelled::Interrupt(hook), false) => task.expect_hook(Some(hook)),
            (Cancelled::Nothing, false) => task.expect_hook(None),
            (cancelled, _) => panic!("P12: {cancelled:?} for a task that is {:?}", task.place),
        }
        self.absorb(effects);
    }

    pub fn join(&mut self, host: usize, at: usize) {
        let stalled = self.pool.holds(Condition::Stalled);
        let task = &mut self.pool.tasks[at];
        assert_eq!(self.core.is_unstarted(task.ticket), task.is_unstarted());
        let queued = task.place == Place::Queued;
        assert_eq!(self.core.is_queued(task.ticket), queued);
        assert_eq!(self.core.wants_host(task.ticket), queued || stalled, "P10");
        let (guest, effects) = locked(|| self.core.take_guest(task.ticket));
        assert_eq!(id(guest), task.is_unstarted().then_some(task.id), "P10");
        if task.is_unstarted() {
            task.place = Place::Guest(self.pool.workers[host].id);
        }
        self.absorb(effects);
    }

    pub fn settle(&mut self, at: usize) {
        self.pool.tasks[at].place = Place::Ended;
        let effects = locked(|| self.core.settle());
        self.absorb(effects);
    }

    /// P1: every task that has not started comes back, in the order in which it would have.
    pub fn expect_all_removed(&mut self, removed: Vec<Removed<Token, Token>>) {
        let ready = self.pool.at(Place::Ready);
        let unstarted: Vec<_> = ready.chain(self.pool.queue_order()).collect();
        assert_eq!(removed.len(), unstarted.len(), "P1: all come back");
        for (removed, at) in removed.into_iter().zip(unstarted) {
            self.expect_removed(removed, at);
        }
    }

    fn expect_removed(&mut self, removed: Removed<Token, Token>, at: usize) {
        let task = &mut self.pool.tasks[at];
        let found = (removed.ticket, removed.task.0);
        assert_eq!(found, (task.ticket, task.id), "the wrong task was removed");
        task.expect_hook(removed.hook);
        task.place = Place::Removed;
        self.pool.totals.cancelled += 1;
    }
}

impl Task {
    pub fn is_unstarted(&self) -> bool {
        matches!(self.place, Place::Queued | Place::Ready)
    }

    /// P7: a hook comes out of the core the first time that it could, and never again.
    pub fn expect_hook(&mut self, hook: Option<Token>) {
        let expected = mem::take(&mut self.armed).then_some(self.id);
        assert_eq!(id(hook), expected, "P7: a hook leaves the core once");
    }
}
