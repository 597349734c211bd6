//! A double-ended queue that can also give up any entry by its key.

use alloc::collections::VecDeque;
use core::mem;

/// Entries per block. One growing buffer would take up to twice the memory that a backlog needs,
/// copy all of it under the pool's lock, and keep it afterwards.
const BLOCK: usize = 256;

/// A removed entry leaves its key behind as a hole, so that the keys stay searchable.
type Block<T> = VecDeque<(u64, Option<T>)>;

/// Values in the order of their keys, which must rise with every push.
///
/// Both ends cost O(1), and removal by key O(log n), amortised. Memory follows the length.
#[derive(Clone, Debug)]
pub struct Lane<T> {
    len: usize,
    /// Empty only if the lane is. The first and the last entry of a lane are never holes.
    oldest: Block<T>,
    /// None of these is empty.
    newer: VecDeque<Block<T>>,
    /// The last block to be emptied, so that a steady backlog allocates nothing.
    spare: Block<T>,
    holes: usize,
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self {
            len: 0,
            oldest: Block::new(),
            newer: VecDeque::new(),
            spare: Block::new(),
            holes: 0,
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
        if self.newest_block().len() == BLOCK {
            self.add_block();
        }
        self.newest_block().push_back((key, Some(value)));
        self.len += 1;
    }

    /// The lowest key.
    #[inline]
    pub fn oldest_key(&self) -> Option<u64> {
        self.oldest.front().map(|entry| entry.0)
    }

    /// The highest key.
    #[inline]
    pub fn newest_key(&self) -> Option<u64> {
        let block = self.newer.back().unwrap_or(&self.oldest);
        block.back().map(|entry| entry.0)
    }

    /// Takes the value with the lowest key.
    #[inline(always)]
    pub fn pop_oldest(&mut self) -> Option<(u64, T)> {
        let (key, value) = self.oldest.pop_front()?;
        self.len -= 1;
        if self.holes != 0 || (self.oldest.is_empty() && self.len != 0) {
            self.trim();
        }
        value.map(|value| (key, value))
    }

    /// Takes the value with the highest key.
    #[inline(always)]
    pub fn pop_newest(&mut self) -> Option<(u64, T)> {
        let (key, value) = self.newest_block().pop_back()?;
        self.len -= 1;
        if self.newest_block().is_empty() || self.holes != 0 {
            self.trim();
        }
        value.map(|value| (key, value))
    }

    /// Takes the value under `key`, if it is here.
    #[inline]
    pub fn remove(&mut self, key: u64) -> Option<T> {
        if self.oldest_key()? == key {
            return self.pop_oldest().map(|(_, value)| value);
        }
        if self.newest_key()? == key {
            return self.pop_newest().map(|(_, value)| value);
        }
        let (block, Ok(index)) = self.locate(key) else {
            return None;
        };
        let block = match block {
            0 => &mut self.oldest,
            _ => &mut self.newer[block - 1],
        };
        let value = block[index].1.take()?;
        self.len -= 1;
        self.holes += 1;
        self.trim();
        Some(value)
    }

    /// Whether there is a value under `key`.
    pub fn contains(&self, key: u64) -> bool {
        let (block, index) = self.locate(key);
        index.is_ok_and(|index| self.block(block)[index].1.is_some())
    }

    /// The entries whose key is at least `key`, lowest key first.
    pub fn iter_from(&self, key: u64) -> impl Iterator<Item = (u64, &T)> {
        let (block, Ok(index) | Err(index)) = self.locate(key);
        let later = self.newer.range(block..).flatten();
        let entries = self.block(block).range(index..).chain(later);
        entries.filter_map(|(key, value)| Some((*key, value.as_ref()?)))
    }

    /// The entries, lowest key first.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.iter_from(0)
    }

    /// The number of the block where `key` belongs, and the result of searching it.
    fn locate(&self, key: u64) -> (usize, Result<usize, usize>) {
        let block = self.newer.partition_point(|block| block[0].0 <= key);
        (
            block,
            self.block(block)
                .binary_search_by_key(&key, |entry| entry.0),
        )
    }

    fn block(&self, number: usize) -> &Block<T> {
        match number {
            0 => &self.oldest,
            _ => &self.newer[number - 1],
        }
    }

    #[inline]
    fn newest_block(&mut self) -> &mut Block<T> {
        self.newer.back_mut().unwrap_or(&mut self.oldest)
    }

    #[cold]
    fn add_block(&mut self) {
        let mut block = mem::take(&mut self.spare);
        block.reserve_exact(BLOCK);
        self.newer.push_back(block);
    }

    /// Clears holes and empty blocks from both ends, and all holes once they outnumber the values.
    #[inline(never)]
    fn trim(&mut self) {
        if self.holes > self.len {
            return self.compact();
        }
        loop {
            if let Some((_, None)) = self.oldest.front() {
                self.oldest.pop_front();
                self.holes -= 1;
            } else if let Some((_, None)) = self.newest_block().back() {
                self.newest_block().pop_back();
                self.holes -= 1;
            } else if let Some(block) = self.take_empty_block() {
                self.spare = block;
                self.newer
                    .shrink_to(self.newer.len().next_power_of_two() * 4);
            } else {
                return;
            }
        }
    }

    fn take_empty_block(&mut self) -> Option<Block<T>> {
        if self.newer.back()?.is_empty() {
            self.newer.pop_back()
        } else if self.oldest.is_empty() {
            let next = self.newer.pop_front()?;
            Some(mem::replace(&mut self.oldest, next))
        } else {
            None
        }
    }

    #[cold]
    fn compact(&mut self) {
        self.oldest.retain(|entry| entry.1.is_some());
        self.len = self.oldest.len();
        self.holes = 0;
        for (key, value) in mem::take(&mut self.newer).into_iter().flatten() {
            if let Some(value) = value {
                self.push(key, value);
            }
        }
    }
}
