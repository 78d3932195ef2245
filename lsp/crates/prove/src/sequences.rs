//! Call sequences with symbolic arguments, executed exactly from a constructor on.

use commute::{Call, Script};
use logic::{Sort, Term, Valuation};

use crate::Result;
use crate::executor::{Run, SymbolicExecutor, Value, Variables};
use crate::translation::{Entry, TypeTranslation};

/// The number of calls that build an object which is an argument.
const ARGUMENT_CALL_COUNT: usize = 2;

pub(crate) struct SequenceBuilder<'a> {
    pub translation: &'a TypeTranslation<'a>,
    pub executor: SymbolicExecutor<'a>,
    /// The conditions under which the calls that build objects return.
    pub conditions: Vec<Term>,
    /// For each call of a constructor, the condition that it is chosen and panics.
    pub constructor_panics: Vec<Term>,
    /// The arguments, each with its variables.
    pub inputs: Vec<(Value, Vec<Term>)>,
    /// The variables that choose between operations.
    pub choices: Vec<Term>,
}

pub(crate) struct SymbolicCall {
    pub operation: usize,
    pub arguments: Vec<Value>,
    /// For each argument that is an object, the calls that build it.
    objects: Vec<Option<SymbolicCallSequence>>,
}

/// Calls, each of which is made if its condition holds. The first that is made is a constructor.
#[derive(Default)]
pub(crate) struct SymbolicCallSequence(pub Vec<(Term, SymbolicCall)>);

impl<'a> SequenceBuilder<'a> {
    pub(crate) fn new(translation: &'a TypeTranslation<'a>) -> SequenceBuilder<'a> {
        SequenceBuilder {
            translation,
            executor: SymbolicExecutor::new(translation.program, true),
            conditions: Vec::new(),
            constructor_panics: Vec::new(),
            inputs: Vec::new(),
            choices: Vec::new(),
        }
    }

    /// Returns a call with arbitrary arguments.
    pub(crate) fn create_call(&mut self, operation: usize) -> Result<SymbolicCall> {
        let mut call = SymbolicCall { operation, arguments: Vec::new(), objects: Vec::new() };
        for parameter in &self.translation.get_entry(operation)?.parameters {
            let (value, sequence) = if parameter.is_object {
                let (mut object, mut sequence) = self.construct_object()?;
                for _ in 0..ARGUMENT_CALL_COUNT {
                    object = self.append_step(&object, &mut sequence, false)?;
                }
                (parameter.pass_object(object), Some(sequence))
            } else {
                let mut variables = Variables::typed();
                let value = self.executor.create_symbolic(
                    &parameter.layout,
                    &parameter.name,
                    &mut variables,
                );
                self.inputs.push((self.executor.resolve_references(&value)?, variables.terms));
                (value, None)
            };
            call.arguments.push(value);
            call.objects.push(sequence);
        }
        Ok(call)
    }

    /// Executes a call with arbitrary arguments on `object`.
    pub(crate) fn execute_call(
        &mut self,
        operation: usize,
        object: &Value,
    ) -> Result<(SymbolicCall, Run)> {
        let (call, entry) = (self.create_call(operation)?, self.translation.get_entry(operation)?);
        let run = entry.run(&mut self.executor, object, &call.arguments, Term::TRUE)?;
        Ok((call, run))
    }

    /// Returns `count` conditions of which exactly one holds.
    pub(crate) fn create_choice(&mut self, count: usize) -> Vec<Term> {
        let mut is_undecided = Term::TRUE;
        Vec::from_iter((0..count).map(|index| {
            let is_taken = match index + 1 < count {
                true => *self.choices.push_mut(self.executor.create_variable("choice", Sort::Bool)),
                false => Term::TRUE,
            };
            let condition = self.executor.terms.and([is_undecided, is_taken]);
            is_undecided = self.executor.terms.ite(is_taken, Term::FALSE, is_undecided);
            condition
        }))
    }

    /// Returns an object from an arbitrary constructor.
    pub(crate) fn construct_object(&mut self) -> Result<(Value, SymbolicCallSequence)> {
        let constructors = self.translation.list_entries(Entry::is_constructor);
        let (mut object, mut sequence) = (Value::Undefined, SymbolicCallSequence::default());
        for (is_chosen, (operation, _)) in
            self.create_choice(constructors.len()).into_iter().zip(constructors)
        {
            let (call, run) = self.execute_call(operation, &Value::Undefined)?;
            self.conditions.push(self.executor.terms.implies(is_chosen, run.returns));
            self.constructor_panics.push(self.executor.terms.and([is_chosen, run.panics]));
            object = self.executor.merge(is_chosen, &run.result, &object)?;
            sequence.0.push((is_chosen, call));
        }
        Ok((object, sequence))
    }

    /// Returns `object` after at most one call of an arbitrary method that may change it.
    pub(crate) fn append_step(
        &mut self,
        object: &Value,
        sequence: &mut SymbolicCallSequence,
        allows_objects: bool,
    ) -> Result<Value> {
        let methods = self.translation.list_entries(|entry| {
            entry.builds_states() && (allows_objects || !entry.takes_object())
        });
        let mut next = object.clone();
        for (is_chosen, (operation, _)) in
            self.create_choice(methods.len() + 1).into_iter().zip(methods)
        {
            let (call, run) = self.execute_call(operation, object)?;
            self.conditions.push(self.executor.terms.implies(is_chosen, run.returns));
            next = self.executor.merge(is_chosen, &run.objects[0], &next)?;
            sequence.0.push((is_chosen, call));
        }
        Ok(next)
    }

    pub(crate) fn concretize_call(
        &mut self,
        call: &SymbolicCall,
        valuation: &mut Valuation,
    ) -> Option<Call> {
        let sorts = &self.translation.interface.operations[call.operation].parameters;
        let arguments =
            call.arguments.iter().zip(&call.objects).zip(sorts).map(|((value, sequence), sort)| {
                match sequence {
                    Some(sequence) => Some(commute::Value::Object(
                        self.concretize_sequence(sequence, valuation)?.into(),
                    )),
                    None => self.executor.concretize(value, sort, valuation),
                }
            });
        Some(Call { operation: call.operation, arguments: arguments.collect::<Option<_>>()? })
    }

    pub(crate) fn concretize_sequence(
        &mut self,
        sequence: &SymbolicCallSequence,
        valuation: &mut Valuation,
    ) -> Option<Script> {
        let mut calls = Vec::new();
        for (is_made, call) in &sequence.0 {
            if valuation.holds(&self.executor.terms, *is_made) {
                calls.push(self.concretize_call(call, valuation)?);
            }
        }
        let constructor = (!calls.is_empty()).then(|| calls.remove(0))?;
        Some(Script { constructor, calls })
    }
}
