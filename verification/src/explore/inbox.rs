//! The inbox and its feed. Opening it forks the core: the copy gets the inbox, and the original goes
//! on by the general transitions, under every other law. After each step, closing the inbox and
//! unpacking the feed must make the copy indistinguishable from the original.
//!
//! A worker that asks for a task leaves it to the core whether the inbox closes. Any other call does
//! both first, and so starts from a state that the search has anyway.

use std::collections::VecDeque;
use std::hash::Hash;

use pool_core::{
    Admitted, Call, Inbox, Next, Origin, Outcome, Priority, Request, Start, Ticket, Waiter,
    WorkerId,
};

use super::laws::{Law, Sight};
use super::shortcuts::seen;
use super::step::Step;
use super::working::Answer;
use super::world::{Name, Party, Phase, Pool, Token, World};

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
    pub fn describe(&self) -> impl Hash + PartialEq + use<> {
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

    /// Whether both sides know that the inbox is closed, and it has nothing left.
    fn is_closed(&self) -> bool {
        let Self { core, inbox, .. } = self;
        let is_bare = inbox.is_empty() && inbox.room() == 0 && !inbox.has_spare_slot();
        is_bare && !inbox.is_open() && !core.is_inbox_open()
    }

    /// How many tasks in a row the inbox would give a slot.
    fn slots(&self) -> usize {
        let mut inbox = self.inbox.clone();
        let starts = |_: &u8| inbox.can_submit() && inbox.submit(Token(0)).1 == Admitted::Started;
        (0..u8::MAX).take_while(starts).count()
    }
}

/// What a worker that asks is told, and the effects, in a form that can be compared.
#[derive(Default, PartialEq)]
struct Told {
    runs: Option<(Ticket, Name)>,
    /// Present if it is to sleep. With neither this nor a task, it leaves.
    expires: Option<bool>,
    calls: Option<Party>,
    starts: Option<Start>,
    wakes: Vec<Party>,
}

impl From<Answer> for Told {
    fn from((next, effects): Answer) -> Self {
        let mut told = Self::default();
        match next {
            Next::Run(ticket, task) => told.runs = Some((ticket, task.0)),
            Next::Idle { expires } => told.expires = Some(expires),
            Next::Leave => {}
        }
        match effects.call {
            Some(Call::Wake(waker)) => told.calls = Some(waker.0),
            Some(Call::Start(start)) => told.starts = Some(start),
            None => {}
        }
        told.wakes = effects.wake.iter().map(|waker| waker.0).collect();
        told
    }
}

