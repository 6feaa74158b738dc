//! A team's cache: entries as `URL/KEY` on any HTTP server that takes GET and PUT.
//!
//! Transfers run on threads, and those that are late are left running, since nothing can interrupt a look-up in
//! the DNS. So call `fetch` and `upload` in a process that ends right afterwards.

mod client;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use client::Client;
use ureq::http::StatusCode;

use crate::{Key, Remote};

/// In bytes. It bounds what a server can make a compile hold in memory.
pub const LARGEST_ENTRY: u64 = 64 << 20;
const CONNECTIONS: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it took longer than AMDGPU_RS_REMOTE_TIMEOUT allows")]
    Late,
    #[error("{0}")]
    Transport(String),
    #[error("it closed the connection: {0}")]
    Closed(String),
    #[error("no certificate is trusted: {0}")]
    NoRoots(String),
    #[error("it answered {0} with {1}{advice}", advice = advice(.0, *.1))]
    Status(&'static str, StatusCode),
    #[error("its entry {0} is damaged")]
    Damaged(Key),
    #[error("an entry is over the limit of {}", ByteSize(LARGEST_ENTRY))]
    TooLarge,
}

fn advice(method: &str, status: StatusCode) -> &'static str {
    match (method, status.as_u16()) {
        (_, 300..=399) => "; redirects are not followed",
        ("GET", 401 | 403) => "; check the token or the password",
        ("PUT", 401 | 403 | 405) => "; check the token or the password, or set AMDGPU_RS_REMOTE_READ_ONLY=1",
        _ => "",
    }
}

impl Fault {
    /// Whether the same request may well succeed a moment later.
    fn is_transient(&self) -> bool {
        match self {
            Self::Status(_, status) => matches!(status.as_u16(), 408 | 429 | 500 | 502 | 503 | 504),
            _ => matches!(self, Self::Closed(_)),
        }
    }

    /// Whether other entries would fare no better. `has_served` says that another transfer has succeeded.
    fn is_general(&self, has_served: bool) -> bool {
        match self {
            Self::Damaged(_) | Self::TooLarge | Self::Status(_, StatusCode::PAYLOAD_TOO_LARGE) => false,
            _ => !(has_served && self.is_transient()),
        }
    }
}

/// A fault loses none of the transfers that succeeded.
pub struct Transfers<T> {
    /// Each with its position in the request, in no order.
    pub done: Vec<(usize, T)>,
    faults: Vec<Fault>,
}

impl<T> Transfers<T> {
    /// The first fault that is general, or else the first, and whether it is general.
    pub fn fault(&self) -> Option<(&Fault, bool)> {
        let judged = self.faults.iter().map(|fault| (fault, fault.is_general(!self.done.is_empty())));
        judged.min_by_key(|(_, is_general)| !is_general)
    }
}

impl Remote {
    /// The contents of each key's entry, if the server has one.
    pub fn fetch(&self, keys: Vec<Key>, patience: Duration) -> Transfers<Option<Vec<u8>>> {
        self.in_parallel(keys, patience, |client, key| client.get(&key))
    }

    pub fn upload(&self, entries: Vec<(Key, Vec<u8>)>, patience: Duration) -> Transfers<()> {
        self.in_parallel(entries, patience, |client, (key, contents)| client.put(&key, &contents))
    }

    fn in_parallel<Item: Send + 'static, T: Send + 'static>(
        &self,
        items: Vec<Item>,
        patience: Duration,
        transfer: fn(&Client, Item) -> Result<T, Fault>,
    ) -> Transfers<T> {
        let (start, mut transfers) = (Instant::now(), Transfers { done: Vec::new(), faults: Vec::new() });
        let client = match Client::new(self) {
            Ok(client) => client,
            Err(fault) => return Transfers { faults: vec![fault], ..transfers },
        };
        let threads = items.len().min(CONNECTIONS);
        let queue = Arc::new(Mutex::new(items.into_iter().enumerate()));
        let has_served = Arc::new(AtomicBool::new(false));
        let (sender, results) = mpsc::channel();
        for _ in 0..threads {
            let (client, queue, sender) = (client.clone(), Arc::clone(&queue), sender.clone());
            let has_served = Arc::clone(&has_served);
            // A general fault ends its own thread only: a dead server gets few requests, and a flaky one still serves.
            let work = move || {
                while let Some((index, item)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                    let result = transfer(&client, item);
                    has_served.fetch_or(result.is_ok(), Relaxed);
                    let is_over =
                        result.as_ref().is_err_and(|fault| fault.is_general(has_served.load(Relaxed)));
                    if sender.send((index, result)).is_err() || is_over {
                        break;
                    }
                }
            };
            if let Err(error) = thread::Builder::new().spawn(work) {
                transfers.faults.push(Fault::Transport(format!("cannot start a thread: {error}")));
            }
        }
        drop(sender);
        loop {
            let left = patience.checked_sub(start.elapsed()).ok_or(RecvTimeoutError::Timeout);
            match left.and_then(|left| results.recv_timeout(left)) {
                Ok((index, Ok(result))) => transfers.done.push((index, result)),
                Ok((_, Err(fault))) => transfers.faults.push(fault),
                Err(RecvTimeoutError::Disconnected) => return transfers,
                Err(RecvTimeoutError::Timeout) => {
                    transfers.faults.push(Fault::Late);
                    return transfers;
                }
            }
        }
    }
}
