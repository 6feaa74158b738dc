//! Reads the objects, and refuses all that the later phases would not understand.

use object::LittleEndian as LE;
use object::elf::*;
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::read::{SectionIndex, SymbolIndex};

use super::MergeError;
use super::error::InputError::{self, Damaged, Unsupported};
use super::model::*;
use crate::elf::{self, ELFOSABI_AMDGPU_HSA, Header, SHT_LLVM_ADDRSIG, printable};

/// Padding is written out, so a damaged alignment must not ask for all memory.
const LARGEST_ALIGNMENT: u64 = 1 << 24;

type RawSection = SectionHeader64<LE>;

pub fn read<'a>(objects: impl Iterator<Item = &'a [u8]>) -> Result<Inputs<'a>, MergeError> {
    let mut inputs = Inputs { significant: Some(Vec::new()), ..Inputs::default() };
    for (input, bytes) in objects.enumerate() {
        let header = checked_header(bytes).map_err(|error| error.of(input))?;
        let (abi_version, flags) = (header.e_ident.abi_version, header.e_flags(LE).0);
        if input == 0 {
            (inputs.abi_version, inputs.flags) = (abi_version, flags);
        }
        let mismatch = |what, first, second| MergeError::Mismatch { input, what, first, second };
        if abi_version != inputs.abi_version {
            let [first, second] = [inputs.abi_version, abi_version].map(|abi| (abi + 2).to_string());
            return Err(mismatch("their code object versions", first, second));
        }
        if flags != inputs.flags {
            let [first, second] = [inputs.flags, flags].map(|flags| format!("{flags:#x}"));
            return Err(mismatch("their ELF flags", first, second));
        }
        Reader::read(input, bytes, header, &mut inputs).map_err(|error| error.of(input))?;
    }
    if inputs.notes.is_empty() { Err(MergeError::NoObjects) } else { Ok(inputs) }
}

fn checked_header(bytes: &[u8]) -> Result<&Header, InputError> {
    let header = elf::header(bytes)
        .filter(|header| header.e_type(LE) == ET_REL && header.e_ident.os_abi == ELFOSABI_AMDGPU_HSA)
        .ok_or(InputError::NotRelocatable)?;
    match u32::from(header.e_ident.abi_version) + 2 {
        4..=6 => Ok(header),
        version => Err(InputError::Version(version)),
    }
}

/// Whether the section of a merged object is just those of its inputs, one after another.
fn can_be_joined(format: &Format<'_>, size: u64) -> bool {
    let known_flags =
        SHF_WRITE | SHF_ALLOC | SHF_EXECINSTR | SHF_MERGE | SHF_STRINGS | SHF_LINK_ORDER | SHF_GNU_RETAIN;
    let is_known = match (format.kind, format.name) {
        (SHT_PROGBITS | SHT_NOBITS | SHT_INIT_ARRAY | SHT_FINI_ARRAY, _) if format.is_loaded() => true,
        (SHT_PROGBITS, b".comment" | b".stack_sizes" | b".GCC.command.line") => true,
        // LLVM enters the last two only to set symbols and to print comments.
        (SHT_PROGBITS, b".note.GNU-stack" | b".AMDGPU.gpr_maximums" | b".AMDGPU.csdata") => size == 0,
        (SHT_PROGBITS, name) => name.starts_with(b".debug_") && !name.ends_with(b".dwo"),
        _ => false,
    };
    is_known && known_flags.contains(format.flags)
}

/// The bytes that a relocation changes.
fn width(kind: RelocationType) -> Option<u64> {
    match kind.0 {
        0 => Some(0),
        14 => Some(2),
        1 | 2 | 4 | 6..=11 => Some(4),
        3 | 5 => Some(8),
        _ => None,
    }
}

#[derive(Clone, Copy)]
enum Role {
    Contents(SectionId),
    Group,
    Other,
}

struct Reader<'a, 'i> {
    input: usize,
    bytes: &'a [u8],
    table: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
    roles: Vec<Role>,
    first_symbol: SymbolId,
    inputs: &'i mut Inputs<'a>,
}

impl<'a, 'i> Reader<'a, 'i> {
    fn read(
        input: usize,
        bytes: &'a [u8],
        header: &'a Header,
        inputs: &'i mut Inputs<'a>,
    ) -> Result<(), InputError> {
        let table = header.sections(LE, bytes)?;
        let symbols = table.symbols(LE, bytes, SHT_SYMTAB)?;
        let (first_symbol, earlier_notes) = (inputs.symbols.next_idx(), inputs.notes.len());
        let mut reader = Self { input, bytes, table, symbols, roles: Vec::new(), first_symbol, inputs };
        for (index, section) in table.enumerate() {
            let role = reader.section(index, section)?;
            reader.roles.push(role);
        }
        if reader.inputs.notes.len() == earlier_notes {
            return Err(Damaged("it has no metadata"));
        }
        for (index, symbol) in symbols.enumerate().skip(1) {
            reader.symbol(index, symbol)?;
        }
        for (index, section) in table.enumerate() {
            reader.references(index, section)?;
        }
        if table.iter().all(|section| section.sh_type(LE) != SHT_LLVM_ADDRSIG) {
            reader.inputs.significant = None;
        }
        Ok(())
    }

