//! What the HIP runtime and the dispatcher do: load a code object, start waves, and keep them going.

mod arguments;
mod group;
mod image;
mod kernel;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::fault::{Result, ensure, fault};
use crate::isa::listing::Listing;
use crate::state::banks::{Count, Counts};
use crate::state::lds::Touch;
use crate::state::memory::{IMAGE, Memory};
use image::{Image, Symbol};
use kernel::Kernel;

const MOST_LDS: usize = 64 << 10;
const MOST_STACK: usize = 128 << 10;
const MOST_THREADS: usize = 1024;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Launch {
    kernel: String,
    /// The bytes of each of the kernel's own arguments.
    arguments: Vec<Vec<u8>>,
    groups: [u16; 3],
    threads: [u16; 3],
    dynamic_lds: u32,
    /// The bytes a lane for a kernel with a dynamic stack, as `hipLimitStackSize` sets them.
    stack: u32,
    /// How many instructions a work-group may run.
    steps: u64,
    count_conflicts: bool,
    /// A byte of LDS whose uses are to be listed.
    watch: Option<u64>,
}

impl Default for Launch {
    fn default() -> Self {
        let (kernel, arguments) = Default::default();
        Self {
            kernel,
            arguments,
            groups: [1; 3],
            threads: [1; 3],
            dynamic_lds: 0,
            stack: 1024,
            steps: 20_000_000,
            count_conflicts: false,
            watch: None,
        }
    }
}

/// A launch that has been checked against its kernel.
struct Dispatch<'a> {
    launch: &'a Launch,
    kernel: &'a Kernel,
    threads: usize,
    lds: usize,
    stack: usize,
}

impl<'a> Dispatch<'a> {
    fn new(launch: &'a Launch, kernel: &'a Kernel) -> Result<Self> {
        let threads = launch.threads.iter().map(|&size| usize::from(size)).product();
        let lds = kernel.lds() + launch.dynamic_lds as usize;
        let stack = kernel.stack().max(if kernel.has_dynamic_stack() { launch.stack as usize } else { 0 });
        let most = kernel.metadata.max_flat_workgroup_size.min(MOST_THREADS);
        ensure!(threads > 0 && !launch.groups.contains(&0), Refused, "the launch is empty");
        ensure!(threads <= most, Refused, "{threads} threads are more than the kernel's {most}");
        if let Some(required) = kernel.metadata.reqd_workgroup_size {
            ensure!(launch.threads == required, Refused, "the kernel requires {required:?} threads");
        }
        ensure!(lds <= MOST_LDS, Refused, "{lds} bytes of LDS are more than {MOST_LDS}");
        ensure!(stack <= MOST_STACK, Refused, "{stack} bytes of stack are more than {MOST_STACK}");
        ensure!(
            kernel.has_default_float_mode(),
            Refused,
            "only the default floating-point mode is supported"
        );
        Ok(Self { launch, kernel, threads, lds, stack })
    }
}

#[derive(Serialize)]
pub struct Figures {
    lds: usize,
    stack: usize,
    dynamic_stack: bool,
}

pub struct Device {
    pub memory: Memory,
    pub listing: Listing,
    image: Image,
    /// Of the last launch, if it asked for them.
    conflicts: Option<Counts>,
    /// Of the last work-group that ran.
    pub touches: Vec<Touch>,
}

/// An executed instruction that touched LDS.
#[derive(Serialize)]
pub struct Conflict<'a> {
    /// In the code object.
    address: u64,
    instruction: &'a str,
    #[serde(flatten)]
    count: Count,
}

impl Device {
    /// Also runs the code object's constructors.
    pub fn load(path: &Path, objdump: &Path) -> Result<Self> {
        let mut memory = Memory::default();
        let image =
            Image::load(path, &mut memory).map_err(|error| fault!(Refused, "{}: {error}", path.display()))?;
        let constructors =
            image.kernels.iter().filter(|(_, kernel)| kernel.metadata.kind.as_deref() == Some("init"));
        let constructors: Vec<_> = constructors.map(|(name, _)| name.clone()).collect();
        let mut device = Self {
            memory,
            listing: Listing::disassemble(path, objdump)?,
            image,
            conflicts: None,
            touches: vec![],
        };
        for kernel in constructors {
            device.launch(&Launch { kernel, ..Launch::default() })?;
        }
        Ok(device)
    }

    pub fn kernels(&self) -> BTreeMap<&String, Figures> {
        let figures = |kernel: &Kernel| Figures {
            lds: kernel.lds(),
            stack: kernel.stack(),
            dynamic_stack: kernel.has_dynamic_stack(),
        };
        self.image.kernels.iter().map(|(name, kernel)| (name, figures(kernel))).collect()
    }

    pub fn variable(&self, name: &str) -> Result<&Symbol> {
        self.image.symbols.get(name).ok_or_else(|| fault!(Refused, "{name} is not exported"))
    }

    pub fn conflicts(&self) -> Result<Vec<Conflict<'_>>> {
        let counts =
            self.conflicts.as_ref().ok_or_else(|| fault!(Refused, "the last launch counted no conflicts"))?;
        let conflict =
            |(&pc, &count)| Conflict { address: pc - IMAGE, instruction: self.listing.text(pc), count };
        Ok(counts.iter().map(conflict).collect())
    }

    /// Runs the work-groups one after another, and returns the number of instructions.
    pub fn launch(&mut self, launch: &Launch) -> Result<u64> {
        let kernel = self.image.kernels.get(&launch.kernel);
        let dispatch = Dispatch::new(
            launch,
            kernel.ok_or_else(|| fault!(Refused, "no kernel is named {}", launch.kernel))?,
        )?;
        arguments::map(&dispatch, &mut self.memory)?;
        let mut steps = 0;
        self.conflicts = launch.count_conflicts.then(Counts::new);
        for z in 0..launch.groups[2] {
            for y in 0..launch.groups[1] {
                for x in 0..launch.groups[0] {
                    steps += group::run(
                        &dispatch,
                        [x, y, z],
                        &mut self.listing,
                        &mut self.memory,
                        &mut self.conflicts,
                        &mut self.touches,
                    )?;
                }
            }
        }
        Ok(steps)
    }
}
