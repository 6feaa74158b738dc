//! The splitter's manifest. docs/split-module.md defines the format.

use std::cmp::Reverse;
use std::path::PathBuf;

use amdgpu_rs_core::model::symbol_graph::{Holding, Kind, Reason, SymbolGraph, SymbolId};
use amdgpu_rs_core::plan::split::{Cluster, Grouping, Plan};
use itertools::Itertools;
use serde::Serialize;

/// Raised only when a field changes its meaning or goes away.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Manifest {
    version: u32,
    grouping: &'static str,
    cost_unit: &'static str,
    module_cost: u64,
    parts: Vec<PartEntry>,
    clusters: Vec<ClusterEntry>,
}

#[derive(Serialize)]
struct PartEntry {
    file: PathBuf,
    kernels: Vec<String>,
    cost: u64,
    duplicated_cost: u64,
    duplicates: Vec<Duplicate>,
}

#[derive(Serialize)]
struct Duplicate {
    name: String,
    cost: u64,
    original_part: Option<usize>,
}

#[derive(Serialize)]
struct ClusterEntry {
    part: Option<usize>,
    kernels: Vec<String>,
    cost: u64,
    heavy: bool,
    tied_by: Vec<Tie>,
}

#[derive(Serialize)]
struct Tie {
    symbol: String,
    reason: Reason,
}

impl Manifest {
    pub fn new(
        graph: &SymbolGraph,
        plan: &Plan,
        grouping: &Grouping<'_>,
        name: impl Fn(SymbolId) -> String,
        file: impl Fn(usize) -> PathBuf,
    ) -> Self {
        let module_cost = graph.nodes.iter().map(|node| node.cost).sum();
        let is_kernel = |id: &SymbolId| graph.nodes[*id].kind == Kind::Entry;
        let parts = plan.parts.iter().enumerate().map(|(number, part)| {
            let copies = part
                .held
                .iter()
                .filter(|&&(id, holding)| holding == Holding::Copy && graph.nodes[id].has_code());
            let duplicates = copies
                .map(|&(id, _)| Duplicate {
                    name: name(id),
                    cost: graph.nodes[id].cost,
                    original_part: plan.homes[id],
                })
                .sorted_by_key(|duplicate| Reverse(duplicate.cost))
                .collect_vec();
            PartEntry {
                file: file(number),
                kernels: part.held.iter().map(|held| held.0).filter(is_kernel).map(&name).collect(),
                cost: part.cost,
                duplicated_cost: duplicates.iter().map(|duplicate| duplicate.cost).sum(),
                duplicates,
            }
        });

        let is_heavy = |cluster: &Cluster| cluster.cost * plan.parts.len() as u64 > module_cost;
        let is_notable = |cluster: &&Cluster| {
            is_heavy(cluster) || cluster.roots.iter().filter(|id| is_kernel(id)).count() > 1
        };
        let clusters = plan.clusters.iter().filter(is_notable).sorted_by_key(|cluster| Reverse(cluster.cost));
        let clusters = clusters.map(|cluster| ClusterEntry {
            part: cluster.roots.first().map_or(Some(plan.primary), |&root| plan.homes[root]),
            kernels: cluster.roots.iter().copied().filter(is_kernel).map(&name).collect(),
            cost: cluster.cost,
            heavy: is_heavy(cluster),
            tied_by: cluster.causes.iter().map(|&(id, reason)| Tie { symbol: name(id), reason }).collect(),
        });
        let (grouping, cost_unit) = match grouping {
            Grouping::Balanced => ("balanced", "instructions"),
            Grouping::Stable(_) => ("stable", "instructions"),
            Grouping::Stock(..) => ("stock", "code-size"),
        };
        Manifest {
            version: VERSION,
            grouping,
            cost_unit,
            module_cost,
            parts: parts.collect(),
            clusters: clusters.collect(),
        }
    }

    pub fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec_pretty(self).map(|json| [json, b"\n".to_vec()].concat())
    }
}
