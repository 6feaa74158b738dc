//! An entry's bytes, wherever it is kept: a mark, the format's version, a checksum, and the contents.

use crate::Key;

const MARK: &[u8; 12] = b"amdgpu-rs\0ce";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lookup {
    Hit(Vec<u8>),
    /// There is no entry, or one of another version.
    Miss,
    /// The entry is cut short or changed, or it is another key's. Storing the key again repairs it.
    Damaged,
}

fn checksum(key: &Key, contents: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(&key.0, contents)
}

pub fn encode(key: &Key, contents: &[u8]) -> Vec<u8> {
    [&MARK[..], &VERSION.to_le_bytes(), checksum(key, contents).as_bytes(), contents].concat()
}

pub fn decode(key: &Key, mut entry: Vec<u8>) -> Lookup {
    let Some((&version, rest)) = entry.strip_prefix(MARK).and_then(<[u8]>::split_first_chunk) else {
        return Lookup::Damaged;
    };
    if u32::from_le_bytes(version) != VERSION {
        return Lookup::Miss;
    }
    match rest.split_first_chunk() {
        Some((&stored, contents)) if checksum(key, contents) == blake3::Hash::from_bytes(stored) => {
            entry.drain(..entry.len() - contents.len());
            Lookup::Hit(entry)
        }
        _ => Lookup::Damaged,
    }
}
