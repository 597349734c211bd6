//! Runs a row's contenders in interleaved rounds, and judges the medians.

use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use crate::row::{Contender, Goal, Row, Size, Unit, time};

/// A peer sits out the remaining rounds if it overruns its time by this factor and also trails
/// another peer by it. Some take seconds just to start a thousand threads.
const FAR: u32 = 10;

/// One contender's result.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// Whose it is.
    pub name: &'static str,
    /// The median of its rounds.
    pub median: f64,
    /// The median distance of a round from that.
    pub deviation: f64,
}

impl Figure {
    fn of(name: &'static str, mut samples: Vec<f64>) -> Self {
        let median = quantile(&mut samples, 0.5);
        samples.iter_mut().for_each(|s| *s = (*s - median).abs());
        Self {
            name,
            median,
            deviation: quantile(&mut samples, 0.5),
        }
    }
}

/// A measured row.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The row's name.
    pub name: String,
    /// What the figures count.
    pub unit: Unit,
    /// What ours should reach.
    pub goal: Option<Goal>,
    /// Our figure.
    pub ours: Figure,
    /// The peers' figures, best first.
    pub peers: Vec<Figure>,
}

impl Outcome {
    /// The best peer's figure over ours: above 1, ours is better.
    pub fn ratio(&self) -> Option<f64> {
        let (peer, ours) = (self.peers.first()?.median, self.ours.median);
        // Two counts of zero are a tie.
        Some(if peer == ours { 1.0 } else { peer / ours })
    }

    /// Whether the goal is met, if there is one and it can be judged.
    pub fn met(&self) -> Option<bool> {
        match self.goal? {
            Goal::Ratio(least) => Some(self.ratio()? >= least),
            Goal::AtMost(most) => Some(self.ours.median <= most),
        }
    }
}

/// Measures each contender `rounds` times, for about `length` each time, on a fresh pool.
pub fn measure(row: &Row, rounds: usize, length: Duration) -> Outcome {
    // Counts do not depend on what else the machine is doing.
    let rounds = if row.unit == Unit::Nanos { rounds } else { 1 };
    let length = length * row.stretch;
    let count = row.contenders.len();
    let mut samples = vec![Vec::new(); count];
    let mut overran = vec![false; count];
    for round in 0..rounds {
        // A different contender opens each round, so that none always has the same place.
        for index in (0..count).map(|turn| (turn + round) % count) {
            if overran[index] && is_far_behind(index, &samples) {
                continue;
            }
            let took = time(|| samples[index].push(sample(&row.contenders[index], length)));
            overran[index] = took > length * FAR;
        }
    }
    let named = row.contenders.iter().zip(samples);
    let mut peers: Vec<_> = named.map(|(c, s)| Figure::of(c.name, s)).collect();
    let ours = peers.remove(0);
    peers.sort_by(|a, b| a.median.total_cmp(&b.median));
    Outcome {
        name: row.name.clone(),
        unit: row.unit,
        goal: row.goal,
        ours,
        peers,
    }
}

/// Whether a peer's best round is `FAR` times another peer's worst. Ours never is.
fn is_far_behind(index: usize, samples: &[Vec<f64>]) -> bool {
    let best = samples[index].iter().copied().fold(f64::MAX, f64::min);
    let is_far_ahead = |peer: &Vec<f64>| peer.iter().all(|s| s * f64::from(FAR) < best);
    index > 0 && samples[1..].iter().any(is_far_ahead)
}

fn sample(contender: &Contender, length: Duration) -> f64 {
    let mut trial = contender.prepare();
    settle();
    match contender.size {
        Size::Fixed(tasks) => trial(tasks),
        Size::Steps(step) => fill(&mut trial, step, length),
    }
}

/// Makes ever longer runs, which warm the pool up, until one can be sized to last `length`.
fn fill(trial: &mut dyn FnMut(u64) -> f64, step: u64, length: Duration) -> f64 {
    let (mut tasks, mut is_sized) = (step, false);
    loop {
        let start = Instant::now();
        let figure = trial(tasks);
        let shortfall = length.div_duration_f64(start.elapsed());
        // A run sized from one that was held up comes out far too short, and is not kept.
        if is_sized && shortfall < 3.0 {
            return figure;
        }
        is_sized = shortfall < 10.0;
        let growth = if is_sized {
            shortfall
        } else {
            (shortfall / 6.0).min(16.0)
        };
        tasks = ((tasks as f64 * growth).ceil() as u64).next_multiple_of(step);
    }
}

/// Waits until the threads of this process have stopped starting, spinning and exiting.
pub fn settle() {
    const NAP: Duration = Duration::from_millis(1);
    for _ in 0..2_000 {
        let start = ProcessTime::now();
        thread::sleep(NAP);
        if start.elapsed() < NAP / 2 {
            return;
        }
    }
}

/// The value below which `share` of `values` lie, interpolated between neighbours.
pub(crate) fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let rank = (values.len() - 1) as f64 * share;
    let (below, above) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}
