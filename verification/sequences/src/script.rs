//! From bytes to a pool's settings and a list of operations.

use arbitrary::{Arbitrary, Result, Unstructured};
use pool_core::{AfterPanic, Order, Priority, Rules, WhenFull};

/// Bytes per operation. With a fixed width, changing one operation leaves the others as they were.
const WORD: usize = 8;

/// The settings of a pool, and what is then done to it.
#[derive(Clone, Debug)]
pub struct Script<Op> {
    pub(crate) rules: Rules,
    pub(crate) ops: Vec<Op>,
}

impl<'a, Op: Arbitrary<'a>> Arbitrary<'a> for Script<Op> {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        let mut words = input
            .bytes(input.len())?
            .chunks(WORD)
            .map(Unstructured::new);
        Ok(Self {
            rules: rules(&mut words.next().unwrap_or(Unstructured::new(&[])))?,
            ops: words
                .map(|mut word| word.arbitrary())
                .collect::<Result<_>>()?,
        })
    }
}

fn rules(word: &mut Unstructured) -> Result<Rules> {
    let max_workers = limit(word)?.max(1);
    Ok(Rules {
        max_workers,
        min_workers: max_workers.min(*word.choose(&[0, 0, 0, 1, 2, 3])?),
        queue_capacity: *word.choose(&[0, 1, 2, 3, 5, usize::MAX])?,
        keep_alive: word.ratio(2, 3)?,
        order: *word.choose(&[Order::Fifo, Order::Lifo])?,
        when_full: *word.choose(&[WhenFull::Wait, WhenFull::Wait, WhenFull::DiscardOldest])?,
        after_panic: *word.choose(&[AfterPanic::KeepWorker, AfterPanic::DiscardWorker])?,
    })
}

/// A worker limit: mostly small, so that it bites, and sometimes invalid or absent.
pub(crate) fn limit(word: &mut Unstructured) -> Result<usize> {
    word.choose(&[1, 1, 2, 2, 2, 3, 3, 4, 5, 0, usize::MAX])
        .copied()
}

pub(crate) fn priority(word: &mut Unstructured) -> Result<Priority> {
    use Priority::{High, Low, Normal};
    word.choose(&[Normal, Normal, Low, High]).copied()
}

/// Chooses among whatever an operation could apply to when its turn comes, so that few are void.
#[derive(Clone, Copy, Debug)]
pub struct Pick(pub(crate) u8);

impl Pick {
    /// The position of one of the `items` that are `eligible`, counted from the newest.
    pub(crate) fn among<T>(self, items: &[T], eligible: impl Fn(&T) -> bool) -> Option<usize> {
        let mut positions = (0..items.len()).rev().filter(|&at| eligible(&items[at]));
        let nth = usize::from(self.0).checked_rem(positions.clone().count())?;
        positions.nth(nth)
    }
}
