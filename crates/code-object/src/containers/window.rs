//! A range of a file or of memory. A library of gigabytes is read only where it is of interest.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use super::ContainerError;

#[derive(Clone, Copy, Debug)]
enum Backing<'a> {
    File(&'a File),
    Memory(&'a [u8]),
}

#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    backing: Backing<'a>,
    start: u64,
    size: u64,
}

impl<'a> Window<'a> {
    pub fn of_file(file: &'a File) -> io::Result<Self> {
        Ok(Window { backing: Backing::File(file), start: 0, size: file.metadata()?.len() })
    }

    pub fn of_bytes(bytes: &'a [u8]) -> Self {
        Window { backing: Backing::Memory(bytes), start: 0, size: bytes.len() as u64 }
    }

    pub fn size(self) -> u64 {
        self.size
    }

    /// `what` names the range, in case that it does not lie within this one.
    pub(super) fn part(self, offset: u64, size: u64, what: &'static str) -> Result<Self, ContainerError> {
        match offset.checked_add(size) {
            Some(end) if end <= self.size => Ok(Window { start: self.start + offset, size, ..self }),
            _ => Err(ContainerError::CutShort(what)),
        }
    }

    pub(super) fn after(self, offset: u64) -> Self {
        let offset = offset.min(self.size);
        Window { start: self.start + offset, size: self.size - offset, ..self }
    }

    /// The first bytes, or all if there are fewer.
    pub fn head(self, most: u64) -> io::Result<Vec<u8>> {
        let (mut bytes, size) = (Vec::new(), self.size.min(most) as usize);
        bytes.try_reserve_exact(size)?;
        bytes.resize(size, 0);
        self.reader().read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Little-endian numbers of these widths, one after the other.
    pub(super) fn numbers<const N: usize>(
        self,
        offset: u64,
        widths: [usize; N],
        what: &'static str,
    ) -> Result<[u64; N], ContainerError> {
        let bytes = self.part(offset, widths.iter().sum::<usize>() as u64, what)?.head(u64::MAX)?;
        let mut bytes = bytes.into_iter();
        Ok(widths.map(|width| (0..width).zip(&mut bytes).map(|(at, byte)| u64::from(byte) << (8 * at)).sum()))
    }

    pub fn reader(self) -> Reader<'a> {
        Reader { window: self, position: 0, allowance: self.size.saturating_mul(4).saturating_add(1 << 20) }
    }
}

#[derive(Debug)]
pub struct Reader<'a> {
    window: Window<'a>,
    position: u64,
    /// Keeps sections that overlap from making a small file fill the memory.
    allowance: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Window { backing, start, size } = self.window.after(self.position);
        let wanted = size.min(buffer.len() as u64) as usize;
        let count = match backing {
            Backing::File(file) => file.read_at(&mut buffer[..wanted], start)?,
            Backing::Memory(bytes) => (&bytes[start as usize..]).read(&mut buffer[..wanted])?,
        };
        self.allowance =
            self.allowance.checked_sub(count as u64).ok_or_else(|| io::Error::other("its parts overlap"))?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.window.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
