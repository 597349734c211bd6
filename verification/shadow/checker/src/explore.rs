//! Running a scenario through all the executions of a search.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler};

use crate::execution::{self, Execution};
use crate::report::{self, Labels};
use crate::{choice, thread};

/// Far more steps than any scenario takes. Reaching it is a failure: some thread never stops.
const MAX_STEPS: usize = 20_000;

const SEED: u64 = 1;

/// PCT finds a bug that needs up to this many orderings to go a certain way.
const PCT_DEPTH: usize = 4;

/// Which executions to run.
#[derive(Clone, Copy, Debug)]
pub enum Search {
    /// All that loom finds within a number of preemptions, for each choice of faults.
    Loom(Option<usize>),
    /// This many of shuttle's random schedules.
    Random(usize),
    /// This many of shuttle's PCT schedules.
    Pct(usize),
}

/// What a run that passed came to.
pub struct Summary {
    /// How many executions it made.
    pub executions: u64,
    /// The most faults of each kind in one execution, in words.
    pub faults: Vec<String>,
}

thread_local! {
    static IS_LOOM: Cell<bool> = const { Cell::new(false) };
    static EXECUTIONS: Cell<u64> = const { Cell::new(0) };
    static REACHED: RefCell<BTreeSet<&'static str>> = RefCell::default();
    /// The outcomes that must be reached, and who asked.
    static WANTED: RefCell<BTreeMap<&'static str, execution::Place>> = RefCell::default();
}

pub(crate) fn is_loom() -> bool {
    IS_LOOM.get()
}

/// Runs `scenario` through each search, which it is given the index of. With `show`, prints the
/// steps of that execution and ends the process.
pub fn explore(
    searches: &[Search],
    labels: Labels,
    show: Option<u64>,
    scenario: impl Fn(usize) + Send + Sync + 'static,
) -> Summary {
    let (labels, scenario) = (Arc::new(labels), Arc::new(scenario));
    for (index, &search) in searches.iter().enumerate() {
        let (labels, scenario) = (labels.clone(), scenario.clone());
        let once = move || {
            begin(&labels, show);
            thread::run_as_main(|| scenario(index));
        };
        IS_LOOM.set(matches!(search, Search::Loom(_)));
        match search {
            Search::Loom(preemptions) => choice::for_each_plan(|| loom(preemptions, once.clone())),
            Search::Random(count) => shuttle(RandomScheduler::new_from_seed(SEED, count), once),
            Search::Pct(count) => {
                shuttle(PctScheduler::new_from_seed(SEED, PCT_DEPTH, count), once)
            }
        }
    }
    show_last(show);
    execution::with(|execution| execution.steps.clear());
    for (outcome, at) in WANTED.take() {
        let reached = REACHED.with_borrow(|reached| reached.contains(outcome));
        assert!(reached, "vacuous: in no execution {outcome} ({at})");
    }
    Summary {
        executions: EXECUTIONS.get(),
        faults: choice::summary(),
    }
}

fn loom(preemptions: Option<usize>, once: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = preemptions;
    builder.max_branches = MAX_STEPS;
    // The environment could set these, and each would cut the search short in silence.
    builder.max_permutations = None;
    builder.max_duration = None;
    builder.checkpoint_file = None;
    builder.check(once);
}

fn shuttle(scheduler: impl Scheduler + 'static, once: impl Fn() + Send + Sync + 'static) {
    let mut config = shuttle::Config::new();
    config.max_steps = shuttle::MaxSteps::FailAfter(MAX_STEPS);
    config.failure_persistence = shuttle::FailurePersistence::None;
    config.silence_warnings = true;
    shuttle::Runner::new(scheduler, config).run(once);
}

fn begin(labels: &Arc<Labels>, show: Option<u64>) {
    if EXECUTIONS.get() == 0 {
        // By now the checker has set a hook of its own, which this one replaces.
        let labels = labels.clone();
        let hook = move |panic: &std::panic::PanicHookInfo<'_>| {
            report::fail(panic, &labels, EXECUTIONS.get());
        };
        std::panic::set_hook(Box::new(hook));
    }
    show_last(show);
    EXECUTIONS.set(EXECUTIONS.get() + 1);
    execution::with(|execution| {
        let mut steps = std::mem::take(&mut execution.steps);
        steps.clear();
        *execution = Execution::default();
        execution.steps = steps;
    });
}

fn show_last(show: Option<u64>) {
    if show == Some(EXECUTIONS.get()) {
        print!("{}", report::steps());
        std::process::exit(0);
    }
}

/// Notes that this execution came to `outcome`.
pub fn reach(outcome: &'static str) {
    REACHED.with_borrow_mut(|reached| reached.insert(outcome));
    execution::with(|execution| execution.me().reached.push(outcome));
}

/// How often this thread has come to `outcome` in this execution.
pub fn times_reached(outcome: &str) -> usize {
    execution::with(|execution| execution.me().times_reached(outcome))
}

/// How often any thread has come to `outcome` in this execution.
pub fn times_any_reached(outcome: &str) -> usize {
    execution::with(|execution| {
        let threads = execution.threads.iter();
        threads.map(|thread| thread.times_reached(outcome)).sum()
    })
}

/// Fails the run unless some execution comes to `outcome`, here or by [`reach`].
#[track_caller]
pub fn sometimes(outcome: &'static str, happened: bool) {
    let at = std::panic::Location::caller();
    WANTED.with_borrow_mut(|wanted| wanted.insert(outcome, at));
    if happened {
        reach(outcome);
    }
}

/// Lowers the thresholds in some executions. Shuttle's take turns, so that a scenario's own choices
/// draw the same numbers either way.
pub fn vary_thresholds() {
    let lowers = if is_loom() {
        choice::coin()
    } else {
        EXECUTIONS.get().is_multiple_of(2)
    };
    if lowers {
        execution::lower_thresholds();
    }
}

/// Runs `steps` that only bring a pool to the state in which a race begins. Loom takes them in one
/// order, and shuttle varies them.
pub async fn prepare<T>(steps: impl Future<Output = T>) -> T {
    if !is_loom() {
        return steps.await;
    }
    loom::stop_exploring();
    let prepared = steps.await;
    loom::explore();
    prepared
}

/// The race is over, and what follows is clearing up. Loom runs that in one order for each
/// execution so far, and shuttle goes on varying it.
pub fn settle() {
    if is_loom() {
        loom::skip_branch();
    }
}
