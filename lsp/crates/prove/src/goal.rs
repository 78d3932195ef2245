//! Goals, and the formulas that violate them.

use commute::Role;
use logic::Term;
use subject::table::{ResolvedType, Subject};

use crate::compilation::ITEM_NAME;
use crate::executor::{Run, SymbolicExecutor, Value};
use crate::translation::TypeTranslation;
use crate::{Result, TranslationError};

/// That two calls commute whenever a condition holds.
#[derive(Clone, Debug)]
pub struct Commutation {
    /// Indices into the type's operations.
    pub operations: [usize; 2],
    /// Rust, over the calls' variables and over `self` as it is before both calls.
    pub condition: String,
}

#[derive(Clone, Debug)]
pub enum Goal {
    Commutation(Commutation),
    /// Rust, in which a call without a receiver is a method of the object.
    Invariant(String),
}

/// A variable of a condition.
enum Variable {
    Argument { call: usize, index: usize },
    Result { call: usize },
}

/// Both orders of two calls on one state.
pub(crate) struct Orders {
    /// The condition holds on an order that returns, and the other panics or has other results.
    pub results_differ: Term,
    /// The condition holds on one of the orders, and both return.
    pub both_return: Term,
    /// The object after each order.
    pub objects: [Value; 2],
    /// The results of the first order.
    pub results: [Value; 2],
}

/// A call in one of the orders.
struct ExecutedCall {
    operation: usize,
    guard: Term,
    inputs: Value,
    run: Run,
}

fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Commutation {
    /// Returns the variables that the condition mentions, with their names and types.
    fn list_variables(&self, subject: &Subject) -> Vec<(Variable, (String, ResolvedType))> {
        let mut variables = Vec::new();
        for (call, operation) in
            self.operations.iter().map(|&index| &subject.operations[index]).enumerate()
        {
            let (arguments, result) = operation.variables(call + 1);
            let arguments = arguments
                .into_iter()
                .zip(operation.parameters.iter().map(|parameter| parameter.ty.clone()));
            variables.extend(
                arguments
                    .enumerate()
                    .map(|(index, declaration)| (Variable::Argument { call, index }, declaration)),
            );
            variables.extend(
                result.map(|name| (Variable::Result { call }, (name, operation.owned_result()))),
            );
        }
        variables.retain(|(_, (name, _))| {
            self.condition
                .split(|character| !is_identifier_character(character))
                .any(|word| word == name)
        });
        variables
    }
}

impl Goal {
    fn formula(&self) -> &str {
        match self {
            Goal::Commutation(goal) => &goal.condition,
            Goal::Invariant(formula) => formula,
        }
    }

    /// Returns the item that evaluates the goal's formula, unless that is `true` or `false`.
    pub(crate) fn format_item(&self, subject: &Subject) -> Option<String> {
        self.formula().parse::<bool>().err()?;
        Some(match self {
            Goal::Commutation(goal) => {
                let variables = Vec::from_iter(
                    goal.list_variables(subject).into_iter().map(|(_, declaration)| declaration),
                );
                subject.format_predicate(ITEM_NAME, &variables, &goal.condition)
            }
            Goal::Invariant(formula) => {
                subject.format_predicate(ITEM_NAME, &[], &add_receivers(subject, formula))
            }
        })
    }
}

/// Returns `formula` with `self.` before each call of a method that has no receiver.
fn add_receivers(subject: &Subject, formula: &str) -> String {
    let is_method = |name: &str| {
        subject
            .operations
            .iter()
            .any(|operation| operation.role != Role::Constructor && operation.name == name)
    };
    let (mut output, mut is_in_string) = (String::new(), false);
    for token in formula.split_inclusive(|character| !is_identifier_character(character)) {
        if !is_in_string
            && !output.ends_with(['.', ':'])
            && token.strip_suffix('(').is_some_and(is_method)
        {
            output += "self.";
        }
        is_in_string ^= token.ends_with('"') && !(token == "\"" && output.ends_with(['\\', '\'']));
        output += token;
    }
    output
}

