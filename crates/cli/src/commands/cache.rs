use std::env;

use amdgpu_rs_cache::settings::{FOLDER_VARIABLE, SIZE_VARIABLE};
use amdgpu_rs_cache::{Settings, Stats, Store};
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

/// The settings that the plugin would read here, but for those that flags override.
fn settings(arguments: &Cache) -> Result<Settings> {
    let read = Settings::read(|name| match (name, &arguments.folder, arguments.size) {
        (FOLDER_VARIABLE, Some(folder), _) => Some(folder.into()),
        (SIZE_VARIABLE, _, Some(size)) => Some(format!("{}B", size.0).into()),
        _ => env::var_os(name),
    });
    let settings = read.map_err(|mut error| {
        if error.name == FOLDER_VARIABLE && arguments.folder.is_some() {
            error.name = "--folder";
        }
        error
    })?;
    settings.context("the cache is off; set AMDGPU_RS_CACHE to its folder, or add --folder DIR")
}

pub fn run(arguments: &Cache) -> Result<()> {
    let Settings { folder, limit, .. } = settings(arguments)?;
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
