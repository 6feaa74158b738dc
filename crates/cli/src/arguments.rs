//! The command line.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;

use amdgpu_rs_cache::SizeLimit;
use amdgpu_rs_report::gate::budgets::Budgets;
use amdgpu_rs_report::render::Layout;
use amdgpu_rs_report::render::order::Order;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

const ABOUT: &str = "\
In front of a compiler, as in 'amdgpu-rs hipcc -c k.hip', it runs that command's jobs side by side,
with the plugin and its cache, and has the compiler's exit status.

A PATH is a code object, a bundle, a host object, an archive, a library, a program, a JSON report,
or a folder of these.

Examples:
  amdgpu-rs report libkernels.so
  amdgpu-rs diff old/libkernels.so new/libkernels.so
  amdgpu-rs check build --max-spills 0 --baseline baseline.json

Exit status: 0 for success, 1 for a failed check, 2 for input that cannot be used.";

const REPORT: &str = "\
Examples:
  amdgpu-rs report build
  amdgpu-rs report -- hipcc -O3 --offload-arch=gfx942 -c kernels.hip
  amdgpu-rs report libkernels.so --gpu gfx942 --kernel 'gemm*' --sort vgprs
  amdgpu-rs report libkernels.so --sort code
  amdgpu-rs report libkernels.so --html kernels.html --json kernels.json
  amdgpu-rs report libkernels.so --csv - | head";

const DIFF: &str = "\
Examples:
  amdgpu-rs diff old/libkernels.so new/libkernels.so
  amdgpu-rs diff baseline.json build --markdown > comment.md";

const CHECK: &str = "\
Examples:
  amdgpu-rs check build --max-spills 0 --min-occupancy 4
  amdgpu-rs check --max-bank-ways 2 -- hipcc -O3 --offload-arch=gfx942 -c kernels.hip
  amdgpu-rs report build --write-baseline baseline.json
  amdgpu-rs check build --baseline baseline.json --config amdgpu-rs.toml";

const CACHE: &str = "\
Examples:
  amdgpu-rs cache stats --zero && make && amdgpu-rs cache stats
  amdgpu-rs cache trim --folder ~/.cache/amdgpu-rs --size 1G";

const SETUP: &str = "\
Examples:
  amdgpu-rs setup hipcc
  CXX=g++ amdgpu-rs setup clang++-22

Exit status: 0 if everything works, 1 if not, 2 if there is no such compiler.";

const COMPLETIONS: &str = "\
Example:
  amdgpu-rs completions bash > ~/.local/share/bash-completion/completions/amdgpu-rs";

/// Speeds up HIP builds, and reports, compares and gates the kernels in their binaries
#[derive(Parser)]
#[command(name = "amdgpu-rs", version, override_usage = "amdgpu-rs <COMMAND>\n       amdgpu-rs <COMPILER> [ARGUMENT]...", after_help = ABOUT)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show each kernel's registers, LDS, stack, spills, size and occupancy, worst first
    #[command(after_help = REPORT)]
    Report(Report),
    /// Show what changed between two builds, worst first
    #[command(after_help = DIFF)]
    Diff(Diff),
    /// Fail if a kernel breaks a budget, or is worse than in a baseline
    #[command(after_help = CHECK)]
    Check(Check),
    /// Look after the plugin's cache of compiled kernels
    #[command(after_help = CACHE)]
    Cache(Cache),
    /// Build the plugin for a compiler if need be, test it, and say what works
    #[command(after_help = SETUP)]
    Setup(Setup),
    /// Print a shell's completion script
    #[command(after_help = COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Inputs {
    /// Binaries, JSON reports, or folders of them
    #[arg(required_unless_present = "command", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// A compiler and its arguments, to compile for the fullest report. It writes none of its own files
    #[arg(last = true, value_name = "COMPILER")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Selection {
    /// Only kernels whose mangled, demangled or printed name matches; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub kernel: Vec<String>,
    /// Only code for this GPU, such as gfx90a or gfx90a:xnack-; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub gpu: Vec<String>,
    /// The settings file, with budgets and launch sizes
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub struct Length {
    /// List everything
    #[arg(long, conflicts_with = "top")]
    all: bool,
    /// List at most this many
    #[arg(long, value_name = "N", default_value_t = 50)]
    top: usize,
}

impl Length {
    pub fn most(&self) -> usize {
        if self.all { usize::MAX } else { self.top }
    }
}

#[derive(Args)]
pub struct Table {
    #[command(flatten)]
    length: Length,
    /// Show names with all their template arguments and parameters
    #[arg(long)]
    full_names: bool,
}

impl Table {
    pub fn layout(&self) -> Layout {
        Layout {
            most_rows: self.length.most(),
            has_full_names: self.full_names,
            has_colour: true,
            has_code_totals: false,
        }
    }
}

fn order() -> impl TypedValueParser<Value = Order> {
    order_among(&Order::NAMED.map(|known| known.1))
}

