//! Code generation for a scratch module, and what each function's machine code turned out to use.

use std::ffi::{c_int, c_void};

use llvm_sys::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory_instructions::{self, MemoryInstruction};
use super::subtarget::feature_list;
use super::sys::Text;
use super::vector_code::{self, LocatedCode};
use super::{Frame, Function, Host, Module, Scratch, StackSlot, Standalone, Value, command_line, tool};

unsafe extern "C" {
    fn amdgpu_rs_compile(module: LLVMModuleRef, machine: *mut c_void, level: c_int, listener: Listener);
    fn amdgpu_rs_compile_standalone(
        module: LLVMModuleRef,
        machine: *mut c_void,
        with_probes: bool,
        listener: Listener,
    );
    fn amdgpu_rs_parse_scratch(text: Text<'_>) -> LLVMModuleRef;
    fn amdgpu_rs_replace_body_with_unreachable(function: LLVMValueRef);
}

/// The twin of `Event` in shim/codegen.cpp. Each comes with a value, a text and a number.
#[derive(Clone, Copy)]
#[repr(u32)]
#[expect(dead_code, reason = "only the shim makes these")]
enum Event {
    /// The message.
    Error,
    /// A function that nothing refers to.
    Dropped,
    /// The name of the target machine's processor, and those of its features.
    MachineCpu,
    MachineFeatures,
    /// The name of a pass that a probe had to precede, and that the pipeline lacks.
    MissingAnchor,
    /// A function whose instructions are selected, and the bytes of its arguments on the stack.
    Selected,
    /// An alloca of that function, and its bytes.
    Slot,
    /// That function, and the bytes of a stack object that was made while its instructions were selected.
    Temporary,
    /// A function whose machine code is about to leave SSA form, and the address of that code.
    Merged,
    /// The same, once its instructions are scheduled.
    Scheduled,
    /// A function and the name of a spill instruction in it, before SGPR spills are lowered.
    ScalarSpill,
    /// The same, before the frame is laid out.
    VectorSpill,
    /// A function, its processor, and whether its frame has objects of run-time size. The events
    /// up to `Frame` describe the function that finished last.
    Finished,
    Features,
    /// A register's name, and the ways it is used.
    Register,
    SavedRegister,
    /// The callee or null, and whether it is a tail call.
    Call,
    /// The frame's bytes.
    Frame,
    /// The object file.
    Object,
}

// The ways a register is used; the twins of the bits in shim/codegen.cpp.
const COMPUTED: u64 = 1;
/// By an explicit operand or inline assembly. The back end also counts a bundle's summary, so we do.
const NAMED: u64 = 4;
/// By more than a move, a load or a store.
const WORKED_ON: u64 = 8;

/// The twin of `Listener` in shim/codegen.cpp.
#[repr(C)]
struct Listener {
    state: *mut c_void,
    hear: extern "C" fn(*mut c_void, Event, LLVMValueRef, Text<'_>, u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterCounts {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
}

pub struct MachineCall<'m> {
    /// A function or an alias; `None` for a pointer.
    pub callee: Option<Value<'m>>,
    pub is_tail: bool,
}

pub struct MachineCode<'m> {
    pub function: Function<'m>,
    pub cpu: String,
    /// Of kernels only.
    pub features: Vec<String>,
    /// One more than the highest register of each kind.
    pub used: RegisterCounts,
    /// The same for the VGPRs that it only passes on to its callees, which `used` leaves out.
    pub passed_on_vgprs: u32,
    /// By the register allocator.
    pub spilled: RegisterCounts,
    /// Because the calling convention wants them preserved.
    pub saved: RegisterCounts,
    pub uses_vcc: bool,
    pub uses_flat_scratch: bool,
    pub frame_bytes: u64,
    pub has_dynamic_alloca: bool,
    /// `None` if this LLVM's pipeline has no place to look at them.
    pub memory_instructions: Option<Vec<MemoryInstruction<'m>>>,
    /// Empty for unoptimized code.
    pub vector_code: LocatedCode<'m>,
    pub calls: Vec<MachineCall<'m>>,
    pub frame: Frame<'m>,
    /// By number.
    named_agprs: FxHashSet<u32>,
    worked_on_agprs: FxHashSet<u32>,
}

#[derive(Default)]
pub struct Compilation<'m> {
    /// In the order of the object file.
    pub functions: Vec<MachineCode<'m>>,
    /// Those of the target machine, which need not be what a function asks for.
    pub cpu: String,
    pub features: Vec<String>,
    pub object: Vec<u8>,
    pub errors: Vec<String>,
    /// Unreferenced functions that were left out because they crash this LLVM's back end.
    pub dropped: Vec<Function<'m>>,
    /// The passes by which probes find their places, and that were not there. The figures are then incomplete.
    pub missing_anchors: Vec<String>,
    memory_instructions: FxHashMap<Function<'m>, Vec<MemoryInstruction<'m>>>,
    vector_code: FxHashMap<Function<'m>, LocatedCode<'m>>,
    spilled: FxHashMap<Function<'m>, RegisterCounts>,
    frames: FxHashMap<Function<'m>, Frame<'m>>,
}

