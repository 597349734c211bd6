//! The ways in for a task whose submission has no effects: the inbox, a feed, or the core's shortcut.

use std::collections::VecDeque;

use pool_core::{Mode, Priority, Ticket};

use super::{Core, Door, Feed, Locked, Locks, State};
use crate::common::platform::{MutexGuard, Ordering, threshold};
use crate::common::{Accepted, Job, Runtime, Terms};

/// The inbox opens after this many submissions with nothing but workers' shortcuts between them.
const STREAK: u32 = 8;

/// The pauses that a submitter gives a worker to open the inbox again, or to give it more room.
const REOPENING: u32 = 12;
const TOPPING_UP: u32 = 256;

/// At a shorter queue than this, room comes in lots too small to spin for.
const WORTH_A_WAIT: u32 = 24;

impl<R: Runtime> Locks<R> {
    /// Accepts a job if that has no effects. If not, it comes back, with the whole state locked.
    ///
    /// A thread that `would_block` at a full queue first gives the workers a moment to make room.
    #[inline(always)]
    pub fn submit_quietly(
        &self,
        job: Job<R>,
        terms: &Terms,
        would_block: bool,
    ) -> Result<Accepted, (Job<R>, Locked<'_, R>)> {
        if terms.hook.is_none()
            && let Some(mut door) = self.inbox_with_room(terms.priority, would_block)
            && (terms.mode != Mode::Start || door.inbox.has_spare_slot())
        {
            let (ticket, admitted) = door.inbox.submit(job);
            return Ok(Accepted { ticket, admitted });
        }
        if terms.mode == Mode::Start || terms.hook.is_some() {
            return Err((job, self.lock()));
        }
        let mut state = self.lock_to_submit(terms.priority);
        if !state.is_quiet() {
            return Err((job, state));
        }
        let (ticket, admitted) = state.submit_quietly(job, terms.priority);
        self.extend_streak(&mut state, 1);
        Ok(Accepted { ticket, admitted })
    }

    /// Accepts `jobs` under one lock, for as long as that has no effects.
    pub fn submit_run(&self, jobs: &mut VecDeque<Job<R>>) {
        if let Some(mut door) = self.inbox_with_room(Priority::Normal, false) {
            let inbox = &mut door.inbox;
            let count = inbox.room().min(jobs.len());
            return jobs.drain(..count).for_each(|job| _ = inbox.submit(job));
        }
        let (mut state, mut count) = (self.lock_to_submit(Priority::Normal), 0);
        while state.is_quiet()
            && let Some(job) = jobs.pop_front()
        {
            state.submit_quietly(job, Priority::Normal);
            count += 1;
        }
        self.extend_streak(&mut state, count);
    }

    #[inline(always)]
    fn inbox_with_room(
        &self,
        priority: Priority,
        would_block: bool,
    ) -> Option<MutexGuard<'_, Door<R>>> {
        if priority != Priority::Normal || !self.may_be_open() {
            return None;
        }
        let door = self.door.lock();
        if door.inbox.can_submit() {
            return Some(door);
        }
        self.await_room(door, would_block)
    }

    #[cold]
    fn await_room<'a>(
        &'a self,
        mut door: MutexGuard<'a, Door<R>>,
        would_block: bool,
    ) -> Option<MutexGuard<'a, Door<R>>> {
        let is_long = door.capacity >= threshold(WORTH_A_WAIT) as usize;
        let pauses = match door.inbox.is_open() {
            false => REOPENING,
            true if would_block && is_long && door.feed.is_none() => TOPPING_UP,
            true => return None,
        };
        let turn = self.door.turns();
        drop(door);
        self.door.await_turn(turn, pauses);
        door = self.door.cut_in();
        if !door.inbox.is_open() {
            self.may_be_open.0.store(false, Ordering::Relaxed);
        }
        door.inbox.can_submit().then_some(door)
    }

    /// Queues a task of the feed that has this `name`, if it can, and leaves the inbox locked for the
    /// caller to store it. `feed` is called if the pool has none.
    #[inline(always)]
    pub fn feed(
        &self,
        name: usize,
        feed: impl FnOnce() -> Option<Box<dyn Feed<R>>>,
    ) -> Option<(Ticket, MutexGuard<'_, Door<R>>)> {
        let mut door = self.door.lock_again();
        if !door.inbox.can_feed() {
            return None;
        }
        let fed = match &door.feed {
            Some((fed, _)) => *fed,
            None => door.feed.insert((name, feed()?)).0,
        };
        (fed == name).then(|| (door.inbox.feed(), door))
    }

    /// Whether the inbox is worth a try.
    #[inline(always)]
    pub fn may_be_open(&self) -> bool {
        self.may_be_open.0.load(Ordering::Relaxed)
    }

    /// This thread is about to submit `count` tasks in a row, or with 0, has done so.
    #[inline]
    pub fn announce(&self, count: usize) {
        self.door.announce(count as u16);
    }

    /// Locks the whole state, and leaves a streak unbroken.
    #[inline(always)]
    fn lock_to_submit(&self, priority: Priority) -> Locked<'_, R> {
        let mut state = self.state.lock();
        if state.is_inbox_open() || priority != Priority::Normal {
            self.close_inbox(&mut state);
        }
        state
    }

    #[inline(always)]
    fn extend_streak(&self, state: &mut State<R>, count: u32) {
        state.streak = state.streak.saturating_add(count);
        if state.streak >= threshold(STREAK) && state.can_open_inbox() {
            self.visit_inbox(state, Core::open_inbox);
        }
    }
}
