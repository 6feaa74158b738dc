//! Follows clang's own compile of the host's module, and then stores its object, or holds it against a hit.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{fs, process};

use amdgpu_rs_code_object::is_whole_object;
use amdgpu_rs_core::text::PLEASE_REPORT;

use super::entry::HostObject;
use super::key::Keyed;
use crate::fast_build::{Entries, Fallback, warn};
use crate::llvm::{Diagnostic, Listener};

/// The bytes on standard output and standard error so far, if both are files, as the launcher makes them.
fn printed() -> Option<u64> {
    let length = |stream| fs::metadata(format!("/proc/self/fd/{stream}")).ok().filter(fs::Metadata::is_file);
    Some(length(1)?.len() + length(2)?.len())
}

pub fn check_streams() -> Result<(), Fallback> {
    printed().map(drop).ok_or(Fallback::Module("it cannot tell what the host's back end prints"))
}

pub struct Watch {
    keyed: Keyed,
    entries: Entries<HostObject>,
    /// To be verified.
    hit: Option<HostObject>,
    output: PathBuf,
    diagnostics: Vec<Diagnostic>,
    /// After the last diagnostic.
    printed: Option<u64>,
    /// LLVM has printed something past its handler, which a hit could not repeat.
    has_printed: bool,
}

impl Watch {
    pub fn start(
        keyed: Keyed,
        entries: Entries<HostObject>,
        hit: Option<HostObject>,
        output: PathBuf,
    ) -> Self {
        Watch { keyed, entries, hit, output, diagnostics: Vec::new(), printed: printed(), has_printed: false }
    }

    fn verify(&self, hit: &HostObject, object: &[u8]) {
        let differences =
            [(hit.object != object, "code"), (hit.diagnostics != self.diagnostics, "diagnostics")];
        if let Some((_, part)) = differences.into_iter().find(|difference| difference.0) {
            _ = writeln!(
                io::stderr(),
                "error: amdgpu-rs-cache: the cache's entry {} for the host's object differs from a new compile: that \
                 gives other {part}. Unless somebody changed the entry, this is a fault of amdgpu-rs; {PLEASE_REPORT}. \
                 'amdgpu-rs cache clear' removes all entries",
                self.keyed.key
            );
            // clang has taken its handler of diagnostics back. The launcher deletes the output.
            process::exit(1);
        }
    }
}

impl Listener for Watch {
    fn hear(&mut self, diagnostic: Diagnostic) {
        self.has_printed |= printed() != self.printed;
        self.diagnostics.push(diagnostic);
    }

    fn resume(&mut self) {
        self.printed = printed();
    }

    fn end(mut self: Box<Self>) {
        let has_printed = self.has_printed || printed() != self.printed;
        let has_failed = self.diagnostics.iter().any(Diagnostic::is_error);
        let object = fs::read(&self.output).ok().filter(|object| !has_failed && is_whole_object(object));
        match (object, &self.hit) {
            (Some(object), Some(hit)) => self.verify(hit, &object),
            (Some(object), None) if !has_printed => {
                let Keyed { key, cookies, checksums } = self.keyed;
                let entry = HostObject { object, diagnostics: self.diagnostics, cookies, checksums };
                self.entries.put(&key, &rmp_serde::to_vec(&entry).expect("a vector takes any bytes"));
            }
            _ => {
                log::info!("the host's object is not stored, because its compile failed or printed something")
            }
        }
        self.entries.finish().for_each(|fault| warn(&fault));
    }
}
