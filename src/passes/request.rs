//! The passes by name, and a request for one with its parameters parsed.

use amdgpu_rs_report::gate::settings::Settings;

use super::{const_expr, launches, lds, split, usage};
use crate::llvm::PassName;
use crate::options::{Files, ParameterError, Parameters};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassKind {
    LowerLds,
    ExpandConstExprs,
    SplitModule,
    ResourceUsage,
    PrintResourceUsage,
    RecordLaunches,
}

impl PassKind {
    pub const ALL: [Self; 6] = [
        Self::LowerLds,
        Self::ExpandConstExprs,
        Self::SplitModule,
        Self::ResourceUsage,
        Self::PrintResourceUsage,
        Self::RecordLaunches,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().in_pipelines == name)
    }

    pub fn name(self) -> PassName {
        let (in_pipelines, in_logs) = match self {
            Self::LowerLds => ("amdgpu-lower-module-lds", "amdgpu-rs::LowerModuleLds"),
            Self::ExpandConstExprs => ("amdgpu-expand-constexprs", "amdgpu-rs::ExpandConstExprs"),
            Self::SplitModule => ("amdgpu-split-module", "amdgpu-rs::SplitModule"),
            Self::ResourceUsage => ("amdgpu-resource-usage", "amdgpu-rs::ResourceUsage"),
            Self::PrintResourceUsage => ("print<amdgpu-resource-usage>", "amdgpu-rs::ResourceUsagePrinter"),
            Self::RecordLaunches => ("amdgpu-record-launches", "amdgpu-rs::RecordLaunches"),
        };
        PassName { in_pipelines, in_logs }
    }
}

#[derive(Clone)]
pub enum Request {
    LowerLds(lds::Requested),
    ExpandConstExprs(const_expr::Options),
    SplitModule(split::Options),
    ResourceUsage(usage::Options),
    PrintResourceUsage,
    /// The one pass for host code.
    RecordLaunches(launches::Options),
}

impl Request {
    /// Those of the first report that names a settings file. That report refuses a bad one.
    pub fn settings<'a>(requests: impl IntoIterator<Item = &'a Request>) -> Settings {
        let path = requests.into_iter().find_map(|request| match request {
            Request::ResourceUsage(options) => options.config.as_deref(),
            _ => None,
        });
        Settings::load(path, Default::default()).unwrap_or_default()
    }

    pub fn parse(kind: PassKind, parameters: &str) -> Result<Self, ParameterError> {
        match kind {
            PassKind::LowerLds => lds::Requested::parse(parameters).map(Self::LowerLds),
            PassKind::ExpandConstExprs => const_expr::Options::parse(parameters).map(Self::ExpandConstExprs),
            PassKind::SplitModule => split::Options::parse(parameters).map(Self::SplitModule),
            PassKind::ResourceUsage => usage::Options::parse(parameters).map(Self::ResourceUsage),
            PassKind::RecordLaunches => launches::Options::parse(parameters).map(Self::RecordLaunches),
            PassKind::PrintResourceUsage => {
                Parameters::parse(parameters, &[]).map(|_| Self::PrintResourceUsage)
            }
        }
    }

    pub fn kind(&self) -> PassKind {
        match self {
            Self::LowerLds(_) => PassKind::LowerLds,
            Self::ExpandConstExprs(_) => PassKind::ExpandConstExprs,
            Self::SplitModule(_) => PassKind::SplitModule,
            Self::ResourceUsage(_) => PassKind::ResourceUsage,
            Self::PrintResourceUsage => PassKind::PrintResourceUsage,
            Self::RecordLaunches(_) => PassKind::RecordLaunches,
        }
    }

    /// Whether it may change the module. A report with `annotate` both edits and reports.
    pub fn edits(&self) -> bool {
        match self {
            Self::LowerLds(_) | Self::ExpandConstExprs(_) => true,
            Self::ResourceUsage(options) => options.annotate,
            Self::SplitModule(_) | Self::PrintResourceUsage | Self::RecordLaunches(_) => false,
        }
    }

    /// Whether it needs a resource report.
    pub fn reports(&self) -> bool {
        matches!(self, Self::ResourceUsage(_) | Self::PrintResourceUsage)
    }

    pub fn files_mut(&mut self) -> Option<&mut Files> {
        match self {
            Self::SplitModule(options) => Some(&mut options.files),
            Self::ResourceUsage(options) => Some(&mut options.files),
            Self::RecordLaunches(options) => Some(&mut options.files),
            Self::LowerLds(_) | Self::ExpandConstExprs(_) | Self::PrintResourceUsage => None,
        }
    }
}
