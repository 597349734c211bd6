//! Queued tasks of one kind that the runtime keeps for itself, while the core only counts them.
//!
//! A runtime can store such a *feed* more compactly than the queue would, and a worker that has just
//! run one of its kind can go straight on to the next. Fed tasks enter by the [`Inbox`], are the last
//! of their priority, and exist only while it is open: closing it is followed by [`Core::unpack`].

use crate::{Core, Inbox, Outcome, Priority, Ticket};

impl<T> Inbox<T> {
    /// Whether [`feed`](Self::feed) may be called: the task would be accepted, and queued.
    #[inline]
    pub fn can_feed(&self) -> bool {
        self.room != 0 && self.spare == 0
    }

    /// How many of its tasks are fed ones.
    pub fn fed(&self) -> usize {
        self.fed
    }

    /// Queues a task of normal priority that the caller keeps. From now until it is closed, the
    /// inbox takes no other kind.
    #[inline(always)]
    pub fn feed(&mut self) -> Ticket {
        debug_assert!(self.can_feed());
        self.is_feeding = true;
        self.fed += 1;
        self.take_room()
    }
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// [`finish_quietly`](Self::finish_quietly), if the task that comes next is the oldest of the
    /// feed, and the core has taken that in from the inbox.
    #[inline(always)]
    pub fn finish_into_feed(&mut self) -> Option<Ticket> {
        // A feed has an open inbox, and so an open pool in which no submitter is asleep.
        let free_slots = self.rules.max_workers.checked_sub(self.held_slots())?;
        let obstacles = self.ready.len() | self.queue.before_feed() | self.workers.condemned();
        if obstacles != 0 || self.paused || self.queue.fed() <= free_slots {
            return None;
        }
        self.counters.count(Outcome::Completed);
        Some(self.take_fed())
    }

    /// Turns the feed into tasks like any others. `oldest` gives them up one by one. Call it as soon
    /// as the inbox has closed. Has no effects.
    pub fn unpack(&mut self, mut oldest: impl FnMut() -> T) {
        while self.queue.fed() != 0 {
            let ticket = self.take_fed();
            self.queue.push(Priority::Normal, ticket.0, oldest());
        }
    }

    /// Fed tasks have the latest tickets.
    #[inline(always)]
    fn take_fed(&mut self) -> Ticket {
        let ticket = Ticket(self.next_ticket - self.queue.fed() as u64);
        self.queue.remove_fed();
        ticket
    }
}
