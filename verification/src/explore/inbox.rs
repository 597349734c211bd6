//! The inbox and its feed. Opening it forks the core: the copy gets the inbox, and the original goes
//! on by the general transitions, under every other law. After each step, closing the inbox and
//! unpacking the feed must make the copy indistinguishable from the original.
//!
//! Any other call does both first, and so starts from a state that the search has anyway.

use std::collections::VecDeque;
use std::hash::Hash;

use pool_core::{Admitted, Inbox, Origin, Outcome, Priority, Request, Ticket, Waiter};

use super::laws::{Law, Sight};
use super::shortcuts::seen;
use super::step::Step;
use super::world::{Name, Pool, Token, World};

/// The core as a runtime has it while the inbox is open.
#[derive(Clone, Debug)]
pub struct Fork {
    core: Pool,
    pub inbox: Inbox<Token<Name>>,
    /// The fed tasks, oldest first. Present once there has been one.
    pub feed: Option<VecDeque<Name>>,
}

impl Fork {
    /// What sets it apart from the original, which has the same tasks in its own lists.
    pub fn describe(&self) -> impl Hash + use<> {
        let Self { inbox, feed, .. } = self;
        // Room that no run within the bounds can use up is all alike, or an unbounded queue would
        // give no end of states.
        let room = inbox.room().min(u8::MAX.into());
        let doors = (inbox.can_submit(), inbox.can_feed());
        let fed = (inbox.fed(), feed.as_ref().map(VecDeque::len));
        (inbox.len(), room, doors, fed)
    }

    /// How many fed tasks the core has taken in.
    fn fed_in_core(&self) -> usize {
        let fed = self.feed.as_ref().map_or(0, VecDeque::len);
        fed.saturating_sub(self.inbox.fed())
    }

    /// How many tasks in a row the inbox would give a slot.
    fn slots(&self) -> usize {
        let mut inbox = self.inbox.clone();
        let starts = |_: &u8| inbox.can_submit() && inbox.submit(Token(0)).1 == Admitted::Started;
        (0..u8::MAX).take_while(starts).count()
    }
}

impl World {
    /// Lists what can happen while the inbox stays open.
    pub fn steps_beside(&self, fork: &Fork, feeds: bool, steps: &mut Vec<Step>) {
        steps.extend([Step::OpenInbox, Step::Refill]);
        steps.extend(fork.inbox.can_submit().then_some(Step::SubmitToInbox));
        steps.extend((feeds && fork.inbox.can_feed()).then_some(Step::Feed));
        for (worker, it) in self.workers.iter().enumerate() {
            // To end a guest or take back a hook, a runtime closes the inbox.
            if it.guest.is_none() && it.task.is_some_and(|it| !it.armed) {
                steps.push(Step::FinishBesideInbox(worker));
                steps.extend(feeds.then_some(Step::FinishIntoFeed(worker)));
            }
        }
    }

