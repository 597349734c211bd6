//! Joining worker threads, so that shutdown also outlasts their thread-locals' destructors (P6).
//!
//! As its very last act, each thread joins the one that ended before it. So only one ended thread
//! is ever kept, joining that one joins them all, and no join waits for user code.
//!
//! That act is in a thread-local's destructor, where Windows forbids a join: it holds a lock there
//! that the other thread may need in order to end. So on Windows the earlier thread, which has run
//! its own destructors by then, is let go without one.

use std::io;
use std::sync::Arc;

use crate::common::platform::{self, Mutex, Thread};
use crate::common::quietly;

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
        *own = Some(platform::spawn(name, stack_size, body, move || {
            let own = own_later.lock().take();
            let previous = std::mem::replace(&mut *reaper.last.lock(), own);
            // A panic here would abort, and `exit` may drop the last of the pool, with its hooks.
            quietly(exit);
            if cfg!(not(windows)) {
                join(previous);
            }
        })?);
        Ok(())
    }

    /// Joins every thread that has called its `exit`.
    pub fn join(&self) {
        let _joining = self.joining.lock();
        let last = self.last.lock().take();
        join(last);
    }
}

fn join(thread: Option<Thread>) {
    if let Some(thread) = thread {
        quietly(|| drop(thread.join()));
    }
}
