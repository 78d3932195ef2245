//! What MIR does not print, read from rustc's expansion of the crate: the fields and variants of
//! each type, visibility, and `unsafe` blocks.
//!
//! No name is resolved here. Each type gets a probe, a function that borrows every field, and the
//! probe's MIR gives the fields' types.

use ra_ap_syntax::ast::{self, HasAttrs, HasGenericParams, HasName, HasTypeBounds, HasVisibility};
use ra_ap_syntax::{AstNode, Edition, SourceFile, SyntaxKind, SyntaxNode};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mir::{ADDED_ITEM_PREFIX, TypeNames};

#[derive(Default)]
pub(crate) struct Declarations {
    /// By path.
    pub types: FxHashMap<String, TypeDeclaration>,
    /// For each name of a function or constant, whether all items of that name are private.
    pub is_private: FxHashMap<String, bool>,
    /// The modules that have `unsafe` code.
    pub unsafe_modules: Vec<Vec<String>>,
    /// For each trait `impl`, the last segment of the trait as it is written, and the members.
    pub trait_impls: Vec<(String, FxHashSet<String>)>,
    /// The names that imports introduce with `as`.
    pub import_aliases: FxHashSet<String>,
    /// The probes, each with the path of its module.
    pub probes: Vec<(Vec<String>, String)>,
    ambiguous_names: FxHashSet<String>,
}

pub(crate) struct TypeDeclaration {
    pub is_enum: bool,
    /// A struct has one variant.
    pub variants: Vec<VariantDeclaration>,
    pub probe_name: String,
    is_generic: bool,
}

pub(crate) struct VariantDeclaration {
    pub name: String,
    pub has_explicit_discriminant: bool,
    pub fields: Vec<FieldDeclaration>,
}

pub(crate) struct FieldDeclaration {
    /// An identifier or an index.
    pub name: String,
    /// Whether it has any visibility modifier.
    pub is_public: bool,
}

fn get_name(item: &impl HasName) -> String {
    item.name().map(|name| name.syntax().to_string()).unwrap_or_default()
}

fn get_plain_name(item: &impl HasName) -> String {
    get_name(item).trim_start_matches("r#").into()
}

/// Returns the path of the module that contains `node`.
fn get_module_path(node: &SyntaxNode) -> Vec<String> {
    let modules = node.ancestors().filter_map(ast::Module::cast);
    let mut path = Vec::from_iter(modules.map(|module| get_plain_name(&module)));
    path.reverse();
    path
}

fn is_module_item(node: &SyntaxNode) -> bool {
    let is_module =
        |kind| matches!(kind, SyntaxKind::MODULE | SyntaxKind::ITEM_LIST | SyntaxKind::SOURCE_FILE);
    node.ancestors().skip(1).all(|ancestor| is_module(ancestor.kind()))
}

fn list_fields(list: Option<ast::FieldList>) -> Vec<FieldDeclaration> {
    match list {
        Some(ast::FieldList::RecordFieldList(list)) => Vec::from_iter(list.fields().map(|field| {
            FieldDeclaration { name: get_name(&field), is_public: field.visibility().is_some() }
        })),
        Some(ast::FieldList::TupleFieldList(list)) => {
            Vec::from_iter(list.fields().enumerate().map(|(index, field)| FieldDeclaration {
                name: index.to_string(),
                is_public: field.visibility().is_some(),
            }))
        }
        None => Vec::new(),
    }
}

impl Declarations {
    pub(crate) fn from_expansion(expansion: &str) -> Declarations {
        let mut declarations = Declarations::default();
        let (mut parameter_names, mut root_names) = (FxHashSet::default(), FxHashSet::default());
        for node in SourceFile::parse(expansion, Edition::Edition2021).syntax_node().descendants() {
            let is_at_root =
                || node.parent().is_some_and(|parent| parent.kind() == SyntaxKind::SOURCE_FILE);
            if let Some(item) = ast::Adt::cast(node.clone()).filter(|_| is_module_item(&node)) {
                if is_at_root() && !has_type_parameters(&item) {
                    root_names.insert(get_plain_name(&item));
                }
                declarations.add_type(&item);
            } else if let Some(parameter) = ast::TypeParam::cast(node.clone()) {
                parameter_names.insert(get_plain_name(&parameter));
            } else if let Some(parameter) = ast::ConstParam::cast(node.clone()) {
                parameter_names.insert(get_plain_name(&parameter));
                if parameter.ty().is_none_or(|value_type| value_type.to_string() != "usize") {
                    declarations.ambiguous_names.insert(get_plain_name(&parameter));
                }
            } else if let Some(function) = ast::Fn::cast(node.clone()) {
                declarations.add_value(&function);
            } else if let Some(constant) = ast::Const::cast(node.clone()) {
                root_names.extend(is_at_root().then(|| get_plain_name(&constant)));
                declarations.add_value(&constant);
            } else if let Some(block) = ast::Impl::cast(node.clone()) {
                declarations.add_trait_impl(&block);
            } else if let Some(alias) = ast::Rename::cast(node.clone()) {
                declarations.import_aliases.insert(get_plain_name(&alias));
            }
            if is_unsafe_code(&node) {
                declarations.unsafe_modules.push(get_module_path(&node));
            }
        }
        declarations.ambiguous_names.extend(root_names.intersection(&parameter_names).cloned());
        declarations
    }

    pub(crate) fn get_type_names(&self) -> TypeNames {
        let types =
            self.types.iter().map(|(path, declaration)| (path.clone(), declaration.is_generic));
        TypeNames {
            is_model: false,
            local_types: types.collect(),
            ambiguous_names: self.ambiguous_names.clone(),
        }
    }

