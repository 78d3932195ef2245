//! Finds all code that can create an object or change its private fields.
//!
//! A function is a *writer* if its MIR builds the type, assigns to a private field or borrows one
//! mutably, or calls a writer that is private. Each writer that is not private is a transition: it
//! is executed on arbitrary arguments, and each object that it leaves or returns is reachable. A
//! private writer may break an invariant midway, since it only runs as part of transitions. If a
//! transition cannot be translated, every state counts as reachable.

use std::rc::Rc;

use logic::Term;

use crate::executor::{SymbolicExecutor, Value, Variables};
use crate::mir::{Body, Definition, Operand, Place, Projection, Rvalue, Statement, Terminator};
use crate::program::Instance;
use crate::reachability::Object;
use crate::translation::TypeTranslation;
use crate::types::{Head, Matcher, Path, Substitution, Type};
use crate::{Result, TranslationError};

pub(crate) struct Transition {
    instance: Rc<Instance>,
    /// The operation that calls it with the same parameters.
    pub operation: Option<usize>,
    pub code_hash: u64,
}

/// A transition on arbitrary arguments.
pub(crate) struct TransitionRun {
    pub inputs: Vec<Object>,
    /// The arguments, without the receiver.
    pub arguments: Vec<Value>,
    /// The objects that it leaves or returns, each with the condition under which it does.
    pub outputs: Vec<(Term, Value)>,
}

impl Transition {
    pub(crate) fn name(&self) -> &str {
        self.instance.definition.get_identifier()
    }
}

/// Returns the paths of the functions and constants that `body` calls or mentions.
fn list_mentioned_paths(body: &Body) -> Vec<&Path> {
    let mut paths = Vec::new();
    for block in &body.blocks {
        let mut operands =
            Vec::from_iter(block.statements.iter().flat_map(|(statement, _)| match statement {
                Statement::Assign(_, rvalue) => rvalue.list_operands(),
                _ => Vec::new(),
            }));
        if let Terminator::Call { callee, arguments, .. } = &block.terminator {
            paths.push(callee);
            operands.extend(arguments);
        }
        paths.extend(operands.into_iter().filter_map(|operand| match operand {
            Operand::NamedConstant(path) => Some(path),
            Operand::Constant(_, Type { head: Head::Function(path), .. }) => Some(&**path),
            _ => None,
        }));
    }
    paths.extend(body.local_types.iter().filter_map(|local| {
        if let Head::Function(path) = &local.head { Some(&**path) } else { None }
    }));
    paths
}

