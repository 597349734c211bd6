//! Runs the rows and prints the table.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pool_bench::{Row, chart, measure, table};

const USAGE: &str = "\
Usage: cargo run --release -p pool-bench -- [FILTER...] [OPTIONS]

Runs the rows that match any FILTER, or all. A filter is one or more whole segments of a name:
`flood`, `2w`, `flood/1p/2w`.

  --rounds N   Interleaved rounds to take the median of [default: 5]
  --millis N   Length of one measurement [default: 30]
  --peers      Show every peer's figure
  --ours       Run no peers, for profiling
  --list       Print the rows' names and stop
  --write      Replace the table in performance.md and draw performance.svg
  --docs DIR   Where those two are [default: the repository's docs]
";

struct Options {
    filters: Vec<String>,
    rounds: usize,
    length: Duration,
    all_peers: bool,
    only_ours: bool,
    list: bool,
    write: bool,
    docs: PathBuf,
}

impl Options {
    fn parse(mut arguments: pico_args::Arguments) -> Result<Self> {
        let docs = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("docs");
        let mut options = Self {
            filters: Vec::new(),
            rounds: arguments.opt_value_from_str("--rounds")?.unwrap_or(5),
            length: Duration::from_millis(arguments.opt_value_from_str("--millis")?.unwrap_or(30)),
            all_peers: arguments.contains("--peers"),
            only_ours: arguments.contains("--ours"),
            list: arguments.contains("--list"),
            write: arguments.contains("--write"),
            docs: arguments.opt_value_from_str("--docs")?.unwrap_or(docs),
        };
        while let Some(filter) = arguments.opt_free_from_str::<String>()? {
            ensure!(
                !filter.starts_with('-'),
                "unknown option {filter}\n\n{USAGE}"
            );
            options.filters.push(filter);
        }
        ensure!(options.rounds > 0, "--rounds must be at least 1");
        ensure!(!options.length.is_zero(), "--millis must be at least 1");
        ensure!(
            !(options.write && options.only_ours),
            "--write needs the peers, so it cannot go with --ours"
        );
        Ok(options)
    }

    fn rows(&self) -> Result<Vec<Row>> {
        let mut rows = pool_bench::rows();
        for filter in &self.filters {
            let is_known = rows.iter().any(|row| row.matches(filter));
            ensure!(is_known, "no row matches `{filter}`; --list names them");
        }
        rows.retain(|row| self.filters.is_empty() || self.filters.iter().any(|f| row.matches(f)));
        if self.only_ours {
            rows.iter_mut().for_each(|row| row.contenders.truncate(1));
        }
        Ok(rows)
    }
}

fn page_with(path: &Path, table: &str) -> Result<String> {
    let splice = || table::splice(&fs::read_to_string(path)?, table);
    splice().with_context(|| format!("cannot put the table in {}", path.display()))
}

fn main() -> Result<()> {
    let mut out = io::stdout();
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        return Ok(write!(out, "{USAGE}")?);
    }
    let options = Options::parse(arguments)?;
    let rows = options.rows()?;
    if options.list {
        return Ok(rows
            .iter()
            .try_for_each(|row| writeln!(out, "{}", row.name))?);
    }
    let page = options.docs.join("performance.md");
    if options.write {
        // A page without its markers should fail now, and not after minutes of measuring.
        page_with(&page, "")?;
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, and its figures mean little; add --release");
    }

    let mut text = String::new();
    let mut emit = |part: String| {
        text += &part;
        write!(out, "{part}")
    };
    emit(table::header(options.all_peers))?;
    let mut outcomes = Vec::new();
    for row in &rows {
        let outcome = measure::measure(row, options.rounds, options.length);
        emit(table::line(&outcome, options.all_peers))?;
        outcomes.push(outcome);
    }
    emit(table::summary(&outcomes, options.rounds))?;

    if options.write {
        fs::write(&page, page_with(&page, &text)?)?;
        fs::write(page.with_extension("svg"), chart::draw(&outcomes))?;
    }
    Ok(())
}
