//! A type in one profile, with the translation of each operation that the driver can call.

use std::rc::Rc;

use commute::{Interface, Role, Sort};
use logic::Term;
use subject::table::{Operation, Subject};

use crate::compilation::{Compilation, ITEM_NAME, OUTPUT_FUNCTION};
use crate::executor::{Run, SymbolicExecutor, Value, Variables};
use crate::layout::Layout;
use crate::mir::{Operand, Terminator};
use crate::program::{Callee, Instance, Program};
use crate::transitions::Transition;
use crate::types::{Substitution, Type, U32};
use crate::{Result, TranslationError};

pub(crate) struct TypeTranslation<'a> {
    pub compilation: &'a Compilation<'a>,
    pub program: &'a Program,
    pub subject: &'a Subject,
    pub interface: &'a Interface,
    pub object_type: Type,
    pub layout: Layout,
    /// One for each operation of the interface.
    pub entries: Vec<Result<Entry>>,
    /// All code that can create an object or change its private fields, or why that is not known.
    pub transitions: std::result::Result<Vec<Transition>, String>,
}

/// A translated operation.
pub(crate) struct Entry {
    pub name: String,
    pub role: Role,
    /// The function that performs the operation.
    wrapper: Rc<Instance>,
    /// The function of the crate that the wrapper calls.
    pub target: Option<Rc<Instance>>,
    pub is_mutating: bool,
    pub parameters: Vec<Parameter>,
    /// Whether the result has the structure of the driver's sort.
    pub has_comparable_result: bool,
    pub code_hash: u64,
}

pub(crate) struct Parameter {
    pub name: String,
    pub layout: Layout,
    /// Whether it is a second object, by value or behind a shared reference.
    pub is_object: bool,
}

/// Returns an item whose parameter has the type of `subject`.
pub(crate) fn format_type_item(subject: &Subject) -> String {
    format!("fn {ITEM_NAME}(_: {}) {{}}\n", subject.instance)
}

pub(crate) fn format_wrapper_item(subject: &Subject, operation: &Operation) -> Result<String> {
    subject.format_wrapper(operation, ITEM_NAME, OUTPUT_FUNCTION).map_err(TranslationError::new)
}

/// Returns whether the driver's values of `sort` have the structure of `layout`, which has no references.
fn has_sort(layout: &Layout, sort: &Sort) -> bool {
    let has_fields = |record: &Layout, sorts: &[Sort]| match record {
        Layout::Record(fields) => {
            fields.len() == sorts.len()
                && fields.iter().zip(sorts).all(|((_, field), sort)| has_sort(field, sort))
        }
        _ => false,
    };
    match (layout, sort) {
        (Layout::Bool, Sort::Bool) | (Layout::Text, Sort::Text) => true,
        (Layout::Int(int), Sort::Char) => int.sort == U32,
        (Layout::Int(int), Sort::Int(sort)) => int.sort == *sort,
        (Layout::Table(table), Sort::List { item, .. }) => {
            table.is_list && has_sort(&table.value, item)
        }
        (Layout::Record(_), Sort::Tuple(sorts)) => has_fields(layout, sorts),
        (Layout::Record(_), Sort::Choice { variants, transparent: true, .. }) => {
            variants.len() == 1 && has_fields(layout, &variants[0])
        }
        (Layout::Variants(own), Sort::Option(some)) => {
            own.len() == 2 && has_fields(&own[1].1, std::slice::from_ref(some))
        }
        (Layout::Variants(own), Sort::Choice { variants, transparent: true, .. }) => {
            own.len() == variants.len()
                && own.iter().zip(variants).all(|((_, fields), sorts)| has_fields(fields, sorts))
        }
        _ => false,
    }
}