impl TypeTranslation<'_> {
    /// The error says why any state may be reachable.
    pub(crate) fn find_transitions(&self) -> std::result::Result<Vec<Transition>, String> {
        let declarations = &self.program.declarations;
        let declaration =
            self.program.get_declaration(&self.object_type).map_err(|error| error.to_string())?;
        if declaration.is_enum || declaration.variants[0].fields.iter().all(|field| field.is_public)
        {
            return Err(format!("any code can build a `{}`", self.subject.name));
        } else if declarations
            .unsafe_modules
            .iter()
            .any(|module| module.starts_with(&self.subject.get_module_path()))
        {
            return Err("`unsafe` code in its module may change the fields".into());
        }
        let definitions = &self.program.definitions;
        let mut writers: Vec<&Rc<Definition>> = Vec::new();
        let mut pending = Vec::from_iter(
            definitions.iter().filter(|definition| self.is_direct_writer(definition)),
        );
        let mut transitions = Vec::new();
        while let Some(definition) = pending.pop() {
            if writers.iter().any(|known| Rc::ptr_eq(known, definition)) {
                continue;
            }
            writers.push(definition);
            let name = definition.get_identifier().trim_start_matches("r#");
            let is_called = self.subject.operations.iter().any(|operation| operation.name == name);
            if let Some((parent, _)) =
                definition.name.rsplit_once("::").filter(|(_, last)| last.starts_with('{'))
            {
                // A closure or an inline constant runs as part of the function around it.
                pending.extend(definitions.iter().filter(|other| other.name == parent));
            } else if name == self.subject.name
                || !is_called && declarations.is_private.get(name) == Some(&true)
            {
                pending.extend(
                    definitions.iter().filter(|other| mentions_definition(other, definition)),
                );
            } else if !self.is_aliasing_clone(definition) {
                let describe = |error: TranslationError| {
                    format!("`{name}` may change the fields, and {error}")
                };
                transitions.push(self.create_transition(definition).map_err(describe)?);
            }
        }
        transitions.reverse();
        Ok(transitions)
    }

    fn is_direct_writer(&self, definition: &Definition) -> bool {
        let mut bodies = [definition]
            .into_iter()
            .chain(definition.promoted_constants.iter().map(|constant| &**constant));
        bodies.any(|definition| {
            definition.text.contains(&self.subject.name)
                && definition.get_body().map_or(true, |body| self.writes_fields(body, definition))
        })
    }

    fn writes_fields(&self, body: &Body, definition: &Definition) -> bool {
        let Ok(declaration) = self.program.get_declaration(&self.object_type) else { return true };
        let is_object = |value_type: &Type| value_type.head == self.object_type.head;
        let is_private_part = |place: &Place| {
            place.projections.iter().any(|(projection, base_type)| {
                matches!(projection, Projection::Field(index) if is_object(base_type) && !declaration.variants[0].fields[*index].is_public)
            })
        };
        let is_formatting = |path: &&Path| {
            path.starts_in_std() && path.segments.iter().any(|segment| &*segment.name == "fmt")
        };
        let has_cells = self.has_cells(&self.object_type) != Ok(false);
        let is_derived_debug = definition.name.ends_with("::fmt")
            && list_mentioned_paths(body).iter().all(is_formatting);
        let is_write = |statement: &Statement| match statement {
            Statement::Assign(destination, _) if is_private_part(destination) => true,
            Statement::Assign(destination, Rvalue::Aggregate(..))
                if is_object(&destination.value_type) =>
            {
                true
            }
            Statement::Assign(_, Rvalue::Borrow { place, is_mutable }) => {
                is_private_part(place) && (*is_mutable || has_cells && !is_derived_debug)
            }
            // A field that is moved out may be a pointer into a shared value.
            Statement::Assign(_, rvalue) => has_cells
                && rvalue.list_operands().iter().any(
                    |operand| matches!(operand, Operand::Place(place) if is_private_part(place)),
                ),
            Statement::Unsupported { .. } | Statement::StorageDead(_) => false,
        };
        let has_write = body.blocks.iter().any(|block| {
            block.statements.iter().any(|(statement, _)| is_write(statement))
                || matches!(&block.terminator, Terminator::Call { destination, .. } if is_private_part(destination))
        });
        // An unparsed statement can write only through a local that is no shared reference, and
        // whose type is or may contain an object.
        let allows_write = |local: &Type| {
            (has_cells || local.head != Head::Reference { is_mutable: false })
                && local.any(&|part| matches!(part.head, Head::Named(_) | Head::Closure(_)))
                && self
                    .program
                    .list_contents(local)
                    .map_or(true, |contents| contents.iter().any(is_object))
        };
        let mut unparsed_locals =
            body.unparsed_locals.iter().filter_map(|&local| body.local_types.get(local));
        has_write || !is_derived_debug && unparsed_locals.any(allows_write)
    }

    /// Returns whether `definition` is the derived `Clone` of a struct that is one shared pointer.
    /// The clone is then the same object under another name.
    fn is_aliasing_clone(&self, definition: &Definition) -> bool {
        let is_clone =
            |path: &Path| path.trait_type.as_ref().and_then(Type::std_name) == Some("clone::Clone");
        let is_pointer_clone = |path: &&Path| {
            is_clone(path) && path.self_type.as_ref().is_some_and(Type::is_shared_pointer)
        };
        definition.get_path().is_some_and(is_clone)
            && self.program.list_parts(&self.object_type).is_ok_and(|fields| fields.len() == 1)
            && definition.get_body().is_ok_and(
                |body| matches!(&list_mentioned_paths(body)[..], [path] if is_pointer_clone(path)),
            )
    }

    fn create_transition(&self, definition: &Rc<Definition>) -> Result<Transition> {
        let body = definition.get_body()?;
        let entries = self.list_entries(|entry| {
            entry.target.as_ref().is_some_and(|target| Rc::ptr_eq(&target.definition, definition))
        });
        // Each occurrence of the type must be this instance, or another instance could build this one.
        let mut matcher = Matcher::default();
        let signature = &body.local_types[..=body.parameter_names.len()];
        let mut pending = Vec::from_iter(signature);
        let mut occurrences = Vec::new();
        while let Some(part) = pending.pop() {
            occurrences.extend((part.head == self.object_type.head).then_some(part));
            pending.extend(part.arguments.iter());
        }
        let is_one_instance = occurrences.first().is_some_and(|first| {
            occurrences.iter().all(|other| other == first)
                && matcher.match_type(first, &self.object_type)
        });
        if !is_one_instance {
            return Err(TranslationError::new(format!(
                "a function whose signature does not name `{}`",
                self.subject.instance
            )));
        }
        // A conversion to a text yields every text, so one argument type stands for all.
        let mut substitution: Substitution = matcher.substitution;
        for (name, bound_type) in entries
            .iter()
            .filter_map(|(_, entry)| entry.target.as_ref())
            .flat_map(|target| &target.substitution)
        {
            if bound_type.to_owned_type().head == Head::String {
                substitution.entry(name.clone()).or_insert_with(|| bound_type.clone());
            }
        }
        let instance = Instance::new(definition, substitution)?;
        let operation = entries.iter().find(|(_, entry)| {
            let types = &body.parameter_types()
                [usize::from(!entry.is_constructor()).min(body.parameter_names.len())..];
            let layouts = types.iter().map(|generic| {
                self.program
                    .get_layout(&self.program.instantiate(generic, &instance.substitution))
                    .ok()
            });
            entry.role != commute::Role::Variant
                && layouts
                    .eq(entry.parameters.iter().map(|parameter| Some(parameter.layout.clone())))
        });
        let mut transition =
            Transition { operation: operation.map(|(index, _)| *index), instance, code_hash: 0 };
        let mut executor = SymbolicExecutor::new(self.program, false);
        self.run_transition(&mut executor, &transition)?;
        transition.code_hash = executor.code_hash;
        Ok(transition)
    }

    pub(crate) fn run_transition(
        &self,
        executor: &mut SymbolicExecutor,
        transition: &Transition,
    ) -> Result<TransitionRun> {
        let Instance { body, substitution, .. } = &*transition.instance;
        let (mut inputs, mut borrowed_objects, mut arguments) =
            (Vec::new(), Vec::new(), Vec::new());
        let has_shared_cells = !self.list_shared_cells(&self.object_type)?.is_empty();
        for (name, generic) in body.parameter_names.iter().zip(body.parameter_types()) {
            let parameter_type = self.program.instantiate(generic, substitution);
            let unsupported =
                || TranslationError::new(format!("the type of the parameter `{name}`"));
            if *parameter_type.referent().unwrap_or(&parameter_type) != self.object_type {
                let contents = self.program.list_contents(&parameter_type)?;
                if contents.iter().any(|part| part.head == self.object_type.head)
                    || !self.list_shared_cells(&parameter_type)?.is_empty()
                {
                    return Err(unsupported());
                }
                arguments.push(executor.create_symbolic(
                    &self.program.get_layout(&parameter_type)?,
                    name,
                    &mut Variables::typed(),
                ));
                continue;
            } else if !inputs.is_empty() && self.has_cells(&self.object_type)?
                || has_shared_cells && parameter_type.referent().is_none()
            {
                // Two references may alias, and a consumed object may have an alias.
                return Err(unsupported());
            }
            let object = inputs
                .push_mut(self.create_object(executor, if name == "self" { "" } else { name }))
                .value
                .clone();
            arguments.push(match parameter_type.referent() {
                Some(_) => Value::object_reference(borrowed_objects.len()),
                None => object.clone(),
            });
            borrowed_objects.extend(parameter_type.referent().map(|_| object));
        }
        let (result_type, mut outputs) =
            (self.program.instantiate(&body.local_types[0], substitution), Vec::new());
        let run = executor.run_then(
            &transition.instance,
            &borrowed_objects,
            arguments.clone(),
            Term::TRUE,
            |executor, result| {
                self.collect_outputs(executor, result, &result_type, Term::TRUE, &mut outputs)
            },
        )?;
        outputs
            .iter_mut()
            .for_each(|(condition, _)| *condition = executor.terms.and([*condition, run.returns]));
        // A caller can catch a panic and continue with the object as it was left.
        outputs.extend(run.objects.into_iter().map(|object| (Term::TRUE, object)));
        outputs.retain(|(condition, object)| {
            *condition != Term::FALSE
                && *object != Value::Undefined
                && inputs.iter().all(|input| input.value != *object)
        });
        arguments
            .drain(..usize::from(body.parameter_names.first().is_some_and(|name| name == "self")));
        Ok(TransitionRun { inputs, arguments, outputs })
    }

    /// Adds the objects in `result` to `outputs`, and writes an arbitrary value through each
    /// reference in it that allows writes, as the caller could.
    fn collect_outputs(
        &self,
        executor: &mut SymbolicExecutor,
        result: &Value,
        result_type: &Type,
        condition: Term,
        outputs: &mut Vec<(Term, Value)>,
    ) -> Result<()> {
        let contents = self.program.list_contents(result_type)?;
        let has_object = contents.iter().any(|part| part.head == self.object_type.head);
        let allows_writes = |part: &Type| {
            part.head == Head::Reference { is_mutable: true }
                || part.referent().is_some() && self.has_cells(part) != Ok(false)
        };
        match result_type.referent() {
            _ if condition == Term::FALSE || !has_object && !contents.iter().any(allows_writes) => {
            }
            _ if *result_type == self.object_type => outputs.push((condition, result.clone())),
            Some(referent) if *referent == self.object_type => {
                outputs.push((condition, executor.load(result)?))
            }
            Some(referent) if !has_object && !contents[1..].iter().any(allows_writes) => {
                let written = executor.create_symbolic(
                    &self.program.get_layout(referent)?,
                    "written",
                    &mut Variables::typed(),
                );
                executor.store_if(condition, result, &written)?;
            }
            _ => {
                let variants = self.program.list_fields(result_type)?;
                for (index, fields) in variants.iter().enumerate() {
                    let (is_active, record) = if self.program.is_enum(result_type) {
                        result.get_variant(index)
                    } else {
                        (Term::TRUE, result)
                    };
                    let condition = executor.terms.and([condition, is_active]);
                    for (index, (_, field_type)) in fields.iter().enumerate() {
                        self.collect_outputs(
                            executor,
                            record.get_field(index),
                            field_type,
                            condition,
                            outputs,
                        )?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Returns whether `caller` or one of its constants may call or read `callee`.
fn mentions_definition(caller: &Definition, callee: &Definition) -> bool {
    let name = callee.get_identifier();
    let mut bodies =
        [caller].into_iter().chain(caller.promoted_constants.iter().map(|constant| &**constant));
    let is_callee = |path: &&Path| {
        callee.get_path().map_or(path.name() == name, |own| own.names_same_item(path))
    };
    bodies.any(|definition| {
        definition
            .text
            .lines()
            .skip(usize::from(definition.has_blocks))
            .any(|line| line.contains(name))
            && definition.get_body().map_or(true, |body| {
                body.unparsed_text.contains(name)
                    || list_mentioned_paths(body).iter().any(is_callee)
            })
    })
}
