//! A double-ended queue that can also give up any entry by its key.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::hint::black_box;
use core::mem::{self, MaybeUninit};

/// Entries per block. One growing buffer would take up to twice the memory that a backlog needs,
/// copy all of it under the pool's lock, and keep it afterwards.
const BLOCK: usize = 512;

/// This many entries are appended in their own blocks, which leaves one block partly empty.
const SPLICE: usize = 8 * BLOCK;

type Block<T> = VecDeque<(u64, T)>;

/// Values in the order of their keys, which must rise with every push.
///
/// Both ends cost O(1). Removal by key is a binary search and a shift within one block. Memory
/// follows the length.
#[derive(Clone, Debug)]
pub struct Lane<T> {
    len: usize,
    /// Empty only if the lane is.
    oldest: Block<T>,
    /// None of these is empty.
    newer: VecDeque<Block<T>>,
    /// The last block to be emptied, so that a steady backlog allocates nothing.
    spare: Block<T>,
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self {
            len: 0,
            oldest: Block::new(),
            newer: VecDeque::new(),
            spare: Block::new(),
        }
    }
}

impl<T> Lane<T> {
    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Appends `value` under a key above every key in the lane.
    #[inline(always)]
    pub fn push(&mut self, key: u64, value: T) {
        debug_assert!(self.newest_key() < Some(key), "keys must rise");
        if self.block_mut(self.newer.len()).len() == BLOCK {
            self.add_block();
        }
        self.block_mut(self.newer.len()).push_back((key, value));
        self.len += 1;
    }

    /// Moves every value of `later`, whose keys are above all that are here, to the end.
    pub fn append(&mut self, later: &mut Self) {
        if later.len <= self.len.min(SPLICE) {
            while let Some((key, value)) = later.pop_oldest() {
                self.push(key, value);
            }
        } else if self.is_empty() {
            mem::swap(self, later);
        } else {
            self.len += mem::take(&mut later.len);
            let first = mem::replace(&mut later.oldest, mem::take(&mut self.spare));
            self.newer.push_back(first);
            self.newer.append(&mut later.newer);
            later.newer.shrink_to(4);
        }
    }

    /// Gets an empty lane ready for about `count` values.
    #[cold]
    pub(crate) fn warm(&mut self, count: usize) {
        let count = count.next_power_of_two().min(BLOCK);
        self.oldest = warmed(mem::take(&mut self.oldest), count);
    }

    /// Reads the oldest block, which another core wrote, so that its cache misses overlap.
    pub(crate) fn fetch(&self) {
        black_box(self.oldest.iter().fold(0, |all, entry| all ^ entry.0));
    }

    /// The lowest key.
    #[inline]
    pub fn oldest_key(&self) -> Option<u64> {
        self.oldest.front().map(|entry| entry.0)
    }

    /// The highest key.
    #[inline]
    pub fn newest_key(&self) -> Option<u64> {
        self.block(self.newer.len()).back().map(|entry| entry.0)
    }

    /// Takes the value with the lowest key.
    #[inline(always)]
    pub fn pop_oldest(&mut self) -> Option<(u64, T)> {
        self.take_from(0, Block::pop_front)
    }

    /// Takes the value with the highest key.
    #[inline(always)]
    pub fn pop_newest(&mut self) -> Option<(u64, T)> {
        self.take_from(self.newer.len(), Block::pop_back)
    }

    /// Takes the value under `key`, if it is here.
    #[inline]
    pub fn remove(&mut self, key: u64) -> Option<T> {
        // Values mostly leave in order, but for a straggler that keeps the oldest block.
        let is_first = |block: &Block<T>| block.front().is_some_and(|entry| entry.0 == key);
        if is_first(&self.oldest) {
            self.pop_oldest()
        } else if self.newer.front().is_some_and(is_first) {
            self.take_from(1, Block::pop_front)
        } else {
            self.dig_out(key)
        }
        .map(|(_, value)| value)
    }

    fn dig_out(&mut self, key: u64) -> Option<(u64, T)> {
        let (number, index) = self.locate(key);
        self.take_from(number, |block| {
            let entry = block.remove(index.ok()?);
            // Or a few scattered survivors would keep the memory of a whole backlog.
            if !block.is_empty() && block.len() * 8 < block.capacity() {
                block.shrink_to(block.len().next_power_of_two() * 2);
            }
            entry
        })
    }

