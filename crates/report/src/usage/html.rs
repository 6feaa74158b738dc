//! One page that holds a report, or a whole build, and needs no other file.

mod occupancies;
mod pool;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use self::occupancies::Occupancies;
use self::pool::{Pool, to_json};
use super::names::{Label, Labels};
use super::schema::{Identity, Report};
use super::summary::{Row, Summary};
use super::{scratch, table};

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
        json!({"best_case": table::BEST_CASE.trim_end().replace("<=", "≤"), "promoted": table::PROMOTED});
    let data = format!(r#"{{{fields},"phrases":{phrases},"occupancies":{}}}"#, occupancies.into_json());
    // Without a `<`, no name can end the element. The script shows names only as text nodes.
    let data = data.replace('<', "\\u003c");
    PAGE.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1).replacen("/*report*/", &data, 1)
}

fn symbols(report: &Report) -> impl Iterator<Item = &Identity> {
    report.kernels.iter().map(|kernel| &kernel.id).chain(report.functions.iter().map(|function| &function.id))
}

/// A report, with the labels of what it names, in its own order.
#[derive(Serialize)]
struct Labelled<'r> {
    #[serde(flatten)]
    report: &'r Report,
    kernel_labels: Vec<&'r Label>,
    function_labels: Vec<&'r Label>,
    /// For each kernel.
    variable_labels: Vec<Vec<Label>>,
    kernel_occupancies: Vec<Option<usize>>,
    /// For each kernel, in the table's words.
    scratch_lines: Vec<Vec<String>>,
}

fn labelled<'r>(report: &'r Report, labels: &'r Labels<'r>, occupancies: &mut Occupancies) -> Labelled<'r> {
    let variable_labels = report.kernels.iter().map(|kernel| {
        let ids = || kernel.lds.variables.iter().map(|variable| &variable.id);
        let labels = Labels::among(ids());
        ids().map(|id| labels.of(id).clone()).collect()
    });
    Labelled {
        report,
        kernel_labels: report.kernels.iter().map(|kernel| labels.of(&kernel.id)).collect(),
        function_labels: report.functions.iter().map(|function| labels.of(&function.id)).collect(),
        variable_labels: variable_labels.collect(),
        kernel_occupancies: report.kernels.iter().map(|kernel| occupancies.index(&kernel.into())).collect(),
        scratch_lines: report.kernels.iter().map(|kernel| scratch::sentences(report, kernel)).collect(),
    }
}

pub fn render(report: &Report) -> String {
    let (labels, mut occupancies) = (Labels::among(symbols(report)), Occupancies::default());
    let report = to_json(&labelled(report, &labels, &mut occupancies));
    page(&format!(r#""reports":[{report}]"#), occupancies)
}

/// A library has each kernel once for each GPU, so a row is three indices: of its report, its name and its figures.
pub fn render_build<'s>(title: &str, rows: &[Row<'s>], summaries: &'s [Summary]) -> String {
    let (mut names, mut figures, mut occupancies) =
        (Pool::default(), Pool::default(), Occupancies::default());
    let details = summaries.iter().filter_map(|summary| summary.detail.as_deref());
    let labels = Labels::among(rows.iter().map(|row| &row.kernel.id).chain(details.flat_map(symbols)));
    let report = |summary: &Summary| match &summary.detail {
        Some(report) => to_json(&labelled(report, &labels, &mut occupancies)),
        None => json!({"module": summary.module, "target": summary.target}).to_string(),
    };
    let reports = summaries.iter().map(report).join(",");
    let numbers: FxHashMap<_, usize> = summaries.iter().map(std::ptr::from_ref).zip(0..).collect();
    let indices = |&Row { summary, kernel }: &Row<'s>| {
        let own =
            (&kernel.processor, kernel.declared, kernel.bounds, occupancies.index(kernel), kernel.spills);
        let name = (&kernel.id, labels.of(&kernel.id));
        [numbers[&std::ptr::from_ref(summary)], names.index(&name), figures.index(&own)]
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
