//! Where the passes go in a full LTO link, whether it is cut into units or not.

use super::PassKind;
use crate::llvm::PassName;

/// How many of these passes run ahead of the target's last ones: all up to the last lowering, since the target's
/// would lower LDS themselves. The rest run after them, because their attributes change what kernels use.
pub fn ahead_of_target(passes: impl IntoIterator<Item = PassName>) -> usize {
    let lowerings = passes.into_iter().zip(1..).filter(|(name, _)| *name == PassKind::LowerLds.name());
    lowerings.last().map_or(0, |(_, count)| count)
}
