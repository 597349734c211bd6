//! Joining worker threads, so that shutdown also outlasts their thread-locals' destructors (P6).
//!
//! Each thread that ends joins the one that ended before it. So only one ended thread is ever
//! kept, and joining that one joins them all.

use std::io;
use std::sync::Arc;
use std::task::Poll;

use crate::common::Slot;
use crate::common::platform::{self, Mutex, Thread};
use crate::parker::{Deadline, block_until};

pub(crate) struct Reaper {
    last: Mutex<Option<Thread>>,
    /// Held while joining, so that a second caller waits as long as the first.
    joining: Mutex<()>,
}

impl Reaper {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            last: Mutex::new(None),
            joining: Mutex::new(()),
        })
    }

    /// Starts a thread that runs `body`, and then `exit` once [`join`](Self::join) would cover it.
    pub fn spawn(
        self: &Arc<Self>,
        name: String,
        stack_size: Option<usize>,
        body: impl FnOnce() + Send + 'static,
        exit: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let own = Arc::new(Mutex::new(None));
        let (reaper, own_later) = (self.clone(), own.clone());
        // Locked until the thread's handle is in it, however soon the thread ends.
        let mut own = own.lock();
        *own = Some(platform::spawn(name, stack_size, move || {
            body();
            let own = own_later.lock().take();
            let previous = std::mem::replace(&mut *reaper.last.lock(), own);
            exit();
            join(previous);
        })?);
        Ok(())
    }

    /// Joins every thread that has called its `exit`. Returns false if the deadline came first.
    pub fn join(self: &Arc<Self>, deadline: Deadline) -> bool {
        if deadline.0.is_none() || self.is_empty() {
            self.join_now();
            return true;
        }
        // A join has no time limit, so another thread makes it.
        let joined = Slot::new();
        let (reaper, done) = (self.clone(), joined.clone());
        let helper = platform::spawn("pool-reaper".to_owned(), None, move || {
            reaper.join_now();
            done.put(&mut Some(Ok(())))
                .into_iter()
                .for_each(std::task::Waker::wake);
        });
        let Ok(helper) = helper else {
            self.join_now();
            return true;
        };
        let in_time = block_until(deadline, |waker| -> Poll<_> { joined.poll(waker) }).is_some();
        join(in_time.then_some(helper));
        in_time
    }

    fn is_empty(&self) -> bool {
        self.joining
            .try_lock()
            .is_some_and(|_joining| self.last.lock().is_none())
    }

    fn join_now(&self) {
        let _joining = self.joining.lock();
        let last = self.last.lock().take();
        join(last);
    }
}

fn join(thread: Option<Thread>) {
    if let Some(thread) = thread {
        thread.join().expect("a worker contains every panic");
    }
}
