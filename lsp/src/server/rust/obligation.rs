//! Writes the proof obligation of a pair to a file.

use std::path::PathBuf;

use super::Analysis;
use analysis::cache::{self, Key};

use crate::server::language::JobContext;
use analysis::learn::report::{Pair, TypeReport};
use analysis::learn::{Request, proofs};

/// The inputs for writing an obligation on a background thread.
pub(crate) struct Obligation {
    request: Request,
    report: TypeReport,
    pair: Pair,
}

impl Obligation {
    /// `names` are the path of a type and the names of two of its methods.
    pub(super) fn new(analysis: &Analysis, context: JobContext, names: &[String]) -> Option<Self> {
        // Writing it compiles the crate, which runs its build scripts.
        let ([path, first, second], true) = (names, context.client_features.trusted) else {
            return None;
        };
        let type_outline =
            analysis.types().iter().find(|type_outline| type_outline.path == *path)?;
        let is_requested =
            |pair: &&Pair| pair.get_calls_from(first).is_some_and(|it| it.1.method == *second);
        let displayed = analysis.select_report(type_outline, |report| {
            report.pairs.iter().any(|pair| is_requested(&pair))
        })?;
        let pair =
            displayed.report.pairs.iter().find(is_requested).filter(|_| !displayed.stale)?.clone();
        Some(Obligation {
            request: super::create_learn_request(&context),
            report: displayed.report.clone(),
            pair,
        })
    }

    pub(crate) fn write(self) -> Result<PathBuf, String> {
        let Obligation { request, report, pair } = self;
        let script = proofs::obligation(&request, &report, &pair)?;
        let script = format!("{script}{}\n", analysis::check::DISABLE_WARNINGS);
        let name = format!("{}.{}.{}.smt2", report.name, pair.first.method, pair.second.method);
        let directory = cache::create_directory(&format!(
            "obligations/{}",
            Key::new("obligations", &(&request.path, &report.path))
        ))
        .ok_or("the cache directory is not writable")?;
        let path = directory.join(name.replace(|c: char| !c.is_alphanumeric() && c != '.', "_"));
        std::fs::write(&path, script).map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(path)
    }
}
