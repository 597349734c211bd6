//! What a round needs in order to run on `pool-async`.

#[path = "driver.rs"]
mod driver;
#[path = "round.rs"]
mod round;

use std::hint::black_box;

use fastrand::Rng;
use futures_lite::future::{block_on, poll_once, yield_now};
use futures_lite::stream::{Stream, StreamExt, iter as items};
use pool_async::{Builder, Handle, JoinError, JoinHandle, Pool, Threads};

use crate::ledger::{Job, Totals};
use crate::plan::{Plan, Runtime};
use driver::Driver;

pub fn round(plan: Plan) -> Totals {
    if plan.runtime == Runtime::Threads {
        return round::run(plan, Pool::builder(Threads::new(plan.executor_threads)));
    }
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder
        .worker_threads(plan.executor_threads)
        .build()
        .unwrap();
    round::run(plan, Pool::builder(runtime.handle().clone()))
}

fn wait<F: IntoFuture>(future: F) -> F::Output {
    block_on(future.into_future())
}

fn task<const PADDING: usize>(job: Job) -> impl Future<Output = u32> + Send {
    let padding = [job.id as u8; PADDING];
    async move {
        let intact = black_box(&padding)
            .last()
            .is_none_or(|&byte| byte == job.id as u8);
        assert!(intact, "a capture was overwritten");
        map_item(job).await
    }
}

async fn map_item(job: Job) -> u32 {
    let _at_work = job.begin();
    if job.yields() || job.id.is_multiple_of(5) {
        yield_now().await;
    }
    while job.is_held() {
        yield_now().await;
    }
    job.end()
}

async fn parent(pool: Handle, job: Job, children: Vec<Job>) -> u32 {
    let ledger = &job.ledger;
    drop(job.begin());
    let mut handles = Vec::new();
    for child in children {
        let (id, answer) = (child.id, pool.spawn(task::<0>(child)).await);
        ledger.note_answer(id, answer.as_ref().err().map(|rejected| rejected.reason()));
        handles.extend(answer.ok().map(|handle| (id, handle)));
    }
    for (id, handle) in handles {
        match id % 4 {
            0 => {}
            1 => drop(poll_once(handle).await),
            _ => ledger.check_child(id, &handle.await),
        }
    }
    job.end()
}

fn join(mut handle: JoinHandle<u32>, rng: &mut Rng) -> Result<u32, JoinError> {
    let early = rng.bool().then(|| block_on(poll_once(&mut handle)));
    early.flatten().unwrap_or_else(|| block_on(handle))
}

fn results(map: impl Stream<Item = u32>, wanted: usize) -> Vec<u32> {
    block_on(map.take(wanted).collect())
}

fn shutdown_impatiently(pool: &Pool) {
    block_on(poll_once(pool.shutdown()));
}

/// A submission or a wait that is dropped if it does not end at once (P12).
fn own_operation(driver: &mut Driver) {
    let job = driver.job();
    let id = job.id;
    if let Some(answer) = block_on(poll_once(driver.pool.spawn(task::<0>(job)))) {
        driver.hold(id, answer);
    }
    block_on(poll_once(driver.pool.wait_idle()));
}
