//! The data of the matrix view, whose schema is in `vscode-extension/src/protocol.ts`.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Analysis;
use crate::render::phrases::{describe_evidence, describe_verdict, list_law_results};
use crate::server::commands::SHOW_MATRIX;
use crate::server::view::{STALE_NOTE, View};
use analysis::learn::outline::TypeOutline;
use analysis::learn::report::Pair;

pub(super) fn create_view_data(
    analysis: &Analysis,
    view: &View,
    type_outline: &TypeOutline,
) -> Option<Value> {
    let displayed =
        analysis.get_displayed(view, type_outline, |report| !report.pairs.is_empty())?;
    let report = displayed.report;
    let index: HashMap<&String, usize> = report.methods.iter().zip(0..).collect();
    let methods = report.methods.iter().map(|name| {
        let definition = type_outline.methods.iter().find(|method| method.name == *name);
        let name_span = definition.and_then(|method| analysis.map_span(&method.name_range));
        json!({ "name": name, "location": name_span.map(|name| view.get_location(&name)) })
    });
    let pairs = report.pairs.iter().map(|pair| {
        let obligation =
            [view.uri.as_str(), &type_outline.path, &pair.first.method, &pair.second.method];
        let mut data = describe_result(pair);
        data["first"] = json!(index.get(&pair.first.method));
        data["second"] = json!(index.get(&pair.second.method));
        data["cases"] = pair.cases.iter().map(describe_result).collect();
        data["obligation"] = json!((pair.has_obligation && !displayed.stale).then_some(obligation));
        data
    });
    let laws = report.laws.iter().flat_map(list_law_results).map(|(title, result)| {
        json!({
            "title": title,
            "verdict": describe_verdict(result),
            "reason": result.reason,
            "witness": result.witness,
            "diagram": result.diagram,
        })
    });
    let note = if displayed.stale {
        Some(STALE_NOTE.into())
    } else if report.pairs.len() < report.pair_count() {
        Some(format!("{} of {} pairs so far.", report.pairs.len(), report.pair_count()))
    } else {
        report.problem.clone()
    };
    Some(json!({
        "instance": report.instance,
        "note": note,
        "methods": methods.collect::<Value>(),
        "pairs": pairs.collect::<Value>(),
        "laws": laws.collect::<Value>(),
        "skipped": report.skipped,
    }))
}

fn describe_result(pair: &Pair) -> Value {
    json!({
        "kind": pair.commutes(),
        "calls": format!("{} and {}", pair.first, pair.second),
        "condition": pair.condition,
        "evidence": describe_evidence(pair),
        "precondition": pair.precondition,
        "obstacle": pair.obstacle,
        "reason": pair.reason,
        "witness": pair.witness,
        "overflowWitness": pair.overflow_witness,
    })
}

/// Returns the target of a Markdown link that opens the matrix at the method or variant `label`, if
/// the client has that view.
pub(super) fn create_link(view: &View, type_outline: &TypeOutline, label: &str) -> Option<String> {
    view.client_features.supports_command(SHOW_MATRIX).then(|| {
        let arguments = json!([view.uri, type_outline.path, label.split("::").next()]).to_string();
        let query: String = arguments.bytes().map(|byte| format!("%{byte:02X}")).collect();
        format!("command:{SHOW_MATRIX}?{query}")
    })
}
