//! Caches the object of a HIP source's host half, by its IR. docs/launcher.md gives the rules.
//!
//! On a hit, the module is emptied and the stored object handed over. On a miss clang compiles the module itself, so the
//! object is the very one that it would write without us; `watch` listens, and stores it when the back end has ended.
#![forbid(unsafe_code)]

mod entry;
mod key;
mod watch;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use amdgpu_rs_cache::{Counts, Settings};
use memchr::memmem;

use crate::fast_build::{Entries, Fallback, REMARK_NAME, warn};
use crate::llvm::{Host, Module, Remark, RemarkKind, phase};
use entry::HostObject;
use key::Keyed;
use watch::Watch;

/// What makes the assembler read a file or the working folder's name, and what could paste such a directive together.
const DIRECTIVES: [&str; 5] = [".incbin", ".include", ".file", ".macro", ".irp"];

/// What decides the object, besides the module.
pub struct HostJob {
    /// The target and the host's arguments, but for those known to act only on the IR.
    pub configuration: Vec<String>,
    /// The user asked for remarks besides the cache's own.
    pub shows_remarks: bool,
    /// Where clang writes the object, with no temporary before it.
    pub output: PathBuf,
}

fn check_assembly(module: &Module<'_>) -> Result<(), Fallback> {
    let may_read_file = |text: &[u8]| {
        let text = text.to_ascii_lowercase();
        DIRECTIVES.iter().any(|directive| memmem::find(&text, directive.as_bytes()).is_some())
    };
    let calls = module.functions().flat_map(|function| function.instructions()).filter_map(|i| i.as_call());
    let mut inline = calls.map(|call| call.callee()).filter(|callee| callee.is_inline_asm());
    match may_read_file(&module.assembly()) || inline.any(|callee| may_read_file(callee.assembly())) {
        true => Err(Fallback::Module("the host's assembly may read a file")),
        false => Ok(()),
    }
}

fn remark(module: &Module<'_>, is_hit: bool, is_remote: bool) {
    let (name, words) = match (is_hit, is_remote) {
        (true, false) => ("HostHit", "came from the cache"),
        (true, true) => ("HostHit", "came from the remote cache"),
        (false, _) => ("HostMiss", "is not in the cache"),
    };
    let remark = Remark::new(RemarkKind::Passed, REMARK_NAME, name).text("the host's object ").text(words);
    module.functions().find(|function| !function.is_declaration()).inspect(|&function| remark.emit(function));
}

fn look_up(module: &Module<'_>, host: &Host<'_>, job: &HostJob, settings: &Settings) -> Result<(), Fallback> {
    check_assembly(module)?;
    watch::check_streams()?;
    let mut entries = Entries::<HostObject>::open(settings)?;
    if !job.shows_remarks {
        module.drop_location_tracking();
    }
    let keyed = phase("host cache: key", || Keyed::of(module, job))?;
    let found = phase("host cache: look up", || entries.get_all(&[keyed.key])).remove(0);
    let hit = found.and_then(|entry| entry.renewed(&keyed));

    let (is_hit, is_remote) = (hit.is_some(), hit.is_some() && entries.remote_hits() == Some(1));
    let [host_hits, host_misses, host_remote_hits] = [is_hit, !is_hit, is_remote].map(u64::from);
    settings.count(&Counts { host_hits, host_misses, host_remote_hits, ..Counts::default() });
    log::info!("the host's object {}, with the key {}", if is_hit { "hits" } else { "misses" }, keyed.key);
    remark(module, is_hit, is_remote);
    match hit {
        Some(hit) if !settings.verifies => {
            entries.finish().for_each(|fault| warn(&fault));
            hit.diagnostics.iter().for_each(|diagnostic| module.replay(diagnostic));
            module.hand_over(host, hit.object, false);
        }
        hit => module.listen(Box::new(Watch::start(keyed, entries, hit, job.output.clone()))),
    }
    Ok(())
}

/// After a fallback, clang compiles the module as usual.
pub fn build(
    module: &Module<'_>,
    host: &Host<'_>,
    job: &HostJob,
    settings: &Settings,
) -> Result<(), Fallback> {
    catch_unwind(AssertUnwindSafe(|| look_up(module, host, job, settings))).unwrap_or(Err(Fallback::Panic))
}
