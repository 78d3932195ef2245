//! Traces compile errors to the operations that caused them, and takes those out of use.

use std::path::{Path, PathBuf};

use commute::Role;
use serde::{Deserialize, Serialize};

use super::glue;
use crate::Error;
use crate::compiler::{Compilation, Diagnostic, get_primary_spans};
use crate::source::Crate;
use crate::table::Subject;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct GlueError {
    subject_index: usize,
    /// The line in the subject's glue module, from 1.
    line: usize,
    message: String,
}

impl GlueError {
    /// Returns `None` if the error concerns the subject as a whole.
    fn get_operation_index(&self, subject: &Subject) -> Option<usize> {
        self.line.checked_sub(glue::FIRST_LINE).filter(|&index| index < subject.operations.len())
    }
}

/// Returns one error per line of glue, in order. An error elsewhere is the user's, and is returned as such.
pub(super) fn find_glue_errors(
    compilation: &Compilation,
    errors: &[Diagnostic],
    glue_paths: &[PathBuf],
) -> Result<Vec<GlueError>, Error> {
    let mut glue_errors = Vec::new();
    for (index, error) in errors.iter().enumerate().filter(|(_, error)| !error.spans.is_empty()) {
        // An error inside a generic function names the call that led to it in a note.
        let mut spans =
            get_primary_spans(error).chain(error.children.iter().flat_map(get_primary_spans));
        let glue_error = spans.find_map(|span| {
            let subject_index =
                glue_paths.iter().position(|path| path == Path::new(&span.file_name))?;
            Some(GlueError { subject_index, line: span.line_start, message: error.message.clone() })
        });
        glue_errors.push(glue_error.ok_or_else(|| compilation.describe_errors(&errors[index..]))?);
    }
    if glue_errors.is_empty() {
        return Err(compilation.describe_errors(errors));
    }
    glue_errors.sort_by_key(|error| (error.subject_index, error.line));
    glue_errors.dedup_by_key(|error| (error.subject_index, error.line));
    Ok(glue_errors)
}

/// Rejects the operations that `errors` concern, or moves on to another instance of a generic type.
pub(super) fn repair_subjects(krate: &Crate, subjects: &mut [Subject], errors: &[GlueError]) {
    for group in errors.chunk_by(|left, right| left.subject_index == right.subject_index) {
        let subject = &mut subjects[group[0].subject_index];
        let is_method = |index: usize| subject.operations[index].role == Role::Method;
        let method_count = (0..subject.operations.len()).filter(|&index| is_method(index)).count();
        let unmet_bounds = group.iter().filter(|error| {
            error.get_operation_index(subject).is_some_and(is_method)
                && error.message.contains("trait bound")
        });
        let unmet_bounds: Vec<&GlueError> = unmet_bounds.collect();
        if 2 * unmet_bounds.len() > method_count
            && let Some(next) = subject.create_next_instance(krate, &unmet_bounds[0].message)
        {
            *subject = next;
            continue;
        }
        for error in group {
            match error.get_operation_index(subject) {
                Some(index) => subject.reject(index, &error.message),
                None => subject.abandon(&error.message),
            }
        }
        if let Some(next) =
            subject.problem().and_then(|_| subject.create_next_instance(krate, &group[0].message))
        {
            *subject = next;
        }
    }
}

/// Removes the operations that `errors` concern, and keeps every other one as it is.
pub(super) fn disable_operations(subjects: &mut [Subject], errors: &[GlueError]) {
    for error in errors {
        let subject = &mut subjects[error.subject_index];
        match error.get_operation_index(subject) {
            Some(index) => subject.operations[index].role = Role::Unused,
            None => subject.abandon(&error.message),
        }
    }
}
