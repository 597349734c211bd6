//! The copy of the workspace in which faults are planted and checkers are built.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fs4::fs_std::FileExt;
use walkdir::{DirEntry, WalkDir};

/// The text of every file that a build reads, by its path from the workspace's root.
#[derive(Clone, Debug)]
pub struct Source(pub(super) BTreeMap<PathBuf, String>);

impl Source {
    /// Reads the workspace that this program was built in.
    ///
    /// # Errors
    ///
    /// If a file cannot be read.
    pub fn read() -> Result<Self> {
        Self::under(workspace())
    }

    fn under(root: &Path) -> Result<Self> {
        let is_generated = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            name == "target" || name.starts_with('.') || name.starts_with("mutants.out")
        };
        let mut files = BTreeMap::new();
        let entries = WalkDir::new(root).min_depth(1).into_iter();
        for entry in entries.filter_entry(|entry| !is_generated(entry)) {
            let path = entry?.into_path();
            let extension = path.extension().and_then(|extension| extension.to_str());
            if let Some("rs" | "toml" | "lock" | "md") = extension {
                let text = fs::read_to_string(&path);
                let text = text.with_context(|| format!("reading {}", path.display()))?;
                // Edits are written with bare line feeds, whatever the checkout has.
                files.insert(path.strip_prefix(root)?.into(), text.replace("\r\n", "\n"));
            }
        }
        Ok(Self(files))
    }
}

fn workspace() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().expect("the package is in the workspace")
}

/// `target/audit`, which one audit uses at a time. It outlasts the run, so that a later one
/// builds only what has changed.
#[derive(Debug)]
pub struct Scratch {
    /// The real source, as it was when the audit began.
    pub(super) source: Source,
    copy: PathBuf,
    /// Not the workspace's own, where cargo would take a faulty build for the real one.
    target: PathBuf,
    _lock: File,
}

impl Scratch {
    /// Takes the directory, after waiting for any other audit to finish.
    ///
    /// # Errors
    ///
    /// If it cannot be created or locked.
    pub fn open(source: Source) -> Result<Self> {
        let directory = workspace().join("target").join("audit");
        let copy = directory.join("copy");
        fs::create_dir_all(&copy).with_context(|| format!("creating {}", copy.display()))?;
        let lock = File::create(directory.join("lock"))?;
        if !lock.try_lock_exclusive()? {
            eprintln!("waiting for another audit to finish");
            lock.lock_exclusive()?;
        }
        Ok(Self {
            source,
            copy,
            target: directory.join("target"),
            _lock: lock,
        })
    }

    /// Builds the binary of `package` from `source`, and returns its path.
    pub(super) fn build(&self, source: &Source, package: &str, flags: &[&str]) -> Result<PathBuf> {
        self.write(source)?;
        let output = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
            .current_dir(&self.copy)
            .args(["build", "--quiet", "--package", package, "--bin", package])
            .args(flags)
            .arg("--target-dir")
            .arg(&self.target)
            .output()
            .context("running cargo")?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "`{package}` does not compile:\n{errors}"
        );
        let name = format!("{package}{}", env::consts::EXE_SUFFIX);
        Ok(self.target.join("debug").join(name))
    }

    /// Makes the copy equal to `source`. Files that already are keep their times.
    fn write(&self, source: &Source) -> Result<()> {
        let mut stale = Source::under(&self.copy)?.0;
        for (name, text) in &source.0 {
            if stale.remove(name).as_ref() != Some(text) {
                let path = self.copy.join(name);
                fs::create_dir_all(path.parent().expect("it is inside the copy"))?;
                fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
            }
        }
        for name in stale.keys() {
            fs::remove_file(self.copy.join(name))?;
        }
        Ok(())
    }
}
