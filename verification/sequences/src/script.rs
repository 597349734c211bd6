//! From bytes to a pool's settings and a list of operations.

use std::fmt::{self, Debug};

use arbitrary::{Arbitrary, Result, Unstructured};
use pool_core::{AfterPanic, Order, Priority, Rules, WhenFull};

/// One step of a script.
pub trait Operation: for<'a> Arbitrary<'a> + Debug {
    /// Its size in the input. With a fixed size, changing one leaves the others as they were.
    const BYTES: usize;
    /// What the target needs to know beside the pool's rules.
    type Setup: for<'a> Arbitrary<'a> + Debug;
}

/// The settings of a pool, and what is then done to it. The settings take the room of one step.
pub struct Script<Op: Operation> {
    pub(crate) rules: Rules,
    pub(crate) setup: Op::Setup,
    pub(crate) ops: Vec<Op>,
}

/// One line for each step, also where `{:#?}` is asked for.
impl<Op: Operation> Debug for Script<Op> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?} {:?}", self.rules, self.setup)?;
        self.ops.iter().try_for_each(|op| writeln!(f, "  {op:?}"))
    }
}

impl<Op: Operation> Arbitrary<'_> for Script<Op> {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        let mut words = input.bytes(input.len())?.chunks(Op::BYTES);
        let mut settings = Unstructured::new(words.next().unwrap_or_default());
        let ops = words.map(|word| Unstructured::new(word).arbitrary());
        Ok(Self {
            rules: rules(&mut settings)?,
            setup: settings.arbitrary()?,
            ops: ops.collect::<Result<_>>()?,
        })
    }
}

fn rules(word: &mut Unstructured) -> Result<Rules> {
    let max_workers = limit(word)?.max(1);
    Ok(Rules {
        max_workers,
        min_workers: max_workers.min(*word.choose(&[0, 0, 0, 1, 2, 3])?),
        queue_capacity: *word.choose(&[0, 1, 2, 3, 5, 12, usize::MAX, usize::MAX])?,
        keep_alive: word.ratio(2, 3)?,
        order: *word.choose(&[Order::Fifo, Order::Fifo, Order::Lifo])?,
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

impl Arbitrary<'_> for Pick {
    fn arbitrary(word: &mut Unstructured) -> Result<Self> {
        word.arbitrary().map(Self)
    }
}
