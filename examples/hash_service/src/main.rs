//! An axum service that keeps password hashing off its async threads, on a bounded pool.

mod metrics;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context;
use argon2::{Argon2, PasswordHasher};
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use clap::Parser;
use metrics::Metrics;
use pool_sync::{Handle, Pool};
use tokio::net::TcpListener;

/// With the queue's capacity, this bounds the memory of the backlog.
const MAX_PASSWORD_BYTES: usize = 1024;

/// POST a password to /hash for its Argon2id hash. GET /metrics for Prometheus.
#[derive(Parser)]
struct Args {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:3000")]
    listen: SocketAddr,
    /// Passwords hashed at once
    #[arg(long, default_value_t = 4)]
    workers: usize,
    /// Requests that may wait for a worker
    #[arg(long, default_value_t = 32)]
    queue: usize,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let (_pool, router) = service(args.workers, args.queue)?;
    let listener = TcpListener::bind(args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    eprintln!("listening on {}", listener.local_addr()?);

    axum::serve(listener, router)
        .with_graceful_shutdown(async { _ = tokio::signal::ctrl_c().await })
        .await?;
    Ok(())
}

#[derive(Clone)]
struct App {
    pool: Handle,
    metrics: Arc<Metrics>,
}

/// The routes, and the pool that they use for as long as the caller keeps it.
fn service(workers: usize, queue: usize) -> anyhow::Result<(Pool, Router)> {
    let metrics = Arc::new(Metrics::new());
    let recorder = metrics.clone();
    let pool = Pool::builder()
        .name("hash")
        .max_workers(workers)
        .queue_capacity(queue)
        .on_task_end(move |report| recorder.record(report))
        .build()?;
    let router = Router::new()
        .route("/hash", post(hash))
        .route("/metrics", get(scrape))
        .layer(DefaultBodyLimit::max(MAX_PASSWORD_BYTES))
        .with_state(App {
            pool: pool.handle(),
            metrics,
        });
    Ok((pool, router))
}

async fn hash(State(app): State<App>, password: Bytes) -> Response {
    // `try_spawn` never waits. Under overload, a quick 503 is better than a late answer.
    let task = move || Argon2::default().hash_password(&password);
    let Ok(handle) = app.pool.try_spawn(task) else {
        let retry = [(header::RETRY_AFTER, "1")];
        return (StatusCode::SERVICE_UNAVAILABLE, retry, "busy\n").into_response();
    };

    // When a client goes away, axum drops this future. If the task is still queued, that frees
    // its place and it never runs.
    match handle.cancel_on_drop().await {
        Ok(Ok(hash)) => format!("{hash}\n").into_response(),
        Ok(Err(_)) | Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn scrape(State(app): State<App>) -> impl IntoResponse {
    let text = app.metrics.render(&app.pool.stats());
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text)
}

#[cfg(test)]
mod tests;
