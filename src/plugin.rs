//! The one symbol that LLVM looks for.

use once_cell::sync::OnceCell;

use crate::fault_injection;
use crate::hosts::{self, ExtensionPoints, Pipeline, Tool};
use crate::llvm::{self, Element, Loader, Machine, Offer, Point};
use crate::options::split_element;
use crate::passes::PassKind;

/// The plugin's state for one pass builder.
struct AmdgpuRs {
    /// The passes that the text of a pipeline names.
    named: Pipeline,
    extension_points: ExtensionPoints,
}

impl llvm::Plugin for AmdgpuRs {
    fn parse(&self, spelling: &str) -> Option<Element> {
        let (name, parameters) = split_element(spelling)?;
        let kind = PassKind::named(name)?;
        fault_injection::panic_if_wanted("panic-in-pipeline");
        Some(self.named.parse_and_add(kind, parameters, spelling))
    }

    fn passes_at(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        fault_injection::panic_if_wanted("panic-in-pipeline");
        self.extension_points.passes_at(point, machine)
    }
}

fn start(machine: Option<Machine<'_>>) -> Box<dyn llvm::Plugin> {
    fault_injection::panic_if_wanted("panic-at-start");
    let tool = Tool::detect(machine);
    Box::new(AmdgpuRs { named: Pipeline::named(tool), extension_points: ExtensionPoints::new(tool, machine) })
}

fn set_up_process() {
    let filter = env_logger::Env::new().filter_or("AMDGPU_RS_LOG", "off");
    env_logger::Builder::from_env(filter).format_timestamp(None).init();
    hosts::warn_if_never_called();
}

fn load() -> Offer {
    static LOADED: OnceCell<()> = OnceCell::new();
    let loader = Loader::find();
    if let Some(mismatch) = loader.mismatch() {
        hosts::report_wrong_llvm(&mismatch, loader.is_in_tool());
        return Offer::nothing(&loader);
    }
    LOADED.get_or_init(set_up_process);
    Offer::passes(start, PassKind::ExpandConstExprs.name().in_pipelines)
}

#[allow(unsafe_code)]
#[unsafe(export_name = "llvmGetPassPluginInfo")]
pub extern "C" fn plugin_info() -> llvm::PluginInfo {
    load().into_info()
}
