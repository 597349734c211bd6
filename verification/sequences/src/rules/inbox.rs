//! The inbox and its feed. The reference has neither: a task that goes in must be accepted in every
//! sense, and the pool must owe nobody an effect for it.

use std::collections::VecDeque;

use pool_core::WorkerState::{Called, Running, Searching, Starting};
use pool_core::{Admitted, Mode, Next, Origin, Outcome, Priority, Request, Ticket};

use super::Moves;
use super::driver::Driver;
use super::reference::{Answer, Offer, Place};
use super::token::{Token, Tokens, locked};
use crate::Pick;

impl Driver {
    pub fn rush(&mut self, moves: Moves) {
        // Or most rushes would find a slot to spare, or no worker running.
        for _ in 0..moves.count / 4 {
            self.submit_plainly();
            let workers = &self.pool.workers;
            if let Some(at) = Pick(0).among(workers, |it| matches!(it.state, Starting | Called)) {
                self.ask(at);
            }
        }
        self.use_inbox(moves);
    }

    /// Opens the inbox, makes the moves for as long as it stays open, and closes it.
    pub fn use_inbox(&mut self, moves: Moves) {
        self.open_inbox(false);
        for turn in 0..moves.count {
            if turn == moves.search_until
                && let Some(at) = self.pool.position_of(Searching)
            {
                self.ask_beside_inbox(at, moves.count % 4 != 3);
            }
            if !self.core.is_inbox_open() {
                break;
            }
            let feeds = turn >= moves.feed_from;
            match moves.kinds >> (2 * turn) & 3 {
                0 => self.open_inbox(turn % 2 == 1),
                1 => self.submit_to_inbox(feeds),
                _ if self.core.needs_inbox() && turn % 2 == 0 => self.submit_to_inbox(feeds),
                _ => self.finish_beside_inbox(Pick(turn)),
            }
            self.audit_beside_inbox();
        }
        // Now and then some worker, searching or not, asks for a task first.
        let asker = Pick(moves.feed_from).among(&self.pool.workers, |it| it.state != Running);
        if let Some(at) = asker.filter(|_| moves.count % 4 == 1) {
            self.ask_beside_inbox(at, true);
        }
        locked(|| self.core.close_inbox(&mut self.inbox));
        unpack(&mut self.core, self.feed.take());
        assert_eq!((self.inbox.len(), self.inbox.room()), (0, 0));
        self.audit_beside_inbox();
    }

    /// A `refill` is for a worker that is about to finish, so it must allow for that slot (P13).
    fn open_inbox(&mut self, refill: bool) {
        let pool = &self.pool;
        let queued = pool.at(Place::Queued);
        let normal = queued.filter(|&at| pool.priority(at) == Priority::Normal);
        let opens = (!pool.has_spare_slot() || pool.searcher().is_some())
            && (!refill || normal.count() > pool.free_slots())
            && pool.suits_inbox();
        locked(|| match refill {
            true => self.core.refill(&mut self.inbox),
            false => self.core.open_inbox(&mut self.inbox),
        });
        assert_eq!(self.core.is_inbox_open(), opens);
        assert!(self.inbox.is_empty(), "the core takes in all its tasks");
        // It counts spare slots in 16 bits, and room in 32.
        let most = match pool.free_slots().saturating_sub(pool.queued()) {
            _ if !opens => 0,
            0..=0xffff => u32::MAX as usize,
            _ => u16::MAX.into(),
        };
        assert_eq!(self.inbox.room(), self.unclaimed_room().min(most));
    }

    fn submit_to_inbox(&mut self, feeds: bool) {
        let feeds = feeds && self.inbox.can_feed();
        if !feeds && !self.inbox.can_submit() {
            return;
        }
        let mut request = Request::default();
        for mode in [Mode::Wait, Mode::Try] {
            for origin in [Origin::Own, Origin::Outside] {
                (request.mode, request.origin) = (mode, origin);
                assert_eq!(self.pool.answer(request, false), Answer::Accept, "P2, P6");
            }
        }
        let (id, armed) = (self.fresh_id(), false);
        let (ticket, admitted) = if feeds {
            self.feed.get_or_insert_default().push_back(Token(id));
            (self.inbox.feed(), Admitted::Queued)
        } else {
            locked(|| self.inbox.submit(Token(id)))
        };
        self.accept(Offer { id, request, armed }, ticket, admitted);
    }

