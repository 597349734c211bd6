//! Tests of the core's parts. The rules as a whole are tested in `verification/sequences`.
//!
//! They are one binary so that a mutation run links once for each mutant.

mod inbox;
mod invariants;
mod lane;
mod memory;
mod search;
mod settings;
mod shortcuts;
mod standby;
mod waiting;
