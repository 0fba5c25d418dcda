//! The files that the command writes.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::process::Command;

use crate::support::assert_has;
use crate::{command, finish, nicsel};

const DRAW: &str = "plan --example gpu-node --ranks 8 --svg";

#[test]
fn a_failed_write_leaves_the_old_file() {
    let draw = format!("{DRAW} gpu-node.json");
    for arguments in [&draw, &format!("{DRAW} link"), "capture --example gpu-node --out ."] {
        let directory = tempfile::tempdir().unwrap();
        let old = directory.path().join("gpu-node.json");
        fs::write(&old, "old").unwrap();
        symlink(&old, directory.path().join("link")).unwrap();
        let script = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {arguments}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_nicsel")]).current_dir(&directory);
        assert_has(&finish(&mut shell).exits(2).stderr, &["cannot write", "File too large"]);
        assert_eq!(fs::read_to_string(&old).unwrap(), "old");
        assert_eq!(directory.path().read_dir().unwrap().count(), 2);
    }
}

#[test]
fn a_picture_goes_through_a_link_or_a_pipe_and_keeps_the_files_mode_and_owner() {
    let directory = tempfile::tempdir().unwrap();
    let (file, link) = (directory.path().join("plan.svg"), directory.path().join("link"));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    // Only root can give it away.
    _ = chown(&file, Some(1234), Some(1234));
    let owner = || file.metadata().map(|file| (file.uid(), file.gid())).unwrap();
    let first_owner = owner();
    symlink(&file, &link).unwrap();
    finish(command(DRAW).arg(&link)).exits(0);
    assert!(link.is_symlink());
    assert_eq!(owner(), first_owner);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_has(&fs::read_to_string(&file).unwrap(), &["</svg>"]);
    assert_has(&nicsel(&format!("{DRAW} /dev/stdout")).exits(0).stdout, &["</svg>"]);
}
