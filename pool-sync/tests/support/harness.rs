//! Running a test: the watchdog, quiet panics, and a process of its own.

use std::any::Any;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::process::{self, Command};
use std::sync::Once;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, io, thread};

/// The message of an intended panic, which is not printed.
pub const BOOM: &str = "intended panic";

/// A time limit that a test means to run out.
pub const BRIEFLY: Duration = Duration::from_millis(10);

const PATIENCE: Duration = Duration::from_secs(60);
const CHILD: &str = "POOL_TEST_CHILD";

/// Panics with [`BOOM`].
pub fn boom() {
    panic!("{BOOM}");
}

/// The text of a panic's payload, if it has one.
pub fn message(payload: &(dyn Any + Send)) -> Option<&str> {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied())
}

/// Checks that `f` passes on a panic from [`boom`].
#[track_caller]
pub fn assert_booms<T>(f: impl FnOnce() -> T) {
    let payload = panic::catch_unwind(AssertUnwindSafe(f)).err();
    assert_eq!(message(&*payload.expect("a panic")), Some(BOOM));
}

/// Ends the process unless it is dropped in time. Bind it first, so that it is dropped last.
#[must_use]
pub struct Watchdog(Sender<()>);

/// Starts the calling test's watchdog, and silences intended panics.
pub fn watchdog() -> Watchdog {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if message(info.payload()).is_some_and(|text| text != BOOM) {
                print(info);
            }
        }));
    });

    let test = test_name();
    let (alive, dropped) = mpsc::channel();
    let (started, has_started) = mpsc::channel();
    thread::spawn(move || {
        started.send(()).unwrap();
        if dropped.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            // `eprintln!` would be captured, and lost with the process.
            _ = writeln!(io::stderr(), "{test} hangs");
            process::exit(101);
        }
    });
    has_started.recv().unwrap();
    Watchdog(alive)
}

/// Runs the calling test alone in a child process, where `body` is called under a watchdog.
/// In the parent, returns what the child wrote to standard error.
pub fn in_own_process(body: impl FnOnce()) -> Option<String> {
    if env::var_os(CHILD).is_some() {
        let _watchdog = watchdog();
        body();
        return None;
    }
    let child = Command::new(env::current_exe().unwrap())
        .args([&test_name(), "--exact", "--nocapture"])
        .env(CHILD, "1")
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&child.stdout);
    let stderr = String::from_utf8_lossy(&child.stderr);
    let passed = child.status.success() && stdout.contains(" 1 passed");
    assert!(passed, "{}\n{stdout}\n{stderr}", child.status);
    eprint!("{stderr}");
    Some(stderr.into_owned())
}

/// Waits for a state that the pool announces to nobody, such as a figure in its `stats`.
pub fn until(mut holds: impl FnMut() -> bool) {
    while !holds() {
        thread::sleep(Duration::from_micros(200));
    }
}

/// The name of the calling thread.
pub fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

/// The test harness names each test's thread after the test.
fn test_name() -> String {
    thread_name()
}
