//! The items of a crate's expansion, as plain data.
//!
//! The input is the text that `rustc -Zunpretty=expanded` prints, so `cfg`, `include!`, macros and
//! derives are already resolved. rust-analyzer's parser reads it, and no tree outlives [`read`].
//! Every byte range is a range of that text; `outline` finds positions in the user's files.

pub(crate) mod claims;
mod contents;
mod imports;
mod items;
mod law_claims;
mod number;
mod types;

pub(crate) use claims::Claim;
pub(crate) use contents::Contents;
pub(crate) use imports::Import;
pub(crate) use items::{Function, Item, Kind, Receiver, Variant, Visibility, read};
pub use law_claims::ClaimedLaw;
pub(crate) use number::Number;
pub(crate) use types::{Generics, Type};

use ra_ap_syntax::ast::{self, HasModuleItem};
use ra_ap_syntax::{AstNode, Edition, SourceFile};

/// Types, modules and expressions that are nested deeper than this are not inspected.
const MAX_DEPTH: usize = 48;

/// Returns the only item of `text`, or `None` if `text` has a syntax error or further items.
fn parse_item(text: &str) -> Option<ast::Item> {
    let mut items = SourceFile::parse(text, Edition::CURRENT).ok().ok()?.items();
    items.next().filter(|_| items.next().is_none())
}

/// Returns `None` unless `text` is exactly one expression.
pub(crate) fn parse_expression(text: &str) -> Option<ast::Expr> {
    let ast::Item::Const(item) = parse_item(&format!("const C: bool = {text};"))? else {
        return None;
    };
    item.body()
}

/// Returns `text` without comments and line breaks, or `None` unless it is exactly one expression.
pub(crate) fn format_expression_on_one_line(text: &str) -> Option<String> {
    let expression = parse_expression(&format!("{text}\n"))?;
    let tokens = expression.syntax().descendants_with_tokens().filter_map(|it| it.into_token());
    let texts = tokens.map(|token| match token.kind().is_trivia() {
        true => " ".into(),
        false => token.text().replace('\n', "\\n"),
    });
    Some(texts.collect())
}

/// Returns `None` unless `text` is a closure whose parameters all have types.
pub(crate) fn parse_closure_parameter_types(text: &str) -> Option<Vec<Type>> {
    let ast::Expr::ClosureExpr(closure) = parse_expression(text)? else { return None };
    let parameters = closure.param_list()?.params();
    parameters.map(|parameter| Some(Type::from_syntax(Some(parameter.ty()?)))).collect()
}

fn get_text(node: &impl AstNode) -> String {
    node.syntax().to_string()
}

fn get_name(node: &impl ast::HasName) -> String {
    node.name().as_ref().map(get_text).unwrap_or_default()
}

/// Returns the name of each segment, without generic arguments.
fn get_segments(path: &ast::Path) -> Vec<String> {
    path.segments().filter_map(|segment| segment.name_ref()).map(|name| get_text(&name)).collect()
}
