//! zlib and zstd, with no trust in the size that a header states.

use std::any::Any;
use std::io::{self, BufRead, ErrorKind, Read};
use std::panic::{self, AssertUnwindSafe};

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
    Damaged(io::Error),
    #[error("its compressed data is damaged: it does not hold the {0} bytes that its header states")]
    OtherSize(u64),
    #[error("its compressed data holds more than the limit of {LIMIT_GIB} GiB")]
    Endless,
    #[error(
        "there is not enough memory to expand its compressed data; with RAYON_NUM_THREADS=1 it may take less"
    )]
    OutOfMemory,
}

/// Whether a panic is the zstd decoder's way to say that it got no memory. That one is caught, and needs no trace.
pub fn is_out_of_memory(panic: &(dyn Any + Send)) -> bool {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    text.is_some_and(|text| text.starts_with("Allocating new space"))
}

/// Stops one byte after `most`.
fn expand(method: Method, input: impl BufRead, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match method {
        Method::Zlib => ZlibDecoder::new(input).take(most + 1).read_to_end(&mut bytes)?,
        Method::Zstd => {
            // clang asks for a window as large as the bundle.
            let largest_window = (2 * most).max(ruzstd::decoding::DEFAULT_MAX_WINDOW_SIZE);
            let decoder = StreamingDecoder::new_with_max_window_size(input, largest_window);
            decoder.map_err(io::Error::other)?.take(most + 1).read_to_end(&mut bytes)?
        }
    };
    Ok(bytes)
}

/// Leaves `input` just after the compressed data. Memory grows with what really comes out.
pub fn decompress(
    method: Method,
    input: impl BufRead,
    size: Option<u64>,
) -> Result<Vec<u8>, DecompressError> {
    let most = size.unwrap_or(LIMIT);
    if most > LIMIT {
        return Err(DecompressError::TooLarge(most));
    }
    let bytes = match panic::catch_unwind(AssertUnwindSafe(|| expand(method, input, most))) {
        Ok(Ok(bytes)) => bytes,
        Ok(Err(cause)) if cause.kind() == ErrorKind::OutOfMemory => return Err(DecompressError::OutOfMemory),
        Ok(Err(cause)) => return Err(DecompressError::Damaged(cause)),
        Err(panic) if is_out_of_memory(&*panic) => return Err(DecompressError::OutOfMemory),
        Err(panic) => panic::resume_unwind(panic),
    };
    match size {
        Some(size) if bytes.len() as u64 != size => Err(DecompressError::OtherSize(size)),
        None if bytes.len() as u64 > LIMIT => Err(DecompressError::Endless),
        _ => Ok(bytes),
    }
}
