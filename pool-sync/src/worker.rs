//! A worker thread, from its start to its exit.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use pool_core::{Next, Start, Ticket, WorkerId};

use crate::alarm::Alarms;
use crate::common::{self, Ending, Job, Place, Runtime, Shared};
use crate::current;
use crate::lulls::Lulls;
use crate::reaper::Reaper;
use crate::rest::Rest;

type WorkerHook = Box<dyn Fn(usize) + Send + Sync>;

/// The runtime whose workers are threads.
pub struct Threads {
    pub(crate) keep_alive: Duration,
    pub(crate) stack_size: Option<usize>,
    pub(crate) on_start: Option<WorkerHook>,
    pub(crate) on_stop: Option<WorkerHook>,
    pub(crate) reaper: Arc<Reaper>,
    pub(crate) alarms: Alarms,
    pub(crate) lulls: Lulls,
}

impl Runtime for Threads {
    type Stage<'a> = Ending<'a, Self>;

    /// Having the workers go on meanwhile would cost more in trips between the cores than it saves.
    const ALL_AT_ONCE: u32 = 128;

    fn start_worker(pool: &Arc<Shared<Self>>, start: Start) -> io::Result<()> {
        let name = format!("{}-{}", pool.name(), start.number);
        // If nobody else has the pool by the end, its hooks are dropped while thread-locals work.
        let (working, exiting) = (pool.clone(), Arc::downgrade(pool));
        pool.runtime.reaper.spawn(
            name,
            pool.runtime.stack_size,
            move || live(&working, start),
            move || _ = exiting.upgrade().map(|pool| pool.exit(start.worker)),
        )
    }

    #[inline]
    fn is_own(pool: &Shared<Self>) -> bool {
        current::worker_of(pool).is_some()
    }

    fn warn_stranded(pool: &Shared<Self>, count: usize, cause: &io::Error) {
        let name = pool.name();
        let _ = writeln!(
            io::stderr(),
            "pool {name:?} dropped {count} task(s), as no worker could be started: {cause}"
        );
    }
}

fn live(pool: &Arc<Shared<Threads>>, Start { worker, number }: Start) {
    current::set_role(pool, Some(worker));
    if let Err(cause) = warm_up(pool, worker, number) {
        current::set_role(pool, None);
        pool.start_failed(worker, &Arc::new(cause), None);
        return;
    }
    common::worker_started(pool, number);
    work(pool, worker);
    current::set_role(pool, None);
    if let Some(hook) = &pool.runtime.on_stop {
        pool.contain(&None, || hook(number as usize));
    }
    common::worker_stopped(pool, number);
}

fn warm_up(pool: &Arc<Shared<Threads>>, worker: WorkerId, number: u64) -> io::Result<()> {
    let Some(hook) = &pool.runtime.on_start else {
        return Ok(());
    };
    pool.apply(|core| ((), core.warm_up(worker)));
    catch_unwind(AssertUnwindSafe(|| hook(number as usize))).map_err(|payload| {
        let message = pool.absorb(&None, payload);
        io::Error::other(format!("on_worker_start panicked: {message}"))
    })
}

fn work(pool: &Arc<Shared<Threads>>, worker: WorkerId) {
    let (mut rest, mut next) = Rest::begin(pool, worker);
    loop {
        next = match next {
            Next::Run(ticket, job) => run(pool, worker, ticket, job, &mut rest),
            Next::Idle { expires } => rest.idle(expires),
            Next::Leave => return,
        };
    }
}

/// Runs one task after another, for as long as each one's end brings the next.
fn run(
    pool: &Arc<Shared<Threads>>,
    worker: WorkerId,
    mut ticket: Ticket,
    mut job: Job<Threads>,
    rest: &mut Rest<'_>,
) -> Next<Job<Threads>> {
    let mut ending = Ending::new(pool, Place::Outside);
    ending.would_search = rest.would_search();
    let next = loop {
        ending.tasks += 1;
        ending.place = Place::Worker(worker, ticket);
        job.start(&mut ending);
        // Moving the answer whole would stall the processor on its padding.
        match ending.next() {
            Some(Next::Run(next_ticket, next_job)) => (ticket, job) = (next_ticket, next_job),
            Some(Next::Idle { expires }) => break Some(Next::Idle { expires }),
            Some(Next::Leave) => break Some(Next::Leave),
            None => break None,
        }
    };
    rest.note_run(ending.tasks);
    let search = ending.search;
    // It may be all that keeps a scope from ending.
    drop(ending);
    match search {
        Some(search) => rest.search(search),
        None => next.expect("a job ends in `conclude`"),
    }
}
