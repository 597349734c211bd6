//! A model's threads.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::rc::Rc;

use corosensei::stack::DefaultStack;

use crate::execution::{self, Target, ThreadRecord, step};
use crate::plain::Watch;
use crate::{Either, either, local};

const STACK_BYTES: usize = 2 << 20;

thread_local! {
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// The right to join a thread.
pub struct Thread {
    id: usize,
    inner: Either<loom::thread::JoinHandle<()>, shuttle::thread::JoinHandle<()>>,
}

impl Thread {
    /// Waits for the thread's end, which comes after the destructors of its thread-locals.
    #[track_caller]
    pub fn join(self) -> std::thread::Result<()> {
        let join = || either!(self.inner, thread => thread.join());
        step("joins", Target::Thread(self.id), Location::caller(), join)
    }
}

/// Starts a thread. Loom allows four in an execution, besides the first.
#[track_caller]
pub fn spawn(name: String, body: impl FnOnce() + Send + 'static) -> Thread {
    spawn_boxed(name, Box::new(body))
}

#[track_caller]
fn spawn_boxed(name: String, body: Box<dyn FnOnce() + Send>) -> Thread {
    let id = register(name);
    let body = move || run(id, body);
    let inner = step("starts", Target::Thread(id), Location::caller(), || {
        if crate::explore::is_loom() {
            Either::Loom(loom::thread::spawn(body))
        } else {
            Either::Shuttle(shuttle::thread::spawn(body))
        }
    });
    Thread { id, inner }
}

/// A number that no other thread of this execution has.
pub fn thread_key() -> usize {
    execution::with(|execution| execution.current)
}

/// Whether every thread whose name starts with `prefix` has ended. To ask without having waited for
/// one is a data race.
#[track_caller]
pub fn have_ended(prefix: &str) -> bool {
    for id in 0..execution::with(|execution| execution.threads.len()) {
        let (named, end) = execution::with(|execution| {
            let thread = &execution.threads[id];
            (thread.name.starts_with(prefix), thread.end.clone())
        });
        match end {
            Some(end) if named => end.read("sees the end of", Target::Thread(id)),
            None if named => return false,
            _ => {}
        }
    }
    true
}

pub(crate) fn run_as_main(body: impl FnOnce()) {
    run(register("main".to_owned()), body);
}

fn register(name: String) -> usize {
    execution::with(|execution| {
        execution.threads.push(ThreadRecord {
            name,
            ..ThreadRecord::default()
        });
        execution.threads.len() - 1
    })
}

fn run(id: usize, body: impl FnOnce()) {
    // Loom's own stacks are 32 KiB, with no setting for the first thread's.
    let spare = SPARE_STACKS.with_borrow_mut(Vec::pop);
    let mut stack = spare.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("no memory"));
    corosensei::on_stack(&mut stack, || {
        execution::with(|execution| execution.current = id);
        let returned = catch_unwind(AssertUnwindSafe(body)).is_ok();
        assert!(returned, "P9: a panic escaped to the top of a thread");
        local::destroy_locals();
        let end = Rc::new(Watch::new());
        end.write("ends", Target::Nothing);
        let was_last = execution::with(|execution| {
            execution.me().end = Some(end);
            execution.threads.iter().all(|thread| thread.end.is_some())
        });
        if was_last {
            execution::assert_no_leak();
        }
    });
    SPARE_STACKS.with_borrow_mut(|spare| spare.push(stack));
}
