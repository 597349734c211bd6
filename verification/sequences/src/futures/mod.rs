//! `pool-async` under an executor whose polling order comes from the script.
//!
//! Everything runs on one thread, so a script replays exactly, and a hang shows at once as a future
//! that is unfinished though nothing has been woken.

mod calls;
mod executor;

use std::sync::Arc;

use pool_async::{JoinHandle, Pool};
use pool_core::{Rules, Stats};

use crate::runtime::{Ledger, Op, Value, configure};
use crate::{Pick, Script};
use executor::Scripted;

type World = crate::runtime::World<Pool, JoinHandle<Value>>;
type Caller = crate::runtime::Caller<Pool, JoinHandle<Value>>;

/// Plays `script`, then lets the pool run dry and shuts it down.
///
/// # Panics
///
/// If the pool breaks a promise.
pub fn play(script: &Script<Op>) {
    let rules = Rules {
        min_workers: 0,
        ..script.rules
    };
    let ledger = Ledger::new(rules, script.setup, true);
    let executor = Scripted::new(&ledger);
    let pool = configure!(Pool::builder(executor.clone()), ledger).build();
    let world = World::new(pool.expect("a script's rules are valid"), &ledger, |pool| {
        pool.stats()
    });
    let driver = Driver { world, executor };
    script.ops.iter().for_each(|&op| driver.apply(op));
    let stats = driver.wind_down();
    ledger.audit(stats);
}

struct Driver {
    world: Arc<World>,
    executor: Scripted,
}

impl Driver {
    fn apply(&self, op: Op) {
        let Self { world, executor } = self;
        let World { pool, ledger, .. } = &**world;
        match op {
            Op::Call(call, job) => executor.begin(Caller::outside(world).call(call, job)),
            Op::Flood(flood) => flood
                .steps(pool.stats().max_workers)
                .for_each(|op| self.apply(op)),
            Op::Release(pick) => ledger.release(pick),
            Op::Cancel(pick) => world.cancel(pick, JoinHandle::cancel),
            Op::Detach(pick) => drop(world.adopt(pick, None)),
            Op::Poll(pick, false) => _ = executor.poll_woken(pick),
            Op::Poll(pick, true) => executor.poll_any(pick),
            Op::Abandon(pick) => executor.drop_outsider(pick),
            Op::DropWorker(pick) if ledger.setup.faults => executor.drop_worker(pick),
            Op::DropWorker(_) => {}
            Op::FailStarts(count) => ledger.fail_starts(count),
            Op::Settle(order) => {
                executor.run_until_stalled(order);
                assert_eq!(ledger.unsettled(), None);
            }
            Op::Resize(limit) => ledger.resize(limit, |limit| pool.set_max_workers(limit)),
            Op::Pause => ledger.pause(|| pool.pause()),
            Op::Resume => ledger.resume(|| pool.resume()),
            Op::Close => ledger.close(|| pool.close()),
            Op::ShutdownNow(run) => {
                for unrun in ledger.shutdown_now(run, || pool.shutdown_now()) {
                    executor.begin(unrun.run());
                }
            }
        }
    }

    fn wind_down(self) -> Stats {
        let World { pool, ledger, .. } = &*self.world;
        ledger.let_go(|| pool.resume());
        self.apply(Op::Settle(Pick(0)));
        assert_eq!(self.executor.unfinished(), [], "P3, P10: hung");

        let caller = Caller::outside(&self.world);
        self.executor.begin(async move {
            caller.wait_idle().await;
            while let Some((id, handle)) = caller.world.adopt(Pick(0), None) {
                caller.world.ledger.resolved(id, handle.await);
            }
            caller.shutdown().await;
        });
        assert_eq!(
            self.executor.unfinished(),
            [],
            "P1, P6: an idle pool makes a caller wait"
        );
        pool.stats()
    }
}
