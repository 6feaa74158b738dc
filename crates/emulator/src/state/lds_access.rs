//! What one instruction asks of LDS.

use serde::Serialize;

use super::counters::Ticket;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Use {
    Read,
    Write,
    Atomic,
}

/// One instruction's access, or one half of a `ds_read2` or `ds_write2`.
pub struct Access<'a> {
    pub wave: usize,
    pub pc: u64,
    pub usage: Use,
    /// Lanes, each with the address of its first byte.
    pub lanes: &'a [(usize, u64)],
    pub size: usize,
    /// For a load from global memory that writes straight to LDS.
    pub direct_load: Option<Ticket>,
}
