use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use amdgpu_rs_report::gate::budgets::Budgets;
use amdgpu_rs_report::output::{self, FileId, Staging, WriteError};
use amdgpu_rs_report::render::{Layout, csv, html, order, table};
use amdgpu_rs_report::stored;
use amdgpu_rs_report::wording::phrases::about;
use anyhow::{Result, bail};
use itertools::Itertools;

use crate::arguments::Report;
use crate::compile::Sources;
use crate::input::{self, Purpose, Reader};
use crate::terminal::{self, quoted};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Json,
    Baseline,
    Csv,
    Html,
}

fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn refuse_clashes(outputs: &[(Form, &PathBuf)], arguments: &Report) -> Result<()> {
    for (index, &(_, path)) in outputs.iter().enumerate() {
        let is_same = |other: &Path| {
            is_stdout(path) && is_stdout(other)
                || FileId::of_output(path).is_some_and(|file| Some(file) == FileId::of_output(other))
        };
        if outputs[..index].iter().any(|earlier| is_same(earlier.1)) {
            bail!("two outputs would go to {}; give each a file of its own", quoted(path));
        }
        let files = arguments.inputs.paths.iter().chain(&arguments.selection.config).map(PathBuf::as_path);
        let mut inputs = files.chain(arguments.inputs.command.iter().map(Path::new));
        if inputs.any(|input| output::overwrites(path, input)) || input::is_binary(path) {
            bail!("{} is an input or a binary, and would be overwritten; use another name", quoted(path));
        }
    }
    Ok(())
}

pub fn run(arguments: &Report) -> Result<()> {
    let outputs = [
        (Form::Json, &arguments.json),
        (Form::Baseline, &arguments.write_baseline),
        (Form::Csv, &arguments.csv),
        (Form::Html, &arguments.html),
    ];
    let outputs = outputs.into_iter().filter_map(|(form, path)| Some((form, path.as_ref()?))).collect_vec();
    refuse_clashes(&outputs, arguments)?;

    let reader = Reader::new(&arguments.selection, Budgets::default())?;
    let sources = Sources::of(&arguments.inputs, &reader.settings)?;
    if arguments.write_baseline.is_some() {
        sources.require_success()?;
    }
    show(arguments, &outputs, &reader, &sources)?;
    sources.require_success()
}

fn show(
    arguments: &Report,
    outputs: &[(Form, &PathBuf)],
    reader: &Reader<'_>,
    sources: &Sources,
) -> Result<()> {
    let written = outputs.iter().map(|output| output.1.clone()).collect_vec();
    let is_export = !outputs.is_empty() && outputs.iter().all(|it| matches!(it.0, Form::Json | Form::Csv));
    let purpose = if is_export { Purpose::Export } else { Purpose::Describe };
    let reports = reader.read(&sources.paths, &written, purpose)?;
    reader.warn_of_unmatched(&[&reports]);
    let reports = reader.select(reports);
    if let Some(failed) =
        arguments.write_baseline.iter().find_map(|_| reports.iter().flat_map(|it| it.failed()).next())
    {
        bail!("{}", about(failed, "did not compile, so a baseline would lack it"));
    }
    let rows = order::sorted(&reports, arguments.sort);
    if outputs.is_empty() {
        let layout =
            Layout { has_code_totals: arguments.sort == order::Order::Code, ..arguments.table.layout() };
        return terminal::print(&table::render(&reports, &rows, layout));
    }

    let render = |form: Form, out: &mut dyn Write| -> io::Result<()> {
        match form {
            Form::Json => stored::write_list(&reports, out),
            Form::Baseline => stored::write_short_baseline(&reports, out),
            Form::Csv => csv::write(&rows, out),
            Form::Html => out.write_all(html::render_build(&sources.title, &rows, &reports).as_bytes()),
        }
    };
    // Files go first, so that a reader who has seen enough does not cost them.
    let (mut files, mut streams) = (Staging::default(), Staging::default());
    for &(form, path) in outputs.iter().filter(|output| !is_stdout(output.1)) {
        let mut contents = Vec::new();
        render(form, &mut contents)?;
        (if output::is_stream(path) { &mut streams } else { &mut files }).add(path, &contents)?;
    }
    files.commit()?;
    match streams.commit() {
        Err(WriteError::Io(_, cause)) if cause.kind() == ErrorKind::BrokenPipe => {}
        result => result?,
    }
    let piped = outputs.iter().find(|output| is_stdout(output.1));
    piped.map_or(Ok(()), |&(form, _)| terminal::write(|out| render(form, out)))
}
