//! The forms that people read, one file each.

pub mod changes;
mod code_size;
pub mod csv;
pub mod failures;
pub mod html;
mod layout;
pub mod order;
pub mod table;

pub use layout::Layout;
