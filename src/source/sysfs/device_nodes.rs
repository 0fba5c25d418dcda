//! Whether a device node can be opened, and which nodes a copy of a machine can speak for.
//!
//! A gatherer such as hwloc's copies a little of `dev/`, and none of a NIC's or a GPU's nodes. So a node counts as
//! missing from a copy only if the copy has the node's folder or, directly in `dev/`, another node of the same driver.

use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;

use rustix::fs::Access;

use super::{Sysfs, files};
use crate::model::DeviceNode;

impl Sysfs {
    /// The state of `path`, such as `/dev/infiniband/uverbs0` or `/dev/cxi0`. `None` if a copy does not say.
    pub(super) fn known_device_node(&self, path: String) -> Option<DeviceNode> {
        (self.live || self.has_nodes_like(&path)).then(|| self.device_node(path))
    }

    fn has_nodes_like(&self, path: &str) -> bool {
        let (dev, name) = (self.root.join("dev"), path.trim_start_matches("/dev/"));
        if let Some((folder, _)) = name.split_once('/') {
            return dev.join(folder).is_dir();
        }
        let driver = name.trim_end_matches(|c: char| c.is_ascii_digit());
        files::names(dev).is_ok_and(|names| names.iter().any(|other| other.starts_with(driver)))
    }

    /// A copy without `dev/` says nothing about device nodes.
    pub(super) fn has_device_nodes(&self) -> bool {
        self.live || self.root.join("dev").is_dir()
    }

    /// The state of `path`, such as `/dev/infiniband/uverbs0`.
    fn device_node(&self, path: String) -> DeviceNode {
        let file = self.root.join(path.trim_start_matches('/'));
        // Root passes every access check, but a copy's mode bits still stand for the original's.
        let shut = || {
            file.metadata()
                .is_ok_and(|file| [0o444, 0o222].iter().any(|bits| file.permissions().mode() & bits == 0))
        };
        match rustix::fs::access(&file, Access::READ_OK | Access::WRITE_OK).map_err(|error| error.kind()) {
            Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => DeviceNode::Missing(path.into()),
            Ok(()) | Err(ErrorKind::ReadOnlyFilesystem) if self.live || !shut() => DeviceNode::Usable,
            _ => DeviceNode::Denied(path.into()),
        }
    }
}
