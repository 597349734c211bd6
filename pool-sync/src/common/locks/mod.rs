//! A pool's two locks: the core's, and that of its [`Inbox`].
//!
//! Whoever takes the core's lock in the usual way closes the inbox, and so sees the whole state.
//! A run of submissions or a searching worker opens it, and only workers that go from task to task
//! leave it open.
//! Everything here that counts or spins is a hint, and being wrong costs only time.

mod searching;
mod submitting;

use std::ops::{Deref, DerefMut};
use std::task::Waker;

use pool_core::Inbox;

use super::guarded::Keyhole;
use super::platform::{AtomicBool, BatchingMutex, MutexGuard, Ordering};
use super::{Guarded, Hook, Job, Key, Padded, Runtime};
pub use searching::Search;

/// A worker lets a run of submissions put this many tasks in the inbox before it fetches them, once
/// the streak is too long to be a short burst, which that would only hold up. With those that come
/// meanwhile they fit one block of a lane, so that none is allocated.
const HAUL: usize = 416;
const LONG_STREAK: u32 = 128;

type Core<R> = pool_core::Core<Job<R>, Waker, Hook>;
pub type Locked<'a, R> = MutexGuard<'a, State<R>>;

/// Keeps the tasks that [`Inbox::feed`] has counted. Its methods run no user code, and neither does
/// dropping it.
pub trait Feed<R: Runtime>: Send {
    /// The core takes in those that the inbox has, of which there is at least one.
    fn advance(&self, core: &mut Key, inbox: &mut Key);

    /// Gives up the oldest that the core has.
    fn oldest(&mut self, core: &mut Key) -> Job<R>;
}

#[repr(C)]
pub struct Door<R: Runtime> {
    inbox: Inbox<Job<R>>,
    pub(crate) key: Key,
    /// About the queue's capacity: its length and the inbox's room, at the core's last visit.
    capacity: usize,
    /// The feed and its name, from its first task until the inbox closes.
    feed: Option<(usize, Box<dyn Feed<R>>)>,
}

#[repr(C)]
pub struct State<R: Runtime> {
    streak: u32,
    /// The inbox's turn at the core's last visit, and how many more make the next worth while.
    visited_at: u32,
    haul: u32,
    /// The same in the midst of an announced run.
    most: u32,
    /// Tasks to end before the inbox is given the room that they free, or 0 if it has plenty.
    top_up_in: u32,
    pub(crate) key: Key,
    core: Core<R>,
}

impl<R: Runtime> State<R> {
    /// Whether [`Locks::catch_up`] is counting the tasks that end.
    #[inline(always)]
    pub(crate) fn tops_up(&self) -> bool {
        self.top_up_in != 0
    }

    #[inline(always)]
    pub(crate) fn split(&mut self) -> (&mut Core<R>, &mut Key) {
        (&mut self.core, &mut self.key)
    }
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

pub struct Locks<R: Runtime> {
    state: BatchingMutex<State<R>>,
    door: BatchingMutex<Door<R>>,
    /// Whether the inbox is worth a try. A searching worker closes and opens it for every task, so
    /// this is lowered only by a submitter that finds it closed, and stays in everyone's cache.
    may_be_open: Padded<AtomicBool>,
    /// Those of the core's key and the inbox's.
    keyholes: (Keyhole, Keyhole),
}

impl<R: Runtime> Locks<R> {
    pub fn new(core: Core<R>) -> Self {
        let (key, inbox_key) = (Key::new(), Key::new());
        Self {
            keyholes: (key.id(), inbox_key.id()),
            state: BatchingMutex::new(State {
                streak: 0,
                visited_at: 0,
                haul: 0,
                most: 0,
                top_up_in: 0,
                key,
                core,
            }),
            door: BatchingMutex::new(Door {
                inbox: Inbox::default(),
                key: inbox_key,
                capacity: 0,
                feed: None,
            }),
            may_be_open: Padded(AtomicBool::new(false)),
        }
    }

    /// Puts `value` under the core's lock.
    pub fn guard<T>(&self, value: T) -> Guarded<T> {
        Guarded::new(self.keyholes.0, value)
    }

    /// Puts `value` under the inbox's lock.
    pub fn guard_in_inbox<T>(&self, value: T) -> Guarded<T> {
        Guarded::new(self.keyholes.1, value)
    }

    /// Locks the whole state.
    #[inline(always)]
    #[cfg_attr(pool_model, track_caller)]
    pub fn lock(&self) -> Locked<'_, R> {
        let mut state = self.state.lock();
        self.close_inbox(&mut state);
        state
    }

    /// The core's lock alone: for its [`Key`], for the core's hints, and to watch how busy it is.
    #[inline]
    pub fn core(&self) -> &BatchingMutex<State<R>> {
        &self.state
    }

    /// Locks for `Core::finish_quietly`. Any other transition needs [`Self::close_inbox`] first.
    #[inline(always)]
    #[cfg_attr(pool_model, track_caller)]
    pub fn lock_to_finish(&self) -> Locked<'_, R> {
        self.catch_up(self.state.lock())
    }

    /// What [`lock_to_finish`](Self::lock_to_finish) does once it has the lock.
    #[inline(always)]
    pub fn catch_up<'a>(&'a self, mut state: Locked<'a, R>) -> Locked<'a, R> {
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

    #[cold]
    fn fetch<'a>(&'a self, state: Locked<'a, R>) -> Locked<'a, R> {
        let (since, count, most) = (state.visited_at, state.haul, state.most);
        drop(state);
        self.door.await_run(since, count, most);
        let mut state = self.state.lock();
        if state.needs_inbox() {
            self.visit_inbox(&mut state, Core::refill);
        }
        state
    }

    #[inline(never)]
    fn visit_inbox(
        &self,
        state: &mut State<R>,
        visit: impl FnOnce(&mut Core<R>, &mut Inbox<Job<R>>),
    ) {
        let mut door = self.door.cut_in();
        let Door {
            inbox, key, feed, ..
        } = &mut *door;
        if let Some((_, feed)) = feed.as_ref().filter(|_| inbox.fed() != 0) {
            feed.advance(&mut state.key, key);
        }
        state.streak = state.streak.saturating_add(HAUL.min(inbox.len()) as u32);
        visit(state, inbox);
        let ended = feed.take_if(|_| !inbox.is_open());
        if state.is_inbox_open() && !self.may_be_open.0.load(Ordering::Relaxed) {
            self.may_be_open.0.store(true, Ordering::Relaxed);
        }
        let is_fed = feed.is_some();
        let (room, queued) = (inbox.room(), state.progress().queued);
        door.capacity = room.saturating_add(queued);
        state.visited_at = self.door.turns();
        drop(door);
        if let Some((_, mut feed)) = ended {
            state.core.unpack(|| feed.oldest(&mut state.key));
        }

        // Only its map submits beside a feed, and that announces its runs.
        state.most = (2 * HAUL).min(room) as u32;
        let is_long = state.streak >= LONG_STREAK && !is_fed;
        state.haul = if is_long { state.most / 2 } else { 0 };
        let is_short = state.is_inbox_open() && room / 2 < queued;
        state.top_up_in = if is_short {
            HAUL.min(queued / 2) as u32
        } else {
            0
        };
    }
}
