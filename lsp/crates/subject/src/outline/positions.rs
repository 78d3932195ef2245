//! The positions of declarations and doc lines in one file.
//!
//! The scan follows keyword tokens, so it also finds declarations in the arguments of a macro. It
//! decides nothing about which of them the compiler keeps.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::tree::{get_text, get_type_path, parse, walk};
use crate::syntax::claims::{Claim, read_claims, strip_doc_markers};

/// Declarations inside more inline modules than this are attributed to the module at this depth.
const MAX_MODULE_DEPTH: usize = 48;

#[derive(Debug, Default)]
pub(crate) struct Positions {
    /// In source order.
    pub declarations: Vec<Declaration>,
    /// Of the tokens and the claims. Other comments and spacing do not change it.
    pub digest: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum DeclarationKind {
    /// A struct or an enum.
    Data,
    /// A `type` item or a renaming import, with the name that it stands for.
    Alias(String),
    /// A module with a body.
    Module,
    /// An `impl` block, with the name of its trait. It is named after its type.
    Impl(Option<String>),
    Function {
        has_receiver: bool,
    },
    /// Doc lines that belong to none of the above.
    Other,
}

#[derive(Debug)]
pub(crate) struct Declaration {
    pub kind: DeclarationKind,
    pub name: String,
    pub name_range: Range<usize>,
    /// Without attributes and docs.
    pub range: Range<usize>,
    /// The names of the inline modules around it.
    pub modules: Vec<String>,
    /// The index of the innermost `impl` block or function around it.
    pub parent_index: Option<usize>,
    /// It is under `#[cfg(test)]` or `#[test]`.
    pub is_test: bool,
    /// Without comment markers.
    pub doc_lines: Vec<String>,
    pub doc_ranges: Vec<Range<usize>>,
}

impl Declaration {
    pub(crate) fn read_claims(&self) -> Vec<Claim> {
        read_claims(&self.name, &self.doc_lines)
    }
}

impl Positions {
    pub(crate) fn from_text(text: &str) -> Positions {
        Positions::from_tree(&parse(text), text)
    }

    pub(super) fn from_tree(tree: &Tree, text: &str) -> Positions {
        let mut scanner = Scanner { text, ..Scanner::default() };
        walk(tree.root_node(), |node, ancestors| scanner.visit(node, ancestors.last().copied()));
        scanner.flush_docs(text.len());
        let Scanner { declarations, mut hasher, .. } = scanner;
        for declaration in &declarations {
            for claim in declaration.read_claims() {
                (&declaration.name, claim.variant, claim.other, claim.condition).hash(&mut hasher);
            }
        }
        Positions { declarations, digest: hasher.finish() }
    }
}

#[derive(Default)]
struct Scanner<'t> {
    text: &'t str,
    declarations: Vec<Declaration>,
    hasher: DefaultHasher,
    /// The indices of the declarations around the current token, outermost first.
    enclosing: Vec<usize>,
    doc_ranges: Vec<Range<usize>>,
    has_test_attribute: bool,
}

