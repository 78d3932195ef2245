//! How the values of an argument are constructed.
//!
//! The first rule that applies wins: the expressions in `speclens.toml`, the built-in types, public
//! fields and variants, and the type's own constructors. A dependency's types follow the same rules.

use super::members::{Member, Signature};
use super::resolved_type::{DataKind, NamedType, ResolvedType, SequenceKind, Variant};
use super::template::{escape_expression, format_placeholder, parse_template};
use super::type_resolver::{MAX_DEPTH, PartResolver, TypeResolver};
use crate::source::{Scope, ValueSettings};
use crate::syntax::{Receiver, Type, Visibility};

const MAX_CONSTRUCTOR_COUNT: usize = 8;
const MAX_SETTER_COUNT: usize = 8;
/// A type whose name ends like this is left at its defaults, apart from its setters. Random
/// arguments to its constructor would mostly be invalid.
const CONFIGURATION_SUFFIXES: [&str; 4] = ["Config", "Options", "Settings", "Params"];
/// Texts that `FromStr` accepts, by a word in the name of the type. Each `{}` is a small number.
const TEXT_FORMATS: [(&str, &str); 8] = [
    ("Version", "{}.{}.0"),
    ("Url", "http://host{}.example/{}"),
    ("Uri", "http://host{}.example/{}"),
    ("Uuid", "{:016x}{:016x}"),
    ("Date", "20{:02}-01-01"),
    ("Cidr", "{}.0.0.0/{}"),
    ("Decimal", "{}.{}"),
    ("Int", "{}"),
];

