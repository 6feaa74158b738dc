//! Where each kernel is in the source. Functions are found by address, so DWARF's large tables of names
//! are read only for [`defined_functions`].

use std::borrow::Cow;

use gimli::{
    AttributeValue, DebugAbbrev, DebugAddr, DebugAddrBase, DebugInfo, DebugLine, DebugLineOffset,
    DwarfSections, EndianSlice, IncompleteLineProgram, LineProgramHeader, LittleEndian, UnitHeader,
};
use object::elf::{ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD, ET_REL, STT_FUNC};
use object::read::elf::{CompressionHeader, FileHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, ReadRef, SectionIndex, SymbolIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::decompress::{DecompressError, Method, decompress};
use crate::elf::{self, Elf, R_AMDGPU_ABS32, R_AMDGPU_ABS64};

type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Section<'a> = (SectionIndex, Cow<'a, [u8]>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("{0}")]
    Elf(#[from] object::Error),
    #[error("{0}")]
    Dwarf(#[from] gimli::Error),
    #[error("{0}")]
    Decompress(#[from] DecompressError),
    #[error("{0}")]
    Other(&'static str),
}

impl<'a, R: ReadRef<'a>> Elf<'a, R> {
    fn debug_section(&self, name: &[u8]) -> Result<Option<Section<'a>>, LineError> {
        let Some((index, section)) = self.section_named(name) else { return Ok(None) };
        let Some((header, offset, size)) = section.compression(LE, self.data)? else {
            return Ok(Some((index, section.data(LE, self.data)?.into())));
        };
        let method = match header.ch_type(LE) {
            ELFCOMPRESS_ZLIB => Method::Zlib,
            ELFCOMPRESS_ZSTD => Method::Zstd,
            _ => return Err(LineError::Other("a section is compressed in an unknown way")),
        };
        let data = self.data.read_bytes_at(offset, size).map_err(|()| LineError::Other("it is cut short"))?;
        Ok(Some((index, decompress(method, data, Some(header.ch_size(LE)))?.into())))
    }

    /// Empty if there is none.
    fn relocated(&self, name: &[u8]) -> Result<Cow<'a, [u8]>, LineError> {
        let Some((index, mut bytes)) = self.debug_section(name)? else { return Ok(Cow::default()) };
        if self.is_relocatable() {
            self.relocate(index, bytes.to_mut())?;
        }
        Ok(bytes)
    }

    /// Before the link all sections start at 0, so each gets a range of addresses of its own.
    fn address(&self, index: SymbolIndex) -> Result<u64, LineError> {
        let symbol = self.symbols.symbol(index)?;
        let section = self.symbols.symbol_section(LE, symbol, index)?.filter(|_| self.is_relocatable());
        Ok(symbol.st_value(LE).wrapping_add(section.map_or(0, |section| (section.0 as u64) << 32)))
    }

    fn is_relocatable(&self) -> bool {
        self.header.e_type(LE) == ET_REL
    }

    fn relocate(&self, target: SectionIndex, bytes: &mut [u8]) -> Result<(), LineError> {
        let is_wanted = |section: &&object::elf::SectionHeader64<_>| {
            section.sh_type(LE) == object::elf::SHT_RELA && section.info_link(LE) == target
        };
        let Some(section) = self.sections.iter().find(is_wanted) else { return Ok(()) };
        for relocation in section.rela(LE, self.data)?.map_or(&[][..], |found| found.0) {
            let width = match relocation.r_type(LE, false) {
                R_AMDGPU_ABS32 => 4,
                R_AMDGPU_ABS64 => 8,
                _ => continue,
            };
            let base = self.address(SymbolIndex(relocation.r_sym(LE, false) as usize))?;
            let value = base.wrapping_add_signed(relocation.r_addend(LE)).to_le_bytes();
            let place = bytes.get_mut(relocation.r_offset(LE) as usize..).and_then(|at| at.get_mut(..width));
            place.ok_or(LineError::Other("a relocation lies outside"))?.copy_from_slice(&value[..width]);
        }
        Ok(())
    }
}

/// Looks for the lines of the functions that start at some addresses.
struct Search<'d> {
    tables: &'d [u8],
    strings: &'d [u8],
    lines: FxHashMap<u64, Option<SourceLine>>,
}