    fn section(&mut self, index: SectionIndex, section: &'a RawSection) -> Result<Role, InputError> {
        match section.sh_type(LE) {
            SHT_NULL | SHT_STRTAB | SHT_SYMTAB_SHNDX | SHT_RELA | SHT_LLVM_ADDRSIG => Ok(Role::Other),
            SHT_SYMTAB if index == self.symbols.section() => Ok(Role::Other),
            SHT_GROUP => Ok(Role::Group),
            SHT_NOTE => self.notes(section).map(|()| Role::Other),
            _ => self.contents(section).map(Role::Contents),
        }
    }

    fn notes(&mut self, section: &'a RawSection) -> Result<(), InputError> {
        for note in section.notes(LE, self.bytes)?.into_iter().flatten() {
            let note = note?;
            if !elf::is_metadata(&note) {
                let (owner, kind) = (printable(note.name()), note.n_type(LE).0);
                return Err(Unsupported(format!("the note of owner '{owner}' and type {kind}")));
            }
            self.inputs.notes.push((self.input, note.desc()));
        }
        Ok(())
    }

    fn contents(&mut self, section: &'a RawSection) -> Result<SectionId, InputError> {
        let format = Format {
            name: self.table.section_name(LE, section)?,
            kind: section.sh_type(LE),
            flags: SectionFlags(section.sh_flags(LE).0 & !SHF_GROUP.0),
            entry_size: section.sh_entsize(LE),
        };
        let (name, size, align) = (format.name, section.sh_size(LE), section.sh_addralign(LE).max(1));
        if format.flags.contains(SHF_COMPRESSED) {
            return Err(Unsupported(format!("the compressed section '{}'", printable(name))));
        }
        if name.is_empty() || !can_be_joined(&format, size) {
            let (name, kind, flags) = (printable(name), format.kind.0, format.flags.0);
            return Err(Unsupported(format!("the section '{name}' of type {kind:#x} and flags {flags:#x}")));
        }
        if !align.is_power_of_two() || align > LARGEST_ALIGNMENT {
            return Err(Unsupported(format!("the alignment {align} of section '{}'", printable(name))));
        }
        if format.flags.contains(SHF_MERGE) && size.checked_rem(format.entry_size) != Some(0) {
            return Err(Damaged("a section of constants does not hold whole entries"));
        }
        Ok(self.inputs.sections.push(Section {
            input: self.input,
            format,
            align,
            size,
            data: section.data(LE, self.bytes)?,
            link: None,
            group: None,
            relocations: Vec::new(),
            is_discarded: false,
            is_apart: false,
        }))
    }

    fn role(&self, index: usize) -> Role {
        self.roles.get(index).copied().unwrap_or(Role::Other)
    }

    fn section_id(&self, index: u32) -> Result<SectionId, InputError> {
        let Role::Contents(id) = self.role(index as usize) else {
            return Err(Damaged("it refers to a section that holds neither code nor data"));
        };
        Ok(id)
    }

    fn symbol_id(&self, index: u64) -> Result<SymbolId, InputError> {
        let is_valid = (1..self.symbols.len() as u64).contains(&index);
        is_valid
            .then(|| self.first_symbol + (index as usize - 1))
            .ok_or(Damaged("it refers to a missing symbol"))
    }

