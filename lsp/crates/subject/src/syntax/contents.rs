//! The inside of an item, whatever its kind: a digest of its tokens, its names and its literals.

use std::hash::{DefaultHasher, Hash, Hasher};

use ra_ap_syntax::ast::{self, BinaryOp, LiteralKind};
use ra_ap_syntax::{
    AstNode, AstToken, NodeOrToken, SyntaxKind, SyntaxNode, SyntaxToken, TextSize, WalkEvent,
};
use rustc_hash::FxHashSet;

use super::{MAX_DEPTH, Number, get_text};

const MAX_TEXT_LENGTH: usize = 32;

#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    /// Comments and spacing do not change it.
    pub digest: u64,
    /// In order of first appearance.
    pub names: Vec<String>,
    /// Each with a flag that is set if the code may compare a value with it.
    pub numbers: Vec<(Number, bool)>,
    pub floats: Vec<f64>,
    pub texts: Vec<String>,
    /// The templates of `format!` and `write!`, with each placeholder reduced to `{}`.
    pub format_strings: Vec<String>,
    /// It contains an `impl` block.
    pub has_impl: bool,
    /// It contains a `static`, as the expansion of `thread_local!` does.
    pub has_static: bool,
}

impl Contents {
    pub(super) fn from_syntax(item: &SyntaxNode) -> Contents {
        let (mut contents, mut hasher) = (Contents::default(), DefaultHasher::new());
        let mut names = FxHashSet::default();
        // Literals before this offset belong to an expression that is already recorded or ignored.
        let mut resume_offset = TextSize::new(0);
        let mut events = item.preorder_with_tokens();
        while let Some(event) = events.next() {
            match event {
                WalkEvent::Enter(NodeOrToken::Node(node)) if is_documentation(&node) => {
                    events.skip_subtree();
                }
                WalkEvent::Enter(NodeOrToken::Node(node)) => {
                    contents.has_impl |= node.kind() == SyntaxKind::IMPL;
                    contents.has_static |= node.kind() == SyntaxKind::STATIC;
                    if node.text_range().start() >= resume_offset && contents.add_literals(&node) {
                        resume_offset = node.text_range().end();
                    }
                }
                WalkEvent::Enter(NodeOrToken::Token(token)) if !token.kind().is_trivia() => {
                    token.text().hash(&mut hasher);
                    if token.kind() == SyntaxKind::IDENT && !names.contains(token.text()) {
                        names.insert(token.text().to_string());
                        contents.names.push(token.text().into());
                    }
                }
                _ => {}
            }
        }
        contents.digest = hasher.finish();
        contents
    }

    pub(super) fn without_literals(self) -> Contents {
        let Contents { digest, names, has_impl, has_static, .. } = self;
        Contents { digest, names, has_impl, has_static, ..Contents::default() }
    }

    /// Returns `true` if the literals below `node` need no further inspection.
    fn add_literals(&mut self, node: &SyntaxNode) -> bool {
        if let Some(number) = ast::Pat::cast(node.clone()).as_ref().and_then(Number::from_pattern) {
            self.numbers.push((number, true));
            return true;
        }
        let Some(expression) = ast::Expr::cast(node.clone()) else {
            return node.kind() == SyntaxKind::ATTR;
        };
        match &expression {
            ast::Expr::CallExpr(call) => return get_callee_name(call.syntax()).contains("panic"),
            // The only macro that an expansion still calls with a string is `format_args!`.
            ast::Expr::MacroExpr(_) => {
                let mut tokens = node.descendants_with_tokens().filter_map(NodeOrToken::into_token);
                let template = tokens.find_map(ast::String::cast);
                if let Some(Ok(template)) = template.as_ref().map(ast::String::value) {
                    self.add_template(&template);
                }
                return true;
            }
            ast::Expr::Literal(literal) => match literal.kind() {
                LiteralKind::FloatNumber(number) => {
                    self.floats.extend(number.value_string().parse::<f64>());
                }
                LiteralKind::Byte(byte) if let Ok(byte) = byte.value() => {
                    self.numbers.push((Number::Literal(byte.into()).with_type("u8"), true));
                }
                LiteralKind::Char(text) if let Ok(text) = text.value() => {
                    self.add_text(&text.to_string());
                }
                LiteralKind::String(text) => self.add_text(&text.value().unwrap_or_default()),
                LiteralKind::ByteString(bytes) => {
                    self.add_text(
                        str::from_utf8(&bytes.value().unwrap_or_default()).unwrap_or_default(),
                    );
                }
                LiteralKind::IntNumber(_) if is_step_size(&literal.token(), node) => return true,
                _ => {}
            },
            _ => {}
        }
        let Some(number) = Number::from_expression(&expression, MAX_DEPTH - 8) else {
            return false;
        };
        let is_size =
            node.parent().filter(|it| it.kind() == SyntaxKind::BIN_EXPR).is_some_and(|it| {
                it.children().any(|operand| matches!(&*get_callee_name(&operand), "len" | "count"))
            });
        self.numbers
            .push((number.with_type(if is_size { "usize" } else { "" }), is_compared(node)));
        true
    }