impl TypeTranslation<'_> {
    /// Returns the condition that `guard` holds and the formula of `goal` returns `true`.
    pub(crate) fn evaluate_formula(
        &self,
        executor: &mut SymbolicExecutor,
        goal: &Goal,
        object: &Value,
        variables: Vec<Value>,
        guard: Term,
    ) -> Result<Term> {
        let Some(item) = goal.format_item(self.subject) else {
            return Ok(if goal.formula() == "true" { guard } else { Term::FALSE });
        };
        let predicate = self.compilation.get_instance(self.subject, item)?;
        let arguments = [Value::object_reference(0)].into_iter().chain(variables).collect();
        let run = executor.run(&predicate, std::slice::from_ref(object), arguments, guard)?;
        Ok(if run.returns == Term::FALSE {
            run.returns
        } else {
            executor.terms.and([run.returns, run.result.as_bool()?])
        })
    }

    pub(crate) fn execute_orders(
        &self,
        executor: &mut SymbolicExecutor,
        goal: &Commutation,
        object: &Value,
        arguments: [&[Value]; 2],
    ) -> Result<Orders> {
        let entries = [self.get_entry(goal.operations[0])?, self.get_entry(goal.operations[1])?];
        let (variables, formula) =
            (goal.list_variables(self.subject), Goal::Commutation(goal.clone()));
        let mut calls: Vec<ExecutedCall> = Vec::new();
        let mut execute_order =
            |executor: &mut SymbolicExecutor, first: usize| -> Result<([Run; 2], Term)> {
                let (mut before, mut guard, mut runs) = (object.clone(), Term::TRUE, Vec::new());
                for call in [first, 1 - first] {
                    let run = entries[call].run(executor, &before, arguments[call], guard)?;
                    let inputs = Value::Record(
                        [before].into_iter().chain(arguments[call].iter().cloned()).collect(),
                    );
                    calls.push(ExecutedCall {
                        operation: goal.operations[call],
                        guard,
                        inputs,
                        run: run.clone(),
                    });
                    (before, guard) = (run.objects[0].clone(), run.returns);
                    runs.push(run);
                }
                let values = variables.iter().map(|(variable, _)| match *variable {
                    Variable::Argument { call, index } => {
                        executor.resolve_references(&arguments[call][index])
                    }
                    Variable::Result { call } if entries[call].has_comparable_result => {
                        Ok(runs[call ^ first].result.clone())
                    }
                    Variable::Result { call } => Err(TranslationError::new(format!(
                        "a condition on the result of `{}`",
                        entries[call].name
                    ))),
                });
                let values = values.collect::<Result<_>>()?;
                let holds = self.evaluate_formula(executor, &formula, object, values, guard)?;
                Ok(([runs[0].clone(), runs[1].clone()], holds))
            };
        let (([a, then_b], holds_forward), ([b, then_a], holds_backward)) =
            (execute_order(executor, 0)?, execute_order(executor, 1)?);
        assume_determinism(executor, &calls)?;

        let mut violations = Vec::new();
        for (holds, first, second) in [(holds_forward, &b, &then_a), (holds_backward, &a, &then_b)]
        {
            let fails = if executor.is_exact {
                executor.terms.or([first.panics, second.panics])
            } else {
                executor.terms.not(second.returns)
            };
            violations.push(executor.terms.and([holds, fails]));
        }
        let holds = executor.terms.or([holds_forward, holds_backward]);
        let both_return = executor.terms.and([holds, then_a.returns, then_b.returns]);
        let results = [a.result, then_b.result];
        let (forward, backward) = (
            Value::Record(results.clone().into()),
            Value::Record([then_a.result, b.result].into()),
        );
        violations.push(build_difference(executor, both_return, &forward, &backward)?);
        let objects = [then_b.objects[0].clone(), then_a.objects[0].clone()];
        Ok(Orders { results_differ: executor.terms.or(violations), both_return, objects, results })
    }
}

impl Orders {
    pub(crate) fn build_state_difference(&self, executor: &mut SymbolicExecutor) -> Result<Term> {
        build_difference(executor, self.both_return, &self.objects[0], &self.objects[1])
    }
}

/// Returns the condition that `guard` holds and the values are not equal.
pub(crate) fn build_difference(
    executor: &mut SymbolicExecutor,
    guard: Term,
    left: &Value,
    right: &Value,
) -> Result<Term> {
    if guard == Term::FALSE {
        return Ok(guard);
    }
    let equal = executor.equal(left, right)?;
    Ok(executor.terms.ite(equal, Term::FALSE, guard))
}

/// Assumes that equal inputs give equal outputs, which the predicate of a loop seldom implies.
fn assume_determinism(executor: &mut SymbolicExecutor, calls: &[ExecutedCall]) -> Result<()> {
    for (index, call) in
        calls.iter().enumerate().filter(|(_, call)| call.run.has_deterministic_loop)
    {
        for other in calls[..index]
            .iter()
            .filter(|other| other.operation == call.operation && other.run.has_deterministic_loop)
        {
            let has_same_inputs = executor.equal(&call.inputs, &other.inputs)?;
            let premise = executor.terms.and([call.guard, other.guard, has_same_inputs]);
            let has_same_outcome = executor.terms.eq(call.run.returns, other.run.returns);
            executor.assume_if(premise, has_same_outcome);
            let both_return = executor.terms.and([premise, call.run.returns, other.run.returns]);
            let [left, right] = [call, other].map(|call| {
                Value::Record([call.run.result.clone(), call.run.objects[0].clone()].into())
            });
            let contradiction = build_difference(executor, both_return, &left, &right)?;
            executor.assume_if(contradiction, Term::FALSE);
        }
    }
    Ok(())
}
