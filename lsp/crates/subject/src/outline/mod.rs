//! The positions of the types, methods and claims of one file, which may be incomplete.
//!
//! It takes one tree-sitter parse and no compiler. Nothing here bears on what is learned: the
//! editor uses it to attach results to text, and `source` to find items of the expansion in files.

mod calls;
mod positions;
mod tree;

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::syntax::Type;
use crate::table::is_boilerplate;
pub(crate) use positions::{Declaration, DeclarationKind, Positions};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline {
    /// The types that have methods in this file.
    pub types: Vec<TypeOutline>,
    /// Method calls on a receiver whose type is plain from the file.
    pub calls: Vec<CallSite>,
    pub variants: Vec<VariantOutline>,
    /// Changes with any code or claim in the file.
    pub digest: u64,
    pub has_syntax_error: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypeOutline {
    pub name: String,
    /// The name with its modules within this file: the end of its path in the crate.
    pub path: String,
    /// The name in the definition, or in the first `impl` if the type is defined elsewhere.
    pub name_range: Range<usize>,
    /// Where that item starts, after its attributes and docs.
    pub start: usize,
    /// Where that item ends: new items for the type's module can go here.
    pub end: usize,
    pub methods: Vec<MethodOutline>,
    /// The doc line of each claim on the type itself, by ordinal.
    pub claims: Vec<Range<usize>>,
}

/// A variant of an enum.
#[derive(Clone, Debug, PartialEq)]
pub struct VariantOutline {
    pub enum_name: String,
    pub name: String,
    pub name_range: Range<usize>,
}

/// A function that takes `self`.
#[derive(Clone, Debug, PartialEq)]
pub struct MethodOutline {
    pub name: String,
    pub name_range: Range<usize>,
    /// Where the method starts, after its attributes and docs: a new claim goes above this line.
    pub start: usize,
    /// The doc line of each claim, by ordinal.
    pub claims: Vec<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallSite {
    /// The method's name at the call.
    pub range: Range<usize>,
    pub type_name: String,
    pub method: String,
    /// The crate that the type is imported from, unless it is the file's own.
    pub origin: Option<String>,
}

pub fn outline(text: &str) -> Outline {
    let tree = tree::parse(text);
    let Positions { declarations, digest } = Positions::from_tree(&tree, text);
    let mut definitions: FxHashMap<&str, Vec<&Declaration>> = FxHashMap::default();
    for declaration in declarations.iter().filter(|it| !it.is_test && it.parent_index.is_none()) {
        if matches!(declaration.kind, DeclarationKind::Data | DeclarationKind::Alias(_)) {
            definitions.entry(&declaration.name).or_default().push(declaration);
        }
    }
    let (mut types, mut type_indices) = (Vec::<TypeOutline>::new(), FxHashMap::default());
    for method in declarations.iter().filter(|declaration| !declaration.is_test) {
        let Some(block) = method.parent_index.map(|index| &declarations[index]) else { continue };
        let DeclarationKind::Impl(trait_name) = &block.kind else { continue };
        if method.kind != (DeclarationKind::Function { has_receiver: true })
            || block.name.is_empty()
            || trait_name.as_ref().is_some_and(|name| is_boilerplate(&Type::named(name, vec![])))
        {
            continue;
        }
        let (name, definition) = find_definition(&definitions, block);
        let modules = definition.map_or(&[][..], |definition| &definition.modules);
        let path = [modules, &[name.into()]].concat().join("::");
        let index = *type_indices.entry(path.clone()).or_insert_with(|| {
            let Declaration { name_range, range, .. } = definition.unwrap_or(block);
            let (name_range, start, end) = (name_range.clone(), range.start, range.end);
            let name = name.into();
            let claims = definition.map(locate_claims).unwrap_or_default();
            types.push(TypeOutline {
                name,
                path,
                name_range,
                start,
                end,
                methods: Vec::new(),
                claims,
            });
            types.len() - 1
        });
        types[index].methods.push(MethodOutline {
            name: method.name.clone(),
            name_range: method.name_range.clone(),
            start: method.range.start,
            claims: locate_claims(method),
        });
    }
    Outline {
        types,
        calls: calls::find_call_sites(&tree, text),
        variants: find_variants(&tree, text),
        digest,
        has_syntax_error: tree.root_node().has_error(),
    }
}

fn locate_claims(declaration: &Declaration) -> Vec<Range<usize>> {
    let claims = declaration.read_claims().into_iter();
    claims.map(|claim| declaration.doc_ranges[claim.line_index].clone()).collect()
}

fn find_variants(tree: &tree_sitter::Tree, text: &str) -> Vec<VariantOutline> {
    let mut variants = Vec::new();
    tree::walk(tree.root_node(), |node, ancestors| {
        if let ("enum_variant", [.., definition, _]) = (node.kind(), ancestors)
            && let Some(name) = node.child_by_field_name("name")
        {
            variants.push(VariantOutline {
                enum_name: tree::get_field_text(*definition, "name", text).into(),
                name: tree::get_text(name, text).into(),
                name_range: name.byte_range(),
            });
        }
        !matches!(node.kind(), "function_item" | "impl_item")
    });
    variants
}

/// Returns the name of the type that the `impl` block is for, and its definition if the file has it.
fn find_definition<'a>(
    definitions: &FxHashMap<&str, Vec<&'a Declaration>>,
    block: &'a Declaration,
) -> (&'a str, Option<&'a Declaration>) {
    let find_nearest = |name: &str| {
        let count_shared_modules = |definition: &&Declaration| {
            let pairs = definition.modules.iter().zip(&block.modules);
            let shared_count = pairs.take_while(|(left, right)| left == right).count();
            (shared_count, std::cmp::Reverse(definition.modules.len()))
        };
        definitions.get(name)?.iter().copied().max_by_key(count_shared_modules)
    };
    match find_nearest(&block.name) {
        Some(Declaration { kind: DeclarationKind::Alias(name), .. }) => {
            (name, find_nearest(name).filter(|it| it.kind == DeclarationKind::Data))
        }
        definition => (&block.name, definition),
    }
}
