//! Finds the launches in host code.
//!
//! `k<<<...>>>()` pushes its sizes and calls a stub, which pops them and calls the runtime with the kernel's handle.
//! The optimizer may have inlined the stub.

use std::collections::BTreeMap;

use amdgpu_rs_report::gate::launches::Launch;
use amdgpu_rs_report::model::LaunchSize;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments;
use super::names::kernel_of_stub;
use super::toml::Launched;
use crate::llvm::{Block, Call, Function, Global, Instruction, Module, Opcode, Value, demangle};

/// All take a handle, two `dim3` of two words each, the arguments, and the bytes of dynamic LDS.
const LAUNCHERS: [&[u8]; 5] = [
    b"hipLaunchKernel",
    b"hipLaunchKernel_spt",
    b"hipExtLaunchKernel",
    b"hipLaunchCooperativeKernel",
    b"hipLaunchCooperativeKernel_spt",
];
/// The starts of the names of functions that take a handle and launch nothing.
const BYSTANDERS: [&[u8]; 3] = [b"__hipRegister", b"hipFunc", b"hipOccupancy"];
/// Only the evaluation of a launch's arguments lies between its push and its stub.
const MOST_BLOCKS: usize = 64;
/// Beyond so many, the sizes of one call count as not known.
const MOST_CHOICES: usize = 128;
/// TOML has no larger number. A negative size gives one.
const MOST_BYTES: u64 = i64::MAX as u64;

#[derive(Clone, Copy)]
enum Event<'m> {
    Push(Call<'m>),
    Pop,
    Stub(Function<'m>, Call<'m>),
    Runtime(Call<'m>),
}

/// The values with one choice made, in each way: that of a select, or of the way into a block. The optimizer merges
/// launches like this, and then sizes that one condition chooses belong together.
fn choose(values: [Value<'_>; 3]) -> Option<Vec<[Value<'_>; 3]>> {
    let is = |value: Value<'_>, opcode| value.as_instruction().is_some_and(|it| it.opcode() == opcode);
    if let Some(select) = values.into_iter().find(|&value| is(value, Opcode::Select)) {
        let is_alike = |value| is(value, Opcode::Select) && Value::operand(value, 0) == select.operand(0);
        return Some(
            [1, 2].map(|side| values.map(|it| if is_alike(it) { it.operand(side) } else { it })).into(),
        );
    }
    let phi = values.into_iter().find(|&value| is(value, Opcode::Phi))?.as_instruction()?;
    let coming_from = |edge| {
        values.map(|value| {
            let other =
                value.as_instruction().filter(|it| it.opcode() == Opcode::Phi && it.block() == phi.block());
            let is_edge =
                |&index: &u32| other.is_some_and(|it| it.incoming_block(index) == phi.incoming_block(edge));
            (0..other.map_or(0, |it| it.operand_count()))
                .find(is_edge)
                .map_or(value, |index| value.operand(index))
        })
    };
    Some((0..phi.operand_count()).map(coming_from).collect())
}

/// `block` is the index of the first of its two words.
fn sizes(call: Call<'_>, block: u32, lds: u32) -> Vec<LaunchSize> {
    // Another host's ABI may pass a dim3 in another way.
    if call.argument_count() <= lds as usize || !call.operand(block).ty().is_integer() {
        return vec![LaunchSize::default()];
    }
    let mut pending = vec![[block, block + 1, lds].map(|index| call.operand(index))];
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(values) = pending.pop() {
        if !seen.insert(values) {
            continue;
        }
        if let Some(choices) = (seen.len() <= MOST_CHOICES).then(|| choose(values)).flatten() {
            pending.extend(choices);
            continue;
        }
        let [xy, z, bytes] = values.map(|value| value.as_constant()?.as_u64());
        let shape = xy.zip(z).map(|(xy, z)| [xy as u32, (xy >> 32) as u32, z as u32]);
        let dynamic_lds_bytes = bytes.map(|bytes| bytes.min(MOST_BYTES));
        found.push(LaunchSize { dynamic_lds_bytes, ..shape.map(LaunchSize::as_given).unwrap_or_default() });
    }
    // Among other choices, 0 or -1 is how code marks a case in which it launches nothing.
    if found.len() > 1 {
        let is_mark = |it: &LaunchSize| {
            matches!(it.block, Some(0 | u32::MAX)) || it.dynamic_lds_bytes == Some(MOST_BYTES)
        };
        found.iter_mut().filter(|it| is_mark(it)).for_each(|it| *it = LaunchSize::default());
    }
    found
}

fn callee_name(call: Call<'_>) -> Vec<u8> {
    call.callee().name()
}

fn is_launcher(call: Call<'_>) -> bool {
    call.argument_count() > 0 && LAUNCHERS.contains(&&callee_name(call)[..])
}

struct Body<'m> {
    events: FxHashMap<Block<'m>, Vec<Event<'m>>>,
    predecessors: FxHashMap<Block<'m>, Vec<Block<'m>>>,
}

impl<'m> Body<'m> {
    fn new(function: Function<'m>, stubs: &FxHashMap<Function<'m>, String>) -> Self {
        let event = |call: Call<'m>| match call.callee().as_function()? {
            stub if stubs.contains_key(&stub) => Some(Event::Stub(stub, call)),
            other => match &other.name()[..] {
                b"__hipPushCallConfiguration" => Some(Event::Push(call)),
                b"__hipPopCallConfiguration" => Some(Event::Pop),
                _ => is_launcher(call).then_some(Event::Runtime(call)),
            },
        };
        let events = |block: Block<'m>| {
            block.instructions().filter_map(Instruction::as_call).filter_map(event).collect()
        };
        let mut predecessors: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for instruction in function.instructions() {
            instruction
                .successors()
                .for_each(|next| predecessors.entry(next).or_default().push(instruction.block()));
        }
        Body { events: function.blocks().map(|block| (block, events(block))).collect(), predecessors }
    }

    /// The event that comes last before this one, on each way to it. `None` if some way has none nearby.
    fn before(&self, block: Block<'m>, index: usize) -> Option<Vec<(Block<'m>, usize)>> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(block, index)]);
        while let Some((block, end)) = pending.pop() {
            if end > 0 {
                found.push((block, end - 1));
                continue;
            }
            for &earlier in self.predecessors.get(&block)?.iter().filter(|&&earlier| seen.insert(earlier)) {
                pending.push((earlier, self.events[&earlier].len()));
            }
            (seen.len() <= MOST_BLOCKS).then_some(())?;
        }
        Some(found)
    }

    /// What a stub, or a pop, takes off the runtime's stack.
    fn pushed(&self, block: Block<'m>, index: usize) -> Vec<LaunchSize> {
        let launch = |(block, index): (Block<'m>, usize)| match self.events[&block][index] {
            Event::Push(call) => sizes(call, 2, 4),
            _ => vec![LaunchSize::default()],
        };
        self.before(block, index)
            .map_or(vec![LaunchSize::default()], |found| found.into_iter().flat_map(launch).collect())
    }

    fn given_to(&self, call: Call<'m>, block: Block<'m>, index: usize) -> Vec<LaunchSize> {
        let is_pop = |&(block, index): &(Block<'m>, usize)| matches!(self.events[&block][index], Event::Pop);
        match self.before(block, index).filter(|found| found.iter().all(is_pop)) {
            Some(pops) => pops.into_iter().flat_map(|(block, index)| self.pushed(block, index)).collect(),
            None => sizes(call, 3, 6),
        }
    }
}

