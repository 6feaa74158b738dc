//! What the last builds of a source were made of, so that a miss can be explained. No hit depends on it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::hash::{BuildHasher, Hash};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use amdgpu_rs_cache::{Key, Lookup, Store};
use amdgpu_rs_core::model::symbol_graph::{Kind, SymbolId};
use itertools::{Itertools, chain};
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use super::cut::CutModule;
use super::entries::Entries;
use super::unit_spec::{Role, UnitSpec};
use super::{BuildStage, Job};
use crate::llvm::{Linkage, Module};

/// One for each checkout or set of flags.
const BUILDS_KEPT: usize = 4;
const CAUSES_SHOWN: usize = 3;
const STRING_SHOWN: usize = 60;

/// Something that a build had. It is stored as a short hash.
#[derive(Hash)]
enum Fact {
    /// By the hash of a symbol's name, as are the next three.
    Symbol(u64),
    Contents(u64, u64),
    Lines(u64, u64),
    Callers(u64, bool, Option<u32>),
    Kernels(BTreeSet<u64>),
    Entry(Key),
}

impl Fact {
    fn digest(&self) -> u32 {
        FxBuildHasher.hash_one(self) as u32
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Build {
    source: String,
    tools: [u8; 32],
    flags: Vec<String>,
    /// The folder and the name that debug info gives the source.
    debug_path: Option<[String; 2]>,
    /// Sorted.
    facts: Vec<u32>,
}

impl Build {
    fn had(&self, fact: &Fact) -> bool {
        self.facts.binary_search(&fact.digest()).is_ok()
    }

    fn is_made_like(&self, other: &Build) -> bool {
        (&self.source, &self.flags) == (&other.source, &other.flags)
    }
}

pub struct History<'a, 'm> {
    cut: &'a CutModule<'m>,
    key: Key,
    current: Build,
    /// The latest first.
    earlier: Vec<Build>,
}

fn flags(job: &Job) -> Vec<String> {
    let words = job.configuration.iter().map(|word| format!("'{}'", String::from_utf8_lossy(word)));
    let edits =
        job.requests.iter().filter(|request| request.0.edits()).map(|edit| format!("the pass '{}'", edit.1));
    let wishes = [(job.shows_remarks, "remarks of other passes"), (job.needs_report(), "a report")];
    chain!(words, edits, wishes.into_iter().filter(|wish| wish.0).map(|wish| wish.1.to_owned())).collect()
}

fn definitions<'s>(
    cut: &'s CutModule<'_>,
    spec: &'s UnitSpec,
) -> impl Iterator<Item = (SymbolId, Role)> + 's {
    spec.members
        .iter()
        .copied()
        .filter(|(id, role)| role.holding.is_some() && cut.graph.nodes[*id].is_definition())
}

/// What a definition is called, what it holds, where it stands, and who else uses it.
fn facts_of(cut: &CutModule<'_>, id: SymbolId, role: Role) -> [Fact; 4] {
    let body = cut.bodies.all[id];
    [
        Fact::Symbol(body.name),
        Fact::Contents(body.name, body.digest),
        Fact::Lines(body.name, cut.bodies.lines[id]),
        Fact::Callers(body.name, role.has_other_callers, role.larger_block),
    ]
}

fn kernel_names(cut: &CutModule<'_>, spec: &UnitSpec) -> BTreeSet<u64> {
    cut.plan.units[spec.number].kernels.iter().map(|&id| cut.bodies.all[id].name).collect()
}

