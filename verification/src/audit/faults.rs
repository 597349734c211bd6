//! The audit's second half: that the checks can fail.

use std::ops::RangeInclusive;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::models::{Failure, Models};
use super::planting::Check;
use super::{CHECK_FAILED, Planting, Scratch, Source, cores, print_table};
use crate::explore::{Depth, Exploration, Law};

/// The numbers of the known faults.
pub const FAULTS: RangeInclusive<u8> = 1..=15;

/// Plants each fault, or `only` one, whose edits and failing run are then printed too. Returns
/// whether all were caught.
///
/// # Errors
///
/// If `only` is not a known fault, or the faults cannot be read.
pub fn faults(scratch: &Scratch, only: Option<u8>) -> Result<bool> {
    let wanted = only.map_or(FAULTS, |number| number..=number);
    ensure!(FAULTS.contains(wanted.start()), "the faults are {FAULTS:?}");
    let mut plantings = Planting::all(&scratch.source)?;
    plantings.retain(|planting| wanted.contains(&planting.fault));

    // All controls come first, so that the unplanted source is built once.
    eprintln!("running the faults' checks on the unplanted source");
    let controls: Vec<_> = plantings
        .iter()
        .map(|it| control(scratch, &it.check))
        .collect();

    let mut rows = vec!["Fault\t\tCheck\tResult".to_owned()];
    let mut missed = Vec::new();
    for (planting, control) in plantings.iter().zip(controls) {
        let Planting {
            fault, name, check, ..
        } = planting;
        eprintln!("planting F{fault}: {name}");
        let result = match control.and_then(|()| catch(scratch, planting)) {
            Ok(failure) => {
                if only.is_some() {
                    // A scenario's own replay command would run the source without the fault.
                    let steps = failure.steps.split("Replay: ").next().unwrap_or_default();
                    println!("{planting}\n{steps}");
                }
                format!("caught: {}", failure.reason)
            }
            Err(error) => {
                eprintln!("F{fault} was not caught: {error:#}");
                missed.push(*fault);
                "NOT CAUGHT".to_owned()
            }
        };
        rows.push(format!("F{fault}\t{name}\t{check}\t{result}"));
    }
    for fault in wanted.clone() {
        if !plantings.iter().any(|planting| planting.fault == fault) {
            rows.push(format!("F{fault}\t\t\tNOT PLANTED"));
            missed.push(fault);
        }
    }
    print_table(&rows)?;
    let caught = wanted.clone().filter(|fault| !missed.contains(fault));
    println!("{} of {} faults caught.", caught.count(), wanted.len());
    Ok(missed.is_empty())
}

/// A check that fails anyway catches nothing.
fn control(scratch: &Scratch, check: &Check) -> Result<()> {
    let failure = match check {
        Check::Law { exploration, law } => {
            let search = Exploration::named(exploration, Depth::Quick);
            let result = search
                .context("no such exploration")?
                .run(Some(named(law)?), cores());
            result.err().map(|run| run.to_string())
        }
        Check::Scenario { .. } => run(scratch, &scratch.source, check)?.map(|it| it.reason),
    };
    match failure {
        Some(reason) => bail!("{check} fails without the fault: {reason}"),
        None => Ok(()),
    }
}

fn catch(scratch: &Scratch, planting: &Planting) -> Result<Failure> {
    let check = &planting.check;
    let failure = run(scratch, &planting.plant(&scratch.source)?, check)?;
    let failure = failure.with_context(|| format!("{check} passes with the fault in"))?;
    if let Check::Scenario { reason, .. } = check {
        let found = &failure.reason;
        ensure!(found.contains(reason), "expected `{reason}`, not `{found}`");
    }
    Ok(failure)
}

/// Builds `check` from `source` and runs it.
fn run(scratch: &Scratch, source: &Source, check: &Check) -> Result<Option<Failure>> {
    match check {
        Check::Scenario {
            scenario, checker, ..
        } => Ok(Models::build(scratch, source)?
            .run(*checker, scenario, false)?
            .err()),
        Check::Law { exploration, law } => {
            // A fault shows within a few steps, so optimising would cost more than it saves.
            let flags = ["--config", "profile.dev.package.verification.opt-level=0"];
            let output = Command::new(scratch.build(source, "verification", &flags)?)
                .args(["explore", exploration, "--quick", "--law", law])
                .output()?;
            let errors = String::from_utf8_lossy(&output.stderr);
            match output.status.code() {
                Some(0) => Ok(None),
                Some(code) if code == i32::from(CHECK_FAILED) => Ok(Some(Failure {
                    reason: format!("breaks \"{}\"", named(law)?.text()),
                    steps: String::from_utf8(output.stdout)?,
                })),
                _ => bail!("{check} ended with {}:\n{errors}", output.status),
            }
        }
    }
}

fn named(law: &str) -> Result<Law> {
    Law::named(law).with_context(|| format!("no law is called `{law}`"))
}
