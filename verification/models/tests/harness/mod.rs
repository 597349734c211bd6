//! Makes a test of each scenario. Each gets a process, since a failure ends it.

use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};

pub fn run(checker: &'static str) -> ExitCode {
    let list = models(&["list"]).expect("the scenarios can be listed");
    let trials = list.lines().map(|line| {
        let (name, promises) = line.split_once('\t').expect("a name, then promises");
        let scenario = name.to_owned();
        Trial::test(name, move || models(&[checker, &scenario]).map(drop)).with_kind(promises)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn models(arguments: &[&str]) -> Result<String, Failed> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_models"));
    let output = command.args(arguments).output()?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    if output.status.success() {
        Ok(text)
    } else {
        Err(format!("{text}{}", output.status).into())
    }
}
