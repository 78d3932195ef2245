//! One entry of the method table: an expression that the driver evaluates on an object.

use std::ops::Range;

use commute::{Role, Sort, ValueObservability};

use super::resolved_type::{ResolvedType, SequenceKind};
use super::template::{RECEIVER, fill_template, format_placeholder};
use crate::rust::owned::Conversion;

#[derive(Clone, Debug)]
pub struct Operation {
    pub name: String,
    pub role: Role,
    pub access: Access,
    pub parameters: Vec<Parameter>,
    /// For a constructor, the receivers that its template returns beside the object.
    pub result: ResolvedType,
    /// The bytes of its function in the expansion.
    pub definition: Option<Range<usize>>,
    /// The call as an expression, with placeholders for the receiver and the arguments.
    pub(crate) template: String,
    pub(crate) effect: Effect,
    /// The traits that must be in scope.
    pub(crate) traits: Vec<String>,
    /// Whether `template` calls `block_on`.
    pub(crate) is_async: bool,
    /// Whether `template` reads the field `name`, or calls that method with exactly `parameters`.
    pub(crate) is_plain_call: bool,
    pub(crate) can_distinguish_states: bool,
    pub(crate) exposes_representation: bool,
    pub(crate) value_observability: Vec<(Sort, ValueObservability)>,
}

/// What a call does with the variable that holds the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Create,
    Shared,
    Mutable,
    /// It consumes the object and returns the next one, as a builder does.
    Replace,
    Consume,
}

/// What the driver and a witness do for an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Evaluate the template, and drop its result.
    Evaluate,
    /// Evaluate the template, and keep its result alive. A result that borrows the object is
    /// dropped before the next call that needs exclusive access.
    Retain { borrows_object: bool },
    /// Read the live results of those calls of the operation `source` that had equal arguments.
    ReadRetained { source: usize },
    /// Drop the oldest of those results.
    Release { source: usize },
    /// Sleep for the entry of [`SLEEP_MILLISECONDS`] that the argument selects.
    Sleep,
    /// Compare the two objects of a trial with `==`.
    CompareObjects,
}

/// Each is a little longer than a common timeout. An index past the end selects the last.
pub(crate) const SLEEP_MILLISECONDS: [u64; 9] =
    [30, 250, 1100, 5500, 65_000, 660_000, 3_900_000, 90_000_000, 35_000_000_000];

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub ty: ResolvedType,
    /// The function does not fix its type, so a literal for it must.
    pub(crate) is_generic: bool,
}

impl Operation {
    /// Returns an operation without parameters that is not a function of the source.
    pub(super) fn new(
        name: &str,
        role: Role,
        access: Access,
        template: String,
        result: ResolvedType,
    ) -> Operation {
        Operation {
            name: name.into(),
            role,
            access,
            parameters: Vec::new(),
            result,
            definition: None,
            template,
            effect: Effect::Evaluate,
            traits: Vec::new(),
            is_async: false,
            is_plain_call: false,
            can_distinguish_states: true,
            exposes_representation: false,
            value_observability: Vec::new(),
        }
    }

    /// Returns an operation whose template is the object itself, to be extended by calls.
    pub(super) fn from_receiver(role: Role, access: Access) -> Operation {
        Operation::new("", role, access, RECEIVER.into(), ResolvedType::UNIT)
    }

    /// Returns the placeholder of the new parameter.
    pub(super) fn add_parameter(&mut self, name: &str, ty: ResolvedType) -> String {
        self.parameters.push(Parameter { name: name.into(), ty, is_generic: false });
        format_placeholder(self.parameters.len() - 1)
    }

    pub(crate) fn call(&self, receiver: &str, arguments: &[String]) -> String {
        fill_template(&self.template, receiver, arguments)
    }

    /// Returns the type of the result as conditions see it: references followed, iterators
    /// collected.
    pub fn owned_result(&self) -> ResolvedType {
        let is_retained = matches!(self.effect, Effect::Retain { .. });
        match self.access {
            Access::Create => ResolvedType::UNIT,
            _ => Conversion::FOR_FORMULA.convert(&self.result, "", is_retained).1,
        }
    }

    /// Returns the type of a list of this operation's live results, in their owned form.
    pub(super) fn get_retained_list_type(&self) -> ResolvedType {
        let item = Conversion::FOR_FORMULA.convert(&self.result, "", true).1;
        ResolvedType::from_item(item, SequenceKind::Vec)
    }

    /// Returns the names of the arguments and of the result, in the call with this `number`.
    pub fn variables(&self, number: usize) -> (Vec<String>, Option<String>) {
        let append_number = |name: &str| match name.ends_with(|c: char| c.is_ascii_digit()) {
            true => format!("{name}_{number}"),
            false => format!("{name}{number}"),
        };
        let mut arguments: Vec<String> = Vec::new();
        for parameter in &self.parameters {
            // `r1` is always the result, and a name must not start with a digit.
            let mut name = match parameter.name.trim_start_matches("r#").trim_start_matches('_') {
                "r" => "r_".to_string(),
                name if name.starts_with(char::is_alphabetic) => name.into(),
                _ => "arg".into(),
            };
            while arguments.contains(&append_number(&name)) {
                name.push('_');
            }
            arguments.push(append_number(&name));
        }
        (arguments, (self.result != ResolvedType::UNIT).then(|| append_number("r")))
    }

    pub(super) fn describe(&self) -> commute::Operation {
        // A formula passes its owned variables by reference, by copy or as clones.
        let is_passable = |parameter: &Parameter| {
            let is_clone = !parameter.ty.any(&|ty| match ty {
                ResolvedType::Data(data) => !data.ty.is_clone,
                ResolvedType::Handle(handle) => !handle.is_clone,
                _ => false,
            });
            match &parameter.ty {
                ResolvedType::Reference { is_mutable: false, to } => {
                    to.parts().iter().all(|part| part.is_owned())
                        && !matches!(**to, ResolvedType::Object(_))
                }
                ty => ty.is_owned() && is_clone,
            }
        };
        let result = self.owned_result();
        commute::Operation {
            name: self.name.clone(),
            role: self.role,
            parameters: self.parameters.iter().map(|parameter| parameter.ty.sort()).collect(),
            result: result.sort(),
            is_shared: self.access == Access::Shared && self.role != Role::Mutator,
            can_distinguish_states: self.can_distinguish_states,
            exposes_representation: self.exposes_representation,
            value_observability: self.value_observability.clone(),
            // A returned object is compared only through the reply's digest.
            is_allowed_in_formulas: matches!(self.role, Role::Method | Role::Observer)
                && self.is_plain_call
                && self.effect == Effect::Evaluate
                && !result.contains_object()
                && self.traits.is_empty()
                && self.parameters.iter().all(is_passable),
        }
    }
}
