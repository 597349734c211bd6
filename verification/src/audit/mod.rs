//! The audit: each promise with the checks that hold it, and each fault with the check that
//! catches it. Everything that it prints comes from a run that it has just made.

mod faults;
mod models;
mod planting;
mod promises;
mod scratch;

use std::io::{self, Write};

use tabwriter::TabWriter;

pub use faults::{FAULTS, faults};
pub use planting::Planting;
pub use promises::promises;
pub use scratch::{Scratch, Source};

/// The exit code of a checker that has found a violation. Any other failure is an error.
pub const CHECK_FAILED: u8 = 1;

/// Prints rows of tab-separated cells in columns.
fn print_table(rows: &[String]) -> io::Result<()> {
    let mut table = TabWriter::new(io::stdout());
    writeln!(table, "{}\n", rows.join("\n"))?;
    table.flush()
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
