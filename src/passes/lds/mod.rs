//! `amdgpu-lower-module-lds`: gives every LDS variable an address in each kernel that reaches it.

use std::rc::Rc;

use super::Shared;
use crate::llvm::{Host, Module, Pass};
use crate::model::lds_map::KernelLds;
use crate::options::ParameterError;

pub fn create(_: &str, _: &Rc<Shared>) -> Result<Box<dyn Pass>, ParameterError> {
    Err(ParameterError::Inconsistent("this pass is not written yet".to_owned()))
}

/// Each kernel's LDS as the back end will find it, without editing the module: the symbols of a
/// lowered module, or else the layout of stock's strategy. Empty if the module cannot be lowered.
pub fn describe(_: &Module<'_>, _: &Host<'_>) -> Vec<KernelLds> {
    Vec::new()
}
