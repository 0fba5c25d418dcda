//! What the user has set outside the environment: in the files of UCX, NCCL, libfabric, PSM3 and Open MPI. A variable
//! wins over each of those files, so nicsel must not set one that a file has.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::limits;
use crate::base::parse::Environment;
use crate::config::Config;
use crate::steer::Written;

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// `NAME=value`, with blanks as they stand. The first line of a name counts.
    Plain,
    /// UCX's: `NAME = value` or `NAME: value`, with sections. The last line counts.
    Ini,
    /// Open MPI's `name = value`, which stands for `OMPI_MCA_name`.
    Mca,
}

/// The entries that win come first. `libraries` has the directories that the process has loaded libraries from.
pub fn read(environment: Environment<'_>, config: &Config, libraries: &[PathBuf]) -> Vec<Written> {
    let path = |name| environment(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let within = |name, file| path(name).map(|directory| directory.join(file));
    let searched = path("LD_LIBRARY_PATH").unwrap_or_default();
    let installed =
        libraries.iter().cloned().chain(std::env::split_paths(&searched).filter(|it| it.is_absolute()));
    let mut etcs: Vec<PathBuf> = installed.map(|directory| directory.join("../etc")).collect();
    etcs.extend(within("CONDA_PREFIX", "etc").into_iter().chain(["/usr/local/etc".into(), "/etc".into()]));
    etcs.retain(|etc| etc.is_dir());

    let nccl = path("NCCL_CONF_FILE").or_else(|| within("HOME", ".nccl.conf"));
    let users = [
        (Syntax::Ini, Some("ucx.conf".into())),
        (Syntax::Ini, within("UCX_CONFIG_DIR", "ucx.conf")),
        (Syntax::Ini, within("HOME", "ucx.conf")),
        (Syntax::Plain, nccl),
        (Syntax::Plain, Some("/etc/nccl.conf".into())),
        (Syntax::Plain, Some("/etc/psm3.conf".into())),
        (Syntax::Mca, within("HOME", ".openmpi/mca-params.conf")),
        (Syntax::Mca, Some("/etc/openmpi/openmpi-mca-params.conf".into())),
    ];
    let installs = [
        (Syntax::Ini, "ucx/ucx.conf"),
        (Syntax::Plain, "libfabric.conf"),
        (Syntax::Mca, "openmpi-mca-params.conf"),
    ];
    let installs = etcs.iter().flat_map(|etc| installs.map(|(syntax, file)| (syntax, Some(etc.join(file)))));

    let mut written = left_to_others(environment, config);
    for (syntax, path) in users.into_iter().chain(installs) {
        written.extend(path.and_then(|path| read_file(syntax, &path)).unwrap_or_default());
    }
    written
}

/// The variables that vLLM is to set for each of its workers, and those of the libraries that the site leaves unsteered.
fn left_to_others(environment: Environment<'_>, config: &Config) -> Vec<Written> {
    let entry =
        |name: &str, place: &str| Written { name: name.into(), value: "*".into(), place: place.into() };
    let for_vllm = environment("VLLM_NIC_SELECTION_VARS").unwrap_or_default();
    let for_vllm = for_vllm.split(',').filter_map(|item| item.trim().split(':').next());
    let unsteered = config.unsteered.iter().map(|name| entry(name, "NICSEL_UNSTEERED"));
    for_vllm.map(|name| entry(name, "VLLM_NIC_SELECTION_VARS")).chain(unsteered).collect()
}

/// Each library passes over a file that it cannot read, and a line that it cannot parse.
fn read_file(syntax: Syntax, path: &Path) -> Option<Vec<Written>> {
    let mut bytes = Vec::new();
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    file.take(limits::FILE_BYTES as u64).read_to_end(&mut bytes).ok()?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);

    let (mut written, mut is_for_some_cpus) = (Vec::new(), false);
    for line in text.lines() {
        let assignment = match syntax {
            Syntax::Plain => line.split_once('='),
            Syntax::Ini | Syntax::Mca => line
                .split_once(['=', ':'])
                .map(|(name, value)| (name.trim(), value.split(" ;").next().unwrap_or_default().trim())),
        };
        is_for_some_cpus &= !line.starts_with('[');
        let Some((name, value)) = assignment else { continue };
        // Only UCX can tell whether a section is for this CPU. Its own file widens the stripe for one model.
        is_for_some_cpus |= ["CPU vendor", "CPU model", "Product name"].contains(&name);
        if !(is_for_some_cpus && name == "UCX_MAX_RNDV_RAILS") {
            let name = if syntax == Syntax::Mca { format!("OMPI_MCA_{name}") } else { name.into() };
            written.push(Written { name, value: value.into(), place: path.display().to_string() });
        }
    }
    if syntax != Syntax::Plain {
        written.reverse();
    }
    Some(written)
}
