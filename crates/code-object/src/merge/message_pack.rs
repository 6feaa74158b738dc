//! Takes MessagePack apart without decoding it, so that what is not edited keeps its bytes.
//!
//! Libraries that decode and encode again turn a string that is not UTF-8 into another type.

use rmp::{Marker, decode, encode};

/// One whole encoded value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value<'a>(pub &'a [u8]);

/// Reads a big-endian length of so many bytes.
fn length(rest: &mut &[u8], bytes: usize) -> Option<usize> {
    Some(rest.split_off(..bytes)?.iter().fold(0, |length, &byte| length << 8 | usize::from(byte)))
}

/// Passes over a value, or over the start of one that holds others. Returns their number.
fn skip_item(rest: &mut &[u8]) -> Option<usize> {
    let (bytes, children) = match decode::read_marker(rest).ok()? {
        Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => (0, 0),
        Marker::U8 | Marker::I8 => (1, 0),
        Marker::U16 | Marker::I16 => (2, 0),
        Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
        Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
        Marker::FixStr(bytes) => (bytes.into(), 0),
        Marker::Str8 | Marker::Bin8 => (length(rest, 1)?, 0),
        Marker::Str16 | Marker::Bin16 => (length(rest, 2)?, 0),
        Marker::Str32 | Marker::Bin32 => (length(rest, 4)?, 0),
        Marker::FixArray(items) => (0, items.into()),
        Marker::Array16 => (0, length(rest, 2)?),
        Marker::Array32 => (0, length(rest, 4)?),
        Marker::FixMap(pairs) => (0, 2 * usize::from(pairs)),
        Marker::Map16 => (0, 2 * length(rest, 2)?),
        Marker::Map32 => (0, length(rest, 4)?.checked_mul(2)?),
        _ => return None,
    };
    rest.split_off(..bytes)?;
    Some(children)
}

/// The same values, with what `replace` makes of each string.
pub fn map_strings(mut rest: &[u8], replace: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let mut encoder = Encoder::default();
    while !rest.is_empty() {
        let start = rest;
        skip_item(&mut rest)?;
        let item = Value(&start[..start.len() - rest.len()]);
        match item.string().and_then(&replace) {
            Some(text) => encoder.string(&text),
            None => encoder.encoded(item.0),
        }
    }
    Some(encoder.finish())
}

impl<'a> Value<'a> {
    /// Takes the first value off `rest`.
    pub fn take(rest: &mut &'a [u8]) -> Option<Self> {
        let (start, mut pending) = (*rest, 1_usize);
        while pending > 0 {
            let children = skip_item(rest)?;
            pending = (pending - 1).checked_add(children)?;
        }
        Some(Self(&start[..start.len() - rest.len()]))
    }

    pub fn string(self) -> Option<&'a [u8]> {
        let mut rest = self.0;
        decode::read_str_len(&mut rest).ok().map(|_| rest)
    }

    pub fn items(self) -> Option<Vec<Self>> {
        let mut rest = self.0;
        (0..decode::read_array_len(&mut rest).ok()?).map(|_| Self::take(&mut rest)).collect()
    }

    /// Of a map whose keys are strings.
    pub fn fields(self) -> Option<Vec<(&'a [u8], Self)>> {
        let mut rest = self.0;
        let pairs = decode::read_map_len(&mut rest).ok()?;
        (0..pairs).map(|_| Some((Self::take(&mut rest)?.string()?, Self::take(&mut rest)?))).collect()
    }
}

/// Counts are not checked here: one past 32 bits makes the whole too large for a note.
#[derive(Default)]
pub struct Encoder(encode::ByteBuf);

impl Encoder {
    pub fn map(&mut self, pairs: usize) {
        _ = encode::write_map_len(&mut self.0, pairs as u32);
    }

    pub fn array(&mut self, items: usize) {
        _ = encode::write_array_len(&mut self.0, items as u32);
    }

    pub fn string(&mut self, text: &[u8]) {
        _ = encode::write_str_len(&mut self.0, text.len() as u32);
        self.encoded(text);
    }

    pub fn encoded(&mut self, bytes: &[u8]) {
        self.0.as_mut_vec().extend_from_slice(bytes);
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.into_vec()
    }
}
