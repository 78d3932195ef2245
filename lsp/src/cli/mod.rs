//! The command line's arguments and exit statuses.

pub(crate) mod check;
pub(crate) mod format;
pub(crate) mod learn;
#[cfg(feature = "neural")]
pub(crate) mod train;
pub(crate) mod z3;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use analysis::cache::CacheUse;
use analysis::check::Backend;

const EXAMPLES: &str = "\
Examples:
  speclens learn src/map.rs               when do the methods of this file's types commute?
  speclens learn . --type Map --json      one type of a crate, as JSON
  speclens check counter.smt2             solve Horn clauses; prints what z3 would print
  speclens check models/                  every script in a directory, with a summary
  speclens z3 -in -T:5                    stand in for z3 in another tool

Exit status:
  0 done (safe, claims hold)   1 unsafe, or a claim refuted   2 bad input   3 unknown

Environment:
  SPECLENS_CACHE   the cache directory
  SPECLENS_LOG     the language server's log level: off, error, warn, info (default) or debug
  SPECLENS_Z3      the z3 program, for theories beyond linear arithmetic";

/// Learns when Rust methods commute, and model-checks Horn clauses.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Learn when the methods of Rust types commute
    Learn(LearnArgs),
    /// Solve the Horn clauses of SMT-LIB files
    Check(CheckArgs),
    /// Run with the command line, output and exit status of z3; see `speclens z3 -h`
    Z3,
    /// Format SMT-LIB files in place
    Fmt(FormatArgs),
    /// Train a model for `check --model` on what the solver does with some Horn files
    #[cfg(feature = "neural")]
    Train(train::TrainArgs),
    /// Run the language server
    Lsp {
        /// Use stdin and stdout, which is the default
        #[arg(long)]
        stdio: bool,
    },
    /// Run one job for the language server
    #[command(hide = true)]
    Worker,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(crate) struct LearnArgs {
    /// A .rs file, alone or in a crate, or a crate's directory
    pub path: PathBuf,
    /// Learn only this type; give its arguments to choose the instance, as in 'Map<u8, String>'
    #[arg(long = "type", value_name = "T")]
    pub type_name: Option<String>,
    /// Learn only these methods
    #[arg(long, value_name = "a,b", value_delimiter = ',')]
    pub methods: Vec<String>,
    /// Print the results as Markdown, for documentation
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    /// Print generated code in place of the results
    #[arg(long, value_enum, value_name = "KIND", conflicts_with_all = ["json", "markdown"])]
    pub emit: Option<learn::Artifact>,
    /// Also print the calls that show where a pair does not commute or a law fails
    #[arg(long, conflicts_with_all = ["markdown", "emit"])]
    pub witnesses: bool,
    /// Do not try to prove what was learned
    #[arg(long)]
    pub no_prove: bool,
    /// Run the code even on a system that has no sandbox for it
    #[arg(long)]
    pub allow_unconfined: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub(crate) struct CheckArgs {
    /// SMT-LIB 2 scripts, directories to search for .smt2 and .smt files, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Which solver to use; auto takes the built-in one wherever it applies
    #[arg(long, value_parser = create_backend_parser(), default_value = "auto")]
    pub backend: Backend,
    /// Let the neural network guide generalization
    #[arg(long, value_enum, default_value_t = Switch::On)]
    pub neural: Switch,
    /// A model written by `speclens train`, in place of the shipped one
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub(crate) struct FormatArgs {
    /// SMT-LIB 2 scripts, directories of them, or - to format standard input to standard output
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Write nothing; list the unformatted files, and exit with status 1 if there are any
    #[arg(long)]
    pub check: bool,
}

/// The options that `learn` and `check` share.
#[derive(Args)]
pub(crate) struct Common {
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    /// Read and write no result, lemma or trained state
    #[arg(long)]
    no_cache: bool,
    /// How many threads to use [default: one per core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Stop after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

impl Common {
    pub(crate) fn cache(&self) -> CacheUse {
        if self.no_cache { CacheUse::Off } else { CacheUse::ReadAndWrite }
    }

    pub(crate) fn jobs(&self) -> usize {
        self.jobs.map_or_else(analysis::job::get_core_count, NonZeroUsize::get)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Switch {
    On,
    Off,
}

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// Safe, or all claims hold.
    Done = 0,
    /// Unsafe, or a claim is refuted.
    Refuted = 1,
    BadInput = 2,
    Unknown = 3,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        ExitCode::from(status as u8)
    }
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    validate_timeout(text.parse().unwrap_or(f64::NAN))
}

/// Converts `seconds` to a timeout, clamped to one year so that adding it to the clock cannot
/// overflow.
pub(crate) fn validate_timeout(seconds: f64) -> Result<Duration, &'static str> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    let limit = (seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(YEAR)));
    limit.ok_or("expected a positive number of seconds")
}

/// Replaces each directory in `paths` with the SMT-LIB scripts below it, in name order.
fn find_scripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>, files::Error> {
    let mut scripts = Vec::new();
    for path in paths {
        if !path.is_dir() {
            scripts.push(path.clone());
            continue;
        }
        let previous_count = scripts.len();
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let script = entry.map_err(|error| files::Error::new(path, error))?.into_path();
            if smtlib::has_script_extension(&script) && script.is_file() {
                scripts.push(script);
            }
        }
        if scripts.len() == previous_count {
            return Err(files::Error::new(path, "this directory contains no .smt2 or .smt file"));
        }
    }
    Ok(scripts)
}

fn create_backend_parser() -> impl TypedValueParser<Value = Backend> {
    PossibleValuesParser::new(["auto", "builtin", "z3"])
        .try_map(|name| serde_json::from_value(name.into()))
}
