//! Whether the LLVM that is loading the plugin is one that it can run in. Nothing here depends on that LLVM's ABI.

use std::env;
use std::ffi::c_void;

use amdgpu_rs_core::text::starts_with_any;
use itertools::Itertools;
use once_cell::sync::OnceCell;

use super::compatibility::{Difference, Version};
use super::process::{Image, LoadedObject, loaded_objects};
use super::sys::{Sink, collect_string};
use super::version::built_for;

unsafe extern "C" {
    safe fn amdgpu_rs_built_revision(sink: Sink<'_>);
    safe fn amdgpu_rs_built_repository(sink: Sink<'_>);
    safe fn amdgpu_rs_host_version(sink: Sink<'_>);
    safe fn amdgpu_rs_host_banner(sink: Sink<'_>);
    safe fn amdgpu_rs_host_has_amd_extensions() -> bool;
    safe fn amdgpu_rs_unresolved_symbols(sink: Sink<'_>);
    safe fn amdgpu_rs_caller() -> *const c_void;
    safe fn amdgpu_rs_shares_llvm_with(address: *const c_void) -> bool;
}

/// Revisions of LLVM that the user vouches for, separated by commas.
const TRUSTED_VARIABLE: &str = "AMDGPU_RS_TRUST_REVISIONS";
/// A shorter one could be found by chance.
const SHORTEST_REVISION: usize = 12;

// Messages of LLVM's plugin loader: one that all have, and one that version 2 of its API dropped.
const IN_EVERY_LOADER: &str = "Wrong API version on plugin";
const IN_FIRST_LOADER: &str = "Empty entry callback in plugin";

const REBUILD: &str = "rebuild the plugin with LLVM_CONFIG set to this tool's llvm-config";

/// The library or program that is calling the plugin's entry point.
pub struct Loader {
    address: *const c_void,
    image: Image,
}

struct BuiltFor {
    name: String,
    revision: String,
    version: Version,
}

impl BuiltFor {
    fn get() -> Self {
        let pretended = env::var("AMDGPU_RS_TEST_BUILT_FOR").ok().filter(|_| cfg!(debug_assertions));
        let (name, revision) = match pretended.as_deref().and_then(|text| text.split_once(' ')) {
            Some((name, revision)) => (name.to_owned(), revision.to_owned()),
            None => (built_for(), collect_string(|sink| amdgpu_rs_built_revision(sink))),
        };
        let repository = collect_string(|sink| amdgpu_rs_built_repository(sink)).to_lowercase();
        let is_fork = ["/rocm/", "/radeonopencompute/"].iter().any(|owner| repository.contains(owner));
        let version = Version::find(&name).expect("scripts/find-llvm has read this version").of_fork(is_fork);
        BuiltFor { name, revision, version }
    }
}

fn trusted_revisions() -> Vec<String> {
    let list = env::var(TRUSTED_VARIABLE).unwrap_or_default();
    list.split(',').map(str::trim).filter(|text| text.len() >= SHORTEST_REVISION).map(str::to_owned).collect()
}

/// References were bound when the plugin was first loaded, and a library that comes later does not fill them in.
fn unresolved_symbols() -> Option<String> {
    static MISSING: OnceCell<String> = OnceCell::new();
    let missing = MISSING.get_or_init(|| collect_string(|sink| amdgpu_rs_unresolved_symbols(sink)));
    let missing: Vec<&str> = missing.lines().unique().collect();
    let example = missing.first()?;
    Some(format!(
        "this tool lacks {} of the LLVM symbols that the plugin needs, such as '{example}'. The plugin was built \
         for LLVM {}; {REBUILD}. A statically linked tool must also export its symbols",
        missing.len(),
        built_for()
    ))
}

impl Loader {
    pub fn find() -> Self {
        let address = amdgpu_rs_caller();
        Loader { address, image: Image::at(address as usize) }
    }

    /// Why the plugin cannot run here, if it cannot.
    pub fn mismatch(&self) -> Option<String> {
        self.hidden_llvm().or_else(|| self.other_build()).or_else(unresolved_symbols)
    }

    /// Whether the process is a program such as clang or lld, and not one that has a compiler as a library.
    pub fn is_in_tool(&self) -> bool {
        let is_run_time_compiler = |object: &LoadedObject| {
            let name = object.path.file_name().unwrap_or_default().to_string_lossy();
            starts_with_any(&*name, &["libamd_comgr", "libhiprtc"])
        };
        if loaded_objects().iter().any(is_run_time_compiler) {
            return false;
        }
        let program = Image::of_program();
        // Each of LLVM's tools starts with an `InitLLVM`. One that hides its symbols still holds the plugin loader.
        program.holds("_ZN4llvm8InitLLVMC") || program.holds(IN_EVERY_LOADER) && !program.holds("amd_comgr_")
    }

    /// The version of the plugin API that it speaks, if it is LLVM's own loader.
    pub(super) fn api_version(&self) -> Option<u32> {
        self.image.holds(IN_EVERY_LOADER).then(|| if self.image.holds(IN_FIRST_LOADER) { 1 } else { 2 })
    }

    /// The plugin's references then lead nowhere, or to another LLVM of the same process.
    fn hidden_llvm(&self) -> Option<String> {
        (!amdgpu_rs_shares_llvm_with(self.address) && self.image.holds(IN_EVERY_LOADER)).then(|| {
            "the LLVM that is loading the plugin keeps its symbols from it. A library must export them and be \
             loaded with RTLD_GLOBAL, ahead of any other LLVM; a statically linked tool must export them"
                .to_owned()
        })
    }

    fn other_build(&self) -> Option<String> {
        let ours = BuiltFor::get();
        let banner = collect_string(|sink| amdgpu_rs_host_banner(sink));
        let library = collect_string(|sink| amdgpu_rs_host_version(sink));
        let is_fork = banner.starts_with("AMD ") || amdgpu_rs_host_has_amd_extensions();
        let theirs = Version::find(&library).or_else(|| Version::find(&banner))?.of_fork(is_fork);
        // Only clang and lld can be asked for a revision, but every LLVM has its own among its constants.
        let has_revision = |revision: &str| banner.contains(revision) || self.image.holds(revision);
        let same_revision = || (!ours.revision.is_empty()).then(|| has_revision(&ours.revision));
        let difference = ours.version.difference(&theirs, same_revision)?;

        let major = theirs.numbers[0];
        let has_our_major = major == ours.version.numbers[0];
        if has_our_major && trusted_revisions().iter().any(|revision| has_revision(revision)) {
            return None;
        }
        let host = [&library, &banner].into_iter().filter(|text| !text.is_empty()).join(", ");
        let built = match ours.revision.as_str() {
            revision if difference == Difference::Revision && !revision.is_empty() => {
                format!("{} at revision {revision}", ours.name)
            }
            _ => ours.name,
        };
        let loaded = match difference {
            Difference::Version if !has_our_major => format!("LLVM {major}"),
            Difference::Version => format!("LLVM {theirs}"),
            Difference::Revision => "another revision of it".to_owned(),
        };
        let remedy = match has_our_major {
            true => format!(
                "their ABIs may differ. Please {REBUILD}, or if you know them to be compatible, name this tool's \
                 revision in {TRUSTED_VARIABLE}"
            ),
            false => format!("use a tool of LLVM {}, or {REBUILD}", ours.version.numbers[0]),
        };
        Some(format!(
            "this plugin was built for LLVM {built}, but was loaded into {loaded} ({host}); {remedy}"
        ))
    }
}
