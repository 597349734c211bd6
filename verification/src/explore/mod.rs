//! An exhaustive search of the real `pool-core`, with stateright.
//!
//! A state is the core and a ledger of the threads around it (`world`). Any event can come next
//! (`step`). Each event calls the core as a runtime would and holds its answer to the [`Law`]s
//! (`submitting`, `working`, `controlling`, `effects`), and then the state is judged (`judge`,
//! `shortcuts`). While the inbox is open, a state has a second core that uses it (`inbox`).

mod bounds;
mod controlling;
mod effects;
mod identity;
mod inbox;
mod judge;
mod laws;
mod shortcuts;
mod step;
mod submitting;
mod trace;
mod working;
mod world;

use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use pool_core::Rules;
use stateright::{Checker, Model, Path, Property};

pub use bounds::{Bounds, Depth, Exploration};
pub use laws::{Coverage, Law, Sight};
pub use trace::Counterexample;

use identity::Identity;
use step::Step;
use world::{Phase, World};

/// What an exploration that found no fault has covered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Explored {
    /// Distinct states.
    pub states: usize,
    /// Steps between them.
    pub steps: usize,
    /// The laws tested and the sights seen.
    pub coverage: Coverage,
    /// Whether every policy reached a state with all workers running and the queue at its bound.
    pub filled: bool,
}

impl Exploration {
    /// Visits every state within the bounds, and holds each to every law, or to `only` that one.
    ///
    /// # Errors
    ///
    /// With a run that breaks a law. On one thread it is a shortest one for its policy.
    pub fn run(&self, only: Option<Law>, threads: usize) -> Result<Explored, Counterexample> {
        let mut explored = Explored {
            filled: true,
            ..Explored::default()
        };
        for rules in self.bounds.rules() {
            let search = Search {
                bounds: self.bounds.clone(),
                rules,
                only,
                laws: AtomicU64::new(0),
                sights: AtomicU64::new(0),
                filled: AtomicBool::new(false),
            };
            let checker = search.checker().threads(threads);
            let checker = checker.finish_when(stateright::HasDiscoveries::Any);
            let checker = checker.spawn_bfs().join();
            let search = checker.model();
            if let Some(path) = checker.discovery(LAWS_HOLD) {
                return Err(search.explain(path));
            }
            explored.states += checker.unique_state_count();
            explored.steps += checker.state_count();
            explored.filled &= search.filled.load(Relaxed);
            explored.coverage.add(Coverage {
                laws: search.laws.load(Relaxed),
                sights: search.sights.load(Relaxed),
            });
        }
        Ok(explored)
    }
}

/// The one stateright property. With several, the search would run on past a broken one and
/// report a longer path. Its `eventually` is not used, because it can miss a violation.
const LAWS_HOLD: &str = "the laws hold";

/// The search under one combination of policies.
struct Search {
    bounds: Bounds,
    rules: Rules,
    only: Option<Law>,
    laws: AtomicU64,
    sights: AtomicU64,
    filled: AtomicBool,
}

#[derive(Clone, Debug)]
struct State {
    world: World,
    /// `None` after a step that broke a law, so that it is not mistaken for a known state.
    identity: Option<Identity>,
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity.hash(hasher);
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Search {
    fn state_after(&self, mut world: World, step: Option<Step>) -> Option<State> {
        let identity = catch_unwind(AssertUnwindSafe(|| {
            if let Some(step) = step {
                world.findings = Default::default();
                world.take(step, &self.bounds);
            }
            let view = world.core.snapshot();
            world.reconcile(&view);
            world.identity(&view)
        }));
        world.require(Law::CoreNeverPanics, identity.is_ok());
        self.record(world.findings.coverage);
        let identity = match world.findings.first_broken(self.only) {
            Some(_) => None,
            None => Some(identity.ok()?),
        };
        Some(State { world, identity })
    }

    fn is_lawful(&self, State { world, .. }: &State) -> bool {
        let findings = world.judge(&self.bounds);
        self.record(findings.coverage);
        let running = world.count(|phase| phase == Phase::Running);
        if (running, world.queued()) == (self.bounds.workers, self.bounds.queued) {
            self.filled.store(true, Relaxed);
        }
        findings.first_broken(self.only).is_none()
    }

    fn record(&self, coverage: Coverage) {
        for (all, new) in [(&self.laws, coverage.laws), (&self.sights, coverage.sights)] {
            // Reading first keeps the threads from fighting over the cache line.
            if new & !all.load(Relaxed) != 0 {
                all.fetch_or(new, Relaxed);
            }
        }
    }

    fn explain(&self, path: Path<State, Step>) -> Counterexample {
        let law = path
            .last_state()
            .world
            .judge(&self.bounds)
            .first_broken(self.only);
        let path = path.into_vec();
        let steps = path.windows(2).filter_map(|pair| {
            let (before, after) = (&pair[0].0.world, &pair[1].0.world);
            Some((before.narrate(pair[0].1?), after.to_string()))
        });
        Counterexample {
            law: law.expect("a replay breaks the same law"),
            rules: path[0].0.world.rules,
            steps: steps.collect(),
        }
    }
}

impl Model for Search {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        let limits = self.rules.min_workers.max(1)..=self.bounds.workers;
        let rules = limits.map(|max_workers| Rules {
            max_workers,
            ..self.rules
        });
        let states = rules.filter_map(|rules| self.state_after(World::new(rules), None));
        states.collect()
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        state.world.steps(&self.bounds, steps);
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        self.state_after(state.world.clone(), Some(step))
    }

    fn within_boundary(&self, state: &State) -> bool {
        state.identity.is_none() || self.bounds.contain(&state.world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always(LAWS_HOLD, Self::is_lawful)]
    }
}
