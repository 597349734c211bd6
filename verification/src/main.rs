//! The audit's command line.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use verification::audit::{self, Scratch, Source};
use verification::explore::{Depth, Exploration, Law};

/// Checks every promise, then plants every known fault and requires a check to catch it.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    part: Option<Part>,
    /// Check the promises to deeper bounds
    #[arg(long, global = true)]
    deep: bool,
}

#[derive(Subcommand)]
enum Part {
    /// Only check the promises
    Promises,
    /// Only plant the faults
    Faults,
    /// Plant one fault, and print its edits and the run that exposes it
    Fault {
        /// Such as 6 or F6
        #[arg(value_parser = |text: &str| text.trim_start_matches(['F', 'f']).parse::<u8>())]
        number: u8,
    },
    /// Run one exploration on one thread, so that a failing run is a shortest one
    Explore {
        /// As in the audit's first table
        name: String,
        /// Hold it to this law alone
        #[arg(long, value_parser = |name: &str| Law::named(name).ok_or("no law has this name"))]
        law: Option<Law>,
        /// Use the small bounds of `cargo test`
        #[arg(long, conflicts_with = "deep")]
        quick: bool,
    },
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(audit::CHECK_FAILED),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(Arguments { part, deep }: Arguments) -> Result<bool> {
    let depth = if deep { Depth::Deep } else { Depth::Full };
    let scratch = || Scratch::open(Source::read()?);
    match part {
        None => {
            let scratch = scratch()?;
            let passed = audit::promises(&scratch, depth)? & audit::faults(&scratch, None)?;
            println!("The audit {}.", if passed { "passed" } else { "FAILED" });
            Ok(passed)
        }
        Some(Part::Promises) => audit::promises(&scratch()?, depth),
        Some(Part::Faults) => audit::faults(&scratch()?, None),
        Some(Part::Fault { number }) => audit::faults(&scratch()?, Some(number)),
        Some(Part::Explore { name, law, quick }) => {
            explore(&name, law, if quick { Depth::Quick } else { depth })
        }
    }
}

fn explore(name: &str, law: Option<Law>, depth: Depth) -> Result<bool> {
    let exploration = Exploration::named(name, depth);
    let exploration = exploration.with_context(|| format!("no exploration is called `{name}`"))?;
    let result = exploration.run(law, 1);
    match &result {
        Ok(explored) => println!("ok: {} states; {}", explored.states, exploration.bounds),
        Err(run) => println!("{run}"),
    }
    Ok(result.is_ok())
}
