//! Converts the events of one script into messages for the terminal, and collects its results.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::ops::Range;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use smtlib::syntax::excerpt;

use crate::cli::Status;
use crate::render::shorten::truncate_conjunction;
use analysis::check::report::{CheckResult, Step, Verdict};
use analysis::check::{Backend, Event, Outline, Warning};
use analysis::job::Stop;

/// The number of steps printed from each end of a trace, and the number of invariants printed.
const MAX_ROW_COUNT: usize = 25;
const MAX_ROW_LENGTH: usize = 400;
/// The number of bytes on each side of an error's start that its snippet can show.
const SNIPPET_RADIUS: usize = 300;

pub(super) struct Console {
    path: PathBuf,
    text: String,
    /// Whether invariants and traces are printed.
    shows_certificates: bool,
    line_ends: Vec<usize>,
    outline: Option<Outline>,
    reported_warnings: HashSet<Warning>,
    pub results: Vec<CheckResult>,
}

impl Console {
    pub(super) fn new(path: PathBuf, text: String, shows_certificates: bool) -> Self {
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let (outline, reported_warnings, results) = Default::default();
        Console { path, text, shows_certificates, line_ends, outline, reported_warnings, results }
    }

    /// Records `event`, and returns the message for standard error.
    pub(super) fn record_event(&mut self, event: Event) -> String {
        match event {
            Event::Outline(outline) => {
                let errors = outline.errors.iter();
                let mut message: String =
                    errors.map(|it| self.format_error(&it.range, &it.message)).collect();
                if message.is_empty() && outline.checks.is_empty() {
                    message = format!(
                        "{}: note: there is no `check-sat` or `query`\n",
                        self.path.display()
                    );
                }
                self.outline = Some(outline);
                message
            }
            Event::Printed(_) => String::new(),
            Event::Checked(mut result) => {
                for step in result.trace.iter_mut().flatten() {
                    let clause = self.outline.as_ref().map(|outline| &outline.clauses[step.clause]);
                    step.line = clause.map(|clause| self.get_line(clause.range.start));
                }
                let message = self.describe_result(&result);
                self.results.push(*result);
                message
            }
            Event::Warnings { check, warnings } => self.record_warnings(check, warnings),
        }
    }

    fn record_warnings(&mut self, check: usize, mut warnings: Vec<Warning>) -> String {
        let (mut message, mut count) = (String::new(), 0);
        for warning in &mut warnings {
            let offset = self.outline.as_ref().map_or(0, |it| it.commands[warning.command].start);
            warning.line = Some(self.get_line(offset));
            if self.reported_warnings.insert(warning.clone()) {
                count += 1;
                if count <= MAX_ROW_COUNT {
                    _ = writeln!(
                        message,
                        "{}: warning: {}",
                        self.format_location(offset),
                        truncate_row(&warning.message)
                    );
                }
            }
        }
        if let Some(omitted_count @ 1..) = count.checked_sub(MAX_ROW_COUNT) {
            _ = writeln!(message, "  … and {omitted_count} more warnings, which --json prints");
        }
        self.results[check].warnings = warnings;
        message
    }

    /// Returns an unknown result for each check that has none after the job was terminated.
    pub(super) fn create_missing_results(&self, backend: Backend, stop: &Stop) -> Vec<Event> {
        let check_count = self.outline.as_ref().map_or(1, |outline| outline.checks.len());
        let result = Event::Checked(Box::new(CheckResult::unknown(backend, stop)));
        let create_events = |_| [Event::Printed("unknown\n".into()), result.clone()];
        (self.results.len()..check_count).flat_map(create_events).collect()
    }

    pub(super) fn get_status(&self) -> Status {
        let has_verdict = |verdict| self.results.iter().any(|result| result.verdict == verdict);
        match &self.outline {
            Some(outline) if !outline.errors.is_empty() => Status::BadInput,
            _ if has_verdict(Verdict::Unsafe) => Status::Refuted,
            _ if has_verdict(Verdict::Unknown) => Status::Unknown,
            _ => Status::Done,
        }
    }

    fn get_line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn format_location(&self, offset: usize) -> String {
        files::SourceLocation::from_offset(&self.path, &self.text, offset).to_string()
    }

