//! Outcomes as a Markdown table.

use anyhow::{Context, Result};

use crate::measure::{Figure, Outcome};
use crate::row::{Goal, Unit};

const START: &str = "<!-- table:start -->";
const END: &str = "<!-- table:end -->";

/// The table's first two lines. `all_peers` adds a column for the peers that were not the best.
pub fn header(all_peers: bool) -> String {
    let titles = [
        "Row",
        "Ours",
        "Best peer",
        "Its figure",
        "Ratio",
        "Goal",
        "Met",
    ];
    let rules = ["---", "--:", "---", "--:", "--:", "--:", "---"];
    layout(titles, all_peers.then_some("Other peers")) + &layout(rules, all_peers.then_some("---"))
}

/// One line of the table.
pub fn line(outcome: &Outcome, all_peers: bool) -> String {
    let unit = outcome.unit;
    let best = outcome.peers.first();
    let goal = outcome.goal.map(|goal| match goal {
        Goal::Ratio(least) => format!("{least}x"),
        Goal::AtMost(most) => format!("≤ {}", amount(most, unit)),
    });
    let others = outcome.peers.iter().skip(1);
    let others: Vec<_> = others
        .map(|peer| format!("{} {}", peer.name, amount(peer.median, unit)))
        .collect();
    let cells: [&str; 7] = [
        &format!("`{}`", outcome.name),
        &figure(&outcome.ours, unit),
        best.map_or("", |peer| peer.name),
        &best.map(|peer| figure(peer, unit)).unwrap_or_default(),
        &outcome.ratio().map(ratio).unwrap_or_default(),
        &goal.unwrap_or_default(),
        outcome
            .met()
            .map_or("", |met| if met { "yes" } else { "**no**" }),
    ];
    layout(cells, all_peers.then_some(&others.join(", ")))
}

/// The sentence under the table.
pub fn summary(outcomes: &[Outcome], rounds: usize) -> String {
    let judged = outcomes.iter().filter_map(Outcome::met);
    format!(
        "\n{} of {} goals met. Medians of {rounds} rounds, ± the median deviation, on {} cores.\n",
        judged.clone().filter(|&met| met).count(),
        judged.count(),
        crate::cores(),
    )
}

/// `page` with `table` in place of what lies between its two markers.
pub fn splice(page: &str, table: &str) -> Result<String> {
    let (before, rest) = page.split_once(START).context(format!("no {START}"))?;
    let (_, after) = rest
        .split_once(END)
        .context(format!("no {END} after {START}"))?;
    Ok(format!("{before}{START}\n\n{table}\n{END}{after}"))
}

/// Rounded down, so that a ratio just short of its goal does not read as equal to it.
pub(crate) fn ratio(ratio: f64) -> String {
    if ratio > 100.0 {
        ">100x".into()
    } else {
        format!("{:.2}x", (ratio * 100.0).floor() / 100.0)
    }
}

/// Columns have fixed widths, so that lines align as they are printed one by one.
fn layout(cells: [&str; 7], extra: Option<&str>) -> String {
    let [row, ours, peer, theirs, ratio, goal, met] = cells;
    let extra = extra.map(|cell| format!(" {cell} |")).unwrap_or_default();
    format!(
        "| {row:<30} | {ours:>13} | {peer:<21} | {theirs:>13} | {ratio:>6} | {goal:>10} | {met:<6} |{extra}\n"
    )
}

fn figure(figure: &Figure, unit: Unit) -> String {
    let median = amount(figure.median, unit);
    match unit {
        Unit::Nanos => format!("{median} ±{:.0}%", 100.0 * figure.deviation / figure.median),
        Unit::Allocations | Unit::Bytes => median,
    }
}

fn amount(mut value: f64, unit: Unit) -> String {
    let (base, names): (f64, &[&str]) = match unit {
        Unit::Nanos => (1000.0, &["ns", "µs", "ms"]),
        Unit::Bytes => (1024.0, &["B", "KiB", "MiB"]),
        Unit::Allocations => (1.0, &["allocs"]),
    };
    let mut scale = 0;
    while value >= base && scale + 1 < names.len() {
        value /= base;
        scale += 1;
    }
    let decimals = usize::from(value < 10.0) + usize::from(value < 100.0);
    format!("{value:.decimals$} {}", names[scale])
}
