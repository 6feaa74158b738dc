//! One page that holds a report, or a whole build, and needs no other file.

mod occupancies;
mod pool;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::json;

use self::occupancies::Occupancies;
use self::pool::{Pool, to_json};
use crate::model::{Identity, Kernel, Report, Row};
use crate::names;
use crate::stored::document::{Bounds, ReportDocument, WordedFinding};
use crate::wording::{banks, causes, pressure, races, scratch};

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
    let phrases = json!({"promoted": causes::PROMOTED});
    let data = format!(r#"{{{fields},"phrases":{phrases},"occupancies":{}}}"#, occupancies.into_json());
    // Without a `<`, no name can end the element. The script shows names only as text nodes.
    let data = data.replace('<', "\\u003c");
    PAGE.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1).replacen("/*report*/", &data, 1)
}

fn label(id: &Identity) -> [String; 3] {
    names::spellings(id).label.clone()
}

/// A report, and in its own order what the page adds to each kernel and function.
fn labelled(report: &Report, occupancies: &mut Occupancies) -> String {
    let addition = |kernel: &Kernel| {
        let mut variables = kernel.variables().iter().map(|variable| variable.id.clone()).collect_vec();
        names::tell_apart(variables.iter_mut());
        json!({
            "label": label(&kernel.id),
            "variableLabels": variables.iter().map(label).collect_vec(),
            "occupancy": occupancies.index(kernel),
            "scratchLines": scratch::sentences(Row { report, kernel }),
            "pressureLines": pressure::lines(Row { report, kernel }),
            "raceSummary": races::summary(kernel),
            "unknownBanks": banks::not_known(kernel),
        })
    };
    let function_labels = report.functions.iter().map(|function| label(&function.id)).collect_vec();
    to_json(&(
        ReportDocument::from(report),
        report.kernels.iter().map(addition).collect_vec(),
        function_labels,
    ))
}

pub fn render(report: &Report) -> String {
    let mut occupancies = Occupancies::default();
    let report = labelled(report, &mut occupancies);
    page(&format!(r#""reports":[{report}]"#), occupancies)
}

/// A library has each kernel once for each GPU, so a row is three indices, of its report, its name and its figures,
/// and then the bytes of its code.
pub fn render_build<'r>(title: &str, rows: &[Row<'r>], reports: &'r [Report]) -> String {
    let (mut names, mut figures, mut occupancies) =
        (Pool::default(), Pool::default(), Occupancies::default());
    let numbers: FxHashMap<_, usize> = reports.iter().map(std::ptr::from_ref).zip(0..).collect();
    let report = |report: &Report| match report.functions[..] {
        [] => json!([{"module": report.module, "target": report.target}]).to_string(),
        _ => labelled(report, &mut occupancies),
    };
    let reports = reports.iter().map(report).join(",");
    let indices = |&row: &Row<'r>| {
        let (it, occupancy, findings) =
            (row.kernel, occupancies.index(row.kernel), WordedFinding::all_of(row));
        let own =
            figures.index(&(&it.processor, it.declared, Bounds::of(it), occupancy, it.spills, findings));
        (numbers[&std::ptr::from_ref(row.report)], names.index(&(&it.id, label(&it.id))), own, it.code_bytes)
    };
    let rows = to_json(&rows.iter().map(indices).collect_vec());
    let (title, names, figures) = (to_json(&title), names.into_json(), figures.into_json());
    let pools = format!(r#""names":{names},"figures":{figures}"#);
    page(&format!(r#""title":{title},"reports":[{reports}],{pools},"rows":{rows}"#), occupancies)
}