impl TypeResolver<'_> {
    /// Returns `None` if values of `ty` cannot be generated.
    pub(super) fn resolve_argument(&self, ty: &Type) -> Option<ResolvedType> {
        self.resolve_argument_in(ty, &[])
    }

    /// `enclosing_types` are the user-defined types whose values are being built around this one.
    fn resolve_argument_in(&self, ty: &Type, enclosing_types: &[&Type]) -> Option<ResolvedType> {
        if let Some(settings) =
            self.find_value_settings(ty).filter(|_| !enclosing_types.contains(&ty))
        {
            return self.resolve_configured(ty, settings, enclosing_types);
        }
        let resolve_part = |part: &Type| self.resolve_argument_in(part, enclosing_types);
        // `Option<!>` and `Result<T, !>` have one inhabited variant.
        let is_never = |ty: &Type| *ty == Type::Verbatim("!".into()) || ty.name() == "Infallible";
        let only_variant = match (ty.name(), ty.arguments()) {
            ("Option", [some]) if is_never(some) => Some(("None", Vec::new())),
            ("Result", [ok, error]) if is_never(error) => Some(("Ok($0)", vec![resolve_part(ok)?])),
            _ => None,
        };
        if let Some((template, fields)) = only_variant {
            let variants = vec![Variant::from_template(parse_template(template), fields)];
            let named = NamedType::without_traits(self.print(ty));
            return ResolvedType::from_variants(named, DataKind::Constructed, variants);
        }
        match self.resolve_builtin(ty, &resolve_part) {
            Some(Some(ResolvedType::Pointer { constructor: None, .. })) | None => {}
            Some(resolved) => return resolved,
        }
        // A recursive type is unrolled once.
        let recursion_count = enclosing_types.iter().filter(|other| **other == ty).count();
        match ty {
            Type::Path { arguments, .. } if ty.name() == "IntoIter" => Some(
                ResolvedType::from_item(resolve_part(arguments.first()?)?, SequenceKind::Iterator),
            ),
            Type::Local(..) if enclosing_types.len() < MAX_DEPTH && recursion_count < 2 => {
                let inner_types = [enclosing_types, &[ty]].concat();
                let resolve_part = |part: &Type| self.resolve_argument_in(part, &inner_types);
                match self.resolve_data(ty, &resolve_part) {
                    Some(data) => Some(ResolvedType::Data(data.into())),
                    None if recursion_count > 0 => None,
                    None => self.construct(ty, &resolve_part, enclosing_types.len()),
                }
            }
            Type::Local(..) => None,
            _ => self.construct_standard_type(ty, &resolve_part).or_else(|| {
                self.resolve_in_dependency(ty, |resolver, ty| resolver.resolve_argument(ty))
            }),
        }
    }

    pub(super) fn find_value_settings(&self, ty: &Type) -> Option<&ValueSettings> {
        let is_match = |name: &str| match Type::parse(name) {
            Some(Type::Path { path, arguments, .. }) if path.len() == 1 && arguments.is_empty() => {
                path[0] == self.krate.name_of(ty) || (path[0] == "String" && ty.name() == "str")
            }
            other => other
                .is_some_and(|it| self.krate.resolve(&it, &Scope::from_module(self.module)) == *ty),
        };
        let mut values = self.krate.target.settings.values.iter().filter(|_| ty != self.subject);
        values.find(|(name, _)| is_match(name)).map(|(_, settings)| settings)
    }

    /// Classifies `ty` by the examples and the generator of `settings`.
    pub(super) fn resolve_configured(
        &self,
        ty: &Type,
        settings: &ValueSettings,
        enclosing_types: &[&Type],
    ) -> Option<ResolvedType> {
        let (named, conversion) = match ty {
            Type::Reference { is_mutable, to } => {
                let to = self.resolve_configured(to, settings, enclosing_types)?.into();
                return Some(ResolvedType::Reference { is_mutable: *is_mutable, to });
            }
            Type::Slice(item) => {
                (NamedType::new(format!("Vec<{}>", self.print(item))), "Vec::from")
            }
            _ if ["str", "String"].contains(&ty.name()) => {
                (NamedType::new("String".into()), "String::from")
            }
            _ => (self.describe(ty), ""),
        };
        let create_variant = |expression: String, fields| {
            let is_atomic = expression.chars().all(|c| c.is_alphanumeric() || "_:".contains(c));
            let template = match conversion.is_empty() && is_atomic {
                true => expression,
                false => format!("{conversion}({expression})"),
            };
            Variant::from_template(template, fields)
        };
        let examples = settings.examples.iter().map(|example| escape_expression(&example.0));
        let mut variants: Vec<Variant> =
            examples.map(|it| create_variant(it, Vec::new())).collect();
        if let Some(generator) = &settings.generator {
            let inner_types = [enclosing_types, &[ty]].concat();
            let fields = generator.get_parameter_types()?.into_iter().map(|parameter| {
                let parameter = self.krate.resolve(&parameter, &Scope::from_module(self.module));
                self.resolve_argument_in(&parameter, &inner_types)
            });
            let fields: Vec<ResolvedType> = fields.collect::<Option<_>>()?;
            let arguments: Vec<String> = (0..fields.len()).map(format_placeholder).collect();
            let call = format!("({})({})", escape_expression(&generator.0), arguments.join(", "));
            variants.push(create_variant(call, fields));
        }
        ResolvedType::from_variants(named, DataKind::Constructed, variants)
    }

    /// Classifies a type with private fields by its constructors, alone or followed by setters.
    fn construct(
        &self,
        ty: &Type,
        resolve_part: PartResolver,
        depth: usize,
    ) -> Option<ResolvedType> {
        // The crate's own callers can pass what its restricted constructors return.
        let is_dependency = self.krate.extern_name.is_some();
        let min_visibility =
            if is_dependency { Visibility::Public } else { Visibility::Restricted };
        let resolver = TypeResolver { min_visibility, handles: Vec::new(), ..*self };
        let (owner, members) = (self.print_owner(ty), resolver.list_exported_members(ty));
        // Returns the call's argument list, whose placeholders follow those of `fields`.
        let append_arguments = |signature: &Signature, fields: &mut Vec<ResolvedType>| {
            let first_index = fields.len();
            for parameter in &signature.parameters {
                (!parameter.ty.any(&|part| part == ty || part == self.subject)).then_some(())?;
                fields.push(resolve_part(&parameter.ty)?);
            }
            let placeholders: Vec<_> =
                (first_index..fields.len()).map(format_placeholder).collect();
            Some(placeholders.join(", "))
        };
        let create_constructor = |(member, signature): &(Member, Signature)| {
            (member.function.receiver.is_none() && !signature.is_async).then_some(())?;
            let (mut fields, name) = (Vec::new(), member.name());
            let callee = match &member.of_trait {
                None => format!("{owner}::{name}"),
                Some(of_trait) if of_trait.name() == "From" => format!("{owner}::from"),
                Some(of_trait) if of_trait.name() == "TryFrom" => {
                    format!("<{} as std::convert::TryFrom<_>>::try_from", self.print(ty))
                }
                Some(_) => return None,
            };
            let call = format!("{callee}({})", append_arguments(signature, &mut fields)?);
            let template = self.extract_value(ty, &signature.result, call)?;
            let is_generic = signature.parameters.iter().any(|parameter| parameter.is_generic);
            Some(Variant { is_generic, ..Variant::from_template(template, fields) })
        };
        let list_constructors = |is_inherent: bool| {
            let members = members.iter().filter(move |it| it.0.of_trait.is_none() == is_inherent);
            members.filter_map(create_constructor).take(MAX_CONSTRUCTOR_COUNT)
        };
        let mut variants: Vec<Variant> = list_constructors(true).collect();
        let is_constant = |variant: &Variant| variant.fields.is_empty();
        if variants.iter().all(is_constant) {
            variants.extend(list_constructors(false));
        }
        if variants.iter().all(is_constant) && self.krate.implements(ty, "FromStr") {
            variants.extend(self.create_parsing_variants(ty));
        }
        if variants.iter().all(is_constant) {
            let paths = resolver.list_constants(ty).into_iter().take(MAX_CONSTRUCTOR_COUNT);
            variants.extend(paths.map(|path| Variant::from_template(path, Vec::new())));
        }
        if variants.is_empty() && self.krate.implements(ty, "Default") {
            variants.push(Variant::from_template(format!("{owner}::default()"), Vec::new()));
        }
        let name = self.krate.name_of(ty);
        if CONFIGURATION_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
            && variants.iter().any(is_constant)
        {
            variants.retain(is_constant);
        }

        // Returns `variant` followed by a call of the setter, if it is one.
        let append_setter = |variant: &Variant, (member, signature): &(Member, Signature)| {
            let mut fields: Vec<ResolvedType> =
                variant.fields.iter().map(|it| it.1.clone()).collect();
            let returns_self = signature.result == *ty;
            let is_setter = match member.function.receiver? {
                Receiver::Mutable => !signature.parameters.is_empty(),
                _ => returns_self,
            };
            (is_setter && member.of_trait.is_none() && !signature.is_async).then_some(())?;
            let call = format!("{}({})", member.name(), append_arguments(signature, &mut fields)?);
            let base = variant.template.as_ref()?;
            let template = match (returns_self, base.strip_suffix(" x }")) {
                (true, None) => format!("{base}.{call}"),
                (true, Some(statements)) => format!("{statements} x = x.{call}; x }}"),
                (false, None) => format!("{{ let mut x = {base}; x.{call}; x }}"),
                (false, Some(statements)) => format!("{statements} x.{call}; x }}"),
            };
            let is_generic =
                variant.is_generic || signature.parameters.iter().any(|it| it.is_generic);
            Some(Variant { is_generic, ..Variant::from_template(template, fields) })
        };
        let is_builder = name.ends_with("Builder") || variants.iter().all(is_constant);
        if let Some(base) = variants.first().cloned().filter(|_| is_builder && depth < 2) {
            let setters = members.iter().filter(|member| append_setter(&base, member).is_some());
            let setters: Vec<_> = setters.take(MAX_SETTER_COUNT).collect();
            variants.extend(setters.iter().filter_map(|setter| append_setter(&base, setter)));
            // Calling all setters meets a builder's required fields. A sole one is called twice.
            let sequence = setters.iter().cycle().take(setters.len().max(2));
            let complete = sequence.clone().try_fold(base, |it, setter| append_setter(&it, setter));
            variants.extend(complete.filter(|_| !setters.is_empty()));
        }
        ResolvedType::from_variants(self.describe(ty), DataKind::Constructed, variants)
    }

    fn create_parsing_variants(&self, ty: &Type) -> Vec<Variant> {
        let (name, suffix) =
            (self.krate.name_of(ty), format!(".parse::<{}>().ok().unwrap()", self.print(ty)));
        let create_formatted = |format: &str| {
            let count = format.matches('{').count();
            let arguments: String = (0..count).map(|index| format!(", ${index}")).collect();
            let template = parse_template(&format!("format!({format:?}{arguments}){suffix}"));
            Variant::from_template(template, vec![ResolvedType::unsigned(8); count])
        };
        if let Some((_, format)) = TEXT_FORMATS.iter().find(|(word, _)| name.contains(word)) {
            return vec![create_formatted(format)];
        }
        let text = Variant::from_template(format_placeholder(0) + &suffix, vec![ResolvedType::Str]);
        vec![text, create_formatted("{}")]
    }

    /// Returns an expression that takes a `target` out of `expression`, which has the type `ty`.
    /// It panics if there is none.
    pub(super) fn extract_value(
        &self,
        target: &Type,
        ty: &Type,
        expression: String,
    ) -> Option<String> {
        self.extract_value_at(target, ty, expression, 0)
    }

    fn extract_value_at(
        &self,
        target: &Type,
        ty: &Type,
        expression: String,
        depth: usize,
    ) -> Option<String> {
        let extract = |ty, expression| self.extract_value_at(target, ty, expression, depth + 1);
        match (ty, ty.name(), ty.arguments()) {
            _ if ty == target => Some(expression),
            _ if depth > MAX_DEPTH => None,
            (Type::Tuple(fields), ..) => (0..)
                .zip(fields)
                .find_map(|(index, field)| extract(field, format!("{expression}.{index}"))),
            (_, "Option", [some]) => extract(some, format!("{expression}.unwrap()")),
            (_, "Result", [ok, ..]) => extract(ok, format!("{expression}.ok().unwrap()")),
            (_, "Box", [inner]) => extract(inner, format!("(*{expression})")),
            (Type::Path { path, .. }, "Rc" | "Arc", [inner]) => {
                extract(inner, format!("{}::into_inner({expression}).unwrap()", path.join("::")))
            }
            (_, "Cow", [inner]) => extract(inner, format!("{expression}.into_owned()")),
            (_, "Cell" | "RefCell", [inner]) => {
                extract(inner, format!("{expression}.into_inner()"))
            }
            (_, "Mutex" | "RwLock", [inner]) => {
                extract(inner, format!("{expression}.into_inner().unwrap()"))
            }
            (_, "Vec", [item]) => extract(item, format!("{expression}.pop().unwrap()")),
            (Type::Array(parts), ..) => {
                extract(&parts[0], format!("Vec::from({expression}).pop().unwrap()"))
            }
            (Type::Bounded(bounds), ..) => {
                let item = bounds.iter().find_map(|bound| bound.get_binding("Item"))?;
                extract(item, format!("{expression}.into_iter().next().unwrap()"))
            }
            _ => {
                let fields = self.list_fields(ty).into_iter().filter(|it| self.is_exported(it.2));
                let fields = fields.map(|(name, ty, _)| (format!("{expression}.{name}"), ty));
                let payloads = self.list_payloads(ty, "x").into_iter().map(|(pattern, ty)| {
                    (format!("(match {expression} {{ {pattern} => x, _ => panic!() }})"), ty)
                });
                let mut parts = fields.chain(payloads);
                parts.find_map(|(text, ty)| self.extract_value_at(target, &ty, text, depth + 2))
            }
        }
    }
}
