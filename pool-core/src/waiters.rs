//! Lists of those who wait for the pool: for room, for idleness or for its end.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

/// One waiting party's place in line, kept by that party between its attempts.
///
/// A party that holds a place must come back with it, or give it up, or others wait for it in vain.
#[derive(Clone, Debug)]
pub struct Waiter<W> {
    /// Going in, the waker to leave with the core; without one, an attempt takes no place. Coming
    /// out, a waker that the core does not need, to be dropped outside the lock.
    pub waker: Option<W>,
    pub(crate) place: Option<u64>,
}

impl<W> Waiter<W> {
    /// A party with no place and no waker.
    pub const fn new() -> Self {
        Self {
            waker: None,
            place: None,
        }
    }

    /// Its place, if it holds one. Lower places are served first.
    pub fn place(&self) -> Option<u64> {
        self.place
    }
}

impl<W> Default for Waiter<W> {
    fn default() -> Self {
        Self::new()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Waiters<W> {
    /// Those who were woken and have not come back yet.
    pub woken: usize,
    pub asleep: BTreeMap<u64, W>,
    next_place: u64,
}

impl<W> Waiters<W> {
    pub fn new() -> Self {
        Self {
            woken: 0,
            asleep: BTreeMap::new(),
            next_place: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.asleep.len() + self.woken
    }

    #[inline]
    pub fn was_woken(&self, waiter: &Waiter<W>) -> bool {
        waiter
            .place
            .is_some_and(|place| !self.asleep.contains_key(&place))
    }

    pub fn none_asleep_before(&self, waiter: &Waiter<W>) -> bool {
        self.asleep
            .range(..waiter.place.unwrap_or(u64::MAX))
            .next()
            .is_none()
    }

    /// Puts `waiter` to sleep, in its old place if it has one.
    pub fn sleep(&mut self, waiter: &mut Waiter<W>) {
        let Some(waker) = waiter.waker.take() else {
            return;
        };
        if self.was_woken(waiter) {
            self.woken -= 1;
        }
        let place = *waiter.place.get_or_insert(self.next_place);
        self.next_place += 1;
        waiter.waker = self.asleep.insert(place, waker);
    }

    pub fn wake_first(&mut self) -> Option<W> {
        let (_, waker) = self.asleep.pop_first()?;
        self.woken += 1;
        Some(waker)
    }

    pub fn wake_all(&mut self, wake: &mut Vec<W>) {
        wake.extend(core::iter::from_fn(|| self.wake_first()));
    }

    /// Takes `waiter` off the list, and returns the waker that it had left there.
    #[inline]
    pub fn leave(&mut self, waiter: &mut Waiter<W>) -> Option<W> {
        let waker = self.asleep.remove(&waiter.place.take()?);
        if waker.is_none() {
            self.woken -= 1;
        }
        waker
    }
}
