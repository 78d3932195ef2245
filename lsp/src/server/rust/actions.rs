//! Code actions that turn a method's results into claims, functions and tests.

use super::presentation::create_claim_diagnostic;
use analysis::learn::report::ClaimVerdict;
use serde_json::json;
use tower_lsp_server::ls_types::{
    CodeAction, CodeActionKind, Command, Location, Position, Range, TextEdit,
};

use super::Analysis;
use crate::render::code::{indent_lines, render_condition_function, render_witness_test};
use crate::server::commands::{OPEN_OBLIGATION, RELEARN, REVEAL_LOCATION};
use crate::server::view::View;
use analysis::learn::outline::TypeOutline;

/// The actions for the method whose name is on the line of `offset`.
pub(super) fn get_method_actions(
    analysis: &Analysis,
    view: &View,
    offset: usize,
) -> Option<Vec<CodeAction>> {
    let line = view.text.get_line(offset);
    let methods = analysis
        .types()
        .iter()
        .flat_map(|type_outline| type_outline.methods.iter().map(move |it| (type_outline, it)));
    let on_line = methods.filter_map(|(type_outline, method)| {
        let name =
            analysis.map_span(&method.name_range).filter(|name| line.contains(&name.start))?;
        Some((name.start.abs_diff(offset), type_outline, method))
    });
    let (_, type_outline, method) = on_line.min_by_key(|(distance, ..)| *distance)?;
    let displayed = analysis
        .get_report_for_method(view, type_outline, &method.name)
        .filter(|displayed| !displayed.stale)?;

    let text = view.text.string.as_str();
    let start = analysis.map_span(&(method.start..method.start))?.start;
    let indent = get_indentation(view, start);
    let is_claimed = |claim: &str| {
        let mut lines = method.claims.iter().filter_map(|line| analysis.map_span(line));
        lines.any(|line| text[line].trim() == claim)
    };
    let item =
        |title, code: String| create_item_insertion(analysis, view, type_outline, title, &code);

    let [mut claims, mut functions, mut tests, mut proofs]: [Vec<_>; 4] = Default::default();
    for pair in displayed.report.list_cases() {
        let Some((this_call, other)) = pair.get_calls_from(&method.name) else { continue };
        let (claim, this_call, other) = (&this_call.claim, this_call.label(), other.label());
        claims.extend(claim.as_deref().filter(|claim| !is_claimed(claim)).map(|claim| {
            let title = format!("Claim when `{this_call}` commutes with `{other}`");
            view.create_insertion(title, start, &format!("{claim}\n{indent}"))
        }));
        let title = format!("Insert the condition for `{this_call}` and `{other}` as a function");
        functions.extend(render_condition_function(pair).and_then(|code| item(title, code)));
        let title = format!("Insert the witness for `{this_call}` and `{other}` as a test");
        tests.extend(render_witness_test(pair).and_then(|code| item(title, code)));
    }
    for pair in &displayed.report.pairs {
        let Some((this_call, other)) = pair.get_calls_from(&method.name) else { continue };
        let title = format!(
            "Open the proof obligation for `{this_call}` and `{other}`",
            this_call = this_call.method,
            other = other.method
        );
        let names = [&*type_outline.path, &pair.first.method, &pair.second.method];
        proofs.extend(
            pair.has_obligation.then(|| view.create_command(title, OPEN_OBLIGATION, &names)),
        );
    }
    Some([claims, functions, tests, proofs].into_iter().flatten().collect())
}

/// Returns the action equivalent to a type's lens, for clients without code lenses.
pub(super) fn get_learn_action(
    analysis: &Analysis,
    view: &View,
    offset: usize,
) -> Option<CodeAction> {
    let line = view.text.get_line(offset);
    let is_on_line = |type_outline: &&TypeOutline| {
        analysis.map_span(&type_outline.name_range).is_some_and(|name| line.contains(&name.start))
    };
    let type_outline = analysis.types().iter().find(is_on_line)?;
    Some(view.create_command(
        analysis.get_learn_action_title(type_outline).into(),
        RELEARN,
        &[&type_outline.path],
    ))
}

