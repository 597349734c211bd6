//! The `tracing` feature. Workers use the global subscriber, so each test has its own process.

use std::fmt::{Debug, Write};

use pool_sync::Pool;
use tracing::field::Field;
use tracing::{Event, Subscriber, info, info_span, span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

use crate::nesting::inside;
use crate::support::*;

/// Logs each event as `[outer/inner] fields`, and each span's end as `closed name`.
struct Recorder(Log<String>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let spans = context
            .event_scope(event)
            .into_iter()
            .flat_map(|scope| scope.from_root());
        let mut line = format!(
            "[{}]",
            Vec::from_iter(spans.map(|span| span.name())).join("/")
        );
        event.record(&mut |_: &Field, value: &dyn Debug| write!(line, " {value:?}").unwrap());
        self.0.push(line);
    }

    fn on_close(&self, id: span::Id, context: Context<'_, S>) {
        self.0
            .push(format!("closed {}", context.span(&id).unwrap().name()));
    }
}

fn traced(body: impl FnOnce(&dyn Fn(&str) -> Vec<String>)) {
    in_own_process(|| {
        let log = Log::new();
        let subscriber = Registry::default().with(Recorder(log.clone()));
        tracing::subscriber::set_global_default(subscriber).unwrap();
        body(&|word| {
            log.entries()
                .into_iter()
                .filter(|line| line.contains(word))
                .collect()
        });
    });
}

fn mark() {
    info!("mark");
}

#[test]
fn a_task_runs_in_its_submitters_span_by_every_way_in() {
    traced(|lines| {
        let pool = Pool::new(1);
        info_span!("request").in_scope(|| {
            pool.execute(mark).unwrap();
            pool.try_spawn(mark).unwrap().join().unwrap();
            pool.try_start(mark).unwrap().join().unwrap();
            futures_lite::future::block_on(pool.run(mark)).unwrap();
            pool.execute_all([mark; 2]).unwrap();
            pool.scope(|scope| scope.execute(mark));
            pool.map(0..2, |_| mark()).for_each(drop);
            let mut group = pool.group();
            group.spawn(mark).unwrap();
            assert!(group.join_all().iter().all(Result::is_ok));
        });
        assert_eq!(lines("mark"), ["[request] mark"; 10]);
    });
}

#[test]
fn a_span_does_not_outlast_its_task_on_the_worker() {
    traced(|lines| {
        let pool = Pool::new(1);
        let _kept = info_span!("failing").in_scope(|| pool.spawn(boom).unwrap());
        pool.spawn(mark).unwrap().join().unwrap();
        pool.pause();
        info_span!("cancelled")
            .in_scope(|| pool.spawn(mark).unwrap())
            .cancel();
        assert_eq!(lines("mark"), ["[] mark"]);
        assert_eq!(lines("closed"), ["closed failing", "closed cancelled"]);
    });
}

#[test]
fn a_guest_runs_in_its_own_span_and_the_host_gets_its_back() {
    traced(|lines| {
        let pool = Pool::new(1);
        info_span!("host").in_scope(|| {
            inside(&pool, |pool| {
                let guest = info_span!(parent: None, "guest").in_scope(|| pool.spawn(mark));
                guest.unwrap().join().unwrap();
                mark();
            });
        });
        assert_eq!(lines("mark"), ["[guest] mark", "[host] mark"]);
    });
}

#[test]
fn workers_refusals_and_panics_are_events_that_name_the_pool() {
    traced(|lines| {
        let pool = sized(1).name("rpc").build().unwrap();
        pool.execute(boom).unwrap();
        pool.shutdown();
        pool.execute(|| ()).unwrap_err();
        let events = lines("rpc");
        assert_eq!(events.len(), 4, "{events:?}");
        for (event, word) in events.iter().zip(["start", BOOM, "stop", "closed"]) {
            assert!(event.to_lowercase().contains(word), "{events:?}");
        }
    });
}

#[test]
fn a_task_that_the_pool_gave_up_keeps_its_span() {
    traced(|lines| {
        let pool = Pool::new(1);
        pool.pause();
        let unrun = pool.scope(|scope| {
            info_span!("shed").in_scope(|| scope.execute(mark));
            info_span!("unrun").in_scope(|| pool.execute(mark).unwrap());
            pool.shutdown_now()
        });
        unrun.into_iter().for_each(|task| task.run());
        assert_eq!(lines("mark"), ["[shed] mark", "[unrun] mark"]);
    });
}
