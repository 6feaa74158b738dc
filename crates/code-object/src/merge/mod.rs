//! Merges relocatable objects into one, as `ld -r` does, but with one metadata note.
//!
//! The phases are the files: `input`, `rename`, `resolve`, `prune`, `fold`, `note`, `layout` and `write`.

mod code_end;
mod error;
mod fold;
mod input;
mod layout;
mod line_table;
mod message_pack;
mod model;
mod note;
mod prune;
mod rename;
mod resolve;
mod rules;
mod write;

pub use error::{InputError, MergeError};
pub use fold::copy_section;
pub(crate) use line_table::checksum_offsets;
pub use rename::Placeholders;
pub use rules::Rules;

/// One relocatable object with the contents of all these, which LLVM made for the HSA runtime.
///
/// The result depends only on the objects, their order and the rules.
pub fn merge(objects: &[impl AsRef<[u8]>], rules: &Rules) -> Result<Vec<u8>, MergeError> {
    let mut inputs = input::read(objects.iter().map(AsRef::as_ref))?;
    let real_names = rename::RealNames::of(&inputs, rules)?;
    real_names.apply(&mut inputs);
    resolve::resolve(&mut inputs, rules)?;
    prune::prune(&mut inputs, rules)?;
    fold::fold(&mut inputs, rules);
    let note = note::merge(&inputs)?;
    let layout = layout::lay_out(&inputs, note, rules)?;
    write::write(&inputs, &layout)
}
