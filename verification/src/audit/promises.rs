//! The audit's first half: that every promise has checks, and passes them.

use std::sync::Mutex;
use std::thread;

use anyhow::Result;

use super::models::{Checker, Models, Scenario};
use super::{Scratch, cores, print_table};
use crate::explore::{Counterexample, Coverage, Depth, Exploration, Explored, Law, Sight};

/// P1 to P14, as `docs/guarantees.md` heads them.
const PROMISES: [&str; 14] = [
    "One fate",
    "The limit holds",
    "No lost wake-up",
    "Each worker is in one place",
    "Order",
    "Shutdown is final and repeatable",
    "An interrupt hook fires at most once",
    "No user code under a lock",
    "Panics are contained",
    "Nesting does not deadlock",
    "A failed worker start loses nothing",
    "Giving up is clean",
    "A result implies a free slot",
    "Idle is free",
];

/// One check, as it appears under each promise that it bears on.
struct Evidence {
    promises: Vec<u8>,
    /// Its name, checker, bounds and count, separated by tabs.
    cells: String,
    passed: bool,
}

/// Runs every exploration and every scenario, and prints them under the promises. Returns whether
/// all passed, and every promise has a check.
///
/// # Errors
///
/// If the models cannot be built or listed.
pub fn promises(scratch: &Scratch, depth: Depth) -> Result<bool> {
    let (mut evidence, explored) = explore(depth)?;
    evidence.extend(run_scenarios(scratch, depth)?);

    let mut rows = vec!["Promise and its checks\tChecker\tBounds\tExplored\tResult".to_owned()];
    let mut held = 0;
    for (number, title) in (1..).zip(PROMISES) {
        let checks = || evidence.iter().filter(|it| it.promises.contains(&number));
        let result = match (checks().count(), checks().all(|check| check.passed)) {
            (0, _) => "NO CHECK",
            (_, false) => "FAILED",
            (_, true) => {
                held += 1;
                "holds"
            }
        };
        rows.push(format!("P{number}. {title}\t\t\t\t{result}"));
        rows.extend(checks().map(|it| format!("  {}\t{}", it.cells, verdict(it.passed))));
    }
    print_table(&rows)?;
    println!("{held} of {} promises hold.\n", PROMISES.len());
    Ok(explored && held == PROMISES.len() && evidence.iter().all(|check| check.passed))
}

/// Returns a line for each law, and whether every exploration was complete and none vacuous.
fn explore(depth: Depth) -> Result<(Vec<Evidence>, bool)> {
    let mut rows = vec!["Exploration\tBounds\tStates\tSteps\tResult".to_owned()];
    let mut coverage = Coverage::default();
    let mut results = Vec::new();
    for exploration in Exploration::all(depth) {
        let Exploration { name, bounds } = &exploration;
        eprintln!("exploring `{name}`");
        let result = exploration.run(None, cores());
        rows.push(match &result {
            Ok(it) => {
                coverage.add(it.coverage);
                let result = if it.filled {
                    "ok"
                } else {
                    "BOUNDS NOT REACHED"
                };
                format!("{name}\t{bounds}\t{}\t{}\t{result}", it.states, it.steps)
            }
            Err(run) => {
                println!("In `{name}`:\n{run}\n");
                format!("{name}\t{bounds}\t\t\tFAILED: {:?}", run.law)
            }
        });
        results.push(result);
    }
    print_table(&rows)?;

    let missing = coverage.missing();
    missing
        .iter()
        .for_each(|it| println!("NEVER REACHED: {it}"));
    if missing.is_empty() {
        let (laws, sights) = (Law::ALL.len(), Sight::ALL.len());
        println!("All {laws} laws were put to the test, and all {sights} situations reached.\n");
    }
    let filled = results
        .iter()
        .all(|it| it.as_ref().is_ok_and(|it| it.filled));
    let evidence = Law::ALL.iter().map(|&law| evidence_for(law, &results));
    Ok((evidence.collect(), filled && missing.is_empty()))
}

/// Counts only the explorations in which the law's premise came up.
fn evidence_for(law: Law, results: &[Result<Explored, Counterexample>]) -> Evidence {
    let testing = results
        .iter()
        .flatten()
        .filter(|it| it.coverage.tested(law));
    let (count, states) = testing.fold((0, 0), |sum, it| (sum.0 + 1, sum.1 + it.states));
    let broken = results
        .iter()
        .any(|it| it.as_ref().is_err_and(|run| run.law == law));
    let of = results.len();
    Evidence {
        promises: law.promises().to_vec(),
        cells: format!("{law:?}\tstateright\t{count} of {of} explorations\t{states} states"),
        passed: count != 0 && !broken,
    }
}

fn run_scenarios(scratch: &Scratch, depth: Depth) -> Result<Vec<Evidence>> {
    eprintln!("building the models");
    let models = Models::build(scratch, &scratch.source)?;
    let scenarios = models.list()?;
    eprintln!(
        "running {} scenarios under loom and shuttle",
        scenarios.len()
    );
    let runs = scenarios
        .iter()
        .flat_map(|it| [(it, Checker::Loom), (it, Checker::Shuttle)]);
    let runs = Mutex::new(runs);
    let next = || runs.lock().expect("taking a run cannot panic").next();
    let work = || -> Vec<_> {
        let run = |(scenario, checker)| run_scenario(&models, scenario, checker, depth);
        std::iter::from_fn(next).map(run).collect()
    };
    let mut evidence: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..cores()).map(|_| scope.spawn(work)).collect();
        let done = threads.into_iter().map(|thread| thread.join());
        done.flat_map(|it| it.expect("a runner panicked")).collect()
    });
    evidence.sort_by(|a, b| a.cells.cmp(&b.cells));
    Ok(evidence)
}

fn run_scenario(models: &Models, scenario: &Scenario, checker: Checker, depth: Depth) -> Evidence {
    let name = &scenario.name;
    let passed = match models.run(checker, name, depth == Depth::Deep) {
        Ok(Ok(passed)) => Ok(format!(
            "{}\t{} executions",
            passed.bound, passed.executions
        )),
        Ok(Err(failure)) => Err(format!("{}\n{}", failure.reason, failure.steps)),
        Err(error) => Err(format!("{error:#}")),
    };
    let passed = passed.inspect_err(|why| println!("{name} fails under {checker}: {why}"));
    Evidence {
        promises: scenario.promises.clone(),
        cells: format!("{name}\t{checker}\t{}", passed.as_deref().unwrap_or("\t")),
        passed: passed.is_ok(),
    }
}

fn verdict(passed: bool) -> &'static str {
    if passed { "ok" } else { "FAILED" }
}
