//! A second door into the queue, for a pool whose slots are all spoken for.
//!
//! While every submission would merely be queued, the core can promise that answer in advance. A
//! runtime keeps the [`Inbox`] under a lock of its own, so that submitters and workers do not wait
//! for each other. A task in the inbox is queued in every sense: the pool's state is what the core's
//! would be after [`Core::close_inbox`].

use crate::{Core, Lane, Order, Priority, Stage, Supply, Ticket};

/// Tasks of normal priority at the end of the queue, which the core has yet to see.
#[derive(Clone, Debug)]
pub struct Inbox<T> {
    room: usize,
    next_ticket: u64,
    tasks: Lane<T>,
    /// How many tasks the core last took from it.
    last_haul: usize,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self {
            room: 0,
            next_ticket: 0,
            tasks: Lane::default(),
            last_haul: 0,
        }
    }
}

impl<T> Inbox<T> {
    /// How many more tasks it takes. None while it is closed. The pool itself may have more room.
    #[inline]
    pub fn room(&self) -> usize {
        self.room
    }

    /// The number of tasks in it.
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Whether it holds no task.
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Queues a task of normal priority. Call it only while there is [`room`](Self::room).
    #[inline(always)]
    pub fn submit(&mut self, task: T) -> Ticket {
        debug_assert_ne!(self.room, 0);
        let ticket = Ticket(self.next_ticket);
        if self.is_empty() {
            self.tasks.warm(self.room.min(2 * self.last_haul));
        }
        self.room -= 1;
        self.next_ticket += 1;
        self.tasks.push(ticket.0, task);
        ticket
    }
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// Whether the inbox is open. While it is, the core takes no call but those that are about
    /// the inbox, [`finish_quietly`](Self::finish_quietly) and [`progress`](Self::progress).
    #[inline]
    pub fn is_inbox_open(&self) -> bool {
        self.inbox_open
    }

    /// Whether [`finish_quietly`](Self::finish_quietly) must see the inbox's tasks first.
    ///
    /// It need not while tasks that go before all of them outnumber the free slots. Whichever task
    /// it takes, no slot is then to spare afterwards, so the inbox's answer stays right.
    #[inline]
    pub fn needs_inbox(&self) -> bool {
        self.inbox_open && self.queue.lanes()[Priority::Normal as usize].len() <= self.free_slots()
    }

    /// Whether [`open_inbox`](Self::open_inbox) would open the inbox.
    ///
    /// With no slot to spare, one more queued task makes none startable, and so has no effects.
    #[inline]
    pub fn can_open_inbox(&self) -> bool {
        self.spare_slots() == 0
            && self.submitters.asleep.is_empty()
            && (self.stage, self.supply, self.rules.order)
                == (Stage::Open, Supply::Fine, Order::Fifo)
    }

    /// Takes in the inbox's tasks, and then gives it all of the pool's room, if it
    /// [can](Self::can_open_inbox). Has no effects.
    pub fn open_inbox(&mut self, inbox: &mut Inbox<T>) {
        self.close_inbox(inbox);
        if self.can_open_inbox() {
            self.inbox_open = true;
            inbox.room = self.room().saturating_sub(self.submitters.woken);
            inbox.next_ticket = self.next_ticket;
        }
    }

    /// Makes [`needs_inbox`](Self::needs_inbox) false, and leaves the inbox open if that allows.
    ///
    /// So it is closed before a finish that could leave a slot to spare. Whoever learns of that
    /// finish, even before the core's lock is released, cannot then be told `Queued` (P13).
    pub fn refill(&mut self, inbox: &mut Inbox<T>) {
        self.open_inbox(inbox);
        if self.needs_inbox() {
            self.close_inbox(inbox);
        }
    }

    /// Takes in the inbox's tasks, and leaves it no room. Has no effects.
    pub fn close_inbox(&mut self, inbox: &mut Inbox<T>) {
        self.inbox_open = false;
        inbox.room = 0;
        if !inbox.is_empty() {
            inbox.last_haul = inbox.len();
        }
        self.next_ticket += inbox.len() as u64;
        self.queue.append(Priority::Normal, &mut inbox.tasks);
    }
}
