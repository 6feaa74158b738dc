//! Calls from LLVM into the plugin. No panic crosses back.

use std::error::Error;
use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use llvm_sys::prelude::LLVMModuleRef;
use once_cell::sync::OnceCell;

use super::sys::Text;
use super::{Host, Module, version};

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
}

#[derive(Clone, Copy)]
pub struct PassName {
    pub in_pipelines: &'static str,
    /// For `-debug-pass-manager` and `-time-passes`.
    pub in_logs: &'static str,
}

pub trait Plugin {
    fn pass_names(&self) -> Vec<PassName>;
    /// Makes the pass that has this index among the names.
    fn create_pass(&self, index: usize, parameters: &str) -> Box<dyn Pass>;
}

/// The twin of `llvm::PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: extern "C" fn(*mut c_void),
    #[cfg(llvm_has_pre_codegen_callback)]
    before_codegen: Option<extern "C" fn()>,
}

/// A pass that LLVM owns; the twin of `RustPass` in shim/registration.cpp.
#[repr(C)]
struct ErasedPass {
    state: *mut c_void,
    run: extern "C" fn(*mut c_void, LLVMModuleRef, &Host<'_>) -> bool,
    drop: extern "C" fn(*mut c_void),
    name_in_logs: Text<'static>,
}

/// A plugin that LLVM owns; the twin of `RustPlugin` in shim/registration.cpp.
#[repr(C)]
struct ErasedPlugin {
    state: *mut c_void,
    parse: extern "C" fn(*mut c_void, Text<'_>, *mut ErasedPass) -> bool,
    drop: extern "C" fn(*mut c_void),
}

unsafe extern "C" {
    safe fn amdgpu_rs_plugin_api_version() -> u32;
    fn amdgpu_rs_register(builder: *mut c_void, plugin: ErasedPlugin);
    fn amdgpu_rs_name_pass(builder: *mut c_void, in_logs: Text<'static>, in_pipelines: Text<'static>);
}

static START: OnceCell<fn() -> Rc<dyn Plugin>> = OnceCell::new();

/// What `llvmGetPassPluginInfo` returns. `start` is called once for each pass builder.
pub fn plugin_info(start: fn() -> Rc<dyn Plugin>) -> PluginInfo {
    if let Some(message) = version::mismatch() {
        // This host's diagnostics cannot be called safely, and some hosts ignore a plugin that fails.
        eprintln!("error: amdgpu-rs: {message}");
        std::process::exit(1);
    }
    START.get_or_init(|| start);
    PluginInfo {
        api_version: amdgpu_rs_plugin_api_version(),
        name: c"amdgpu-rs".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register,
        #[cfg(llvm_has_pre_codegen_callback)]
        before_codegen: None,
    }
}

extern "C" fn register(builder: *mut c_void) {
    let Some(plugin) = START.get().map(|start| start()) else { return };
    for name in plugin.pass_names() {
        // SAFETY: LLVM passed a live pass builder.
        unsafe { amdgpu_rs_name_pass(builder, Text::new(name.in_logs), Text::new(name.in_pipelines)) };
    }
    let state = Box::into_raw(Box::new(plugin)).cast();
    // SAFETY: as above; the shim drops the state once, after its last use.
    unsafe { amdgpu_rs_register(builder, ErasedPlugin { state, parse, drop: drop_box::<Rc<dyn Plugin>> }) }
}

extern "C" fn drop_box<T>(state: *mut c_void) {
    // SAFETY: the state came from `Box::<T>::into_raw`, and the shim drops it once.
    drop(unsafe { Box::from_raw(state.cast::<T>()) });
}

/// The text between the brackets, if `element` is `name` or `name<...>`.
fn parameters_of<'a>(element: &'a str, name: &str) -> Option<&'a str> {
    match element.strip_prefix(name)? {
        "" => Some(""),
        rest => rest.strip_prefix('<')?.strip_suffix('>'),
    }
}

type NamedPass = (PassName, Box<dyn Pass>);

extern "C" fn parse(state: *mut c_void, element: Text<'_>, out: *mut ErasedPass) -> bool {
    // SAFETY: it is the state that `register` made.
    let plugin = unsafe { &*state.cast::<Rc<dyn Plugin>>() };
    let find = || -> Option<NamedPass> {
        let element = std::str::from_utf8(element.bytes()).ok()?;
        plugin.pass_names().into_iter().enumerate().find_map(|(index, name)| {
            Some((name, plugin.create_pass(index, parameters_of(element, name.in_pipelines)?)))
        })
    };
    let Ok(Some(pass)) = catch_unwind(AssertUnwindSafe(find)) else { return false };
    let name_in_logs = Text::new(pass.0.in_logs);
    let state = Box::into_raw(Box::new(pass)).cast();
    // SAFETY: the shim passed room for one pass.
    unsafe { out.write(ErasedPass { state, run, drop: drop_box::<NamedPass>, name_in_logs }) };
    true
}

/// Returns whether the module may have changed.
extern "C" fn run(state: *mut c_void, module: LLVMModuleRef, host: &Host<'_>) -> bool {
    // SAFETY: it is the state that `parse` made.
    let (name, pass) = unsafe { &*state.cast::<NamedPass>() };
    let body = |module: &Module<'_>| {
        let (message, changed) = match catch_unwind(AssertUnwindSafe(|| pass.run(module, host))) {
            Ok(Ok(changed)) => return changed == Changed::Yes,
            Ok(Err(refusal)) => (refusal.to_string(), false),
            Err(_) => ("internal error in amdgpu-rs; please report it with this input".to_owned(), true),
        };
        module.error(&format!("{}: {message}", name.in_pipelines));
        changed
    };
    // SAFETY: a module pass has its module to itself.
    unsafe { Module::lend(module, body) }
}
