//! The intrinsics that order a block's waves, and those that take a pointer and touch nothing.

use amdgpu_rs_core::text::starts_with_any;

use crate::llvm::Call;

pub const ONLY_LOOK_AT_POINTERS: [&str; 7] = [
    "llvm.lifetime.",
    "llvm.assume",
    "llvm.objectsize",
    "llvm.amdgcn.is.shared",
    "llvm.amdgcn.is.private",
    "llvm.experimental.noalias.",
    "llvm.dbg.",
];

/// The barrier number that stands for the whole work-group. `s.barrier.wait` takes it as 16 bits.
const WORK_GROUP: [u64; 2] = [u32::MAX as u64, 0xffff];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    OfBlock {
        signals: bool,
        waits: bool,
    },
    /// A named barrier or a cluster's, or the end of a wave, which releases the others.
    Other,
}

/// `name` is what follows `llvm.amdgcn.`.
pub fn barrier(call: Call<'_>, name: &str) -> Option<Barrier> {
    let is_work_group = || call.operand(0).as_u64().is_some_and(|number| WORK_GROUP.contains(&number));
    match name {
        "s.barrier" => Some(Barrier::OfBlock { signals: true, waits: true }),
        "s.barrier.signal" | "s.barrier.signal.isfirst" if is_work_group() => {
            Some(Barrier::OfBlock { signals: true, waits: false })
        }
        "s.barrier.wait" if is_work_group() => Some(Barrier::OfBlock { signals: false, waits: true }),
        _ => starts_with_any(name, &["s.barrier", "s.wakeup.barrier", "s.cluster.barrier", "endpgm", "kill"])
            .then_some(Barrier::Other),
    }
}
