//! Diagnostics as plain data, to be stored and given to a host's handler later.

use std::cell::RefCell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use llvm_sys::prelude::LLVMModuleRef;
use serde::{Deserialize, Serialize};

use super::Module;
use super::sys::Text;

unsafe extern "C" {
    fn amdgpu_rs_record_diagnostics(
        module: LLVMModuleRef,
        filter: LLVMModuleRef,
        state: *const c_void,
        hear: extern "C" fn(*const c_void, &RawDiagnostic<'_>),
    );
    fn amdgpu_rs_tap_diagnostics(
        module: LLVMModuleRef,
        state: *mut c_void,
        hear: extern "C" fn(*mut c_void, &RawDiagnostic<'_>),
        resume: extern "C" fn(*mut c_void),
        end: extern "C" fn(*mut c_void),
    );
    fn amdgpu_rs_replay_diagnostic(module: LLVMModuleRef, diagnostic: &RawDiagnostic<'_>);
}

/// The twin of `Class` in shim/recording.cpp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u32)]
enum DiagnosticClass {
    Plain,
    Passed,
    Missed,
    Analysis,
    AnalysisOfRounding,
    AnalysisOfAliasing,
    OptimizationFailure,
    Unsupported,
    InlineAsm,
    Assembler,
    DontCall,
    StackSize,
    ResourceLimit,
}

/// The twin of `llvm::DiagnosticSeverity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u32)]
enum Severity {
    Error,
    Warning,
    Remark,
    Note,
}

/// With borrowed texts, the twin of `Recorded` in shim/recording.cpp.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C)]
pub struct Diagnostic<Words = String> {
    class: DiagnosticClass,
    severity: Severity,
    line: u32,
    column: u32,
    /// A number from `!srcloc`, by which the front end finds the place in the source; 0 if there is none.
    pub cookie: u64,
    size: u64,
    limit: u64,
    pass: Words,
    name: Words,
    pub function: Words,
    file: Words,
    directory: Words,
    pub message: Words,
}

type RawDiagnostic<'a> = Diagnostic<Text<'a>>;

impl<Words> Diagnostic<Words> {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// It is only a text.
    pub fn is_plain(&self) -> bool {
        self.class == DiagnosticClass::Plain
    }

    pub fn map<'a, Other>(&'a self, convert: impl Fn(&'a Words) -> Other) -> Diagnostic<Other> {
        let &Diagnostic { class, severity, line, column, cookie, size, limit, .. } = self;
        let texts = [&self.pass, &self.name, &self.function, &self.file, &self.directory, &self.message];
        let [pass, name, function, file, directory, message] = texts.map(convert);
        Diagnostic {
            class,
            severity,
            line,
            column,
            cookie,
            size,
            limit,
            pass,
            name,
            function,
            file,
            directory,
            message,
        }
    }
}

/// # Safety
/// `module` is live, and its context is outlived by `list` and by the context of `filter`.
pub(super) unsafe fn record(
    module: LLVMModuleRef,
    filter: Option<&Module<'_>>,
    list: &RefCell<Vec<Diagnostic>>,
) {
    extern "C" fn hear(list: *const c_void, diagnostic: &RawDiagnostic<'_>) {
        // SAFETY: it is the list that `record` was given.
        let list = unsafe { &*list.cast::<RefCell<Vec<Diagnostic>>>() };
        list.borrow_mut().push(diagnostic.map(|text| text.to_lossy_string()));
    }
    let filter = filter.map_or(ptr::null_mut(), Module::raw);
    // SAFETY: the caller's promise.
    unsafe { amdgpu_rs_record_diagnostics(module, filter, ptr::from_ref(list).cast(), hear) }
}

/// Hears the diagnostics that the host is about to show.
pub trait Listener {
    fn hear(&mut self, diagnostic: Diagnostic);
    /// The host has shown the last one.
    fn resume(&mut self);
    /// The host has taken its handler away. clang does so as soon as its back end has closed the output.
    fn end(self: Box<Self>);
}

/// `None` once it has panicked.
type Listening = Option<Box<dyn Listener>>;

fn tell(state: *mut c_void, news: impl FnOnce(&mut dyn Listener)) {
    // SAFETY: it is the state that `listen` made, and the host gives one diagnostic at a time.
    let state = unsafe { &mut *state.cast::<Listening>() };
    if state
        .as_mut()
        .is_some_and(|listener| catch_unwind(AssertUnwindSafe(|| news(&mut **listener))).is_err())
    {
        *state = None;
    }
}

impl Module<'_> {
    /// The listener outlasts the running pass.
    pub fn listen(&self, listener: Box<dyn Listener>) {
        extern "C" fn hear(state: *mut c_void, diagnostic: &RawDiagnostic<'_>) {
            tell(state, |listener| listener.hear(diagnostic.map(|text| text.to_lossy_string())));
        }
        extern "C" fn resume(state: *mut c_void) {
            tell(state, |listener| listener.resume());
        }
        extern "C" fn end(state: *mut c_void) {
            // SAFETY: the state came from `Box::into_raw`, and the shim ends it once.
            let state = unsafe { Box::from_raw(state.cast::<Listening>()) };
            _ = catch_unwind(AssertUnwindSafe(|| state.map(|listener| listener.end())));
        }
        let state = Box::into_raw(Box::<Listening>::new(Some(listener)));
        // SAFETY: the module is live, and its context takes the state.
        unsafe { amdgpu_rs_tap_diagnostics(self.raw(), state.cast(), hear, resume, end) }
    }

    /// The host's handler applies its own flags, as if the diagnostic were new.
    pub fn replay(&self, diagnostic: &Diagnostic) {
        // SAFETY: the module is live, and the texts outlive the call.
        unsafe { amdgpu_rs_replay_diagnostic(self.raw(), &diagnostic.map(Text::new)) }
    }
}
