//! Hashes a directory tree on a thread pool, and prints what `sha256sum` would.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use checksum::{Checksum, Hasher, walk};
use clap::Parser;
use indicatif::ProgressBar;
use pool_sync::Pool;

/// How far hashing may run ahead of printing. This bounds memory on a tree of any size, and lets
/// the other workers go on while one is busy with a large file.
const WINDOW: usize = 1024;

/// Prints the SHA-256 of every regular file under DIR, sorted by path, as sha256sum does.
///
/// Exits with 1 if anything could not be read.
#[derive(Parser)]
struct Args {
    /// The directory to walk, or a single file
    dir: PathBuf,
    /// Files to hash at once [default: one per core]
    #[arg(short, long)]
    jobs: Option<NonZeroUsize>,
}

fn main() -> ExitCode {
    let Args { dir, jobs } = Args::parse();
    let pool = jobs.map_or_else(Pool::default, |jobs| Pool::new(jobs.get()));

    // The bar hides itself unless stderr is a terminal. Only the bar needs the files counted.
    let bar = ProgressBar::no_length();
    if !bar.is_hidden() {
        bar.set_length(walk(&dir).count() as u64);
    }

    let sums = hash_all(&pool, walk(&dir));
    let status = report(sums, &bar, io::stdout(), io::stderr());

    // If output failed, a large file may still be under way. Don't wait for it.
    let _ = pool.shutdown_timeout(Duration::ZERO);
    status
}

/// Hashes `files` in parallel, and yields the results in the same order.
fn hash_all(
    pool: &Pool,
    files: impl Iterator<Item = io::Result<PathBuf>>,
) -> impl Iterator<Item = io::Result<Checksum>> {
    pool.map_init(files, Hasher::default, |hasher, path| hasher.hash(path?))
        .window(WINDOW)
}

/// Prints each checksum to `out` and each failure to `err`, and returns the exit code.
fn report(
    mut sums: impl Iterator<Item = io::Result<Checksum>>,
    bar: &ProgressBar,
    mut out: impl Write,
    mut err: impl Write,
) -> ExitCode {
    let mut status = ExitCode::SUCCESS;
    let mut complain = |error: io::Error| {
        let _ = bar.suspend(|| writeln!(err, "checksum: {error}"));
        status = ExitCode::FAILURE;
    };

    // A person wants each line as it comes. A file or a pipe is faster with many at once.
    let batch = if io::stdout().is_terminal() { 1 } else { 8192 };
    let mut lines = Vec::new();
    let printed = sums.try_for_each(|sum| {
        bar.inc(1);
        match sum {
            Ok(sum) => sum.push_line(&mut lines),
            Err(error) => complain(error),
        }
        if lines.len() >= batch {
            bar.suspend(|| out.write_all(&lines))?;
            lines.clear();
        }
        Ok(())
    });
    bar.finish_and_clear();

    // A closed pipe is no failure: the reader has all it wants, as in `checksum DIR | head`.
    if let Err(error) = printed.and_then(|()| out.write_all(&lines))
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        complain(error);
    }
    status
}

#[cfg(test)]
mod tests;
