//! One row for each kernel of each code object.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

use crate::model::Row;
use crate::wording::phrases::{keyword, printable};

const HEADINGS: &str = "name,demangled,processor,target,module,sgprs,vgprs,agprs,lds_bytes,stack_bytes,dynamic_stack,\
    sgpr_spills,vgpr_spills,waves,max_waves,wave_size,max_workgroup_size,limiters,file,line,code_bytes,dynamic_lds_bytes";

/// A spreadsheet takes a cell that starts with one of these for a formula, even in quotes.
fn text(name: &str) -> Cow<'_, str> {
    let name = printable(name);
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}").into() } else { name }
}

fn record(Row { report, kernel }: Row<'_>) -> impl Serialize {
    let (id, it, occupancy) = (&kernel.id, kernel.declared, kernel.occupancy.as_ref());
    (
        [&id.name, &id.demangled, &kernel.processor, &report.target, &report.module].map(|name| text(name)),
        (it.sgprs, it.vgprs, it.agprs, it.lds_bytes, it.stack_bytes, it.dynamic_stack),
        (kernel.spills.sgprs, kernel.spills.vgprs),
        occupancy
            .map_or([None; 4], |it| [it.waves, it.max_waves, it.wave_size, it.max_workgroup_size].map(Some)),
        occupancy.map(|it| it.limiters.iter().map(keyword).collect::<Vec<_>>().join(" ")),
        (id.source.as_ref().map(|at| text(&at.file)), id.source.as_ref().map(|at| at.line)),
        kernel.code_bytes,
        (!kernel.has_unknown_lds()).then(|| kernel.lds_bytes() - kernel.declared.lds_bytes),
    )
}

pub fn write(rows: &[Row<'_>], out: impl Write) -> io::Result<()> {
    // The caller needs the error's kind, to recognize a closed pipe.
    let cause = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    writer.write_record(HEADINGS.split(',')).map_err(cause)?;
    rows.iter().try_for_each(|&row| writer.serialize(record(row))).map_err(cause)?;
    writer.flush()
}
