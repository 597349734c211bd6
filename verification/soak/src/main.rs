//! Runs a seeded mix of every operation on both runtimes, and accounts for every task.
//!
//! The soak is a series of rounds. Each builds a pool with random settings, drives it from several
//! threads while it is resized and paused, shuts it down under that load, and audits it. Any check
//! that fails ends the process with the round's seed.

mod footprint;
mod ledger;
mod on_futures;
mod on_threads;
mod plan;

use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, process, thread};

use clap::Parser;

use footprint::Footprint;
use ledger::Totals;
use plan::{Plan, Runtime};

/// A round takes well under a second.
const PATIENCE: Duration = Duration::from_secs(60);

/// The round under way, for the report of a failure.
static CURRENT: Mutex<Option<Plan>> = Mutex::new(None);

/// Runs every pool operation from many threads, and accounts for every task.
#[derive(Parser)]
struct Args {
    /// How long to run
    #[arg(long, default_value_t = 600)]
    seconds: u64,
    /// The first round's seed, which fixes its settings and operations but not their interleaving
    /// [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Run the first round again and again, to reproduce a failure
    #[arg(long, requires = "seed")]
    repeat: bool,
}

fn main() {
    let args = Args::parse();
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    println!("soaking for {} s from seed {seed}", args.seconds);
    fail_on_any_panic();
    let alive = start_watchdog();

    let before = Footprint::now();
    let start = Instant::now();
    let mut totals = Runtime::ALL.map(|_| Totals::default());
    for round in 0.. {
        let plan = Plan::new(seed.wrapping_add(if args.repeat { 0 } else { round }));
        *CURRENT.lock().unwrap() = Some(plan);
        totals[plan.runtime as usize] += match plan.runtime {
            Runtime::Sync => on_threads::round(plan),
            Runtime::Threads | Runtime::Tokio => on_futures::round(plan),
        };
        alive.send(()).unwrap();
        if start.elapsed().as_secs() >= args.seconds {
            break;
        }
    }
    let elapsed = start.elapsed();
    *CURRENT.lock().unwrap() = None;

    print_totals(&totals, elapsed);
    before.assert_restored();
    println!("passed");
}

/// Intended panics use `resume_unwind`, which skips the hook. So the pool cannot contain a failed
/// check, or a panic of its own.
fn fail_on_any_panic() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        print(info);
        if let Ok(Some(plan)) = CURRENT.lock().as_deref() {
            eprintln!("FAILED in {plan:#?}");
            eprintln!("reproduce with --seed {} --repeat", plan.seed);
        }
        process::exit(1);
    }));
}

/// Fails the soak unless the returned sender is used often enough.
fn start_watchdog() -> mpsc::SyncSender<()> {
    let (alive, signs) = mpsc::sync_channel(1);
    thread::spawn(move || {
        let silence = std::iter::repeat_with(|| signs.recv_timeout(PATIENCE)).find_map(Result::err);
        assert_ne!(silence, Some(RecvTimeoutError::Timeout), "the round hangs");
    });
    alive
}

fn print_totals(totals: &[Totals], elapsed: Duration) {
    let row = |name: &str, cells: [String; 7]| {
        println!(
            "{name:<20}{}",
            cells.map(|cell| format!("{cell:>12}")).concat()
        );
    };
    row("", Totals::COLUMNS.map(String::from));
    let mut sum = Totals::default();
    for (runtime, &totals) in Runtime::ALL.iter().zip(totals) {
        row(runtime.name(), totals.0.map(|count| count.to_string()));
        sum += totals;
    }
    row("all", sum.0.map(|count| count.to_string()));
    let (accepted, seconds) = (sum.accepted(), elapsed.as_secs_f64());
    let rate = accepted as f64 / seconds;
    println!(
        "{accepted} tasks accepted in {seconds:.0} s ({rate:.0} a second), none lost or run twice"
    );
}
