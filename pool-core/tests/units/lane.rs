//! `Lane` against an ordered map, at sizes that span many blocks.

use std::collections::BTreeMap;

use pool_core::{Lane, warm};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The lane's block size. The tests hold for any other, but aim at the edges of this one.
const BLOCK: u64 = 512;

/// A lane and a map that are given the same operations, and must give the same answers.
#[derive(Default)]
struct Pair {
    lane: Lane<u64>,
    map: BTreeMap<u64, u64>,
    /// Used for every append, so that whatever one leaves in it shows in the next.
    later: Lane<u64>,
    next_key: u64,
}

impl Pair {
    fn with(len: u64) -> Self {
        let mut pair = Self::default();
        (0..len).for_each(|_| pair.push(1));
        pair
    }

    fn push(&mut self, gap: u64) {
        self.lane.push(self.next_key, !self.next_key);
        self.map.insert(self.next_key, !self.next_key);
        self.next_key += gap;
        self.compare_ends();
    }

    fn append(&mut self, len: u64) {
        for key in self.next_key..self.next_key + len {
            self.later.push(key, !key);
            self.map.insert(key, !key);
        }
        self.next_key += len;
        self.lane.append(&mut self.later);
        assert_eq!((self.later.len(), self.later.iter().count()), (0, 0));
        self.compare_ends();
    }

    fn pop_oldest(&mut self) {
        assert_eq!(self.lane.pop_oldest(), self.map.pop_first());
        self.compare_ends();
    }

    fn pop_newest(&mut self) {
        assert_eq!(self.lane.pop_newest(), self.map.pop_last());
        self.compare_ends();
    }

    fn remove(&mut self, key: u64) {
        assert_eq!(self.lane.contains(key), self.map.contains_key(&key));
        assert_eq!(self.lane.remove(key), self.map.remove(&key), "key {key}");
        assert!(!self.lane.contains(key));
        let later = self.map.range(key..).map(|(key, value)| (*key, value));
        assert!(self.lane.iter_from(key).take(2).eq(later.take(2)));
        self.change_first_from(key);
        self.compare_ends();
    }

    fn change_first_from(&mut self, key: u64) {
        let ours = self.lane.first_from_mut(key);
        let theirs = self.map.range_mut(key..).next().map(|(_, value)| value);
        assert_eq!(ours, theirs, "key {key}");
        ours.into_iter().chain(theirs).for_each(|it| *it ^= 1 << 63);
    }

    fn compare_ends(&self) {
        assert_eq!(self.lane.len(), self.map.len());
        assert_eq!(self.lane.is_empty(), self.map.is_empty());
        assert_eq!(self.lane.oldest_key(), self.map.keys().next().copied());
        assert_eq!(self.lane.newest_key(), self.map.keys().next_back().copied());
    }

    fn compare_all(&self) {
        let entries = self.map.iter().map(|(key, value)| (*key, value));
        assert!(self.lane.iter().eq(entries));
    }
}

#[test]
fn either_end_drains_in_order_at_every_size_around_a_block_edge() {
    for len in [0, 1, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 2 * BLOCK + 1] {
        for pop in [Pair::pop_oldest, Pair::pop_newest] {
            let mut pair = Pair::with(len);
            pair.compare_all();
            (0..=len).for_each(|_| pop(&mut pair));
        }
    }
}

#[test]
fn a_key_at_a_block_edge_is_removed_once() {
    let mut pair = Pair::with(3 * BLOCK + 1);
    for edge in [BLOCK, 2 * BLOCK, 3 * BLOCK] {
        for key in [edge, edge - 1, edge + 1, edge] {
            pair.remove(key);
            pair.compare_all();
        }
    }
}

#[test]
fn either_end_passes_over_blocks_that_were_removed_whole() {
    for pop in [Pair::pop_oldest, Pair::pop_newest] {
        let mut pair = Pair::with(8 * BLOCK);
        (3 * BLOCK - 1..=5 * BLOCK).for_each(|key| pair.remove(key));
        pair.compare_all();
        (0..6 * BLOCK).for_each(|_| pop(&mut pair));
    }
}

