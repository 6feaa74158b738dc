//! The short baseline: JSON with a line for each kernel, and nothing that changes while the code does not.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use super::document::{REVISION, VERSION};
use crate::analysis::occupancy::{self, Allotted, Shape};
use crate::model::{
    Detail, Figures, Function, FunctionKind, Identity, Kernel, LaunchSize, Occupancy, Own, PRODUCER, Report,
    Row, Spills, gpu_of_target, is_default, processor_of_target, rows,
};
use crate::names;

/// Bounds the memory that a line can ask for.
const MOST_COPIES: usize = 256;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    revision: u32,
    baseline: Vec<Line>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Line {
    /// One of the two is there. They are only for people to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<String>,
    gpu: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    waves: Option<u32>,
    #[serde(flatten)]
    own: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    code_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    fixed_launch: LaunchSize,
    #[serde(skip_serializing_if = "Option::is_none")]
    with_callees: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    terms: Option<Terms>,
    #[serde(skip_serializing_if = "Option::is_none")]
    copies: Option<u16>,
    symbol: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Usage {
    #[serde(skip_serializing_if = "is_default")]
    vgprs: u32,
    #[serde(skip_serializing_if = "is_default")]
    agprs: u32,
    #[serde(skip_serializing_if = "is_default")]
    sgprs: u32,
    #[serde(skip_serializing_if = "is_default")]
    lds: u64,
    #[serde(skip_serializing_if = "is_default")]
    stack: u64,
    #[serde(skip_serializing_if = "is_default")]
    dynamic_stack: bool,
    #[serde(skip_serializing_if = "is_default")]
    vgpr_spills: u32,
    #[serde(skip_serializing_if = "is_default")]
    sgpr_spills: u32,
}

/// What it takes to work the waves out again for another launch.
#[derive(Clone, Serialize, Deserialize)]
struct Terms {
    wave: u32,
    block: [u32; 2],
    #[serde(default, skip_serializing_if = "is_default")]
    cu_mode: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    padded_vgprs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    padded_sgprs: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    launch: LaunchSize,
}

impl Usage {
    fn new(figures: Figures, Spills { vgprs: vgpr_spills, sgprs: sgpr_spills }: Spills) -> Self {
        let Figures { sgprs, vgprs, agprs, lds_bytes: lds, stack_bytes: stack, dynamic_stack } = figures;
        Usage { vgprs, agprs, sgprs, lds, stack, dynamic_stack, vgpr_spills, sgpr_spills }
    }

    fn split(self) -> (Figures, Spills) {
        let Usage { vgprs, agprs, sgprs, lds: lds_bytes, stack: stack_bytes, dynamic_stack, .. } = self;
        let spills = Spills { vgprs: self.vgpr_spills, sgprs: self.sgpr_spills };
        (Figures { sgprs, vgprs, agprs, lds_bytes, stack_bytes, dynamic_stack }, spills)
    }
}

/// Without the hashes, which differ between two checkouts.
fn named(id: &Identity, gpu: &str) -> (Option<String>, Line) {
    let (label, symbol) = (names::label(id), names::without_hash(&id.name).to_owned());
    let label = names::without_hash(label.split(" #").next().unwrap_or_default()).to_owned();
    (Some(label), Line { gpu: gpu.to_owned(), symbol, ..Line::default() })
}

fn kernel_line(row: Row<'_>) -> Line {
    let (kernel, (label, line)) = (row.kernel, named(&row.kernel.id, row.gpu()));
    Line {
        kernel: label,
        waves: kernel.occupancy.as_ref().map(|it| it.waves),
        own: Usage::new(kernel.declared, kernel.spills),
        code_bytes: kernel.code_bytes,
        fixed_launch: kernel.fixed_launch,
        with_callees: kernel.needed().map(|needed| Usage::new(needed, kernel.callee_spills())),
        terms: kernel.occupancy.as_ref().map(|it| Terms {
            wave: it.wave_size,
            block: [it.min_workgroup_size, it.max_workgroup_size],
            cu_mode: it.cu_mode,
            padded_vgprs: it.padded_vgprs,
            padded_sgprs: it.padded_sgprs,
            launch: it.launch,
        }),
        ..line
    }
}

pub fn write(reports: &[Report], out: &mut dyn Write) -> io::Result<()> {
    let functions = reports.iter().flat_map(|report| {
        report.callees().map(|(callee, own)| {
            let (function, line) = named(&callee.id, gpu_of_target(&report.target));
            Line { function, own: Usage::new(Figures::default(), Spills::of(own)), ..line }
        })
    });
    // By symbol first, so that a line keeps its place when its figures change.
    let json = |line: &Line| serde_json::to_string(line).expect("a line has only string keys");
    let lines = chain!(rows(reports).map(kernel_line), functions);
    let lines = lines.sorted_by_cached_key(|it| (it.function.is_some(), it.symbol.clone(), json(it)));
    let counted = |(count, line): (usize, Line)| Line {
        copies: (count > 1).then_some(count.min(MOST_COPIES) as u16),
        ..line
    };
    let lines =
        lines.dedup_by_with_count(|a, b| json(a) == json(b)).map(|it| json(&counted(it))).format(",\n");
    let revision = if reports.iter().any(|report| report.is_outdated) { 0 } else { REVISION };
    writeln!(
        out,
        "{{\"version\":{VERSION},\"revision\":{revision},\"producer\":\"{PRODUCER}\",\"baseline\":[\n{lines}\n]}}"
    )
}

fn kernel(line: Line, id: Identity, is_outdated: bool) -> Kernel {
    let (declared, spills) = line.own.split();
    let detail = |(needed, callee_spills)| Box::new(Detail { needed, callee_spills, ..Detail::default() });
    let (processor, detail) =
        (processor_of_target(&line.gpu), line.with_callees.map(Usage::split).map(detail));
    let mut kernel =
        Kernel { id, processor: processor.to_owned(), declared, spills, detail, ..Kernel::default() };
    (kernel.code_bytes, kernel.fixed_launch) = (line.code_bytes, line.fixed_launch);
    kernel.occupancy = line.terms.zip(line.waves).and_then(|(it, waves)| {
        let allotted = Allotted::Padded(it.padded_vgprs);
        let shape = Shape {
            wave_size: it.wave,
            is_cu_mode: it.cu_mode,
            group_size: it.block,
            allotted,
            allotted_sgprs: it.padded_sgprs,
        };
        let known = occupancy::of(&kernel, shape, it.launch)?;
        Some(Occupancy { waves: if is_outdated { waves.min(known.waves) } else { waves }, ..known })
    });
    kernel
}

/// One report for each GPU.
pub fn parse(text: &str) -> serde_json::Result<Vec<Report>> {
    let mut reports = BTreeMap::<String, Report>::new();
    let File { revision, baseline } = serde_json::from_str(text)?;
    let (lines, is_outdated) =
        (baseline.into_iter().sorted_by(|a, b| a.symbol.cmp(&b.symbol)), revision < REVISION);
    let copies = |line: Line| vec![line.clone(); usize::from(line.copies.unwrap_or(1)).clamp(1, MOST_COPIES)];
    for line in lines.flat_map(copies) {
        let report = reports.entry(line.gpu.clone()).or_default();
        let id = Identity { name: line.symbol.clone(), ..Identity::default() };
        if line.function.is_none() {
            report.kernels.push(kernel(line, id, is_outdated));
        } else {
            let Usage { vgpr_spills, sgpr_spills, .. } = line.own;
            let own = Some(Own { vgpr_spills, sgpr_spills, ..Own::default() });
            report.functions.push(Function {
                id,
                kind: FunctionKind::Function,
                reachable: true,
                own,
                total: None,
            });
        }
    }
    Ok(reports.into_iter().map(|(target, report)| Report { target, is_outdated, ..report }).collect())
}
