//! An open document: its text, its analysis, and the state of its job.

use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::Instant;
use tower_lsp_server::ls_types::{
    ProgressToken, TextDocumentContentChangeEvent, TextDocumentItem, Uri,
};

use super::language::{Analysis, AnalysisTrigger, Language, Outline};
use super::position_mapping::PositionMapping;
use super::settings::{ClientFeatures, Settings};
use super::text::Text;
use super::view::View;
use crate::worker::Focus;
use analysis::cache::Key;
use analysis::job::Stop;

pub(super) struct Document {
    pub uri: Uri,
    /// The path with symlinks resolved. For a URI that is not a `file:`, a unique path that does
    /// not exist, so that the document never shadows a file.
    pub path: PathBuf,
    pub language: Language,
    pub version: i32,
    pub text: Text,
    pub analysis: Box<dyn Analysis>,
    pub parse_state: ParseState,
    pub job: Job,
    /// Cleared by the next edit and by the end of a job.
    pub trigger: Option<AnalysisTrigger>,
    pub focus: watch::Sender<Focus>,
    /// The reason why the last job terminated early.
    pub stop: Option<Stop>,
    pub edited_at: Option<Instant>,
    pub last_focused_at: Instant,
    /// The time at which pending changes are published to the client.
    pub publish_at: Option<Instant>,
}

/// Whether the outline is up to date with the text.
pub(super) enum ParseState {
    Pending,
    Running { pending_edits: PositionMapping, _task: Task },
    Done,
}

pub(super) enum Job {
    Idle,
    /// Pending until the next request for this document.
    Deferred,
    Waiting {
        until: Instant,
    },
    Running(Running),
}

pub(super) struct Running {
    pub id: u64,
    pub started: Instant,
    /// Sends progress messages. Dropping it ends the progress indicator.
    pub activity: watch::Sender<String>,
    pub _task: Task,
}

impl Running {
    pub(super) fn get_progress_token(&self) -> ProgressToken {
        ProgressToken::String(format!("speclens/{}", self.id))
    }
}