impl<'d> Search<'d> {
    fn program(&self, offset: DebugLineOffset) -> gimli::Result<IncompleteLineProgram<Slice<'d>>> {
        DebugLine::new(self.tables, LittleEndian).program(offset, 8, None, None)
    }

    fn lacks(&self, address: u64) -> bool {
        matches!(self.lines.get(&address), Some(None))
    }

    /// The file as the compiler was given it: directory 0 is the one that the compiler ran in.
    fn source_line(&self, header: &LineProgramHeader<Slice<'_>>, file: u64, line: u64) -> Option<SourceLine> {
        let text = |value: AttributeValue<Slice<'_>>| {
            let bytes = match value {
                AttributeValue::String(text) => text.slice(),
                AttributeValue::DebugLineStrRef(at) => {
                    self.strings.get(at.0..)?.split(|&byte| byte == 0).next()?
                }
                _ => return None,
            };
            Some(String::from_utf8_lossy(bytes).into_owned())
        };
        let entry = header.file(file)?;
        let mut file = text(entry.path_name())?;
        if entry.directory_index() != 0 && !file.starts_with('/') {
            file = format!("{}/{file}", text(entry.directory(header)?)?);
        }
        Some(SourceLine { file, line: line.try_into().ok().filter(|&line| line > 0)? })
    }

    fn declarations(
        &mut self,
        unit: &UnitHeader<Slice<'_>>,
        abbreviations: &[u8],
        addresses: &[u8],
    ) -> gimli::Result<()> {
        let abbreviations = unit.abbreviations(&DebugAbbrev::new(abbreviations, LittleEndian))?;
        let root = unit.entry(&abbreviations, unit.root_offset())?;
        let Some(AttributeValue::DebugLineRef(table)) = root.attr_value(gimli::DW_AT_stmt_list) else {
            return Ok(());
        };
        let program = self.program(table)?;
        let base = match root.attr_value(gimli::DW_AT_addr_base) {
            Some(AttributeValue::DebugAddrBase(base)) => base,
            _ => DebugAddrBase(0),
        };
        let addresses = DebugAddr::from(Slice::new(addresses, LittleEndian));
        let mut entries = unit.entries_raw(&abbreviations, None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(kind) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(kind.attributes())?;
            if kind.tag() != gimli::DW_TAG_subprogram
                || kind.attributes().iter().all(|it| it.name() != gimli::DW_AT_low_pc)
            {
                continue;
            }
            let function = unit.entry(&abbreviations, offset)?;
            let address = match function.attr_value(gimli::DW_AT_low_pc) {
                Some(AttributeValue::Addr(address)) => address,
                Some(AttributeValue::DebugAddrIndex(index)) => addresses.get_address(8, base, index)?,
                _ => continue,
            };
            let file = match function.attr_value(gimli::DW_AT_decl_file) {
                Some(AttributeValue::FileIndex(file)) if self.lacks(address) => file,
                _ => continue,
            };
            let line = function.attr_value(gimli::DW_AT_decl_line).and_then(|line| line.udata_value());
            self.lines.insert(address, line.and_then(|line| self.source_line(program.header(), file, line)));
        }
        Ok(())
    }

    /// For what has no declaration, as with `-gline-tables-only`.
    fn first_instructions(&mut self) -> gimli::Result<()> {
        let mut offset = 0;
        while offset < self.tables.len() {
            let mut rows = self.program(DebugLineOffset(offset))?.rows();
            offset += rows.header().unit_length() + usize::from(rows.header().format().initial_length_size());
            while let Some((header, row)) = rows.next_row()? {
                if !row.end_sequence() && self.lacks(row.address()) {
                    let line =
                        row.line().and_then(|line| self.source_line(header, row.file_index(), line.get()));
                    self.lines.insert(row.address(), line);
                }
            }
        }
        Ok(())
    }
}