    /// Formats `path:line:column: error: message`, followed by the first line of `range`.
    fn format_error(&self, range: &Range<usize>, message: &str) -> String {
        let (text, line) = (&self.text, self.get_line(range.start));
        let line_start = line.checked_sub(2).map_or(0, |previous| self.line_ends[previous] + 1);
        let line_end = self.line_ends.get(line - 1).copied().unwrap_or(text.len());
        let start =
            text.floor_char_boundary(line_start.max(range.start.saturating_sub(SNIPPET_RADIUS)));
        let end = text.floor_char_boundary(line_end.min(range.start + SNIPPET_RADIUS));
        let source = text[start..end].trim_end_matches('\r');
        let [span_start, span_end] =
            [range.start, range.end].map(|it| (it - start).min(source.len()));
        let annotation = AnnotationKind::Primary.span(span_start..span_end);
        let snippet = Snippet::source(source).line_start(line).annotation(annotation);
        let snippet = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        format!("{}: error: {message}\n{snippet}\n", self.format_location(range.start))
    }

    fn describe_result(&self, result: &CheckResult) -> String {
        let check = self.outline.as_ref().map(|it| (it, &it.checks[self.results.len()]));
        match (check, &result.reason, &result.trace) {
            (_, Some(_), _) if self.results.last().is_some_and(|it| it.reason == result.reason) => {
                String::new()
            }
            (_, Some(reason), _) => {
                let offset = check.map_or(0, |(_, check)| {
                    check.not_horn.as_ref().map_or(&check.range, |cause| &cause.range).start
                });
                format!("{}: unknown: {reason}\n", self.format_location(offset))
            }
            _ if !self.shows_certificates => String::new(),
            (Some((outline, _)), _, Some(trace)) => {
                let offset =
                    trace.last().map_or(0, |step| outline.clauses[step.clause].range.start);
                let (location, table) = (self.format_location(offset), format_trace_table(trace));
                format!("{location}: unsafe: this clause is violated\n{table}")
            }
            (Some((_, check)), ..) if result.verdict == Verdict::Safe => {
                let mut output = format!("{}: safe\n", self.format_location(check.range.start));
                for invariant in result.invariants.iter().take(MAX_ROW_COUNT) {
                    let formula = truncate_conjunction(&invariant.conjuncts, MAX_ROW_LENGTH);
                    _ = writeln!(output, "  {}: {formula}", truncate_row(&invariant.signature));
                }
                if let Some(omitted_count @ 1..) =
                    result.invariants.len().checked_sub(MAX_ROW_COUNT)
                {
                    _ = writeln!(
                        output,
                        "  … and {omitted_count} more, which (get-model) and --json print"
                    );
                }
                output
            }
            _ => String::new(),
        }
    }
}

fn truncate_row(text: &str) -> String {
    truncate_conjunction(&[text.to_owned()], MAX_ROW_LENGTH)
}

fn format_trace_table(trace: &[Step]) -> String {
    let hidden = MAX_ROW_COUNT..trace.len().saturating_sub(MAX_ROW_COUNT);
    let mut rows = vec![["step", "line", "clause", "from", "derives"].map(str::to_owned)];
    for (index, step) in trace.iter().enumerate() {
        if !hidden.contains(&index) || hidden.len() == 1 {
            let premises =
                Vec::from_iter(step.premises.iter().map(|premise| (premise + 1).to_string()))
                    .join(", ");
            let (line, label) =
                (step.line.unwrap_or(0).to_string(), step.label.as_deref().map(excerpt));
            rows.push([
                (index + 1).to_string(),
                line,
                label.unwrap_or_default(),
                excerpt(&premises),
                truncate_row(&step.to_string()),
            ]);
        } else if index == hidden.start {
            rows.push(
                ["…", "", "", "", &format!("{} more steps, which --json prints", hidden.len())]
                    .map(str::to_owned),
            );
        }
    }
    let [step, line, clause, from] = [0, 1, 2, 3]
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let has_labels = trace.iter().any(|step| step.label.is_some());
    let mut output = String::new();
    for [a, b, c, d, derives] in rows {
        let label = if has_labels { format!("{c:clause$}  ") } else { String::new() };
        _ = writeln!(output, "  {a:>step$}  {b:>line$}  {label}{d:from$}  {derives}");
    }
    output
}
