//! Writing a file so that it is the old one or the new one, whole, even after a failure.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

/// Puts a new file in the place of whatever is there.
pub fn replace(path: &Path, content: &str) -> io::Result<()> {
    draft(path, content)?.persist(path)?;
    Ok(())
}

/// For a name that the user gave. A link is followed, and a file keeps its mode.
pub fn overwrite(path: &Path, content: &str) -> io::Result<()> {
    if fs::symlink_metadata(path).is_err() {
        return replace(path, content);
    }
    let Some(real) = path.canonicalize().ok().filter(|real| real.is_file()) else {
        // A pipe, a terminal, or a link to nothing.
        return fs::write(path, content);
    };
    let mode = File::options().write(true).open(&real)?.metadata()?.permissions();
    let renamed = draft(&real, content).and_then(|draft| {
        draft.as_file().set_permissions(mode)?;
        draft.persist(&real).map(drop).map_err(io::Error::from)
    });
    match renamed {
        // The file may be written, but its directory may not be, or it is mounted there.
        Err(error)
            if [ErrorKind::PermissionDenied, ErrorKind::ReadOnlyFilesystem, ErrorKind::ResourceBusy]
                .contains(&error.kind()) =>
        {
            fs::write(path, content)
        }
        result => result,
    }
}

/// It is hidden, so `check` passes over it.
fn draft(beside: &Path, content: &str) -> io::Result<NamedTempFile> {
    let mut draft = tempfile::Builder::new()
        .prefix(".nicsel")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(beside.parent().unwrap_or(beside))?;
    draft.as_file_mut().write_all(content.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}
