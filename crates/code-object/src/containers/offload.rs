//! The two wrappers that clang puts around GPU code: offload bundles, and the new driver's offload binaries.

use amdgpu_rs_core::model::target::is_amdgpu;

use super::{ContainerError, Window};

pub const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const BINARY_MAGIC: &[u8] = b"\x10\xff\x10\xad";

/// Far more than any program has GPU targets.
const MOST_ENTRIES: u64 = 4096;
/// Enough of a target's name to tell its kind.
const TARGET_BYTES: u64 = 64;

pub struct Image<'a> {
    pub contents: Window<'a>,
    /// Whether its label names an AMD GPU.
    pub is_for_amdgpu: bool,
}

pub struct Wrapper<'a> {
    pub images: Vec<Image<'a>>,
    pub size: u64,
}

/// For a triple, or a bundle's label, where a word such as `hipv4` comes before the triple.
pub fn names_amdgpu(label: &[u8]) -> bool {
    String::from_utf8_lossy(label).split('-').take(2).any(is_amdgpu)
}

pub fn bundle(window: Window<'_>) -> Result<Wrapper<'_>, ContainerError> {
    const TABLE: &str = "a bundle's table";
    let [count] = window.numbers(BUNDLE_MAGIC.len() as u64, [8], TABLE)?;
    if !(1..=MOST_ENTRIES).contains(&count) {
        return Err(ContainerError::Damaged("a bundle has an impossible number of entries"));
    }
    let (mut at, mut end, mut images) = (BUNDLE_MAGIC.len() as u64 + 8, 0, Vec::new());
    for _ in 0..count {
        let [offset, size, target_size] = window.numbers(at, [8, 8, 8], TABLE)?;
        let target = window.part(at + 24, target_size, TABLE)?.head(TARGET_BYTES)?;
        at += 24 + target_size;
        if size > 0 {
            let contents = window.part(offset, size, "a bundle's entry")?;
            end = end.max(offset + size);
            images.push(Image { contents, is_for_amdgpu: names_amdgpu(&target) });
        } else if names_amdgpu(&target) {
            return Err(ContainerError::Damaged("a bundle's entry for a GPU is empty"));
        }
    }
    Ok(Wrapper { images, size: end.max(at) })
}

/// An entry's strings are pairs of offsets into the binary. Version 2 adds the value's size to each pair.
fn has_amdgpu_triple(binary: Window<'_>, strings: Window<'_>, stride: u64) -> Result<bool, ContainerError> {
    for index in 0..(strings.size() / stride).min(MOST_ENTRIES) {
        let [key, value] = strings.numbers(stride * index, [8, 8], "an offload binary's strings")?;
        if binary.after(key).head(7)? == b"triple\0" {
            return Ok(names_amdgpu(&binary.after(value).head(7)?));
        }
    }
    Ok(false)
}

/// Version 1 has one entry. Version 2, which LLVM 23 writes, has a table of them.
pub fn binary(window: Window<'_>) -> Result<Wrapper<'_>, ContainerError> {
    const HEADER: &str = "an offload binary's header";
    const ENTRY_BYTES: u64 = 40;
    /// The flag of an entry that has strings and no image.
    const METADATA_ONLY: u64 = 1;
    let [version, size, table, count] = window.numbers(4, [4, 8, 8, 8], HEADER)?;
    let (count, stride) = match version {
        1 => (1, 16),
        2 if (1..=MOST_ENTRIES).contains(&count) => (count, 24),
        2 => return Err(ContainerError::Damaged("an offload binary has an impossible number of entries")),
        _ => return Err(ContainerError::Unknown("offload binary version", version)),
    };
    let window = window.part(0, size, "an offload binary")?;
    let table = window.part(table, count * ENTRY_BYTES, HEADER)?;
    let (mut images, mut unread) = (Vec::new(), size);
    for index in 0..count {
        let [_kinds, flags, strings, string_count, offset, image_size] =
            table.numbers(index * ENTRY_BYTES, [4, 4, 8, 8, 8, 8], HEADER)?;
        if version == 2 && flags & METADATA_ONLY != 0 && image_size == 0 {
            continue;
        }
        let strings = window.part(strings, string_count.saturating_mul(stride), HEADER)?;
        unread = unread.checked_sub(strings.size()).ok_or(ContainerError::Damaged("its parts overlap"))?;
        images.push(Image {
            contents: window.part(offset, image_size, "an offload binary's image")?,
            is_for_amdgpu: has_amdgpu_triple(window, strings, stride)?,
        });
    }
    Ok(Wrapper { images, size })
}
