//! Where lowering puts each kernel's LDS variables, for errors, remarks and reports.

use std::rc::Rc;

use itertools::Itertools;

use super::symbol::{SourceLine, Symbol};

#[derive(Clone, Debug, Default)]
pub struct KernelLds {
    pub kernel: Rc<Symbol>,
    /// The static size, as in `"amdgpu-lds-size"`.
    pub bytes: u64,
    /// By ascending offset.
    pub variables: Vec<PlacedVariable>,
    /// How many of the smallest variables are left out, to bound the size of a module's maps.
    pub omitted_variables: usize,
    /// Sentences about `overlay`: why a large pair of variables does not share its bytes.
    pub overlay_notes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct PlacedVariable {
    pub symbol: Rc<Symbol>,
    pub offset: u64,
    /// 0 for dynamic LDS, whose bytes the launch supplies.
    pub size: u64,
    /// A shortest call path from the kernel (first) to a function that names the variable. Empty
    /// if the kernel carries the variable without reaching it.
    pub path: Vec<Rc<Symbol>>,
    /// Whether functions find it through a table.
    pub is_looked_up: bool,
    /// Indices into the kernel's `variables` of those that `overlay` put on the same bytes.
    pub shares_with: Vec<usize>,
    /// The bytes that each index of its array type steps by, from the first to the last.
    pub strides: Vec<u64>,
    /// The lines that access it, if it shares its bytes and debug info tells.
    pub lines: Rc<[SourceLine]>,
}

impl KernelLds {
    /// The bytes that no variable covers.
    pub fn padding(&self) -> u64 {
        let (mut covered, mut end) = (0, 0);
        for variable in &self.variables {
            covered += (variable.offset + variable.size).saturating_sub(end.max(variable.offset));
            end = end.max(variable.offset + variable.size);
        }
        self.bytes.saturating_sub(covered)
    }
}

/// The variables that all of a module's maps list together, unless that leaves a kernel too few.
const MOST_LISTED: usize = 50_000;
const FEWEST_FOR_A_KERNEL: usize = 4;

/// The most variables that one kernel's map may list, given how many each kernel has.
pub fn listing_limit(counts: impl Iterator<Item = usize>) -> usize {
    let (counts, mut left) = (counts.sorted_unstable().collect_vec(), MOST_LISTED);
    for (index, &count) in counts.iter().enumerate() {
        let share = left / (counts.len() - index);
        if count > share {
            return share.max(FEWEST_FOR_A_KERNEL);
        }
        left -= count;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_kernels_leave_their_share_to_large_ones() {
        assert_eq!(listing_limit([30_000, 20_000].into_iter()), usize::MAX);
        assert_eq!(listing_limit([90_000, 10, 80_000].into_iter()), 24_995);
        assert_eq!(listing_limit(std::iter::repeat_n(100, 90_000)), FEWEST_FOR_A_KERNEL);
    }
}
