//! The task queue and stack: one lane for each priority.

use crate::{Lane, Order, Priority};

#[derive(Clone, Debug)]
pub(crate) struct Queue<T> {
    /// Includes `fed`.
    len: usize,
    /// Tasks after those of the normal lane, which the runtime keeps.
    fed: usize,
    /// Indexed by priority, lowest first.
    lanes: [Lane<T>; 3],
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        Self {
            len: 0,
            fed: 0,
            lanes: Default::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn lanes(&self) -> &[Lane<T>; 3] {
        &self.lanes
    }

    #[inline(always)]
    pub fn push(&mut self, priority: Priority, key: u64, task: T) {
        self.lanes[priority as usize].push(key, task);
        self.len += 1;
    }

    /// Moves every task of `later`, whose keys are above all that are here, to the end of a lane.
    pub fn append(&mut self, priority: Priority, later: &mut Lane<T>) {
        self.len += later.len();
        self.lanes[priority as usize].append(later);
    }

    pub fn fed(&self) -> usize {
        self.fed
    }

    pub fn add_fed(&mut self, count: usize) {
        self.fed += count;
        self.len += count;
    }

    #[inline(always)]
    pub fn remove_fed(&mut self) {
        self.fed -= 1;
        self.len -= 1;
    }

    /// How many tasks go before the fed ones.
    #[inline(always)]
    pub fn before_feed(&self) -> usize {
        let earlier = &self.lanes[Priority::Normal as usize..];
        earlier.iter().map(Lane::len).sum()
    }

    /// Whether the next task in order is a fed one.
    #[inline(always)]
    pub fn is_feed_next(&self) -> bool {
        self.fed != 0 && self.before_feed() == 0
    }

    /// Takes the next task in order (P5), unless its key is above `latest`. It must not be a fed one.
    #[inline(always)]
    pub fn pop(&mut self, order: Order, latest: Option<u64>) -> Option<(u64, T)> {
        let lane = self.lanes.iter_mut().rfind(|lane| !lane.is_empty())?;
        let next = |lane: &Lane<T>| match order {
            Order::Fifo => lane.oldest_key(),
            Order::Lifo => lane.newest_key(),
        };
        if latest.is_some() && next(lane) > latest {
            return None;
        }
        self.len -= 1;
        match order {
            Order::Fifo => lane.pop_oldest(),
            Order::Lifo => lane.pop_newest(),
        }
    }

    /// Takes the oldest task of the lowest priority not above `newcomer`.
    pub fn pop_victim(&mut self, newcomer: Priority) -> Option<(u64, T)> {
        let lanes = &mut self.lanes[..=newcomer as usize];
        let victim = lanes.iter_mut().find_map(Lane::pop_oldest)?;
        self.len -= 1;
        Some(victim)
    }

    pub fn remove(&mut self, key: u64) -> Option<T> {
        let task = self.lanes.iter_mut().find_map(|lane| lane.remove(key))?;
        self.len -= 1;
        Some(task)
    }
}
