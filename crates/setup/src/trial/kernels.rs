//! Compares the sample's kernels with those of a build without the plugin.

use std::collections::BTreeMap;

use amdgpu_rs_code_object::{CodeObject, GpuCode, Window, find};
use anyhow::{Context, Result, bail, ensure};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};

/// Kernels that call nothing have no address of anything in their code, so it must be the same.
const LEAF: &str = "leaf_";

#[derive(Clone, Debug)]
struct Kernel {
    arguments: Vec<(u64, u64)>,
    lds_bytes: u64,
    code: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Kernels(BTreeMap<String, Kernel>);

/// The one in a host object or a library.
pub fn code_object(file: &[u8]) -> Result<Vec<u8>> {
    let found = find(Window::of_bytes(file))?.unwrap_or_default();
    let read = |code: GpuCode<'_>| match code {
        GpuCode::Object(window) => window.head(u64::MAX).ok(),
        GpuCode::Unread(_) => None,
    };
    let objects = found.pieces.iter().map(|piece| piece.read(read)).collect::<Result<Vec<_>, _>>()?;
    objects.into_iter().flatten().flatten().next().context("the output holds no GPU code")
}

impl Kernels {
    pub fn read(code_object: &[u8]) -> Result<Self> {
        let elf = ElfFile64::<Endianness>::parse(code_object)?;
        let code = |name: &[u8]| {
            let symbol = elf.dynamic_symbols().find(|symbol| symbol.name_bytes() == Ok(name))?;
            let section = elf.section_by_index(symbol.section_index()?).ok()?;
            section.data_range(symbol.address(), symbol.size()).ok()?.filter(|code| !code.is_empty())
        };
        let mut kernels = BTreeMap::new();
        for found in CodeObject::parse(code_object)?.kernels {
            let (metadata, name) =
                (&found.metadata, String::from_utf8_lossy(found.metadata.name).into_owned());
            let visible = metadata.args.iter().filter(|argument| !argument.value_kind.starts_with("hidden"));
            let kernel = Kernel {
                arguments: visible.map(|argument| (argument.offset, argument.size)).collect(),
                lds_bytes: metadata.group_segment_fixed_size,
                code: code(metadata.name)
                    .with_context(|| format!("the kernel '{name}' has no code"))?
                    .to_vec(),
            };
            kernels.insert(name, kernel);
        }
        ensure!(!kernels.is_empty(), "the output holds no kernel");
        Ok(Self(kernels))
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn compare(&self, stock: &Self) -> Result<()> {
        ensure!(self.names().eq(stock.names()), "the kernels are not those of a build without the plugin");
        for ((name, ours), theirs) in self.0.iter().zip(stock.0.values()) {
            let differences = [
                (ours.arguments != theirs.arguments, "other arguments"),
                (ours.lds_bytes != theirs.lds_bytes, "another size of LDS"),
                (name.starts_with(LEAF) && ours.code != theirs.code, "other instructions"),
            ];
            if let Some((_, difference)) = differences.iter().find(|difference| difference.0) {
                bail!("the kernel '{name}' has {difference} than without the plugin");
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_difference_is_found_but_that_of_a_callers_code() {
        let kernel = Kernel { arguments: vec![(0, 8)], lds_bytes: 4, code: vec![1] };
        let stock = Kernels(["caller", "leaf_a"].map(|name| (name.to_owned(), kernel.clone())).into());
        let verdict = |name: &str, edit: fn(&mut Kernel)| {
            let mut ours = stock.clone();
            edit(ours.0.entry(name.to_owned()).or_insert(kernel.clone()));
            ours.compare(&stock).map_or_else(|error| error.to_string(), |()| "same".to_owned())
        };
        assert_eq!(verdict("caller", |kernel| kernel.code.push(2)), "same");
        assert!(verdict("leaf_a", |kernel| kernel.code.push(2)).contains("'leaf_a' has other instructions"));
        assert!(verdict("caller", |kernel| kernel.lds_bytes = 0).contains("another size of LDS"));
        assert!(verdict("caller", |kernel| kernel.arguments.clear()).contains("other arguments"));
        assert!(verdict("new", |_| ()).contains("not those"));
    }
}
