//! A team's cache: entries as `URL/KEY` on any HTTP server that takes GET and PUT.
//!
//! Transfers run on threads, and those that are late are left running, since nothing can interrupt a look-up in
//! the DNS. So call `fetch` and `upload` in a process that ends right afterwards.

mod client;
mod settings;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use client::Client;
use ureq::http::StatusCode;

use crate::Key;

/// In bytes. It bounds what a server can make a compile hold in memory.
pub const LARGEST_ENTRY: u64 = 64 << 20;
const CONNECTIONS: usize = 16;

/// Not `Debug`, because of the token.
pub struct Remote {
    url: String,
    token: Option<String>,
    pub is_read_only: bool,
    /// How long one compile may wait for the server, in all.
    pub timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it took longer than AMDGPU_RS_REMOTE_TIMEOUT allows")]
    Late,
    #[error("{0}")]
    Transport(String),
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
        ("GET", 401 | 403) => "; check AMDGPU_RS_REMOTE_TOKEN",
        ("PUT", 401 | 403 | 405) => "; check AMDGPU_RS_REMOTE_TOKEN, or set AMDGPU_RS_REMOTE_READ_ONLY=1",
        _ => "",
    }
}

impl Fault {
    /// Whether other entries would fare no better.
    pub fn is_general(&self) -> bool {
        !matches!(self, Self::Damaged(_) | Self::TooLarge | Self::Status(_, StatusCode::PAYLOAD_TOO_LARGE))
    }
}

/// A fault loses none of the transfers that succeeded.
pub struct Transfers<T> {
    /// Each with its position in the request, in no order.
    pub done: Vec<(usize, T)>,
    /// The first general one, or else the first.
    pub fault: Option<Fault>,
}

impl<T> Transfers<T> {
    fn note(&mut self, fault: Fault) {
        if self.fault.as_ref().is_none_or(|known| !known.is_general() && fault.is_general()) {
            self.fault = Some(fault);
        }
    }
}

impl Remote {
    /// It holds no secret.
    pub fn url(&self) -> &str {
        &self.url
    }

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
        let (start, mut transfers) = (Instant::now(), Transfers { done: Vec::new(), fault: None });
        let client = match Client::new(self) {
            Ok(client) => client,
            Err(fault) => return Transfers { fault: Some(fault), ..transfers },
        };
        let threads = items.len().min(CONNECTIONS);
        let queue = Arc::new(Mutex::new(items.into_iter().enumerate()));
        let (sender, results) = mpsc::channel();
        for _ in 0..threads {
            let (client, queue, sender) = (client.clone(), Arc::clone(&queue), sender.clone());
            // A general fault ends its own thread only: a dead server gets few requests, and a flaky one still serves.
            let work = move || {
                while let Some((index, item)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                    let result = transfer(&client, item);
                    let is_over = result.as_ref().is_err_and(Fault::is_general);
                    if sender.send((index, result)).is_err() || is_over {
                        break;
                    }
                }
            };
            if let Err(error) = thread::Builder::new().spawn(work) {
                transfers.note(Fault::Transport(format!("cannot start a thread: {error}")));
            }
        }
        drop(sender);
        loop {
            let left = patience.checked_sub(start.elapsed()).ok_or(RecvTimeoutError::Timeout);
            match left.and_then(|left| results.recv_timeout(left)) {
                Ok((index, Ok(result))) => transfers.done.push((index, result)),
                Ok((_, Err(fault))) => transfers.note(fault),
                Err(RecvTimeoutError::Disconnected) => return transfers,
                Err(RecvTimeoutError::Timeout) => {
                    transfers.note(Fault::Late);
                    return transfers;
                }
            }
        }
    }
}
