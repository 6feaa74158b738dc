//! The team's cache, as one compile uses it. docs/team-cache.md gives the rules.
//!
//! Transfers run in forked children. So the host never gains a thread, a late transfer can be killed, and nothing
//! that the HTTP client logs is shown.

use std::mem;
use std::time::{Duration, Instant};

use amdgpu_rs_cache::remote::{Fault, Transfers};
use amdgpu_rs_cache::{Key, Remote};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::llvm::{Child, Exit};

/// How long past the timeout a child may take to hand over the hits that it already has.
const GRACE: Duration = Duration::from_millis(300);

/// What a child returns.
#[derive(Default, Serialize, Deserialize)]
struct Answer {
    hits: Vec<(usize, ByteBuf)>,
    /// The message, and whether other entries would fail too.
    fault: Option<(String, bool)>,
}

impl Answer {
    fn new<T>(transfers: Transfers<T>, contents: fn(T) -> Option<Vec<u8>>) -> Self {
        let fault = transfers.fault().map(|(fault, is_general)| (fault.to_string(), is_general));
        let hits =
            transfers.done.into_iter().filter_map(|(index, done)| Some((index, contents(done)?.into())));
        Answer { hits: hits.collect(), fault }
    }
}

pub struct TeamCache {
    remote: Remote,
    waited: Duration,
    /// New entries that wait for the upload under way to end.
    queued: Vec<(Key, Vec<u8>)>,
    uploading: Option<Child>,
    fault: Option<String>,
    has_given_up: bool,
}

impl TeamCache {
    pub fn new(remote: Remote) -> Self {
        let (waited, queued) = Default::default();
        TeamCache { remote, waited, queued, uploading: None, fault: None, has_given_up: false }
    }

    pub fn note(&mut self, fault: impl ToString, is_general: bool) {
        if self.fault.is_none() || is_general && !self.has_given_up {
            self.fault = Some(fault.to_string());
        }
        self.has_given_up |= is_general;
    }

    fn start(&mut self, work: impl FnOnce(&Remote) -> Answer) -> Option<Child> {
        let child =
            Child::start(|| rmp_serde::to_vec(&work(&self.remote)).expect("a vector takes any bytes"));
        child.inspect_err(|error| self.note(format_args!("cannot fork: {error}"), true)).ok()
    }

    /// Waits for as long as the compile's time allows, and `grace` longer.
    fn wait(&mut self, child: Child, grace: Duration) -> Vec<(usize, ByteBuf)> {
        let start = Instant::now();
        let ended = Child::first_to_end([&child], self.remote.timeout.saturating_sub(self.waited) + grace);
        self.waited += start.elapsed();
        let failure = |text: String| Answer { fault: Some((text, true)), ..Answer::default() };
        let answer = match ended.and_then(|ended| ended.map(|_| child.wait()).transpose()) {
            Ok(Some(Exit::Returned(bytes))) => {
                rmp_serde::from_slice(&bytes).expect("the child wrote this type")
            }
            Ok(Some(_)) => failure("the process that talks to it crashed or was killed".to_owned()),
            Ok(None) => failure(Fault::Late.to_string()),
            Err(error) => failure(error.to_string()),
        };
        if let Some((fault, is_general)) = answer.fault {
            self.note(fault, is_general);
        }
        answer.hits
    }

    /// The contents that the server has, each with its position among `keys`.
    pub fn fetch(&mut self, keys: Vec<Key>) -> Vec<(usize, ByteBuf)> {
        if keys.is_empty() || self.has_given_up {
            return Vec::new();
        }
        let patience = self.remote.timeout.saturating_sub(self.waited);
        let child = self.start(|remote| Answer::new(remote.fetch(keys, patience), |found| found));
        child.map(|child| self.wait(child, GRACE)).unwrap_or_default()
    }

    fn start_upload(&mut self) -> Option<Child> {
        let entries =
            Some(mem::take(&mut self.queued)).filter(|entries| !entries.is_empty() && !self.has_given_up)?;
        // It runs beside the workers for as long as they take; only `finish` counts the time.
        self.start(|remote| Answer::new(remote.upload(entries, Duration::MAX), |()| None))
    }

    /// Never waits: an entry goes with the next upload if one is under way.
    pub fn upload(&mut self, key: &Key, contents: &[u8]) {
        if self.remote.is_read_only || self.has_given_up {
            return;
        }
        self.queued.push((*key, contents.to_vec()));
        let has_ended =
            |child: &mut Child| matches!(Child::first_to_end([&*child], Duration::ZERO), Ok(Some(_)));
        if let Some(child) = self.uploading.take_if(has_ended) {
            self.wait(child, Duration::ZERO);
        }
        if self.uploading.is_none() {
            self.uploading = self.start_upload();
        }
    }

    /// Waits for the uploads, and returns what is worth a warning.
    pub fn finish(mut self) -> Option<String> {
        for child in [self.uploading.take(), self.start_upload()].into_iter().flatten() {
            self.wait(child, Duration::ZERO);
        }
        log::info!("waited {:.3} s for the remote cache", self.waited.as_secs_f64());
        self.fault.map(|fault| format!("the remote cache {} failed: {fault}", self.remote.url))
    }
}