impl RegisterCounts {
    /// The count for the last register in a name such as `VGPR4_VGPR5` or `SGPR3_LO16`, and its number.
    fn of(&mut self, register: &str) -> Option<(&mut u32, u32)> {
        let (before, after) = register.rsplit_once("GPR")?;
        let number = after.split('_').next()?.parse().ok()?;
        match before.chars().next_back()? {
            'S' => Some((&mut self.sgprs, number)),
            'V' => Some((&mut self.vgprs, number)),
            'A' => Some((&mut self.agprs, number)),
            _ => None,
        }
    }
}

/// Whether an instruction such as `SI_SPILL_V64_SAVE` stores SGPRs, and how many registers.
fn spill_width(opcode: &str) -> Option<(bool, u32)> {
    let class = opcode.strip_suffix("_SAVE")?.rsplit('_').next()?;
    let bits: u32 = class.trim_start_matches(char::is_alphabetic).parse().ok()?;
    Some((class.starts_with('S'), bits.div_ceil(32)))
}

impl MachineCode<'_> {
    /// The AGPRs that values are only moved to and from.
    pub fn parking_agprs(&self) -> u32 {
        self.named_agprs.difference(&self.worked_on_agprs).count() as u32
    }

    fn add_register(&mut self, name: &str, uses: u64) {
        let agprs = name.split('_').filter_map(|part| part.strip_prefix("AGPR")?.parse::<u32>().ok());
        self.named_agprs.extend(agprs.clone().filter(|_| uses & NAMED != 0));
        self.worked_on_agprs.extend(agprs.filter(|_| uses & WORKED_ON != 0));
        self.uses_vcc |= name.starts_with("VCC");
        // Every flat instruction lists the register, whether or not it can touch the stack.
        self.uses_flat_scratch |= name.starts_with("FLAT_SCR") && uses & NAMED != 0;
        let rides_through = name.starts_with("VGPR") && uses & COMPUTED == 0 && !self.calls.is_empty();
        if let Some((count, number)) = self.used.of(name) {
            let count = if rides_through { &mut self.passed_on_vgprs } else { count };
            *count = (*count).max(number + 1);
        }
    }
}

impl<'m> Compilation<'m> {
    fn hear(&mut self, event: Event, subject: Option<Value<'m>>, text: Text<'_>, number: u64) -> Option<()> {
        let words = || String::from_utf8_lossy(text.bytes());
        match event {
            Event::Error => self.errors.push(words().trim_end().to_owned()),
            Event::Dropped => self.dropped.push(subject?.as_function()?),
            Event::MachineCpu => self.cpu = words().into_owned(),
            Event::MachineFeatures => self.features = feature_list(&words()),
            Event::MissingAnchor => self.missing_anchors.push(words().into_owned()),
            Event::Selected => {
                let function = subject?.as_function()?;
                let frame = Frame { argument_bytes: number, locals: function.locals(), ..Frame::default() };
                self.frames.insert(function, frame);
            }
            Event::Slot => {
                let slot = StackSlot { alloca: subject?, bytes: number, uses: subject?.uses() };
                self.frames.get_mut(&subject?.as_instruction()?.function())?.slots.push(slot);
            }
            Event::Temporary => self.frames.get_mut(&subject?.as_function()?)?.temporaries.push(number),
            Event::ScalarSpill | Event::VectorSpill => {
                let spilled = self.spilled.entry(subject?.as_function()?).or_default();
                match (event, spill_width(&words())?) {
                    (Event::ScalarSpill, (true, width)) => spilled.sgprs += width,
                    (Event::VectorSpill, (false, width)) => spilled.vgprs += width,
                    _ => {}
                }
            }
            Event::Merged => {
                // SAFETY: the shim lends live machine code, and the back end is done with that function's IR.
                let found = unsafe { memory_instructions::of(number as *const c_void) };
                self.memory_instructions.insert(subject?.as_function()?, found);
            }
            Event::Scheduled => {
                // SAFETY: the shim lends live machine code.
                let found = unsafe { vector_code::of(number as *const c_void) };
                self.vector_code.insert(subject?.as_function()?, found);
            }
            Event::Finished => {
                let function = subject?.as_function()?;
                self.functions.push(MachineCode {
                    function,
                    cpu: words().into_owned(),
                    features: Vec::new(),
                    used: RegisterCounts::default(),
                    passed_on_vgprs: 0,
                    spilled: self.spilled.remove(&function).unwrap_or_default(),
                    saved: RegisterCounts::default(),
                    uses_vcc: false,
                    uses_flat_scratch: false,
                    memory_instructions: self.memory_instructions.remove(&function),
                    vector_code: self.vector_code.remove(&function).unwrap_or_default(),
                    named_agprs: FxHashSet::default(),
                    worked_on_agprs: FxHashSet::default(),
                    frame_bytes: 0,
                    has_dynamic_alloca: number != 0,
                    calls: Vec::new(),
                    frame: self.frames.remove(&function).unwrap_or_default(),
                });
            }
            Event::Features => self.functions.last_mut()?.features = feature_list(&words()),
            Event::Register => self.functions.last_mut()?.add_register(&words(), number),
            Event::SavedRegister => *self.functions.last_mut()?.saved.of(&words())?.0 += 1,
            Event::Call => {
                self.functions.last_mut()?.calls.push(MachineCall { callee: subject, is_tail: number != 0 })
            }
            Event::Frame => self.functions.last_mut()?.frame_bytes = number,
            Event::Object => self.object = text.bytes().to_vec(),
        }
        Some(())
    }
}

