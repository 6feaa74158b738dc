//! Makes one metadata note of the inputs' notes.

use rustc_hash::FxHashMap;

use super::error::InputError::{Damaged, Unsupported};
use super::message_pack::{Encoder, Value};
use super::model::*;
use super::{InputError, MergeError};
use crate::elf::{NOTE_OWNER, NT_AMDGPU_METADATA, printable, unescaped};

const KERNELS: &[u8] = b"amdhsa.kernels";
const PRINTF: &[u8] = b"amdhsa.printf";
const TARGET: &[u8] = b"amdhsa.target";
const VERSION: &[u8] = b"amdhsa.version";

pub const UNREADABLE: InputError = Damaged("its metadata cannot be read");

struct Kernel<'a> {
    input: usize,
    descriptor: &'a [u8],
    encoded: &'a [u8],
}

struct Note<'a> {
    kernels: Vec<Kernel<'a>>,
    printf: Vec<&'a [u8]>,
    target: &'a [u8],
    version: Value<'a>,
}

fn read_kernel(input: usize, kernel: Value<'_>) -> Option<Kernel<'_>> {
    let (_, symbol) = kernel.fields()?.into_iter().find(|(key, _)| *key == b".symbol")?;
    Some(Kernel { input, descriptor: unescaped(symbol.string()?), encoded: kernel.0 })
}

fn read(input: usize, mut bytes: &[u8]) -> Result<Note<'_>, InputError> {
    let fields =
        Value::take(&mut bytes).filter(|_| bytes.is_empty()).and_then(Value::fields).ok_or(UNREADABLE)?;
    let (mut kernels, mut printf, mut target, mut version) = (None, None, None, None);
    for (key, value) in fields {
        let field = match key {
            KERNELS => &mut kernels,
            PRINTF => &mut printf,
            TARGET => &mut target,
            VERSION => &mut version,
            _ => return Err(Unsupported(format!("the metadata field '{}'", printable(key)))),
        };
        if field.replace(value).is_some() {
            return Err(UNREADABLE);
        }
    }
    let note = || {
        let (kernels, printf) = (kernels?.items()?, printf.map_or(Some(Vec::new()), Value::items)?);
        Some(Note {
            kernels: kernels.into_iter().map(|kernel| read_kernel(input, kernel)).collect::<Option<_>>()?,
            printf: printf.into_iter().map(Value::string).collect::<Option<_>>()?,
            target: target?.string()?,
            version: version?,
        })
    };
    note().ok_or(UNREADABLE)
}

/// OpenCL's formats start with a number. HIP's all have the number 0, and go by the hash before a comma.
fn printf_id(format: &[u8]) -> &[u8] {
    let end = if format.starts_with(b"0:0:") { b',' } else { b':' };
    format.split(|&byte| byte == end).next().unwrap_or(format)
}

fn distinct_formats<'a>(notes: &[Note<'a>]) -> Result<Vec<&'a [u8]>, MergeError> {
    let (mut by_id, mut formats) = (FxHashMap::default(), Vec::new());
    for &format in notes.iter().flat_map(|note| &note.printf) {
        match by_id.insert(printf_id(format), format) {
            None => formats.push(format),
            Some(same) if same == format => {}
            Some(other) => return Err(MergeError::PrintfConflict(printable(other), printable(format))),
        }
    }
    Ok(formats)
}

/// Leaves out the kernels that were dropped, and those that lost to another of their name.
fn remaining_kernels<'n>(inputs: &Inputs<'_>, notes: &'n [Note<'_>]) -> Result<Vec<&'n [u8]>, MergeError> {
    let gone = inputs.symbols.iter().filter(|symbol| symbol.fate != Fate::Kept && symbol.section().is_some());
    let gone: FxHashMap<_, _> = gone.map(|symbol| ((symbol.input, symbol.name), symbol.fate)).collect();
    let kernels = || notes.iter().flat_map(|note| &note.kernels);
    let all: FxHashMap<_, _> = kernels().map(|k| ((k.input, k.descriptor), &k.encoded)).collect();
    let mut remaining = Vec::new();
    for Kernel { input, descriptor, encoded } in kernels() {
        match gone.get(&(*input, *descriptor)) {
            None => remaining.push(*encoded),
            // Each has the registers for its own unit's functions: the constructors' kernel is such a one.
            Some(&Fate::ResolvedTo(winner)) => {
                let first = inputs.symbols[winner].input;
                if all.get(&(first, *descriptor)) != Some(&encoded) {
                    let name = printable(descriptor.strip_suffix(b".kd").unwrap_or(descriptor));
                    return Err(MergeError::KernelsDiffer { name, first, second: *input });
                }
            }
            Some(_) => {}
        }
    }
    Ok(remaining)
}

/// The contents of the `.note` section.
pub fn merge(inputs: &Inputs<'_>) -> Result<Vec<u8>, MergeError> {
    let mut notes: Vec<Note<'_>> = Vec::new();
    for &(input, bytes) in &inputs.notes {
        let note = read(input, bytes).map_err(|error| error.of(input))?;
        let first = notes.first().unwrap_or(&note);
        for (what, first, second) in [
            ("their targets", first.target, note.target),
            ("the versions of their metadata", first.version.0, note.version.0),
        ] {
            if first != second {
                return Err(MergeError::Mismatch {
                    input,
                    what,
                    first: printable(first),
                    second: printable(second),
                });
            }
        }
        notes.push(note);
    }
    let first = notes.first().ok_or(MergeError::NoObjects)?;
    let (kernels, formats) = (remaining_kernels(inputs, &notes)?, distinct_formats(&notes)?);

    // Keys are sorted, as LLVM's are.
    let mut encoder = Encoder::default();
    encoder.map(3 + usize::from(!formats.is_empty()));
    encoder.string(KERNELS);
    encoder.array(kernels.len());
    kernels.iter().for_each(|kernel| encoder.encoded(kernel));
    if !formats.is_empty() {
        encoder.string(PRINTF);
        encoder.array(formats.len());
        formats.iter().for_each(|format| encoder.string(format));
    }
    encoder.string(TARGET);
    encoder.string(first.target);
    encoder.string(VERSION);
    encoder.encoded(first.version.0);
    let contents = encoder.finish();

    let size = u32::try_from(contents.len()).map_err(|_| MergeError::TooLarge("metadata".into()))?;
    let mut note = [NOTE_OWNER.len() as u32 + 1, size, NT_AMDGPU_METADATA.0].map(u32::to_le_bytes).concat();
    for part in [&[NOTE_OWNER, b"\0"].concat(), &contents] {
        note.extend(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    Ok(note)
}
