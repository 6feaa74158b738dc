//! New modules made from an existing one: a whole clone, or a part with chosen globals.

use std::ffi::c_void;
use std::marker::PhantomData;

use llvm_sys::core::LLVMDisposeModule;
use llvm_sys::prelude::*;

use super::sys::Text;
use super::{Global, GlobalVar, Module, SourceFile};

type Raw = *mut c_void;

unsafe extern "C" {
    fn amdgpu_rs_clone_module(module: LLVMModuleRef) -> LLVMModuleRef;
    fn amdgpu_rs_open_source(module: LLVMModuleRef) -> Raw;
    fn amdgpu_rs_close_source(source: Raw);
    fn amdgpu_rs_new_part(source: Raw) -> Raw;
    fn amdgpu_rs_delete_part(part: Raw);
    fn amdgpu_rs_part_module(part: Raw) -> LLVMModuleRef;
    fn amdgpu_rs_part_add(
        part: Raw,
        original: LLVMValueRef,
        name: Text<'_>,
        will_define: bool,
    ) -> LLVMValueRef;
    fn amdgpu_rs_part_map(part: Raw, original: LLVMValueRef, new: LLVMValueRef);
    fn amdgpu_rs_part_fill(part: Raw, original: LLVMValueRef, new: LLVMValueRef, with_metadata: bool);
    fn amdgpu_rs_part_join_comdat(part: Raw, original: LLVMValueRef, new: LLVMValueRef);
    fn amdgpu_rs_redirect_calls(from: LLVMValueRef, to: LLVMValueRef);
    fn amdgpu_rs_part_describe(
        part: Raw,
        original: LLVMValueRef,
        new: LLVMValueRef,
        with_unscoped: bool,
    ) -> bool;
    fn amdgpu_rs_part_copy_assembly(part: Raw);
    fn amdgpu_rs_part_copy_list(part: Raw, name: Text<'_>);
    fn amdgpu_rs_part_add_units(part: Raw, with_unclaimed: bool);
    fn amdgpu_rs_part_list_own_units(
        part: Raw,
        variables: *const LLVMValueRef,
        count: usize,
        with_leftovers: bool,
    );
    fn amdgpu_rs_part_replace_checksum(part: Raw, file: LLVMMetadataRef, checksum: Text<'_>);
    fn amdgpu_rs_part_finish(part: Raw) -> bool;
}

/// A module of our own, in the context of the one that it clones. Its instructions have no names,
/// which would take as long to copy as all the rest.
pub struct ClonedModule<'m>(LLVMModuleRef, PhantomData<&'m ()>);

impl<'m> ClonedModule<'m> {
    pub fn of(module: &Module<'m>) -> Self {
        // SAFETY: the module is live.
        ClonedModule(unsafe { amdgpu_rs_clone_module(module.raw()) }, PhantomData)
    }

    pub(super) fn raw(&mut self) -> LLVMModuleRef {
        self.0
    }

    pub fn lend<T>(&mut self, body: impl for<'a> FnOnce(&Module<'a>) -> T) -> T {
        // SAFETY: we own the module, and are borrowed exclusively.
        unsafe { Module::lend(self.0, body) }
    }
}

impl Drop for ClonedModule<'_> {
    fn drop(&mut self) {
        // SAFETY: we own the module, and no handle outlives a loan.
        unsafe { LLVMDisposeModule(self.0) }
    }
}

/// A module that parts are taken from. Its compile units list nothing until this is dropped.
pub struct PartSource<'m>(Raw, PhantomData<Module<'m>>);

impl<'m> PartSource<'m> {
    pub fn new(module: &Module<'m>) -> Self {
        // SAFETY: the module is live for 'm.
        PartSource(unsafe { amdgpu_rs_open_source(module.raw()) }, PhantomData)
    }

    /// What `write` makes of the part that `build` makes, or `None` if that refers to a global that it lacks.
    pub fn write_part(
        &mut self,
        build: impl for<'p> FnOnce(&Part<'_, 'm, 'p>),
        write: fn(&Module<'_>) -> Vec<u8>,
    ) -> Option<Vec<u8>> {
        struct Owned(Raw);
        impl Drop for Owned {
            fn drop(&mut self) {
                // SAFETY: the part is ours, and its loan has ended.
                unsafe { amdgpu_rs_delete_part(self.0) }
            }
        }
        // SAFETY: the source outlives the part, and nothing else has the part's module.
        unsafe {
            let part = Owned(amdgpu_rs_new_part(self.0));
            Module::lend(amdgpu_rs_part_module(part.0), |module| {
                build(&Part { raw: part.0, module, source: PhantomData });
            });
            amdgpu_rs_part_finish(part.0).then(|| Module::lend(amdgpu_rs_part_module(part.0), write))
        }
    }
}