    fn add_text(&mut self, text: &str) {
        let is_message = text.split_whitespace().count() > 2;
        if !text.is_empty() && text.len() <= MAX_TEXT_LENGTH && !is_message {
            self.texts.push(text.into());
        }
    }

    fn add_template(&mut self, template: &str) {
        let (mut reduced, mut rest) = (String::new(), template);
        while let Some((literal, tail)) = rest.split_once('{') {
            reduced += literal;
            (rest, reduced) = match tail.strip_prefix('{') {
                Some(tail) => (tail, reduced + "{{"),
                None => (tail.split_once('}').map_or("", |(_, tail)| tail), reduced + "{}"),
            };
        }
        reduced += rest;
        if !reduced.contains("{}") {
            self.add_text(&reduced);
        } else if reduced != "{}" && reduced.len() <= MAX_TEXT_LENGTH {
            self.format_strings.push(reduced);
        }
    }
}

fn is_documentation(node: &SyntaxNode) -> bool {
    let meta = || node.first_child().and_then(ast::KeyValueMeta::cast)?.path();
    node.kind() == SyntaxKind::DOC_COMMENT
        || (node.kind() == SyntaxKind::ATTR && meta().is_some_and(|it| it.syntax().text() == "doc"))
}

/// Returns the path or method name that `node` calls, or an empty string if `node` is no call.
fn get_callee_name(node: &SyntaxNode) -> String {
    let name = match ast::Expr::cast(node.clone()) {
        Some(ast::Expr::MethodCallExpr(call)) => call.name_ref().as_ref().map(get_text),
        Some(ast::Expr::CallExpr(call)) if let Some(ast::Expr::PathExpr(path)) = call.expr() => {
            Some(get_text(&path))
        }
        _ => None,
    };
    name.unwrap_or_default()
}

fn get_operator(node: &SyntaxNode) -> Option<BinaryOp> {
    ast::BinExpr::cast(node.clone())?.op_kind()
}

/// Returns `true` for the 1 or 2 of ordinary arithmetic.
fn is_step_size(literal: &SyntaxToken, node: &SyntaxNode) -> bool {
    use ast::ArithOp::{Add, Div, Mul, Shl, Shr, Sub};
    let is_step = |parent: SyntaxNode| match get_operator(&parent) {
        Some(BinaryOp::ArithOp(Add | Sub | Mul | Div | Shl | Shr)) => true,
        Some(BinaryOp::Assignment { op }) => op.is_some(),
        _ => parent.kind() == SyntaxKind::ARG_LIST,
    };
    matches!(literal.text(), "1" | "2") && node.parent().is_some_and(is_step)
}

/// Returns `true` if the number at `node` is compared with a value, or stored for a comparison.
fn is_compared(node: &SyntaxNode) -> bool {
    use ast::ArithOp::{Add, Sub};
    let is_sum = |node: &SyntaxNode| {
        matches!(get_operator(node), Some(BinaryOp::ArithOp(Add | Sub)))
            || node.kind() == SyntaxKind::PAREN_EXPR
    };
    let mut ancestors = node.ancestors().skip(1).take(MAX_DEPTH).skip_while(is_sum);
    let (Some(parent), Some(outer)) = (ancestors.next(), ancestors.next()) else { return false };
    match parent.kind() {
        SyntaxKind::BIN_EXPR => matches!(get_operator(&parent), Some(BinaryOp::CmpOp(_))),
        SyntaxKind::ARG_LIST => {
            let callee = get_callee_name(&outer);
            ["min", "max", "clamp", "Some", "new"].iter().any(|name| callee.ends_with(name))
        }
        // `assert_eq!(a, b)` expands to `match (&a, &b)`.
        SyntaxKind::REF_EXPR => outer.kind() == SyntaxKind::TUPLE_EXPR,
        kind => matches!(kind, SyntaxKind::RANGE_EXPR | SyntaxKind::RECORD_EXPR_FIELD),
    }
}
