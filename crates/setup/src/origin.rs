//! What this command can get a plugin from.

use std::borrow::Cow;
use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use amdgpu_rs_cache::Key;
use amdgpu_rs_shim_build::{HEADERS_SECTION, describe_headers};
use anyhow::{Context, Result};
use object::ReadCache;

use crate::stamp::Stamp;
use crate::{ARCHIVE_NAME, PLUGIN_NAME, PLUGIN_VARIABLE, sections};

/// The archive that the wheel's command carries, and its hash.
#[cfg(feature = "archive")]
static CARRIED: Option<(&[u8], &str)> =
    Some((include_bytes!(concat!(env!("OUT_DIR"), "/libamdgpu_rs.a")), env!("ARCHIVE_HASH")));
#[cfg(not(feature = "archive"))]
static CARRIED: Option<(&[u8], &str)> = None;

pub enum Archive {
    Carried(&'static [u8]),
    File(PathBuf),
}

impl Archive {
    pub fn read(&self) -> Result<Cow<'static, [u8]>> {
        Ok(match self {
            Self::Carried(bytes) => Cow::Borrowed(*bytes),
            Self::File(path) => {
                fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?.into()
            }
        })
    }
}

pub struct Origin {
    /// One that is already linked.
    pub plugin: Option<PathBuf>,
    /// The user chose that one.
    pub is_named: bool,
    pub archive: Option<Archive>,
    /// Changes with either, so that no verdict or plugin of another build is used.
    pub id: Key,
}

pub fn command_folder() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.parent()?.to_owned())
}

/// The folder that an installed command's `bin` is in.
pub fn install_prefix() -> Option<PathBuf> {
    Some(command_folder().filter(|folder| folder.ends_with("bin"))?.parent()?.to_owned())
}

/// Where cargo or CMake leaves it.
fn beside_command(name: &str) -> Option<PathBuf> {
    let folders = [command_folder(), install_prefix().map(|prefix| prefix.join("lib"))];
    folders.into_iter().flatten().map(|folder| folder.join(name)).find(|path| path.is_file())
}

impl Origin {
    pub fn current() -> Self {
        let mut id = Key::builder("origin");
        id.field(env!("CARGO_PKG_VERSION"));
        let named = env::var_os(PLUGIN_VARIABLE).and_then(|path| std::path::absolute(path).ok());
        let is_named = named.is_some();
        if let (false, Some((bytes, hash))) = (is_named, CARRIED) {
            return Self {
                plugin: None,
                is_named,
                archive: Some(Archive::Carried(bytes)),
                id: id.field(hash).finish(),
            };
        }
        let archive = if is_named { None } else { beside_command(ARCHIVE_NAME) };
        let plugin = named.or_else(|| beside_command(PLUGIN_NAME));
        for file in [&plugin, &archive] {
            id.list(file.as_deref().and_then(Stamp::of).iter().flat_map(Stamp::numbers));
        }
        Self { plugin, is_named, archive: archive.map(Archive::File), id: id.finish() }
    }

    /// The linked plugin, if the user chose it or it was built against the headers that `clang` is installed with.
    pub fn plugin_for(&self, clang: &Path) -> Option<&Path> {
        let was_built_for = |plugin: &Path| {
            let headers = describe_headers(&clang.parent()?.with_file_name("include")).ok()?;
            let plugin = ReadCache::new(File::open(plugin).ok()?);
            Some(sections::in_object(&plugin, HEADERS_SECTION)? == headers)
        };
        self.plugin.as_deref().filter(|plugin| self.is_named || was_built_for(plugin) == Some(true))
    }
}
