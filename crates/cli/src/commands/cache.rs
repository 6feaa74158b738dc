use std::env;
use std::path::PathBuf;

use amdgpu_rs_cache::{SizeLimit, Stats, Store};
use anyhow::{Context, Result};
use bytesize::ByteSize;

use crate::arguments::{Cache, CacheAction};
use crate::terminal::{self, quoted};

fn amount(Stats { entries, bytes }: Stats) -> String {
    format!(
        "{entries} {} ({})",
        if entries == 1 { "entry" } else { "entries" },
        ByteSize(bytes).display().si()
    )
}

pub fn run(arguments: &Cache) -> Result<()> {
    let from_variable = || env::var_os("AMDGPU_RS_CACHE").filter(|text| !text.is_empty()).map(PathBuf::from);
    let folder = arguments.folder.clone().or_else(from_variable);
    let folder = folder.context("no cache is named; set AMDGPU_RS_CACHE, or add --folder DIR")?;
    let limit = arguments.size.map_or_else(SizeLimit::from_env, Ok)?;
    // Opening would make the folder, and a mistyped name should leave nothing behind.
    let store = folder.exists().then(|| Store::open(&folder, limit)).transpose()?;
    if store.is_none() {
        terminal::warn(&format!("{} does not exist yet", quoted(&folder)));
    }
    let shrink = match arguments.action {
        CacheAction::Clear => Store::clear,
        CacheAction::Trim => Store::trim,
        CacheAction::Stats => {
            let Stats { entries, bytes } = store.as_ref().map(Store::stats).transpose()?.unwrap_or_default();
            let (folder, size) = (quoted(&folder), ByteSize(bytes).display().si());
            return terminal::print(&format!(
                "Folder   {folder}\nEntries  {entries}\nSize     {size}\nLimit    {limit}\n"
            ));
        }
    };
    let trimmed = store.as_ref().map(shrink).transpose()?.unwrap_or_default();
    terminal::print(&format!("Removed {}, and kept {}\n", amount(trimmed.removed), amount(trimmed.remaining)))
}
