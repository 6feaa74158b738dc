//! The key of the host's object: the hash of the module's bitcode, as the host's own LLVM writes it.
//!
//! Two things are taken out first, since an edit to a kernel changes them and no code: the offsets in `!srcloc`, and
//! DWARF's checksums of whole files. Each gives way to its position among the different ones, so the key still tells
//! which of them are equal. A fork does this, and the module that clang goes on to compile is not touched.

use amdgpu_rs_cache::Key;
use indexmap::IndexSet;

use super::HostJob;
use crate::codegen::Workers;
use crate::fast_build::{Fallback, of_tools, renumber_cookies};
use crate::fault_injection;
use crate::llvm::Module;

pub struct Keyed {
    pub key: Key,
    /// The numbers of `!srcloc`, by their positions.
    pub cookies: Vec<u64>,
    /// Likewise.
    pub checksums: Vec<[u8; 16]>,
}

type Hashed = ([u8; 32], Vec<u64>, Vec<[u8; 16]>);

fn hash(module: &Module<'_>) -> Hashed {
    // Bitcode lists the kinds of metadata that were ever asked for, as this one is when locations are dropped.
    module.metadata_kind("heapallocsite");
    let (cookies, mut checksums) = (renumber_cookies(module), IndexSet::new());
    for file in module.source_files() {
        if let Some(checksum) = file.checksum() {
            module.set_checksum(file, &format!("{:032x}", checksums.insert_full(checksum.to_be_bytes()).0));
        }
    }
    // LLVM tells equal names apart by a counter that bitcode lacks, and that reaches the names of new symbols.
    (0..2).for_each(|_| module.add_procedure(c"amdgpu-rs.counter"));
    (Key::of(&module.bare_bitcode_with_use_order()).0, cookies, checksums.into_iter().collect())
}

impl Keyed {
    pub fn of(module: &Module<'_>, job: &HostJob) -> Result<Self, Fallback> {
        let mut workers = Workers::leaving_signals_alone()?;
        workers.start((), module, |mut scratch| {
            let mut answer = Vec::new();
            scratch
                .edit(|module| answer = rmp_serde::to_vec(&hash(module)).expect("a vector takes any bytes"));
            answer
        })?;
        let mut key = Key::builder("host object");
        key.field(of_tools().map_err(Fallback::UnknownTools)?.0).list(&job.configuration);
        key.field(module.input_path().as_os_str().as_encoded_bytes());

        let (_, answer) = workers.wait()?.expect("a worker has started");
        let answer =
            answer.map_err(|_| Fallback::Module("LLVM cannot write the host's module as bitcode"))?;
        let (bitcode, cookies, checksums): Hashed =
            rmp_serde::from_slice(&answer).expect("the worker wrote this type");
        let bitcode = if fault_injection::is_wanted("stale-host-key") { [0; 32] } else { bitcode };
        Ok(Keyed { key: key.field(bitcode).finish(), cookies, checksums })
    }
}
