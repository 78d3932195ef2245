//! The event loop that parses changed texts, starts and stops jobs, and publishes updates to the
//! client. It sleeps until the workspace changes or a timer expires.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tower_lsp_server::ls_types::{ProgressToken, PublishDiagnosticsParams, Uri};

use super::document::{Document, Job, ParseState, Running, Task};
use super::handlers::MAX_BLOCKING_PARSE_SIZE;
use super::settings::{ClientFeatures, Settings};
use super::workspace::Workspace;
use super::{Server, run_on_thread};
use crate::worker::{self, Event, JobRequest};
use analysis::job::Stop;
use analysis::{check, learn};

/// One job runs at a time: that of the most recently focused document. A preempted job may continue
/// for this long, so that a short job does not discard the progress of a long one.
const PREEMPTION_GRACE_PERIOD: Duration = Duration::from_secs(1);
/// The interval at which streamed results are published. VS Code debounces code lens refreshes.
const STREAM_INTERVAL: Duration = Duration::from_millis(500);
/// The idle time after which freed memory is returned to the operating system.
const MEMORY_RELEASE_DELAY: Duration = Duration::from_secs(1);
/// The idle time after which the network is trained.
const TRAINING_DELAY: Duration = Duration::from_millis(500);

impl Server {
    pub(super) async fn run_scheduler(self) {
        let Some(mut file_changes) =
            self.with_workspace(|workspace| Some(workspace.watcher.subscribe()))
        else {
            return;
        };
        let mut is_memory_released = true;
        loop {
            let (updates, next) = self.with_workspace(|workspace| {
                let Workspace { documents, settings, client_features, .. } = workspace;
                documents
                    .values_mut()
                    .for_each(|document| self.start_parsing(document, settings, client_features));
                let next_job = self.schedule_jobs(workspace);
                let updates = take_due_updates(workspace);
                let publish_times =
                    workspace.documents.values().filter_map(|document| document.publish_at);
                (updates, publish_times.chain(next_job).min())
            });
            self.publish_updates(updates).await;
            let was_memory_released = std::mem::replace(&mut is_memory_released, false);
            tokio::select! {
                () = sleep(MEMORY_RELEASE_DELAY), if !was_memory_released => {
                    mimalloc::collect(true);
                    is_memory_released = true;
                }
                () = self.shared.changed.notified() => {}
                () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
                Some(path) = file_changes.recv() => self.with_workspace(|workspace| workspace.handle_file_change(&path)),
            }
        }
    }

    fn start_parsing(
        &self,
        document: &mut Document,
        settings: &Settings,
        client_features: &ClientFeatures,
    ) {
        let ParseState::Pending = document.parse_state else { return };
        let (parse, text) = (document.analysis.get_parser(), document.text.string.clone());
        let (server, uri, limit) =
            (self.clone(), document.uri.clone(), document.analysis.get_size_limit());
        let needs_token_refresh = text.len() > MAX_BLOCKING_PARSE_SIZE
            && document.edited_at.is_some()
            && document
                .analysis
                .get_navigation(&document.create_view(settings, client_features))
                .is_some();
        let task = tokio::spawn(async move {
            let outline = if text.len() > limit {
                Err(Stop::Size(limit))
            } else {
                run_on_thread(move || parse(&text)).await
            };
            server.update_workspace(|workspace| workspace.finish_parsing(&uri, outline));
            server.shared.parse_finished.notify_waiters();
            // Tokens sent during the parse lack the newly typed names.
            if needs_token_refresh
                && server
                    .with_workspace(|workspace| workspace.client_features.supports_token_refresh)
            {
                tokio::spawn(async move { server.client.semantic_tokens_refresh().await });
            }
        });
        let _task = Task(task.abort_handle());
        document.parse_state = ParseState::Running { pending_edits: Default::default(), _task };
    }

    /// Starts the highest-priority job, preempts the others, and returns the time of the next
    /// scheduling decision.
    fn schedule_jobs(&self, workspace: &mut Workspace) -> Option<Instant> {
        if workspace.is_configuration_pending {
            return None;
        }
        let now = Instant::now();
        let is_ready = |document: &&Document| match document.job {
            Job::Waiting { until } => until <= now && !document.has_unparsed_edits(),
            Job::Running(_) => true,
            Job::Idle | Job::Deferred => false,
        };
        let focused = loop {
            let ready = workspace.documents.values().filter(is_ready);
            let Some(focused) = ready.max_by_key(|document| document.last_focused_at) else {
                break None;
            };
            let uri = focused.uri.clone();
            match &focused.job {
                Job::Running(running) => break Some((running.started, uri)),
                _ => self.start_job(workspace, &uri),
            }
        };

        let mut next = None;
        if let Some((started, focused)) = focused {
            let others =
                workspace.documents.values_mut().filter(|document| document.uri != focused);
            let mut preempted: Vec<_> = others
                .filter_map(|other| Some((other.get_running_job()?.started, other)))
                .collect();
            preempted.sort_by_key(|(started, _)| Reverse(*started));
            // Only the longest-running job gets the grace period.
            if now < started + PREEMPTION_GRACE_PERIOD && preempted.pop().is_some() {
                next = Some(started + PREEMPTION_GRACE_PERIOD);
            }
            preempted.into_iter().for_each(|(_, document)| document.queue_job(Duration::ZERO));
        }
        let waiting = workspace.documents.values().filter_map(|document| match document.job {
            Job::Waiting { until } if until > now => Some(until),
            _ => None,
        });
        waiting.chain(next).min()
    }

