//! Registers and memories, each of which checks the accesses to it.

pub mod banks;
pub mod bytes;
pub mod counters;
pub mod lds;
pub mod lds_access;
pub mod memory;
pub mod registers;
pub mod wave;

pub const LANES: usize = 64;

/// The lanes whose bits are set.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// What an instruction can reach.
pub struct Machine<'a> {
    pub wave: &'a mut wave::Wave,
    pub lds: &'a mut lds::Lds,
    pub memory: &'a mut memory::Memory,
}
