//! Storage that remembers which bits were written.

use crate::value::Value;

pub struct Bytes {
    bits: Vec<u8>,
    unknown: Vec<u8>,
}

impl Bytes {
    pub fn unwritten(size: usize) -> Self {
        Self { bits: vec![0; size], unknown: vec![!0; size] }
    }

    pub fn size(&self) -> usize {
        self.bits.len()
    }

    pub fn fill(&mut self, offset: usize, bytes: &[u8]) {
        self.bits[offset..][..bytes.len()].copy_from_slice(bytes);
        self.unknown[offset..][..bytes.len()].fill(0);
    }

    /// Of at most eight bytes.
    pub fn load(&self, offset: usize, size: usize) -> Value {
        let number =
            |bytes: &[u8]| bytes[offset..][..size].iter().rfold(0, |high, &low| high << 8 | u64::from(low));
        Value { bits: number(&self.bits), unknown: number(&self.unknown) }
    }

    pub fn store(&mut self, offset: usize, size: usize, value: Value) {
        self.bits[offset..][..size].copy_from_slice(&value.bits.to_le_bytes()[..size]);
        self.unknown[offset..][..size].copy_from_slice(&value.unknown.to_le_bytes()[..size]);
    }
}
