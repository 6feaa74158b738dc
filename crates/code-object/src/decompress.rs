//! zlib and zstd, with no trust in the size that a header states.

use std::io::{self, BufRead, Read};

use flate2::bufread::ZlibDecoder;
use ruzstd::decoding::StreamingDecoder;

/// The most that one compressed bundle or section may hold.
const LIMIT_GIB: u64 = 2;
const LIMIT: u64 = LIMIT_GIB << 30;

#[derive(Clone, Copy, Debug)]
pub enum Method {
    Zlib,
    Zstd,
}

#[derive(Debug, thiserror::Error)]
pub enum DecompressError {
    #[error("its compressed data claims to hold {0} bytes, and the limit is {LIMIT_GIB} GiB")]
    TooLarge(u64),
    #[error("its compressed data is damaged: {0}")]
    Damaged(#[from] io::Error),
    #[error("its compressed data is damaged: it does not hold the {0} bytes that its header states")]
    OtherSize(u64),
}

/// Leaves `input` just after the compressed data. Memory grows with what really comes out.
pub fn decompress(method: Method, input: impl BufRead, size: u64) -> Result<Vec<u8>, DecompressError> {
    if size > LIMIT {
        return Err(DecompressError::TooLarge(size));
    }
    let mut bytes = Vec::new();
    match method {
        Method::Zlib => ZlibDecoder::new(input).take(size + 1).read_to_end(&mut bytes)?,
        Method::Zstd => {
            // clang asks for a window as large as the bundle.
            let largest_window = (2 * size).max(ruzstd::decoding::DEFAULT_MAX_WINDOW_SIZE);
            let decoder = StreamingDecoder::new_with_max_window_size(input, largest_window);
            decoder.map_err(io::Error::other)?.take(size + 1).read_to_end(&mut bytes)?
        }
    };
    if bytes.len() as u64 == size { Ok(bytes) } else { Err(DecompressError::OtherSize(size)) }
}
