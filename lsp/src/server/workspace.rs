//! The open documents, and the propagation of invalidations between them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;
use tower_lsp_server::ls_types::{Hover, Position, Registration, TextDocumentItem, Uri};

use super::document::{Document, Job, Task};
use super::file_watcher::Watcher;
use super::language::{Analysis, JobContext, Outline};
use super::settings::{ClientFeatures, RawClientSettings, Settings};
use super::view::View;
use analysis::job::Stop;

/// The number of most recently focused documents that are analyzed again immediately after a
/// change. The others are deferred.
const MAX_EAGER_DOCUMENT_COUNT: usize = 2;

#[derive(Default)]
pub(super) struct Workspace {
    pub documents: HashMap<Uri, Document>,
    pub raw_settings: RawClientSettings,
    pub settings: Settings,
    pub client_features: ClientFeatures,
    /// Capabilities to register after the `initialized` notification.
    pub registrations: Vec<Registration>,
    /// The workspace directories of the client.
    pub roots: Vec<PathBuf>,
    /// No job starts before the first `workspace/configuration` response, which may forbid it.
    pub is_configuration_pending: bool,
    pub watcher: Watcher,
    /// Closed documents whose diagnostics have not been cleared yet.
    pub closed: Vec<Uri>,
    /// The network training task, which any job preempts.
    pub training_task: Option<Task>,
}

impl Workspace {
    pub(super) fn open(&mut self, item: TextDocumentItem) {
        tracing::debug!("opened {} as `{}`", item.uri.as_str(), item.language_id);
        let Some(document) = Document::open(item) else { return };
        self.invalidate_dependents(&document);
        self.documents.insert(document.uri.clone(), document);
    }

    pub(super) fn close(&mut self, uri: &Uri) {
        let Some(document) = self.documents.remove(uri) else { return };
        self.invalidate_dependents(&document);
        self.closed.push(document.uri);
        self.training_task = None;
        self.watch_inputs();
    }

    pub(super) fn cancel_all(&mut self) {
        self.documents.values_mut().for_each(Document::cancel);
        self.training_task = None;
    }

    /// Invalidates the dependents of `document` if its buffer differs from the file on disk. Jobs
    /// read an open file from its buffer, so opening or closing it changes their input.
    fn invalidate_dependents(&mut self, document: &Document) {
        let path = &document.path;
        if self.documents.values().any(|other| other.depends_on(path))
            && !files::read(path, document.analysis.get_size_limit())
                .is_ok_and(|saved| saved == *document.text.string)
        {
            self.requeue_documents(|other| other.depends_on(path), Document::invalidate);
        }
    }

    /// Stores the new `outline`. Only a change of the digest invalidates other documents.
    pub(super) fn finish_parsing(&mut self, uri: &Uri, outline: Result<Outline, Stop>) {
        let Some(document) = self.documents.get_mut(uri) else { return };
        let (before, is_rejected) = (document.analysis.get_digest(), outline.is_err());
        document.finish_parsing(outline);
        if document.edited_at.is_some() && (is_rejected || document.analysis.get_digest() != before)
        {
            let path = document.path.clone();
            self.requeue_documents(
                |other| other.depends_on(&path),
                Document::invalidate_for_dependency_edit,
            );
        }
    }

    /// Also applies to an open file, because cargo reads build scripts and dependencies from disk.
    pub(super) fn handle_file_change(&mut self, path: &Path) {
        let is_open = self.documents.values().any(|document| document.path == path);
        let is_dependent = |document: &Document| {
            document.path != path
                && document
                    .analysis
                    .get_dependencies()
                    .is_some_and(|it| it.has_saved(path, is_open))
        };
        self.requeue_documents(is_dependent, Document::invalidate);
        for document in self.documents.values_mut() {
            if document.path == path || document.depends_on(path) || is_dependent(document) {
                document.handle_save();
            }
        }
    }

    /// Returns the document `uri` and its dependencies, filtered to those with unparsed edits.
    pub(super) fn find_unparsed_inputs(&self, uri: &Uri) -> impl Iterator<Item = &Document> {
        let local = self.documents.get(uri);
        self.documents.values().filter(move |other| {
            let is_input = |local: &Document| {
                local.uri == other.uri
                    || (other.edited_at.is_some() && local.depends_on(&other.path))
            };
            other.has_unparsed_edits() && local.is_some_and(is_input)
        })
    }

    fn create_view<'a>(&'a self, document: &'a Document) -> View<'a> {
        let (view, has_unparsed_edits) = (
            document.create_view(&self.settings, &self.client_features),
            self.find_unparsed_inputs(&document.uri).next().is_some(),
        );
        View { has_unparsed_edits, busy: view.busy || has_unparsed_edits, ..view }
    }

