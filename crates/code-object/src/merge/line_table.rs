//! Finds the files' MD5s in DWARF 5 line tables. DWARF libraries give their values, but not their places.

const DW_LNCT_MD5: u64 = 5;
const DW_FORM_DATA16: u64 = 0x1e;

fn fixed(rest: &mut &[u8], bytes: usize) -> Option<u64> {
    Some(rest.split_off(..bytes)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

fn variable(rest: &mut &[u8]) -> Option<u64> {
    leb128::read::unsigned(rest).ok()
}

fn skip(rest: &mut &[u8], form: u64, offset_size: usize) -> Option<()> {
    let bytes = match form {
        0x08 => rest.iter().position(|&byte| byte == 0)? + 1, // string
        0x09 => variable(rest)?.try_into().ok()?,             // block
        0x0f => variable(rest).map(|_| 0)?,                   // udata
        0x0e | 0x1f => offset_size,                           // strp, line_strp
        0x0b => 1,
        0x05 => 2,
        0x06 => 4,
        0x07 => 8,
        DW_FORM_DATA16 => 16,
        _ => return None,
    };
    rest.split_off(..bytes).map(|_| ())
}

/// The offsets of the MD5s in a `.debug_line` section, or `None` if it cannot be read.
pub fn checksum_offsets(section: &[u8]) -> Option<Vec<usize>> {
    let (mut rest, mut offsets) = (section, Vec::new());
    while !rest.is_empty() {
        let (length, offset_size) = match fixed(&mut rest, 4)? {
            0xffff_ffff => (fixed(&mut rest, 8)?, 8),
            length => (length, 4),
        };
        let mut table = rest.split_off(..usize::try_from(length).ok()?)?;
        match fixed(&mut table, 2)? {
            2..=4 => continue,
            5 => {}
            _ => return None,
        }
        // The sizes of addresses and segments, the header's length, and five fields about the program.
        table.split_off(..2 + offset_size + 5)?;
        let opcodes = fixed(&mut table, 1)?.checked_sub(1)?;
        table.split_off(..opcodes as usize)?;
        // Folders, then files.
        for _ in 0..2 {
            let columns =
                (0..fixed(&mut table, 1)?).map(|_| Some((variable(&mut table)?, variable(&mut table)?)));
            let columns: Vec<_> = columns.collect::<Option<_>>()?;
            let rows = variable(&mut table)?;
            for _ in (0..rows).take_while(|_| !columns.is_empty()) {
                for &(content, form) in &columns {
                    if content == DW_LNCT_MD5 {
                        offsets.push(
                            (form == DW_FORM_DATA16).then_some(section.len() - rest.len() - table.len())?,
                        );
                    }
                    skip(&mut table, form, offset_size)?;
                }
            }
        }
    }
    Some(offsets)
}
