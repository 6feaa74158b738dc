//! `llvm.used` and `llvm.compiler.used`, which keep globals alive and give their addresses to nobody.

use super::{Constant, Global, GlobalVar, Linkage, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UsedList {
    /// Its entries survive the linker too.
    Linker,
    Compiler,
}

impl UsedList {
    pub const BOTH: [UsedList; 2] = [UsedList::Linker, UsedList::Compiler];

    fn name(self) -> &'static [u8] {
        match self {
            UsedList::Linker => b"llvm.used",
            UsedList::Compiler => b"llvm.compiler.used",
        }
    }
}

impl GlobalVar<'_> {
    pub fn is_used_list(self) -> bool {
        self.linkage() == Linkage::Appending && UsedList::BOTH.iter().any(|list| self.name() == list.name())
    }
}

impl<'m> Module<'m> {
    /// Each entry is a global, or a cast of one.
    pub fn used(&self, list: UsedList) -> Vec<Constant<'m>> {
        let array = self.find_global(list.name()).and_then(|global| global.as_variable()?.initializer());
        array.iter().flat_map(|array| array.parts()).collect()
    }

    /// Takes the entries that are `unwanted` off the list, and appends `added`.
    pub fn update_used(&self, list: UsedList, unwanted: impl Fn(Constant<'m>) -> bool, added: &[Global<'m>]) {
        let old_entries = self.used(list);
        let entry_type = old_entries.first().map_or(self.pointer_type(0), |entry| entry.ty());
        let kept = old_entries.iter().copied().filter(|&entry| !unwanted(entry));
        let entries: Vec<Constant<'m>> =
            kept.chain(added.iter().map(|global| global.cast_pointer(entry_type))).collect();
        if entries == old_entries {
            return;
        }
        let old = self.find_global(list.name());
        if let Some(old) = old {
            old.set_name(b"");
            self.erase_if_unused(old);
        }
        if !entries.is_empty() {
            let contents = entry_type.array_of(&entries);
            let address_space = old.map_or(self.globals_address_space(), |old| old.address_space());
            let variable = self.add_variable(list.name(), contents.ty(), address_space);
            variable.set_initializer(contents);
            variable.set_linkage(Linkage::Appending);
            variable.set_section(c"llvm.metadata");
        }
    }
}
