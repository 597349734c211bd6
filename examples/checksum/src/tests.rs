use std::path::Path;
use std::sync::mpsc;
use std::{fs, iter, thread};

use tempfile::TempDir;

use super::*;

// Test vectors of FIPS 180-2.
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const MILLION_A: &str = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";

/// A tree whose files all hold `abc`.
fn tree<P: AsRef<Path>>(names: impl IntoIterator<Item = P>) -> TempDir {
    let dir = TempDir::new().unwrap();
    for name in names {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "abc").unwrap();
    }
    dir
}

/// What hashing these files one by one, with no walk and no pool, prints.
fn lines<P: AsRef<Path>>(dir: &TempDir, names: impl IntoIterator<Item = P>) -> Vec<u8> {
    let mut out = Vec::new();
    for name in names {
        let path = dir.path().join(name).components().collect();
        let digest = Hasher::default().hash(path).unwrap();
        digest.push_line(&mut out);
    }
    out
}

trait Files: Iterator<Item = io::Result<PathBuf>> + Send + 'static {}
impl<T: Iterator<Item = io::Result<PathBuf>> + Send + 'static> Files for T {}

/// Runs the program under a watchdog, and returns its exit code, `out` and its error output.
fn run<W: Write + Send + 'static>(files: impl Files, mut out: W) -> (ExitCode, W, String) {
    let (done, result) = mpsc::channel();
    thread::spawn(move || {
        let (pool, bar, mut err) = (Pool::new(4), ProgressBar::hidden(), Vec::new());
        let status = report(hash_all(&pool, files), &bar, &mut out, &mut err);
        done.send((status, out, String::from_utf8(err).unwrap()))
    });
    result.recv_timeout(Duration::from_secs(60)).unwrap()
}

#[track_caller]
fn assert_prints(root: &Path, expected: &[u8]) {
    let (status, out, err) = run(walk(root), Vec::new());
    assert_eq!((status, &*err), (ExitCode::SUCCESS, ""));
    let escaped = |bytes: &[u8]| bytes.escape_ascii().to_string();
    assert_eq!(escaped(&out), escaped(expected));
}

/// Checks that `path` alone is reported, and returns the output.
#[track_caller]
fn assert_reports(files: impl Files, path: &Path) -> Vec<u8> {
    let (status, out, err) = run(files, Vec::new());
    assert_eq!(status, ExitCode::FAILURE);
    assert_eq!(err.lines().count(), 1, "{err}");
    let prefix = format!("checksum: {}: ", path.display());
    assert!(err.starts_with(&prefix), "{err}");
    out
}

#[test]
fn a_file_as_the_root_is_hashed_whatever_its_size() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("file");
    for (content, digest) in [("abc".into(), ABC), ("a".repeat(1_000_000), MILLION_A)] {
        fs::write(&path, content).unwrap();
        let (status, out, _) = run(walk(&path), Vec::new());
        // Windows paths hold backslashes, which are escaped.
        let line = String::from_utf8(out).unwrap().replace(r"\\", r"\");
        let expected = format!("{digest}  {}\n", path.display());
        assert_eq!(line.trim_start_matches('\\'), expected);
        assert_eq!(status, ExitCode::SUCCESS);
    }
}

#[test]
fn lines_are_sorted_by_path_beyond_one_window() {
    let mut names: Vec<_> = (0..2 * WINDOW).map(|n| format!("{}/{n}", n % 7)).collect();
    names.extend(["a.txt", "a/b", "a0", "B", ".hidden"].map(String::from));
    let dir = tree(&names);
    names.sort();
    assert_prints(dir.path(), &lines(&dir, names));
}

#[test]
fn an_empty_tree_prints_nothing() {
    assert_prints(TempDir::new().unwrap().path(), b"");
}

#[test]
fn a_missing_root_is_reported() {
    let missing = TempDir::new().unwrap().path().join("missing");
    assert_eq!(assert_reports(walk(&missing), &missing), b"");
}

// Permissions do not stop root, so these two remove an entry that the walk has already listed.

#[test]
fn an_unreadable_file_is_reported_and_the_rest_go_on() {
    let dir = tree(["a", "b", "c"]);
    let listed: Vec<_> = walk(dir.path()).collect();
    let gone = dir.path().join("b");
    fs::remove_file(&gone).unwrap();
    let out = assert_reports(listed.into_iter(), &gone);
    assert_eq!(out, lines(&dir, ["a", "c"]));
}

#[test]
fn an_unreadable_directory_is_reported_and_the_rest_go_on() {
    let dir = tree(["a", "b/inside", "c"]);
    let mut files = walk(dir.path());
    let first = files.next();
    let gone = dir.path().join("b");
    fs::remove_dir_all(&gone).unwrap();
    let out = assert_reports(first.into_iter().chain(files), &gone);
    assert_eq!(out, lines(&dir, ["a", "c"]));
}

#[test]
fn a_closed_pipe_ends_even_endless_input_quietly() {
    let dir = tree(["a"]);
    let path = dir.path().join("a");
    let (_, pipe) = io::pipe().unwrap();
    let (status, _, err) = run(iter::repeat(path).map(Ok), pipe);
    assert_eq!((status, &*err), (ExitCode::SUCCESS, ""));
}

#[test]
fn a_full_disk_is_a_failure() {
    let dir = tree(["a"]);
    let (status, _, err) = run(walk(dir.path()), io::Cursor::new([0; 8]));
    assert_eq!((status, err.lines().count()), (ExitCode::FAILURE, 1));
}

// Other systems refuse some of these names.
#[cfg(target_os = "linux")]
#[test]
fn odd_names_are_printed_as_sha256sum_prints_them() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let cases: [(&[u8], &str, &[u8]); 5] = [
        (b"back\\slash", r"\", br"back\\slash"),
        (b"new\nline", r"\", br"new\nline"),
        (b"carriage\rreturn", r"\", br"carriage\rreturn"),
        (b" *tab\tand space ", "", b" *tab\tand space "),
        (b"not \xff utf-8", "", b"not \xff utf-8"),
    ];
    for (name, flag, printed) in cases {
        let dir = tree([OsStr::from_bytes(name)]);
        let start = format!("{flag}{ABC}  {}/", dir.path().display());
        assert_prints(dir.path(), &[start.as_bytes(), printed, b"\n"].concat());
    }
}

#[cfg(unix)]
#[test]
fn special_files_are_skipped_in_a_tree_and_reported_as_the_root() {
    use std::os::unix::{fs::symlink, net::UnixListener};
    use std::process::Command;

    let dir = tree(["file"]);
    let path = |name| dir.path().join(name);
    let mkfifo = Command::new("mkfifo").arg(path("fifo")).status();
    assert!(mkfifo.unwrap().success());
    UnixListener::bind(path("socket")).unwrap();
    symlink("file", path("link")).unwrap();
    symlink("nowhere", path("dangling")).unwrap();
    symlink(".", path("cycle")).unwrap();

    assert_prints(dir.path(), &lines(&dir, ["file"]));
    assert_prints(&path("link"), &lines(&dir, ["link"]));
    assert_prints(&path("cycle"), &lines(&dir, ["cycle/file"]));
    for root in ["fifo", "socket", "dangling"].map(path) {
        assert_eq!(assert_reports(walk(&root), &root), b"");
    }
}
