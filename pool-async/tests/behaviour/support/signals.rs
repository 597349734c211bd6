//! What tasks and tests tell each other. All of it works on any executor.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::sync::watch;

use super::*;

/// Events in the order they happened.
#[derive(Clone)]
pub struct Log<T>(watch::Sender<Vec<T>>);

impl<T: Clone + Send + Sync + 'static> Log<T> {
    pub fn new() -> Self {
        Self(watch::Sender::new(Vec::new()))
    }

    pub fn push(&self, event: T) {
        self.0.send_modify(|events| events.push(event));
    }

    pub fn events(&self) -> Vec<T> {
        self.0.borrow().clone()
    }

    /// Resolves once `count` events have happened.
    pub fn reached(&self, count: usize) -> BoxFuture<'static, ()> {
        let log = self.clone();
        Box::pin(async move {
            let mut events = log.0.subscribe();
            let enough = events.wait_for(|events| events.len() >= count);
            enough.await.unwrap();
        })
    }

    /// A task that logs `event` and returns it.
    pub fn task(&self, event: T) -> BoxFuture<'static, T> {
        let log = self.clone();
        Box::pin(async move {
            log.push(event.clone());
            event
        })
    }
}

/// How often something has happened.
pub type Count = Log<()>;

impl Count {
    pub fn get(&self) -> usize {
        self.0.borrow().len()
    }

    /// A callback that counts its calls.
    pub fn hook(&self) -> impl Fn() + Send + Sync + use<> {
        let count = self.clone();
        move || count.push(())
    }

    /// A value that counts its drop.
    pub fn guard(&self) -> OnDrop {
        OnDrop::new(self.hook())
    }
}

/// Holds tasks back until it is opened.
#[derive(Clone)]
pub struct Gate(Count);

impl Gate {
    pub fn new() -> Self {
        Self(Count::new())
    }

    pub fn open(&self) {
        self.0.push(());
    }

    pub fn wait(&self) -> BoxFuture<'static, ()> {
        self.0.reached(1)
    }

    /// A task that goes on to `rest` once the gate is open.
    pub fn then<T>(&self, rest: impl Future<Output = T> + Send + 'static) -> BoxFuture<'static, T> {
        self.wait().then(|()| rest).boxed()
    }
}

/// Records how many of its tasks were in flight at once.
#[derive(Clone, Default)]
pub struct Gauge(Arc<(AtomicUsize, AtomicUsize)>);

impl Gauge {
    /// A task that stays in flight over a few polls.
    pub fn task(&self) -> BoxFuture<'static, ()> {
        let gauge = self.0.clone();
        Box::pin(async move {
            let (now, peak) = &*gauge;
            peak.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            yield_now().await;
            yield_now().await;
            now.fetch_sub(1, SeqCst);
        })
    }

    pub fn peak(&self) -> usize {
        self.0.1.load(SeqCst)
    }
}

/// Calls a closure when it is dropped.
pub struct OnDrop(Option<Box<dyn FnOnce() + Send + Sync>>);

impl OnDrop {
    pub fn new(action: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(action)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}
