//! The instructions of a code object, as `llvm-objdump` prints them. Each is decoded when it first runs.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;

use super::{Handler, decode};
use crate::fault::{Result, ensure, fault};
use crate::state::Machine;
use crate::state::memory::IMAGE;

struct Instruction {
    text: String,
    size: u64,
    /// An index, as local functions may share a name.
    function: usize,
    handler: Option<Handler>,
}

#[derive(Default)]
pub struct Listing {
    instructions: HashMap<u64, Instruction>,
    functions: Vec<(u64, String)>,
}

impl Listing {
    pub fn disassemble(path: &Path, objdump: &Path) -> Result<Self> {
        let output = Command::new(objdump).arg("--disassemble").arg(Path::new(".").join(path)).output();
        let output = output.map_err(|error| fault!(Refused, "cannot run {}: {error}", objdump.display()))?;
        ensure!(
            output.status.success(),
            Refused,
            "cannot disassemble: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let mut listing = Self::default();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            listing.add(line);
        }
        Ok(listing)
    }

    /// Takes `ADDRESS <NAME>:` and `\tTEXT // ADDRESS: WORDS`. A jump to any other line faults.
    fn add(&mut self, line: &str) -> Option<()> {
        let address = |hex| u64::from_str_radix(hex, 16).ok()?.checked_add(IMAGE);
        if let Some(line) = line.strip_prefix('\t') {
            let (text, comment) = line.split_once("// ")?;
            let (at, words) = comment.split_once(": ")?;
            let is_word =
                |word: &&str| word.len() == 8 && word.bytes().all(|digit| digit.is_ascii_hexdigit());
            let size = 4 * words.split(' ').take_while(is_word).count() as u64;
            let function = self.functions.len().checked_sub(1)?;
            self.instructions.insert(
                address(at)?,
                Instruction { text: text.trim().into(), size, function, handler: None },
            );
        } else {
            let (at, name) = line.strip_suffix(">:")?.split_once(" <")?;
            self.functions.push((address(at)?, name.into()));
        }
        Some(())
    }

    /// Runs the wave's next instruction. After a fault, `pc` is the instruction to blame.
    pub fn step(&mut self, machine: &mut Machine<'_>) -> Result<()> {
        let pc = machine.wave.next;
        let instruction = self
            .instructions
            .get_mut(&pc)
            .ok_or_else(|| fault!(MemoryBounds, "no instruction is at {pc:#x}"))?;
        (machine.wave.pc, machine.wave.next) = (pc, pc + instruction.size);
        match &mut instruction.handler {
            Some(handler) => handler(machine),
            empty => empty.insert(decode(&instruction.text)?)(machine),
        }
    }

    pub fn text(&self, pc: u64) -> &str {
        self.instructions.get(&pc).map_or("", |instruction| &instruction.text)
    }

    pub fn describe(&self, pc: u64) -> String {
        let Some(instruction) = self.instructions.get(&pc) else { return format!("{pc:#x}") };
        let (start, name) = &self.functions[instruction.function];
        format!("`{}` at {name}+{:#x}", instruction.text, pc - start)
    }

    pub fn executed_opcodes(&self) -> BTreeSet<&str> {
        let executed = self.instructions.values().filter(|instruction| instruction.handler.is_some());
        executed.filter_map(|instruction| instruction.text.split(' ').next()).collect()
    }
}
