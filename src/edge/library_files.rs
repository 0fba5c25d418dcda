//! What the user has set outside the environment: in the files of UCX, NCCL, libfabric, PSM3 and Open MPI. A variable
//! wins over each of those files, so nicsel must not set one that a file has.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::base::limits;
use crate::base::parse::Environment;
use crate::base::text::{Label, quote};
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

/// What the files hold.
#[derive(Default)]
pub struct Files {
    /// The entries that win come first.
    pub written: Vec<Written>,
    /// Those in a section for some CPUs. Only UCX can tell whether they hold here.
    maybe_written: Vec<Written>,
    /// A sentence for each file that its library cannot read, or cannot understand in full.
    pub flaws: Vec<String>,
}

/// The files' entries, after those that stand for what others are to set.
pub fn read(environment: Environment<'_>, config: &Config, libraries: &[PathBuf]) -> Vec<Written> {
    let Files { written, maybe_written, .. } = Files::read(environment, libraries);
    [left_to_others(environment, config), written, maybe_written].concat()
}

/// The variables that vLLM is to set for each of its workers, and those of the libraries that the site leaves unsteered.
fn left_to_others(environment: Environment<'_>, config: &Config) -> Vec<Written> {
    let entry =
        |name: &str, place: &str| Written { name: name.into(), value: "*".into(), place: Some(place.into()) };
    let for_vllm = environment("VLLM_NIC_SELECTION_VARS").unwrap_or_default();
    let for_vllm = for_vllm.split(',').filter_map(|item| item.trim().split(':').next());
    let unsteered = config.unsteered.iter().map(|name| entry(name, "NICSEL_UNSTEERED"));
    for_vllm.map(|name| entry(name, "VLLM_NIC_SELECTION_VARS")).chain(unsteered).collect()
}

impl Files {
    /// `libraries` has the directories that the process has loaded libraries from.
    pub fn read(environment: Environment<'_>, libraries: &[PathBuf]) -> Self {
        let path = |name| environment(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let within = |name, file| path(name).map(|directory| directory.join(file));
        let searched = path("LD_LIBRARY_PATH").unwrap_or_default();
        let installed =
            libraries.iter().cloned().chain(std::env::split_paths(&searched).filter(|it| it.is_absolute()));
        let mut etcs: Vec<PathBuf> = installed.map(|directory| directory.join("../etc")).collect();
        etcs.extend(
            within("CONDA_PREFIX", "etc").into_iter().chain(["/usr/local/etc".into(), "/etc".into()]),
        );
        etcs.retain(|etc| etc.is_dir());

        let named_for_nccl = path("NCCL_CONF_FILE");
        let users = [
            (Syntax::Ini, Some("ucx.conf".into())),
            (Syntax::Ini, within("UCX_CONFIG_DIR", "ucx.conf")),
            (Syntax::Ini, within("HOME", "ucx.conf")),
            (Syntax::Plain, named_for_nccl.clone().or_else(|| within("HOME", ".nccl.conf"))),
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
        let installs =
            etcs.iter().flat_map(|etc| installs.map(|(syntax, file)| (syntax, Some(etc.join(file)))));

        let mut files = Self::default();
        for (syntax, path) in
            users.into_iter().chain(installs).filter_map(|(syntax, path)| Some((syntax, path?)))
        {
            let place = path.display().to_string();
            match contents(&path) {
                Ok(bytes) => files.add(syntax, &place, &bytes),
                Err(_) if !path.exists() && named_for_nccl.as_ref() != Some(&path) => {}
                Err(error) => files.note(
                    syntax,
                    &place,
                    format!("it cannot be read ({error}), so its library ignores it"),
                ),
            }
        }
        files
    }

    /// Each library passes over a line that it cannot parse.
    fn add(&mut self, syntax: Syntax, place: &str, bytes: &[u8]) {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let (mut written, mut first_bad_line) = (Vec::new(), None);
        let (mut is_for_some_cpus, mut follows_a_value) = (false, false);
        for (number, line) in (1..).zip(text.lines()) {
            if line.starts_with('[') {
                (is_for_some_cpus, follows_a_value) = (false, false);
            }
            if line.trim().is_empty() || line.trim_start().starts_with(['#', ';', '[']) {
                continue;
            }
            // To UCX, an indented line goes on with the value above it.
            let is_continued = syntax == Syntax::Ini && follows_a_value && line.starts_with([' ', '\t']);
            let Some((name, value)) = assignment(syntax, line).filter(|_| !is_continued) else {
                first_bad_line = first_bad_line.or(Some((number, line)));
                continue;
            };
            follows_a_value = true;
            if syntax == Syntax::Plain && number == 1 && text.len() < bytes.len() {
                self.note(
                    syntax,
                    place,
                    "its library ignores line 1; save it without a byte order mark".into(),
                );
            }

            is_for_some_cpus |= ["CPU vendor", "CPU model", "Product name"].contains(&name);
            let entry = |name: String| Written { name, value: value.into(), place: Some(place.into()) };
            match syntax {
                Syntax::Mca => written.push(entry(format!("OMPI_MCA_{name}"))),
                Syntax::Ini if !name.starts_with("UCX_") => {}
                // UCX's own file widens the stripe for one model.
                Syntax::Ini if is_for_some_cpus && name.starts_with("UCX_MAX_RNDV_") => {}
                Syntax::Ini if is_for_some_cpus => self.maybe_written.push(entry(name.into())),
                _ => written.push(entry(name.into())),
            }
        }
        if syntax != Syntax::Plain {
            written.reverse();
        }
        self.written.append(&mut written);
        if let Some((number, line)) = first_bad_line {
            let line = quote(line);
            self.note(
                syntax,
                place,
                format!("its library ignores line {number}, {line}; write it as NAME=value"),
            );
        }
    }

    /// Open MPI reports on its own files.
    fn note(&mut self, syntax: Syntax, place: &str, flaw: String) {
        let flaw = format!("{}: {flaw}", Label::from(place));
        if syntax != Syntax::Mca && !self.flaws.contains(&flaw) {
            self.flaws.push(flaw);
        }
    }
}

/// A pipe would wait for a writer.
fn contents(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let kind = path.metadata()?.file_type();
    if kind.is_file() || kind.is_dir() {
        File::open(path)?.take(limits::FILE_BYTES as u64).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// To NCCL, `export NAME` and `NAME ` are names of other variables.
fn assignment(syntax: Syntax, line: &str) -> Option<(&str, &str)> {
    if syntax == Syntax::Plain {
        return line.split_once('=').filter(|(name, _)| !name.contains(char::is_whitespace));
    }
    let (name, value) = line.split_once(['=', ':']).filter(|(name, _)| !name.starts_with("export "))?;
    let comment = [" ;", "\t;"].into_iter().filter_map(|start| value.find(start)).min();
    Some((name.trim(), value[..comment.unwrap_or(value.len())].trim()))
}
