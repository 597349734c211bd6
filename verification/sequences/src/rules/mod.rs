//! `pool-core` against a plain reference.
//!
//! The driver plays the runtime, with any delay between a decision and its effect. It compares
//! each answer with the reference's, and after each step audits the whole state.

mod audit;
mod driver;
mod inbox;
mod ops;
mod reference;
mod shortcuts;
mod tasks;
mod token;
mod workers;

pub use ops::{Moves, Op};

use crate::Script;

/// Plays `script`, then lets the pool run dry and shuts it down.
///
/// # Panics
///
/// If the core breaks a promise or one of its own invariants.
pub fn play(script: &Script<Op>) {
    let mut driver = driver::Driver::new(script.rules);
    for &op in &script.ops {
        driver.apply(op);
    }
    driver.wind_down();
}
