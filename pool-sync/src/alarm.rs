//! Time limits for `run`, whose future cannot count on a timer from its executor.
//!
//! A pool has one alarm thread, and only while such a future waits for room with a limit.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::task::Waker;

use crate::common::Shared;
use crate::common::platform::{self, Instant, Mutex};
use crate::parker::{Deadline, Parker};
use crate::worker::Threads;

type Key = (Instant, u64);

pub(crate) struct Alarms(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    due: BTreeMap<Key, Waker>,
    set: u64,
    /// Wakes the alarm thread, if there is one.
    thread: Option<Waker>,
}

impl Alarms {
    pub fn new() -> Self {
        Self(Mutex::new(Inner::default()))
    }
}

/// Wakes a waker at a deadline, unless it is dropped first.
pub(crate) struct Alarm<'a> {
    pool: &'a Arc<Shared<Threads>>,
    key: Key,
}

impl<'a> Alarm<'a> {
    pub fn set(pool: &'a Arc<Shared<Threads>>, at: Instant, waker: Waker) -> io::Result<Self> {
        let mut inner = pool.runtime.alarms.0.lock();
        match &inner.thread {
            Some(thread) => thread.wake_by_ref(),
            None => {
                let (parker, ringing) = (Parker::new(), pool.clone());
                let thread = parker.waker().clone();
                platform::spawn(
                    format!("{}-alarm", pool.name()),
                    None,
                    move || ring(&ringing, parker),
                    || (),
                )?;
                inner.thread = Some(thread);
            }
        }
        inner.set += 1;
        let key = (at, inner.set);
        inner.due.insert(key, waker);
        Ok(Self { pool, key })
    }
}

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        let mut inner = self.pool.runtime.alarms.0.lock();
        let waker = inner.due.remove(&self.key);
        if let Some(thread) = inner.thread.as_ref().filter(|_| inner.due.is_empty()) {
            thread.wake_by_ref();
        }
        drop(inner);
        drop(waker);
    }
}

fn ring(pool: &Shared<Threads>, mut parker: Parker) {
    loop {
        let mut inner = pool.runtime.alarms.0.lock();
        let Some(first) = inner.due.first_entry() else {
            inner.thread = None;
            return;
        };
        let deadline = Deadline(Some(first.key().0));
        let waker = deadline.has_passed().then(|| first.remove());
        drop(inner);
        match waker {
            Some(_) => pool.wake(waker),
            None => _ = parker.park(|| deadline),
        }
    }
}