    fn symbol(&mut self, index: SymbolIndex, raw: &'a Sym64<LE>) -> Result<(), InputError> {
        let name = self.symbols.symbol_name(LE, raw)?;
        let unsupported = || Unsupported(format!("the kind of the symbol '{}'", printable(name)));
        let place = match (raw.st_shndx(LE), self.symbols.symbol_section(LE, raw, index)?) {
            (SHN_UNDEF, _) => Place::Undefined,
            (SHN_ABS, _) => Place::Absolute,
            (SHN_COMMON, _) => Place::Common,
            (SHN_AMDGPU_LDS, _) => Place::Lds,
            (_, section) => match self.role(section.ok_or_else(unsupported)?.0) {
                Role::Contents(id) => Place::Section(id),
                Role::Group => Place::Group,
                Role::Other => return Err(unsupported()),
            },
        };
        let symbol = Symbol {
            input: self.input,
            name,
            binding: raw.st_bind(),
            kind: raw.st_type(),
            other: raw.st_other(),
            place,
            value: raw.st_value(LE),
            size: raw.st_size(LE),
            fate: Fate::Kept,
        };
        let is_known = match (symbol.binding, symbol.kind, place) {
            (STB_LOCAL, STT_SECTION, Place::Section(_)) => symbol.value == 0,
            (STB_LOCAL, STT_FILE, Place::Absolute) => true,
            (STB_LOCAL, STT_NOTYPE | STT_OBJECT | STT_FUNC | STT_GNU_IFUNC, _) => {
                !matches!(place, Place::Undefined | Place::Common)
            }
            (STB_GLOBAL | STB_WEAK, STT_NOTYPE | STT_OBJECT | STT_FUNC | STT_GNU_IFUNC, _) => {
                place != Place::Group && !name.is_empty()
            }
            _ => false,
        };
        if !is_known {
            return Err(unsupported());
        }
        // An alias may have a type that is larger than what is left of its section, so sizes are not checked.
        if symbol.section().is_some_and(|section| symbol.value > self.inputs.sections[section].size) {
            return Err(Damaged("a symbol lies outside its section"));
        }
        self.inputs.symbols.push(symbol);
        Ok(())
    }

    /// Reads what refers to symbols or to other sections.
    fn references(&mut self, index: SectionIndex, section: &'a RawSection) -> Result<(), InputError> {
        if let Some((relocations, _)) = section.rela(LE, self.bytes)? {
            self.relocations(self.section_id(section.sh_info(LE))?, relocations)
        } else if let Some((flags, members)) = section.group(LE, self.bytes)? {
            let members = members.iter().map(|member| member.get(LE));
            self.group(self.symbol_id(section.sh_info(LE).into())?, flags.0, members)
        } else if section.sh_type(LE) == SHT_LLVM_ADDRSIG {
            self.significant_addresses(section.data(LE, self.bytes)?)
        } else {
            if let Role::Contents(id) = self.role(index.0)
                && section.sh_flags(LE).contains(SHF_LINK_ORDER)
            {
                self.inputs.sections[id].link = Some(self.section_id(section.sh_link(LE))?);
            }
            Ok(())
        }
    }

    fn relocations(&mut self, id: SectionId, relocations: &[Rela64<LE>]) -> Result<(), InputError> {
        self.inputs.sections[id].relocations.reserve(relocations.len());
        for raw in relocations {
            let (offset, kind, symbol) = (raw.r_offset(LE), raw.r_type(LE, false), raw.r_sym(LE, false));
            let width =
                width(kind).ok_or_else(|| Unsupported(format!("the relocation of type {}", kind.0)))?;
            let target = (symbol != 0).then(|| self.symbol_id(symbol.into())).transpose()?;
            if target.is_some_and(|target| self.inputs.symbols[target].place == Place::Group) {
                return Err(Damaged("a relocation refers to a group"));
            }
            let section = &mut self.inputs.sections[id];
            if offset.saturating_add(width) > section.data.len() as u64 {
                return Err(Damaged("a relocation lies outside its section"));
            }
            section.relocations.push(Relocation { offset, kind, target, addend: raw.r_addend(LE) });
        }
        Ok(())
    }

    fn group(
        &mut self,
        signature: SymbolId,
        flags: u32,
        members: impl Iterator<Item = u32>,
    ) -> Result<(), InputError> {
        if flags & !GRP_COMDAT.0 != 0 || self.inputs.symbols[signature].name.is_empty() {
            return Err(Unsupported("a group with unknown flags or without a name".into()));
        }
        let group = self.inputs.groups.push(Group { signature, is_comdat: flags != 0, is_repeat: false });
        for member in members {
            // Relocations go wherever their section goes.
            if self.table.section(SectionIndex(member as usize))?.sh_type(LE) == SHT_RELA {
                continue;
            }
            let member = self.section_id(member)?;
            if self.inputs.sections[member].group.replace(group).is_some() {
                return Err(Damaged("a section is in two groups"));
            }
        }
        Ok(())
    }

    fn significant_addresses(&mut self, mut table: &[u8]) -> Result<(), InputError> {
        while !table.is_empty() {
            let index = leb128::read::unsigned(&mut table)
                .map_err(|_| Damaged("its table of significant addresses cannot be read"))?;
            // LLVM writes 0 for a symbol that it left out of the symbol table.
            let symbol = (index != 0).then(|| self.symbol_id(index)).transpose()?;
            if let Some(significant) = &mut self.inputs.significant {
                significant.extend(symbol);
            }
        }
        Ok(())
    }
}