    pub(super) fn configure(&mut self, settings: Settings) {
        let old = std::mem::replace(&mut self.settings, settings);
        let same_jobs = self.settings == Settings { hints: self.settings.hints.clone(), ..old };
        self.requeue_documents(|_| !same_jobs, |document| document.queue_job(Duration::ZERO));
        self.documents.values_mut().for_each(|document| document.publish_within(Duration::ZERO));
    }

    fn requeue_documents(
        &mut self,
        is_affected: impl Fn(&Document) -> bool,
        queue: impl Fn(&mut Document),
    ) {
        let mut affected: Vec<_> =
            self.documents.values_mut().filter(|document| is_affected(document)).collect();
        affected.sort_by_key(|document| Reverse(document.last_focused_at));
        for (rank, document) in affected.into_iter().enumerate() {
            queue(document);
            if rank >= MAX_EAGER_DOCUMENT_COUNT {
                document.job = Job::Deferred;
            }
        }
    }

    pub(super) fn watch_inputs(&mut self) {
        self.watcher.watch(
            self.documents.values().filter_map(|document| document.analysis.get_dependencies()),
        );
    }

    /// Returns the document `uri` if `job` is the ID of its running job.
    pub(super) fn find_job_document(&mut self, uri: &Uri, job: u64) -> Option<&mut Document> {
        self.documents
            .get_mut(uri)
            .filter(|document| document.get_running_job().is_some_and(|running| running.id == job))
    }

    /// Gives the document `uri` the highest scheduling priority, and returns it.
    pub(super) fn focus_document(&mut self, uri: &Uri) -> Option<&mut Document> {
        let document = self.documents.get_mut(uri)?;
        document.last_focused_at = Instant::now();
        Some(document)
    }

    /// Returns the hover at `position`, and prioritizes the document and the hovered method.
    pub(super) fn get_hover(&mut self, uri: &Uri, position: Position) -> Option<Hover> {
        let document = self.focus_document(uri)?;
        let offset = document.text.get_offset(position);
        if let Some(method) = document.analysis.get_focus(offset) {
            document.focus.send_replace(Some(method));
        }
        let local = self.query_analysis(uri, |analysis, view| analysis.get_hover(view, offset));
        local.or_else(|| self.get_external_call_hover(uri, offset))
    }

    /// Returns the hover of a method from another open file, if exactly one such file defines it.
    fn get_external_call_hover(&mut self, uri: &Uri, offset: usize) -> Option<Hover> {
        let caller = self.documents.get(uri)?;
        let (call, name) = caller.analysis.find_external_call(offset)?;
        let mut candidates = self.documents.values().filter_map(|other| {
            Some((
                other,
                other.analysis.describe_call(&self.create_view(other), &caller.path, call)?,
            ))
        });
        let (owner, (text, stale)) = candidates.next().filter(|_| candidates.next().is_none())?;
        let hover = caller
            .create_view(&self.settings, &self.client_features)
            .create_hover(&name, text, stale);
        let owner = owner.uri.clone();
        self.documents.get_mut(&owner)?.resume_deferred_job();
        Some(hover)
    }

    /// Calls `prepare` with the analysis and the job context of the document `uri`.
    pub(super) fn with_job_context<T>(
        &self,
        uri: &Uri,
        prepare: impl FnOnce(&dyn Analysis, JobContext) -> Option<T>,
    ) -> Option<T> {
        let document = self.documents.get(uri)?;
        let context = JobContext {
            path: &document.path,
            text: &document.text,
            open_files: self.documents.values().map(|open| (&*open.path, &open.text)).collect(),
            settings: &self.settings,
            client_features: &self.client_features,
            trigger: document.trigger.as_ref(),
            focus: document.focus.borrow().clone(),
        };
        prepare(&*document.analysis, context)
    }

    pub(super) fn query_analysis<T>(
        &mut self,
        uri: &Uri,
        query: impl FnOnce(&dyn Analysis, &View) -> Option<T>,
    ) -> Option<T> {
        self.documents.get_mut(uri)?.resume_deferred_job();
        let document = &self.documents[uri];
        query(&*document.analysis, &self.create_view(document))
    }
}

impl Document {
    /// Whether this document's jobs read the buffer of the other file `path`.
    pub(super) fn depends_on(&self, path: &Path) -> bool {
        self.path != path && self.analysis.get_dependencies().is_some_and(|it| it.has_text(path))
    }
}
