//! The settings file: budgets for all kernels, and budgets and launches for some.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use itertools::Itertools;
use serde::Deserialize;

use super::budgets::Budgets;
use super::launches::{self, ArgumentKey, Launch};
use crate::analysis::occupancy::{self, LARGEST_GROUP};
use crate::analysis::{banks, races, register_cap};
use crate::model::{Identity, LaunchSize, Report, rows};
use crate::names::{PatternError, Patterns};
use crate::wording::phrases::printable;

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{}", .0.kind())]
    Io(#[from] io::Error),
    #[error("it is not UTF-8 text")]
    NotText,
    #[error("line {line}: {}", printable(message))]
    Toml { line: usize, message: String },
    #[error("{0}")]
    Pattern(#[from] PatternError),
    #[error("the entry for '{}' has block = {}; a work-group has 1 to {LARGEST_GROUP} threads, in up to three dimensions", printable(.0), .1)]
    Block(String, Block),
    #[error("cannot use the settings file '{}': {}", printable(&.0.to_string_lossy()), .1)]
    InFile(PathBuf, Box<SettingsError>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    budgets: Budgets,
    #[serde(default)]
    kernel: Vec<KernelRule>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a number of threads, or a list of them such as [16, 16]")]
pub enum Block {
    Threads(u32),
    Shape(Vec<u32>),
}

impl Block {
    /// `None` unless it has one to three dimensions.
    fn threads(&self) -> Option<u32> {
        match self {
            Self::Threads(threads) => Some(*threads),
            Self::Shape(_) => LaunchSize::as_given(self.shape()?).block,
        }
    }

    fn shape(&self) -> Option<[u32; 3]> {
        let Self::Shape(sizes) = self else { return None };
        (1..=3).contains(&sizes.len()).then(|| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
    }
}

impl fmt::Display for Block {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Threads(threads) => write!(out, "{threads}"),
            Self::Shape(sizes) => write!(out, "{sizes:?}"),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct LaunchRule {
    block: Option<Block>,
    dynamic_lds: Option<u64>,
    #[serde(default)]
    arguments: Arguments,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a whole number, true or false")]
enum Argument {
    Number(i64),
    Flag(bool),
}

type Arguments = BTreeMap<ArgumentKey, Argument>;

fn launch(block: Option<&Block>, dynamic_lds_bytes: Option<u64>, arguments: &Arguments) -> Launch {
    let number = |(&key, &value)| match value {
        Argument::Number(number) => (key, number),
        Argument::Flag(flag) => (key, flag.into()),
    };
    Launch {
        size: LaunchSize {
            block: block.and_then(Block::threads),
            shape: block.and_then(Block::shape),
            dynamic_lds_bytes,
        },
        arguments: arguments.iter().map(number).collect(),
    }
}

/// It repeats the keys of `Budgets`, since serde cannot refuse unknown keys beside flattened ones.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct KernelRule {
    #[serde(rename = "match")]
    pattern: String,
    block: Option<Block>,
    dynamic_lds: Option<u64>,
    #[serde(default)]
    arguments: Arguments,
    #[serde(default)]
    launches: Vec<LaunchRule>,
    max_lds: Option<u64>,
    max_stack: Option<u64>,
    max_vgprs: Option<u32>,
    min_occupancy: Option<u32>,
    max_spills: Option<u32>,
    max_vgpr_spills: Option<u32>,
    max_bank_ways: Option<NonZeroU32>,
    no_races: Option<bool>,
    allow_unbounded_stack: Option<bool>,
}

impl KernelRule {
    /// What its own keys say of every launch.
    fn own(&self) -> Launch {
        launch(self.block.as_ref(), self.dynamic_lds, &self.arguments)
    }

    fn launches(&self) -> impl Iterator<Item = Launch> {
        self.launches.iter().map(|it| launch(it.block.as_ref(), it.dynamic_lds, &it.arguments))
    }

    fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.block.iter().chain(self.launches.iter().flat_map(|launch| &launch.block))
    }

    fn budgets(&self) -> Budgets {
        Budgets {
            max_lds: self.max_lds,
            max_stack: self.max_stack,
            max_vgprs: self.max_vgprs,
            min_occupancy: self.min_occupancy,
            max_spills: self.max_spills,
            max_vgpr_spills: self.max_vgpr_spills,
            max_bank_ways: self.max_bank_ways,
            no_races: self.no_races,
            allow_unbounded_stack: self.allow_unbounded_stack,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    budgets: Budgets,
    entries: Vec<KernelRule>,
    patterns: Patterns,
}

impl Settings {
    /// Budgets that are `given` as flags or parameters win over the file's `[budgets]`, but not over its entries.
    pub fn load(path: Option<&Path>, given: Budgets) -> Result<Self, SettingsError> {
        let read = |path: &Path| {
            let settings = fs::read(path).map_err(Into::into).and_then(|bytes| Self::parse(&bytes));
            settings.map_err(|cause| SettingsError::InFile(path.to_owned(), Box::new(cause)))
        };
        let settings = path.map(read).transpose()?.unwrap_or_default();
        Ok(Settings { budgets: given.or(settings.budgets), ..settings })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, SettingsError> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            return Err(SettingsError::NotText);
        }
        let File { budgets, kernel: entries } = toml::from_str(&text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            SettingsError::Toml { line, message: error.message().to_owned() }
        })?;
        for entry in &entries {
            // Its `launches` tell what a program does, and the gate judges that.
            let impossible = entry.block.as_ref().filter(|_| entry.own().size.is_impossible());
            if let Some(block) =
                impossible.or(entry.blocks().find(|block| block.threads().is_none())).cloned()
            {
                return Err(SettingsError::Block(entry.pattern.clone(), block));
            }
        }
        let patterns = Patterns::new(entries.iter().map(|entry| &*entry.pattern))?;
        Ok(Settings { budgets, entries, patterns })
    }

    fn entries_for(&self, id: &Identity) -> impl Iterator<Item = &KernelRule> {
        self.patterns.matching(id).into_iter().map(|number| &self.entries[number])
    }

    pub fn budgets_for(&self, id: &Identity) -> Budgets {
        self.entries_for(id).fold(self.budgets, |earlier, entry| entry.budgets().or(earlier))
    }

    /// At least one, in a fixed order. An entry's `launches` add to earlier ones, and its own keys override them all.
    /// `known` are those of a stored report, which count as the first entry.
    pub fn launches_of(&self, id: &Identity, known: &[LaunchSize]) -> Vec<Launch> {
        // A report that was made with these settings has their launches already, which earlier entries must not change.
        let (_, own) = self.replay(id, Vec::new());
        let is_new =
            |size: &&LaunchSize| known != [LaunchSize::default()] && own.iter().all(|it| it.size != **size);
        let (every, listed) = self.replay(id, known.iter().filter(is_new).map(|&size| size.into()).collect());
        if listed.is_empty() { vec![every] } else { listed.into_iter().sorted().dedup().collect() }
    }

    /// What the entries say of every launch, and the launches after them.
    fn replay(&self, id: &Identity, mut listed: Vec<Launch>) -> (Launch, Vec<Launch>) {
        let mut every = Launch::default();
        for entry in self.entries_for(id) {
            let mut own = entry.own();
            listed.extend(entry.launches().map(|launch| launch.or(&every)));
            every = own.or(&every);
            let shape = own.size.shape;
            for launch in &mut listed {
                // A size that agrees with a shape does not undo it.
                own.size.shape = shape.or(launch.size.shape.filter(|_| launch.size.block == own.size.block));
                *launch = own.or(launch);
            }
        }
        (every, listed)
    }

    /// All that the analyses of LDS take from the settings. There is at least one.
    pub fn possible_launches(&self, id: &Identity) -> Vec<Launch> {
        let launches = self.launches_of(id, &[]).into_iter();
        launches.map(|launch| if launch.size.is_impossible() { Launch::default() } else { launch }).collect()
    }

    /// The entries that have these patterns, without their budgets, as the text of a settings file.
    pub fn launch_entries(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let entries = self.entries.iter().filter(|entry| is_wanted(&entry.pattern));
        entries.map(|it| launches::entry(&it.pattern, &it.own(), &it.launches().collect_vec())).join("")
    }

    pub fn has_launches(&self) -> bool {
        self.entries.iter().any(|entry| !entry.launches.is_empty() || entry.own() != Launch::default())
    }

    pub fn has_budgets(&self) -> bool {
        self.budgets.has_limits() || self.entries.iter().any(|entry| entry.budgets().has_limits())
    }

    /// The patterns that match none of these kernels.
    pub fn unmatched(&self, reports: &[Report]) -> Vec<&str> {
        let mut is_matched = vec![false; self.entries.len()];
        for number in rows(reports).flat_map(|row| self.patterns.matching(&row.kernel.id)) {
            is_matched[number] = true;
        }
        self.entries.iter().zip(is_matched).filter(|entry| !entry.1).map(|entry| &*entry.0.pattern).collect()
    }

    pub fn exempts_from_races(&self, id: &Identity) -> bool {
        self.budgets_for(id).no_races == Some(false)
    }

    /// Gives each kernel that has launches here the occupancy of the worst, and keeps its findings true to the settings.
    pub fn apply_launches(&self, report: &mut Report) {
        for kernel in report.kernels.iter_mut().filter(|_| !self.entries.is_empty()) {
            let known = kernel.launches().collect_vec();
            let launches = self.launches_of(&kernel.id, &known);
            let sizes = launches.iter().map(|launch| launch.size).dedup().collect_vec();
            if sizes != known {
                kernel.set_occupancy(occupancy::launched(kernel, &sizes));
                banks::follow_launch(kernel);
            }
            races::follow_launches(kernel, &launches);
        }
        for kernel in report.kernels.iter_mut().filter(|kernel| kernel.races().is_some()) {
            races::exempt(kernel, self.exempts_from_races(&kernel.id));
        }
        register_cap::advise_callers(&mut report.kernels);
    }
}
