//! The executors that async pools run on.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use checker::{Fault, assert_unlocked, inject, per_thread, reach, times_reached};
use pool_async::{Executor, Worker};

use super::{Tally, thread};

pub const SPAWNS: &str = "a worker is spawned";
pub const YIELDS_FIRST: &str = "a worker yields before it asks for a task";

/// Whether the executor takes a worker.
fn accepts() -> bool {
    assert_unlocked("the executor");
    reach(SPAWNS);
    !inject(Fault::FailedStart)
}

/// Ready also if the executor is to drop the worker.
fn poll(worker: &mut Worker, cx: &mut Context<'_>) -> Poll<()> {
    match inject(Fault::DroppedWorker) {
        true => Poll::Ready(()),
        false => Pin::new(worker).poll(cx),
    }
}

/// Gives each worker a thread, which allows every interleaving that any executor could.
#[derive(Default)]
pub struct ThreadEach(Tally);

impl Executor for ThreadEach {
    fn spawn(&self, mut worker: Worker) {
        if accepts() {
            let name = format!("worker-{}", self.0.bump() - 1);
            thread(&name, poll_fn(move |cx| poll(&mut worker, cx)));
        }
    }
}

/// Keeps a worker on the thread of the worker that spawns it, and polls it next, as tokio does.
/// Workers then share the library's thread-locals.
#[derive(Default)]
pub struct SameThread(Tally);

per_thread! {
    /// The workers that have yet to be polled, if this is one of the executor's threads.
    static SPAWNED: RefCell<Option<Vec<Worker>>> = const { RefCell::new(None) };
}

impl Executor for SameThread {
    fn spawn(&self, worker: Worker) {
        if !accepts() {
            return;
        }
        if SPAWNED.with(|spawned| spawned.borrow().is_none()) {
            thread(&format!("executor-{}", self.0.bump() - 1), run(worker));
        } else {
            SPAWNED.with(|spawned| spawned.borrow_mut().as_mut().unwrap().push(worker));
        }
    }
}

/// One worker's waker, so that no other's makes up for a wake-up that it has lost.
struct Due(AtomicBool, Waker);

impl Wake for Due {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
        self.1.wake_by_ref();
    }
}

async fn run(first: Worker) {
    SPAWNED.with(|spawned| spawned.replace(Some(vec![first])));
    let mut workers = std::collections::VecDeque::new();
    poll_fn(|cx| {
        loop {
            let new = SPAWNED.with(|spawned| spawned.borrow_mut().as_mut().unwrap().pop());
            let is_new = new.is_some();
            let new = new.map(|worker| (worker, Arc::new(Due(false.into(), cx.waker().clone()))));
            let Some((mut worker, due)) = new.or_else(|| {
                let is_due = |(_, due): &(_, Arc<Due>)| due.0.swap(false, Relaxed);
                workers.remove(workers.iter().position(is_due)?)
            }) else {
                return if workers.is_empty() {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                };
            };
            let locks = times_reached("the core is locked");
            if poll(&mut worker, &mut Context::from_waker(&due.clone().into())).is_pending() {
                if is_new && times_reached("the core is locked") == locks {
                    reach(YIELDS_FIRST);
                }
                workers.push_back((worker, due));
            }
        }
    })
    .await;
}
