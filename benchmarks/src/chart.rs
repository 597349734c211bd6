//! The rows that have a ratio as their goal, drawn as an SVG bar chart.

use crate::measure::Outcome;
use crate::row::Goal;
use crate::table;

const WIDTH: f64 = 860.0;
const TOP: f64 = 72.0;
const ROW_HEIGHT: f64 = 16.0;
/// The axis is logarithmic, so that twice and half as fast are bars of one length.
const TICKS: [f64; 7] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0];
const LEFT: f64 = 210.0;
const PER_DOUBLING: f64 = 75.0;

/// Ratios beyond the axis stop at its end; the label has the true figure.
fn position(ratio: f64) -> f64 {
    let (least, most) = (TICKS[0], TICKS[TICKS.len() - 1]);
    LEFT + (ratio.clamp(least, most) / least).log2() * PER_DOUBLING
}

fn text(x: f64, y: f64, anchor: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.1}' y='{y}' text-anchor='{anchor}'>{content}</text>\n")
}

fn upright(x: f64, y: f64, height: f64, colour: &str) -> String {
    format!("<path d='M{x:.1} {y}v{height}' stroke='{colour}' stroke-width='1.5'/>\n")
}

fn bar(outcome: &Outcome, ratio: f64, goal: f64, y: f64) -> String {
    let (even, end) = (position(1.0), position(ratio));
    let colour = if ratio >= goal { "#2b7bba" } else { "#e07b27" };
    let label = format!("{} {}", table::ratio(ratio), outcome.peers[0].name);
    [
        text(LEFT - 10.0, y + 12.0, "end", &outcome.name),
        format!(
            "<rect x='{:.1}' y='{}' width='{:.1}' height='10' fill='{colour}'/>\n",
            even.min(end),
            y + 3.0,
            (end - even).abs(),
        ),
        upright(position(goal), y + 1.0, ROW_HEIGHT - 2.0, "#000"),
        text(position(f64::MAX) + 10.0, y + 12.0, "start", &label),
    ]
    .concat()
}

/// The whole SVG document.
pub fn draw(outcomes: &[Outcome]) -> String {
    let mut bars = String::new();
    let mut bottom = TOP;
    for outcome in outcomes {
        if let (Some(Goal::Ratio(goal)), Some(ratio)) = (outcome.goal, outcome.ratio()) {
            bars += &bar(outcome, ratio, goal, bottom);
            bottom += ROW_HEIGHT;
        }
    }
    let height = bottom + ROW_HEIGHT;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height}' width='{WIDTH}' \
         font-family='sans-serif' font-size='12'>\n\
         <rect width='{WIDTH}' height='{height}' fill='#fff'/>\n"
    );
    let title = "The best peer's time over ours: further right is better";
    let key = "A black mark is the goal. Blue bars meet it and orange bars do not.";
    svg += &text(WIDTH / 2.0, 22.0, "middle", title);
    svg += &text(WIDTH / 2.0, 40.0, "middle", key);
    for tick in TICKS {
        svg += &text(position(tick), TOP - 6.0, "middle", &format!("{tick}x"));
        svg += &upright(position(tick), TOP, bottom - TOP, "#ddd");
    }
    svg + &bars + "</svg>\n"
}
