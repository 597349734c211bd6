//! An execution as steps that a person can read.

use std::fmt::Write;
use std::panic::PanicHookInfo;
use std::path::{Component, Path, PathBuf};

use crate::execution::{EXECUTION, Execution, Place, Step, Target};

/// What a report says about the run that it comes from.
pub struct Labels {
    /// Goes between `FAILED` and the reason.
    pub heading: String,
    /// The command that repeats the run.
    pub command: String,
}

/// Prints the failure of execution `number`, and ends the process.
pub(crate) fn fail(panic: &PanicHookInfo<'_>, labels: &Labels, number: u64) {
    let message = panic.payload().downcast_ref::<String>().map(String::as_str);
    let message = message.or_else(|| panic.payload().downcast_ref::<&str>().copied());
    // Loom ends each of its threads with a panic that has no message.
    let Some(message) = message.map(str::trim) else {
        return;
    };
    let reason = if message.starts_with("deadlock") {
        "deadlock".to_owned()
    } else if message.starts_with("Causality violation") {
        "data race".to_owned()
    } else {
        // `assert_eq!` puts this before its caller's words.
        let words = message.trim_start_matches("assertion `left == right` failed: ");
        words.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    println!("FAILED\t{}\t{reason}", labels.heading);
    print!("{}", steps());
    if let Some(at) = panic.location().filter(|_| message.starts_with("assert")) {
        println!("The check is at {}:{}.", short(at.file()), at.line());
    }
    println!("Replay: {} --show {number}", labels.command);
    // Exiting runs the thread's thread-local destructors, and loom's would panic inside this hook.
    let _ = std::thread::spawn(|| std::process::exit(1)).join();
}

/// The steps of the present execution, and where each unfinished thread stands.
pub(crate) fn steps() -> String {
    EXECUTION.with(|execution| {
        let mut text = String::new();
        let Ok(execution) = execution.try_borrow() else {
            return text;
        };
        for (index, step) in execution.steps.iter().enumerate() {
            let _ = writeln!(text, "{:>4}. {}", index + 1, execution.line(step));
        }
        for step in execution.threads.iter().filter_map(|thread| thread.pending) {
            let _ = writeln!(text, "next: {}", execution.line(&step));
        }
        text
    })
}

impl Execution {
    fn line(&self, step: &Step) -> String {
        let mut what = format!("{} {}", step.verb, self.describe(step.target));
        if let Some(value) = step.value {
            let _ = write!(what, " = {value}");
        }
        let thread = &self.threads[step.thread].name;
        format!("{thread:<10} {what:<52} {}", place(step.at))
    }

    pub fn describe(&self, target: Target) -> String {
        match target {
            Target::Nothing => String::new(),
            Target::Thread(id) => self.threads[id].name.clone(),
            Target::Task(number) => format!("task {number}"),
            Target::Object(id) => {
                let object = &self.objects[id];
                let file = Path::new(object.made_at.file()).file_name();
                let (file, line) = (file.unwrap_or_default().display(), object.made_at.line());
                format!("{} {id} ({file}:{line})", object.kind)
            }
        }
    }
}

fn place(at: Place) -> String {
    format!("{}:{}", short(at.file()), at.line())
}

/// Resolves the `..` by which a shadow package reaches its source.
fn short(file: &str) -> String {
    let mut path = PathBuf::new();
    for component in Path::new(file).components() {
        match component {
            Component::ParentDir => _ = path.pop(),
            other => path.push(other),
        }
    }
    path.display().to_string()
}
