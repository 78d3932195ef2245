//! The lenses, hovers and code actions for laws, the variants of operation enums, and the conflict
//! function.

use std::ops::Range;

use tower_lsp_server::ls_types::{CodeAction, CodeLens, Hover};

use super::Analysis;
use super::actions::create_item_insertion;
use super::results::DisplayedReport;
use crate::render::code::{indent_lines, render_test};
use crate::render::conflicts::render_conflict_module;
use crate::render::method_hover::render_method_hover;
use crate::render::phrases::list_law_results;
use crate::server::commands::SHOW_MATRIX;
use crate::server::view::{View, add_stale_suffix};
use analysis::learn::outline::{TypeOutline, VariantOutline};
use analysis::learn::report::{Commutes, LawVerdict};

/// A variant in the document that has results.
struct LearnedVariant<'a> {
    span: Range<usize>,
    /// With its method: `apply::Put`.
    label: String,
    type_outline: &'a TypeOutline,
    displayed: DisplayedReport<'a>,
}

fn find_results<'a>(
    analysis: &'a Analysis,
    view: &View,
    variant: &VariantOutline,
) -> Option<LearnedVariant<'a>> {
    let path = format!("{}::{}", variant.enum_name, variant.name);
    analysis.types().iter().find_map(|type_outline| {
        let displayed =
            analysis.get_displayed(view, type_outline, |report| !report.pairs.is_empty())?;
        let cases = displayed.report.pairs.iter().flat_map(|pair| &pair.cases);
        let call = cases.flat_map(|case| [&case.first, &case.second]).find(|call| {
            call.variant.as_ref() == Some(&variant.name)
                && call.patterns.iter().any(|it| it.contains(&path))
        })?;
        let span = analysis.map_span(&variant.name_range)?;
        Some(LearnedVariant { span, label: call.label(), type_outline, displayed })
    })
}

pub(super) fn get_variant_hover(analysis: &Analysis, view: &View, offset: usize) -> Option<Hover> {
    let mut variants = analysis.outline.value.variants.iter();
    let variant = variants
        .find(|it| analysis.map_span(&it.name_range).is_some_and(|span| span.contains(&offset)))?;
    let LearnedVariant { span, label, type_outline, displayed } =
        find_results(analysis, view, variant)?;
    let link = super::matrix::create_link(view, type_outline, &label);
    Some(view.create_hover(
        &span,
        render_method_hover(displayed.report, &label, link.as_deref())?,
        displayed.stale,
    ))
}

/// One lens on each variant with results, and one on each type with laws.
pub(super) fn get_lenses(analysis: &Analysis, view: &View) -> Vec<CodeLens> {
    let create_lens = |offset, title, type_outline: &TypeOutline, is_stale| {
        view.create_lens(
            offset,
            add_stale_suffix(title, is_stale),
            SHOW_MATRIX,
            type_outline.path.clone().into(),
        )
    };
    let variants =
        analysis.outline.value.variants.iter().filter_map(|it| find_results(analysis, view, it));
    let on_variants = variants.map(|LearnedVariant { span, label, type_outline, displayed }| {
        let cases = displayed
            .report
            .list_cases()
            .filter(|it| it.first.label() == label || it.second.label() == label);
        let [always_count, conditional_count] = [Commutes::Always, Commutes::Conditionally]
            .map(|kind| cases.clone().filter(|case| case.commutes() == kind).count());
        let title =
            format!("commutes always with {always_count}, conditionally with {conditional_count}");
        create_lens(span.start, title, type_outline, displayed.stale)
    });
    let on_types = analysis.types().iter().filter_map(|type_outline| {
        let displayed =
            analysis.get_displayed(view, type_outline, |report| !report.laws.is_empty())?;
        let verdicts = displayed.report.laws.iter().map(|law| match law.result.verdict {
            LawVerdict::Holds => format!("{} holds ({})", law.law, law.result.evidence),
            LawVerdict::Refuted => format!("{} refuted", law.law),
            LawVerdict::Inconclusive => format!("{} inconclusive", law.law),
        });
        let title =
            Some(verdicts.collect::<Vec<_>>().join(", ")).filter(|title| !title.is_empty())?;
        Some(create_lens(
            analysis.map_span(&type_outline.name_range)?.start,
            title,
            type_outline,
            displayed.stale,
        ))
    });
    on_types.chain(on_variants).collect()
}

/// The insertions for the type whose name is on the line of `offset`.
pub(super) fn get_type_actions(
    analysis: &Analysis,
    view: &View,
    offset: usize,
) -> Option<Vec<CodeAction>> {
    let line = view.text.get_line(offset);
    let mut types = analysis.types().iter();
    let type_outline = types.find(|it| {
        analysis.map_span(&it.name_range).is_some_and(|name| line.contains(&name.start))
    })?;
    let report =
        analysis.get_displayed(view, type_outline, |_| false).filter(|it| !it.stale)?.report;
    let module = render_conflict_module(report).map(|items| {
        let code = format!("pub mod conflicts {{\n{}}}", indent_lines(&items, "    "));
        (format!("Insert a conflict function for `{}`", report.name), code)
    });
    let tests = report.laws.iter().flat_map(list_law_results).filter_map(|(title, result)| {
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let name = words.chain(["fails"]).collect::<Vec<_>>().join("_");
        Some((
            format!("Insert the witness against {title} as a test"),
            render_test(&name, "", result.witness.as_ref()?),
        ))
    });
    let insertions = module.into_iter().chain(tests);
    Some(
        insertions
            .filter_map(|(title, code)| {
                create_item_insertion(analysis, view, type_outline, title, &code)
            })
            .collect(),
    )
}
