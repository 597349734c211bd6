//! The files in `verification/faults`: a fault as edits to the real source, and its check.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Source;
use super::models::Checker;

/// One way of putting a known fault into the pool. A fault may have several.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Planting {
    /// The fault's number.
    pub fault: u8,
    /// A few words for it.
    pub name: String,
    story: String,
    pub(super) check: Check,
    #[serde(rename = "edit")]
    edits: Vec<Edit>,
}

/// The check that must pass without the fault, and must fail with it for just this reason.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub(super) enum Check {
    Law {
        exploration: String,
        law: String,
    },
    Scenario {
        scenario: String,
        checker: Checker,
        /// Part of the reason that the checker gives.
        reason: String,
    },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    file: PathBuf,
    /// Must occur exactly once in the file.
    find: String,
    replace: String,
}

/// A fault goes into what ships, and never into a checker.
const LIBRARIES: [&str; 3] = ["pool-core/src", "pool-sync/src", "pool-async/src"];

impl Planting {
    /// Every planting, in order of file name.
    ///
    /// # Errors
    ///
    /// If a file is malformed.
    pub fn all(source: &Source) -> Result<Vec<Self>> {
        let files = source.0.iter();
        let files = files.filter(|(path, _)| path.starts_with("verification/faults"));
        files
            .map(|(path, text)| toml::from_str(text).with_context(|| path.display().to_string()))
            .collect()
    }

    /// `source` with the fault in it.
    ///
    /// # Errors
    ///
    /// If an edit no longer fits the source.
    pub fn plant(&self, source: &Source) -> Result<Source> {
        let mut planted = source.clone();
        for Edit {
            file,
            find,
            replace,
        } in &self.edits
        {
            let name = file.display();
            let ships = LIBRARIES.iter().any(|library| file.starts_with(library));
            let text = planted.0.get_mut(file).filter(|_| ships);
            let text = text.with_context(|| format!("{name} is not a file of the libraries"))?;
            let matches = text.matches(find).count();
            ensure!(
                matches == 1,
                "{name} has `{find}` {matches} times, not once"
            );
            *text = text.replace(find, replace);
        }
        Ok(planted)
    }
}

/// The story, and the edits in the style of a diff.
impl fmt::Display for Planting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "F{}. {}. {}", self.fault, self.name, self.story)?;
        for edit in &self.edits {
            writeln!(f, "\n{}", edit.file.display())?;
            for (sign, text) in [('-', &edit.find), ('+', &edit.replace)] {
                text.lines()
                    .try_for_each(|line| writeln!(f, "{sign} {line}"))?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Law { exploration, law } => write!(f, "stateright `{exploration}`, law {law}"),
            Self::Scenario {
                scenario, checker, ..
            } => write!(f, "{checker} {scenario}"),
        }
    }
}