/// The lines of the functions with these symbols, as far as DWARF gives them. Namesakes are left out.
pub fn source_lines<'a>(
    data: impl ReadRef<'a>,
    symbols: impl IntoIterator<Item = &'a [u8]>,
) -> Result<FxHashMap<&'a [u8], SourceLine>, LineError> {
    let header = elf::header_of(data).ok_or(LineError::Other("it is no code object"))?;
    let elf = Elf::new(header, data)?;
    let tables = elf.relocated(b".debug_line")?;
    if tables.is_empty() {
        return Ok(FxHashMap::default());
    }
    let wanted: FxHashSet<&[u8]> = symbols.into_iter().collect();
    let mut starts: FxHashMap<&[u8], Option<u64>> = FxHashMap::default();
    for (index, symbol) in elf.symbols.enumerate().filter(|(_, symbol)| symbol.st_type() == STT_FUNC) {
        if let Some(name) = wanted.get(elf.symbols.symbol_name(LE, symbol)?) {
            starts.entry(name).and_modify(|at| *at = None).or_insert(Some(elf.address(index)?));
        }
    }
    let strings = elf.relocated(b".debug_line_str")?;
    let lines = starts.values().flatten().map(|&at| (at, None)).collect();
    let mut search = Search { tables: &tables, strings: &strings, lines };

    let (info, abbreviations) = (elf.relocated(b".debug_info")?, elf.relocated(b".debug_abbrev")?);
    let (mut units, addresses) =
        (DebugInfo::new(&info, LittleEndian).units(), elf.relocated(b".debug_addr")?);
    while let Some(unit) = units.next()? {
        search.declarations(&unit, &abbreviations, &addresses)?;
    }
    if search.lines.values().any(Option::is_none) {
        search.first_instructions()?;
    }
    Ok(starts.into_iter().filter_map(|(name, at)| Some((name, search.lines[&at?].clone()?))).collect())
}

/// The functions whose mangled names are wanted, inlined ones included, each with the line of its definition.
pub fn defined_functions<'a>(
    data: impl ReadRef<'a>,
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<Vec<(String, SourceLine)>, LineError> {
    use gimli::SectionId::{
        DebugAbbrev, DebugAddr, DebugInfo, DebugLine, DebugLineStr, DebugStr, DebugStrOffsets,
    };
    let header = elf::header_of(data).ok_or(LineError::Other("it is no code object"))?;
    let elf = Elf::new(header, data)?;
    // Reading every entry takes far longer than this.
    if !elf.relocated(b".debug_str")?.split(|&byte| byte == 0).any(&is_wanted) {
        return Ok(Vec::new());
    }
    let sections = DwarfSections::load(|id| match id {
        DebugAbbrev | DebugAddr | DebugInfo | DebugLine | DebugLineStr | DebugStr | DebugStrOffsets => {
            elf.relocated(id.name().as_bytes())
        }
        _ => Ok(Cow::default()),
    })?;
    let dwarf = sections.borrow(|section| Slice::new(section, LittleEndian));
    let strings = elf.relocated(b".debug_line_str")?;
    let search = Search { tables: &[], strings: &strings, lines: FxHashMap::default() };
    let (mut units, mut found) = (dwarf.units(), Vec::new());
    while let Some(header) = units.next()? {
        let unit = dwarf.unit(header)?;
        let (Some(program), mut entries) = (&unit.line_program, unit.entries()) else { continue };
        while let Some(entry) = entries.next_dfs()? {
            if entry.tag() != gimli::DW_TAG_subprogram || entry.attr_value(gimli::DW_AT_declaration).is_some()
            {
                continue;
            }
            // A member's definition has only what differs from its declaration.
            let declaration = match entry.attr_value(gimli::DW_AT_specification) {
                Some(AttributeValue::UnitRef(offset)) => Some(unit.entry(offset)?),
                _ => None,
            };
            let value = |name| entry.attr_value(name).or_else(|| declaration.as_ref()?.attr_value(name));
            let Some(name) = value(gimli::DW_AT_linkage_name) else { continue };
            let name = dwarf.attr_string(&unit, name)?;
            if is_wanted(name.slice())
                && let Some(AttributeValue::FileIndex(file)) = value(gimli::DW_AT_decl_file)
                && let Some(line) = value(gimli::DW_AT_decl_line).and_then(|line| line.udata_value())
                && let Some(at) = search.source_line(program.header(), file, line)
            {
                found.push((name.to_string_lossy().into_owned(), at));
            }
        }
    }
    Ok(found)
}
