//! Random operation sequences and the oracles that judge them.
//!
//! Each target is a function that plays a [`Script`] and panics if a promise is broken. The fuzz
//! targets and the seeded property tests call the same functions. See `docs/fuzzing.md`.

#[cfg(feature = "runtimes")]
pub mod futures;
pub mod rules;
#[cfg(feature = "runtimes")]
pub mod runtime;
mod script;
#[cfg(feature = "runtimes")]
pub mod threads;

pub use script::{Operation, Pick, Script};
