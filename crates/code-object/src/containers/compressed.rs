//! Compressed offload bundles, versions 1 to 3, and the bare frames of kpack archives.

use std::io::{BufReader, Seek};

use md5::{Digest, Md5};

use super::{ContainerError, Window};
use crate::decompress::{Method, decompress};

pub const MAGIC: &[u8] = b"CCOB";
const HEADER: &str = "a compressed bundle's header";

#[derive(Clone, Copy, Debug)]
pub struct Compressed<'a> {
    method: Method,
    data: Window<'a>,
    expanded_size: Option<u64>,
    /// The start of the contents' MD5, or 0.
    hash: u64,
}

impl<'a> Compressed<'a> {
    /// The bundle that `window` starts with, and its size.
    pub(super) fn parse(window: Window<'a>) -> Result<(Self, u64), ContainerError> {
        let [version, method] = window.numbers(4, [2, 2], HEADER)?;
        let widths = match version {
            1 => [0, 4, 8],
            2 => [4, 4, 8],
            3 => [8, 8, 8],
            _ => return Err(ContainerError::Unknown("compressed bundle version", version)),
        };
        let method = match method {
            0 => Method::Zlib,
            1 => Method::Zstd,
            _ => return Err(ContainerError::Unknown("compression method", method)),
        };
        let [mut size, expanded_size, hash] = window.numbers(8, widths, HEADER)?;
        let header_size = 8 + widths.iter().sum::<usize>() as u64;
        if version == 1 {
            // Only the data itself tells where it ends.
            let mut input = BufReader::new(window.after(header_size).reader());
            decompress(method, &mut input, Some(expanded_size))?;
            size = header_size + input.stream_position()?;
        }
        let data_size = size.checked_sub(header_size).ok_or(ContainerError::CutShort(HEADER))?;
        let data = window.part(header_size, data_size, "a compressed bundle")?;
        Ok((Compressed { method, data, expanded_size: Some(expanded_size), hash }, size))
    }

    pub(super) fn frame(data: Window<'a>, expanded_size: Option<u64>) -> Self {
        Compressed { method: Method::Zstd, data, expanded_size, hash: 0 }
    }

    pub(super) fn size(&self) -> u64 {
        self.data.size()
    }

    pub(super) fn expand(&self) -> Result<Vec<u8>, ContainerError> {
        let bytes = decompress(self.method, BufReader::new(self.data.reader()), self.expanded_size)?;
        // LLVM's zstd frames have no checksum of their own.
        if self.hash != 0 && Md5::digest(&bytes)[..8] != self.hash.to_le_bytes() {
            return Err(ContainerError::Damaged("a compressed bundle does not match its checksum"));
        }
        Ok(bytes)
    }
}
