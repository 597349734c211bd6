//! A TCP echo server with one task per connection.
//!
//! The server speaks first: `ready`, after which it echoes, or `busy` or `closing`, after which it
//! hangs up.

use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use pool_sync::{Handle, Pool, Reason, Stats, Task};

/// A client that stalls for this long loses its worker.
const STALL_LIMIT: Duration = Duration::from_secs(300);

/// Echoes what clients send, until Ctrl-C.
#[derive(Parser)]
struct Args {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:7878")]
    listen: SocketAddr,
    /// Connections served at once
    #[arg(long, default_value_t = 64)]
    workers: usize,
    /// Connections that may wait for a worker
    #[arg(long, default_value_t = 16)]
    queue: usize,
    /// Seconds that connections get to finish after Ctrl-C
    #[arg(long, default_value_t = 5)]
    grace: u64,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let (signal, ctrl_c) = mpsc::channel();
    ctrlc::set_handler(move || _ = signal.send(()))?;

    let (pool, address) = start(&args)?;
    eprintln!("listening on {address}");

    ctrl_c.recv()?;
    eprintln!("draining for up to {} s", args.grace);
    let stats = drain(&pool, Duration::from_secs(args.grace));
    eprintln!("served {}, refused {}", stats.completed, stats.rejected);
    Ok(())
}

/// Starts serving in the background.
fn start(args: &Args) -> anyhow::Result<(Pool, SocketAddr)> {
    let pool = Pool::builder()
        .name("connection")
        .max_workers(args.workers)
        .queue_capacity(args.queue)
        .build()?;
    let listener = TcpListener::bind(args.listen)
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    let address = listener.local_addr()?;

    // A handle never keeps the pool open, so this thread can go on answering until the process ends.
    let handle = pool.handle();
    thread::spawn(move || {
        for socket in listener.incoming() {
            match socket {
                Ok(socket) => admit(&handle, socket),
                Err(error) => {
                    // Usually a lack of file descriptors, which retrying at once would not cure.
                    eprintln!("cannot accept: {error}");
                    thread::sleep(Duration::from_millis(100));
                }
            }
        }
    });
    Ok((pool, address))
}

/// Gives the connection to the pool, or tells the client why not. Never waits.
fn admit(pool: &Handle, socket: TcpStream) {
    let socket = Arc::new(socket);

    // Shutting a socket down wakes the task that is blocked on it. The hook's reference is weak,
    // so that the socket closes with its task.
    let weak = Arc::downgrade(&socket);
    let hang_up = move || {
        if let Some(socket) = weak.upgrade() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    };

    let task = pool.task().on_interrupt(hang_up);
    if let Err(refusal) = task.try_execute(Connection(socket)) {
        let reply = match refusal.reason() {
            Reason::Closed => "closing\n",
            _ => "busy\n",
        };
        let Connection(socket) = refusal.into_task();
        let _ = socket.as_ref().write_all(reply.as_bytes());
    }
}

/// A struct and not a closure, so that the socket can be taken out of a refusal.
struct Connection(Arc<TcpStream>);

impl Task for Connection {
    type Output = io::Result<u64>;

    fn run(self) -> Self::Output {
        let (mut reader, mut writer) = (&*self.0, &*self.0);
        reader.set_read_timeout(Some(STALL_LIMIT))?;
        writer.set_write_timeout(Some(STALL_LIMIT))?;
        writer.write_all(b"ready\n")?;
        io::copy(&mut reader, &mut writer)
    }
}

/// Gives accepted connections `grace` to finish, then closes those that remain.
fn drain(pool: &Pool, grace: Duration) -> Stats {
    pool.shutdown_timeout(grace).unwrap_or_else(|_| {
        // Running tasks get their hooks called. Queued ones come back, and close as they drop.
        drop(pool.shutdown_now());
        pool.shutdown()
    })
}

#[cfg(test)]
mod tests;
