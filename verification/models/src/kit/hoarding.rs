//! An executor with tokio's LIFO slot.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use checker::{per_thread, reach};
use pool_async::{Executor, Worker};

use super::{Tally, thread};

pub const KEEPS: &str = "a thread keeps a task from the others";

type Release = Box<dyn FnOnce()>;

per_thread! {
    /// What this thread keeps, if it is polling one of the executor's tasks.
    static SLOT: RefCell<Option<Option<Release>>> = const { RefCell::new(None) };
}

/// Gives each task a thread. One that another spawns or wakes is kept back until that other yields,
/// spawns or wakes a third, or lets it go.
#[derive(Default)]
pub struct Hoarding(Tally);

impl Hoarding {
    /// Makes `future` one of the executor's tasks, on the thread that polls it.
    pub async fn task<T>(future: impl Future<Output = T>) -> T {
        let (mut future, mut waker) = (pin!(future), None);
        poll_fn(|cx| {
            let waker = waker.get_or_insert_with(|| Arc::new(Kept(cx.waker().clone())).into());
            SLOT.with(|slot| slot.replace(Some(None)));
            let poll = future.as_mut().poll(&mut Context::from_waker(waker));
            put(None);
            SLOT.with(RefCell::take);
            poll
        })
        .await
    }
}

impl Executor for Hoarding {
    fn spawn(&self, worker: Worker) {
        let name = format!("worker-{}", self.0.bump() - 1);
        put(Some(Box::new(move || {
            _ = thread(&name, Self::task(worker))
        })));
    }

    fn let_go(&self) {
        put(None);
    }
}

struct Kept(Waker);

impl Wake for Kept {
    fn wake(self: Arc<Self>) {
        put(Some(Box::new(move || self.0.wake_by_ref())));
    }
}

/// Releases what `new` displaces from the slot, or `new` itself if this thread has no slot.
fn put(new: Option<Release>) {
    let released = SLOT.with(|slot| match &mut *slot.borrow_mut() {
        Some(kept) => {
            new.iter().for_each(|_| reach(KEEPS));
            std::mem::replace(kept, new)
        }
        None => new,
    });
    released.into_iter().for_each(|release| release());
}
