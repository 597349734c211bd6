//! Runs one scenario under loom or shuttle, on the source of the runtimes.

mod kit;
mod scenarios;

use std::error::Error;
use std::num::NonZeroU8;
use std::process::ExitCode;

use checker::{Labels, Search};
use pico_args::Arguments;

use kit::{Setup, block_on};
use scenarios::Scenario;

const USAGE: &str = "\
usage: models list
       models loom SCENARIO [--preemptions N|none] [--show EXECUTION]
       models shuttle SCENARIO [--show EXECUTION]

POOL_MODELS_DEPTH=N allows N more preemptions, and runs 10^N times the schedules.
Above 0, loom also runs each scenario with the fast paths' thresholds lowered, and lets
every searching worker see news.
POOL_MODELS_ONE_IN=N runs only the first of N equal parts of the schedules.";

/// Shuttle's schedules of each kind, at the size that loom runs and at the larger one.
const SCHEDULES: [usize; 2] = [1_000, 10_000];

fn main() -> ExitCode {
    match run(Arguments::from_env()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}\n\n{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn run(mut arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let show = arguments.opt_value_from_str("--show")?;
    let preemptions = arguments.opt_value_from_fn("--preemptions", |text| match text {
        "none" => Ok(None),
        number => number.parse::<u8>().map(|number| Some(number.into())),
    })?;
    let depth = std::env::var("POOL_MODELS_DEPTH").map_or(Ok(0), |depth| depth.parse::<u8>());
    let depth = depth.map_err(|error| format!("POOL_MODELS_DEPTH: {error}"))?;
    let one_in = std::env::var("POOL_MODELS_ONE_IN").map_or(Ok(NonZeroU8::MIN), |n| n.parse());
    let one_in = one_in.map_err(|error| format!("POOL_MODELS_ONE_IN: {error}"))?;
    let words = arguments.finish();
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();

    match &words.iter().map(AsRef::as_ref).collect::<Vec<&str>>()[..] {
        ["list"] => {
            for scenario in scenarios::all() {
                println!("{}\t{}", scenario.name, scenario.promises);
            }
        }
        ["loom", name] => {
            let scenario = find(name)?;
            let deeper = scenario.preemptions.map(|n| n + usize::from(depth));
            check(
                scenario,
                Plan::loom(preemptions.unwrap_or(deeper), depth),
                show,
            );
        }
        ["shuttle", name] => {
            let scenario = find(name)?;
            let plan = Plan::shuttle(depth, scenario.one_in * usize::from(one_in.get()))?;
            check(scenario, plan, show);
        }
        _ => return Err("no such command".into()),
    }
    Ok(())
}

fn find(name: &str) -> Result<Scenario, String> {
    let found = scenarios::all().find(|scenario| scenario.name == name);
    found.ok_or_else(|| format!("no scenario is named {name:?}"))
}

/// How far one checker goes.
struct Plan {
    checker: &'static str,
    /// Each search, and whether it is of the larger size.
    searches: Vec<(Search, bool)>,
    /// Whether any scenario may have its thresholds lowered and its turns counted, and not only one
    /// that asks.
    varies_thresholds: bool,
    bound: String,
    /// What a command needs, before and after, to come to the same plan.
    replay: (String, String),
}

impl Plan {
    fn loom(preemptions: Option<usize>, depth: u8) -> Self {
        let option = preemptions.map_or("none".to_owned(), |n| n.to_string());
        Self {
            checker: "loom",
            searches: vec![(Search::Loom(preemptions), false)],
            varies_thresholds: depth != 0,
            bound: match preemptions {
                None => "unbounded".to_owned(),
                Some(1) => "1 preemption".to_owned(),
                Some(n) => format!("{n} preemptions"),
            },
            replay: (environment(depth), format!(" --preemptions {option}")),
        }
    }

    fn shuttle(depth: u8, one_in: usize) -> Result<Self, &'static str> {
        let scaled = |count: usize| 10_usize.checked_pow(depth.into())?.checked_mul(count);
        let counts = SCHEDULES.map(|count| count / one_in);
        let [Some(small), Some(large)] = counts.map(scaled) else {
            return Err("POOL_MODELS_DEPTH is too large");
        };
        let both = |count, large| [(Search::Random(count), large), (Search::Pct(count), large)];
        Ok(Self {
            checker: "shuttle",
            searches: [both(small, false), both(large, true)].concat(),
            varies_thresholds: true,
            bound: format!("{0} random + {0} PCT", small + large),
            replay: (environment(depth), String::new()),
        })
    }
}

fn environment(depth: u8) -> String {
    match depth {
        0 => String::new(),
        _ => format!("POOL_MODELS_DEPTH={depth} "),
    }
}

fn check(scenario: Scenario, plan: Plan, show: Option<u64>) {
    let (checker, (before, after)) = (plan.checker, plan.replay);
    let (name, runtime, body) = (scenario.name, scenario.runtime, scenario.body);
    let labels = Labels {
        heading: format!("{name}\t{checker}"),
        command: format!(
            "{before}cargo run -p models --features {checker} -- {checker} {name}{after}"
        ),
    };
    let (searches, large): (Vec<_>, Vec<_>) = plan.searches.into_iter().unzip();
    let summary = checker::explore(&searches, labels, show, move |search| {
        if plan.varies_thresholds {
            checker::vary_thresholds();
            checker::count_turns();
        }
        if checker == "shuttle" {
            checker::show_hints();
        }
        block_on(body(Setup::new(runtime, large[search])));
    });
    let bound = [vec![plan.bound], summary.faults].concat().join("; ");
    let (promises, executions) = (scenario.promises, summary.executions);
    println!("ok\t{name}\t{checker}\t{promises}\t{bound}\t{executions}");
}
