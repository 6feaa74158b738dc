//! One page that holds the report and needs no other file.

use super::schema::Report;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPT: &str = include_str!("page/page.js");

pub fn render(report: &Report) -> String {
    // Without a `<`, no name can end the element. The script shows names only as text nodes.
    let data =
        serde_json::to_string(report).expect("the report has only string keys").replace('<', "\\u003c");
    PAGE.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1).replacen("/*report*/", &data, 1)
}
