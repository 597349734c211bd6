//! The explorations at their smallest bounds. The audit runs them at full size.

use verification::explore::{Coverage, Depth, Exploration};

#[test]
fn the_rules_keep_every_law_and_none_holds_vacuously() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut coverage = Coverage::default();
    for exploration in Exploration::all(Depth::Quick) {
        let name = exploration.name;
        let explored = exploration.run(None, cores);
        // Only one thread is sure to find a shortest run.
        let explored = explored.map_err(|run| exploration.run(None, 1).err().unwrap_or(run));
        let explored = explored.unwrap_or_else(|run| panic!("in `{name}`:\n{run}"));
        assert!(explored.filled, "`{name}` never reached its bounds");
        coverage.add(explored.coverage);
    }
    assert_eq!(coverage.missing(), [""; 0]);
}
