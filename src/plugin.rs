//! The table of passes, and the one symbol that LLVM looks for.

use std::rc::Rc;

use once_cell::sync::OnceCell;

use crate::llvm::{self, Changed, Host, Module, Pass, PassName, Refusal};
use crate::options::ParameterError;
use crate::passes::{Shared, const_expr, lds};

type Constructor = fn(&str, &Rc<Shared>) -> Result<Box<dyn Pass>, ParameterError>;

const fn named(in_pipelines: &'static str, in_logs: &'static str) -> PassName {
    PassName { in_pipelines, in_logs }
}

const PASSES: &[(PassName, Constructor)] = &[
    (named("amdgpu-lower-module-lds", "amdgpu-rs::LowerModuleLds"), lds::create),
    (named("amdgpu-expand-constexprs", "amdgpu-rs::ExpandConstExprs"), const_expr::create),
];

/// A pass as the user asked for it. LLVM's parser has no way to take our message about a bad
/// parameter, so it waits here for a module to be reported on.
struct Requested(Result<Box<dyn Pass>, ParameterError>);

impl Pass for Requested {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        let pass = self.0.as_ref().map_err(Clone::clone)?;
        if module.triple().starts_with("amdgcn") { pass.run(module, host) } else { Ok(Changed::No) }
    }
}

/// The plugin's state for one pass builder.
#[derive(Default)]
struct AmdgpuRs {
    shared: Rc<Shared>,
}

impl llvm::Plugin for AmdgpuRs {
    fn pass_names(&self) -> Vec<PassName> {
        PASSES.iter().map(|(name, _)| *name).collect()
    }

    fn create_pass(&self, index: usize, parameters: &str) -> Box<dyn Pass> {
        Box::new(Requested((PASSES[index].1)(parameters, &self.shared)))
    }
}

fn start() -> Rc<dyn llvm::Plugin> {
    static LOGGER: OnceCell<()> = OnceCell::new();
    LOGGER.get_or_init(|| {
        let filter = env_logger::Env::new().filter_or("AMDGPU_RS_LOG", "off");
        env_logger::Builder::from_env(filter).format_timestamp(None).init();
    });
    Rc::new(AmdgpuRs::default())
}

#[allow(unsafe_code)]
#[unsafe(export_name = "llvmGetPassPluginInfo")]
pub extern "C" fn plugin_info() -> llvm::PluginInfo {
    llvm::plugin_info(start)
}
