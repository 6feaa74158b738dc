//! Global memory: regions of exact sizes, with nothing between them.

use std::collections::BTreeMap;

use super::bytes::Bytes;
use crate::fault::{Result, ensure, fault};

/// The address map. The apertures are windows of flat addresses, 4 GiB each.
pub const IMAGE: u64 = 0x1_0000_0000;
pub const ARGUMENTS: u64 = 0x3_0000_0000;
pub const PACKET: u64 = 0x4_0000_0000;
pub const STACKS: u64 = 0x5_0000_0000;
const BUFFERS: u64 = 0x10_0000_0000;
pub const SHARED_APERTURE: u64 = 0x1_0000_0000_0000;
pub const PRIVATE_APERTURE: u64 = 0x2_0000_0000_0000;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Constant,
    Variables,
    /// What the host reads back, so that only written values may be stored there.
    Buffer,
}

#[derive(Default)]
pub struct Memory {
    regions: BTreeMap<u64, (Role, Bytes)>,
    buffers: u64,
}

impl Memory {
    pub fn map(&mut self, address: u64, role: Role, bytes: Bytes) {
        self.regions.insert(address, (role, bytes));
    }

    pub fn allocate(&mut self, contents: &[Option<u8>]) -> u64 {
        let mut bytes = Bytes::unwritten(contents.len());
        for (offset, byte) in contents.iter().enumerate() {
            bytes.fill(offset, byte.as_slice());
        }
        // Just below a multiple of 4 GiB, where an address that loses its carry goes astray.
        let address = BUFFERS + (self.buffers << 34) - 256;
        self.buffers += 1;
        self.map(address, Role::Buffer, bytes);
        address
    }

    /// The region that holds all these bytes, and their offset in it.
    pub fn find(&mut self, address: u64, size: usize) -> Result<(Role, &mut Bytes, usize)> {
        let Some((start, (role, bytes))) = self.regions.range_mut(..=address).next_back() else {
            return Err(fault!(MemoryBounds, "nothing is at {address:#x}"));
        };
        let (offset, length) = ((address - start) as usize, bytes.size());
        ensure!(
            offset.saturating_add(size) <= length,
            MemoryBounds,
            "reaches {size} bytes at offset {offset} of the {length} at {start:#x}"
        );
        Ok((*role, bytes, offset))
    }

    pub fn copy_out(&mut self, address: u64, size: usize) -> Result<Vec<Option<u8>>> {
        let (_, bytes, offset) = self.find(address, size)?;
        let values = (offset..offset + size).map(|offset| bytes.load(offset, 1));
        Ok(values.map(|byte| (byte.unknown == 0).then_some(byte.bits as u8)).collect())
    }
}
