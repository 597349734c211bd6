//! The fuzz targets' operations and oracles, on a fixed set of random scripts.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give more scripts, or others.

use std::{env, fmt};

use arbitrary::{Arbitrary, Unstructured};
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sequences::Script;

fn check<Op>(cases: u32, longest: usize, play: fn(&Script<Op>))
where
    Op: for<'a> Arbitrary<'a> + fmt::Debug,
{
    let mut config = Config::default();
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config.failure_persistence = None;

    // A failing script shrinks by losing operations: a smaller word is not a simpler one.
    let word = || any::<u64>().no_shrink().prop_map(u64::to_le_bytes);
    let scripts = (word(), vec(word(), 0..longest)).prop_map(|(rules, ops)| {
        let bytes = [&rules[..], ops.as_flattened()].concat();
        Unstructured::new(&bytes).arbitrary().unwrap()
    });
    let result = TestRunner::new(config).run(&scripts, |script| {
        play(&script);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn the_core_agrees_with_the_reference_after_every_step() {
    check(3000, 120, sequences::rules::play);
}
