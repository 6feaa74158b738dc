//! The table of passes, and the one symbol that LLVM looks for.

use std::rc::Rc;

use once_cell::sync::OnceCell;

use crate::hosts::{Automatic, Catalog};
use crate::llvm::{self, Changed, Element, Host, Machine, Module, Pass, PassName, Point, Refusal};
use crate::options::{ParameterError, split_element};
use crate::passes::{Shared, const_expr, lds, split, usage};

type Constructor = fn(&str, &Rc<Shared>) -> Result<Box<dyn Pass>, ParameterError>;

const fn named(in_pipelines: &'static str, in_logs: &'static str) -> PassName {
    PassName { in_pipelines, in_logs }
}

const PASSES: &[(PassName, Constructor)] = &[
    (named("amdgpu-lower-module-lds", "amdgpu-rs::LowerModuleLds"), lds::create),
    (named("amdgpu-expand-constexprs", "amdgpu-rs::ExpandConstExprs"), const_expr::create),
    (named("amdgpu-split-module", "amdgpu-rs::SplitModule"), split::create),
    (named("amdgpu-resource-usage", "amdgpu-rs::ResourceUsage"), usage::create),
    (named("print<amdgpu-resource-usage>", "amdgpu-rs::ResourceUsagePrinter"), usage::create_printer),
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

fn create(spelling: &str, shared: &Rc<Shared>) -> Option<Element> {
    let (wanted, parameters) = split_element(spelling)?;
    let (name, construct) = PASSES.iter().find(|(name, _)| name.in_pipelines == wanted)?;
    let pass = Box::new(Requested(construct(parameters, shared)));
    Some(Element { name: *name, spelling: spelling.to_owned(), pass })
}

/// The plugin's state for one pass builder.
struct AmdgpuRs {
    shared: Rc<Shared>,
    automatic: Automatic,
}

impl llvm::Plugin for AmdgpuRs {
    fn parse(&self, spelling: &str) -> Option<Element> {
        create(spelling, &self.shared)
    }

    fn passes_at(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        self.automatic.passes_at(point, machine)
    }
}

fn start() -> Box<dyn llvm::Plugin> {
    static LOGGER: OnceCell<()> = OnceCell::new();
    LOGGER.get_or_init(|| {
        let filter = env_logger::Env::new().filter_or("AMDGPU_RS_LOG", "off");
        env_logger::Builder::from_env(filter).format_timestamp(None).init();
    });
    let catalog = Catalog { names: PASSES.iter().map(|(name, _)| *name).collect(), create };
    Box::new(AmdgpuRs { shared: Rc::default(), automatic: Automatic::new(catalog) })
}

#[allow(unsafe_code)]
#[unsafe(export_name = "llvmGetPassPluginInfo")]
pub extern "C" fn plugin_info() -> llvm::PluginInfo {
    llvm::plugin_info(start, "amdgpu-expand-constexprs")
}
