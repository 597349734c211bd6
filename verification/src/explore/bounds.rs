//! The explorations, and how far each goes.
//!
//! Every exploration has every form of submission, finishing, panicking, a lost worker, cancelling,
//! expiry, spurious wake-ups, standing by, the inbox, resizing, pausing and every kind of shutdown.
//! The other features multiply each other's states, so each gets the full size in an exploration of
//! its own, and they all meet at a smaller one. Searching and feeds are instead added to the
//! smaller explorations, since they would make that meeting more than half as large again.

use std::fmt;

use pool_core::{AfterPanic, Order, Priority, Rules, WhenFull};

use super::world::{Phase, World};

/// How far to explore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// For `cargo test`.
    Quick,
    /// For the audit.
    Full,
    /// For the audit with `--deep`.
    Deep,
}

/// The limits of one exploration. None limits the length of a run or the number of tasks in it.
#[derive(Clone, Debug)]
pub struct Bounds {
    /// The highest limit. Every limit from 1 up is tried, from the start and by resizing.
    pub(super) workers: usize,
    /// Workers that may be between their discard and their exit at once. With 0, each exits
    /// straight away.
    pub(super) leavers: usize,
    pub(super) queued: usize,
    /// Submitters that wait for room at once.
    pub(super) submitters: usize,
    pub(super) guests: usize,
    /// Removed tasks that are being dropped at once. With 0, each is dropped straight away.
    pub(super) unsettled: usize,
    pub(super) priorities: &'static [Priority],
    pub(super) failed_starts: bool,
    pub(super) start_hook: bool,
    /// Whether the runtime may ask for several workers at once.
    pub(super) reinforce: bool,
    /// Whether an idle worker may search.
    pub(super) search: bool,
    /// Whether tasks may enter the inbox as a feed.
    pub(super) feed: bool,
    /// Whether tasks have interrupt hooks.
    pub(super) hooks: bool,
    /// Whether someone waits for idleness or for the end.
    pub(super) watcher: bool,
    pub(super) policies: Policies,
}

/// The values of each setting. Every combination is explored.
#[derive(Clone, Debug)]
pub(super) struct Policies {
    orders: &'static [Order],
    when_full: &'static [WhenFull],
    after_panic: &'static [AfterPanic],
    keep_alive: &'static [bool],
    minimums: &'static [usize],
    capacities: &'static [usize],
}

const EVERY_POLICY: Policies = Policies {
    orders: &[Order::Fifo, Order::Lifo],
    when_full: &[WhenFull::Wait, WhenFull::DiscardOldest],
    after_panic: &[AfterPanic::KeepWorker, AfterPanic::DiscardWorker],
    keep_alive: &[true, false],
    minimums: &[0, 1],
    capacities: &[usize::MAX, 0, 2],
};

const ONE_POLICY: Policies = Policies {
    orders: &[Order::Fifo],
    when_full: &[WhenFull::Wait],
    after_panic: &[AfterPanic::DiscardWorker],
    keep_alive: &[true],
    minimums: &[0],
    capacities: &[1],
};

/// A named search of the rules.
#[derive(Clone, Debug)]
pub struct Exploration {
    /// What it is called on the command line and in the planted faults.
    pub name: &'static str,
    /// How far it goes.
    pub bounds: Bounds,
}

impl Exploration {
    /// The exploration called `name`, at `depth`.
    pub fn named(name: &str, depth: Depth) -> Option<Self> {
        Self::all(depth).into_iter().find(|it| it.name == name)
    }

