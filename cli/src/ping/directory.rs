//! How nodes meet in the shared directory.
//!
//! Each run has a folder `nicsel-ping-N`, with a file `SLOT.json` for each node. Its nodes keep changing the
//! file `pulse`, and a newcomer joins the latest folder only if it sees that happen. So an earlier run, however
//! it ended, is never joined, and no clocks are compared. The file `closed` tells all to finish.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::{RECORD_BYTES, Record};
use crate::file::draft;

const PREFIX: &str = "nicsel-ping-";
/// The time between two looks at the folder, for every 500 nodes, so that its server's load is bounded.
const TICK: Duration = Duration::from_millis(100);
const LONGEST_TICK: Duration = Duration::from_secs(2);
/// A run whose pulse has stood still for so long is over.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// The folder of one run, and this node's slot in it.
pub struct Run {
    folder: PathBuf,
    pub slot: u32,
    pub nodes: u32,
}

impl Run {
    /// Joins the run that is going on, or starts one, and takes the first free slot from `wanted` on.
    pub fn join(directory: &Path, nodes: u32, wanted: u32, record: &Record) -> io::Result<Self> {
        fs::create_dir_all(directory)?;
        let folder = |number: u64| directory.join(format!("{PREFIX}{number}"));
        let numbered = |number| Self { folder: folder(number), slot: 0, nodes };
        let mut number = latest(directory)?;
        if number == 0 || !numbered(number).is_going_on(&folder(number + 1)) {
            number += 1;
        }
        loop {
            let mut run = numbered(number);
            fs::create_dir_all(&run.folder)?;
            for step in 0..nodes {
                run.slot = (wanted + step) % nodes;
                if run.claim(record)? {
                    return Ok(run);
                }
            }
            // The run is full, so this node belongs to the next run.
            number += 1;
        }
    }

    /// `None` if the node has not arrived. A broken file counts the same, until its node writes it again.
    pub fn read(&self, slot: u32) -> Option<Record> {
        Record::parse(&read(&self.file(slot))?).ok()
    }

    /// Makes this node's file hold `record`, whatever has happened to it.
    pub fn publish(&self, record: &Record) -> io::Result<()> {
        if self.read(self.slot).as_ref() != Some(record) {
            let path = self.file(self.slot);
            draft(&path, &serde_json::to_vec(record)?)?.persist(path)?;
        }
        Ok(())
    }

    /// Changes the pulse, unless another node has since the last call. `last` is what this one saw then.
    pub fn beat(&self, last: &mut Option<Vec<u8>>) -> io::Result<()> {
        let path = self.folder.join("pulse");
        let mut pulse = read(&path);
        if pulse == *last {
            let new = fastrand::u64(..).to_string().into_bytes();
            draft(&path, &new)?.persist(path)?;
            pulse = Some(new);
        }
        *last = pulse;
        Ok(())
    }

    pub fn close(&self) -> io::Result<()> {
        fs::write(self.folder.join("closed"), "")
    }

    pub fn is_closed(&self) -> bool {
        self.folder.join("closed").exists()
    }

    /// Waits until it is time to look again.
    pub fn pause(&self) {
        thread::sleep(LONGEST_TICK.min(TICK * self.nodes.div_ceil(500)));
        // Opening the folder makes an NFS client forget which files it has found missing there.
        _ = File::open(&self.folder);
    }

    fn is_going_on(&self, next: &Path) -> bool {
        let pulse = || read(&self.folder.join("pulse"));
        let (first, deadline) = (pulse(), Instant::now() + LONGEST_PAUSE);
        while !self.is_closed() && !next.exists() && Instant::now() < deadline {
            self.pause();
            if pulse() != first {
                return true;
            }
        }
        false
    }

    fn claim(&self, record: &Record) -> io::Result<bool> {
        let path = self.file(self.slot);
        if path.exists() {
            // Nodes write whole files, so a broken one is nobody's.
            let is_free = read(&path).is_some_and(|content| Record::parse(&content).is_err());
            if is_free {
                self.publish(record)?;
            }
            return Ok(is_free);
        }
        let claim = draft(&path, &serde_json::to_vec(record)?)?;
        // A file server may get the name before the content, and another node would find the file broken.
        claim.as_file().sync_all()?;
        match claim.persist_noclobber(path) {
            Ok(_) => Ok(true),
            Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(refusal) => Err(refusal.error),
        }
    }

    fn file(&self, slot: u32) -> PathBuf {
        self.folder.join(format!("{slot}.json"))
    }
}

/// The number of the latest run, or 0.
fn latest(directory: &Path) -> io::Result<u64> {
    let mut latest = 0;
    for entry in directory.read_dir()? {
        let number =
            entry?.file_name().to_str().and_then(|name| name.strip_prefix(PREFIX)?.parse::<u32>().ok());
        latest = latest.max(number.unwrap_or(0));
    }
    Ok(latest.into())
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    File::open(path).ok()?.take(RECORD_BYTES as u64 + 1).read_to_end(&mut content).ok()?;
    Some(content)
}
