//! The items of an expansion, with their signatures.

use std::ops::Range;

use ra_ap_syntax::ast::{self, HasAttrs, HasModuleItem, HasVisibility, VisibilityKind};
use ra_ap_syntax::{AstNode, Edition, SourceFile, SyntaxNode};

use super::claims::{read_claims, strip_doc_markers};
use super::imports::flatten_use_tree;
use super::{Claim, Contents, Generics, Import, MAX_DEPTH, Number, Type, get_name, get_text};

/// The traits that rustc derives itself.
const BUILTIN_DERIVES: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub kind: Kind,
    /// Empty if it has none.
    pub name: String,
    pub visibility: Visibility,
    pub generics: Generics,
    pub contents: Contents,
    /// The lines of its documentation, without comment markers.
    pub doc_lines: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// A struct has one variant, without a name.
    Data {
        variants: Vec<Variant>,
        /// The traits that rustc derived for it.
        derives: Vec<String>,
    },
    Alias(Type),
    Trait {
        /// Those with a default body.
        functions: Vec<Function>,
        required_functions: Vec<Function>,
    },
    Impl {
        of_trait: Option<Type>,
        target: Type,
        functions: Vec<Function>,
        types: Vec<(String, Type)>,
        constants: Vec<(String, Number)>,
        /// The name, type and visibility of every associated constant.
        constant_declarations: Vec<Field>,
        /// A derive macro wrote it. The blocks of rustc's own derives list no `functions`.
        is_derived: bool,
    },
    Module {
        items: Vec<Item>,
        /// The value of its `path` attribute.
        path: Option<String>,
    },
    Use(Vec<Import>),
    Constant(Option<Number>),
    Static,
    Function(Box<Function>),
    /// Anything else: it may matter to any code.
    Ambient {
        is_no_std: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Visibility {
    Private,
    Restricted,
    Public,
}

#[derive(Clone, Debug)]
pub(crate) struct Variant {
    pub name: String,
    pub fields: Vec<Field>,
    /// The bracket that opens its fields, if any.
    pub bracket: Option<char>,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// For a tuple's field, its index.
    pub name: String,
    pub ty: Type,
    pub visibility: Visibility,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Receiver {
    Shared,
    Mutable,
    Value,
    /// `self: Rc<Self>` and the like.
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: String,
    /// Its bytes in the expansion.
    pub range: Range<usize>,
    pub visibility: Visibility,
    pub generics: Generics,
    pub receiver: Option<Receiver>,
    pub parameters: Vec<(String, Type)>,
    pub result: Type,
    pub is_unsafe: bool,
    pub is_async: bool,
    pub is_hidden: bool,
    /// The lines of its documentation, without comment markers.
    pub doc_lines: Vec<String>,
    pub claims: Vec<Claim>,
}

/// Returns the items at the root of `text`, its inner attributes first.
pub(crate) fn read(text: &str, edition: Edition) -> Vec<Item> {
    let file = SourceFile::parse(text, edition).tree();
    let attributes =
        file.attrs().filter(|attribute| !is_named(attribute, "doc")).map(|attribute| {
            let kind = Kind::Ambient { is_no_std: is_named(&attribute, "no_std") };
            Item::new(kind, Contents::from_syntax(attribute.syntax()))
        });
    attributes.chain(read_items(file.items(), 0)).collect()
}

fn read_items(nodes: impl Iterator<Item = ast::Item>, depth: usize) -> Vec<Item> {
    let mut items = Vec::new();
    for node in nodes.filter(|node| !has_attribute(node, "prelude_import")) {
        items.push(read_item(&node, depth));
        // Macros put `impl` blocks into anonymous constants, to keep their imports private.
        if let ast::Item::Const(constant) = node
            && constant.underscore_token().is_some()
            && let Some(ast::Expr::BlockExpr(block)) = constant.body()
        {
            let nested = block.stmt_list().into_iter().flat_map(|list| list.syntax().children());
            let blocks = nested.filter_map(ast::Impl::cast);
            items.extend(blocks.map(|block| read_item(&block.into(), depth)));
        }
    }
    items
}

fn read_item(node: &ast::Item, depth: usize) -> Item {
    let syntax = node.syntax();
    let is_linked = ["no_mangle", "export_name", "link_section", "used"]
        .iter()
        .any(|name| has_attribute(node, name));
    let create_data = |variants| Kind::Data { variants, derives: Vec::new() };
    let kind = match node {
        ast::Item::Struct(data) => {
            create_data(vec![read_variant(String::new(), data.field_list())])
        }
        ast::Item::Enum(data) => {
            let variants = data.variant_list().into_iter().flat_map(|list| list.variants());
            create_data(variants.map(|it| read_variant(get_name(&it), it.field_list())).collect())
        }
        ast::Item::TypeAlias(alias) => Kind::Alias(Type::from_syntax(alias.ty())),
        ast::Item::Trait(definition) => {
            let functions = get_members::<ast::Fn>(definition.assoc_item_list());
            let (provided, required): (Vec<_>, _) = functions.partition(|it| it.body().is_some());
            Kind::Trait {
                functions: provided.iter().map(read_function).collect(),
                required_functions: required.iter().map(read_function).collect(),
            }
        }
        ast::Item::Impl(block) => read_impl(block),
        ast::Item::Module(module) if depth < MAX_DEPTH => Kind::Module {
            items: read_items(module.item_list().into_iter().flat_map(|it| it.items()), depth + 1),
            path: module.attrs().find_map(|attribute| get_value(&attribute, "path")),
        },
        ast::Item::Use(declaration) => {
            Kind::Use(declaration.use_tree().map(flatten_use_tree).unwrap_or_default())
        }
        ast::Item::ExternCrate(declaration) if let Some(name) = declaration.name_ref() => {
            let name = if name.self_token().is_some() { "crate".into() } else { get_text(&name) };
            let alias = declaration.rename().map_or_else(|| name.clone(), |it| get_name(&it));
            Kind::Use(vec![Import { path: vec![name], name: Some(alias) }])
        }
        ast::Item::Const(constant) => Kind::Constant(Number::from_constant(constant)),
        ast::Item::Static(_) if !is_linked => Kind::Static,
        ast::Item::Fn(function) if !is_linked => Kind::Function(read_function(function).into()),
        _ => Kind::Ambient { is_no_std: false },
    };
    let contents = match (&kind, node) {
        // The items of a module have contents of their own.
        (Kind::Module { .. }, _) => Contents::default(),
        // A macro matters only for hygiene, which the text of its expansion does not show.
        (_, ast::Item::MacroRules(_)) => {
            Contents { digest: Contents::from_syntax(syntax).digest, ..Contents::default() }
        }
        (Kind::Impl { is_derived: true, .. }, _) => {
            Contents::from_syntax(syntax).without_literals()
        }
        _ => Contents::from_syntax(syntax),
    };
    let named = ast::AnyHasName::cast(syntax.clone());
    let generic = ast::AnyHasGenericParams::cast(syntax.clone());
    Item {
        name: named
            .filter(|_| !matches!(node, ast::Item::MacroRules(_)))
            .as_ref()
            .map(get_name)
            .unwrap_or_default(),
        visibility: get_visibility(syntax.children().find_map(ast::Visibility::cast)),
        generics: generic.as_ref().map(Generics::from_syntax).unwrap_or_default(),
        doc_lines: get_doc_lines(syntax),
        ..Item::new(kind, contents)
    }
}

impl Item {
    fn new(kind: Kind, contents: Contents) -> Item {
        Item {
            kind,
            name: String::new(),
            visibility: Visibility::Private,
            generics: Generics::default(),
            contents,
            doc_lines: Vec::new(),
        }
    }

    /// Returns the functions of an `impl` block or a trait.
    pub(crate) fn get_functions(&self) -> impl Iterator<Item = &Function> {
        let (functions, required): (&[Function], &[Function]) = match &self.kind {
            Kind::Impl { functions, .. } => (functions, &[]),
            Kind::Trait { functions, required_functions } => (functions, required_functions),
            _ => (&[], &[]),
        };
        functions.iter().chain(required)
    }

    /// Returns the name of the trait, if this is an `impl` block that rustc derived.
    pub(crate) fn get_builtin_derive(&self) -> Option<&str> {
        match &self.kind {
            Kind::Impl { of_trait: Some(of_trait), is_derived: true, .. } => {
                is_builtin_derive(of_trait).then(|| of_trait.name())
            }
            _ => None,
        }
    }
}

fn is_builtin_derive(of_trait: &Type) -> bool {
    matches!(of_trait, Type::Path { path, .. } if path[0] == "core")
        && BUILTIN_DERIVES.contains(&of_trait.name())
}

fn read_impl(block: &ast::Impl) -> Kind {
    let of_trait = block.trait_().map(|of_trait| Type::from_syntax(Some(of_trait)));
    let is_derived = has_attribute(block, "automatically_derived");
    let is_builtin = is_derived && of_trait.as_ref().is_some_and(is_builtin_derive);
    let functions = get_members::<ast::Fn>(block.assoc_item_list().filter(|_| !is_builtin));
    Kind::Impl {
        of_trait,
        target: Type::from_syntax(block.self_ty()),
        functions: functions.map(|function| read_function(&function)).collect(),
        types: get_members::<ast::TypeAlias>(block.assoc_item_list())
            .map(|alias| (get_name(&alias), Type::from_syntax(alias.ty())))
            .collect(),
        constants: get_members::<ast::Const>(block.assoc_item_list())
            .filter_map(|constant| Some((get_name(&constant), Number::from_constant(&constant)?)))
            .collect(),
        constant_declarations: get_members::<ast::Const>(block.assoc_item_list())
            .map(|constant| Field {
                name: get_name(&constant),
                ty: Type::from_syntax(constant.ty()),
                visibility: get_visibility(constant.visibility()),
            })
            .collect(),
        is_derived,
    }
}

fn get_members<N: AstNode>(list: Option<ast::AssocItemList>) -> impl Iterator<Item = N> {
    list.into_iter().flat_map(|list| list.syntax().children()).filter_map(N::cast)
}

fn read_variant(name: String, fields: Option<ast::FieldList>) -> Variant {
    let create_field = |name, ty, visibility| Field {
        name,
        ty: Type::from_syntax(ty),
        visibility: get_visibility(visibility),
    };
    let (fields, bracket) = match fields {
        Some(ast::FieldList::RecordFieldList(list)) => {
            let fields = list.fields();
            (
                fields.map(|it| create_field(get_name(&it), it.ty(), it.visibility())).collect(),
                Some('{'),
            )
        }
        Some(ast::FieldList::TupleFieldList(list)) => {
            let fields = list.fields().enumerate();
            (
                fields
                    .map(|(index, it)| create_field(index.to_string(), it.ty(), it.visibility()))
                    .collect(),
                Some('('),
            )
        }
        None => (Vec::new(), None),
    };
    Variant { name, fields, bracket }
}

fn read_function(function: &ast::Fn) -> Function {
    let parameters = function.param_list().into_iter().flat_map(|list| list.params());
    let parameters = parameters.map(|parameter| {
        let pattern = match parameter.pat() {
            Some(ast::Pat::RefPat(reference)) => reference.pat(),
            pattern => pattern,
        };
        let name = match pattern {
            Some(ast::Pat::IdentPat(binding)) => get_name(&binding),
            _ => String::new(),
        };
        (name, Type::from_syntax(parameter.ty()))
    });
    let is_doc_hidden = |attribute: ast::Attr| {
        let call = attribute.as_simple_call();
        call.is_some_and(|(name, arguments)| name == "doc" && get_text(&arguments) == "(hidden)")
    };
    let (name, doc_lines) = (get_name(function), get_doc_lines(function.syntax()));
    Function {
        range: function.syntax().text_range().into(),
        visibility: get_visibility(function.visibility()),
        generics: Generics::from_syntax(function),
        receiver: function.param_list().and_then(|list| list.self_param()).map(read_receiver),
        parameters: parameters.collect(),
        result: Type::from_syntax(function.ret_type().and_then(|result| result.ty())),
        is_unsafe: function.unsafe_token().is_some(),
        is_async: function.async_token().is_some(),
        is_hidden: function.attrs().any(is_doc_hidden),
        claims: read_claims(&name, &doc_lines),
        doc_lines,
        name,
    }
}

fn read_receiver(parameter: ast::SelfParam) -> Receiver {
    match parameter.ty().map(|ty| Type::from_syntax(Some(ty))) {
        None if parameter.amp_token().is_none() => Receiver::Value,
        None if parameter.mut_token().is_some() => Receiver::Mutable,
        None => Receiver::Shared,
        Some(ty) if ty.without_references().name() != "Self" => Receiver::Other,
        Some(Type::Reference { is_mutable: true, .. }) => Receiver::Mutable,
        Some(Type::Reference { .. }) => Receiver::Shared,
        Some(_) => Receiver::Value,
    }
}

fn get_visibility(modifier: Option<ast::Visibility>) -> Visibility {
    match modifier.map(|modifier| modifier.kind()) {
        None | Some(VisibilityKind::PubSelf) => Visibility::Private,
        Some(VisibilityKind::Pub) => Visibility::Public,
        Some(_) => Visibility::Restricted,
    }
}

fn is_named(attribute: &ast::Attr, name: &str) -> bool {
    let paths = attribute.syntax().descendants().find_map(ast::Path::cast);
    paths.is_some_and(|path| path.syntax().text() == name)
}

fn has_attribute(owner: &impl HasAttrs, name: &str) -> bool {
    owner.attrs().any(|attribute| is_named(&attribute, name))
}

/// Returns the string in `#[name = "..."]`.
fn get_value(attribute: &ast::Attr, name: &str) -> Option<String> {
    let literal = attribute.syntax().descendants().find_map(ast::Literal::cast)?;
    match literal.kind() {
        ast::LiteralKind::String(text) if is_named(attribute, name) => {
            Some(text.value().ok()?.into())
        }
        _ => None,
    }
}

fn get_doc_lines(owner: &SyntaxNode) -> Vec<String> {
    let texts = owner.children().filter_map(|child| match ast::AnyAttr::cast(child)? {
        ast::AnyAttr::DocComment(comment) => Some(get_text(&comment)),
        ast::AnyAttr::Attr(attribute) => get_value(&attribute, "doc"),
    });
    texts.flat_map(|text| Vec::from_iter(text.split('\n').map(strip_doc_markers))).collect()
}
