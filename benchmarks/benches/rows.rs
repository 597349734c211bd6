//! The table's rows under criterion, for following one contender from change to change.

use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use pool_bench::{Size, measure};

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .sample_size(10)
        .nresamples(10_000)
        .configure_from_args();
    for row in pool_bench::rows() {
        let mut group = criterion.benchmark_group(&row.name);
        // Short runs measure a pool's start and end more than its tasks, so all samples are long.
        group.sampling_mode(SamplingMode::Flat);
        for contender in &row.contenders {
            // Criterion chooses the number of tasks, which rules out the rows that fix it.
            let Size::Steps(step) = contender.size else {
                continue;
            };
            let mut trial = None;
            group.bench_function(contender.name, |bencher| {
                let trial = trial.get_or_insert_with(|| {
                    let trial = contender.prepare();
                    measure::settle();
                    trial
                });
                bencher.iter_custom(|tasks| {
                    let nanos = trial(tasks.next_multiple_of(step));
                    Duration::from_secs_f64(nanos * tasks as f64 / 1e9)
                });
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
