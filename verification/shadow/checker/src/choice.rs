//! Faults, and choices that a scenario leaves open.
//!
//! Under shuttle each is drawn at random. Loom has no such thing, so it is run once for each
//! *plan*: the set of points at which the answer is yes. The search starts with the empty plan, and
//! each point that it passes once a plan is used up makes a longer plan. So every combination that
//! the scenario allows is tried, under every interleaving.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;

use shuttle::rand::Rng;

use crate::execution::{self, Target};
use crate::explore::{is_loom, sometimes};

/// Something that goes wrong only if a scenario [allows](allow) it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A timed wait reaches its deadline.
    Timeout,
    /// A condition variable wakes without cause.
    SpuriousWake,
    /// A thread cannot be started, or an executor takes no worker.
    FailedStart,
    /// An executor drops a worker that it had taken.
    DroppedWorker,
    /// A thread that yields is kept off its core for a time slice.
    LostSlice,
    /// A write to a [shown](crate::show_hints) hint is never seen. A hint may be wrong in any way.
    LostHint,
}

impl Fault {
    fn name(self) -> &'static str {
        match self {
            Self::Timeout => "time-out",
            Self::SpuriousWake => "spurious wake-up",
            Self::FailedStart => "failed start",
            Self::DroppedWorker => "dropped worker",
            Self::LostSlice => "lost time slice",
            Self::LostHint => "lost hint",
        }
    }

    fn strikes(self) -> &'static str {
        match self {
            Self::Timeout => "a time-out is injected",
            Self::SpuriousWake => "a spurious wake-up is injected",
            Self::FailedStart => "a failed start is injected",
            Self::DroppedWorker => "a dropped worker is injected",
            Self::LostSlice => "a lost time slice is injected",
            Self::LostHint => "a lost hint is injected",
        }
    }
}

/// A thread, and how many questions it has asked before.
type Point = (usize, u32);
type Plan = BTreeSet<Point>;

/// The faults of one execution.
#[derive(Default)]
pub(crate) struct Faults {
    /// By fault: how many more may strike, and how many have.
    allowed: [usize; 6],
    struck: [usize; 6],
    /// By thread, how many questions it has asked.
    asked: BTreeMap<usize, u32>,
    yeses: usize,
}

#[derive(Default)]
struct Plans {
    current: Plan,
    waiting: Vec<Plan>,
    known: BTreeSet<Plan>,
}

thread_local! {
    static PLANS: RefCell<Plans> = RefCell::default();
    static MOST: RefCell<BTreeMap<Fault, usize>> = RefCell::default();
}

pub(crate) fn for_each_plan(search: impl Fn()) {
    search();
    while let Some(plan) = PLANS.with_borrow_mut(|plans| plans.waiting.pop()) {
        PLANS.with_borrow_mut(|plans| plans.current = plan);
        search();
    }
}

pub(crate) fn summary() -> Vec<String> {
    let in_words = |(fault, count): (Fault, usize)| {
        format!(
            "{count} {}{}",
            fault.name(),
            if count == 1 { "" } else { "s" }
        )
    };
    MOST.take().into_iter().map(in_words).collect()
}

/// Lets `fault` strike up to `times` from now on. The run fails if it never does.
#[track_caller]
pub fn allow(fault: Fault, times: usize) {
    execution::with(|execution| execution.faults.allowed[fault as usize] = times);
    sometimes(fault.strikes(), false);
}

/// Whether `fault` strikes here.
#[track_caller]
pub fn inject(fault: Fault) -> bool {
    if execution::with(|execution| execution.faults.allowed[fault as usize] == 0) || !choose(3) {
        return false;
    }
    let at = Location::caller();
    execution::with(|execution| {
        execution.faults.allowed[fault as usize] -= 1;
        execution.faults.struck[fault as usize] += 1;
        execution.record(fault.strikes(), Target::Nothing, at);
    });
    crate::reach(fault.strikes());
    MOST.with_borrow_mut(|most| {
        let most = most.entry(fault).or_default();
        *most = injected(fault).max(*most);
    });
    true
}

/// How often `fault` has struck in this execution.
pub fn injected(fault: Fault) -> usize {
    execution::with(|execution| execution.faults.struck[fault as usize])
}

/// A choice that the search makes both ways.
#[track_caller]
pub fn coin() -> bool {
    let heads = choose(2);
    crate::note(if heads { "chooses yes" } else { "chooses no" }, None);
    heads
}

fn choose(one_in: u32) -> bool {
    if !is_loom() {
        return shuttle::rand::thread_rng().gen_ratio(1, one_in);
    }
    execution::with(|execution| {
        let faults = &mut execution.faults;
        let asked = faults.asked.entry(execution.current).or_default();
        let point = (execution.current, *asked);
        *asked += 1;
        PLANS.with_borrow_mut(|plans| {
            let yes = plans.current.contains(&point);
            faults.yeses += usize::from(yes);
            if !yes && faults.yeses == plans.current.len() {
                let mut longer = plans.current.clone();
                longer.insert(point);
                if plans.known.insert(longer.clone()) {
                    plans.waiting.push(longer);
                }
            }
            yes
        })
    })
}
