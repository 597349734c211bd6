//! The evidence for the pool's promises. `docs/verification.md` is the guide to it.

pub mod audit;
pub mod explore;
