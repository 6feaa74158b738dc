//! A merged object, as the `object` crate's general reader sees it.

use amdgpu_rs_code_object::{MergeError, Rules, merge};
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{LittleEndian, Object, ObjectComdat, ObjectSection, ObjectSymbol, RelocationTarget};

use crate::fixture::Fixture;

pub type Symbol<'f> = ElfSymbol64<'static, 'f, LittleEndian>;

pub struct Merged {
    pub bytes: &'static [u8],
    pub file: ElfFile64<'static, LittleEndian>,
}

pub fn try_merge(fixtures: &[Fixture], rules: &Rules) -> Result<Vec<u8>, MergeError> {
    merge(&fixtures.iter().map(Fixture::write).collect::<Vec<_>>(), rules)
}

pub fn refusal(fixtures: &[Fixture]) -> String {
    try_merge(fixtures, &Rules::default()).unwrap_err().to_string()
}

pub fn rules(localize: &[&str], drop: &[&str]) -> Rules {
    let [localize, drop_if_unreferenced] =
        [localize, drop].map(|names| names.iter().map(|&name| name.into()).collect());
    Rules { localize, drop_if_unreferenced, ..Rules::default() }
}

impl Merged {
    pub fn with(fixtures: &[Fixture], rules: &Rules) -> Self {
        let bytes = &*try_merge(fixtures, rules).unwrap().leak();
        Self { bytes, file: ElfFile64::parse(bytes).unwrap() }
    }

    pub fn of(fixtures: &[Fixture]) -> Self {
        Self::with(fixtures, &Rules::default())
    }

    pub fn symbols(&self, name: &str) -> Vec<Symbol<'_>> {
        self.file.symbols().filter(|symbol| symbol.name() == Ok(name)).collect()
    }

    pub fn symbol(&self, name: &str) -> Symbol<'_> {
        let [symbol] = self.symbols(name)[..] else { panic!("there is not exactly one '{name}'") };
        symbol
    }

    /// Sorted.
    pub fn globals(&self) -> Vec<&str> {
        let mut names: Vec<_> =
            self.file.symbols().filter(|s| !s.is_local()).map(|s| s.name().unwrap()).collect();
        names.sort_unstable();
        names
    }

    pub fn comdats(&self) -> Vec<&str> {
        self.file.comdats().map(|comdat| comdat.name().unwrap()).collect()
    }

    pub fn section(&self, name: &str) -> &[u8] {
        self.file.section_by_name(name).unwrap().data().unwrap()
    }

    /// The byte at an offset from a symbol, unless the symbol is undefined.
    pub fn tag(&self, symbol: Symbol<'_>, offset: i64) -> Option<u8> {
        let data = self.file.section_by_index(symbol.section_index()?).unwrap().data().unwrap();
        Some(data[(symbol.address() as i64 + offset) as usize])
    }

    /// The tags that the relocations in a symbol point to.
    pub fn targets(&self, symbol: Symbol<'_>) -> Vec<Option<u8>> {
        let section = self.file.section_by_index(symbol.section_index().unwrap()).unwrap();
        let within =
            |(offset, _): &(u64, _)| (symbol.address()..symbol.address() + symbol.size()).contains(offset);
        let tag = |(_, relocation): (u64, object::Relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else { panic!("no target") };
            self.tag(self.file.symbol_by_index(index).unwrap(), relocation.addend())
        };
        section.relocations().filter(within).map(tag).collect()
    }
}