#[test]
fn scattered_survivors_keep_their_order_and_can_still_be_found() {
    let mut pair = Pair::with(5 * BLOCK);
    let (kept, removed): (Vec<_>, Vec<_>) = (0..5 * BLOCK).partition(|key| key % 20 == 0);
    removed.into_iter().for_each(|key| pair.remove(key));
    pair.push(1);
    pair.compare_all();
    kept.into_iter().skip(1).for_each(|key| pair.remove(key));
    pair.compare_all();
}

#[test]
fn the_first_value_from_any_key_is_found_across_gaps_and_blocks() {
    for len in [0, 1, BLOCK, BLOCK + 1, 6 * BLOCK] {
        let mut pair = Pair::default();
        (0..len).for_each(|_| pair.push(3));
        // So that some keys are below the oldest.
        (0..len / BLOCK).for_each(|_| pair.pop_oldest());
        (0..=3 * len).for_each(|key| pair.change_first_from(key));
        pair.compare_all();
    }
}

/// A short lane is copied, an empty one is swapped, and a long one is spliced.
#[test]
fn an_appended_lane_of_any_length_follows_on_in_order() {
    let lens = [0, 1, BLOCK, BLOCK + 1, 8 * BLOCK, 8 * BLOCK + 1];
    for (len, later) in lens.into_iter().flat_map(|len| lens.map(|it| (len, it))) {
        for pop in [Pair::pop_oldest, Pair::pop_newest] {
            let mut pair = Pair::with(len);
            pair.append(later);
            pair.push(1);
            pair.append(2);
            pair.compare_all();
            // Either side of the seam.
            pair.remove(len);
            pair.remove(len.saturating_sub(1));
            (0..len + later + 3).for_each(|_| pop(&mut pair));
        }
    }
}

#[test]
fn a_warmed_buffer_is_empty_and_keeps_what_space_it_had() {
    for (had, count) in [(0, 0), (0, 5), (4, 100), (64, 10), (64, 64)] {
        let mut buffer = Vec::with_capacity(had);
        warm(&mut buffer, count);
        assert_eq!((buffer.len(), buffer.capacity()), (0, had.max(count)));
        buffer.extend((0..count).map(Box::new));
        assert!(buffer.into_iter().map(|value| *value).eq(0..count));
    }
}

#[derive(Clone, Debug)]
enum Run {
    Push { gap: u64 },
    Append { parts: u64 },
    PopOldest,
    PopNewest,
    Remove { from: u64, stride: u64 },
}

fn runs() -> impl Strategy<Value = Vec<(Run, u64)>> {
    let run = prop_oneof![
        3 => (1..3u64).prop_map(|gap| Run::Push { gap }),
        2 => (1..4u64).prop_map(|parts| Run::Append { parts }),
        1 => Just(Run::PopOldest),
        1 => Just(Run::PopNewest),
        3 => (0..4 * BLOCK, 1..4u64).prop_map(|(from, stride)| Run::Remove { from, stride }),
    ];
    let length = prop_oneof![1..4u64, BLOCK - 2..BLOCK + 3, 1..3 * BLOCK];
    prop::collection::vec((run, length), 0..24)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_runs_of_operations_match_an_ordered_map(runs in runs()) {
        let mut pair = Pair::default();
        for (run, length) in runs {
            let oldest = pair.lane.oldest_key().unwrap_or(0);
            for step in 0..length {
                match run {
                    Run::Push { gap } => pair.push(gap),
                    Run::Append { parts } if step < parts => pair.append(length),
                    Run::Append { .. } => break,
                    Run::PopOldest => pair.pop_oldest(),
                    Run::PopNewest => pair.pop_newest(),
                    Run::Remove { from, stride } => pair.remove(oldest + from + step * stride),
                }
            }
            pair.compare_all();
        }
    }
}
