//! Types and generic parameters.

use commute::IntSort;
use ra_ap_syntax::AstNode;
use ra_ap_syntax::ast::{self, HasGenericArgs, HasGenericParams, HasTypeBounds, PathSegmentKind};

use super::{MAX_DEPTH, get_name, get_segments, get_text, parse_item};

/// A type or a trait bound, without its lifetimes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    /// As written; once resolved, a primitive or an item of another crate.
    Path {
        path: Vec<String>,
        arguments: Vec<Type>,
        bindings: Vec<(String, Type)>,
    },
    /// A resolved item of this crate, with all its arguments.
    Local(usize, Vec<Type>),
    /// A resolved generic parameter that has no value yet.
    Variable(String),
    Reference {
        is_mutable: bool,
        to: Box<Type>,
    },
    Tuple(Vec<Type>),
    Slice(Box<Type>),
    Array(Box<[Type; 2]>),
    /// `impl` or `dyn`.
    Bounded(Vec<Type>),
    /// A function pointer, or one of the `Fn` traits.
    Function(Vec<Type>, Box<Type>),
    /// `<T as Trait>::Name`.
    Associated(Box<Type>, String),
    Pointer,
    /// A constant, or a type that is not understood, as written.
    Verbatim(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Generics {
    pub lifetimes: usize,
    pub parameters: Vec<Parameter>,
    /// From the parameter list and the `where` clause.
    pub bounds: Vec<(Type, Type)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub default: Option<Type>,
    /// The type of a const parameter.
    pub constant: Option<String>,
}

pub(crate) fn int_sort(name: &str) -> Option<IntSort> {
    let (sign, width) = name.split_at_checked(1)?;
    let bits = match width {
        "size" => usize::BITS as u8,
        "8" | "16" | "32" | "64" | "128" => width.parse().ok()?,
        _ => return None,
    };
    matches!(sign, "i" | "u").then_some(IntSort {
        signed: sign == "i",
        bits,
        is_size: width == "size",
    })
}

impl Type {
    pub(crate) const UNIT: Type = Type::Tuple(Vec::new());

    pub(crate) fn named(path: &str, arguments: Vec<Type>) -> Type {
        let segments = path.split("::").filter(|segment| !segment.is_empty());
        Type::Path { path: segments.map(String::from).collect(), arguments, bindings: Vec::new() }
    }

    pub(crate) fn parse(text: &str) -> Option<Type> {
        let ast::Item::TypeAlias(alias) = parse_item(&format!("type T = {text};"))? else {
            return None;
        };
        Some(Type::from_syntax(alias.ty()))
    }

    /// The last name of a path.
    pub(crate) fn name(&self) -> &str {
        match self {
            Type::Path { path, .. } => path.last().map_or("", String::as_str),
            _ => "",
        }
    }

    pub(crate) fn int_sort(&self) -> Option<IntSort> {
        int_sort(self.name())
    }

    pub(crate) fn arguments(&self) -> &[Type] {
        match self {
            Type::Path { arguments, .. } | Type::Local(_, arguments) => arguments,
            _ => &[],
        }
    }

    /// Returns the type that this bound gives to the associated type `name`.
    pub(crate) fn get_binding(&self, name: &str) -> Option<&Type> {
        let Type::Path { bindings, .. } = self else { return None };
        bindings.iter().find(|(other, _)| other == name).map(|(_, ty)| ty)
    }

    pub(crate) fn without_references(&self) -> &Type {
        match self {
            Type::Reference { to, .. } => to.without_references(),
            _ => self,
        }
    }

    /// The types directly inside this one.
    pub(crate) fn parts(&self) -> Vec<&Type> {
        match self {
            Type::Path { arguments, bindings, .. } => {
                arguments.iter().chain(bindings.iter().map(|(_, ty)| ty)).collect()
            }
            Type::Local(_, parts) | Type::Tuple(parts) | Type::Bounded(parts) => {
                parts.iter().collect()
            }
            Type::Reference { to: part, .. } | Type::Slice(part) | Type::Associated(part, _) => {
                vec![part]
            }
            Type::Array(parts) => parts.iter().collect(),
            Type::Function(parameters, result) => parameters.iter().chain([&**result]).collect(),
            Type::Variable(_) | Type::Pointer | Type::Verbatim(_) => Vec::new(),
        }
    }

    /// This type and all those inside it, outermost first.
    pub(crate) fn all(&self) -> Vec<&Type> {
        [self].into_iter().chain(self.parts().into_iter().flat_map(Type::all)).collect()
    }

    /// Whether `test` holds for this type or for one inside it.
    pub(crate) fn any(&self, test: &dyn Fn(&Type) -> bool) -> bool {
        test(self) || self.parts().into_iter().any(|part| part.any(test))
    }

    pub(super) fn from_syntax(node: Option<ast::Type>) -> Type {
        Type::convert(node, 0)
    }

    /// An absent `node` is the unit type, as for a function without a result.
    fn convert(node: Option<ast::Type>, depth: usize) -> Type {
        let Some(node) = node else { return Type::UNIT };
        let convert = |child: Option<ast::Type>| Type::convert(child, depth + 1);
        match &node {
            _ if depth > MAX_DEPTH => Type::Verbatim("_".into()),
            ast::Type::PathType(ty) => {
                ty.path().map_or_else(|| create_verbatim(ty), |path| Type::from_path(&path, depth))
            }
            ast::Type::RefType(ty) => Type::Reference {
                is_mutable: ty.mut_token().is_some(),
                to: convert(ty.ty()).into(),
            },
            ast::Type::ParenType(ty) => convert(ty.ty()),
            ast::Type::ForType(ty) => convert(ty.ty()),
            ast::Type::TupleType(ty) => Type::Tuple(ty.fields().map(Some).map(convert).collect()),
            ast::Type::SliceType(ty) => Type::Slice(convert(ty.ty()).into()),
            ast::Type::ArrayType(ty) => {
                Type::Array([convert(ty.ty()), Type::from_constant(ty.const_arg(), depth)].into())
            }
            ast::Type::ImplTraitType(ty) => {
                Type::Bounded(convert_bounds(ty.type_bound_list(), depth))
            }
            ast::Type::DynTraitType(ty) => {
                Type::Bounded(convert_bounds(ty.type_bound_list(), depth))
            }
            ast::Type::FnPtrType(ty) => {
                let parameters = ty.param_list().into_iter().flat_map(|list| list.params());
                Type::Function(
                    parameters.map(|parameter| convert(parameter.ty())).collect(),
                    convert(ty.ret_type().and_then(|result| result.ty())).into(),
                )
            }
            ast::Type::PtrType(_) => Type::Pointer,
            _ => create_verbatim(&node),
        }
    }

    fn from_path(path: &ast::Path, depth: usize) -> Type {
        let convert = |child: Option<ast::Type>| Type::convert(child, depth + 1);
        let Some(segment) = path.segment().filter(|_| depth <= MAX_DEPTH) else {
            return create_verbatim(path);
        };
        if let Some(PathSegmentKind::Type { type_ref, .. }) = segment.kind() {
            return convert(type_ref);
        }
        let mut names = get_segments(path);
        if let Some(qualifier) = path.qualifier().filter(|it| it.syntax().text().contains_char('<'))
        {
            let base = Type::from_path(&qualifier, depth + 1);
            return Type::Associated(base.into(), names.pop().unwrap_or_default());
        }
        if let Some(list) = segment.parenthesized_arg_list() {
            return Type::Function(
                list.type_args().map(|argument| convert(argument.ty())).collect(),
                convert(segment.ret_type().and_then(|result| result.ty())).into(),
            );
        }
        let (mut arguments, mut bindings) = (Vec::new(), Vec::new());
        for argument in segment.generic_arg_list().into_iter().flat_map(|it| it.generic_args()) {
            match argument {
                ast::GenericArg::TypeArg(argument) => arguments.push(convert(argument.ty())),
                ast::GenericArg::ConstArg(argument) => {
                    arguments.push(Type::from_constant(Some(argument), depth));
                }
                ast::GenericArg::AssocTypeArg(binding) => {
                    if let (Some(name), Some(ty)) = (binding.name_ref(), binding.ty()) {
                        bindings.push((get_text(&name), convert(Some(ty))));
                    }
                }
                ast::GenericArg::LifetimeArg(_) => {}
            }
        }
        Type::Path { path: names, arguments, bindings }
    }

    fn from_constant(argument: Option<ast::ConstArg>, depth: usize) -> Type {
        match argument.and_then(|argument| argument.expr()) {
            Some(ast::Expr::PathExpr(constant)) if let Some(path) = constant.path() => {
                Type::from_path(&path, depth + 1)
            }
            Some(expression) => create_verbatim(&expression),
            None => Type::Verbatim("_".into()),
        }
    }
}

fn create_verbatim(node: &impl AstNode) -> Type {
    Type::Verbatim(get_text(node).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Returns the trait bounds of `list`, without its lifetimes.
fn convert_bounds(list: Option<ast::TypeBoundList>, depth: usize) -> Vec<Type> {
    let bounds = list.into_iter().flat_map(|list| list.bounds());
    let convert = |bound: ast::TypeBound| match bound.question_mark_token() {
        Some(_) => create_verbatim(&bound),
        None => Type::convert(bound.ty(), depth + 1),
    };
    bounds.filter(|bound| bound.ty().is_some()).map(convert).collect()
}

impl Generics {
    pub(super) fn from_syntax(item: &impl HasGenericParams) -> Generics {
        let mut generics = Generics::default();
        for parameter in item.generic_param_list().into_iter().flat_map(|it| it.generic_params()) {
            match parameter {
                ast::GenericParam::LifetimeParam(_) => generics.lifetimes += 1,
                ast::GenericParam::TypeParam(parameter) => {
                    let name = get_name(&parameter);
                    generics.add_bounds(Type::named(&name, Vec::new()), &parameter);
                    let default = parameter.default_type().map(|ty| Type::from_syntax(Some(ty)));
                    generics.parameters.push(Parameter { name, default, constant: None });
                }
                ast::GenericParam::ConstParam(parameter) => generics.parameters.push(Parameter {
                    name: get_name(&parameter),
                    default: parameter.default_val().map(|it| Type::from_constant(Some(it), 0)),
                    constant: parameter.ty().as_ref().map(get_text),
                }),
            }
        }
        for predicate in item.where_clause().into_iter().flat_map(|clause| clause.predicates()) {
            generics.add_bounds(Type::from_syntax(predicate.ty()), &predicate);
        }
        generics
    }

    fn add_bounds(&mut self, bounded_type: Type, owner: &impl HasTypeBounds) {
        let bounds = convert_bounds(owner.type_bound_list(), 0);
        self.bounds.extend(bounds.into_iter().map(|bound| (bounded_type.clone(), bound)));
    }
}
