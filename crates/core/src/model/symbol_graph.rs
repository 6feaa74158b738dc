//! A module as the splitter and the cache see it: its symbols, what each needs, and which must stay together.

use index_vec::{IndexVec, define_index_type};
use serde::Serialize;

define_index_type! {
    /// Functions come first, so each has the number of its `FuncId`.
    pub struct SymbolId = u32;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A kernel or shader.
    Entry,
    #[default]
    Function,
    /// An alias or ifunc.
    Alias,
    Variable,
    /// A constant whose contents other parts may see, though it has one address.
    Foldable,
    /// A list of constructors or destructors, for which the back end makes a kernel.
    Startup,
    /// Module assembly or printf formats.
    Text,
    Declaration,
    /// Nothing that a part holds: the targets of a pointer call, or a list that each part makes anew.
    Abstract,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Copying {
    #[default]
    Allowed,
    /// The linker may replace it, so a copy must never run. A copy still shows its registers.
    ForRegisters,
    Never,
}

/// Why symbols share a part. The manifest spells these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    AddressTaken,
    Alias,
    Assembly,
    Associated,
    BlockAddress,
    Comdat,
    Exported,
    Interposable,
    LargeCallee,
    Lds,
    NotExternalized,
    NotFinal,
    /// It lies between a kernel and the true cause.
    OnTheWay,
    Printf,
    Section,
    /// Kernels are small beside this function or table, which they share.
    SharedWork,
    /// Kernels are too small and too many to be worth a unit each.
    Small,
    Startup,
    TargetFeatures,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub kind: Kind,
    pub copying: Copying,
    /// Set if no other part can refer to it.
    pub confined: Option<Reason>,
    pub cost: u64,
    /// What it calls by name, or is an alias of.
    pub calls: Vec<SymbolId>,
    /// What it may call through pointers.
    pub may_call: Vec<SymbolId>,
    /// Those whose addresses it uses.
    pub mentions: Vec<SymbolId>,
}

/// The original definitions of two symbols belong in one part. Copies may be elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    pub symbol: SymbolId,
    pub cause: SymbolId,
    pub reason: Reason,
}

#[derive(Clone, Debug, Default)]
pub struct SymbolGraph {
    pub nodes: IndexVec<SymbolId, Node>,
    pub constraints: Vec<Constraint>,
}

/// The ways in which a module that is made from another can define one of its symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    /// The one definition that has the symbol's address and linkage.
    Original,
    /// A private definition: called in place of the original, or only counted for its registers.
    Copy,
    /// The contents of a constant that another part defines.
    AvailableExternally,
}

/// A defined function as stock LLVM 22's splitter sees it.
#[derive(Clone, Debug, Default)]
pub struct StockFunction {
    /// Why it may be defined only once, unless that is because it is an entry.
    pub unique: Option<Reason>,
    pub is_pointer_target: bool,
    pub has_unknown_call: bool,
    /// The defined functions that it calls outright or lists in `!callees`.
    pub callees: Vec<SymbolId>,
}

impl Node {
    pub fn is_definition(&self) -> bool {
        !matches!(self.kind, Kind::Declaration | Kind::Abstract)
    }

    pub fn has_code(&self) -> bool {
        matches!(self.kind, Kind::Entry | Kind::Function)
    }

    /// Whether a kernel starts here, whose registers must cover its pointer calls.
    pub fn is_launched(&self) -> bool {
        matches!(self.kind, Kind::Entry | Kind::Startup)
    }

    /// Whether each part that mentions it gets an instance of its own.
    pub fn is_copied_data(&self) -> bool {
        self.kind == Kind::Variable && self.copying == Copying::Allowed
    }

    pub fn possible_callees(&self) -> impl Iterator<Item = SymbolId> {
        self.calls.iter().chain(&self.may_call).copied()
    }
}

impl SymbolGraph {
    /// What a module that holds `symbol` holds too: its callees, and the constants that it reads.
    pub fn held_with(&self, symbol: SymbolId) -> impl Iterator<Item = SymbolId> {
        let is_held =
            |id: &&SymbolId| self.nodes[**id].is_copied_data() || self.nodes[**id].kind == Kind::Foldable;
        self.nodes[symbol].calls.iter().chain(self.nodes[symbol].mentions.iter().filter(is_held)).copied()
    }

    pub fn keep_together(&mut self, symbol: SymbolId, cause: SymbolId, reason: Reason) {
        self.constraints.push(Constraint { symbol, cause, reason });
    }

    /// Lets `symbol` exist only beside the original of `cause`.
    pub fn pin(&mut self, symbol: SymbolId, cause: SymbolId, reason: Reason) {
        let node = &mut self.nodes[symbol];
        node.copying = Copying::Never;
        if node.kind == Kind::Foldable {
            node.kind = Kind::Variable;
        }
        self.keep_together(symbol, cause, reason);
    }
}
