//! The one way to name a kernel, in tables, Markdown, the page, messages and patterns.

mod body;
mod forms;
mod labels;
mod lineage;
mod patterns;
mod syntax;

pub use body::{locate_bodies, may_be_call_operator};
pub use forms::template;
pub use labels::{assign, label, spellings, tell_apart};
pub use lineage::{Lineage, without_hash};
pub use patterns::{PatternError, Patterns};
