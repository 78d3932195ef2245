//! Invariants as hovers, hints and code actions.

use std::collections::BTreeMap;
use std::ops::Range;

use tower_lsp_server::ls_types::{CodeAction, InlayHint, TextEdit};

use super::Version;
use crate::render::markdown::{self, format_code_span};
use crate::render::shorten::truncate_conjunction;
use crate::server::view::View;

/// Returns a suffix that identifies `check`, if the script has more than one check.
fn describe_check(version: &Version, view: &View, check: usize) -> String {
    let checks = &version.script_outline().checks;
    let source_span = version.map_span(&checks[check].range).filter(|_| checks.len() > 1);
    let line = source_span.map(|source_span| view.text.get_position(source_span.start).line + 1);
    line.map(|line| format!(" (for the check on line {line})")).unwrap_or_default()
}

fn format_code_block(conjuncts: &[String]) -> String {
    markdown::format_code_block("rust", &conjuncts.join("\n&& "))
}

/// The hover of the predicate at `offset`.
pub(super) fn get_hover_text(
    version: &Version,
    view: &View,
    offset: usize,
) -> Option<(Range<usize>, String)> {
    let symbols = &version.outline.value.symbols;
    let old = version.outline.position_mapping.map_to_original(offset);
    let (name, declared) = (symbols.name_at(old)?, symbols.definition(old)?);
    let predicate =
        version.script_outline().predicates.iter().position(|it| it.name_range == declared)?;
    let sections = version.results.iter().enumerate().filter_map(|(check, result)| {
        let invariant = result.invariants.iter().find(|it| it.predicate == predicate)?;
        let (signature, origin) =
            (format_code_span(&invariant.signature), describe_check(version, view, check));
        Some(format!(
            "**Invariant** of {signature}{origin}, proved:\n{}",
            format_code_block(&invariant.conjuncts)
        ))
    });
    let text = sections.collect::<Vec<_>>().join("\n");
    (!text.is_empty()).then_some((version.map_span(&name)?, text))
}

pub(super) fn get_hints(
    version: &Version,
    view: &View,
    span: Range<usize>,
    stale: bool,
) -> Vec<InlayHint> {
    let (script_outline, requested) = (version.script_outline(), span.start..=span.end);
    // For each position, the last check that has an invariant for it takes precedence.
    let mut hints_by_offset = BTreeMap::new();
    for (check, result) in version.results.iter().enumerate() {
        let declarations = result.invariants.iter().filter_map(|invariant| {
            Some((
                &script_outline.predicates.get(invariant.predicate)?.range,
                &*invariant.conjuncts,
            ))
        });
        let annotations = result.annotations.iter().filter_map(|annotation| {
            Some((
                script_outline.commands.get(annotation.command)?,
                std::slice::from_ref(&annotation.text),
            ))
        });
        let heads = result.heads.iter().filter(|_| view.settings.hints.clause_heads);
        let heads = heads.filter_map(|head| {
            Some((script_outline.clauses.get(head.clause)?.head.as_ref()?, &*head.conjuncts))
        });
        hints_by_offset.extend(declarations.chain(annotations).chain(heads).filter_map(
            |(source_span, conjuncts)| {
                let offset = version
                    .outline
                    .position_mapping
                    .map_end_to_current(source_span)
                    .filter(|offset| requested.contains(offset))?;
                Some((offset, (check, conjuncts)))
            },
        ));
    }
    let hints = hints_by_offset.into_iter().map(|(offset, (check, conjuncts))| {
        // Move the hint past the closing parentheses that follow the head.
        let offset =
            offset + view.text.string[offset..].bytes().take_while(|&byte| byte == b')').count();
        let origin = describe_check(version, view, check);
        let label = truncate_conjunction(conjuncts, view.settings.hints.max_length) + &origin;
        view.create_hint(offset, label, format_code_block(conjuncts), stale)
    });
    hints.collect()
}

/// Returns the actions that insert the model as `define-fun`s, on a safe check or on a declaration.
pub(super) fn get_actions(
    version: &Version,
    view: &View,
    offset: usize,
) -> Option<Vec<CodeAction>> {
    let script_outline = version.script_outline();
    let on_declaration = script_outline.predicates.iter().any(|it| it.range.contains(&offset));
    let last_safe = || version.results.iter().rposition(|result| result.model.is_some());
    let check = version.find_check(offset).or_else(|| last_safe().filter(|_| on_declaration))?;
    let result = version.results.get(check).filter(|result| !result.invariants.is_empty())?;
    let model = result.model.as_ref()?;

    // A definition replaces the declaration, and is valid only for a single `check-sat`.
    let replacements = result.invariants.iter().map(|invariant| {
        let declaration =
            view.text.get_range(&script_outline.predicates[invariant.predicate].range);
        TextEdit::new(
            declaration,
            view.text.convert_line_endings(&model[invariant.definition.clone()]),
        )
    });
    let is_replaceable = matches!(&script_outline.checks[..], [only] if view.text.string[only.range.clone()].contains("check-sat"));
    let title = "Insert the invariants as `define-fun`s, in place of the declarations";
    let replace = is_replaceable.then(|| view.create_action(title.into(), replacements.collect()));

    let comment: String = model.split(['\r', '\n']).map(|line| format!("; {line}\n")).collect();
    let title = "Insert the invariants as `define-fun`s, in a comment";
    let insert =
        view.create_insertion(title.into(), script_outline.checks[check].range.start, &comment);
    Some(replace.into_iter().chain([insert]).collect())
}
