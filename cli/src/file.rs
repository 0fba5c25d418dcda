//! Writing a file so that it is the old one or the new one, whole, even after a failure.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

/// Puts a new file in the place of whatever is there.
pub fn replace(path: &Path, content: &str) -> io::Result<()> {
    store(draft(path, content.as_bytes())?, path)
}

/// For a name that the user gave. A link is followed, and a file keeps its mode, and its owner if it can.
pub fn overwrite(path: &Path, content: &str) -> io::Result<()> {
    if fs::symlink_metadata(path).is_err() {
        return replace(path, content);
    }
    let Some(real) = path.canonicalize().ok().filter(|real| real.is_file()) else {
        // A pipe, a terminal, or a link to nothing.
        return fs::write(path, content);
    };
    let old = File::options().write(true).open(&real)?.metadata()?;
    let renamed = draft(&real, content.as_bytes()).and_then(|draft| {
        // Any member may give a file to a group, and only root to another user.
        _ = fchown(&draft, None, Some(old.gid()));
        _ = fchown(&draft, Some(old.uid()), None);
        draft.as_file().set_permissions(old.permissions())?;
        store(draft, &real)
    });
    match renamed.as_ref().map_err(io::Error::kind) {
        // The file may be written, but its directory may not be, or it is mounted there.
        Err(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy) => {
            fs::write(path, content)
        }
        _ => renamed,
    }
}

/// A file in the same directory, to be renamed into place. It is hidden, so `check` passes over it.
pub fn draft(beside: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = tempfile::Builder::new()
        .prefix(".nicsel")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(beside.parent().unwrap_or(beside))?;
    draft.as_file_mut().write_all(content)?;
    Ok(draft)
}

fn store(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