impl World {
    /// Lists what can happen while the inbox is open.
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
            let asks = !matches!(it.phase, Phase::Running | Phase::Leaving);
            steps.extend(asks.then_some(Step::AskBesideInbox(worker)));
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
                let is_next = self.is_feed_next(&fork);
                self.findings.note(Sight::ReadyBeforeFeed, ready && is_next);
            }
            self.finish_alike(&fork, worker, next);
        }
        self.keep(fork);
    }

    /// Likewise.
    pub fn finish_into_feed(&mut self, worker: usize) {
        let mut fork = self.take_fork();
        self.note_what_holds_back(&fork, worker);
        if let Some(ticket) = self.locked(|_| fork.core.finish_into_feed()) {
            self.require(Law::FeedKeepsCount, fork.fed_in_core() != 0);
            let unseen = fork.inbox.fed() != 0;
            self.findings.note(Sight::FinishIntoFeed, unseen);
            let mut waiting = self.waiting.iter();
            let passes = waiting.any(|it| it.queued == Some(Priority::Low));
            self.findings.note(Sight::FeedPassesLow, passes);
            let has_slot = self.free_slots() != 0;
            self.findings.note(Sight::FeedBesideFreeSlot, has_slot);
            let oldest = fork.feed.as_mut().and_then(VecDeque::pop_front);
            self.finish_alike(&fork, worker, (ticket, Token(oldest.unwrap_or(0))));
        }
        self.keep(fork);
    }

    /// Each reason to decline the next fed task must come up as the only one.
    fn note_what_holds_back(&mut self, fork: &Fork, worker: usize) {
        let reasons = [
            (Sight::FeedTooShort, fork.fed_in_core() <= self.free_slots()),
            (Sight::FeedPaused, self.paused),
            (
                Sight::FeedOverLimit,
                self.held_slots() > self.rules.max_workers,
            ),
            (Sight::FeedForDoomed, self.workers[worker].doomed),
        ];
        let mut present = reasons.into_iter().filter(|reason| reason.1);
        if let (Some((sight, _)), None) = (present.next(), present.next()) {
            let is_next = self.ready() == 0 && self.is_feed_next(fork);
            self.findings.note(sight, is_next);
        }
    }

    /// Whether the next queued task is a fed one that the core has taken in.
    fn is_feed_next(&self, fork: &Fork) -> bool {
        let waiting = self.waiting.iter();
        let rivals = waiting.filter(|it| it.queued >= Some(Priority::Normal));
        fork.fed_in_core() != 0 && rivals.count() == fork.fed_in_core() + fork.inbox.fed()
    }

    /// `end_search` and then `next`, by any worker that has no task.
    pub fn ask_beside_inbox(&mut self, worker: usize) {
        let (mut fork, it) = (self.take_fork(), self.workers[worker]);
        let mut long = self.core.clone();
        let expected = Told::from(long.next(it.id));
        self.try_lone(&mut fork, it.id, &expected, long);

        let searches = it.phase == Phase::Searching;
        let stays_open = searches && self.ready() != 0 && self.free_slots() == 0;
        let oldest_fed = fork.feed.as_ref().and_then(|feed| feed.front().copied());
        self.locked(|_| fork.core.end_search(it.id, &mut fork.inbox));
        let is_open = fork.core.is_inbox_open();
        self.require(Law::InboxOutlastsSearch, is_open == stays_open);
        if !is_open {
            self.unpack(&mut fork);
        }
        let told = Told::from(self.locked(|_| fork.core.next(it.id)));
        self.require(Law::InboxAgrees, told == expected);

        let runs_fed = told.runs.is_some_and(|task| Some(task.1) == oldest_fed);
        for (sight, seen) in [
            (Sight::WakeBesideInbox, is_open && told.calls.is_some()),
            (Sight::StartBesideInbox, is_open && told.starts.is_some()),
            (Sight::FeedOutlastsSearch, is_open && oldest_fed.is_some()),
            (Sight::SearchEndsFeed, searches && runs_fed),
        ] {
            self.findings.note(sight, seen);
        }
        if matches!(it.phase, Phase::Ordered | Phase::Warming) {
            fork.core.set_waker(it.id, Token(Party::Worker(it.name)));
            self.arrive(worker);
        } else {
            self.wake(worker, false);
        }
        self.keep(fork);
    }

    /// Tries `take_lone` on a copy of `fork`. `next` told `worker` what is `expected`, and left `long`.
    fn try_lone(&mut self, fork: &mut Fork, worker: WorkerId, expected: &Told, long: Pool) {
        let has_slot = self.waiting.last().is_some_and(|it| it.queued.is_none());
        if fork.inbox.len() == 1 && has_slot {
            let searches = self.searcher().is_some_and(|it| it.id == worker);
            let is_alone = self.waiting.len() == 1;
            self.findings
                .note(Sight::LoneBehindOthers, searches && !is_alone);
            self.findings.note(Sight::OtherAsks, !searches && is_alone);
        }
        let mut short = fork.clone();
        let lone = self.locked(|_| short.core.take_lone(worker, &mut short.inbox));
        let Some((ticket, task)) = lone else {
            let unchanged = short.describe() == fork.describe() && short.core.is_inbox_open();
            self.require(Law::ShortcutsAgree, unchanged);
            // The step goes on with the copy, so any other change shows at its end.
            *fork = short;
            return;
        };
        self.findings.note(Sight::LoneTaken, true);
        let told = Told {
            runs: Some((ticket, task.0)),
            ..Told::default()
        };
        let alike = told == *expected && short.is_closed() && are_alike(short.core, long);
        self.require(Law::ShortcutsAgree, alike);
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
        let mut fork = fork.clone();
        self.locked(|_| fork.core.close_inbox(&mut fork.inbox));
        self.unpack(&mut fork);
        fork.core
    }

    fn unpack(&mut self, fork: &mut Fork) {
        let mut feed = fork.feed.take().unwrap_or_default();
        let (fed, mut asked) = (feed.len(), 0);
        self.locked(|_| {
            fork.core.unpack(|| {
                asked += 1;
                Token(feed.pop_front().expect("no more come out than were fed"))
            });
        });
        if fed != 0 {
            self.require(Law::FeedKeepsCount, asked == fed);
        }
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
        let alike = are_alike(closed, self.core.clone());
        self.require(Law::InboxAgrees, alike && (is_open || fork.is_closed()));
        self.fork = is_open.then_some(fork);
    }
}

fn are_alike(one: Pool, other: Pool) -> bool {
    seen(&one) == seen(&other) && tasks(one) == tasks(other)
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
