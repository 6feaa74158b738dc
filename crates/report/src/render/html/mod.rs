//! One page that holds a report, or a whole build, and needs no other file.

mod occupancies;
mod pool;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use self::occupancies::Occupancies;
use self::pool::{Pool, to_json};
use super::table;
use crate::model::{Identity, Report, Row};
use crate::names;
use crate::stored::document::{Bounds, ReportDocument, WordedFinding};
use crate::wording::{causes, scratch};

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = concat!(include_str!("page/page.css"), include_str!("page/banks.css"));
/// The files share one scope.
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/names.js"),
    include_str!("page/columns.js"),
    include_str!("page/occupancy.js"),
    include_str!("page/trial.js"),
    include_str!("page/lds.js"),
    include_str!("page/banks.js"),
    include_str!("page/paths.js"),
    include_str!("page/details.js"),
    include_str!("page/load.js"),
    include_str!("page/filter.js"),
    include_str!("page/address.js"),
    include_str!("page/table.js"),
    include_str!("page/selection.js"),
    include_str!("page/main.js"),
);

/// `fields` are those of the data's JSON object.
fn page(fields: &str, occupancies: Occupancies) -> String {
    let phrases =
        json!({"best_case": table::BEST_CASE.trim_end().replace("<=", "≤"), "promoted": causes::PROMOTED});
    let data = format!(r#"{{{fields},"phrases":{phrases},"occupancies":{}}}"#, occupancies.into_json());
    // Without a `<`, no name can end the element. The script shows names only as text nodes.
    let data = data.replace('<', "\\u003c");
    PAGE.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1).replacen("/*report*/", &data, 1)
}

type Label = [String; 3];

fn label(id: &Identity) -> Label {
    names::spellings(id).label.clone()
}

/// A report, with the labels of what it names, in its own order.
#[derive(Serialize)]
struct Labelled {
    #[serde(flatten)]
    report: ReportDocument,
    kernel_labels: Vec<Label>,
    function_labels: Vec<Label>,
    /// For each kernel, as are the rest.
    variable_labels: Vec<Vec<Label>>,
    kernel_occupancies: Vec<Option<usize>>,
    scratch_lines: Vec<Vec<String>>,
}

fn labelled(report: &Report, occupancies: &mut Occupancies) -> String {
    let variable_labels = report.kernels.iter().map(|kernel| {
        let mut ids = kernel.variables().iter().map(|variable| variable.id.clone()).collect_vec();
        names::tell_apart(ids.iter_mut());
        ids.iter().map(label).collect()
    });
    to_json(&Labelled {
        report: report.into(),
        kernel_labels: report.kernels.iter().map(|kernel| label(&kernel.id)).collect(),
        function_labels: report.functions.iter().map(|function| label(&function.id)).collect(),
        variable_labels: variable_labels.collect(),
        kernel_occupancies: report.kernels.iter().map(|kernel| occupancies.index(kernel)).collect(),
        scratch_lines: report
            .kernels
            .iter()
            .map(|kernel| scratch::sentences(Row { report, kernel }))
            .collect(),
    })
}

pub fn render(report: &Report) -> String {
    let mut occupancies = Occupancies::default();
    let report = labelled(report, &mut occupancies);
    page(&format!(r#""reports":[{report}]"#), occupancies)
}

/// A library has each kernel once for each GPU, so a row is three indices: of its report, its name and its figures.
pub fn render_build<'r>(title: &str, rows: &[Row<'r>], reports: &'r [Report]) -> String {
    let (mut names, mut figures, mut occupancies) =
        (Pool::default(), Pool::default(), Occupancies::default());
    let numbers: FxHashMap<_, usize> = reports.iter().map(std::ptr::from_ref).zip(0..).collect();
    let report = |report: &Report| match report.functions[..] {
        [] => json!({"module": report.module, "target": report.target}).to_string(),
        _ => labelled(report, &mut occupancies),
    };
    let reports = reports.iter().map(report).join(",");
    let indices = |&row: &Row<'r>| {
        let (kernel, findings) = (row.kernel, WordedFinding::all_of(row));
        let own = (
            &kernel.processor,
            kernel.declared,
            Bounds::of(kernel),
            occupancies.index(kernel),
            kernel.spills,
            findings,
        );
        [
            numbers[&std::ptr::from_ref(row.report)],
            names.index(&(&kernel.id, label(&kernel.id))),
            figures.index(&own),
        ]
    };
    let rows = to_json(&rows.iter().map(indices).collect_vec());
    let (title, names, figures) = (to_json(&title), names.into_json(), figures.into_json());
    page(
        &format!(
            r#""title":{title},"reports":[{reports}],"names":{names},"figures":{figures},"rows":{rows}"#
        ),
        occupancies,
    )
}
