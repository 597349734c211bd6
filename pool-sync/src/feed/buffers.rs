//! Where fed items wait: the consumer writes the back, and workers read the front.

use std::mem;

use pool_core::warm;

/// An empty buffer keeps room for this many items.
const KEPT: usize = 1024;

/// The most bytes of a buffer to get ready at once.
const WARM: usize = 4096;

/// The items that the core has taken in. Their indices follow each other without a gap.
pub(super) struct Front<Item> {
    /// The earliest, with the oldest last.
    items: Vec<Item>,
    /// The index after theirs.
    end: u64,
    /// Later ones, as the consumer wrote them.
    fetched: Vec<Item>,
}

/// The items that follow those.
pub(super) struct Back<Item> {
    items: Vec<Item>,
    /// The index of the first.
    index: u64,
}

impl<Item> Front<Item> {
    pub fn new() -> Self {
        Self {
            items: Vec::new(),
            end: 0,
            fetched: Vec::new(),
        }
    }

    /// Whether it has no item at hand. It may have more after a [`turn`](Self::turn).
    #[inline(always)]
    pub fn is_spent(&self) -> bool {
        self.items.is_empty()
    }

    /// Takes the oldest item, with its index, unless it [is spent](Self::is_spent).
    #[inline(always)]
    pub fn pop(&mut self) -> Option<(u64, Item)> {
        Some((self.end - self.items.len() as u64, self.items.pop()?))
    }

    /// Goes on to the fetched items, if it is spent. Reversing them also overlaps their cache misses.
    pub fn turn(&mut self) {
        if self.is_spent() {
            self.items.shrink_to(KEPT);
            mem::swap(&mut self.items, &mut self.fetched);
            self.items.reverse();
            self.end += self.items.len() as u64;
        }
    }

    pub fn fetch(&mut self, back: &mut Back<Item>) {
        if self.is_spent() && self.fetched.is_empty() {
            self.end = back.index;
        }
        if self.fetched.is_empty() {
            mem::swap(&mut self.fetched, &mut back.items);
        } else {
            self.fetched.append(&mut back.items);
            back.items.shrink_to(KEPT);
        }
    }
}

impl<Item> Back<Item> {
    pub fn new() -> Self {
        Self {
            items: Vec::new(),
            index: 0,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, index: u64, item: Item) {
        if self.items.is_empty() {
            self.begin(index);
        }
        self.items.push(item);
    }

    #[cold]
    fn begin(&mut self, index: u64) {
        self.index = index;
        let count = self.items.capacity().min(WARM / size_of::<Item>().max(1));
        warm(&mut self.items, count);
    }
}
