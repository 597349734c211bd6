//! Measures `pool-sync` and `pool-async` beside other pools.
//!
//! A [`Row`] is one workload and the [`Contender`]s that run it, ours first. [`rows()`] lists them
//! all, for both the `pool-bench` command and the criterion benchmark. The README explains the
//! rows and the method.
//!
//! Tasks are counted process-wide, so only one contender may run at a time.

pub mod chart;
pub mod measure;
pub mod table;

mod heap;
mod intake;
mod pools;
mod row;
mod rows;
mod tally;
mod tasks;

pub use row::{Contender, Goal, Row, Size, Trial, Unit};
pub use rows::{cores, rows};