    /// Whether there is a value under `key`.
    pub fn contains(&self, key: u64) -> bool {
        self.locate(key).1.is_ok()
    }

    /// The value with the lowest key that is at least `key`.
    #[inline(always)]
    pub fn first_from_mut(&mut self, key: u64) -> Option<&mut T> {
        let (number, index) = match self.oldest_key()? {
            oldest if oldest >= key => (0, 0),
            _ => self.locate_from(key)?,
        };
        Some(&mut self.block_mut(number)[index].1)
    }

    fn locate_from(&self, key: u64) -> Option<(usize, usize)> {
        let (number, Ok(index) | Err(index)) = self.locate(key);
        if index < self.block(number).len() {
            return Some((number, index));
        }
        (number < self.newer.len()).then_some((number + 1, 0))
    }

    /// The entries whose key is at least `key`, lowest key first.
    pub fn iter_from(&self, key: u64) -> impl Iterator<Item = (u64, &T)> {
        let (number, Ok(index) | Err(index)) = self.locate(key);
        let later = self.newer.range(number..).flatten();
        let entries = self.block(number).range(index..).chain(later);
        entries.map(|(key, value)| (*key, value))
    }

    /// The entries, lowest key first.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.iter_from(0)
    }

    /// The number of the block where `key` belongs, and the result of searching it.
    #[inline]
    fn locate(&self, key: u64) -> (usize, Result<usize, usize>) {
        let number = count_up_to(&self.newer, key, |block| block[0].0);
        let block = self.block(number);
        match count_up_to(block, key, |entry| entry.0) {
            after @ 1.. if block[after - 1].0 == key => (number, Ok(after - 1)),
            after => (number, Err(after)),
        }
    }

    #[inline(always)]
    fn block(&self, number: usize) -> &Block<T> {
        number
            .checked_sub(1)
            .map_or(&self.oldest, |index| &self.newer[index])
    }

    #[inline(always)]
    fn block_mut(&mut self, number: usize) -> &mut Block<T> {
        number
            .checked_sub(1)
            .map_or(&mut self.oldest, |index| &mut self.newer[index])
    }

    #[inline(always)]
    fn take_from(
        &mut self,
        number: usize,
        take: impl FnOnce(&mut Block<T>) -> Option<(u64, T)>,
    ) -> Option<(u64, T)> {
        let entry = take(self.block_mut(number))?;
        self.len -= 1;
        if self.block(number).is_empty() && self.len != 0 {
            self.drop_block(number);
        }
        Some(entry)
    }

    #[cold]
    fn add_block(&mut self) {
        let block = warmed(mem::take(&mut self.spare), BLOCK);
        self.newer.push_back(block);
    }

    #[cold]
    fn drop_block(&mut self, number: usize) {
        let block = self
            .newer
            .remove(number.saturating_sub(1))
            .expect("another block has a value");
        self.spare = match number {
            0 => mem::replace(&mut self.oldest, block),
            _ => block,
        };
        self.newer
            .shrink_to(self.newer.len().next_power_of_two() * 4);
    }
}

/// Gets an `empty` buffer ready for `count` values, when another core has read it last.
///
/// Writing their places now overlaps the cache misses, which would otherwise come one by one, each
/// holding up an unlock.
pub fn warm<T>(empty: &mut Vec<T>, count: usize) {
    empty.reserve_exact(count);
    empty.spare_capacity_mut()[..count].fill_with(MaybeUninit::zeroed);
}

fn warmed<T>(empty: Block<T>, count: usize) -> Block<T> {
    let mut buffer = Vec::from(empty);
    warm(&mut buffer, count);
    buffer.into()
}

/// How many of the sorted `items` have a key of at most `key`. Most searches end near the front.
#[inline]
fn count_up_to<I>(items: &VecDeque<I>, key: u64, key_of: impl Fn(&I) -> u64) -> usize {
    let near = (0..4).find(|&index| items.get(index).is_none_or(|item| key_of(item) > key));
    near.unwrap_or_else(|| items.partition_point(|item| key_of(item) <= key))
}