fn order_among(orders: &[Order]) -> impl TypedValueParser<Value = Order> + use<> {
    let value = |(name, order): (&'static str, Order)| match order {
        Order::Code => PossibleValue::new(name).aliases(["code_bytes", "code-bytes", "size"]),
        _ => PossibleValue::new(name),
    };
    let named =
        move |name: String| Order::NAMED.into_iter().find(|&known| value(known).matches(&name, false));
    PossibleValuesParser::new(Order::NAMED.into_iter().filter(|known| orders.contains(&known.1)).map(value))
        .map(move |name| named(name).unwrap_or_default().1)
}

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Write JSON, which can be a baseline; - is standard output
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write a baseline of one line for each kernel, to be kept with the sources
    #[arg(long, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,
    /// Write a row for each kernel of each code object
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Write one page that needs no other file
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// What comes first; code also adds its totals by GPU and by template
    #[arg(long, value_name = "KEY", default_value = "worst", value_parser = order())]
    pub sort: Order,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub table: Table,
}

#[derive(Args)]
pub struct Diff {
    /// A binary, a JSON report, or a folder of them
    pub old: PathBuf,
    /// The same of the later build
    pub new: PathBuf,
    /// Print Markdown, as for a pull request
    #[arg(long)]
    pub markdown: bool,
    /// What comes first; code is the most growth
    #[arg(long, value_name = "KEY", default_value = "worst", value_parser = order_among(&[Order::Worst, Order::Code]))]
    pub sort: Order,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub table: Table,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Fail on lost occupancy, more spills or a larger stack than in this build or report
    #[arg(long, value_name = "PATH")]
    pub baseline: Option<PathBuf>,
    /// The most LDS that a work-group may use
    #[arg(long, value_name = "BYTES")]
    max_lds: Option<u64>,
    /// The most stack that a lane may use
    #[arg(long, value_name = "BYTES")]
    max_stack: Option<u64>,
    /// The most vector registers
    #[arg(long, value_name = "N")]
    max_vgprs: Option<u32>,
    /// The fewest waves a SIMD
    #[arg(long, value_name = "WAVES")]
    min_occupancy: Option<u32>,
    /// The most spilled registers, vector and scalar together
    #[arg(long, value_name = "N")]
    max_spills: Option<u32>,
    /// The most spilled vector registers, which go to memory
    #[arg(long, value_name = "N")]
    max_vgpr_spills: Option<u32>,
    /// The most ways of an LDS bank conflict, where 1 is none; needs reports of the pass
    #[arg(long, value_name = "N")]
    max_bank_ways: Option<NonZeroU32>,
    /// Fail on an LDS race, a divergent barrier or an LDS index out of bounds; needs reports of the pass
    #[arg(long)]
    no_races: bool,
    /// Hold a stack of unknown size to its known part
    #[arg(long)]
    allow_unbounded_stack: bool,
    /// Check only the launches of the settings file if there is no budget and no baseline
    #[arg(long, requires = "config")]
    pub allow_no_budget: bool,
    /// Only warn of GPU code that gives no figures, such as bitcode or a missing kpack archive
    #[arg(long)]
    pub allow_unread: bool,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub length: Length,
}

impl Check {
    pub fn budgets(&self) -> Budgets {
        Budgets {
            max_lds: self.max_lds,
            max_stack: self.max_stack,
            max_vgprs: self.max_vgprs,
            min_occupancy: self.min_occupancy,
            max_spills: self.max_spills,
            max_vgpr_spills: self.max_vgpr_spills,
            max_bank_ways: self.max_bank_ways,
            no_races: self.no_races.then_some(true),
            allow_unbounded_stack: self.allow_unbounded_stack.then_some(true),
        }
    }
}

#[derive(Args)]
pub struct Setup {
    /// clang, amdclang++ or hipcc [default: HIPCXX, or the first that is found]
    pub compiler: Option<OsString>,
    /// Build anew against this LLVM, in place of the compiler's own
    #[arg(long, value_name = "FILE")]
    pub llvm_config: Option<PathBuf>,
}

#[derive(Args)]
pub struct Cache {
    #[command(subcommand)]
    pub action: CacheAction,
    /// The cache's folder [default: AMDGPU_RS_CACHE, or ~/.cache/amdgpu-rs]
    #[arg(long, global = true, value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Its limit, such as 500M [default: AMDGPU_RS_CACHE_SIZE, or 5G]
    #[arg(long, global = true)]
    pub size: Option<SizeLimit>,
}

#[derive(Clone, Copy, Subcommand)]
pub enum CacheAction {
    /// Show the entries, the hits and misses, and why compiles did not use the cache
    Stats {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Then reset the counts
        #[arg(long)]
        zero: bool,
    },
    /// Delete every entry, and no other file
    Clear,
    /// Delete the entries used longest ago, until the cache is within its limit
    Trim,
}