    /// Every exploration, at `depth`.
    pub fn all(depth: Depth) -> Vec<Self> {
        let size = 2 + depth as usize;
        let base = Bounds {
            workers: size,
            leavers: 0,
            queued: size,
            submitters: 0,
            guests: 0,
            unsettled: 0,
            priorities: &[Priority::Normal],
            failed_starts: false,
            start_hook: false,
            reinforce: false,
            search: false,
            feed: false,
            hooks: false,
            watcher: false,
            policies: ONE_POLICY,
        };
        let exploration = |name, adjust: &dyn Fn(&mut Bounds)| {
            let mut bounds = base.clone();
            adjust(&mut bounds);
            Self { name, bounds }
        };
        vec![
            exploration("basic", &|it| (it.search, it.feed) = (true, true)),
            exploration("policies", &|it| {
                (it.submitters, it.failed_starts, it.search) = (1, true, true);
                it.policies = EVERY_POLICY;
            }),
            exploration("priorities", &|it| {
                it.priorities = &[Priority::Normal, Priority::Low, Priority::High];
                (it.search, it.feed) = (true, true);
                it.policies.orders = EVERY_POLICY.orders;
                it.policies.when_full = &[WhenFull::DiscardOldest];
                it.policies.capacities = &[2];
            }),
            exploration("submitters", &|it| {
                (it.submitters, it.search, it.feed) = (size, true, true);
                it.policies.capacities = &[0, 1, 2];
            }),
            exploration("starts", &|it| {
                (it.failed_starts, it.start_hook, it.leavers) = (true, true, 1);
                it.search = true;
                it.policies.keep_alive = EVERY_POLICY.keep_alive;
                it.policies.minimums = &[0, 1, 2];
            }),
            exploration("reinforcing", &|it| {
                (it.failed_starts, it.reinforce, it.leavers) = (true, true, 1);
                it.search = true;
                it.policies.keep_alive = EVERY_POLICY.keep_alive;
            }),
            exploration("guests", &|it| {
                (it.guests, it.hooks) = (size - 1, true);
                (it.search, it.feed) = (true, true);
            }),
            exploration("watchers", &|it| {
                (it.watcher, it.unsettled, it.leavers) = (true, size - 1, size - 1);
                (it.queued, it.search) = (1, true);
            }),
            exploration("together", &|it| {
                (it.workers, it.queued) = match depth {
                    Depth::Quick => (1, 1),
                    Depth::Full => (2, 1),
                    Depth::Deep => (2, 2),
                };
                (it.submitters, it.guests, it.unsettled, it.leavers) = (1, 1, 1, 1);
                (it.failed_starts, it.start_hook) = (true, true);
                (it.hooks, it.watcher, it.reinforce) = (true, true, true);
                it.priorities = &[Priority::Normal, Priority::High];
            }),
        ]
    }
}

impl Bounds {
    /// Each combination of policies, with the highest limit.
    pub(super) fn rules(&self) -> Vec<Rules> {
        fn vary<T: Copy>(all: &mut Vec<Rules>, values: &[T], set: fn(&mut Rules, T)) {
            for rules in std::mem::take(all) {
                for &value in values {
                    let mut varied = rules;
                    set(&mut varied, value);
                    all.push(varied);
                }
            }
        }
        let (mut all, of) = (vec![Rules::new(self.workers)], &self.policies);
        vary(&mut all, of.orders, |it, value| it.order = value);
        vary(&mut all, of.when_full, |it, value| it.when_full = value);
        vary(&mut all, of.after_panic, |it, value| it.after_panic = value);
        vary(&mut all, of.keep_alive, |it, value| it.keep_alive = value);
        vary(&mut all, of.minimums, |it, value| it.min_workers = value);
        vary(&mut all, of.capacities, |it, value| {
            it.queue_capacity = value
        });
        all
    }

    pub(super) fn contain(&self, world: &World) -> bool {
        world.workers.len() <= self.workers + self.leavers
            && world.count(|phase| phase == Phase::Leaving) <= self.leavers
            && world.queued() <= self.queued
            && world.submitters.len() <= self.submitters
            && world.unsettled <= self.unsettled
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "workers {}, queued {}", self.workers, self.queued)?;
        let counts = [
            ("policies", self.rules().len(), 1),
            ("priorities", self.priorities.len(), 1),
            ("submitters", self.submitters, 0),
            ("guests", self.guests, 0),
            ("slow exits", self.leavers, 0),
            ("slow drops", self.unsettled, 0),
        ];
        for (name, count, _) in counts.iter().filter(|(_, count, plain)| count > plain) {
            write!(f, ", {name} {count}")?;
        }
        let features = [
            ("failed starts", self.failed_starts),
            ("start hook", self.start_hook),
            ("reinforcement", self.reinforce),
            ("search", self.search),
            ("feed", self.feed),
            ("interrupt hooks", self.hooks),
            ("watcher", self.watcher),
        ];
        let mut enabled = features.iter().filter(|(_, enabled)| *enabled);
        enabled.try_for_each(|(name, _)| write!(f, ", {name}"))
    }
}
