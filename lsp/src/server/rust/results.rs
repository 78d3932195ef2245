//! The learning results of one file: those of the latest job, which are streamed, and previous ones
//! that are displayed until they are replaced.

use std::collections::HashSet;

use analysis::learn::Event;
use analysis::learn::report::{Report, TypeReport};

#[derive(Default)]
pub(super) struct Results {
    latest: Report,
    /// The indices of the types in `latest` whose results are complete.
    finished: HashSet<usize>,
    previous: Vec<PreviousReport>,
}

struct PreviousReport {
    report: TypeReport,
    finished: bool,
    stale: bool,
}

#[derive(Clone, Copy)]
pub(super) struct DisplayedReport<'a> {
    pub report: &'a TypeReport,
    pub finished: bool,
    pub stale: bool,
}

impl Results {
    pub(super) fn record(&mut self, event: Event) {
        if let Event::Finished(index) = event {
            self.finished.insert(index);
            self.previous.retain(|previous| previous.report.path != self.latest.types[index].path);
        }
        self.latest.apply(event);
    }

    /// Moves the latest reports to `previous`. A report does not replace one that has more pairs.
    pub(super) fn archive_latest(&mut self) {
        for (index, report) in std::mem::take(&mut self.latest.types).into_iter().enumerate() {
            let finished = self.finished.remove(&index);
            let is_same = |previous: &PreviousReport| previous.report.path == report.path;
            let has_more_pairs =
                |previous: &PreviousReport| previous.report.pairs.len() > report.pairs.len();
            if !self.previous.iter().any(|previous| is_same(previous) && has_more_pairs(previous)) {
                self.previous.retain(|previous| !is_same(previous));
                self.previous.push(PreviousReport { report, finished, stale: false });
            }
        }
    }

    pub(super) fn invalidate(&mut self) {
        self.archive_latest();
        self.previous.iter_mut().for_each(|previous| previous.stale = true);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.latest.types.is_empty() && self.previous.is_empty()
    }

    pub(super) fn retain_types(&mut self, exists: impl Fn(&TypeReport) -> bool) {
        self.previous.retain(|previous| exists(&previous.report));
    }

    /// Returns the latest report of a type if it satisfies `has_content`, and otherwise the
    /// previous one.
    pub(super) fn select_report(
        &self,
        is_requested: impl Fn(&TypeReport) -> bool,
        has_content: impl Fn(&TypeReport) -> bool,
    ) -> Option<DisplayedReport<'_>> {
        let latest =
            self.latest.types.iter().position(&is_requested).map(|index| DisplayedReport {
                report: &self.latest.types[index],
                finished: self.finished.contains(&index),
                stale: false,
            });
        match self.previous.iter().find(|previous| is_requested(&previous.report)) {
            Some(PreviousReport { report, finished, stale })
                if latest.is_none_or(|it| !has_content(it.report)) =>
            {
                Some(DisplayedReport { report, finished: *finished, stale: *stale })
            }
            _ => latest,
        }
    }
}
