//! The operations that create an object from the subject's own functions, fields and variants.

use commute::Role;

use super::calls::CallBuilder;
use super::members::{Member, Signature};
use super::operation::{Access, Operation};
use super::resolved_type::{ResolvedType, Variant};
use super::template::escape_expression;
use super::type_resolver::{TypeResolver, is_unchecked};
use crate::syntax::Visibility;

/// Returns a constructor without parameters, which is named by its `expression`.
pub(super) fn create_expression_constructor(expression: &str) -> Operation {
    let template = escape_expression(expression);
    Operation::new(expression, Role::Constructor, Access::Create, template, ResolvedType::UNIT)
}

impl TypeResolver<'_> {
    /// Returns the constructors that code outside the module can call. The reason why one cannot
    /// be used is appended to `gaps`.
    pub(super) fn list_constructors(
        &self,
        members: &[Member],
        gaps: &mut Vec<String>,
    ) -> Vec<Operation> {
        let mut list_functions = |is_selected: &dyn Fn(&Member) -> bool| {
            let mut constructors = Vec::new();
            for member in members.iter().filter(|member| is_selected(member)) {
                let name = member.name();
                // A hasher or an allocator makes no difference that a method could show.
                let is_reported = member.function.visibility == Visibility::Public
                    && !name.contains("hasher")
                    && !name.ends_with("_in");
                match self.create_constructor(member) {
                    Some(Ok(constructor)) => constructors.push(constructor),
                    Some(Err(reason)) if is_reported => {
                        gaps.push(format!("the constructor `{name}` {reason}"))
                    }
                    _ => {}
                }
            }
            constructors
        };
        let mut list_inherent = |visibility| {
            list_functions(&|it| {
                it.of_trait.is_none()
                    && it.function.visibility == visibility
                    && it.is_visible(visibility)
            })
        };
        let mut constructors = list_inherent(Visibility::Public);
        if self.krate.implements(self.subject, "Default") {
            let call = format!("{}::default()", self.print_owner(self.subject));
            constructors.push(create_expression_constructor(&call));
        }
        constructors.extend(self.list_literals());
        let constants = self.list_constants(self.subject);
        constructors.extend(constants.iter().map(|path| create_expression_constructor(path)));
        for visibility in [Visibility::Restricted, Visibility::Private] {
            if constructors.is_empty() || visibility >= self.min_visibility {
                constructors.extend(list_inherent(visibility));
            }
        }
        let is_conversion =
            |it: &Member| it.of_trait.as_ref().is_some_and(|it| it.name() != "Default");
        // `From<Vec<T>>` and `From<&[T]>` reach the same states.
        let get_sorts =
            |it: &Operation| Vec::from_iter(it.parameters.iter().map(|it| it.ty.sort()));
        for conversion in list_functions(&is_conversion) {
            let is_duplicate = |other: &Operation| {
                other.name == conversion.name && get_sorts(other) == get_sorts(&conversion)
            };
            if !constructors.iter().any(is_duplicate) {
                constructors.push(conversion);
            }
        }
        constructors
    }

    /// Returns `None` if `member` is no constructor.
    fn create_constructor(&self, member: &Member) -> Option<Result<Operation, String>> {
        let signature = member.resolve_signature(self.krate, self.subject).ok()?;
        let is_excluded = self.settings.exclude.iter().any(|name| name == member.name());
        if member.function.receiver.is_some() || is_excluded || is_unchecked(member.name()) {
            return None;
        }
        let callee = format!("{}::{}", self.print_owner(self.subject), member.name());
        let builder = CallBuilder::new(self, create_expression_constructor(""));
        self.finish_constructor(builder, callee, member, &signature)
    }

    /// Returns the constructor that calls `callee`, unless that takes an object or returns none.
    pub(super) fn finish_constructor(
        &self,
        mut builder: CallBuilder,
        callee: String,
        member: &Member,
        signature: &Signature,
    ) -> Option<Result<Operation, String>> {
        self.extract_value(self.subject, &signature.result, String::new())?;
        if signature.parameters.iter().any(|it| it.ty.any(&|part| part == self.subject)) {
            return None;
        } else if let Err(reason) = builder.call_function(callee, member, signature, None) {
            return Some(Err(reason));
        }
        // No object or handle exists before the first constructor has run.
        let needs_object =
            |ty: &ResolvedType| matches!(ty, ResolvedType::Object(_) | ResolvedType::Handle(_));
        if builder.operation.parameters.iter().any(|parameter| parameter.ty.any(&needs_object)) {
            return None;
        }
        let call = std::mem::take(&mut builder.operation.template);
        builder.operation.template = self.extract_value(self.subject, &signature.result, call)?;
        Some(Ok(builder.finish_constructor()))
    }

    /// Returns a constructor per variant of an enum, or for a struct whose fields are all visible.
    fn list_literals(&self) -> Vec<Operation> {
        let has_private_field =
            self.list_fields(self.subject).iter().any(|it| !self.is_exported(it.2));
        let resolve_field = |ty: &_| self.resolve_argument(ty).filter(|it| !it.contains_object());
        let data = self.resolve_data(self.subject, &resolve_field).filter(|_| !has_private_field);
        let (owner, is_enum) = (
            self.print_owner(self.subject),
            data.as_ref().is_some_and(|it| it.kind == super::DataKind::Enum),
        );
        let literals = data.into_iter().flat_map(|data| data.variants).map(|variant| {
            let path = match is_enum {
                true => format!("{owner}::{}", variant.name()),
                false if owner.starts_with('<') => variant.path.clone(),
                false => owner.clone(),
            };
            let name = match variant.bracket {
                None => path.clone(),
                Some(_) if is_enum => format!("{path} {{ .. }}"),
                Some(_) => "{ .. }".into(),
            };
            let mut operation = create_expression_constructor(&name);
            let fields =
                variant.fields.iter().map(|(name, ty)| operation.add_parameter(name, ty.clone()));
            let placeholders = fields.collect();
            Operation { template: Variant { path, ..variant }.with(placeholders), ..operation }
        });
        literals.collect()
    }
}
