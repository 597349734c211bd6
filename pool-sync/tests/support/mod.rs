//! What the test binaries share.

#![allow(dead_code, unused_imports, reason = "each binary uses a part")]

mod harness;
mod probes;

pub use harness::*;
pub use probes::*;
