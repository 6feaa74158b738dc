//! Opens what the cache makes to the users that its folder is open to, whatever the umask of the one who made it.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const WRITE: u32 = 0o222;
const SEARCH: u32 = 0o111;
const SET_GROUP: u32 = 0o2000;
const STICKY: u32 = 0o1000;

/// Who may write to a folder besides its owner.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sharing {
    group: u32,
    /// The folder's own, for each class of users that may write.
    permissions: u32,
}

impl Sharing {
    /// A sticky folder such as /tmp is open to all without being shared with all.
    pub fn of(folder: &Path) -> io::Result<Self> {
        let folder = fs::metadata(folder)?;
        let classes = [GROUP, if folder.mode() & STICKY == 0 { OTHERS } else { 0 }];
        let writers: u32 = classes.into_iter().filter(|class| folder.mode() & class & WRITE != 0).sum();
        Ok(Self { group: folder.gid(), permissions: folder.mode() & writers })
    }

    /// For the cache's own folder, in a parent that hands its group down.
    fn inherited_from(parent: &Path) -> Option<Self> {
        let hands_down = fs::metadata(parent).ok()?.mode() & (SET_GROUP | STICKY) == SET_GROUP;
        let sharing = Self::of(parent).ok().filter(|_| hands_down)?;
        Some(Self { permissions: sharing.permissions & GROUP, ..sharing })
    }

    /// Only a file's owner can do this, and not on every file system. A failure shows when another user stores.
    pub fn apply(self, file: &File) {
        let Some(Ok(now)) = (self.permissions != 0).then(|| file.metadata()) else { return };
        let mut added = if now.is_dir() { self.permissions } else { self.permissions & !SEARCH };
        if added & GROUP != 0 && now.gid() != self.group && fchown(file, None, Some(self.group)).is_err() {
            // The file's group is not the one that shares the folder.
            added &= if added & OTHERS != 0 { !0 } else { !GROUP };
        }
        if now.mode() & added != added {
            _ = file.set_permissions(Permissions::from_mode(now.mode() | added));
        }
    }

    /// Also mends a folder that exists, since its maker may have been killed before it could share it.
    pub fn make_folder(self, path: &Path) -> io::Result<()> {
        match fs::create_dir(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_dir() => {}
            made => made?,
        }
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        if let Ok(folder) = rustix::fs::open(path, flags, Mode::empty()) {
            self.apply(&folder.into());
        }
        Ok(())
    }
}

/// Makes the missing folders of an absolute path.
pub fn make_path(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = path.ancestors().take_while(|folder| !folder.is_dir()).collect();
    missing.into_iter().rev().try_for_each(|folder| {
        folder.parent().and_then(Sharing::inherited_from).unwrap_or_default().make_folder(folder)
    })
}
