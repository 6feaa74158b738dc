//! Finds what each kernel or function of a build was in an earlier one.
//!
//! Names are no proof. A parameter changes the mangled name, an inserted lambda takes the number of the next, and
//! static kernels of several files share one name. So members are paired within a *family*: those of one processor whose
//! names agree but for parameters, hashes and numbers.
//!
//! Each new file is paired on its own, with the old copies in the most similar place. An object, its library and a
//! stale copy of either thus all meet the same partner, and none can take it from another. Within a file:
//!
//! 1. A name without a number or a hash is trusted, so each such name is resolved alone. The rest are resolved together.
//! 2. Members with equal figures pair first, those of one name before others. If the names on both sides are the
//!    same, other names pair only in a pure reordering.
//! 3. If the rest have the same names on both sides, in full or in part, they pair by name.
//! 4. Otherwise each new one, the heaviest first, takes the lightest old one that it is no worse than. If there is none,
//!    it is paired with what is left, and so fails.
//! 5. One that is left over is new, unless it is worse than all that it could have been.
//!
//! Last, a member that is still new is held by rule 5 to those that are gone and had its lambda or functor, or else its
//! unqualified name. That covers another launcher, and another template argument.

use std::collections::BTreeMap;
use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Identity, Report, processor_of_target};
use crate::names::{self, Lineage};

pub struct Member<'r> {
    pub id: &'r Identity,
    pub gpu: &'r str,
    pub report: &'r Report,
    pub has_detail: bool,
    /// What costs most comes first.
    pub figures: [u64; 9],
    /// It only breaks ties, since earlier releases did not store it.
    pub code_bytes: Option<u64>,
}

/// Members go by their positions in the two lists.
pub struct Pairing {
    /// For each new member.
    pub partners: Vec<Option<usize>>,
    pub gone: Vec<usize>,
}

struct Pairer<'a, 'r> {
    old: &'a [Member<'r>],
    new: &'a [Member<'r>],
    is_worse: &'a dyn Fn(usize, usize) -> bool,
    /// By mangled name, since two demanglers need not agree.
    lineages: &'a FxHashMap<&'r str, Lineage>,
    new_names: FxHashSet<(&'r str, &'r str)>,
    partners: Vec<Option<usize>>,
}

impl<'r> Member<'r> {
    fn name(&self) -> &'r str {
        &self.id.name
    }

    fn processor(&self) -> &'r str {
        processor_of_target(self.gpu)
    }

    fn signature(&self) -> String {
        names::spellings(self.id).signature.clone()
    }

    fn file(&self) -> (usize, &'r str, &'r str) {
        (self.report.input, &self.report.module, self.gpu)
    }

    /// Equal for copies that nothing but their place tells apart.
    fn class(&self) -> (&'r str, &'r str, bool, [u64; 9]) {
        (self.name(), self.processor(), self.has_detail, self.figures)
    }

    /// Whether the features and the kind of report are the same, how many parts the ends of the paths share, and
    /// whether the files have one stem, as a source and its object do.
    fn nearness(&self, other: &Self) -> (bool, bool, usize, bool) {
        let [ours, theirs] = [self, other].map(|it| it.report.module.rsplit('/'));
        let stems = [self, other].map(|it| it.report.module.rsplit('/').next()?.split('.').next());
        let shared = ours.zip(theirs).take_while(|(ours, theirs)| ours == theirs).count();
        (self.gpu == other.gpu, self.has_detail == other.has_detail, shared, stems[0] == stems[1])
    }
}

fn grouped<Key: Ord>(
    items: impl IntoIterator<Item = usize>,
    key: impl Fn(usize) -> Key,
) -> BTreeMap<Key, Vec<usize>> {
    let mut groups = BTreeMap::<Key, Vec<usize>>::new();
    items.into_iter().for_each(|item| groups.entry(key(item)).or_default().push(item));
    groups
}

