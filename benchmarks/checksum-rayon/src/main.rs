//! The `checksum` example with rayon in place of the pool. It walks, hashes and prints with the
//! example's own code.
//!
//! rayon cannot stream results in order, so both of its forms hold them all before printing.

use std::io::{self, Write};
use std::path::Path;

use checksum::{Checksum, Hasher, walk};
use rayon::prelude::*;

/// Lists the tree first, and then splits the list among the workers.
fn par_iter(root: &Path) -> Vec<io::Result<Checksum>> {
    let files = Vec::from_iter(walk(root)).into_par_iter();
    let sums = files.map_init(Hasher::default, |hasher, path| hasher.hash(path?));
    sums.collect()
}

/// Hashes during the walk, and restores the order afterwards.
fn par_bridge(root: &Path) -> Vec<io::Result<Checksum>> {
    let files = walk(root).enumerate().par_bridge();
    let sums = files.map_init(Hasher::default, |hasher, (place, path)| {
        (place, path.and_then(|path| hasher.hash(path)))
    });
    let mut sums: Vec<_> = sums.collect();
    sums.sort_by_key(|&(place, _)| place);
    sums.into_iter().map(|(_, sum)| sum).collect()
}

fn main() -> io::Result<()> {
    let sums = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [form, root] if form == "par_iter" => par_iter(root.as_ref()),
        [form, root] if form == "par_bridge" => par_bridge(root.as_ref()),
        _ => {
            return Err(io::Error::other(
                "usage: checksum-rayon par_iter|par_bridge DIR",
            ));
        }
    };
    let mut lines = Vec::new();
    for sum in sums {
        sum?.push_line(&mut lines);
    }
    io::stdout().write_all(&lines)
}
