//! What `/proc` shows of a process.

use std::ffi::OsString;
use std::fs;

use nicsel::model::CpuSet;
use nicsel::text::Label;

pub struct Process {
    pub pid: u32,
    pub command: Label,
    pub cpus: Option<CpuSet>,
}

pub struct Variables {
    pub values: Vec<(OsString, OsString)>,
    /// A process that sets its title, as a worker of vLLM or Ray does, writes over them.
    pub are_overwritten: bool,
}

impl Process {
    /// The process that a thread belongs to. `None` if that has ended, or is hidden from this user.
    pub fn of_thread(thread: u32) -> Option<Self> {
        let pid = field(&read(thread, "status")?, "Tgid:")?.parse().ok()?;
        let command = read(pid, "comm")?;
        Some(Self {
            pid,
            command: command.strip_suffix('\n').unwrap_or(&command).into(),
            cpus: field(&read(pid, "status")?, "Cpus_allowed_list:").and_then(|list| list.parse().ok()),
        })
    }

    /// The variables that it was started with. `None` for another user's process.
    pub fn variables(&self) -> Option<Variables> {
        let bytes = fs::read(format!("/proc/{}/environ", self.pid)).ok()?;
        let values: Vec<_> = bytes.split(|&byte| byte == 0).filter_map(nicsel::assignment).collect();
        Some(Variables { are_overwritten: values.is_empty() && !bytes.is_empty(), values })
    }

    pub fn has_ended(&self) -> bool {
        read(self.pid, "status").is_none()
    }
}

fn read(id: u32, file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{file}")).ok()?).into_owned())
}

fn field<'a>(status: &'a str, title: &str) -> Option<&'a str> {
    status.lines().find_map(|line| Some(line.strip_prefix(title)?.trim()))
}
