//! The site to crawl: numbered pages that link to each other, and a record of the traffic.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::response::Html;
use axum::routing::get;
use parking_lot::Mutex;
use tokio::net::TcpListener;

/// Stands in for a network, so that requests overlap.
const LATENCY: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Site {
    pages: u32,
    pub traffic: Arc<Mutex<Traffic>>,
}

#[derive(Default)]
pub struct Traffic {
    /// Requests for each page.
    pub hits: HashMap<u32, u32>,
    /// The most requests there have been at once.
    pub peak: usize,
    in_flight: usize,
}

impl Site {
    pub fn new(pages: u32) -> Self {
        let traffic = Arc::default();
        Self { pages, traffic }
    }

    pub fn router(&self) -> Router {
        Router::new()
            .route("/", get(|site| page(site, Path(0))))
            .route("/page/{number}", get(page))
            .with_state(self.clone())
    }
}

/// Serves `router` in the background, on a free loopback port.
pub async fn serve(router: Router) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(address)
}

async fn page(State(site): State<Site>, Path(number): Path<u32>) -> Html<String> {
    {
        let mut traffic = site.traffic.lock();
        *traffic.hits.entry(number).or_default() += 1;
        traffic.in_flight += 1;
        traffic.peak = traffic.peak.max(traffic.in_flight);
    }
    tokio::time::sleep(LATENCY).await;
    site.traffic.lock().in_flight -= 1;

    // Ranges overlap and wrap around, so there are cycles and several ways to each page.
    let links = (1..=8).map(
        |k| match (4 * u64::from(number) + k) % u64::from(site.pages) {
            0 => r#"<a href="/">home</a>"#.to_owned(),
            n => format!(r#"<a href="/page/{n}">page {n}</a>"#),
        },
    );
    Html(links.collect())
}
