//! Where lowering puts each kernel's LDS variables, for errors, remarks and reports.

use std::rc::Rc;

use super::symbol::Symbol;

#[derive(Clone, Debug, Default)]
pub struct KernelLds {
    pub kernel: Rc<Symbol>,
    /// The static size, as in `"amdgpu-lds-size"`.
    pub bytes: u64,
    /// By ascending offset.
    pub variables: Vec<PlacedVariable>,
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
