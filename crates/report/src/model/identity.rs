//! What a kernel, function or variable is called, and where it is written.

use std::sync::Arc;

use amdgpu_rs_core::model::symbol::{SourceLine, Symbol};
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub file: String,
    pub line: u32,
}

impl From<&Symbol> for Identity {
    fn from(Symbol { name, demangled, source }: &Symbol) -> Self {
        let source = source.as_ref().map(Source::from);
        Identity { name: name.clone(), demangled: demangled.clone(), source, spellings: None }
    }
}

impl From<&SourceLine> for Source {
    fn from(at: &SourceLine) -> Self {
        Source { file: at.file.clone(), line: at.line }
    }
}
