//! A second door into the pool, for as long as submissions have no effects.
//!
//! They have none while no slot is to spare, or while a worker searches. The core can then promise
//! their answers in advance. A runtime keeps the [`Inbox`] under a lock of its own, so that
//! submitters and workers do not wait for each other. A task in the inbox is accepted in every
//! sense: the pool's state is what the core's would be after [`Core::close_inbox`].

use core::mem;

use crate::{Admitted, Core, Lane, Order, Priority, Stage, Supply, Ticket};

/// The latest tasks, all of normal priority, which the core has yet to see.
///
/// A lone task for a searching worker touches only the fields up to `first`: one cache line.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Inbox<T> {
    pub(crate) room: u32,
    /// How many more tasks get a slot.
    pub(crate) spare: u16,
    is_open: bool,
    pub(crate) is_feeding: bool,
    next_ticket: u64,
    /// The first task, if it got a slot.
    pub(crate) first: Option<T>,
    tasks: Lane<T>,
    /// How many [fed](Self::feed) tasks come after those.
    pub(crate) fed: usize,
    /// How many of `tasks` the core last took.
    last_haul: usize,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self {
            room: 0,
            spare: 0,
            is_open: false,
            is_feeding: false,
            next_ticket: 0,
            first: None,
            tasks: Lane::default(),
            fed: 0,
            last_haul: 0,
        }
    }
}

impl<T> Inbox<T> {
    /// How many more tasks it takes. None while it is closed. The pool itself may have more room.
    #[inline]
    pub fn room(&self) -> usize {
        self.room as usize
    }

    /// Whether [`submit`](Self::submit) may be called: it has room, and is not kept for a feed.
    #[inline]
    pub fn can_submit(&self) -> bool {
        self.room != 0 && !self.is_feeding
    }

    /// Whether it is open, even if it has no room.
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Whether the next task would get a slot.
    #[inline]
    pub fn has_spare_slot(&self) -> bool {
        self.spare != 0
    }

    /// The number of tasks in it.
    #[inline]
    pub fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.tasks.len() + self.fed
    }

    /// Whether it holds no task.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Accepts a task of normal priority. Call it only while it [can](Self::can_submit).
    #[inline(always)]
    pub fn submit(&mut self, task: T) -> (Ticket, Admitted) {
        debug_assert!(self.can_submit());
        let admitted = if self.has_spare_slot() {
            self.spare -= 1;
            if self.first.is_none() {
                self.first = Some(task);
                return (self.take_room(), Admitted::Started);
            }
            Admitted::Started
        } else {
            Admitted::Queued
        };
        if self.tasks.is_empty() {
            self.tasks.warm(self.room().min(2 * self.last_haul));
        }
        let ticket = self.take_room();
        self.tasks.push(ticket.0, task);
        (ticket, admitted)
    }

    #[inline(always)]
    pub(crate) fn take_room(&mut self) -> Ticket {
        self.room -= 1;
        self.next_ticket += 1;
        Ticket(self.next_ticket - 1)
    }
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// Whether the inbox is open. While it is, the core takes no call but those that are about the
    /// inbox or a feed, [`finish_quietly`](Self::finish_quietly), [`progress`](Self::progress), and
    /// the [`next`](Self::next) that follows [`end_search`](Self::end_search).
    #[inline]
    pub fn is_inbox_open(&self) -> bool {
        self.inbox_open
    }

    /// Whether [`finish_quietly`](Self::finish_quietly) must see the inbox's tasks first.
    ///
    /// It need not while tasks that go before all of them outnumber the free slots. Whichever task
    /// it takes, no slot is to spare before or after, so the inbox's answer stays right.
    #[inline]
    pub fn needs_inbox(&self) -> bool {
        let earlier = || self.queue.lanes()[Priority::Normal as usize].len() + self.queue.fed();
        self.inbox_open && earlier() <= self.free_slots()
    }

    /// Whether [`open_inbox`](Self::open_inbox) would open the inbox.
    ///
    /// With no slot to spare, one more queued task makes none startable. With a worker searching,
    /// one that is startable needs no other to be called.
    #[inline]
    pub fn can_open_inbox(&self) -> bool {
        (self.spare_slots() == 0 || self.workers.searcher().is_some()) && self.suits_inbox()
    }

    /// Takes in the inbox's tasks, and then gives it all of the pool's room and spare slots, if it
    /// [can](Self::can_open_inbox). Has no effects.
    #[inline]
    pub fn open_inbox(&mut self, inbox: &mut Inbox<T>) {
        if !inbox.is_empty() {
            self.take_in(inbox);
        }
        if !self.can_open_inbox() {
            return self.shut(inbox);
        }
        (self.inbox_open, inbox.is_open) = (true, true);
        let room = self.room().saturating_sub(self.submitters.woken);
        // With more spare slots than it can count, it must run out of room before they do.
        let (spare, most) = match u16::try_from(self.spare_slots()) {
            Ok(spare) => (spare, u32::MAX),
            Err(_) => (u16::MAX, u16::MAX.into()),
        };
        (inbox.spare, inbox.room) = (spare, room.min(most as usize) as u32);
        inbox.next_ticket = self.next_ticket;
    }

    /// Makes [`needs_inbox`](Self::needs_inbox) false, and leaves the inbox open if that allows.
    ///
    /// So it is closed before a finish that could free a slot for a newcomer. Whoever learns of that
    /// finish, even before the core's lock is released, cannot then be given a stale answer (P13).
    pub fn refill(&mut self, inbox: &mut Inbox<T>) {
        self.open_inbox(inbox);
        if self.needs_inbox() {
            self.close_inbox(inbox);
        }
    }

    /// Takes in the inbox's tasks, and leaves it no room. Has no effects.
    pub fn close_inbox(&mut self, inbox: &mut Inbox<T>) {
        self.take_in(inbox);
        self.shut(inbox);
    }

    #[inline(always)]
    pub(crate) fn shut(&mut self, inbox: &mut Inbox<T>) {
        (self.inbox_open, inbox.is_open, inbox.is_feeding) = (false, false, false);
        (inbox.room, inbox.spare) = (0, 0);
    }

    #[inline]
    pub(crate) fn suits_inbox(&self) -> bool {
        self.submitters.asleep.is_empty()
            && (self.stage, self.supply, self.rules.order)
                == (Stage::Open, Supply::Fine, Order::Fifo)
    }

    /// The spare slots are those that the inbox was given, since no task has finished beside one.
    pub(crate) fn take_in(&mut self, inbox: &mut Inbox<T>) {
        if let Some(task) = inbox.first.take() {
            self.accept(task, Priority::Normal);
        }
        if !inbox.tasks.is_empty() {
            inbox.last_haul = inbox.tasks.len();
            if self.workers.searcher().is_some() {
                inbox.tasks.fetch();
            }
            while self.spare_slots() != 0
                && let Some((_, task)) = inbox.tasks.pop_oldest()
            {
                self.accept(task, Priority::Normal);
            }
            self.next_ticket += inbox.tasks.len() as u64;
            self.queue.append(Priority::Normal, &mut inbox.tasks);
        }
        if inbox.fed != 0 {
            self.next_ticket += inbox.fed as u64;
            self.queue.add_fed(mem::take(&mut inbox.fed));
        }
    }
}
