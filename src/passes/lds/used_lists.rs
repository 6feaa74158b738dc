//! Edits `llvm.used` and `llvm.compiler.used`.

use crate::llvm::{Constant, GlobalVar, Linkage, Module, Value};

/// Takes the entries that are `unwanted` off both lists, and adds `kept_alive` to the compiler's.
pub fn update<'m>(module: &Module<'m>, unwanted: impl Fn(Value<'m>) -> bool, kept_alive: &[GlobalVar<'m>]) {
    for (name, added) in [(&b"llvm.used"[..], &[][..]), (b"llvm.compiler.used", kept_alive)] {
        let old = module.find_global(name).and_then(|global| global.as_variable());
        let old_entries: Vec<Constant<'m>> =
            old.and_then(GlobalVar::initializer).iter().flat_map(|list| list.parts()).collect();
        let mut entries: Vec<Constant<'m>> =
            old_entries.iter().copied().filter(|entry| !unwanted(entry.value())).collect();
        let entry_type = old_entries.first().map_or(module.pointer_type(0), |entry| entry.ty());
        entries.extend(added.iter().map(|variable| variable.cast_pointer(entry_type)));
        if entries == old_entries {
            continue;
        }
        if let Some(old) = old {
            old.set_name(b"");
            module.erase_if_unused(old.global());
        }
        if !entries.is_empty() {
            let contents = entry_type.array_of(&entries);
            let address_space = old.map_or(module.globals_address_space(), |old| old.address_space());
            let list = module.add_variable(name, contents.ty(), address_space);
            list.set_initializer(contents);
            list.set_linkage(Linkage::Appending);
            list.set_section(c"llvm.metadata");
        }
    }
}