/// Returns quick fixes for the refuted claim on the line of `offset`: replace it with the learned
/// condition, or remove it.
pub(super) fn get_claim_fixes(analysis: &Analysis, view: &View, offset: usize) -> Vec<CodeAction> {
    let (mut fixes, line) = (Vec::new(), view.text.get_position(offset).line);
    for type_outline in analysis.types() {
        let displayed =
            analysis.get_displayed(view, type_outline, |report| !report.claims.is_empty());
        let Some(report) = displayed.filter(|it| !it.stale).map(|it| it.report) else { continue };
        for claim in
            report.claims.iter().filter(|it| matches!(it.verdict, ClaimVerdict::Refuted { .. }))
        {
            let diagnostic = create_claim_diagnostic(analysis, view, type_outline, claim);
            let Some(diagnostic) = diagnostic.filter(|it| it.range.start.line == line) else {
                continue;
            };
            // Only a `///` line that holds nothing but the claim can be replaced as a whole.
            let source = view.text.string[view.text.get_line(offset)].trim();
            if !source.starts_with("///")
                || !source.trim_end_matches('.').ends_with('`')
                || source.contains(". ")
            {
                continue;
            }
            let learned_claim = report.list_cases().find_map(|case| {
                let (own, other) = case.get_calls_from(&claim.method)?;
                own.claim
                    .clone()
                    .filter(|_| own.variant == claim.variant && other.label() == claim.other)
            });
            let title = "Replace the claim with the learned condition";
            fixes.extend(learned_claim.map(|text| CodeAction {
                is_preferred: Some(true),
                ..view.create_quick_fix(
                    title.into(),
                    &diagnostic,
                    TextEdit::new(diagnostic.range, text),
                )
            }));
            let whole_line = Range::new(Position::new(line, 0), Position::new(line + 1, 0));
            fixes.push(view.create_quick_fix(
                "Remove the claim".into(),
                &diagnostic,
                TextEdit::new(whole_line, String::new()),
            ));
        }
    }
    fixes
}

/// Returns the action that inserts the function or module `code` into the module of the type and
/// reveals it. Returns `None` if the file already has an item of that name.
pub(super) fn create_item_insertion(
    analysis: &Analysis,
    view: &View,
    type_outline: &TypeOutline,
    title: String,
    code: &str,
) -> Option<CodeAction> {
    let (offset, indent) = find_item_insertion_point(analysis, view, type_outline)?;
    let header =
        code.lines().find(|line| line.starts_with("fn ") || line.starts_with("pub mod "))?;
    if view.text.string.contains(header.split_inclusive(['(', '{']).next()?) {
        return None;
    }
    let first_line = view.text.get_position(offset).line + 2;
    let last_line = first_line + code.lines().count() as u32 - 1;
    let range = Range::new(Position::new(first_line, 0), Position::new(last_line, 0));
    let arguments = vec![json!(Location::new(view.uri.clone(), range))];
    let reveal = Command::new("Reveal".into(), REVEAL_LOCATION.into(), Some(arguments));
    Some(CodeAction {
        kind: Some(CodeActionKind::REFACTOR_EXTRACT),
        command: view.client_features.supports_command(REVEAL_LOCATION).then_some(reveal),
        ..view.create_insertion(
            title,
            offset,
            &format!("\n\n{}", indent_lines(code, indent).trim_end()),
        )
    })
}

/// Returns the offset and indentation for new items: the end of the file for a top-level type, and
/// otherwise the end of the type.
fn find_item_insertion_point<'a>(
    analysis: &Analysis,
    view: &'a View,
    type_outline: &TypeOutline,
) -> Option<(usize, &'a str)> {
    let item = analysis.map_span(&(type_outline.start..type_outline.end))?;
    Some(if view.text.get_line(item.start).start == item.start {
        (view.text.string.trim_end().len(), "")
    } else {
        (item.end, get_indentation(view, item.start))
    })
}

fn get_indentation<'a>(view: &'a View, offset: usize) -> &'a str {
    let line = &view.text.string[view.text.get_line(offset)];
    &line[..line.len() - line.trim_start().len()]
}