extern "C" fn hear(state: *mut c_void, event: Event, subject: LLVMValueRef, text: Text<'_>, number: u64) {
    // SAFETY: the state is the one that `compile` lent. The back end erases no function once it has
    // begun to select instructions.
    let (compilation, subject) = unsafe {
        (&mut *state.cast::<Compilation<'_>>(), (!subject.is_null()).then(|| Value::from_raw(subject)))
    };
    compilation.hear(event, subject, text, number);
}

impl Host<'_> {
    pub fn can_compile(&self) -> bool {
        !self.target_machine.is_null()
    }
}

impl Standalone {
    /// Compiles as the host would. Without probes, the compilation lists no function.
    pub fn compile<T>(
        &mut self,
        host: &Host<'_>,
        with_probes: bool,
        read: impl for<'a> FnOnce(&Module<'a>, Compilation<'a>) -> T,
    ) -> T {
        assert!(host.can_compile());
        self.lend(|module| {
            let mut compilation = Compilation::default();
            let listener = Listener { state: (&raw mut compilation).cast(), hear };
            // SAFETY: no handle into the module exists yet, and the listener's state outlives the call.
            unsafe { amdgpu_rs_compile_standalone(module.raw(), host.target_machine, with_probes, listener) };
            read(module, compilation)
        })
    }
}

impl Scratch {
    /// In a context of its own. Neither is ever freed.
    pub fn parse(text: &str) -> Option<Self> {
        // SAFETY: the shim copies the text.
        let raw = unsafe { amdgpu_rs_parse_scratch(Text::new(text)) };
        (!raw.is_null()).then_some(Scratch(raw))
    }

    /// Compiles as the host would, or in opt as llc would, and lends what is left of the module.
    pub fn compile<T>(
        self,
        host: &Host<'_>,
        read: impl for<'a> FnOnce(&Module<'a>, Compilation<'a>) -> T,
    ) -> T {
        const LLC_DEFAULT: u32 = 2;
        assert!(host.can_compile());
        // opt's own target machine is at level 0 unless the user says otherwise.
        let level = tool::is_opt().then(|| command_line::CODEGEN_LEVEL.value().unwrap_or(LLC_DEFAULT).min(3));
        let body = |module: &Module<'_>| {
            let mut compilation = Compilation::default();
            let listener = Listener { state: (&raw mut compilation).cast(), hear };
            let level = level.map_or(-1, |level| level as c_int);
            // SAFETY: no handle into the module exists yet, and the listener's state outlives the call.
            unsafe { amdgpu_rs_compile(module.raw(), host.target_machine, level, listener) };
            read(module, compilation)
        };
        // SAFETY: the module is live, and the process has no other thread.
        unsafe { Module::lend(self.0, body) }
    }

    /// Gives the chosen functions a body that any back end can compile.
    pub fn empty_functions(&mut self, is_chosen: impl Fn(Function<'_>) -> bool) {
        self.edit(|module| {
            for function in module.functions().filter(|&function| is_chosen(function)) {
                // SAFETY: the function is live, and no handle into its body outlives `is_chosen`.
                unsafe { amdgpu_rs_replace_body_with_unreachable(function.raw()) }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_register_names() {
        let number = |name| RegisterCounts::default().of(name).map(|found| found.1);
        assert_eq!(number("VGPR4_VGPR5_VGPR6"), Some(6));
        assert_eq!(number("SGPR103_LO16"), Some(103));
        assert_eq!(number("SGPR_NULL"), None);
        assert_eq!(number("EXEC"), None);
    }

    #[test]
    fn reads_spill_instructions() {
        assert_eq!(spill_width("SI_SPILL_S256_SAVE"), Some((true, 8)));
        assert_eq!(spill_width("SI_SPILL_WWM_AV32_SAVE"), Some((false, 1)));
        assert_eq!(spill_width("SI_SPILL_V16_SAVE"), Some((false, 1)));
        assert_eq!(spill_width("SI_SPILL_V32_RESTORE"), None);
    }
}
