//! Finds code objects in bundles, host files and archives, which it tells by their contents.

mod compressed;
mod host;
mod kpack;
mod offload;
mod window;

use std::io;

pub use kpack::KpackReference;
use object::ReadCache;
use object::elf::EM_AMDGPU;
use object::read::archive::ArchiveFile;
pub use window::Window;

use crate::decompress::DecompressError;
use crate::elf::printable;
use compressed::Compressed;
use host::{Holds, Host};
use offload::{BINARY_MAGIC, BUNDLE_MAGIC, Image, Wrapper};

/// An archive of host objects with bundles in offload binaries has four levels.
const DEEPEST_NESTING: u32 = 8;

#[derive(Debug, thiserror::Error)]
pub enum ContainerError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is truncated or damaged: {0} runs past the end")]
    CutShort(&'static str),
    #[error("it is truncated or damaged: {0}")]
    Object(#[from] object::Error),
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("it has {0} {1}, which this release does not know; it is damaged, or needs a newer amdgpu-rs")]
    Unknown(&'static str, u64),
    #[error("it has the compression scheme '{}', which this release does not know", .0.escape_debug())]
    UnknownScheme(String),
    #[error("it is truncated or damaged: {0} cannot be read: {1}")]
    MessagePack(&'static str, rmp_serde::decode::Error),
    #[error("{0}")]
    Decompress(#[from] DecompressError),
    #[error("member '{0}': {1}")]
    InMember(String, Box<ContainerError>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    CodeObject,
    Host(Host),
    Archive,
    Kpack,
    Bundle,
    CompressedBundle,
    OffloadBinary,
    /// LLVM bitcode or SPIR-V.
    Bitcode,
    Aks2,
}

impl Format {
    fn of(window: Window<'_>) -> io::Result<Option<Self>> {
        const MAGICS: [(&[u8], Format); 11] = [
            (b"\x7fELF", Format::Host(Host::Elf)),
            (kpack::MAGIC, Format::Kpack),
            (b"AKS2", Format::Aks2),
            (b"!<arch>\n", Format::Archive),
            (b"!<thin>\n", Format::Archive),
            (BUNDLE_MAGIC, Format::Bundle),
            (compressed::MAGIC, Format::CompressedBundle),
            (BINARY_MAGIC, Format::OffloadBinary),
            (b"BC\xc0\xde", Format::Bitcode),
            (b"\xde\xc0\x17\x0b", Format::Bitcode),
            (b"\x03\x02\x23\x07", Format::Bitcode),
        ];
        let head = window.head(BUNDLE_MAGIC.len() as u64)?;
        let format = MAGICS.into_iter().find(|(magic, _)| head.starts_with(magic)).map(|found| found.1);
        let is_amdgpu = head.get(18..20) == Some(&EM_AMDGPU.0.to_le_bytes());
        Ok(match format {
            Some(Format::Host(_)) if is_amdgpu => Some(Format::CodeObject),
            _ => format.or_else(|| Host::windows(window, &head).map(Format::Host)),
        })
    }
}

#[derive(Clone, Copy, Debug)]
enum Contents<'a> {
    CodeObject(Window<'a>),
    Compressed(Compressed<'a>),
    Unread(Unread),
}

/// A part of a file that can be read apart from the others.
#[derive(Clone, Debug)]
pub struct Piece<'a> {
    /// The archive's member that holds it.
    pub member: Option<String>,
    contents: Contents<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum GpuCode<'a> {
    Object(Window<'a>),
    Unread(Unread),
}

/// GPU code that gives no figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    /// LLVM bitcode or SPIR-V, in a wrapper for GPU code.
    Bitcode,
    /// The same on its own, which may be for any target.
    LooseBitcode,
    /// A section whose bytes were taken out, with no word of where they went.
    Emptied,
    /// AOTriton's archive.
    Aks2,
}

#[derive(Debug, Default)]
pub struct Found<'a> {
    pub pieces: Vec<Piece<'a>>,
    /// A thin archive's members, as paths from its folder.
    pub elsewhere: Vec<Vec<u8>>,
    pub kpack_references: Vec<KpackReference>,
    pub kind: FileKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileKind {
    CodeObject,
    /// A host's library or program.
    Linked,
    Kpack,
    #[default]
    Other,
}

impl Piece<'_> {
    /// The bytes that it takes in its file.
    pub fn size(&self) -> u64 {
        match self.contents {
            Contents::CodeObject(window) => window.size(),
            Contents::Compressed(bundle) => bundle.size(),
            Contents::Unread(_) => 0,
        }
    }

    /// Calls `read` for each piece of GPU code in it.
    pub fn read<T>(&self, mut read: impl FnMut(GpuCode<'_>) -> T) -> Result<Vec<T>, ContainerError> {
        let mut plain = |contents: Contents<'_>| match contents {
            Contents::CodeObject(window) => Ok(read(GpuCode::Object(window))),
            Contents::Unread(why) => Ok(read(GpuCode::Unread(why))),
            // Nesting would multiply the limit on decompression.
            Contents::Compressed(_) => Err(ContainerError::Damaged("a compressed bundle holds another")),
        };
        let Contents::Compressed(bundle) = self.contents else { return Ok(vec![plain(self.contents)?]) };
        let bytes = bundle.expand()?;
        let found = find(Window::of_bytes(&bytes))?;
        let found = found.filter(|found| found.kind != FileKind::Linked);
        let found = found.ok_or(ContainerError::Damaged("its compressed data is no GPU code"))?;
        found.pieces.iter().map(|piece| plain(piece.contents)).collect()
    }
}

/// `None` if the file has none of the formats that hold GPU code.
pub fn find(file: Window<'_>) -> Result<Option<Found<'_>>, ContainerError> {
    let mut search = Search { found: Found::default(), member: None };
    Ok(search.visit(file, 0)?.then_some(search.found))
}

struct Search<'a> {
    found: Found<'a>,
    member: Option<String>,
}

/// Parts that overlap would let a small file ask for any amount of work.
fn require_apart<'a>(parts: impl Iterator<Item = Window<'a>>, whole: u64) -> Result<(), ContainerError> {
    let sum = parts.fold(0, |sum: u64, part| sum.saturating_add(part.size()));
    if sum <= whole { Ok(()) } else { Err(ContainerError::Damaged("its parts overlap")) }
}

fn skip_padding(mut window: Window<'_>) -> io::Result<Window<'_>> {
    loop {
        let head = window.head(4096)?;
        match head.iter().position(|&byte| byte != 0) {
            None if !head.is_empty() => window = window.after(head.len() as u64),
            first => return Ok(window.after(first.unwrap_or(0) as u64)),
        }
    }
}

impl<'a> Search<'a> {
    fn add(&mut self, contents: Contents<'a>) {
        self.found.pieces.push(Piece { member: self.member.clone(), contents });
    }

    /// Returns whether the format is known.
    fn visit(&mut self, window: Window<'a>, depth: u32) -> Result<bool, ContainerError> {
        if depth > DEEPEST_NESTING {
            return Err(ContainerError::Damaged("its containers are nested too deeply"));
        }
        let Some(format) = Format::of(window)? else { return Ok(false) };
        let mut kind = FileKind::Other;
        match format {
            Format::CodeObject => {
                kind = FileKind::CodeObject;
                self.add(Contents::CodeObject(window));
            }
            Format::Bitcode => self.add(Contents::Unread(Unread::LooseBitcode)),
            Format::Aks2 => self.add(Contents::Unread(Unread::Aks2)),
            Format::Host(host) => kind = self.host_file(host, window, depth + 1)?,
            Format::Archive => self.archive(window, depth + 1)?,
            Format::Kpack => {
                kind = FileKind::Kpack;
                self.kpack(window, depth + 1)?;
            }
            Format::Bundle | Format::CompressedBundle | Format::OffloadBinary => {
                self.wrappers(window, depth + 1)?
            }
        }
        // The outermost is the last to get here.
        self.found.kind = kind;
        Ok(true)
    }

    /// A linker puts the wrappers of all its inputs into one section, with zeros between them.
    fn wrappers(&mut self, mut rest: Window<'a>, depth: u32) -> Result<(), ContainerError> {
        loop {
            rest = skip_padding(rest)?;
            let size = match Format::of(rest)? {
                Some(Format::Bundle) => self.images(offload::bundle(rest)?, depth)?,
                Some(Format::OffloadBinary) => self.images(offload::binary(rest)?, depth)?,
                Some(Format::CompressedBundle) => {
                    let (bundle, size) = Compressed::parse(rest)?;
                    self.add(Contents::Compressed(bundle));
                    size
                }
                _ if rest.size() == 0 => return Ok(()),
                _ => return Err(ContainerError::Damaged("other data stands where a bundle should start")),
            };
            rest = rest.after(size);
        }
    }

    fn images(&mut self, wrapper: Wrapper<'a>, depth: u32) -> Result<u64, ContainerError> {
        require_apart(wrapper.images.iter().map(|image| image.contents), wrapper.size)?;
        wrapper.images.into_iter().try_for_each(|image| self.image(image, depth))?;
        Ok(wrapper.size)
    }

    fn image(&mut self, image: Image<'a>, depth: u32) -> Result<(), ContainerError> {
        match Format::of(image.contents)? {
            None | Some(Format::Host(_)) if image.is_for_amdgpu => {
                Err(ContainerError::Damaged("an entry for an AMD GPU is neither a code object nor bitcode"))
            }
            Some(Format::Bitcode) => {
                self.add(Contents::Unread(Unread::Bitcode));
                Ok(())
            }
            _ => self.visit(image.contents, depth).map(drop),
        }
    }

    fn host_file(&mut self, host: Host, window: Window<'a>, depth: u32) -> Result<FileKind, ContainerError> {
        let file = host.read(window)?;
        require_apart(file.sections.iter().map(|section| section.1), window.size())?;
        // Packing may leave scraps of the bundles behind.
        let is_packed = file.sections.iter().any(|section| section.0 == Holds::KpackReference);
        if file.is_emptied && !is_packed {
            self.add(Contents::Unread(Unread::Emptied));
        }
        for (holds, contents) in file.sections {
            match holds {
                Holds::KpackReference => self.found.kpack_references.push(KpackReference::parse(contents)?),
                _ if is_packed => {}
                Holds::Image => self.image(Image { contents, is_for_amdgpu: true }, depth)?,
                Holds::Wrappers => self.wrappers(contents, depth)?,
            }
        }
        Ok(if file.is_linked { FileKind::Linked } else { FileKind::Other })
    }

    fn kpack(&mut self, window: Window<'a>, depth: u32) -> Result<(), ContainerError> {
        let (members, outer) = (kpack::members(window)?, self.member.clone());
        require_apart(members.iter().map(|member| member.stored), window.size())?;
        for kpack::Member { name, stored, compressed } in members {
            self.member = Some(name.clone());
            match compressed {
                Some(frame) => self.add(Contents::Compressed(frame)),
                None => (self.image(Image { contents: stored, is_for_amdgpu: true }, depth))
                    .map_err(|cause| ContainerError::InMember(printable(name.as_bytes()), Box::new(cause)))?,
            }
        }
        self.member = outer;
        Ok(())
    }

    fn archive(&mut self, window: Window<'a>, depth: u32) -> Result<(), ContainerError> {
        let file = &ReadCache::new(window.reader());
        let (archive, outer) = (ArchiveFile::parse(file)?, self.member.clone());
        for member in archive.members() {
            let member = member?;
            if member.is_thin() {
                self.found.elsewhere.push(member.name().to_vec());
                continue;
            }
            self.member = Some(String::from_utf8_lossy(member.name()).into_owned());
            let (offset, size) = member.file_range();
            let visited = window.part(offset, size, "it").and_then(|contents| self.visit(contents, depth));
            visited.map_err(|cause| ContainerError::InMember(printable(member.name()), Box::new(cause)))?;
        }
        // An archive that is cut between two members shows it only in its index.
        for symbol in archive.symbols()?.into_iter().flatten() {
            window.part(symbol?.offset().0, 1, "a member that its index lists")?;
        }
        self.member = outer;
        Ok(())
    }
}
