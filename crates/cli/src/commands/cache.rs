use std::cmp::Reverse;
use std::env;
use std::path::Path;

use amdgpu_rs_cache::settings::{FOLDER_VARIABLE, SIZE_VARIABLE};
use amdgpu_rs_cache::{Counts, Settings, SizeLimit, Stats, Store};
use amdgpu_rs_core::text::printable;
use anyhow::{Context, Result};
use bytesize::ByteSize;
use itertools::Itertools;
use serde_json::json;

use crate::arguments::{Cache, CacheAction};
use crate::terminal::{self, quoted};

fn amount(Stats { entries, bytes }: Stats) -> String {
    format!(
        "{entries} {} ({})",
        if entries == 1 { "entry" } else { "entries" },
        ByteSize(bytes).display().si()
    )
}

fn lookups(hits: u64, remote_hits: u64, misses: u64) -> String {
    let all = u128::from(hits) + u128::from(misses);
    let rate = (100 * u128::from(hits)).checked_div(all).map_or(String::new(), |rate| format!(" ({rate}%)"));
    format!("  Hits         {hits}{rate}\n  Remote hits  {remote_hits}\n  Misses       {misses}\n")
}

fn as_text(folder: &Path, limit: SizeLimit, Stats { entries, bytes }: Stats, counts: &Counts) -> String {
    let (folder, size) = (quoted(folder), ByteSize(bytes).display().si());
    let units = lookups(counts.hits, counts.remote_hits, counts.misses);
    let hosts = lookups(counts.host_hits, counts.host_remote_hits, counts.host_misses);
    let total = counts.fallbacks.values().copied().fold(0, u64::saturating_add);
    let reasons = counts.fallbacks.iter().sorted_by_key(|&(_, count)| Reverse(count));
    let reasons = reasons.map(|(reason, count)| format!("  {count:>6}  {}\n", printable(reason))).join("");
    format!(
        "Folder   {folder}\nEntries  {entries}\nSize     {size}\nLimit    {limit}\n\n\
         Units of device code\n{units}Host objects\n{hosts}Fallbacks to the ordinary path: {total}\n{reasons}"
    )
}

fn as_json(folder: &Path, limit: SizeLimit, stats: Stats, counts: &Counts) -> String {
    let mut object = json!(counts);
    object["version"] = json!(1);
    object["folder"] = json!(folder.to_string_lossy());
    object["entries"] = json!(stats.entries);
    object["bytes"] = json!(stats.bytes);
    object["limit"] = json!(limit.0);
    format!("{object:#}\n")
}

/// The settings that the launcher would read here, but for those that flags override.
fn settings(arguments: &Cache) -> Result<Settings> {
    let read = Settings::read_on_by_default(|name| match (name, &arguments.folder, arguments.size) {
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
        CacheAction::Stats { json, zero } => {
            let stats = store.as_ref().map(Store::stats).transpose()?.unwrap_or_default();
            let counts = store.as_ref().map(Store::counts).transpose()?.unwrap_or_default();
            let render = if json { as_json } else { as_text };
            let text = render(&folder, limit, stats, &counts);
            terminal::write(|out| out.write_all(text.as_bytes()))?;
            return Ok(store.filter(|_| zero).as_ref().map_or(Ok(()), Store::zero_counts)?);
        }
    };
    let trimmed = store.as_ref().map(shrink).transpose()?.unwrap_or_default();
    terminal::print(&format!("Removed {}, and kept {}\n", amount(trimmed.removed), amount(trimmed.remaining)))
}
