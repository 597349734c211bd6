//! Crawls a site with a limit on requests in flight. Each task submits the links it finds.

mod site;

use std::collections::HashSet;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use axum::body::Body;
use clap::Parser;
use http_body_util::BodyExt;
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use parking_lot::Mutex;
use pool_async::{Handle, Pool};
use site::Site;

const FETCH_TIMEOUT: Duration = Duration::from_secs(60);

/// Starts a site on loopback and crawls it.
#[derive(Parser)]
struct Args {
    /// Pages on the site
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    pages: u32,
    /// Requests in flight at once
    #[arg(long, default_value_t = 16)]
    limit: usize,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let site = Site::new(args.pages);
    let address = site::serve(site.router()).await?;

    let start = Instant::now();
    let found = crawl(address, args.limit).await?;
    for failure in &found.failures {
        eprintln!("{failure:#}");
    }
    println!(
        "found {} pages in {:.2?}",
        found.paths.len(),
        start.elapsed()
    );

    let traffic = site.traffic.lock();
    let requests: u32 = traffic.hits.values().sum();
    println!(
        "the site saw {requests} requests, at most {} at once",
        traffic.peak
    );
    ensure!(found.failures.is_empty(), "some pages were not fetched");
    Ok(())
}

/// Fetches every page that can be reached from `/`, at most `limit` at a time.
async fn crawl(site: SocketAddr, limit: usize) -> anyhow::Result<Findings> {
    let pool = Pool::builder(tokio::runtime::Handle::current())
        .max_workers(limit)
        .build()?;
    let crawler = Arc::new(Crawler {
        site,
        pool: pool.handle(),
        // This client uses no proxy and follows no redirect, so it talks to `site` alone.
        client: Client::builder(TokioExecutor::new()).build_http(),
        found: Mutex::default(),
    });
    crawler.discover("/").await?;

    // Shutdown runs what was accepted and what those tasks submit, so it ends when the crawl does.
    pool.shutdown().await;
    Ok(std::mem::take(&mut crawler.found.lock()))
}

#[derive(Default)]
struct Findings {
    paths: HashSet<String>,
    failures: Vec<anyhow::Error>,
}

struct Crawler {
    site: SocketAddr,
    pool: Handle,
    client: Client<HttpConnector, Body>,
    found: Mutex<Findings>,
}

impl Crawler {
    /// Submits a visit to `path`, unless there has been one.
    async fn discover(self: &Arc<Self>, path: &str) -> anyhow::Result<()> {
        if self.found.lock().paths.insert(path.to_owned()) {
            self.pool
                .execute(self.clone().task(path.to_owned()))
                .await?;
        }
        Ok(())
    }

    /// Boxed, because the type of a future that submits its own kind would be recursive.
    fn task(self: Arc<Self>, path: String) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        Box::pin(async move {
            if let Err(failure) = self.visit(&path).await.context(path) {
                self.found.lock().failures.push(failure);
            }
        })
    }

    async fn visit(self: &Arc<Self>, path: &str) -> anyhow::Result<()> {
        let page = tokio::time::timeout(FETCH_TIMEOUT, self.fetch(path)).await??;
        for link in local_links(&page) {
            self.discover(link).await?;
        }
        Ok(())
    }

    async fn fetch(&self, path: &str) -> anyhow::Result<String> {
        let uri = format!("http://{}{path}", self.site).parse()?;
        let response = self.client.get(uri).await?;
        ensure!(response.status().is_success(), response.status());
        let body = response.into_body().collect().await?.to_bytes();
        Ok(String::from_utf8(body.into())?)
    }
}

/// The links that are paths on the same site. Pages from elsewhere would need an HTML parser.
fn local_links(page: &str) -> impl Iterator<Item = &str> {
    page.split("href=\"")
        .skip(1)
        .filter_map(|rest| rest.split('"').next())
        .filter(|link| link.starts_with('/') && !link.starts_with("//"))
}

#[cfg(test)]
mod tests;