    fn add_value(&mut self, item: &(impl HasName + HasVisibility)) {
        let owner = item.syntax().parent().and_then(|list| list.parent());
        let is_trait_member = owner.is_some_and(|owner| {
            owner.kind() == SyntaxKind::TRAIT
                || ast::Impl::cast(owner).is_some_and(|block| block.trait_().is_some())
        });
        *self.is_private.entry(get_plain_name(item)).or_insert(true) &=
            item.visibility().is_none() && !is_trait_member;
    }

    fn add_trait_impl(&mut self, block: &ast::Impl) {
        let Some(ast::Type::PathType(trait_type)) = block.trait_() else { return };
        let name = trait_type.path().and_then(|path| path.segment()?.name_ref());
        let members = block.assoc_item_list().into_iter().flat_map(|list| list.assoc_items());
        let members = members.filter_map(|member| ast::AnyHasName::cast(member.syntax().clone()));
        self.trait_impls.push((
            name.map(|name| name.to_string()).unwrap_or_default(),
            members.map(|member| get_plain_name(&member)).collect(),
        ));
    }

    fn add_type(&mut self, item: &ast::Adt) {
        let (is_enum, variants) = match item {
            ast::Adt::Struct(item) => {
                let (name, fields) = (get_name(item), list_fields(item.field_list()));
                (false, vec![VariantDeclaration { name, has_explicit_discriminant: false, fields }])
            }
            ast::Adt::Enum(item) => {
                let variants = item.variant_list().into_iter().flat_map(|list| list.variants());
                let variants = variants.map(|variant| VariantDeclaration {
                    name: get_name(&variant),
                    has_explicit_discriminant: variant.eq_token().is_some(),
                    fields: list_fields(variant.field_list()),
                });
                (true, variants.collect())
            }
            ast::Adt::Union(_) => return,
        };
        let probe_name = format!("{ADDED_ITEM_PREFIX}fields_{}", self.types.len());
        let declaration = TypeDeclaration {
            is_enum,
            variants,
            probe_name,
            is_generic: has_type_parameters(item),
        };
        let module = get_module_path(item.syntax());
        let path = [&module[..], &[get_plain_name(item)]].concat().join("::");
        self.probes.push((module, format_probe(item, &declaration)));
        self.types.insert(path, declaration);
    }
}

fn has_type_parameters(item: &ast::Adt) -> bool {
    item.generic_param_list().is_some_and(|list| list.type_or_const_params().next().is_some())
}

/// Returns whether `node` is an `unsafe` block or function that no derive generated.
fn is_unsafe_code(node: &SyntaxNode) -> bool {
    let is_derived = |block: ast::Impl| {
        block.attrs().any(|attribute| attribute.to_string().contains("automatically_derived"))
    };
    let has_body = match node.kind() {
        SyntaxKind::BLOCK_EXPR | SyntaxKind::ERROR => true,
        SyntaxKind::FN => node.children().any(|child| child.kind() == SyntaxKind::BLOCK_EXPR),
        // `format_args!` is not expanded. The definition of a macro is not code.
        SyntaxKind::TOKEN_TREE => {
            node.ancestors().any(|parent| parent.kind() == SyntaxKind::MACRO_CALL)
        }
        _ => false,
    };
    has_body
        && node.children_with_tokens().any(|child| child.kind() == SyntaxKind::UNSAFE_KW)
        && !node.ancestors().filter_map(ast::Impl::cast).any(is_derived)
}

/// The probe's patterns are exhaustive, so it fails to compile in a profile with other fields.
fn format_probe(item: &ast::Adt, declaration: &TypeDeclaration) -> String {
    let parameters = item.generic_param_list().into_iter().flat_map(|list| list.generic_params());
    let (parameters, arguments): (Vec<String>, Vec<String>) = parameters
        .map(|parameter| match parameter {
            ast::GenericParam::LifetimeParam(parameter) => {
                let name = parameter.lifetime().map(|name| name.to_string()).unwrap_or_default();
                (parameter.to_string(), name)
            }
            ast::GenericParam::TypeParam(parameter) => {
                let bounds = parameter.type_bound_list().map(|bounds| bounds.to_string());
                let name = get_name(&parameter);
                (format!("{name}: {}", bounds.unwrap_or_default()), name)
            }
            ast::GenericParam::ConstParam(parameter) => {
                let value_type = parameter.ty().map(|value_type| value_type.to_string());
                let name = get_name(&parameter);
                (format!("const {name}: {}", value_type.unwrap_or_default()), name)
            }
        })
        .unzip();
    let arms = declaration.variants.iter().map(|variant| {
        let format_fields = |format_field: &dyn Fn(usize, &str) -> String| -> String {
            let fields = variant.fields.iter().enumerate();
            fields.map(|(index, field)| format_field(index, &field.name)).collect()
        };
        if declaration.is_enum {
            let fields = format_fields(&|index, name| format!("{name}: ref __field{index}, "));
            format!("Self::{} {{ {fields} }} => {{}}", variant.name)
        } else {
            // A packed struct allows only raw borrows.
            let borrows =
                format_fields(&|_, name| format!("let __field = &raw const self.{name}; "));
            format!(
                "Self {{ {} }} => {{ {borrows} }}",
                format_fields(&|_, name| format!("{name}: _, "))
            )
        }
    });
    format!(
        "#[allow(warnings)] impl<{}> {}<{}> {} {{ fn {}(&self) {{ match *self {{ {} }} }} }}\n",
        parameters.join(", "),
        get_name(item),
        arguments.join(", "),
        item.where_clause().map(|clause| clause.to_string()).unwrap_or_default(),
        declaration.probe_name,
        String::from_iter(arms),
    )
}
