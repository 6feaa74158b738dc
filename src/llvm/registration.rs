//! Calls from LLVM into the plugin. No panic crosses back.

use std::error::Error;
use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use amdgpu_rs_core::text::PLEASE_REPORT;
use llvm_sys::prelude::LLVMModuleRef;
use once_cell::sync::OnceCell;

use super::hand_over::amdgpu_rs_discard_contents;
use super::sys::Text;
use super::version::amdgpu_rs_plugin_api_version;
use super::{Host, Loader, Machine, Module};

/// Why a pass did not do its job. It is shown as an error after the pass's name.
pub type Refusal = Box<dyn Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Changed {
    No,
    Yes,
}

pub trait Pass {
    /// A pass that refuses has not edited the module.
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal>;

    /// Whether a refusal also empties the module. clang and lld go on to generate code after an
    /// error, only to throw it away, and the back end may abort on the very thing that was refused.
    fn discards_refused_module(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassName {
    pub in_pipelines: &'static str,
    /// For `-debug-pass-manager` and `-time-passes`.
    pub in_logs: &'static str,
}

/// A pass in a pipeline.
pub struct Element {
    pub name: PassName,
    /// For `-print-pipeline-passes`.
    pub spelling: String,
    pub pass: Box<dyn Pass>,
}

fn internal_error() -> String {
    format!("internal error in amdgpu-rs; {PLEASE_REPORT}")
}

/// How a pass without a name of its own is printed, so that a printed pipeline can be parsed again.
pub const NO_OP_SPELLING: &str = "no-op-module";

/// Carries an error from the building of a pipeline, which has no diagnostics, to its run.
struct Failure {
    message: String,
    discards_module: bool,
}

impl Pass for Failure {
    fn run(&self, _: &Module<'_>, _: &Host<'_>) -> Result<Changed, Refusal> {
        Err(self.message.as_str().into())
    }

    fn discards_refused_module(&self) -> bool {
        self.discards_module
    }
}

impl Element {
    /// A pass that refuses every module, and empties it. None of the plugin's may run after it.
    pub fn failing(name: PassName, spelling: &str, message: String) -> Self {
        Element {
            name,
            spelling: spelling.to_owned(),
            pass: Box::new(Failure { message, discards_module: true }),
        }
    }

    /// Stands for the passes that a panic kept from being made. It leaves the module whole, since a
    /// report that follows must not take it for an empty one.
    fn after_panic() -> Self {
        Element {
            name: PassName { in_pipelines: "amdgpu-rs", in_logs: "amdgpu-rs::InternalError" },
            spelling: NO_OP_SPELLING.to_owned(),
            pass: Box::new(Failure { message: internal_error(), discards_module: false }),
        }
    }
}

/// A place in a pipeline that the host builds; the twin of `Point` in shim/registration.cpp.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
#[allow(dead_code, reason = "the shim makes the values")]
pub enum Point {
    /// The start of one source file's optimization.
    CompileStart,
    /// After inlining, and before vectorization. A full LTO link has no such point.
    InlinerEnd,
    /// The end of one source file's optimization. Code generation may or may not follow.
    CompileEnd,
    /// The end of one module's optimization in a ThinLTO link.
    ThinLinkEnd,
    /// The start of a full LTO link's optimization.
    LinkStart,
    /// In a full LTO link, just ahead of the target's last passes, which lower LDS.
    LinkLowering,
    /// After those passes.
    LinkEnd,
    /// Reached only where [`super::version::calls_before_codegen`].
    BeforeCodegen,
}

pub trait Plugin {
    /// Makes the pass, if `spelling` is `name` or `name<parameters>` with one of our names.
    fn parse(&self, spelling: &str) -> Option<Element>;
    /// The passes that run at this point without being asked for.
    fn passes_at(&self, point: Point, machine: Machine<'_>) -> Vec<Element>;
}

/// The twin of `PluginInfo` in shim/version.cpp. A host of API version 1 has no room for the last field, so the shim
/// makes it in the host's own memory: return it straight from the call, and never hold it in a variable.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: Register,
    before_codegen: Option<BeforeCodegen>,
}

type Register = extern "C" fn(*mut c_void);
type BeforeCodegen = extern "C" fn(LLVMModuleRef, Machine<'_>, u32, *mut c_void) -> bool;

/// A pass that LLVM owns; the twin of `RustPass` in shim/registration.cpp.
#[repr(C)]
struct ErasedPass {
    state: *mut c_void,
    run: extern "C" fn(*mut c_void, LLVMModuleRef, &Host<'_>) -> bool,
    drop: extern "C" fn(*mut c_void),
    name_in_pipelines: Text<'static>,
    name_in_logs: Text<'static>,
}

/// A plugin that LLVM owns; the twin of `RustPlugin` in shim/registration.cpp.
#[repr(C)]
pub(super) struct ErasedPlugin {
    state: *mut c_void,
    parse: extern "C" fn(*mut c_void, Text<'_>, Pipeline) -> bool,
    extend: extern "C" fn(*mut c_void, Point, Machine<'_>, Pipeline),
    drop: extern "C" fn(*mut c_void),
}

/// A `Pipeline` of shim/registration.cpp, live during the call that was given it.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Pipeline(*mut c_void);

unsafe extern "C" {
    safe fn amdgpu_rs_plugin_info(
        api_version: u32,
        name: *const c_char,
        version: *const c_char,
        register: Register,
        before_codegen: Option<BeforeCodegen>,
    ) -> PluginInfo;
    fn amdgpu_rs_parses(builder: *mut c_void, element: Text<'_>) -> bool;
    fn amdgpu_rs_machine_of<'b>(builder: *mut c_void) -> Option<Machine<'b>>;
    fn amdgpu_rs_register(builder: *mut c_void, plugin: ErasedPlugin);
    fn amdgpu_rs_add_pass(pipeline: Pipeline, pass: ErasedPass, spelling: Text<'_>);
    fn amdgpu_rs_run_before_codegen(
        module: LLVMModuleRef,
        machine: Machine<'_>,
        plugin: ErasedPlugin,
        log_passes: bool,
    );
}

/// Makes the plugin's state for one pass builder, given that builder's target machine.
type Start = fn(Option<Machine<'_>>) -> Box<dyn Plugin>;

/// `None` if `Start` panicked.
type State = Option<Box<dyn Plugin>>;

struct PluginFactory {
    start: Start,
    own_pass: &'static str,
}

static FACTORY: OnceCell<PluginFactory> = OnceCell::new();

/// What the plugin offers to the LLVM that is loading it.
pub struct Offer {
    api_version: u32,
    register: Register,
    before_codegen: Option<BeforeCodegen>,
}

impl Offer {
    /// `own_pass` is a name that only this plugin has, by which it notices being loaded twice.
    pub fn passes(start: Start, own_pass: &'static str) -> Self {
        FACTORY.get_or_init(|| PluginFactory { start, own_pass });
        Offer { api_version: amdgpu_rs_plugin_api_version(), register, before_codegen: Some(before_codegen) }
    }

    /// A plugin that any LLVM accepts, and that does nothing.
    pub fn nothing(loader: &Loader) -> Self {
        extern "C" fn ignore(_: *mut c_void) {}
        let api_version = loader.api_version().unwrap_or(amdgpu_rs_plugin_api_version());
        Offer { api_version, register: ignore, before_codegen: None }
    }

    /// What `llvmGetPassPluginInfo` returns.
    pub fn into_info(self) -> PluginInfo {
        let (name, version) =
            (c"amdgpu-rs".as_ptr(), concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast());
        amdgpu_rs_plugin_info(self.api_version, name, version, self.register, self.before_codegen)
    }
}

impl PluginFactory {
    fn plugin(&self, machine: Option<Machine<'_>>) -> ErasedPlugin {
        ErasedPlugin::new(catch_unwind(AssertUnwindSafe(|| (self.start)(machine))).ok())
    }
}

impl ErasedPlugin {
    pub(super) fn new(state: State) -> Self {
        ErasedPlugin { state: Box::into_raw(Box::new(state)).cast(), parse, extend, drop: drop_box::<State> }
    }
}

extern "C" fn register(builder: *mut c_void) {
    let Some(factory) = FACTORY.get() else { return };
    // SAFETY: LLVM passed a live pass builder; the shim drops the state once, after its last use.
    unsafe {
        if !amdgpu_rs_parses(builder, Text::new(factory.own_pass)) {
            amdgpu_rs_register(builder, factory.plugin(amdgpu_rs_machine_of(builder)));
        }
    }
}

/// Returns false, which leaves code generation to the host.
extern "C" fn before_codegen(module: LLVMModuleRef, machine: Machine<'_>, _: u32, _: *mut c_void) -> bool {
    let Some(factory) = FACTORY.get() else { return false };
    let log_passes = machine.compiler_arguments().iter().any(|argument| argument == "-fdebug-pass-manager");
    // SAFETY: LLVM passed a live module and machine; the shim drops the state once.
    unsafe { amdgpu_rs_run_before_codegen(module, machine, factory.plugin(Some(machine)), log_passes) };
    false
}

extern "C" fn drop_box<T>(state: *mut c_void) {
    // SAFETY: the state came from `Box::<T>::into_raw`, and the shim drops it once.
    let state = unsafe { Box::from_raw(state.cast::<T>()) };
    _ = catch_unwind(AssertUnwindSafe(|| drop(state)));
}

type NamedPass = (PassName, Box<dyn Pass>);

/// Adds the passes that `choose` picks, and returns whether there were any.
fn add_passes(state: *mut c_void, to: Pipeline, choose: impl FnOnce(&dyn Plugin) -> Vec<Element>) -> bool {
    // SAFETY: it is the state that `PluginFactory::plugin` made.
    let plugin = unsafe { &*state.cast::<State>() }.as_deref();
    let chosen = plugin.and_then(|plugin| catch_unwind(AssertUnwindSafe(|| choose(plugin))).ok());
    let elements = chosen.unwrap_or_else(|| vec![Element::after_panic()]);
    let any = !elements.is_empty();
    for Element { name, spelling, pass } in elements {
        let pass = ErasedPass {
            state: Box::into_raw(Box::<NamedPass>::new((name, pass))).cast(),
            run,
            drop: drop_box::<NamedPass>,
            name_in_pipelines: Text::new(name.in_pipelines),
            name_in_logs: Text::new(name.in_logs),
        };
        // SAFETY: the pipeline is live, and the shim copies the spelling.
        unsafe { amdgpu_rs_add_pass(to, pass, Text::new(&spelling)) };
    }
    any
}

extern "C" fn parse(state: *mut c_void, element: Text<'_>, to: Pipeline) -> bool {
    add_passes(state, to, |plugin| {
        std::str::from_utf8(element.bytes()).ok().and_then(|text| plugin.parse(text)).into_iter().collect()
    })
}

extern "C" fn extend(state: *mut c_void, point: Point, machine: Machine<'_>, to: Pipeline) {
    add_passes(state, to, |plugin| plugin.passes_at(point, machine));
}

/// Returns whether the module may have changed.
extern "C" fn run(state: *mut c_void, module: LLVMModuleRef, host: &Host<'_>) -> bool {
    // SAFETY: it is the state that `add_passes` made.
    let (name, pass) = unsafe { &*state.cast::<NamedPass>() };
    let body = |module: &Module<'_>| {
        let (message, changed) = match catch_unwind(AssertUnwindSafe(|| pass.run(module, host))) {
            Ok(Ok(changed)) => return (changed == Changed::Yes, false),
            Ok(Err(refusal)) => (refusal.to_string(), false),
            Err(_) => (internal_error(), true),
        };
        module.error(&format!("{}: {message}", name.in_pipelines));
        (changed, pass.discards_refused_module())
    };
    // SAFETY: a module pass has its module to itself.
    let (changed, discard) = unsafe { Module::lend(module, body) };
    if discard {
        // SAFETY: as above, and no handle outlived the loan.
        unsafe { amdgpu_rs_discard_contents(module) };
    }
    changed || discard
}
