//! Sums up each definition: how much work it is, and digests by which to tell it from others.
//!
//! No key rests on these. They place kernels in packs, and explain misses.

use std::hash::{Hash, Hasher};

use amdgpu_rs_cache::Key;
use amdgpu_rs_core::model::symbol_graph::SymbolId;
use amdgpu_rs_core::plan::cut::{Body, Inlining};
use index_vec::IndexVec;
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::names::stem;
use crate::llvm::{Block, Constant, Function, GlobalVar, Instruction, MetadataKind, Module, Opcode, Value};
use crate::passes::read;
use crate::passes::symbols::Symbols;

pub const BLOCK_SIZES: &str = "amdgpu-flat-work-group-size";
/// Writing and reading so many bytes of a table takes about as long as compiling an instruction.
const BYTES_PER_WORK: u64 = 1024;
/// A loop with more is unrolled only in part.
const MOST_TRIPS: u64 = 1024;
const PARTIAL_COPIES: u64 = 8;
/// The inliner expects no larger variable to fit into registers.
const LARGEST_LOCAL: u64 = 256;
/// Nested loops are not unrolled beyond about this, and sums of it cannot overflow.
const MOST_WORK: u64 = 1 << 20;

/// The least and the most threads in a block that runs the function, if it says.
pub fn block_sizes(function: Function<'_>) -> Option<(u32, u32)> {
    let (least, most) = function.string_attribute(BLOCK_SIZES)?.split_once(',')?;
    Some((least.trim().parse().ok()?, most.trim().parse().ok()?))
}

/// Without what clang appends for `-fgpu-rdc`, and without any numbers if some count lambdas.
fn stable_name(name: &[u8]) -> u64 {
    let is_numbered = [b"Ul", b"$_"].iter().any(|mark| memmem::find(name, *mark).is_some());
    let ends = [&b".intern."[..], b".static."].into_iter().filter_map(|mark| memmem::find(name, mark));
    let mut name = stem(&name[..ends.min().unwrap_or(name.len())]).to_vec();
    name.retain(|byte| !(is_numbered && byte.is_ascii_digit()));
    u64::from_le_bytes(*Key::of(&name).0.first_chunk().expect("a key is longer"))
}

/// The front end keeps every variable in a slot, and the first passes remove all that serves those.
fn is_scaffolding(instruction: Instruction<'_>) -> bool {
    let is_slot = |pointer: Value<'_>| {
        let is_cast = pointer.operation() == Some(Opcode::PointerCast);
        (if is_cast { pointer.operand(0) } else { pointer }).operation() == Some(Opcode::Alloca)
    };
    match instruction.opcode() {
        Opcode::Alloca | Opcode::PointerCast => true,
        Opcode::Branch => instruction.operand_count() < 2,
        Opcode::Call => {
            let is_intrinsic = instruction.operands().next_back().and_then(Value::as_function);
            is_intrinsic.is_some_and(Function::is_intrinsic) && instruction.operands().any(is_slot)
        }
        _ => instruction.address_operand().is_some_and(|index| is_slot(instruction.operand(index))),
    }
}

/// How many copies the optimizer makes of the loop that this branch closes, if a pragma asks for them.
fn unrolled_copies(back_edge: Instruction<'_>, header: Block<'_>, loop_kind: MetadataKind) -> Option<u64> {
    let mut hints =
        back_edge.attachment(loop_kind)?.operands().filter_map(|hint| Some(hint?.operands().next()??.text()));
    hints.find(|hint| hint.starts_with(b"llvm.loop.unroll.") && !hint.ends_with(b"disable"))?;
    let test = header.last().condition().filter(|test| test.operation() == Some(Opcode::IntCompare));
    let trips = test.and_then(|test| test.operand(1).as_u64());
    Some(trips.filter(|trips| (1..=MOST_TRIPS).contains(trips)).unwrap_or(PARTIAL_COPIES))
}

pub struct Bodies {
    pub all: IndexVec<SymbolId, Body>,
    /// A digest of each function's places in the source.
    pub lines: IndexVec<SymbolId, u64>,
}

struct Reader<'a, 'm> {
    module: &'a Module<'m>,
    symbols: &'a Symbols<'m>,
    loop_kind: MetadataKind,
    names: IndexVec<SymbolId, u64>,
    constants: FxHashMap<Constant<'m>, u64>,
    /// Of the function that is being read.
    positions: FxHashMap<Value<'m>, usize>,
}

