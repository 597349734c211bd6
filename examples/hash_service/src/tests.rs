use std::sync::mpsc;
use std::time::Duration;

use argon2::PasswordVerifier;
use argon2::password_hash::phc::PasswordHash;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::*;

const WATCHDOG: Duration = Duration::from_secs(60);

/// The service on loopback, with one worker and room for one more request.
struct Server {
    pool: Pool,
    address: SocketAddr,
}

impl Server {
    async fn start() -> Self {
        let (pool, router) = service(1, 1).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { pool, address }
    }

    /// Occupies the worker until the result is dropped.
    fn occupy(&self) -> mpsc::Sender<()> {
        let (release, released) = mpsc::channel();
        self.pool.execute(move || released.recv()).unwrap();
        release
    }

    async fn send(&self, target: &str, body: &str) -> TcpStream {
        let head = format!("{target} HTTP/1.1\r\nhost: test\r\nconnection: close");
        let request = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let mut socket = TcpStream::connect(self.address).await.unwrap();
        socket.write_all(request.as_bytes()).await.unwrap();
        socket
    }

    async fn ask(&self, target: &str, body: &str) -> String {
        response(self.send(target, body).await).await
    }

    async fn metric(&self, name: &str) -> f64 {
        let text = self.ask("GET /metrics", "").await;
        let mut samples = text.lines().filter_map(|line| line.split_once(' '));
        let (_, value) = samples.find(|(key, _)| *key == name).expect(name);
        value.parse().unwrap()
    }

    /// Scrapes until a metric has this value: nothing else tells a client about the queue.
    async fn until(&self, name: &str, value: f64) {
        let reached = async { while self.metric(name).await != value {} };
        timeout(WATCHDOG, reached).await.expect(name);
    }
}

async fn response(mut socket: TcpStream) -> String {
    let mut text = String::new();
    let read = timeout(WATCHDOG, socket.read_to_string(&mut text));
    read.await.unwrap().unwrap();
    text
}

#[track_caller]
fn assert_status(response: &str, status: &str) {
    assert_eq!(response.split(' ').nth(1), Some(status), "{response}");
}

#[tokio::test]
async fn the_answer_is_a_hash_of_the_password() {
    let server = Server::start().await;
    let answer = server.ask("POST /hash", "secret").await;
    assert_status(&answer, "200");
    let hash = PasswordHash::new(answer.lines().last().unwrap()).unwrap();
    assert!(Argon2::default().verify_password(b"secret", &hash).is_ok());
}

#[tokio::test]
async fn an_oversized_password_is_refused() {
    let server = Server::start().await;
    let password = "x".repeat(MAX_PASSWORD_BYTES + 1);
    assert_status(&server.ask("POST /hash", &password).await, "413");
}

#[tokio::test]
async fn a_full_pool_answers_503_and_serves_what_it_accepted() {
    let server = Server::start().await;
    let busy = server.occupy();
    let waiting = server.send("POST /hash", "first").await;
    server.until("hash_queue_depth", 1.0).await;

    let refusal = server.ask("POST /hash", "second").await;
    assert_status(&refusal, "503");
    assert!(refusal.contains("retry-after: 1"), "{refusal}");
    assert_eq!(server.metric("hash_rejected_total").await, 1.0);

    drop(busy);
    assert_status(&response(waiting).await, "200");
}

#[tokio::test]
async fn the_work_of_a_client_that_has_gone_is_dropped() {
    let server = Server::start().await;
    let busy = server.occupy();
    let client = server.send("POST /hash", "secret").await;
    server.until("hash_queue_depth", 1.0).await;

    drop(client);
    server.until("hash_cancelled_total", 1.0).await;
    assert_eq!(server.metric("hash_queue_depth").await, 0.0);

    // The time that it spent in the queue is reported all the same.
    server.until("hash_wait_seconds_count", 1.0).await;
    assert!(server.metric("hash_wait_seconds_sum").await > 0.0);

    drop(busy);
    server.until("hash_running", 0.0).await;
    assert_eq!(server.metric("hash_completed_total").await, 1.0);
}
