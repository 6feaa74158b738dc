//! Stock LLVM 22's grouping, except that symbols which must stay together do.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use itertools::{Either, Itertools};
use petgraph::unionfind::UnionFind;

use super::{Assignment, Cluster};
use crate::model::symbol_graph::{Copying, Kind, StockFunction, SymbolGraph, SymbolId};
use crate::plan::groups::{Groups, flood, no_symbols};

/// Stock also forks past `max_depth`, for exponential time. After this many steps, we do not.
const STEP_LIMIT: u64 = 1 << 28;

#[derive(Clone, Copy, Debug)]
pub struct StockSearch {
    pub max_depth: u32,
    pub large_threshold: f32,
    pub merge_threshold: f32,
}

impl Default for StockSearch {
    fn default() -> Self {
        StockSearch { max_depth: 8, large_threshold: 2.0, merge_threshold: 0.7 }
    }
}

/// A cluster and every function in it.
struct Load {
    cluster: Cluster,
    members: Vec<SymbolId>,
    non_root_cost: u64,
}

struct Closures<'a> {
    graph: &'a SymbolGraph,
    functions: &'a [StockFunction],
    pointer_targets: Vec<SymbolId>,
}

impl Closures<'_> {
    fn is_entry(&self, id: SymbolId) -> bool {
        self.graph.nodes[id].kind == Kind::Entry
    }

    /// Leaves `scratch` as empty as it finds it.
    fn of(&self, root: SymbolId, scratch: &mut FixedBitSet) -> Vec<SymbolId> {
        let callees = |id: SymbolId| self.functions[id.index()].callees.iter().copied();
        let mut members = flood(scratch, [root], callees);
        if self.is_entry(root) && members.iter().any(|id| self.functions[id.index()].has_unknown_call) {
            members.extend(flood(scratch, self.pointer_targets.iter().copied(), callees));
        }
        members.iter().for_each(|id| scratch.remove(id.index()));
        members
    }

    /// Each root with its closure, in module order.
    fn of_roots(&self) -> Vec<(SymbolId, Vec<SymbolId>)> {
        let (mut scratch, mut is_below) = (no_symbols(self.graph), no_symbols(self.graph));
        let mut close = |root| (root, self.of(root, &mut scratch));
        let defined = self.graph.nodes.indices().filter(|&id| self.graph.nodes[id].has_code());
        let (mut roots, others): (Vec<_>, Vec<_>) = defined
            .partition_map(|id| if self.is_entry(id) { Either::Left(close(id)) } else { Either::Right(id) });
        let called = self.functions.iter().flat_map(|function| &function.callees);
        is_below.extend(called.chain(roots.iter().flat_map(|root| &root.1)).map(|id| id.index()));
        roots.extend(others.into_iter().filter(|id| !is_below.contains(id.index())).map(close));
        roots.sort_by_key(|root| root.0);
        roots
    }
}

/// The clusters, in the order in which they are placed.
fn clusters(graph: &SymbolGraph, groups: &Groups, functions: &[StockFunction]) -> Vec<Load> {
    let pointer_targets = functions.iter().positions(|f| f.is_pointer_target).map(SymbolId::new).collect();
    let closures = Closures { graph, functions, pointer_targets };
    let roots = closures.of_roots();

    let code = |members: &[SymbolId]| members.iter().filter(|&&id| graph.nodes[id].has_code()).count();
    let is_tied = groups.all.iter().map(|group| code(&group.members) > 1).collect_vec();
    let mut sets = UnionFind::<usize>::new(roots.len());
    let mut first_user = vec![None; groups.all.len()];
    let mut users = vec![0; functions.len()];
    for (root, (_, members)) in roots.iter().enumerate() {
        for &id in members {
            let group = groups.group_of[id].index();
            let is_unique =
                graph.nodes[id].copying != Copying::Allowed || functions[id.index()].unique.is_some();
            if is_unique || is_tied[group] {
                sets.union(root, *first_user[group].get_or_insert(root));
                users[id.index()] += 1;
            }
        }
    }

    let cost = |ids: &[SymbolId]| ids.iter().map(|&id| graph.nodes[id].cost).sum::<u64>();
    let load = |tied: Vec<usize>| {
        let members = tied.iter().flat_map(|&root| &roots[root].1).copied();
        let members = members.sorted_unstable().dedup().collect_vec();
        let shared = members.iter().filter(|id| users[id.index()] > 1);
        let shared = shared.sorted_by_key(|id| Reverse(users[id.index()]));
        let shared_groups =
            members.iter().map(|&id| groups.group_of[id]).filter(|id| is_tied[id.index()]).unique();
        let causes = shared_groups
            .flat_map(|group| groups.all[group].causes.iter().copied())
            .chain(shared.filter_map(|&id| Some((id, functions[id.index()].unique?))))
            .collect();
        let roots = tied.iter().map(|&root| roots[root].0).collect_vec();
        let non_root_cost = cost(&members) - cost(&roots);
        Load { cluster: Cluster { roots, cost: cost(&members), causes }, members, non_root_cost }
    };
    let mut tied = vec![Vec::new(); roots.len()];
    (0..roots.len()).for_each(|root| tied[sets.find_mut(root)].push(root));
    let mut loads = tied.into_iter().filter(|tied| !tied.is_empty()).map(load).collect_vec();
    loads.sort_by_key(|Load { cluster, members, non_root_cost }| {
        let size = (cluster.cost, *non_root_cost, members.len() - cluster.roots.len(), members.len());
        (Reverse(size), cluster.roots.last().copied())
    });
    loads
}