impl<'m> Reader<'_, 'm> {
    fn constant(&mut self, whole: Constant<'m>) -> u64 {
        *self.constants.entry(whole).or_insert_with(|| {
            let (mut digest, mut pending, mut seen) =
                (FxHasher::default(), vec![whole], FxHashSet::default());
            while let Some(constant) = pending.pop() {
                if let Some(global) = constant.as_global() {
                    self.names[self.symbols.id(global)].hash(&mut digest);
                } else if constant.operand_count() == 0 {
                    (constant.as_u64(), constant.as_f64().map(f64::to_bits), constant.packed_data())
                        .hash(&mut digest);
                } else if seen.insert(constant) {
                    pending.extend(constant.parts());
                }
            }
            digest.finish()
        })
    }

    fn variable(&mut self, variable: GlobalVar<'m>, contents: Constant<'m>) -> Body {
        let (size, mut digest) = (self.module.size_of(variable.value_type()), FxHasher::default());
        (size, self.constant(contents)).hash(&mut digest);
        let is_written_out = !contents.is_null() && !contents.is_undefined();
        let work = size.filter(|_| is_written_out).unwrap_or(0) / BYTES_PER_WORK;
        Body { work, digest: digest.finish(), ..Body::default() }
    }

    fn operand(&mut self, operand: Value<'m>) -> u64 {
        match (self.positions.get(&operand), operand.as_constant()) {
            (Some(&position), _) => position as u64,
            (_, Some(constant)) => self.constant(constant),
            _ if operand.is_inline_asm() => stable_name(operand.assembly()),
            _ => 0,
        }
    }

    fn is_small_local(&self, argument: Value<'m>) -> bool {
        let ty = read::bases(argument).last().and_then(|base| base.as_instruction()?.allocated_type());
        ty.and_then(|ty| self.module.size_of(ty)).is_some_and(|size| size <= LARGEST_LOCAL)
    }

    /// Also returns the digest of its lines.
    fn function(&mut self, function: Function<'m>, optimizes: bool) -> (Body, u64) {
        let has = |name: &str| function.has_attribute(name);
        let inlining = match () {
            () if has("alwaysinline") => Inlining::Always,
            () if has("noinline") || !optimizes => Inlining::Never,
            () => Inlining::ByCost,
        };
        let mut body = Body { inlining, is_unsure: has("optsize") || has("cold"), ..Body::default() };
        let (mut digest, mut lines) = (FxHasher::default(), FxHasher::default());
        let mut work_before = FxHashMap::default();
        (inlining as u8, block_sizes(function), function.string_attribute("amdgpu-waves-per-eu"))
            .hash(&mut digest);
        body.has_pointer_parameter =
            function.parameters().any(|parameter| parameter.ty().address_space().is_some());
        body.gets_local = body.has_pointer_parameter
            && function.calls().any(|call| call.operands().any(|argument| self.is_small_local(argument)));
        function.source_line().hash(&mut lines);
        self.positions.clear();
        self.positions.extend(function.parameters().zip(1..));
        let keeps_slots = !optimizes || has("optnone");
        for block in function.blocks() {
            work_before.insert(block, body.work);
            for instruction in block.instructions() {
                body.work += u64::from(keeps_slots || !is_scaffolding(instruction));
                let traits = instruction.traits();
                traits.operation.hash(&mut digest);
                traits.line_and_column.hash(&mut lines);
                instruction.operands().for_each(|operand| self.operand(operand).hash(&mut digest));
                self.positions.insert(instruction.value(), self.positions.len() + 1);
            }
            for (header, before) in
                block.last().successors().filter_map(|next| Some((next, *work_before.get(&next)?)))
            {
                let copies = unrolled_copies(block.last(), header, self.loop_kind).filter(|_| !keeps_slots);
                let unrolled = before + copies.unwrap_or(1) * (body.work - before);
                (body.work, body.is_unsure) = (body.work.max(unrolled.min(MOST_WORK)), true);
            }
        }
        (Body { digest: digest.finish(), ..body }, lines.finish())
    }
}

pub fn read<'m>(module: &Module<'m>, symbols: &Symbols<'m>, optimizes: bool) -> Bodies {
    let names = symbols.globals.iter().map(|global| stable_name(&global.name())).collect();
    let mut reader = Reader {
        module,
        symbols,
        loop_kind: module.metadata_kind("llvm.loop"),
        names,
        constants: FxHashMap::default(),
        positions: FxHashMap::default(),
    };
    let read = |id: SymbolId| {
        let global = symbols.globals[id];
        let contents = global.as_variable().and_then(|variable| Some((variable, variable.initializer()?)));
        let (body, lines) = match (global.as_function().filter(|_| !global.is_declaration()), contents) {
            (Some(function), _) => reader.function(function, optimizes),
            (_, Some((variable, contents))) => (reader.variable(variable, contents), 0),
            _ => Default::default(),
        };
        (Body { name: reader.names[id], ..body }, lines)
    };
    let (all, lines) = symbols.globals.indices().map(read).unzip();
    Bodies { all, lines }
}
