//! DWARF 5 has the MD5 of each whole file, which any edit changes. Units hold placeholders until they are merged.

use std::collections::HashMap;

use amdgpu_rs_cache::Key;
use itertools::Itertools;
use memchr::memmem;

use crate::llvm::{Module, Part, SourceFile};

/// The first half of every placeholder. The second is a hash of the file's name.
const MARK: u64 = u64::from_be_bytes(*b"amdgpurs");

pub struct Checksums<'m> {
    /// With the digits of their placeholders.
    files: Vec<(SourceFile<'m>, String)>,
    /// By placeholder.
    pub real: HashMap<[u8; 16], [u8; 16]>,
}

impl<'m> Checksums<'m> {
    pub fn of(module: &Module<'m>) -> Self {
        let mut this = Checksums { files: Vec::new(), real: HashMap::new() };
        for file in module.source_files() {
            let Some(real) = file.checksum() else { continue };
            let hash = Key::builder("file").list(file.folder_and_name()).finish().0;
            let hash = u64::from_be_bytes(*hash.first_chunk().expect("a key is longer"));
            // The sources of a link may have different files of one name.
            let placeholder = (0..)
                .map(|tries| u128::from(MARK) << 64 | u128::from(hash.wrapping_add(tries)))
                .find(|free| {
                    *this.real.entry(free.to_be_bytes()).or_insert(real.to_be_bytes()) == real.to_be_bytes()
                })
                .expect("the range has no end");
            this.files.push((file, format!("{placeholder:032x}")));
        }
        this
    }

    pub fn hide_in(&self, part: &Part<'_, 'm, '_>) {
        self.files.iter().for_each(|(file, placeholder)| part.replace_checksum(*file, placeholder));
    }

    /// Bitcode holds the strings of metadata as plain bytes.
    pub fn restore_in_bitcode(&self, bitcode: &mut [u8]) {
        for at in memmem::find_iter(bitcode, &format!("{MARK:016x}")).collect_vec() {
            let Some(digits) = bitcode.get_mut(at..at + 32) else { continue };
            let placeholder = u128::from_str_radix(&String::from_utf8_lossy(digits), 16).ok();
            if let Some(&real) = placeholder.and_then(|placeholder| self.real.get(&placeholder.to_be_bytes()))
            {
                digits.copy_from_slice(format!("{:032x}", u128::from_be_bytes(real)).as_bytes());
            }
        }
    }
}