/// A placement of the first few clusters.
struct Search<'a> {
    graph: &'a SymbolGraph,
    clusters: &'a [Load],
    places: Vec<usize>,
    costs: Vec<u64>,
    /// For each function, the parts that hold it and the cluster that brought it to each.
    holders: Vec<Vec<(usize, usize)>>,
    steps: u64,
}

impl Search<'_> {
    fn push(&mut self, part: usize) {
        let cluster = self.places.len();
        self.places.push(part);
        for &id in &self.clusters[cluster].members {
            if self.holders[id.index()].iter().all(|holder| holder.0 != part) {
                self.holders[id.index()].push((part, cluster));
                self.costs[part] += self.graph.nodes[id].cost;
            }
        }
    }

    fn truncate(&mut self, length: usize) {
        for (cluster, part) in (length..self.places.len()).zip(self.places.drain(length..)).rev() {
            for &id in &self.clusters[cluster].members {
                if self.holders[id.index()].pop_if(|holder| holder.1 == cluster).is_some() {
                    self.costs[part] -= self.graph.nodes[id].cost;
                }
            }
        }
    }

    fn lightest(&self) -> usize {
        self.costs.iter().enumerate().min_by_key(|&(part, cost)| (cost, Reverse(part))).map_or(0, |min| min.0)
    }

    /// The greatest cost that a part has in common with the cluster, and that part.
    fn closest(&mut self, cluster: &Load) -> Option<(u64, usize)> {
        let mut common: Vec<Option<u64>> = vec![None; self.costs.len()];
        self.steps += (common.len() + cluster.members.len()) as u64;
        for &id in &cluster.members {
            for &(part, _) in &self.holders[id.index()] {
                *common[part].get_or_insert(0) += self.graph.nodes[id].cost;
                self.steps += 1;
            }
        }
        common.into_iter().enumerate().filter_map(|(part, cost)| Some((cost?, part))).max()
    }

    fn best(mut self, options: &StockSearch) -> Vec<usize> {
        let whole: u64 = self.graph.nodes.iter().map(|node| node.cost).sum();
        let large = ((whole / self.costs.len() as u64) as f32 * options.large_threshold) as u64;
        let percent = |cost: u64| (cost as f64 / whole as f64 * 100.0).ceil() as u64;
        let mut best: Option<((u64, u64), Vec<usize>)> = None;
        // The second choices not tried yet: the cluster, its part, and the forks made up to there.
        let (mut forks, mut depth) = (Vec::new(), 0);
        loop {
            while let Some(next) = self.clusters.get(self.places.len()) {
                let mut part = self.lightest();
                if let Some((common, closest)) = self.closest(next).filter(|closest| closest.1 != part) {
                    let is_large = options.large_threshold != 0.0 && next.non_root_cost > large;
                    let overlap = common as f64 / next.non_root_cost as f64;
                    let is_shallow = depth < options.max_depth;
                    if !is_shallow && is_large && overlap > f64::from(options.merge_threshold) {
                        part = closest;
                    } else if is_shallow || is_large && self.steps < STEP_LIMIT {
                        depth += 1;
                        forks.push((self.places.len(), closest, depth));
                    }
                }
                self.push(part);
            }
            let rank =
                (percent(self.costs.iter().copied().max().unwrap_or(0)), percent(self.costs.iter().sum()));
            if best.as_ref().is_none_or(|best| rank < best.0) {
                best = Some((rank, self.places.clone()));
            }
            forks.retain(|fork| self.steps < STEP_LIMIT || fork.2 <= options.max_depth);
            let Some((cluster, part, forked)) = forks.pop() else {
                return best.map(|best| best.1).unwrap_or_default();
            };
            self.truncate(cluster);
            self.push(part);
            depth = forked;
        }
    }
}

pub fn assign(
    graph: &SymbolGraph,
    groups: &Groups,
    functions: &[StockFunction],
    parts: usize,
    options: &StockSearch,
) -> Assignment {
    let clusters = clusters(graph, groups, functions);
    let (costs, holders) = (vec![0; parts], vec![Vec::new(); functions.len()]);
    let places =
        Search { graph, clusters: &clusters, places: Vec::new(), costs, holders, steps: 0 }.best(options);
    let mut assignment = Assignment { parts: vec![Vec::new(); parts], clusters: Vec::new() };
    for (load, part) in clusters.into_iter().zip(places) {
        assignment.parts[part].extend(load.members);
        assignment.clusters.push(load.cluster);
    }
    assignment
}