    /// Any worker without a task may ask in this way, even if the inbox has closed.
    fn ask_beside_inbox(&mut self, at: usize, tries_lone: bool) {
        let pool = &self.pool;
        let (worker, searches) = (pool.workers[at].id, pool.workers[at].state == Searching);
        let stays_open = searches
            && pool.at(Place::Ready).next().is_some()
            && pool.free_slots() == 0
            && pool.suits_inbox();
        if tries_lone
            && let Some((ticket, token)) = locked(|| self.core.take_lone(worker, &mut self.inbox))
        {
            assert!(!self.core.is_inbox_open());
            self.expect_next(at, Next::Run(ticket, token));
        } else {
            locked(|| self.core.end_search(worker, &mut self.inbox));
            assert_eq!(self.core.is_inbox_open(), stays_open);
            if !stays_open {
                unpack(&mut self.core, self.feed.take());
            }
            self.ask(at);
        }
        assert!(self.inbox.is_empty(), "the core takes in all its tasks");
        self.audit_beside_inbox();
    }

    /// To end a guest or take back a hook, a runtime would close the inbox.
    fn finish_beside_inbox(&mut self, pick: Pick) {
        let pool = &self.pool;
        let plain = |worker| {
            let task = pool.at(Place::Running(worker)).next();
            let alone = pool.at(Place::Guest(worker)).next().is_none();
            task.filter(|&task| alone && !pool.tasks[task].armed)
        };
        let worker = pick.among(&pool.workers, |worker| plain(worker.id).is_some());
        let Some((at, task)) = worker.and_then(|at| Some((at, plain(pool.workers[at].id)?))) else {
            return;
        };
        // Either may be tried first.
        let next = match pick.0 % 4 {
            0 | 1 => self.finish_into_feed().or_else(|| self.finish_quietly()),
            _ => self.finish_quietly().or_else(|| self.finish_into_feed()),
        };
        if let Some((ticket, token)) = next {
            self.count_end(at, task, Outcome::Completed);
            self.free_worker(at);
            self.expect_next(at, Next::Run(ticket, token));
            assert_eq!(self.pool.workers[at].state, Running);
        }
    }

    fn finish_quietly(&mut self) -> Option<(Ticket, Token)> {
        locked(|| self.core.finish_quietly())
    }

    fn finish_into_feed(&mut self) -> Option<(Ticket, Token)> {
        let ticket = locked(|| self.core.finish_into_feed())?;
        let feed = self.feed.as_mut().filter(|it| it.len() > self.inbox.fed());
        let oldest = feed.and_then(VecDeque::pop_front);
        Some((ticket, oldest.expect("P1: the core has a fed task")))
    }

    fn audit_beside_inbox(&self) {
        let (is_open, has_room) = (self.core.is_inbox_open(), self.inbox.room() != 0);
        let spare = is_open && self.pool.has_spare_slot();
        assert_eq!(self.inbox.is_open(), is_open);
        assert_eq!(self.inbox.has_spare_slot(), spare, "P13");
        assert_eq!(self.inbox.can_feed(), has_room && !spare);
        assert_eq!(self.inbox.can_submit(), has_room && self.feed.is_none());
        assert!(self.inbox.room() <= self.unclaimed_room(), "P2: too roomy");
        let seen = self.core.progress().queued + self.core.snapshot().ready.len();
        let unstarted = self.pool.queued() + self.pool.at(Place::Ready).count();
        assert_eq!(seen + self.inbox.len(), unstarted);
        let mut closed = self.core.clone();
        closed.close_inbox(&mut self.inbox.clone());
        unpack(&mut closed, self.feed.clone());
        self.pool.audit(&closed);
    }

    fn unclaimed_room(&self) -> usize {
        let pool = &self.pool;
        pool.room().saturating_sub(pool.woken_submitters())
    }
}

fn unpack(core: &mut Tokens, feed: Option<VecDeque<Token>>) {
    let mut feed = feed.unwrap_or_default();
    locked(|| core.unpack(|| feed.pop_front().expect("P1: more come out than were fed")));
    assert!(feed.is_empty(), "P1: a fed task is left behind");
}
