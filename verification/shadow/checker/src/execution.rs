//! The record of one execution: its threads, its objects and its steps.
//!
//! Both checkers run all of a model's threads on one real thread, so this is a plain thread-local
//! that they do not see, and which orders nothing.

use std::cell::RefCell;
use std::panic::Location;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Instant;

use crate::choice::Faults;
use crate::local::Locals;
use crate::lock::Switch;
use crate::plain::Watch;

pub(crate) type Place = &'static Location<'static>;

#[derive(Default)]
pub(crate) struct Execution {
    pub current: usize,
    pub threads: Vec<ThreadRecord>,
    pub objects: Vec<ObjectRecord>,
    pub steps: Vec<Step>,
    pub faults: Faults,
    pub checks_atomic_drops: bool,
    pub after_unlock: Option<Rc<Switch>>,
    may_leak: bool,
    low_thresholds: bool,
    counts_turns: bool,
    shows_hints: bool,
    clock: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct ThreadRecord {
    pub name: String,
    pub locks_held: usize,
    pub steps_taken: usize,
    pub locals: Locals,
    /// The outcomes that it has come to, with repeats.
    pub reached: Vec<&'static str>,
    /// The step that it has asked the checker for, and not yet taken.
    pub pending: Option<Step>,
    /// Made and written as the thread ends.
    pub end: Option<Rc<Watch>>,
}

impl ThreadRecord {
    pub fn times_reached(&self, outcome: &str) -> usize {
        let reached = self.reached.iter();
        reached.filter(|&&other| other == outcome).count()
    }
}

pub(crate) struct ObjectRecord {
    pub kind: &'static str,
    pub made_at: Place,
    alive: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub thread: usize,
    pub verb: &'static str,
    pub target: Target,
    /// What an atomic operation read or stored.
    pub value: Option<u64>,
    pub at: Place,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Nothing,
    Object(usize),
    Thread(usize),
    Task(usize),
}

thread_local! {
    pub(crate) static EXECUTION: RefCell<Execution> = RefCell::default();
}

pub(crate) fn with<T>(f: impl FnOnce(&mut Execution) -> T) -> T {
    EXECUTION.with_borrow_mut(f)
}

impl Execution {
    pub fn me(&mut self) -> &mut ThreadRecord {
        &mut self.threads[self.current]
    }

    pub fn record(&mut self, verb: &'static str, target: Target, at: Place) {
        let step = self.step(verb, target, at);
        self.steps.push(step);
    }

    fn step(&self, verb: &'static str, target: Target, at: Place) -> Step {
        Step {
            thread: self.current,
            verb,
            target,
            value: None,
            at,
        }
    }
}

/// Makes a call into the checker, which may run other threads before it returns.
pub(crate) fn step<T>(
    verb: &'static str,
    target: Target,
    at: Place,
    call: impl FnOnce() -> T,
) -> T {
    let step = with(|execution| {
        let step = execution.step(verb, target, at);
        execution.me().pending = Some(step);
        step
    });
    let value = call();
    let freed = with(|execution| {
        execution.current = step.thread;
        execution.me().pending = None;
        execution.me().steps_taken += 1;
        execution.steps.push(step);
        matches!(target, Target::Object(id) if !execution.objects[id].alive)
    });
    assert!(!freed, "use after free");
    value
}

/// How many steps this thread has asked the checker for. No other thread runs while it stays the same.
pub fn steps_taken() -> usize {
    with(|execution| execution.me().steps_taken)
}

/// Keeps a primitive on the execution's list of live objects.
pub(crate) struct Object(usize);

impl Object {
    #[track_caller]
    pub fn new(kind: &'static str) -> Self {
        let made_at = Location::caller();
        with(|execution| {
            execution.objects.push(ObjectRecord {
                kind,
                made_at,
                alive: true,
            });
            Self(execution.objects.len() - 1)
        })
    }

    pub fn target(&self) -> Target {
        Target::Object(self.0)
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let was_alive = with(|execution| std::mem::take(&mut execution.objects[self.0].alive));
        assert!(was_alive, "double free");
    }
}

/// Every pool, handle, task and arena chunk holds a primitive, so none can outlive the execution
/// unnoticed.
pub(crate) fn assert_no_leak() {
    let leaked = with(|execution| {
        let leaked = execution.objects.iter().position(|object| object.alive);
        leaked
            .filter(|_| !execution.may_leak)
            .map(|id| execution.describe(Target::Object(id)))
    });
    if let Some(object) = leaked {
        panic!("leak: {object} was never dropped");
    }
}

/// Turns off the leak check for this execution, which forgets something on purpose.
pub fn allow_leaks() {
    with(|execution| execution.may_leak = true);
}

/// For the rest of this execution, the pools try each fast path at the first chance. A scenario has
/// too few tasks to reach their real thresholds.
pub fn lower_thresholds() {
    with(|execution| execution.low_thresholds = true);
}

/// What a pool's threshold of `count` comes to in this execution.
pub fn threshold(count: u32) -> u32 {
    let is_low = with(|execution| execution.low_thresholds);
    if is_low { count.min(1) } else { count }
}

/// For the rest of this execution, a searching worker can see that the inbox has been locked.
/// Otherwise every search runs its course, which leaves loom a fifth fewer executions to make.
pub fn count_turns() {
    with(|execution| execution.counts_turns = true);
}

/// Whether [`count_turns`] has been called in this execution.
pub fn counts_turns() -> bool {
    with(|execution| execution.counts_turns)
}

/// The groups and maps that this execution makes from now on have hints at which the checkers switch
/// threads. Otherwise no result can arrive during a consumer's spin, and none is shelved.
pub fn show_hints() {
    with(|execution| execution.shows_hints = true);
}

/// Whether [`show_hints`] has been called in this execution.
pub fn shows_hints() -> bool {
    with(|execution| execution.shows_hints)
}

/// How many locks this thread holds.
pub fn locks_held() -> usize {
    with(|execution| execution.me().locks_held)
}

/// Fails unless this thread holds no lock. All of a scenario's user code begins with it.
#[track_caller]
pub fn assert_unlocked(user_code: &str) {
    let held = locks_held();
    assert!(held == 0, "P8: {user_code} ran under a lock of the pool");
}

/// Adds a line to the steps of the execution, about one of the scenario's tasks or about none.
#[track_caller]
pub fn note(verb: &'static str, task: Option<usize>) {
    let at = Location::caller();
    with(|execution| execution.record(verb, task.map_or(Target::Nothing, Target::Task), at));
}

/// The model's time, which stands still until a wait times out.
pub fn now() -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    with(|execution| execution.clock.unwrap_or(*START))
}

/// Moves the clock on to `deadline`.
#[track_caller]
pub fn pass_time_until(deadline: Instant) {
    note("times out", None);
    let later = now().max(deadline);
    with(|execution| execution.clock = Some(later));
}
