//! Method calls whose receiver's type can be read off the file: `self`, a field of `self`, and a
//! variable that is declared with a type or made by a constructor.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tree_sitter::{Node, Tree};

use super::CallSite;
use super::tree::{get_field_text, get_text, get_type_path, walk};

/// For each name, the scopes that bind it, latest last, each with its type if that is evident.
type Bindings<'t> = FxHashMap<&'t str, Vec<(Range<usize>, Option<String>)>>;

pub(super) fn find_call_sites(tree: &Tree, text: &str) -> Vec<CallSite> {
    let signatures = Signatures::from_tree(tree, text);
    let (mut sites, mut bindings) = (Vec::new(), Bindings::default());
    let get_type_name = |node: Node| get_local_type_name(node, text);
    walk(tree.root_node(), |node, ancestors| {
        let field = |name| node.child_by_field_name(name);
        let get_ancestor_end =
            |levels: usize| ancestors.iter().rev().nth(levels).map_or(text.len(), Node::end_byte);
        let get_self_type = || {
            let block = ancestors.iter().rev().take(64).find(|node| node.kind() == "impl_item")?;
            get_type_name(block.child_by_field_name("type")?)
        };
        let mut bind = |pattern: Option<Node>, scope: Range<usize>, ty: Option<String>| {
            let Some(pattern) = pattern else { return };
            let ty = ty.filter(|_| pattern.kind() == "identifier");
            let ty = if ty.as_deref() == Some("Self") { get_self_type() } else { ty };
            walk(pattern, |node, _| {
                if matches!(node.kind(), "identifier" | "shorthand_field_identifier") {
                    let known = bindings.entry(get_text(node, text)).or_default();
                    while known.pop_if(|(old, _)| old.end <= pattern.start_byte()).is_some() {}
                    known.push((scope.clone(), ty.clone()));
                }
                // A guard or a nested closure binds nothing here.
                !node.kind().ends_with("_expression") && node.kind() != "parameter"
            });
        };
        match node.kind() {
            "let_declaration" => {
                let ty = field("type")
                    .and_then(get_type_name)
                    .or_else(|| signatures.get_constructed_type(field("value")?, text));
                bind(field("pattern"), node.end_byte()..get_ancestor_end(0), ty);
            }
            "parameter" => bind(
                field("pattern"),
                node.end_byte()..get_ancestor_end(1),
                field("type").and_then(get_type_name),
            ),
            "closure_parameters" | "match_pattern" => {
                bind(Some(node), node.end_byte()..get_ancestor_end(0), None)
            }
            "for_expression" => {
                bind(field("pattern"), field("body").map_or(0..0, |body| body.byte_range()), None)
            }
            "let_condition" => bind(field("pattern"), node.end_byte()..get_ancestor_end(1), None),
            "call_expression" => {
                let callee = field("function").filter(|callee| callee.kind() == "field_expression");
                let parts = callee.and_then(|c| {
                    c.child_by_field_name("value").zip(c.child_by_field_name("field"))
                });
                let Some((receiver, method)) = parts else { return true };
                let type_name = match receiver.kind() {
                    "self" => get_self_type(),
                    "identifier" => bindings.get(get_text(receiver, text)).and_then(|known| {
                        known
                            .iter()
                            .rev()
                            .find(|(scope, _)| scope.contains(&node.start_byte()))?
                            .1
                            .clone()
                    }),
                    "field_expression" if get_field_text(receiver, "value", text) == "self" => {
                        get_self_type().and_then(|own| {
                            signatures
                                .field_types
                                .get(&(own, get_field_text(receiver, "field", text)))
                                .cloned()
                        })
                    }
                    _ => None,
                };
                let (range, method) = (method.byte_range(), get_text(method, text).into());
                let type_name = type_name.filter(|name| !name.is_empty());
                sites.extend(type_name.map(|type_name| CallSite {
                    origin: signatures.origins.get(&*type_name).map(|origin| origin.to_string()),
                    range,
                    type_name,
                    method,
                }));
            }
            _ => {}
        }
        true
    });
    sites.sort_by_key(|site| site.range.start);
    sites
}

/// What the file's own declarations say about the types of expressions.
#[derive(Default)]
struct Signatures<'t> {
    /// By the names of the struct and the field.
    field_types: FxHashMap<(String, &'t str), String>,
    /// By the names of the type and the function: `true` if the function returns that type.
    constructors: FxHashMap<(String, &'t str), bool>,
    /// For each imported name, the first segment of its path, unless that is within the crate.
    origins: FxHashMap<&'t str, &'t str>,
}

impl<'t> Signatures<'t> {
    fn from_tree(tree: &Tree, text: &'t str) -> Signatures<'t> {
        let (mut signatures, mut modules) = (Signatures::default(), Vec::new());
        walk(tree.root_node(), |node, ancestors| {
            let name = get_field_text(node, "name", text);
            let get_type =
                |node: Node, field| get_local_type_name(node.child_by_field_name(field)?, text);
            let owner = ancestors.iter().rev().nth(1).copied();
            match (node.kind(), owner) {
                ("mod_item", _) => modules.push(name),
                ("use_declaration", _) => signatures.add_imports(node, text),
                ("field_declaration", Some(owner)) if let Some(ty) = get_type(node, "type") => {
                    let key = (get_field_text(owner, "name", text).into(), name);
                    signatures.field_types.insert(key, ty);
                }
                ("function_item", Some(owner)) if let Some(ty) = get_type(owner, "type") => {
                    let result = get_type(node, "return_type");
                    let is_constructor =
                        result.is_some_and(|result| result == "Self" || result == ty);
                    signatures.constructors.insert((ty, name), is_constructor);
                }
                _ => {}
            }
            !matches!(node.kind(), "block" | "use_declaration")
        });
        signatures.origins.retain(|_, origin| !modules.contains(origin));
        signatures
    }

    fn add_imports(&mut self, declaration: Node, text: &'t str) {
        let path = get_field_text(declaration, "argument", text).trim_start_matches(':');
        let origin = path.split("::").next().unwrap_or(path).trim();
        walk(declaration, |node, ancestors| {
            let is_renamed = ancestors.last().is_some_and(|it| it.kind() == "use_as_clause");
            if node.kind() == "identifier" && (is_renamed || !LOCAL_ROOTS.contains(&origin)) {
                self.origins.insert(get_text(node, text), origin);
            }
            true
        });
    }

    /// Returns the type of `T { .. }`, or of `T::f(..)` if `f` is known or named to return one.
    fn get_constructed_type(&self, value: Node, text: &'t str) -> Option<String> {
        if value.kind() == "struct_expression" {
            return get_local_type_name(value.child_by_field_name("name")?, text);
        }
        let callee = value.child_by_field_name("function")?;
        let key = (
            get_local_type_name(callee.child_by_field_name("path")?, text)?,
            get_field_text(callee, "name", text),
        );
        let is_named_so = matches!(key.1, "new" | "default" | "from") || key.1.starts_with("with_");
        self.constructors.get(&key).copied().unwrap_or(is_named_so).then_some(key.0)
    }
}

const LOCAL_ROOTS: [&str; 3] = ["crate", "self", "super"];

/// Returns the name of the type at `node`, unless its path may lead to another crate.
fn get_local_type_name(node: Node, text: &str) -> Option<String> {
    let path = get_type_path(node, text);
    (path.len() < 2 || LOCAL_ROOTS.contains(&path[0])).then_some(path.last()?.to_string())
}