fn some_of(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter().unique().collect_vec();
    let more = items.split_off(items.len().min(CAUSES_SHOWN)).len();
    items.extend((more > 0).then(|| format!("{more} more")));
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

impl<'a, 'm> History<'a, 'm> {
    pub fn load<'s>(
        store: &Store,
        module: &Module<'_>,
        (job, tools): (&Job, Key),
        cut: &'a CutModule<'m>,
        units: impl Iterator<Item = (&'s UnitSpec, Key)>,
    ) -> Self {
        let mut facts = FxHashSet::default();
        for (spec, key) in units {
            let members = definitions(cut, spec).flat_map(|(id, role)| facts_of(cut, id, role));
            facts.extend(
                chain(members, [Fact::Kernels(kernel_names(cut, spec)), Fact::Entry(key)])
                    .map(|fact| fact.digest()),
            );
        }
        let (source, text) = (module.source_path(), |bytes| String::from_utf8_lossy(bytes).into_owned());
        let files = if module.emits_debug_info() { module.source_files() } else { Vec::new() };
        let current = Build {
            source: source.display().to_string(),
            tools: tools.0,
            flags: flags(job),
            debug_path: files.first().map(|file| file.folder_and_name().map(text)),
            facts: facts.into_iter().sorted_unstable().collect(),
        };
        // Another checkout has the same file name. All links have, so each goes by one of its kernels.
        let kernels = cut.plan.units.iter().flat_map(|unit| &unit.kernels).map(|&id| cut.bodies.all[id].name);
        let key = Key::builder("history")
            .field(&job.processor)
            .field(source.file_name().unwrap_or_default().as_bytes())
            .list(kernels.min().filter(|_| job.step == BuildStage::Link).map(u64::to_le_bytes))
            .finish();
        let earlier = match store.get(&key) {
            Ok(Lookup::Hit(bytes)) => rmp_serde::from_slice(&bytes).unwrap_or_default(),
            _ => Vec::new(),
        };
        History { cut, key, current, earlier }
    }

    pub fn save(self, entries: &mut Entries) {
        if !self.earlier.contains(&self.current) {
            let others = self.earlier.iter().filter(|build| !build.is_made_like(&self.current));
            let builds = chain([&self.current], others).take(BUILDS_KEPT).collect_vec();
            entries
                .keep_record(&self.key, &rmp_serde::to_vec_named(&builds).expect("a vector takes any bytes"));
        }
    }

    fn change_of(&self, id: SymbolId, is_new: bool, has_same_code: bool) -> String {
        let (global, verb) = (self.cut.symbols.globals[id], if is_new { "is new" } else { "changed" });
        let is_literal = global.linkage() == Linkage::Private;
        let text =
            global.as_variable().filter(|_| is_literal).and_then(|variable| variable.initializer()?.text());
        let Some(text) = text.and_then(|text| text.strip_suffix(b"\0")) else {
            let kind = match self.cut.graph.nodes[id].kind {
                Kind::Entry => "kernel",
                Kind::Function => "function",
                _ if global.as_variable().is_some_and(|variable| variable.is_read_only()) => "constant",
                _ => "variable",
            };
            return format!("the {kind} {} {verb}", self.cut.quoted(id));
        };
        let shown = String::from_utf8_lossy(text);
        match has_same_code && text.contains(&b'/') && Path::new(OsStr::from_bytes(text)).is_file() {
            true => format!(
                "__FILE__ is now \"{shown}\", which -fmacro-prefix-map can make the same in each checkout"
            ),
            false => format!("the string \"{shown:.STRING_SHOWN$}\" is new"),
        }
    }

    fn changes_of_job(&self, old: &Build) -> Vec<String> {
        let new = &self.current;
        let mut causes =
            Vec::from_iter((old.tools != new.tools).then(|| "the compiler or the plugin changed".to_owned()));
        for (verb, with, without) in [("gained", new, old), ("lost", old, new)] {
            let flags = some_of(with.flags.iter().filter(|flag| !without.flags.contains(flag)).cloned());
            causes.extend((!flags.is_empty()).then(|| format!("its flags {verb} {flags}")));
        }
        causes.extend(
            (causes.is_empty() && old.flags != new.flags)
                .then(|| "the order of its flags changed".to_owned()),
        );
        if old.debug_path.as_ref().zip(new.debug_path.as_ref()).is_some_and(|(old, new)| old != new) {
            causes.push(
                "its debug info has another path, which -ffile-prefix-map can make the same in each checkout"
                    .to_owned(),
            );
        }
        causes
    }

    /// Ends a sentence that has come to "because".
    pub fn explain_miss(&self, spec: &UnitSpec, key: Key) -> String {
        let (cut, kernels) = (self.cut, kernel_names(self.cut, spec));
        let with_it = self
            .earlier
            .iter()
            .filter(|build| kernels.is_empty() || kernels.iter().any(|&name| build.had(&Fact::Symbol(name))));
        let Some(old) = with_it.min_by_key(|build| !build.is_made_like(&self.current)) else {
            return "no earlier build of it is on record".to_owned();
        };
        if old.had(&Fact::Entry(key)) {
            return "its entry is no longer in the cache".to_owned();
        }
        // Other flags may change every function, which would say nothing.
        let of_job = self.changes_of_job(old);
        if !of_job.is_empty() {
            return of_job.join(", and ");
        }
        let known =
            definitions(cut, spec).map(|(id, role)| (id, facts_of(cut, id, role).map(|fact| old.had(&fact))));
        let known = known.collect_vec();
        let changed =
            known.iter().filter(|(_, [_, contents, ..])| !contents).sorted_by_key(|(_, [name, ..])| !name);
        let has_same_code = changed.clone().all(|(id, _)| !cut.graph.nodes[*id].has_code());
        let changed = some_of(changed.map(|&(id, [name, ..])| self.change_of(id, !name, has_same_code)));
        let moved = known.iter().find(|(_, [.., lines, _])| !lines);
        let called = known.iter().find(|(_, [.., callers])| !callers);
        match (moved, called) {
            _ if !changed.is_empty() => changed,
            _ if !old.had(&Fact::Kernels(kernels)) => "the unit has other kernels than before".to_owned(),
            (Some(&(id, _)), _) => {
                format!("{} moved in its file, and debug info or remarks record that", cut.quoted(id))
            }
            (_, Some(&(id, _))) => format!("the callers of {} in other units changed", cut.quoted(id)),
            _ => {
                "a type, an attribute or a name in it changed, or its launches, or what it shares with other units".to_owned()
            }
        }
    }
}
