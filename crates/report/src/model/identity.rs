//! What a kernel, function or variable is called, and where it is written.

use std::sync::Arc;

pub use amdgpu_rs_core::model::symbol::SourceLine as Source;
use amdgpu_rs_core::model::symbol::Symbol;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub demangled: String,
    pub source: Option<Source>,
    /// Set by `names::assign`, which sees all that it must be told apart from.
    #[serde(skip)]
    pub spellings: Option<Arc<Spellings>>,
}

#[derive(Debug)]
pub struct Spellings {
    /// `a::run<int>(float*)`, whichever demangler read the name.
    pub signature: String,
    /// `a::run<int>`
    pub plain: String,
    /// As it is printed: the scope, the unqualified name, and what follows that.
    pub label: [String; 3],
}

impl From<&Symbol> for Identity {
    fn from(symbol: &Symbol) -> Self {
        let Symbol { name, demangled, source } = symbol.clone();
        Identity { name, demangled, source, spellings: None }
    }
}