    /// Starts the job of the document `uri`, or marks it idle if there is nothing to do.
    fn start_job(&self, workspace: &mut Workspace, uri: &Uri) {
        static NEXT_JOB_ID: AtomicU64 = AtomicU64::new(0);
        let job_request = workspace
            .with_job_context(uri, |analysis, context| analysis.create_job_request(context));
        let Workspace { documents, client_features, training_task, .. } = workspace;
        let Some(document) = documents.get_mut(uri) else { return };
        let Some(job_request) = job_request else { return document.end_job(None) };
        document.analysis.on_job_start(&job_request);
        *training_task = None;

        let id = NEXT_JOB_ID.fetch_add(1, Ordering::Relaxed);
        tracing::info!("job {id} started for {}", document.path.display());
        let activity = watch::Sender::new(document.get_activity());
        let (server, uri, focus) = (self.clone(), uri.clone(), document.focus.subscribe());
        let task = tokio::spawn(async move {
            let (training_job, mut used_network) = (job_request.create_training_job(), false);
            let on_event = |event| {
                if let Event::Check(check::Event::Checked(result)) = &event {
                    used_network |= !result.cached && result.stats.predictions > 0;
                }
                server.update_workspace(|workspace| record_job_event(workspace, &uri, id, event))
            };
            let end = worker::run(job_request, focus, on_event).await;
            if let Some(training_job) = training_job.filter(|_| used_network) {
                server.with_workspace(|workspace| {
                    workspace.training_task = Some(spawn_when_idle(training_job))
                });
            }
            server.update_workspace(|workspace| {
                workspace.find_job_document(&uri, id).map(|document| document.end_job(end.err()))
            });
        });
        let _task = Task(task.abort_handle());
        let running = Running { id, started: Instant::now(), activity, _task };
        if client_features.supports_progress {
            tokio::spawn(
                self.clone()
                    .show_progress(running.get_progress_token(), running.activity.subscribe()),
            );
        }
        document.job = Job::Running(running);
    }

    async fn show_progress(self, token: ProgressToken, mut activity: watch::Receiver<String>) {
        if self.client.create_work_done_progress(token.clone()).await.is_err() {
            return;
        }
        let first = activity.borrow_and_update().clone();
        let progress = self.client.progress(token, "speclens").with_message(first);
        let progress = progress.with_cancel_button().begin().await;
        while activity.changed().await.is_ok() {
            let message = activity.borrow_and_update().clone();
            progress.report_with_message(message, None).await;
        }
        progress.finish().await;
    }

    async fn publish_updates(&self, updates: Vec<PublishDiagnosticsParams>) {
        if updates.is_empty() {
            return;
        }
        for PublishDiagnosticsParams { uri, diagnostics, version } in updates {
            self.client.publish_diagnostics(uri, diagnostics, version).await;
        }
        // The responses to the refresh requests are not awaited.
        let (lenses, hints) = self.with_workspace(|workspace| {
            (
                workspace.client_features.supports_lens_refresh,
                workspace.client_features.supports_hint_refresh,
            )
        });
        if lenses {
            let client = self.client.clone();
            tokio::spawn(async move { client.code_lens_refresh().await });
        }
        if hints {
            let client = self.client.clone();
            tokio::spawn(async move { client.inlay_hint_refresh().await });
        }
    }
}

/// Runs `job_request`, which has no results, after `TRAINING_DELAY`. Dropping the task cancels it.
fn spawn_when_idle(job_request: JobRequest) -> Task {
    let task = tokio::spawn(async move {
        sleep(TRAINING_DELAY).await;
        worker::run(job_request, watch::channel(None).1, drop).await
    });
    Task(task.abort_handle())
}

fn record_job_event(workspace: &mut Workspace, uri: &Uri, job: u64, event: Event) {
    let Some(document) = workspace.find_job_document(uri, job) else { return };
    let reports_inputs =
        matches!(&event, Event::Learn(it) if matches!(**it, learn::Event::Inputs(_)));
    document.analysis.record_event(event);
    let is_complete = document.analysis.has_all_verdicts();
    document.publish_within(if is_complete { Duration::ZERO } else { STREAM_INTERVAL });
    if reports_inputs {
        workspace.watch_inputs();
        // These inputs were unknown until now, so earlier edits to them did not invalidate this
        // job.
        let document = &workspace.documents[uri];
        let is_newer =
            |other: &Document| other.edited_at > document.get_running_job().map(|job| job.started);
        if workspace
            .documents
            .values()
            .any(|other| is_newer(other) && document.depends_on(&other.path))
        {
            workspace.documents.entry(uri.clone()).and_modify(Document::invalidate);
        }
    }
}

/// Returns the diagnostics of each document whose `publish_at` has passed.
fn take_due_updates(workspace: &mut Workspace) -> Vec<PublishDiagnosticsParams> {
    let Workspace { documents, settings, client_features, closed, .. } = workspace;
    let cleared = closed.drain(..).map(|uri| PublishDiagnosticsParams::new(uri, Vec::new(), None));
    let due = documents.values_mut().filter_map(|document| {
        document.publish_at.take_if(|time| *time <= Instant::now())?;
        if let Some(running) = document.get_running_job() {
            running.activity.send_replace(document.get_activity());
        }
        let diagnostics =
            document.analysis.get_diagnostics(&document.create_view(settings, client_features));
        Some(PublishDiagnosticsParams::new(
            document.uri.clone(),
            diagnostics,
            Some(document.version),
        ))
    });
    cleared.chain(due).collect()
}