impl<'r> Pairer<'_, 'r> {
    /// Pairs those of equal keys, and takes them off the lists.
    fn take<Key: Eq + Hash>(
        &mut self,
        olds: &mut Vec<usize>,
        news: &mut Vec<usize>,
        key: impl Fn(&Member<'r>) -> Key,
    ) {
        let mut waiting = olds.iter().copied().rev().into_group_map_by(|&old| key(&self.old[old]));
        news.retain(|&new| {
            self.partners[new] = waiting.get_mut(&key(&self.new[new])).and_then(Vec::pop);
            self.partners[new].is_none()
        });
        *olds = waiting.into_values().flatten().sorted().collect();
    }

    /// Rule 5.
    fn suspect(&mut self, candidates: &[usize], new: usize) {
        if candidates.iter().all(|&old| (self.is_worse)(old, new)) {
            self.partners[new] = candidates.iter().copied().max_by_key(|&old| self.old[old].figures);
        }
    }

    /// Rules 2 to 5.
    fn resolve(&mut self, all: &[usize], mut news: Vec<usize>) {
        let (old, new, mut olds) = (self.old, self.new, all.to_vec());
        self.take(&mut olds, &mut news, |it| (it.name(), it.figures, it.code_bytes));
        if !news.is_empty() {
            self.take(&mut olds, &mut news, |it| (it.name(), it.figures));
        }
        if news.is_empty() {
            return;
        }
        let unconfirmed = olds.clone();
        let [theirs, ours] = [(old, &olds), (new, &news)].map(|(side, rest)| {
            let members = || rest.iter().map(|&it| &side[it]);
            (members().map(Member::name).counts(), members().map(|it| it.figures).counts())
        });
        if theirs.0 != ours.0 || theirs.1 == ours.1 {
            self.take(&mut olds, &mut news, |it| it.figures);
        }
        let keys: [fn(&Member<'_>) -> String; 4] = [
            |it| it.name().to_owned(),
            |it| it.signature(),
            |it| names::spellings(it.id).plain.clone(),
            |it| it.id.source.as_ref().map(|at| at.file.clone()).unwrap_or_default(),
        ];
        for key in keys {
            let theirs = olds.iter().map(|&it| key(&old[it])).sorted().collect_vec();
            if theirs.iter().all_unique() && news.iter().map(|&it| key(&new[it])).sorted().eq(theirs) {
                self.take(&mut olds, &mut news, key);
            }
        }
        let candidates =
            [&olds[..], &unconfirmed, all].into_iter().find(|it| !it.is_empty()).unwrap_or(all).to_vec();
        olds.sort_by_key(|&it| old[it].figures);
        for it in news.iter().copied().sorted_by_key(|&it| new[it].figures).rev() {
            let place = olds.iter().position(|&old| !(self.is_worse)(old, it));
            self.partners[it] = place.map(|place| olds.remove(place));
        }
        for it in news {
            // One more copy, under the same name or a numbered one, is not new.
            let is_twin = |&twin: &usize| {
                let is_alike = old[twin].figures == new[it].figures
                    || old[twin].name() != new[it].name() && !(self.is_worse)(twin, it);
                is_alike && old[twin].signature() == new[it].signature()
            };
            if self.partners[it].is_none() {
                self.partners[it] = olds.last().copied().or_else(|| all.iter().copied().find(is_twin));
            }
            if self.partners[it].is_none() {
                self.suspect(&candidates, it);
            }
        }
    }

    /// `ours` are of one file, and `copies` has the old members by name.
    fn pair_file(&mut self, copies: &BTreeMap<&str, Vec<usize>>, ours: &[usize], is_numbered: bool) {
        let (old, new) = (self.old, self.new);
        let nearness = |it: &usize| old[*it].nearness(&new[ours[0]]);
        let mut by_name = grouped(ours.iter().copied(), |it| new[it].name());
        let (mut theirs, mut absent) = (Vec::new(), Vec::new());
        for (name, copies) in copies {
            let nearest = copies.iter().copied().max_set_by_key(nearness);
            match by_name.contains_key(name) {
                true if is_numbered => theirs.extend(nearest),
                true => self.resolve(&nearest, by_name.remove(name).unwrap_or_default()),
                false => absent.extend(nearest),
            }
        }
        // A name that another file still has is the least likely to have been renamed.
        let lives_on =
            |it: &usize| !is_numbered && self.new_names.contains(&(old[*it].name(), old[*it].processor()));
        let least = theirs.iter().map(nearness).max().unwrap_or_default();
        let absent = absent
            .into_iter()
            .filter(|it| nearness(it) >= least)
            .max_set_by_key(|it| (!lives_on(it), nearness(it)));
        let rest = by_name.into_values().flatten();
        if absent.iter().any(lives_on) {
            rest.for_each(|it| self.suspect(&absent, it));
        } else {
            self.resolve(&[theirs, absent].concat(), rest.collect());
        }
    }

    fn pair_family(&mut self, olds: &[usize], news: &[usize]) {
        let (old, new) = (self.old, self.new);
        let mut names = olds.iter().map(|&it| old[it].name()).chain(news.iter().map(|&it| new[it].name()));
        let is_numbered = names.any(|name| self.lineages[name].is_numbered);
        let copies = grouped(olds.iter().copied(), |it| old[it].name());
        for ours in grouped(news.iter().copied(), |it| new[it].file()).values() {
            self.pair_file(&copies, ours, is_numbered);
        }
        // Where places tell nothing, a copy that has no successor may be the true partner of one that has changed, or
        // of one that has more equals than before.
        let mut free = FxHashMap::<_, isize>::default();
        olds.iter().for_each(|&it| *free.entry(old[it].class()).or_default() += 1);
        news.iter()
            .filter_map(|&it| self.partners[it])
            .for_each(|it| *free.entry(old[it].class()).or_default() -= 1);
        for &it in news.iter().sorted_by_key(|&&it| new[it].figures) {
            let is_doubtful =
                |&partner: &usize| free[&old[partner].class()] < 0 || old[partner].figures != new[it].figures;
            let Some(partner) = self.partners[it].filter(is_doubtful) else { continue };
            let spare = olds.iter().copied().find(|&spare| {
                free[&old[spare].class()] > 0
                    && old[spare].nearness(&new[it]) >= old[partner].nearness(&new[it])
                    && old[spare].signature() == old[partner].signature()
                    && (self.is_worse)(spare, it)
            });
            if let Some(spare) = spare {
                self.partners[it] = Some(spare);
                free.entry(old[partner].class()).and_modify(|count| *count += 1);
                free.entry(old[spare].class()).and_modify(|count| *count -= 1);
            }
        }
    }

    /// One copy fewer is no loss.
    fn gone(&self) -> Vec<usize> {
        let key = |it: usize| (self.old[it].name(), self.old[it].processor(), self.old[it].figures);
        let paired: FxHashSet<_> = self.partners.iter().flatten().map(|&it| key(it)).collect();
        (0..self.old.len()).filter(|&it| !paired.contains(&key(it))).collect()
    }

    /// The last step. An old member is gone if nothing took it, or if the file that it was in no longer has it.
    fn suspect_the_rest(&mut self) {
        let (old, new, lineages) = (self.old, self.new, self.lineages);
        let gone: FxHashSet<_> = self.gone().into_iter().collect();
        let taken = new
            .iter()
            .zip(&self.partners)
            .filter_map(|(it, partner)| Some((it.file(), old[(*partner)?].name())));
        let taken: FxHashSet<_> = taken.collect();
        let body = |it: &Member<'r>| (it.processor(), lineages[it.name()].body.as_ref());
        let base = |it: &Member<'r>| (it.processor(), &lineages[it.name()].base);
        let (by_body, by_base) =
            (grouped(0..old.len(), |it| body(&old[it])), grouped(0..old.len(), |it| base(&old[it])));
        let rest = (0..new.len()).filter(|&it| self.partners[it].is_none());
        for news in grouped(rest, |it| (new[it].file(), body(&new[it]), base(&new[it]))).values() {
            let first = &new[news[0]];
            let has_left =
                |it: &Member<'r>| it.nearness(first).2 > 0 && !taken.contains(&(first.file(), it.name()));
            let groups =
                [by_body.get(&body(first)).filter(|_| body(first).1.is_some()), by_base.get(&base(first))];
            let mut lists = groups.into_iter().flatten().map(|group| {
                let left = group.iter().copied().filter(|it| gone.contains(it) || has_left(&old[*it]));
                left.unique_by(|&it| old[it].figures).collect_vec()
            });
            let candidates = lists.find(|list| !list.is_empty()).unwrap_or_default();
            news.iter().for_each(|&it| self.suspect(&candidates, it));
        }
    }
}

pub fn pair<'r>(old: &[Member<'r>], new: &[Member<'r>], is_worse: &dyn Fn(usize, usize) -> bool) -> Pairing {
    let distinct = new.iter().chain(old).unique_by(|it| it.name());
    let lineages: &FxHashMap<_, _> = &distinct.map(|it| (it.name(), Lineage::of(it.id))).collect();
    let new_names = new.iter().map(|it| (it.name(), it.processor())).collect();
    let mut pairer = Pairer { old, new, is_worse, lineages, new_names, partners: vec![None; new.len()] };

    let family = |it: &Member<'r>| (it.processor(), &lineages[it.name()].family);
    let families = grouped(0..old.len(), |it| family(&old[it]));
    for (key, news) in grouped(0..new.len(), |it| family(&new[it])) {
        families.get(&key).inspect(|olds| pairer.pair_family(olds, &news));
    }
    pairer.suspect_the_rest();
    Pairing { gone: pairer.gone(), partners: pairer.partners }
}
