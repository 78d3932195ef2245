//! `speclens check` on several scripts. Each runs in its own worker process with its own time and
//! memory limits, `--jobs` of them at a time, and the results are printed in input order.

use std::collections::BTreeMap;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tokio::sync::{Semaphore, watch};

use super::console::Console;
use super::load_request;
use crate::cli::Status;
use crate::worker::{self, JobRequest, Task};
use analysis::check::report::CheckResult;
use analysis::check::{OutputTarget, Request};

struct FileReport {
    path: PathBuf,
    status: Status,
    /// The text for standard error.
    messages: String,
    results: Vec<CheckResult>,
}

impl FileReport {
    /// Returns the most severe verdict.
    fn get_outcome(&self) -> String {
        match (self.status, self.results.last()) {
            (Status::BadInput, _) => "invalid".into(),
            (Status::Refuted, _) => "unsafe".into(),
            (Status::Unknown, _) => "unknown".into(),
            (_, Some(result)) => result.verdict.to_string(),
            (_, None) => "without a check".into(),
        }
    }
}

#[derive(Default, Serialize)]
struct JsonReport {
    results: Vec<JsonResult>,
    errors: Vec<JsonError>,
}

#[derive(Serialize)]
struct JsonResult {
    file: String,
    #[serde(flatten)]
    result: CheckResult,
}

#[derive(Serialize)]
struct JsonError {
    file: String,
    message: String,
}

pub(super) fn check_files(paths: Vec<PathBuf>, template: Request) -> Status {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.expect("failed to create the tokio runtime").block_on(run_workers(paths, template))
}

async fn run_workers(paths: Vec<PathBuf>, template: Request) -> Status {
    let (file_count, is_json) = (paths.len(), template.output_target == OutputTarget::Json);
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {elapsed}");
    let progress = ProgressBar::new(file_count as u64).with_style(style.expect("a valid template"));
    let permits = Arc::new(Semaphore::new(template.jobs.min(file_count)));
    let jobs = (template.jobs / file_count).max(1);
    let template = Arc::new(Request { jobs, output_target: OutputTarget::Json, ..template });
    let tasks = Vec::from_iter(paths.into_iter().map(|path| {
        let (permits, template, progress) = (permits.clone(), template.clone(), progress.clone());
        tokio::spawn(async move {
            let _permit = permits.acquire().await;
            let report = check_in_worker(&path, &template).await;
            progress.inc(1);
            report
        })
    }));

    let (mut json, mut statuses) = (JsonReport::default(), Vec::new());
    let mut outcome_counts = BTreeMap::<String, usize>::new();
    for task in tasks {
        let report = task.await.expect("the task is not aborted");
        let (file, outcome) = (report.path.display().to_string(), report.get_outcome());
        progress.suspend(|| {
            if !is_json {
                _ = writeln!(io::stdout(), "{file}: {outcome}");
            }
            _ = io::stderr().write_all(report.messages.as_bytes());
        });
        *outcome_counts.entry(outcome).or_default() += 1;
        statuses.push(report.status);
        if is_json && report.status == Status::BadInput {
            json.errors.push(JsonError { file, message: report.messages });
        } else if is_json {
            let results = report.results.into_iter();
            json.results.extend(results.map(|result| JsonResult { file: file.clone(), result }));
        }
    }
    progress.finish_and_clear();
    if is_json {
        _ = writeln!(io::stdout(), "{}", serde_json::to_string(&json).expect("plain data"));
    }
    let counts =
        Vec::from_iter(outcome_counts.iter().map(|(name, count)| format!("{count} {name}")));
    let noun = if file_count == 1 { "file" } else { "files" };
    _ = writeln!(io::stderr(), "{file_count} {noun}: {}", counts.join(", "));
    let by_severity = [Status::BadInput, Status::Refuted, Status::Unknown];
    by_severity.into_iter().find(|status| statuses.contains(status)).unwrap_or(Status::Done)
}

async fn check_in_worker(path: &Path, template: &Request) -> FileReport {
    let request = match load_request(path, template) {
        Ok(request) => request,
        Err(error) => {
            let (status, messages) = (Status::BadInput, format!("{error}\n"));
            return FileReport { path: path.into(), status, messages, results: Vec::new() };
        }
    };
    let (path, mut messages) = (request.path.clone(), String::new());
    let mut console = Console::new(path.clone(), request.text.clone(), false);
    let job_request = JobRequest { task: Task::Check(request), budget: template.budget };
    let on_event = |event| {
        if let worker::Event::Check(event) = event {
            messages += &console.record_event(event);
        }
    };
    if let Err(stop) = worker::run(job_request, watch::channel(None).1, on_event).await {
        for event in console.create_missing_results(template.backend, &stop) {
            messages += &console.record_event(event);
        }
    }
    FileReport { path, status: console.get_status(), messages, results: console.results }
}
