//! The host's optimizer, built once more for another module.

use std::ffi::c_void;
use std::ptr;

use llvm_sys::prelude::LLVMModuleRef;

use super::registration::ErasedPlugin;
use super::sys::{Sink, collect_string};
use super::{Host, Plugin, Scratch, Standalone};

unsafe extern "C" {
    fn amdgpu_rs_pipeline_optimizes(pipeline: *const c_void) -> bool;
    fn amdgpu_rs_repeat_pipeline(
        host: &Host<'_>,
        stand_in: ErasedPlugin,
        is_pre_link: bool,
        module: LLVMModuleRef,
        sink: Sink<'_>,
    );
}

/// The pipeline that the running pass stands at the start of.
#[derive(Clone, Copy)]
pub struct DefaultPipeline<'h> {
    host: &'h Host<'h>,
    is_pre_link: bool,
}

impl Host<'_> {
    /// LLVM does not tell a pass whether its pipeline is the one that prepares for LTO.
    pub fn default_pipeline(&self, is_pre_link: bool) -> Option<DefaultPipeline<'_>> {
        (!self.starting.is_null()).then_some(DefaultPipeline { host: self, is_pre_link })
    }
}

impl DefaultPipeline<'_> {
    pub fn optimizes(self) -> bool {
        // SAFETY: the running pass owns the pipeline.
        unsafe { amdgpu_rs_pipeline_optimizes(self.host.starting) }
    }

    fn repeat(self, passes: Box<dyn Plugin>, module: LLVMModuleRef) -> String {
        // SAFETY: the host's builder outlives the running pass, and the module is null or lent to nobody.
        collect_string(|sink| unsafe {
            amdgpu_rs_repeat_pipeline(
                self.host,
                ErasedPlugin::new(Some(passes)),
                self.is_pre_link,
                module,
                sink,
            )
        })
    }

    /// The passes' classes and parameters, with `passes` in place of the plugin's.
    pub fn text(self, passes: Box<dyn Plugin>) -> String {
        self.repeat(passes, ptr::null_mut())
    }

    /// This clears the host's analyses, so only a forked process may do it.
    pub fn run(self, _: &Scratch, passes: Box<dyn Plugin>, module: &mut Standalone) {
        self.repeat(passes, module.raw());
    }
}
