//! kpack archives, which hold the GPU code of ROCm's libraries from 7.13 on, and a library's reference to them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::compressed::Compressed;
use super::{ContainerError, Window};
use crate::metadata::DEEPEST_NESTING;

const LONGEST_NAME: usize = 4096;

pub const MAGIC: &[u8] = b"KPAK";
/// Enough for a million code objects.
const LARGEST_TABLE: u64 = 256 << 20;

/// What a library has in place of its GPU code.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct KpackReference {
    /// The library's name in the archives.
    #[serde(rename = "kernel_name")]
    pub name: String,
    /// From the library's folder. `@GFXARCH@` stands for any GPU.
    #[serde(rename = "kpack_search_paths")]
    pub paths: Vec<String>,
}

#[derive(Deserialize)]
struct Table {
    /// By `LIBRARY#NUMBER`, and then by GPU.
    toc: BTreeMap<String, BTreeMap<String, Entry>>,
    compression_scheme: Option<String>,
    #[serde(default)]
    blobs: Vec<Blob>,
    zstd_offset: Option<u64>,
}

#[derive(Deserialize)]
struct Entry {
    ordinal: usize,
    original_size: Option<u64>,
}

#[derive(Deserialize)]
struct Blob {
    offset: u64,
    size: u64,
}

pub struct Member<'a> {
    pub name: String,
    pub stored: Window<'a>,
    pub compressed: Option<Compressed<'a>>,
}

fn parse<T: DeserializeOwned>(window: Window<'_>, what: &'static str) -> Result<T, ContainerError> {
    let bytes = window.head(LARGEST_TABLE)?;
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(&bytes);
    deserializer.set_max_depth(DEEPEST_NESTING);
    T::deserialize(&mut deserializer).map_err(|cause| ContainerError::MessagePack(what, cause))
}

impl KpackReference {
    pub(super) fn parse(section: Window<'_>) -> Result<Self, ContainerError> {
        parse(section, "its reference to a kpack archive")
    }

    /// The library that an archive's member belongs to.
    pub fn library_of(member: &str) -> &str {
        let numbered = member.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok());
        numbered.map_or(member, |parts| parts.0)
    }
}

/// A count, and then a size and a frame for each ordinal.
fn frames(window: Window<'_>, most: usize) -> Result<Vec<Window<'_>>, ContainerError> {
    const FRAME: &str = "a kpack archive's entry";
    let ([count], mut at, mut frames) = (window.numbers(0, [4], FRAME)?, 4, Vec::new());
    for _ in (0..count).take(most) {
        let [size] = window.numbers(at, [4], FRAME)?;
        if size == 0 {
            return Err(ContainerError::Damaged("a kpack archive's entry is empty"));
        }
        frames.push(window.part(at + 4, size, FRAME)?);
        at += 4 + size;
    }
    Ok(frames)
}

pub fn members(window: Window<'_>) -> Result<Vec<Member<'_>>, ContainerError> {
    let [version, table_offset] = window.numbers(4, [4, 8], "a kpack archive's header")?;
    if version != 1 {
        return Err(ContainerError::Unknown("kpack version", version));
    }
    let table: Table = parse(window.after(table_offset), "its kpack table")?;
    // Each entry gets a copy of its name.
    if table.toc.keys().any(|name| name.len() > LONGEST_NAME) {
        return Err(ContainerError::Damaged("its kpack table has a name that is longer than a path can be"));
    }
    let entries = || table.toc.iter().flat_map(|(name, gpus)| gpus.values().map(move |entry| (name, entry)));
    let (places, is_compressed) = match (table.compression_scheme.as_deref(), table.zstd_offset) {
        (None | Some("none"), _) => {
            let place = |blob: &Blob| window.part(blob.offset, blob.size, "a kpack archive's entry");
            (table.blobs.iter().map(place).collect::<Result<_, _>>()?, false)
        }
        (Some("zstd-per-kernel"), Some(offset)) => {
            let needed = entries().map(|(_, entry)| entry.ordinal.saturating_add(1)).max().unwrap_or(0);
            (frames(window.after(offset), needed)?, true)
        }
        (Some("zstd-per-kernel"), None) => {
            return Err(ContainerError::Damaged("its kpack table has no zstd_offset"));
        }
        (Some(scheme), _) => return Err(ContainerError::UnknownScheme(scheme.to_owned())),
    };
    let member = |(name, entry): (&String, &Entry)| {
        let &stored = places
            .get(entry.ordinal)
            .ok_or(ContainerError::Damaged("its kpack table lists a missing entry"))?;
        let compressed = is_compressed.then(|| Compressed::frame(stored, entry.original_size));
        Ok(Member { name: name.clone(), stored, compressed })
    };
    entries().map(member).collect()
}
