//! The inbox. Opening it forks the core: the copy gets the inbox, and the original goes on by the
//! general transitions, under every other law. After each step, closing the inbox must make the
//! copy indistinguishable from the original.
//!
//! Any other call closes the inbox first, and so starts from a state that the search has anyway.

use pool_core::{Inbox, Origin, Outcome, Priority, Request, Ticket, Verdict, Waiter};

use super::laws::{Law, Sight};
use super::shortcuts::seen;
use super::step::Step;
use super::world::{Name, Pool, Token, World};

/// The core as a runtime has it while the inbox is open.
#[derive(Clone, Debug)]
pub struct Fork {
    core: Pool,
    pub inbox: Inbox<Token<Name>>,
}

impl Fork {
    fn closed(&self) -> Pool {
        let Self {
            mut core,
            mut inbox,
        } = self.clone();
        core.close_inbox(&mut inbox);
        core
    }
}

impl World {
    /// Lists what can happen while the inbox stays open.
    pub fn steps_beside(&self, fork: &Fork, steps: &mut Vec<Step>) {
        steps.extend([Step::OpenInbox, Step::Refill]);
        steps.extend((fork.inbox.room() != 0).then_some(Step::SubmitToInbox));
        // To end a guest or take back a hook, a runtime closes the inbox.
        let workers = self.workers.iter().enumerate();
        let plain =
            workers.filter(|(_, it)| it.guest.is_none() && it.task.is_some_and(|it| !it.armed));
        steps.extend(plain.map(|(worker, _)| Step::FinishBesideInbox(worker)));
    }

    pub fn open_inbox(&mut self) {
        let mut fork = self.fork.take().unwrap_or_else(|| {
            let (core, inbox) = (self.core.clone(), Inbox::default());
            Box::new(Fork { core, inbox })
        });
        self.locked(|_| fork.core.open_inbox(&mut fork.inbox));
        let woken = self.submitters.iter().any(|it| it.woken);
        let has_room = fork.inbox.room() != 0;
        self.findings
            .note(Sight::InboxBesideWoken, woken && has_room);
        self.keep(fork);
    }

    pub fn refill(&mut self) {
        let mut fork = self.take_fork();
        self.locked(|_| fork.core.refill(&mut fork.inbox));
        self.require(Law::InboxClosesInTime, !fork.core.needs_inbox());
        self.keep(fork);
    }

    pub fn submit_to_inbox(&mut self) {
        let (mut fork, task) = (self.take_fork(), Token(self.totals.submitted + 1));
        let answer = self.locked(|_| fork.inbox.submit(task));
        let alike = self.submits_like(Priority::Normal, answer, &seen(&fork.closed()));
        self.require(Law::InboxAgrees, alike);
        self.submit(Request::default(), false);
        self.keep(fork);
    }

    /// If the shortcut declines, nothing has happened.
    pub fn finish_beside_inbox(&mut self, worker: usize) {
        let mut fork = self.take_fork();
        if let Some(next) = self.locked(|_| fork.core.finish_quietly()) {
            let alike = self.finishes_like(self.workers[worker].id, &next, &seen(&fork.closed()));
            self.require(Law::InboxAgrees, alike);
            let unseen = !fork.inbox.is_empty();
            self.findings.note(Sight::FinishBesideInbox, unseen);
            self.finish(worker, Outcome::Completed);
        }
        self.keep(fork);
    }

    fn take_fork(&mut self) -> Box<Fork> {
        self.fork.take().expect("the inbox is open")
    }

    /// Judges `fork`, and goes on with it if its inbox is open.
    fn keep(&mut self, fork: Box<Fork>) {
        let is_open = fork.core.is_inbox_open();
        let woken = self.submitters.iter().filter(|it| it.woken).count();
        let places = self.rules.queue_capacity.saturating_sub(self.queued());
        let room = usize::from(is_open) * places.saturating_sub(woken);
        self.require(Law::InboxRoomIsReal, fork.inbox.room() <= room);
        if is_open && !fork.core.needs_inbox() {
            self.require(Law::InboxClosesInTime, self.queued() > self.free_slots());
        }

        let mut closed = fork.closed();
        let alike = seen(&closed) == seen(&self.core);
        let in_step = next_ticket(&mut closed) == next_ticket(&mut self.core.clone());
        self.require(Law::InboxAgrees, alike && in_step);
        self.fork = is_open.then_some(fork);
    }
}

/// A snapshot does not show which ticket comes next.
fn next_ticket(core: &mut Pool) -> Option<Ticket> {
    let request = Request {
        origin: Origin::Own,
        ..Request::default()
    };
    match core.submit(Token(0), request, &mut Waiter::new()).0 {
        Verdict::Accepted { ticket, .. } => Some(ticket),
        _ => None,
    }
}