/// Whether a handle or a stub may be launched through a pointer.
fn escapes(global: Global<'_>, handle: Option<Global<'_>>) -> bool {
    let is_registration = |user: Value<'_>| user.name().windows(16).any(|part| part == b"offloading.entry");
    global.users().any(|user| match user.as_instruction().and_then(Instruction::as_call) {
        Some(call) => {
            let is_bystander = BYSTANDERS.iter().any(|start| callee_name(call).starts_with(start));
            !is_bystander && !is_launcher(call) && call.callee() != global.value()
        }
        None if user.as_global().is_some() => user.as_global() != handle,
        None => user.as_instruction().is_some() || !user.users().all(is_registration),
    })
}

/// By the kernels' symbols.
pub fn find(module: &Module<'_>) -> BTreeMap<String, Launched> {
    let stubs: FxHashMap<Function<'_>, String> =
        module.functions().filter_map(|stub| Some((stub, kernel_of_stub(&stub.name_text())?))).collect();
    let launchers = LAUNCHERS.iter().filter_map(|name| module.find_global(name)?.as_function());
    let callers =
        launchers.chain(stubs.keys().copied()).flat_map(Function::calls).map(|call| call.function());

    let mut kernels: BTreeMap<String, Launched> = BTreeMap::new();
    let mut add = |name: String, symbol: Global<'_>, sizes: Vec<LaunchSize>, arguments: BTreeMap<_, _>| {
        let kernel = kernels.entry(name).or_default();
        kernel.is_static |= symbol.linkage().is_local();
        kernel.launches.extend(sizes.into_iter().map(|size| Launch { size, arguments: arguments.clone() }));
    };
    for caller in callers.unique().filter(|caller| !stubs.contains_key(caller)) {
        let body = Body::new(caller, &stubs);
        for (&block, events) in &body.events {
            for (index, event) in events.iter().enumerate() {
                match *event {
                    Event::Stub(stub, call) => {
                        let inner = stub
                            .instructions()
                            .filter_map(Instruction::as_call)
                            .filter(|&it| is_launcher(it));
                        let constants =
                            inner.exactly_one().map(|inner| arguments::constants(module, inner, Some(call)));
                        add(
                            stubs[&stub].clone(),
                            stub.global(),
                            body.pushed(block, index),
                            constants.unwrap_or_default(),
                        );
                    }
                    Event::Runtime(call) => {
                        if let Some(handle) = call.operand(0).as_global() {
                            add(
                                handle.name_text(),
                                handle,
                                body.given_to(call, block, index),
                                arguments::constants(module, call, None),
                            );
                        }
                    }
                    Event::Push(_) | Event::Pop => {}
                }
            }
        }
    }
    let stub_of: FxHashMap<&str, Global<'_>> =
        stubs.iter().map(|(stub, name)| (&**name, stub.global())).collect();
    for (name, kernel) in &mut kernels {
        kernel.demangled = demangle(name.as_bytes());
        let handle = module.find_global(name.as_bytes());
        if handle.into_iter().chain(stub_of.get(&**name).copied()).any(|global| escapes(global, handle)) {
            kernel.launches.push(Launch::default());
        }
    }
    kernels
}
