//! The `tracing` feature.

use std::fmt::Debug;

use tracing::field::Field;
use tracing::{Event, Instrument, Subscriber, info, info_span};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::support::*;

/// Logs each event as its spans, from the root, and its fields.
struct Recorder(Log<(String, String)>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_event(&self, event: &Event<'_>, context: layer::Context<'_, S>) {
        let scope = context.event_scope(event).into_iter();
        let spans: Vec<_> = scope
            .flat_map(|s| s.from_root())
            .map(|s| s.name())
            .collect();
        let mut fields = String::new();
        event.record(&mut |_: &Field, value: &dyn Debug| fields += &format!("{value:?} "));
        self.0.push((spans.join("/"), fields));
    }
}

/// Runs `test` with a subscriber on this thread, and returns what that recorded.
fn recorded(test: impl FnOnce()) -> Vec<(String, String)> {
    // With one subscriber alone, tracing asks whichever thread first meets a callsite whether it is
    // wanted, and a test without a subscriber would turn it off for this one.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let log = Log::new();
    let subscriber = tracing_subscriber::registry().with(Recorder(log.clone()));
    tracing::subscriber::with_default(subscriber, test);
    log.events()
}

/// The spans of each event whose fields contain `text`.
fn spans_of<'a>(events: &'a [(String, String)], text: &str) -> Vec<&'a str> {
    let matching = events.iter().filter(|(_, fields)| fields.contains(text));
    matching.map(|(spans, _)| spans.as_str()).collect()
}

async fn speak(text: &'static str) {
    info!(text);
    yield_now().await;
    info!(text);
}

#[test]
fn every_poll_of_a_task_is_in_its_submitters_span_and_no_other() {
    by_hand(|ex| {
        let events = recorded(|| {
            let pool = ex.pool(2);
            let mut group = pool.group();
            let submit = async {
                pool.execute(speak("inside")).await.unwrap();
                pool.try_spawn(speak("inside")).unwrap();
                pool.execute_all([speak("inside")]).await.unwrap();
                group.spawn(speak("inside")).await.unwrap();
                pool.run(speak("inside")).await.unwrap();
                pool.map(stream::iter(["inside"]), speak).count().await;
            };
            pool.try_execute(speak("outside")).unwrap();
            ex.finish(submit.instrument(info_span!("request")));
            pool.try_execute(speak("outside")).unwrap();
            ex.run();
        });
        assert_eq!(spans_of(&events, "inside"), ["request"; 12]);
        assert_eq!(spans_of(&events, "outside"), [""; 4]);
    });
}

#[test]
fn a_guest_is_in_its_own_submitters_span_not_its_hosts() {
    by_hand(|ex| {
        let events = recorded(|| {
            let pool = ex.pool(1);
            let (send, receive) = futures::channel::oneshot::channel::<[JoinHandle<()>; 2]>();
            let host = async { join_all(receive.await.unwrap()).await };
            info_span!("host").in_scope(|| pool.try_execute(host).unwrap());
            let guest = || pool.try_spawn(speak("hello")).unwrap();
            send.send([info_span!("guest").in_scope(guest), guest()])
                .unwrap();
            ex.run();
        });
        assert_eq!(spans_of(&events, "hello"), ["guest", "guest", "", ""]);
    });
}

#[test]
fn workers_refusals_and_panics_are_events_that_name_the_pool() {
    by_hand(|ex| {
        let events = recorded(|| {
            let pool = ex.builder(1).name("rpc").build().unwrap();
            pool.try_execute(panicking()).unwrap();
            pool.try_start(ready(())).unwrap_err();
            ex.run();
        });
        for text in ["start", "stop", "refus", "boom"] {
            assert_eq!(spans_of(&events, text).len(), 1, "{text} in {events:?}");
        }
        assert_eq!(spans_of(&events, "rpc").len(), 4);
    });
}
