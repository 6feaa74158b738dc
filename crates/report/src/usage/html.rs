//! One page that holds a report, or a whole build, and needs no other file.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use super::names::{Label, Labels};
use super::schema::{Identity, Report};
use super::summary::{Row, Summary};

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
/// The files share one scope.
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/names.js"),
    include_str!("page/columns.js"),
    include_str!("page/occupancy.js"),
    include_str!("page/lds.js"),
    include_str!("page/paths.js"),
    include_str!("page/details.js"),
    include_str!("page/load.js"),
    include_str!("page/filter.js"),
    include_str!("page/address.js"),
    include_str!("page/table.js"),
    include_str!("page/selection.js"),
    include_str!("page/main.js"),
);

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the report has only string keys")
}

fn page(data: &str) -> String {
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
}

fn labelled<'r>(report: &'r Report, labels: &'r Labels<'r>) -> Labelled<'r> {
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
    }
}

pub fn render(report: &Report) -> String {
    page(&to_json(&labelled(report, &Labels::among(symbols(report)))))
}

/// Values that many kernels share, each stored once as JSON.
struct Pool<Key>(FxHashMap<Key, usize>, Vec<String>);

impl<Key: Hash + Eq> Pool<Key> {
    fn new() -> Self {
        Pool(FxHashMap::default(), Vec::new())
    }

    fn index(&mut self, key: Key, json: impl FnOnce() -> String) -> usize {
        *self.0.entry(key).or_insert_with(|| {
            self.1.push(json());
            self.1.len() - 1
        })
    }
}

/// A library has each kernel once for each GPU, so a row is three indices: of its report, its name and its figures.
pub fn render_build<'s>(title: &str, rows: &[Row<'s>], summaries: &'s [Summary]) -> String {
    let (mut reports, mut names, mut figures) = (Pool::new(), Pool::new(), Pool::new());
    let details = summaries.iter().filter_map(|summary| summary.detail.as_deref());
    let labels = Labels::among(rows.iter().map(|row| &row.kernel.id).chain(details.flat_map(symbols)));
    for summary in summaries {
        reports.index(std::ptr::from_ref(summary), || match &summary.detail {
            Some(report) => to_json(&labelled(report, &labels)),
            None => json!({"module": summary.module, "target": summary.target}).to_string(),
        });
    }
    let indices = |row: &Row<'s>| {
        let (kernel, id) = (row.kernel, &row.kernel.id);
        let report = reports.0[&std::ptr::from_ref(row.summary)];
        let source = id.source.as_ref().map(|at| (at.file.clone(), at.line));
        let name = names.index((id.name.clone(), source), || to_json(&(id, labels.of(id))));
        let own =
            to_json(&(&kernel.processor, kernel.declared, kernel.bounds, &kernel.occupancy, kernel.spills));
        [report, name, figures.index(own.clone(), || own)]
    };
    let rows = to_json(&rows.iter().map(indices).collect::<Vec<_>>());
    let [reports, names, figures] = [reports.1, names.1, figures.1].map(|pool| pool.join(","));
    let title = to_json(&title);
    page(&format!(
        r#"{{"title":{title},"reports":[{reports}],"names":[{names}],"figures":[{figures}],"rows":{rows}}}"#
    ))
}
