//! The fuzz targets' operations and oracles, on a fixed set of random scripts.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give more scripts, or others.

use std::env;

use arbitrary::Unstructured;
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sequences::{Operation, Script};

fn check<Op: Operation>(cases: u32, longest: usize, play: fn(&Script<Op>)) {
    let mut config = Config::default();
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config.failure_persistence = None;

    // A failing script shrinks by losing operations: a smaller word is not a simpler one.
    let word = || {
        any::<u128>()
            .no_shrink()
            .prop_map(|bits| bits.to_le_bytes()[..Op::BYTES].to_vec())
    };
    let scripts = (word(), vec(word(), 0..longest)).prop_map(|(rules, ops)| {
        let bytes = [rules, ops.concat()].concat();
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

#[cfg(feature = "runtimes")]
#[test]
fn pool_sync_keeps_its_promises_on_real_threads() {
    check(300, 40, sequences::threads::play);
}

#[cfg(feature = "runtimes")]
#[test]
fn pool_async_keeps_its_promises_in_any_polling_order() {
    check(1000, 80, sequences::futures::play);
}
