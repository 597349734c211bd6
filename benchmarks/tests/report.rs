//! The instrument itself, on contenders whose figures are scripted.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use pool_bench::measure::{Outcome, measure};
use pool_bench::{Contender, Goal, Row, Size, chart, table};

type Log = Rc<RefCell<Vec<&'static str>>>;

/// Gives `figures` in turn, and notes each of its turns in `log`.
fn scripted(name: &'static str, figures: [f64; 3], log: &Log) -> Contender {
    let log = log.clone();
    let next = move || {
        let round = log.borrow().iter().filter(|&&n| n == name).count();
        log.borrow_mut().push(name);
        figures[round]
    };
    let mut contender = Contender::new(name, next, |&figure, _| figure);
    contender.size = Size::Fixed(1);
    contender
}

/// Our median is 20, and the best peer's 50, though the other has the best single round.
fn outcome(goal: Goal, log: &Log) -> Outcome {
    let contenders = [
        scripted("ours", [900.0, 20.0, 18.0], log),
        scripted("erratic", [1.0, 3_000.0, 2_000.0], log),
        scripted("steady", [50.0, 55.0, 45.0], log),
    ];
    let mut row = Row::new("demo/2w", contenders);
    row.goal = Some(goal);
    measure(&row, 3, Duration::from_millis(1))
}

#[test]
fn rounds_are_interleaved_and_each_contender_opens_one() {
    let log = Log::default();
    outcome(Goal::Ratio(2.0), &log);
    let rounds: Vec<_> = log.borrow().chunks(3).map(|r| r.join(" ")).collect();
    assert_eq!(
        rounds,
        [
            "ours erratic steady",
            "erratic steady ours",
            "steady ours erratic"
        ]
    );
}

#[test]
fn a_line_sets_our_median_against_the_best_peers() {
    let line = table::line(&outcome(Goal::Ratio(2.0), &Log::default()), true);
    let words: Vec<_> = line.split_whitespace().collect();
    assert_eq!(
        words.join(" "),
        "| `demo/2w` | 20.0 ns ±10% | steady | 50.0 ns ±10% | 2.50x | 2x | yes | erratic 2.00 µs |"
    );
}

#[test]
fn a_goal_is_met_at_its_bound_and_not_beyond() {
    let met = |goal| outcome(goal, &Log::default()).met().unwrap();
    assert!(met(Goal::Ratio(2.5)) && !met(Goal::Ratio(2.51)));
    assert!(met(Goal::AtMost(20.0)) && !met(Goal::AtMost(19.9)));
}

#[test]
fn the_chart_has_a_bar_for_each_ratio_goal() {
    let goals = [Goal::Ratio(2.0), Goal::AtMost(48.0), Goal::Ratio(3.0)];
    let svg = chart::draw(&goals.map(|goal| outcome(goal, &Log::default())));
    assert_eq!(svg.matches("2.50x steady").count(), 2);
}

#[test]
fn writing_replaces_the_table_and_keeps_the_prose() {
    let page = |table| format!("a\n<!-- table:start -->\n\n{table}\n<!-- table:end -->\nz\n");
    assert_eq!(
        table::splice(&page("old\n"), "new\n").unwrap(),
        page("new\n")
    );
    assert!(table::splice("<!-- table:end --><!-- table:start -->", "").is_err());
}

#[test]
fn filters_match_whole_segments() {
    let row = Row::new("flood/16p/2w", []);
    assert!(["flood", "flood/", "16p/2w"].iter().all(|f| row.matches(f)));
    assert!(!["6p", "flo", "flood/2w"].iter().any(|f| row.matches(f)));
}

#[test]
fn rows_have_distinct_names_and_begin_with_ours() {
    let mut names = HashSet::new();
    for row in pool_bench::rows() {
        assert_eq!(row.contenders[0].name, "ours", "in {}", row.name);
        assert!(names.insert(row.name.clone()), "{} is repeated", row.name);
    }
}
