//! The two wrappers that clang puts around GPU code: offload bundles, and the new driver's offload binaries.

use super::{ContainerError, Window};

pub const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const BINARY_MAGIC: &[u8] = b"\x10\xff\x10\xad";

/// Far more than the GPUs that there are.
const MOST_ENTRIES: u64 = 4096;
/// Enough of a target's name to tell its kind.
const TARGET_BYTES: u64 = 64;

pub struct Image<'a> {
    pub contents: Window<'a>,
    /// Its label says so.
    pub is_for_amdgpu: bool,
}

pub struct Wrapper<'a> {
    pub images: Vec<Image<'a>>,
    pub size: u64,
}

pub fn names_amdgpu(target: &[u8]) -> bool {
    // LLVM 23 also spells the architecture `amdgpu`, which a generation may follow.
    let label = String::from_utf8_lossy(target);
    label.contains("amdgcn-") || label.split('-').take(2).any(|word| word.starts_with("amdgpu"))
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

pub fn binary(window: Window<'_>) -> Result<Wrapper<'_>, ContainerError> {
    const HEADER: &str = "an offload binary's header";
    let [version, size, entry] = window.numbers(4, [4, 8, 8], HEADER)?;
    if version != 1 {
        return Err(ContainerError::Unknown("offload binary version", version));
    }
    let window = window.part(0, size, "an offload binary")?;
    let [_kinds, strings, string_count, offset, image_size] = window.numbers(entry, [8; 5], HEADER)?;
    let strings = window.part(strings, string_count.saturating_mul(16), HEADER)?;
    let mut is_for_amdgpu = false;
    for index in 0..string_count.min(MOST_ENTRIES) {
        let [key, value] = strings.numbers(16 * index, [8, 8], HEADER)?;
        if window.after(key).head(7)? == b"triple\0" {
            is_for_amdgpu = names_amdgpu(&window.after(value).head(7)?);
        }
    }
    let contents = window.part(offset, image_size, "an offload binary's image")?;
    Ok(Wrapper { images: vec![Image { contents, is_for_amdgpu }], size })
}
