//! The parts of `checksum` that need no pool: walking a tree, hashing a file and printing its line.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

/// Yields the regular files under `root`, and an error for each place that cannot be listed.
///
/// The order is that of `find ROOT -type f | LC_ALL=C sort`. `root` may be a file or a symbolic
/// link. Below it, links, FIFOs, sockets and devices are skipped.
pub fn walk(root: &Path) -> impl Iterator<Item = io::Result<PathBuf>> + use<> {
    let entries = WalkDir::new(root).sort_by(|a, b| sort_key(a).cmp(sort_key(b)));
    let root = root.to_owned();
    entries.into_iter().filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_file() => Some(Ok(entry.into_path())),
        // A root that cannot be hashed is an error to report, not an empty tree.
        Ok(entry) if entry.depth() == 0 && !root.is_dir() => Some(Ok(entry.into_path())),
        Ok(_) => None,
        Err(error) => {
            let path = error.path().unwrap_or(&root).to_owned();
            let cause = error.into_io_error();
            Some(Err(at(&path, cause.unwrap_or(io::ErrorKind::Other.into()))))
        }
    })
}

/// A directory sorts as `name/`, where the full paths of its files belong.
fn sort_key(entry: &DirEntry) -> impl Iterator<Item = &u8> {
    let slash = entry.file_type().is_dir().then_some(&b'/');
    entry.file_name().as_encoded_bytes().iter().chain(slash)
}

/// Names the path in an error's message.
fn at(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Hashes files one after another through the same read buffer.
pub struct Hasher {
    buffer: Vec<u8>,
}

impl Default for Hasher {
    fn default() -> Self {
        let buffer = vec![0; 128 * 1024];
        Self { buffer }
    }
}

impl Hasher {
    /// Hashes one file. Fails, naming the path, if it is unreadable or not a regular file.
    pub fn hash(&mut self, path: PathBuf) -> io::Result<Checksum> {
        match self.digest(&path) {
            Ok(digest) => Ok(Checksum { digest, path }),
            Err(error) => Err(at(&path, error)),
        }
    }

    fn digest(&mut self, path: &Path) -> io::Result<[u8; 32]> {
        let mut file = open_regular(path)?;
        let mut sha = Sha256::new();
        loop {
            match file.read(&mut self.buffer) {
                Ok(0) => return Ok(sha.finalize().into()),
                Ok(len) => sha.update(&self.buffer[..len]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}

fn open_regular(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // Opening a FIFO would otherwise wait for a writer.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok(file)
}

/// A file's path and its SHA-256 digest.
pub struct Checksum {
    digest: [u8; 32],
    path: PathBuf,
}

impl Checksum {
    /// Appends the line that GNU `sha256sum` prints for this file.
    ///
    /// The name goes out as raw bytes. A backslash, newline or carriage return in it is escaped,
    /// and the line then starts with a backslash.
    pub fn push_line(&self, out: &mut Vec<u8>) {
        let name = self.path.as_os_str().as_encoded_bytes();
        if name.iter().any(|byte| b"\\\n\r".contains(byte)) {
            out.push(b'\\');
        }
        for byte in self.digest {
            out.extend([byte >> 4, byte & 15].map(|nibble| b"0123456789abcdef"[nibble as usize]));
        }
        out.extend(b"  ");
        for &byte in name {
            match byte {
                b'\\' => out.extend(br"\\"),
                b'\n' => out.extend(br"\n"),
                b'\r' => out.extend(br"\r"),
                _ => out.push(byte),
            }
        }
        out.push(b'\n');
    }
}