impl<'a> TypeTranslation<'a> {
    pub(crate) fn new(
        compilation: &'a Compilation<'a>,
        program: &'a Program,
        subject: &'a Subject,
        interface: &'a Interface,
    ) -> Result<TypeTranslation<'a>> {
        let type_item = compilation.get_instance(subject, format_type_item(subject))?;
        let object_type =
            program.instantiate(&type_item.body.local_types[1], &Substitution::default());
        let layout = program.get_layout(&object_type)?;
        let mut translation = TypeTranslation {
            compilation,
            program,
            subject,
            interface,
            object_type,
            layout,
            entries: Vec::new(),
            transitions: Ok(Vec::new()),
        };
        translation.require_no_aliasing()?;
        translation.entries = (0..subject.operations.len())
            .map(|operation| translation.translate_operation(operation))
            .collect();
        translation.transitions = translation.find_transitions();
        Ok(translation)
    }

    /// Returns whether a value of `value_type` can be changed through a shared reference.
    pub(crate) fn has_cells(&self, value_type: &Type) -> Result<bool> {
        Ok(self.program.list_contents(value_type)?.iter().any(Type::is_cell))
    }

    /// Returns the references and shared pointers in `value_type` whose targets can change.
    pub(crate) fn list_shared_cells(&self, value_type: &Type) -> Result<Vec<Type>> {
        let mut contents = self.program.list_contents(value_type)?;
        contents.retain(|part| {
            (part.is_shared_pointer() || part.referent().is_some())
                && self.has_cells(part) != Ok(false)
        });
        Ok(contents)
    }

    /// An object is a tree of values, so no two of its parts may point to one mutable value.
    fn require_no_aliasing(&self) -> Result<()> {
        let (contents, shared) = (
            self.program.list_contents(&self.object_type)?,
            self.list_shared_cells(&self.object_type)?,
        );
        let is_repeated = |part: &Type| {
            matches!(part.head, crate::types::Head::Collection(_))
                && self.list_shared_cells(part).is_ok_and(|inner| !inner.is_empty())
        };
        let pointees = Vec::from_iter(shared.iter().map(|pointer| &pointer.arguments[0]));
        let can_alias = shared.iter().any(|pointer| pointer.referent().is_some())
            || pointees
                .iter()
                .enumerate()
                .any(|(index, pointee)| pointees[..index].contains(pointee))
            || contents.iter().any(is_repeated);
        match can_alias {
            true => Err(TranslationError::new(format!(
                "the type `{}`, since two pointers to a mutable value may alias",
                shared[0]
            ))),
            false => Ok(()),
        }
    }

    fn translate_operation(&self, index: usize) -> Result<Entry> {
        let (operation, sorts) =
            (&self.subject.operations[index], &self.interface.operations[index]);
        let wrapper = self
            .compilation
            .get_instance(self.subject, format_wrapper_item(self.subject, operation)?)?;
        let is_constructor = operation.role == Role::Constructor;
        let parameter_types = &wrapper.body.parameter_types()
            [usize::from(operation.access != subject::table::Access::Create)..];
        let parameters = operation
            .parameters
            .iter()
            .zip(parameter_types)
            .zip(&sorts.parameters)
            .map(|((parameter, parameter_type), sort)| {
                let layout = self.program.get_layout(parameter_type)?;
                let is_object = *sort == Sort::Object
                    && *parameter_type.referent().unwrap_or(parameter_type) == self.object_type;
                let is_supported = match is_object {
                    true => !is_constructor && !self.has_cells(&self.object_type)?,
                    false => has_sort(&layout.without_references(), sort),
                };
                let unsupported = || {
                    TranslationError::new(format!("the type of the parameter `{}`", parameter.name))
                        .with_function(&operation.name)
                };
                is_supported
                    .then(|| Parameter { name: parameter.name.clone(), layout, is_object })
                    .ok_or_else(unsupported)
            });
        let result_layout = self
            .find_result_layout(&wrapper)
            .map_err(|error| error.with_function(&operation.name))?;
        let mut entry = Entry {
            name: operation.name.clone(),
            role: operation.role,
            parameters: parameters.collect::<Result<_>>()?,
            wrapper,
            target: None,
            is_mutating: false,
            has_comparable_result: has_sort(&result_layout.without_references(), &sorts.result),
            code_hash: 0,
        };
        if is_constructor != (operation.access == subject::table::Access::Create) {
            return Err(TranslationError::new(format!(
                "the way in which `{}` is called",
                operation.name
            )));
        }
        let mut executor = SymbolicExecutor::new(self.program, false);
        let object = executor.create_symbolic(&self.layout, "", &mut Variables::typed());
        let arguments = entry.parameters.iter().map(|parameter| {
            executor.create_symbolic(&parameter.layout, &parameter.name, &mut Variables::typed())
        });
        let arguments = Vec::from_iter(arguments);
        let run = entry.run(&mut executor, &object, &arguments, Term::TRUE)?;
        entry.is_mutating = !is_constructor && run.objects[0] != object;
        entry.code_hash = executor.code_hash;
        entry.target = entry.wrapper.callees.iter().find_map(|callee| match callee.get() {
            Some(Ok(Callee::Body(instance))) if !instance.definition.is_model() => {
                Some(instance.clone())
            }
            _ => None,
        });
        Ok(entry)
    }

    /// Returns the layout of the value that `wrapper` passes to the output function.
    fn find_result_layout(&self, wrapper: &Instance) -> Result<Layout> {
        let result_type = wrapper.body.blocks.iter().find_map(|block| match &block.terminator {
            Terminator::Call { callee, arguments, .. } if callee.name() == OUTPUT_FUNCTION => {
                match &arguments[0] {
                    Operand::Place(place) => Some(&place.value_type),
                    Operand::Constant(_, value_type) => Some(value_type),
                    Operand::NamedConstant(_) => None,
                }
            }
            _ => None,
        });
        let unsupported = || TranslationError::new("the type of the result");
        let layout = self.program.get_layout(result_type.ok_or_else(unsupported)?)?;
        // The referents are gone when the items of a table are read.
        let has_reference =
            |part: &Layout| part.any(&|inner| matches!(inner, Layout::Reference(_)));
        let has_borrowed_items =
            layout.any(&|part| matches!(part, Layout::Table(_)) && has_reference(part));
        (!has_borrowed_items).then_some(layout).ok_or_else(unsupported)
    }

    pub(crate) fn get_entry(&self, operation: usize) -> Result<&Entry> {
        self.entries[operation].as_ref().map_err(TranslationError::clone)
    }

    /// Returns the translated operations for which `predicate` holds, with their indices.
    pub(crate) fn list_entries(&self, predicate: impl Fn(&Entry) -> bool) -> Vec<(usize, &Entry)> {
        let entries = self
            .entries
            .iter()
            .enumerate()
            .filter_map(|(index, entry)| Some((index, entry.as_ref().ok()?)));
        entries.filter(|(_, entry)| predicate(entry)).collect()
    }

    /// Returns whether `other`, the same type in another profile, has the same clauses.
    pub(crate) fn has_same_code(&self, other: &TypeTranslation) -> bool {
        let list_hashes = |translation: &TypeTranslation| {
            let entries = translation
                .entries
                .iter()
                .map(|entry| entry.as_ref().ok().map(|entry| entry.code_hash));
            let transitions = translation.transitions.as_ref().ok();
            (
                Vec::from_iter(entries),
                transitions
                    .map(|list| Vec::from_iter(list.iter().map(|transition| transition.code_hash))),
            )
        };
        list_hashes(self) == list_hashes(other)
    }
}

impl Entry {
    pub(crate) fn is_constructor(&self) -> bool {
        self.role == Role::Constructor
    }

    /// Returns whether a call sequence may use this operation to change an object.
    pub(crate) fn builds_states(&self) -> bool {
        self.is_mutating && self.role != Role::Variant
    }

    pub(crate) fn takes_object(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.is_object)
    }

    /// A constructor ignores `object`, and its result is the new one.
    pub(crate) fn run(
        &self,
        executor: &mut SymbolicExecutor,
        object: &Value,
        arguments: &[Value],
        guard: Term,
    ) -> Result<Run> {
        let receiver = (!self.is_constructor()).then(|| Value::object_reference(0));
        let arguments = receiver.into_iter().chain(arguments.iter().cloned()).collect();
        executor.run(&self.wrapper, std::slice::from_ref(object), arguments, guard)
    }
}

impl Parameter {
    /// Returns `object` as an argument for this parameter.
    pub(crate) fn pass_object(&self, object: Value) -> Value {
        if matches!(self.layout, Layout::Reference(_)) { Value::temporary(object) } else { object }
    }
}
