//! `pool-sync` on real threads.
//!
//! The script's thread never blocks on the pool: each call that might gets a thread of its own. The
//! schedule is the system's, so a failing script may need several runs to fail again.

mod calls;

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{mem, process, thread};

use pool_core::{Rules, Stats, WhenFull};
use pool_sync::{JoinHandle, Pool};

use crate::runtime::{Call, Form, Ledger, Op, Setup, Then, Value, configure, planned_panic};
use crate::{Pick, Script};

type World = crate::runtime::World<Pool, JoinHandle<Value>>;
type Caller = crate::runtime::Caller<Pool, JoinHandle<Value>>;

/// How long a script may take before it counts as hung.
const WATCHDOG: Duration = Duration::from_secs(60);
/// Short enough that expiry and time-outs race with the script.
const BRIEF: Duration = Duration::from_micros(50);

/// Plays `script`, then lets the pool run dry and shuts it down. A hang aborts the process, since
/// its threads cannot be stopped.
///
/// # Panics
///
/// If the pool breaks a promise.
pub fn play(script: &Script<Op>) {
    let ledger = Ledger::new(script.rules, script.setup, false);
    let mut driver = Driver {
        world: World::new(build(&ledger), &ledger, |pool| pool.stats()),
        outsiders: Vec::new(),
    };
    let (ops, (done, verdict)) = (script.ops.clone(), mpsc::channel());
    let thread = thread::spawn(move || {
        let result = catch_unwind(AssertUnwindSafe(|| {
            ops.into_iter().for_each(|op| driver.apply(op));
            driver.wind_down()
        }));
        if result.is_err() {
            // Dropping a pool that has gone wrong could wait for ever.
            driver.world.ledger.let_go(|| {});
            mem::forget(driver);
        }
        done.send(result).expect("the watchdog waits");
    });
    let Ok(result) = verdict.recv_timeout(WATCHDOG) else {
        // Not `eprintln!`, whose output a test harness would hold back.
        let report = format!("P3, P10: hung: {script:?}\n{:?}\n", *ledger.book());
        let _ = io::stderr().write_all(report.as_bytes());
        process::abort();
    };
    let stats = result.unwrap_or_else(|failure| resume_unwind(failure));
    thread.join().expect("its panics are caught");
    ledger.audit(stats);
}

struct Driver {
    world: Arc<World>,
    outsiders: Vec<thread::JoinHandle<()>>,
}

impl Driver {
    fn apply(&mut self, op: Op) {
        let world = self.world.clone();
        let World { pool, ledger, .. } = &*world;
        match op {
            Op::Call(call, job) => {
                let caller = Caller::outside(&world);
                if may_block(call, ledger.rules) {
                    self.outsiders
                        .push(thread::spawn(move || caller.call(call, job)));
                } else {
                    caller.call(call, job);
                }
            }
            Op::Flood(flood) => flood
                .steps(pool.stats().max_workers)
                .for_each(|op| self.apply(op)),
            Op::Release(pick) => ledger.release(pick),
            Op::Cancel(pick) => world.cancel(pick, JoinHandle::cancel),
            Op::Detach(pick) => drop(world.adopt(pick, None)),
            Op::Poll(..) | Op::Abandon(_) | Op::DropWorker(_) => thread::yield_now(),
            Op::FailStarts(count) => ledger.fail_starts(count),
            Op::Settle(_) => {
                // The pool's figures change without notice. The watchdog ends a wait in vain.
                while ledger.unsettled().is_some() {
                    thread::park_timeout(BRIEF);
                }
            }
            Op::Resize(limit) => ledger.resize(limit, |limit| pool.set_max_workers(limit)),
            Op::Pause => ledger.pause(|| pool.pause()),
            Op::Resume => ledger.resume(|| pool.resume()),
            Op::Close => ledger.close(|| pool.close()),
            Op::ShutdownNow(run) => {
                for unrun in ledger.shutdown_now(run, || pool.shutdown_now()) {
                    self.outsiders.push(thread::spawn(|| unrun.run()));
                }
            }
        }
    }

    fn wind_down(&mut self) -> Stats {
        let world = self.world.clone();
        let World { pool, ledger, .. } = &*world;
        ledger.let_go(|| pool.resume());
        for outsider in self.outsiders.drain(..) {
            outsider
                .join()
                .unwrap_or_else(|failure| resume_unwind(failure));
        }
        Caller::outside(&world).wait_idle();
        while let Some((id, handle)) = world.adopt(Pick(0), None) {
            assert!(
                handle.is_finished(),
                "P13: task {id} is unfinished in an idle pool"
            );
            ledger.resolved(id, handle.join());
        }
        Caller::outside(&world).shutdown();
        pool.stats()
    }
}

fn may_block(call: Call, rules: Rules) -> bool {
    let may_be_full = rules.queue_capacity != usize::MAX && rules.when_full == WhenFull::Wait;
    match call {
        Call::Submit(Form::TryExecute, _) => false,
        Call::Submit(Form::Execute, _) | Call::ExecuteAll(_) => may_be_full,
        Call::Submit(Form::Run, _) | Call::Submit(_, Then::Join | Then::CancelAndJoin) => true,
        Call::Submit(form, _) => may_be_full && form == Form::Spawn,
        _ => true,
    }
}

fn build(ledger: &Arc<Ledger>) -> Pool {
    let (rules, Setup { faults, expiry, .. }) = (ledger.rules, ledger.setup);
    let keep_alive = match (rules.keep_alive, expiry) {
        (false, _) => Duration::ZERO,
        (true, true) => BRIEF,
        (true, false) => Duration::MAX,
    };
    let mut builder = configure!(Pool::builder(), ledger)
        .name(calls::POOL_NAME)
        .min_workers(rules.min_workers)
        .keep_alive(keep_alive);
    if faults {
        let ledger = ledger.clone();
        builder = builder.on_worker_start(move |number| {
            if ledger.start_fails() {
                planned_panic(number);
            }
        });
    }
    builder.build().expect("a script's rules are valid")
}
