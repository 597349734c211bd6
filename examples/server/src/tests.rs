use std::io::{BufRead, BufReader};
use std::time::Instant;

use super::*;

const WATCHDOG: Duration = Duration::from_secs(60);

/// A server with one worker and room for one more connection.
fn server() -> (Pool, SocketAddr) {
    let args = ["server", "--listen=127.0.0.1:0", "--workers=1", "--queue=1"];
    start(&Args::parse_from(args)).unwrap()
}

/// Drains on another thread, and returns a function that waits for the end.
fn begin_drain(pool: Pool, grace: Duration) -> impl FnOnce() -> Stats {
    let (done, stats) = mpsc::channel();
    thread::spawn(move || done.send(drain(&pool, grace)));
    move || stats.recv_timeout(WATCHDOG).unwrap()
}

struct Client(BufReader<TcpStream>);

impl Client {
    fn connect(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(WATCHDOG)).unwrap();
        Self(BufReader::new(socket))
    }

    /// The next line, which is empty once the server has hung up.
    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line
    }

    fn assert_echoes(&mut self) {
        self.0.get_mut().write_all(b"hello\n").unwrap();
        assert_eq!(self.line(), "hello\n");
    }
}

/// Fills the server, and returns the client being served and the one that waits.
fn fill(address: SocketAddr) -> (Client, Client) {
    let mut served = Client::connect(address);
    assert_eq!(served.line(), "ready\n");
    let waiting = Client::connect(address);

    // Connections are admitted in order, so this reply also shows that `waiting` is queued.
    let mut refused = Client::connect(address);
    assert_eq!(refused.line(), "busy\n");
    assert_eq!(refused.line(), "");
    (served, waiting)
}

#[test]
fn echoes_until_the_client_has_finished() {
    let (_pool, address) = server();
    let mut client = Client::connect(address);
    assert_eq!(client.line(), "ready\n");
    client.assert_echoes();
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(client.line(), "");
}

#[test]
fn a_full_server_says_busy_and_recovers() {
    let (_pool, address) = server();
    let (served, mut waiting) = fill(address);
    drop(served);
    assert_eq!(waiting.line(), "ready\n");

    let mut next = Client::connect(address);
    drop(waiting);
    assert_eq!(next.line(), "ready\n");
}

#[test]
fn draining_serves_accepted_connections_and_refuses_new_ones() {
    let (pool, address) = server();
    let (mut served, mut waiting) = fill(address);
    let finish = begin_drain(pool, Duration::MAX);

    let deadline = Instant::now() + WATCHDOG;
    while Client::connect(address).line() != "closing\n" {
        assert!(Instant::now() < deadline, "never closed");
    }

    served.assert_echoes();
    drop(served);
    assert_eq!(waiting.line(), "ready\n");
    waiting.assert_echoes();
    drop(waiting);
    let stats = finish();
    assert_eq!((stats.completed, stats.cancelled), (2, 0));
}

#[test]
fn the_deadline_closes_running_and_queued_connections() {
    let (pool, address) = server();
    let (mut served, mut waiting) = fill(address);
    let stats = begin_drain(pool, Duration::from_millis(10))();
    assert_eq!((stats.completed, stats.cancelled, stats.workers), (1, 1, 0));
    assert_eq!(served.line(), "");
    assert_eq!(waiting.line(), "");
}
