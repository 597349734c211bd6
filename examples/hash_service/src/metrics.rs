//! A pool's figures as Prometheus metrics.

use pool_sync::{Stats, TaskReport};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The pool keeps its own counts, so only the times are kept here.
pub struct Metrics {
    waited: Histogram,
}

impl Metrics {
    pub fn new() -> Self {
        let waited = Histogram::new(exponential_buckets(0.001, 2.0, 14));
        Self { waited }
    }

    pub fn record(&self, report: &TaskReport) {
        self.waited.observe(report.waited().as_secs_f64());
    }

    pub fn render(&self, stats: &Stats) -> String {
        let mut registry = Registry::with_prefix("hash");
        registry.register("wait_seconds", "Time in the queue", self.waited.clone());
        for (name, help, value) in [
            ("queue_depth", "Tasks waiting for a worker", stats.queued),
            ("running", "Tasks on a worker", stats.running),
        ] {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        for (name, help, value) in [
            ("completed", "Tasks that ran", stats.completed),
            ("cancelled", "Tasks dropped unrun", stats.cancelled),
            ("rejected", "Requests answered with 503", stats.rejected),
        ] {
            registry.register(name, help, ConstCounter::new(value));
        }

        let mut text = String::new();
        encode(&mut text, &registry).expect("writing to a String cannot fail");
        text
    }
}