    pub fn open_inbox(&mut self) {
        let mut fork = self.fork.take().unwrap_or_else(|| {
            let (core, inbox, feed) = (self.core.clone(), Inbox::default(), None);
            Box::new(Fork { core, inbox, feed })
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
        let last = self.waiting.last().filter(|_| !fork.inbox.is_empty());
        let behind_ready = last.is_some_and(|it| it.queued.is_none());
        let answer = self.locked(|_| fork.inbox.submit(task));
        let sight = match answer.1 {
            Admitted::Started => Sight::InboxStarts,
            Admitted::Queued => Sight::InboxRunsOutOfSlots,
        };
        self.findings.note(sight, behind_ready);
        self.submit_alike(fork, answer);
    }

    pub fn feed(&mut self) {
        let mut fork = self.take_fork();
        let mixed = fork.inbox.len() > fork.inbox.fed();
        self.findings.note(Sight::FedBehindOthers, mixed);
        let searches = self.searcher().is_some();
        self.findings.note(Sight::FedBesideSearcher, searches);
        let ticket = fork.inbox.feed();
        let feed = fork.feed.get_or_insert_default();
        feed.push_back(self.totals.submitted + 1);
        self.submit_alike(fork, (ticket, Admitted::Queued));
    }

    /// If the shortcut declines, nothing has happened.
    pub fn finish_beside_inbox(&mut self, worker: usize) {
        let mut fork = self.take_fork();
        if let Some(next) = self.locked(|_| fork.core.finish_quietly()) {
            let unseen = !fork.inbox.is_empty();
            self.findings.note(Sight::FinishBesideInbox, unseen);
            let taken = self.waiting.iter().find(|it| it.ticket == next.0);
            if let Some(task) = taken.filter(|_| fork.fed_in_core() != 0) {
                let high = task.queued == Some(Priority::High);
                self.findings.note(Sight::HighPassesFeed, high);
                let ready = task.queued.is_none();
                self.findings.note(Sight::ReadyPassesFeed, ready);
            }
            self.finish_alike(&fork, worker, next);
        }
        self.keep(fork);
    }

    /// Likewise.
    pub fn finish_into_feed(&mut self, worker: usize) {
        let mut fork = self.take_fork();
        if let Some(ticket) = self.locked(|_| fork.core.finish_into_feed()) {
            self.require(Law::FeedKeepsCount, fork.fed_in_core() != 0);
            let unseen = fork.inbox.fed() != 0;
            self.findings.note(Sight::FinishIntoFeed, unseen);
            let mut waiting = self.waiting.iter();
            let passes = waiting.any(|it| it.queued == Some(Priority::Low));
            self.findings.note(Sight::FeedPassesLow, passes);
            let oldest = fork.feed.as_mut().and_then(VecDeque::pop_front);
            self.finish_alike(&fork, worker, (ticket, Token(oldest.unwrap_or(0))));
        }
        self.keep(fork);
    }

    /// Gives the original the task for which `fork` gave `answer`.
    fn submit_alike(&mut self, fork: Box<Fork>, answer: (Ticket, Admitted)) {
        let expected = seen(&self.close(&fork));
        let alike = self.submits_like(Priority::Normal, answer, &expected);
        self.require(Law::InboxAgrees, alike);
        self.submit(Request::default(), false);
        self.keep(fork);
    }

    /// Ends the original's task on `worker`, to which `fork` gave `next`.
    fn finish_alike(&mut self, fork: &Fork, worker: usize, next: (Ticket, Token<Name>)) {
        let expected = seen(&self.close(fork));
        let alike = self.finishes_like(self.workers[worker].id, &next, &expected);
        self.require(Law::InboxAgrees, alike);
        self.finish(worker, Outcome::Completed);
    }

    fn take_fork(&mut self) -> Box<Fork> {
        self.fork.take().expect("the inbox is open")
    }

    /// The core that a copy of `fork` leaves when it is closed and unpacked.
    fn close(&mut self, fork: &Fork) -> Pool {
        let split = fork.fed_in_core() != 0 && fork.inbox.fed() != 0;
        self.findings.note(Sight::Unpacked, split);
        let Fork {
            mut core,
            mut inbox,
            feed,
        } = fork.clone();
        let mut feed = feed.unwrap_or_default();
        let (fed, mut asked) = (feed.len(), 0);
        self.locked(|_| {
            core.close_inbox(&mut inbox);
            core.unpack(|| {
                asked += 1;
                Token(feed.pop_front().expect("no more come out than were fed"))
            });
        });
        if fed != 0 {
            self.require(Law::FeedKeepsCount, asked == fed);
        }
        core
    }

    /// Judges `fork`, and goes on with it if its inbox is open.
    fn keep(&mut self, fork: Box<Fork>) {
        let is_open = fork.core.is_inbox_open();
        let woken = self.submitters.iter().filter(|it| it.woken).count();
        let spare = usize::from(is_open) * self.spare_slots();
        let places = self.rules.queue_capacity.saturating_sub(self.queued());
        let room = usize::from(is_open) * places.saturating_add(spare).saturating_sub(woken);
        self.require(Law::InboxRoomIsReal, fork.inbox.room() <= room);
        if spare != 0 || fork.inbox.has_spare_slot() {
            let told = fork.inbox.has_spare_slot() == (spare != 0);
            let given = fork.slots() == spare.min(fork.inbox.room());
            self.require(Law::InboxSlotsAreReal, told && given);
        }
        if is_open && !fork.core.needs_inbox() {
            self.require(Law::InboxClosesInTime, self.queued() > self.free_slots());
        }

        let closed = self.close(&fork);
        let alike = seen(&closed) == seen(&self.core);
        let same_tasks = tasks(closed) == tasks(self.core.clone());
        self.require(Law::InboxAgrees, alike && same_tasks);
        self.fork = is_open.then_some(fork);
    }
}

/// What a snapshot does not show: which task is under each ticket, and which ticket comes next.
fn tasks(mut core: Pool) -> Vec<(Ticket, Name)> {
    let request = Request {
        origin: Origin::Own,
        ..Request::default()
    };
    let _ = core.submit(Token(0), request, &mut Waiter::new());
    let unrun = core.abort().0.unrun;
    unrun.iter().map(|it| (it.ticket, it.task.0)).collect()
}
