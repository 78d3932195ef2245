//! Helpers over tree-sitter's syntax trees, which also exist for incomplete code.

use tree_sitter::{Node, Parser, Tree};

pub(super) fn parse(text: &str) -> Tree {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_rust::LANGUAGE.into())
        .expect("the grammar's ABI is supported");
    parser.parse(text, None).expect("parsing has no timeout")
}

pub(super) fn get_text<'t>(node: Node, text: &'t str) -> &'t str {
    text.get(node.byte_range()).unwrap_or_default()
}

pub(super) fn get_field_text<'t>(node: Node, field: &str, text: &'t str) -> &'t str {
    node.child_by_field_name(field).map_or("", |child| get_text(child, text))
}

/// Returns the path of the type at `node`, without references and generic arguments.
pub(super) fn get_type_path<'t>(mut node: Node, text: &'t str) -> Vec<&'t str> {
    while matches!(node.kind(), "reference_type" | "generic_type" | "generic_type_with_turbofish")
        && let Some(inner) = node.child_by_field_name("type")
    {
        node = inner;
    }
    let path = get_text(node, text);
    match node.kind().ends_with("identifier") && !path.is_empty() && !path.contains('<') {
        true => path.split("::").map(str::trim).collect(),
        false => Vec::new(),
    }
}

/// Visits the nodes in source order, each with its ancestors, without recursion. The children of
/// a node are visited if `visit` returns `true` for it.
pub(super) fn walk<'t>(root: Node<'t>, mut visit: impl FnMut(Node<'t>, &[Node<'t>]) -> bool) {
    let (mut cursor, mut ancestors) = (root.walk(), Vec::new());
    loop {
        let node = cursor.node();
        if visit(node, &ancestors) && cursor.goto_first_child() {
            ancestors.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            ancestors.pop();
        }
    }
}