impl Drop for PartSource<'_> {
    fn drop(&mut self) {
        // SAFETY: the source is ours, and its parts are gone.
        unsafe { amdgpu_rs_close_source(self.0) }
    }
}

/// A module `'p` that is being made from the globals of a module `'m`.
pub struct Part<'a, 'm, 'p> {
    raw: Raw,
    pub module: &'a Module<'p>,
    source: PhantomData<Module<'m>>,
}

/// A global of a part that has the class and type of `original`, and can take its contents.
#[derive(Clone, Copy)]
pub struct Twin<'m, 'p> {
    pub original: Global<'m>,
    pub new: Global<'p>,
}

impl<'m, 'p> Part<'_, 'm, 'p> {
    fn add(&self, original: Global<'m>, name: &[u8], will_define: bool) -> Global<'p> {
        // SAFETY: the part and the original are live, and the new global lives as long as the part.
        unsafe {
            Global::from_raw(amdgpu_rs_part_add(self.raw, original.raw(), Text::new(name), will_define))
        }
    }

    /// An external declaration that can stand for `original`.
    pub fn declare(&self, original: Global<'m>, name: &[u8]) -> Global<'p> {
        self.add(original, name, false)
    }

    /// A global with the linkage and attributes of `original`. It must be filled later.
    pub fn add_twin(&self, original: Global<'m>, name: &[u8]) -> Twin<'m, 'p> {
        Twin { original, new: self.add(original, name, true) }
    }

    /// Lets whatever is filled from now on use `new` where the source uses `original`. An alias that
    /// is not mapped gives way to its target.
    pub fn map(&self, original: Global<'m>, new: Global<'p>) {
        assert_eq!(original.address_space(), new.address_space());
        // SAFETY: all are live, and the types agree.
        unsafe { amdgpu_rs_part_map(self.raw, original.raw(), new.raw()) }
    }

    /// Copies the body, initializer or target. Only a variable's metadata can be left out.
    pub fn fill(&self, twin: Twin<'m, 'p>, with_metadata: bool) {
        // SAFETY: all are live, and twins are of one class and type.
        unsafe { amdgpu_rs_part_fill(self.raw, twin.original.raw(), twin.new.raw(), with_metadata) }
    }

    pub fn join_comdat(&self, twin: Twin<'m, 'p>) {
        // SAFETY: as in `fill`.
        unsafe { amdgpu_rs_part_join_comdat(self.raw, twin.original.raw(), twin.new.raw()) }
    }

    /// Makes the calls and aliases of `from` name `to`; other uses keep its address.
    pub fn redirect_calls(&self, from: Global<'p>, to: Global<'p>) {
        assert_eq!(from.ty(), to.ty());
        // SAFETY: both are live, and the types agree.
        unsafe { amdgpu_rs_redirect_calls(from.raw(), to.raw()) }
    }

    /// Gives `new` those of the original's debug descriptions that are local to the part's functions,
    /// and on request those that are local to no function. Returns whether it has any metadata.
    pub fn describe(&self, original: GlobalVar<'m>, new: GlobalVar<'p>, with_unscoped: bool) -> bool {
        // SAFETY: all are live.
        unsafe { amdgpu_rs_part_describe(self.raw, original.raw(), new.raw(), with_unscoped) }
    }

    /// Takes the module's assembly, with the GPU and the features that each piece of it is for.
    pub fn copy_assembly(&self) {
        // SAFETY: the part is live.
        unsafe { amdgpu_rs_part_copy_assembly(self.raw) }
    }

    /// Copies named metadata, but for the entries about a global that the part does not define.
    pub fn copy_list(&self, name: &[u8]) {
        // SAFETY: the part is live.
        unsafe { amdgpu_rs_part_copy_list(self.raw, Text::new(name)) }
    }

    /// Lists the compile units that the part has come to refer to, each with the part's variables.
    /// The first part to list a unit also gets its enums, retained types, imports and macros.
    pub fn add_compile_units(&self, with_unclaimed: bool) {
        // SAFETY: the part is live.
        unsafe { amdgpu_rs_part_add_units(self.raw, with_unclaimed) }
    }

    /// The same, whatever other parts took. `variables` are those that were filled with their metadata, and the
    /// leftovers are what belongs to no function or variable.
    pub fn list_own_compile_units(&self, variables: &[GlobalVar<'m>], with_leftovers: bool) {
        // SAFETY: all are live, and a `GlobalVar` is a transparent `LLVMValueRef`.
        unsafe {
            amdgpu_rs_part_list_own_units(
                self.raw,
                variables.as_ptr().cast(),
                variables.len(),
                with_leftovers,
            )
        }
    }

    /// Lets whatever is filled from now on give the file another MD5.
    pub fn replace_checksum(&self, file: SourceFile<'m>, digits: &str) {
        // SAFETY: both are live, and LLVM copies the digits.
        unsafe { amdgpu_rs_part_replace_checksum(self.raw, file.node, Text::new(digits)) }
    }
}