/// A task that is aborted when this is dropped.
pub(super) struct Task(pub AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Returns the path of a `file:` URI, with symlinks resolved.
pub(super) fn get_file_path(uri: &Uri) -> Option<PathBuf> {
    let is_file = uri.scheme().as_str().eq_ignore_ascii_case("file");
    uri.to_file_path().filter(|_| is_file).map(|path| files::resolve_links(&path))
}

impl Document {
    /// Returns `None` for an unsupported language.
    pub(super) fn open(item: TextDocumentItem) -> Option<Document> {
        let path = item.uri.to_file_path().unwrap_or_default();
        let language = Language::detect(&item.language_id, &path)?;
        let path = match (get_file_path(&item.uri), language) {
            (Some(path), _) => path,
            // Other schemes, such as `git:`, show old revisions, which must not be built.
            (None, Language::Rust) if item.uri.scheme().as_str() != "untitled" => return None,
            (None, _) => {
                let name = if language == Language::Rust { "untitled.rs" } else { "untitled.smt2" };
                PathBuf::from(format!("/speclens-buffer-{}/{name}", Key::new("uri", &item.uri)))
            }
        };
        Some(Document {
            analysis: language.create_analysis(),
            language,
            path,
            uri: item.uri,
            version: item.version,
            text: Text::new(item.text),
            parse_state: ParseState::Pending,
            job: Job::Idle,
            trigger: None,
            focus: watch::Sender::new(None),
            stop: None,
            edited_at: None,
            last_focused_at: Instant::now(),
            publish_at: None,
        })
    }

    pub(super) fn has_unparsed_edits(&self) -> bool {
        !matches!(self.parse_state, ParseState::Done)
    }

    pub(super) fn get_running_job(&self) -> Option<&Running> {
        if let Job::Running(running) = &self.job { Some(running) } else { None }
    }

    pub(super) fn get_activity(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().display();
        format!("{name}: {}", self.analysis.get_activity())
    }

    pub(super) fn create_view<'a>(
        &'a self,
        settings: &'a Settings,
        client_features: &'a ClientFeatures,
    ) -> View<'a> {
        View {
            uri: &self.uri,
            language: self.language,
            version: self.version,
            path: &self.path,
            text: &self.text,
            settings,
            client_features,
            has_unparsed_edits: self.has_unparsed_edits(),
            busy: self.has_unparsed_edits() || !matches!(self.job, Job::Idle),
            running: self.get_running_job().is_some(),
            stop: self.stop.as_ref(),
        }
    }

    /// Applies `changes`. A running job continues until the new outline shows a semantic change.
    pub(super) fn edit(&mut self, version: i32, changes: Vec<TextDocumentContentChangeEvent>) {
        if !self.has_unparsed_edits() {
            self.parse_state = ParseState::Pending;
        }
        for edit in self.text.apply(changes) {
            self.analysis.apply_edit(&edit);
            if let ParseState::Running { pending_edits, .. } = &mut self.parse_state {
                pending_edits.add(&edit);
            }
        }
        (self.version, self.trigger) = (version, None);
        (self.edited_at, self.last_focused_at) = (Some(Instant::now()), Instant::now());
        // A small text is parsed within this delay, so an edit without semantic effect causes no
        // flicker.
        self.publish_within(Duration::from_millis(30));
    }

    pub(super) fn finish_parsing(&mut self, outline: Result<Outline, Stop>) {
        let ParseState::Running { pending_edits, .. } =
            std::mem::replace(&mut self.parse_state, ParseState::Done)
        else {
            return;
        };
        if !pending_edits.is_empty() {
            self.parse_state = ParseState::Pending;
        }
        match outline.map(|outline| self.analysis.set_outline(outline, pending_edits)) {
            Ok(false) if !matches!(self.stop, Some(Stop::Size(_) | Stop::Crash(_))) => {}
            Ok(_) => {
                self.analysis.invalidate();
                let get_remaining_delay = |edited_at: Instant| {
                    self.analysis.get_debounce_delay().saturating_sub(edited_at.elapsed())
                };
                self.queue_job(self.edited_at.map(get_remaining_delay).unwrap_or_default());
            }
            Err(stop) => {
                self.invalidate();
                (self.job, self.stop) = (Job::Idle, Some(stop));
            }
        }
        self.publish_within(Duration::ZERO);
    }

    /// Marks the results as stale after an input has changed, and queues a job.
    pub(super) fn invalidate(&mut self) {
        self.clear_save_trigger();
        self.invalidate_for_dependency_edit();
    }

    /// As [`Document::invalidate`], but keeps the trigger of a save that followed the edit.
    pub(super) fn invalidate_for_dependency_edit(&mut self) {
        self.analysis.invalidate();
        self.queue_job(self.analysis.get_debounce_delay());
    }

    pub(super) fn clear_save_trigger(&mut self) {
        self.trigger.take_if(|trigger| *trigger == AnalysisTrigger::Saved);
    }

    /// Replaces the current job with one that starts after `debounce_delay`.
    pub(super) fn queue_job(&mut self, debounce_delay: Duration) {
        (self.job, self.stop) = (Job::Waiting { until: Instant::now() + debounce_delay }, None);
        self.publish_within(Duration::ZERO);
    }

    pub(super) fn resume_deferred_job(&mut self) {
        if matches!(self.job, Job::Deferred) {
            self.queue_job(self.analysis.get_debounce_delay());
        }
    }

    /// Queues the job that was waiting for a save.
    pub(super) fn handle_save(&mut self) {
        self.trigger.get_or_insert(AnalysisTrigger::Saved);
        if self.analysis.was_cache_only() && !matches!(self.job, Job::Deferred) {
            self.queue_job(Duration::ZERO);
        }
    }

    pub(super) fn end_job(&mut self, stop: Option<Stop>) {
        if let Some(Running { id, started, .. }) = self.get_running_job() {
            match &stop {
                None => tracing::info!("job {id} finished in {:.1?}", started.elapsed()),
                Some(stop) => {
                    tracing::warn!("job {id} stopped after {:.1?}: {stop}", started.elapsed())
                }
            }
        }
        (self.job, self.trigger, self.stop) = (Job::Idle, None, stop);
        if self.analysis.needs_rerun() {
            self.invalidate();
        }
        self.publish_within(Duration::ZERO);
    }

    pub(super) fn cancel(&mut self) {
        if !matches!(self.job, Job::Idle | Job::Deferred) {
            self.end_job(Some(Stop::Cancelled));
        }
    }

    pub(super) fn publish_within(&mut self, delay: Duration) {
        let latest = Instant::now() + delay;
        self.publish_at = Some(self.publish_at.map_or(latest, |time| time.min(latest)));
    }
}
