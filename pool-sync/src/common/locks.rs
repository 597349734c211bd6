//! A pool's two locks: the core's, and that of its [`Inbox`].
//!
//! Whoever takes the core's lock in the usual way closes the inbox, and so sees the whole state.
//! Only a run of submissions opens it, and only workers that go from task to task leave it open.
//! Everything here that counts or spins is a hint, and being wrong costs only time.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::task::Waker;

use pool_core::{Admitted, Inbox, Mode, Priority};

use super::platform::{AtomicBool, BatchingMutex, MutexGuard, Ordering, threshold};
use super::{Accepted, Hook, Job, Runtime, Terms};

/// The inbox opens after this many submissions with nothing but workers' shortcuts between them.
const STREAK: u32 = 8;

/// A worker lets a run of submissions put this many tasks in the inbox before it fetches them, once
/// the streak is too long to be a short burst, which that would only hold up.
const HAUL: usize = 256;
const LONG_STREAK: u32 = 128;

type Core<R> = pool_core::Core<Job<R>, Waker, Hook>;
pub type Locked<'a, R> = MutexGuard<'a, State<R>>;

/// Opens what the core's lock guards besides the core, which spares a task a lock of its own.
pub type Key = qcell::QCellOwner;

#[repr(C)]
pub struct State<R: Runtime> {
    streak: u32,
    /// The inbox's turn at the core's last visit, and how many more make the next worth while.
    visited_at: u32,
    haul: u32,
    /// Tasks to end before the inbox is given the room that they free, or 0 if it has plenty.
    top_up_in: u32,
    pub(super) key: Key,
    core: Core<R>,
}

impl<R: Runtime> Deref for State<R> {
    type Target = Core<R>;

    #[inline(always)]
    fn deref(&self) -> &Core<R> {
        &self.core
    }
}

impl<R: Runtime> DerefMut for State<R> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Core<R> {
        &mut self.core
    }
}

/// Keeps a value on cache lines of its own.
#[repr(align(128))]
pub(super) struct Padded<T>(pub T);

#[repr(C)]
struct Door<R: Runtime> {
    is_open: AtomicBool,
    inbox: BatchingMutex<Inbox<Job<R>>>,
}

pub(crate) struct Locks<R: Runtime> {
    state: Padded<BatchingMutex<State<R>>>,
    door: Padded<Door<R>>,
    /// Makes cells for the [`Key`].
    pub(super) keyhole: qcell::QCellOwnerID,
}

impl<R: Runtime> Locks<R> {
    pub fn new(core: Core<R>) -> Self {
        let key = Key::new();
        Self {
            keyhole: key.id(),
            state: Padded(BatchingMutex::new(State {
                streak: 0,
                visited_at: 0,
                haul: 0,
                top_up_in: 0,
                key,
                core,
            })),
            door: Padded(Door {
                is_open: AtomicBool::new(false),
                inbox: BatchingMutex::new(Inbox::default()),
            }),
        }
    }

    /// Locks the whole state.
    #[inline(always)]
    #[cfg_attr(pool_model, track_caller)]
    pub fn lock(&self) -> Locked<'_, R> {
        let mut state = self.state.0.lock();
        self.close_inbox(&mut state);
        state
    }

    /// The core's lock alone: for its [`Key`], for `Core::progress`, and to watch how busy it is.
    #[inline]
    pub fn core(&self) -> &BatchingMutex<State<R>> {
        &self.state.0
    }

    /// Locks for `Core::finish_quietly`. Any other transition needs [`Self::close_inbox`] first.
    #[inline(always)]
    #[cfg_attr(pool_model, track_caller)]
    pub fn lock_to_finish(&self) -> Locked<'_, R> {
        let mut state = self.state.0.lock();
        if state.needs_inbox() {
            return self.fetch(state);
        }
        if state.top_up_in != 0 {
            state.top_up_in -= 1;
            if state.top_up_in == 0 {
                self.visit_inbox(&mut state, Core::open_inbox);
            }
        }
        state
    }

    #[inline(always)]
    pub fn close_inbox(&self, state: &mut State<R>) {
        if state.is_inbox_open() {
            self.visit_inbox(state, Core::close_inbox);
        }
        state.streak = 0;
    }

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
        if terms.mode == Mode::Start || terms.hook.is_some() {
            return Err((job, self.lock()));
        }
        if let Some(mut inbox) = self.inbox_with_room(terms.priority, would_block) {
            let (ticket, admitted) = (inbox.submit(job), Admitted::Queued);
            return Ok(Accepted { ticket, admitted });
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
        if let Some(mut inbox) = self.inbox_with_room(Priority::Normal, false) {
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
        patient: bool,
    ) -> Option<MutexGuard<'_, Inbox<Job<R>>>> {
        let Door { is_open, inbox } = &self.door.0;
        if priority != Priority::Normal || !is_open.load(Ordering::Relaxed) {
            return None;
        }
        let mut guard = inbox.lock();
        if guard.room() == 0 && patient && is_open.load(Ordering::Relaxed) {
            let turn = inbox.turns();
            drop(guard);
            inbox.await_turn(turn);
            guard = inbox.cut_in();
        }
        (guard.room() != 0).then_some(guard)
    }

    /// Locks the whole state, and leaves a streak unbroken.
    #[inline(always)]
    fn lock_to_submit(&self, priority: Priority) -> Locked<'_, R> {
        let mut state = self.state.0.lock();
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

    #[cold]
    fn fetch<'a>(&'a self, state: Locked<'a, R>) -> Locked<'a, R> {
        let (since, count) = (state.visited_at, state.haul);
        drop(state);
        self.door.0.inbox.await_run(since, count);
        let mut state = self.state.0.lock();
        if state.needs_inbox() {
            self.visit_inbox(&mut state, Core::refill);
        }
        state
    }

    #[inline(never)]
    fn visit_inbox(&self, state: &mut State<R>, visit: fn(&mut Core<R>, &mut Inbox<Job<R>>)) {
        let door = &self.door.0;
        let mut inbox = door.inbox.cut_in();
        state.streak = state.streak.saturating_add(HAUL.min(inbox.len()) as u32);
        visit(state, &mut inbox);
        door.is_open.store(state.is_inbox_open(), Ordering::Relaxed);
        let room = inbox.room();
        state.visited_at = door.inbox.turns();
        drop(inbox);

        let is_long = state.streak >= LONG_STREAK;
        state.haul = if is_long {
            HAUL.min(room / 2) as u32
        } else {
            0
        };
        let queued = state.progress().queued;
        let is_short = state.is_inbox_open() && room / 2 < queued;
        state.top_up_in = if is_short {
            HAUL.min(queued / 2) as u32
        } else {
            0
        };
    }
}
