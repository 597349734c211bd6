//! The inbox. The reference has none: a task that goes in must be queued in every sense, and the
//! pool must owe nobody an effect for it.

use pool_core::WorkerState::{Called, Running, Starting};
use pool_core::{Mode, Next, Order, Origin, Outcome, Priority, Request, Stage, Supply};

use super::driver::Driver;
use super::reference::{Answer, Offer, Place};
use super::token::{Token, locked};
use crate::Pick;

impl Driver {
    /// Opens the inbox, makes up to `count` moves of two bits each, and closes it.
    pub fn rush(&mut self, count: u8, moves: u64) {
        // Or most rushes would find a slot to spare, or no worker running.
        for _ in 0..count / 4 {
            self.submit_plainly();
            let workers = &self.pool.workers;
            if let Some(at) = Pick(0).among(workers, |it| matches!(it.state, Starting | Called)) {
                self.ask(at);
            }
        }
        self.open_inbox(false);
        for turn in 0..count {
            if !self.core.is_inbox_open() {
                break;
            }
            match moves >> (2 * turn) & 3 {
                0 => self.open_inbox(turn % 2 == 1),
                1 => self.submit_to_inbox(),
                _ if self.core.needs_inbox() && turn % 2 == 0 => self.submit_to_inbox(),
                _ => self.finish_beside_inbox(Pick(turn)),
            }
            self.audit_beside_inbox();
        }
        locked(|| self.core.close_inbox(&mut self.inbox));
        assert_eq!((self.inbox.len(), self.inbox.room()), (0, 0));
    }

    /// A `refill` is for a worker that is about to finish, so it must allow for that slot (P13).
    fn open_inbox(&mut self, refill: bool) {
        let pool = &self.pool;
        let queued = pool.at(Place::Queued);
        let normal = queued.filter(|&at| pool.priority(at) == Priority::Normal);
        let opens = !pool.has_spare_slot()
            && (!refill || normal.count() > pool.free_slots())
            && pool.woken_submitters() == pool.submitters.len()
            && pool.stage == Stage::Open
            && pool.supply == Supply::Fine
            && pool.rules.order == Order::Fifo;
        locked(|| match refill {
            true => self.core.refill(&mut self.inbox),
            false => self.core.open_inbox(&mut self.inbox),
        });
        assert_eq!(self.core.is_inbox_open(), opens);
        assert!(self.inbox.is_empty(), "the core takes in all its tasks");
        let room = if opens { self.unclaimed_room() } else { 0 };
        assert_eq!(self.inbox.room(), room);
    }

    fn submit_to_inbox(&mut self) {
        if self.inbox.room() == 0 {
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
        let (ticket, admitted) = locked(|| self.inbox.submit(Token(id)));
        self.accept(Offer { id, request, armed }, ticket, admitted);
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
        if let Some((ticket, token)) = locked(|| self.core.finish_quietly()) {
            self.count_end(at, task, Outcome::Completed);
            self.free_worker(at);
            self.expect_next(at, Next::Run(ticket, token));
            assert_eq!(self.pool.workers[at].state, Running);
        }
    }

    fn audit_beside_inbox(&self) {
        assert!(self.inbox.room() <= self.unclaimed_room(), "P2: too roomy");
        let seen = self.core.progress().queued;
        assert_eq!(seen + self.inbox.len(), self.pool.queued());
        let mut closed = self.core.clone();
        closed.close_inbox(&mut self.inbox.clone());
        self.pool.audit(&closed);
    }

    fn unclaimed_room(&self) -> usize {
        let pool = &self.pool;
        pool.room().saturating_sub(pool.woken_submitters())
    }
}
