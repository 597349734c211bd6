//! Running the loom and shuttle scenarios of `verification/models`, one to a process.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::{CHECK_FAILED, Scratch, Source};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Checker {
    Loom,
    Shuttle,
}

impl fmt::Display for Checker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Loom => "loom",
            Self::Shuttle => "shuttle",
        })
    }
}

pub struct Scenario {
    pub name: String,
    pub promises: Vec<u8>,
}

pub struct Passed {
    pub bound: String,
    pub executions: usize,
}

/// A violation that a checker has found.
pub struct Failure {
    pub reason: String,
    /// The interleaving that leads to it.
    pub steps: String,
}

/// The `models` binary.
pub struct Models(PathBuf);

impl Models {
    pub fn build(scratch: &Scratch, source: &Source) -> Result<Self> {
        scratch
            .build(source, "models", &["--features", "loom"])
            .map(Self)
    }

    pub fn list(&self) -> Result<Vec<Scenario>> {
        let output = Command::new(&self.0).arg("list").output()?;
        ensure!(output.status.success(), "`models list` failed");
        let parse = |line: &str| {
            let (name, promises) = line.split_once('\t')?;
            let promises = promises.split(',');
            let promises = promises.map(|promise| promise.strip_prefix('P')?.parse().ok());
            Some(Scenario {
                name: name.to_owned(),
                promises: promises.collect::<Option<_>>()?,
            })
        };
        let lines = str::from_utf8(&output.stdout)?.lines();
        lines
            .map(|line| parse(line).with_context(|| format!("`models list` printed `{line}`")))
            .collect()
    }

    /// The outer error is for a run that reached no verdict.
    pub fn run(&self, checker: Checker, name: &str, deep: bool) -> Result<Result<Passed, Failure>> {
        let output = Command::new(&self.0)
            .args([&checker.to_string(), name])
            .env("POOL_MODELS_DEPTH", if deep { "1" } else { "0" })
            .output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let (first, steps) = text.split_once('\n').unwrap_or((&text, ""));
        let cells: Vec<_> = first.split('\t').collect();
        match (output.status.code(), &cells[..]) {
            (Some(0), ["ok", .., bound, executions]) => Ok(Ok(Passed {
                bound: (*bound).to_owned(),
                executions: executions.parse()?,
            })),
            (Some(code), ["FAILED", .., reason]) if code == i32::from(CHECK_FAILED) => {
                Ok(Err(Failure {
                    reason: (*reason).to_owned(),
                    steps: steps.to_owned(),
                }))
            }
            _ => bail!(
                "{checker} {name} ended with {}:\n{text}{}",
                output.status,
                String::from_utf8_lossy(&output.stderr)
            ),
        }
    }
}
