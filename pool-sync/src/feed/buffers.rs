//! Where fed items wait: the consumer writes the back, and workers read the front.

use std::collections::VecDeque;
use std::mem;

use pool_core::warmed;

/// A worker copies this many items at once, at most, and an empty buffer keeps room for as many.
const RUN: usize = 1024;

/// The most bytes of a buffer to get ready at once.
const WARM: usize = 4096;

/// The items that the core has taken in.
pub(super) struct Front<Item> {
    /// The index of the first. The others follow without a gap.
    index: u64,
    items: VecDeque<Item>,
    /// Later ones, still in the buffer that the consumer wrote.
    fetched: VecDeque<Item>,
}

/// The items that follow those.
pub(super) struct Back<Item> {
    /// The index of the last.
    index: u64,
    items: VecDeque<Item>,
}

impl<Item> Front<Item> {
    pub fn new() -> Self {
        Self {
            index: 0,
            items: VecDeque::new(),
            fetched: VecDeque::new(),
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.fetched.is_empty()
    }

    #[inline(always)]
    pub fn pop(&mut self) -> (u64, Item) {
        if self.items.is_empty() {
            self.copy_in();
        }
        self.index += 1;
        let item = self.items.pop_front();
        (self.index - 1, item.expect("the core counts fed items"))
    }

    /// A copy overlaps the cache misses, which would otherwise come one by one.
    #[cold]
    fn copy_in(&mut self) {
        let count = self.fetched.len().min(RUN);
        if count == self.fetched.len() {
            self.items.append(&mut self.fetched);
            self.fetched.shrink_to(RUN);
        } else {
            self.items.extend(self.fetched.drain(..count));
        }
    }

    pub fn fetch(&mut self, back: &mut Back<Item>) {
        if self.is_empty() {
            self.index = back.index + 1 - back.items.len() as u64;
        }
        if self.fetched.is_empty() {
            mem::swap(&mut self.fetched, &mut back.items);
        } else {
            self.fetched.append(&mut back.items);
            back.items.shrink_to(RUN);
        }
    }
}

impl<Item> Back<Item> {
    pub fn new() -> Self {
        Self {
            index: 0,
            items: VecDeque::new(),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, index: u64, item: Item) {
        if self.items.is_empty() {
            self.warm();
        }
        self.items.push_back(item);
        self.index = index;
    }

    /// See [`warmed`].
    #[cold]
    fn warm(&mut self) {
        let count = self.items.capacity().min(WARM / size_of::<Item>().max(1));
        self.items = warmed(mem::take(&mut self.items), count);
    }
}