impl Scanner<'_> {
    fn visit(&mut self, node: Node, parent: Option<Node>) -> bool {
        let (kind, token) = (node.kind(), get_text(node, self.text));
        let is_attribute =
            kind == "attribute_item" || (kind == "token_tree" && token.starts_with('['));
        if is_attribute {
            let attribute = token.trim_start_matches('#');
            self.has_test_attribute |= matches!(attribute, "[cfg(test)]" | "[test]");
        }
        let is_doc_attribute = kind == "attribute_item"
            && token.split_once('"').is_some_and(|(head, _)| head.replace(' ', "") == "#[doc=");
        if kind.ends_with("_comment") || is_doc_attribute {
            if is_doc_attribute || is_doc_comment(token) {
                self.add_doc_lines(node.start_byte(), token);
            }
            return false;
        }
        if node.child_count() > 0 && !kind.ends_with("string_literal") {
            return true;
        }
        token.lines().for_each(|line| line.hash(&mut self.hasher));
        match token {
            "{" | "}" | ";" => self.flush_docs(node.start_byte()),
            "struct" | "enum" | "mod" | "fn" | "impl" | "type" | "as" => {
                _ = parent.and_then(|parent| self.add_declaration(node, parent));
            }
            _ => {}
        }
        false
    }

    fn add_doc_lines(&mut self, mut offset: usize, comment: &str) {
        for line in comment.split_inclusive('\n') {
            let start = offset + line.len() - line.trim_start().len();
            self.doc_ranges.push(start..start + line.trim().len());
            offset += line.len();
        }
    }

    /// Records doc lines that no declaration has taken.
    fn flush_docs(&mut self, offset: usize) {
        if !self.doc_ranges.is_empty() {
            self.push(DeclarationKind::Other, "", offset..offset, offset..offset);
        }
        self.has_test_attribute = false;
    }

    fn add_declaration(&mut self, keyword: Node, parent: Node) -> Option<()> {
        let text = self.text;
        let get_last_name =
            |field| Some(*get_type_path(parent.child_by_field_name(field)?, text).last()?);
        if parent.kind() == "impl_item" {
            let name = get_last_name("type").unwrap_or_default();
            let parameters = parent.child_by_field_name("type_parameters");
            let is_blanket = parameters.is_some_and(|list| {
                list.named_children(&mut list.walk())
                    .filter_map(|parameter| parameter.child_by_field_name("name"))
                    .any(|parameter| get_text(parameter, text) == name)
            });
            let kind = DeclarationKind::Impl(get_last_name("trait").map(String::from));
            let name_range = parent.child_by_field_name("type")?.byte_range();
            self.push(kind, if is_blanket { "" } else { name }, name_range, parent.byte_range());
            return Some(());
        }
        let keyword_text = get_text(keyword, text);
        if keyword_text == "as" && parent.kind() != "use_as_clause" {
            return None;
        }
        let name = keyword.next_sibling().filter(|name| name.kind().ends_with("identifier"))?;
        let mut following = std::iter::successors(name.next_sibling(), Node::next_sibling).take(64);
        let kind = match keyword_text {
            "struct" | "enum" => DeclarationKind::Data,
            "mod" if get_text(name.next_sibling()?, text).starts_with('{') => {
                DeclarationKind::Module
            }
            "type" => DeclarationKind::Alias(get_last_name("type")?.into()),
            "as" => DeclarationKind::Alias(get_last_name("path")?.into()),
            "fn" => {
                let parameters = following.find(|it| get_text(*it, text).starts_with('('))?;
                let first = get_text(parameters, text).split([',', ':']).next()?;
                let mut words = first.split(|it: char| !it.is_alphanumeric() && it != '_');
                DeclarationKind::Function { has_receiver: words.any(|word| word == "self") }
            }
            _ => return None,
        };
        let range = match parent.kind().starts_with("token_") || parent.is_error() {
            true => {
                let is_modifier = |token: &Node| {
                    let token = get_text(*token, text);
                    matches!(token, "pub" | "const" | "async" | "unsafe" | "(crate)" | "(super)")
                };
                let earlier = std::iter::successors(keyword.prev_sibling(), Node::prev_sibling);
                let first = earlier.take_while(is_modifier).last().unwrap_or(keyword);
                let last = following.find(|it| get_text(*it, text).starts_with([';', '{']));
                first.start_byte()..last.unwrap_or(name).end_byte()
            }
            false => parent.byte_range(),
        };
        self.push(kind, get_text(name, text), name.byte_range(), range);
        Some(())
    }

    fn push(
        &mut self,
        kind: DeclarationKind,
        name: &str,
        name_range: Range<usize>,
        range: Range<usize>,
    ) {
        let declarations = &self.declarations;
        while self.enclosing.pop_if(|index| declarations[*index].range.end <= range.start).is_some()
        {
        }
        let outer_index = self.enclosing.last().copied();
        let outer = outer_index.map(|index| &declarations[index]);
        let outer_module = outer.filter(|outer| outer.kind == DeclarationKind::Module);
        let mut modules = outer.map(|outer| outer.modules.clone()).unwrap_or_default();
        modules.extend(outer_module.map(|module| module.name.clone()));
        modules.truncate(MAX_MODULE_DEPTH);
        let doc_ranges = std::mem::take(&mut self.doc_ranges);
        let declaration = Declaration {
            kind,
            name: name.into(),
            name_range,
            range,
            modules,
            parent_index: outer_index.filter(|_| outer_module.is_none()),
            is_test: self.has_test_attribute || outer.is_some_and(|outer| outer.is_test),
            doc_lines: doc_ranges
                .iter()
                .map(|it| strip_doc_markers(&self.text[it.clone()]))
                .collect(),
            doc_ranges,
        };
        self.enclosing.push(self.declarations.len());
        self.declarations.push(declaration);
    }
}

fn is_doc_comment(comment: &str) -> bool {
    (comment.starts_with("///") && !comment.starts_with("////"))
        || (comment.starts_with("/**") && !comment[3..].starts_with(['*', '/']))
}
