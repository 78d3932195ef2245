//! Proves that a type's `Clone`, `PartialEq`, `PartialOrd` or `Ord` is structural.
//!
//! The model compares and copies whole values, also as the keys of maps. That is correct for a type
//! of the crate only if its implementation does the same, derived or not, so each implementation is
//! executed on arbitrary values and checked with the solver.

use logic::Term;
use smt::{Budget, Solver};

use super::{SymbolicExecutor, Value, Variables};
use crate::program::{Callee, Program};
use crate::types::{Head, Path, Type};
use crate::{Result, TranslationError};

const TICK_LIMIT: u64 = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum StructuralTrait {
    Clone,
    PartialEq,
    PartialOrd,
    Ord,
}

impl StructuralTrait {
    fn list_methods(self) -> &'static [&'static str] {
        match self {
            StructuralTrait::Clone => &["clone"],
            StructuralTrait::PartialEq => &["eq", "ne"],
            StructuralTrait::PartialOrd => &["partial_cmp", "lt", "le", "gt", "ge"],
            StructuralTrait::Ord => &["cmp"],
        }
    }
}

impl Program {
    pub(crate) fn require_structural(
        &self,
        value_type: &Type,
        required: StructuralTrait,
    ) -> Result<()> {
        let key = (value_type.clone(), required);
        if let Some(outcome) = self.structural_traits.borrow().get(&key) {
            return outcome.clone();
        }
        // An implementation that depends on itself is rejected.
        let rejection = TranslationError::new(format!("the `{required:?}` of `{value_type}`"));
        self.structural_traits.borrow_mut().insert(key.clone(), Err(rejection.clone()));
        let outcome = self
            .is_structural(value_type, required)
            .and_then(|holds| holds.then_some(()).ok_or(rejection));
        self.structural_traits.borrow_mut().insert(key, outcome.clone());
        outcome
    }

    fn is_structural(&self, value_type: &Type, required: StructuralTrait) -> Result<bool> {
        let is_clone = required == StructuralTrait::Clone;
        match &value_type.head {
            Head::Reference { .. } if is_clone => return Ok(true),
            // A second pointer to a mutable value is not a copy of it.
            _ if is_clone && value_type.is_shared_pointer() => {
                return Ok(!self.list_contents(value_type)?.iter().any(Type::is_cell));
            }
            // These panic while the value is borrowed.
            _ if value_type.std_name() == Some("cell::RefCell") => return Ok(false),
            Head::Named(_) => {}
            _ => {
                let parts = self.list_parts(value_type)?;
                return parts
                    .iter()
                    .try_for_each(|part| self.require_structural(part, required))
                    .map(|()| true);
            }
        }
        let (layout, mut executor) =
            (self.get_layout(value_type)?, SymbolicExecutor::new(self, false));
        let values = Vec::from_iter(
            (0..if is_clone { 1 } else { 2 })
                .map(|_| executor.create_symbolic(&layout, "value", &mut Variables::typed())),
        );
        let trait_type = Type::from(Head::from_std_name(
            if is_clone { "clone" } else { "cmp" },
            &format!("{required:?}"),
        ));
        let mut violations = Vec::new();
        for (index, method) in required.list_methods().iter().enumerate() {
            let path = Path::from_trait_method(value_type, trait_type.clone(), method);
            match self.resolve_call(
                path,
                vec![value_type.to_reference(false); values.len()],
                None,
            )? {
                Callee::Body(instance) if !instance.definition.is_model() => {
                    let run = executor.run(
                        &instance,
                        &[],
                        values.iter().cloned().map(Value::temporary).collect(),
                        Term::TRUE,
                    )?;
                    let expected = executor.apply_structurally(method, &values)?;
                    let is_expected = executor.equal(&run.result, &expected)?;
                    let is_correct = executor.terms.and([run.returns, is_expected]);
                    violations.push(executor.terms.not(is_correct));
                }
                // The provided methods are defined by the first.
                _ if index > 0 => {}
                _ => return Ok(false),
            }
        }
        let violation = executor.terms.or(violations);
        let query = executor.build_clause(Vec::new(), violation, None).constraint;
        let mut solver = Solver::new(&Budget::unlimited().share(TICK_LIMIT));
        solver.assert(&executor.terms, query);
        Ok(solver.check(&[]) == Ok(false))
    }
}

impl SymbolicExecutor<'_> {
    /// Returns the result of the derived `method` on `values`, without references.
    pub(super) fn apply_structurally(&mut self, method: &str, values: &[Value]) -> Result<Value> {
        let [left, right] = values else { return self.resolve_references(&values[0]) };
        let (holds, is_positive) = match method {
            "eq" | "ne" => (self.equal(left, right)?, method == "eq"),
            "lt" | "ge" => (self.less(left, right)?, method == "lt"),
            "gt" | "le" => (self.less(right, left)?, method == "gt"),
            _ => {
                let (is_less, is_greater) = (self.less(left, right)?, self.less(right, left)?);
                let differ = self.terms.or([is_less, is_greater]);
                let ordering = Value::Variants(
                    [is_less, self.terms.not(differ), is_greater]
                        .map(|condition| (condition, Value::unit()))
                        .into(),
                );
                return Ok(if method == "cmp" {
                    ordering
                } else {
                    Value::variant(1, 2, Value::Record([ordering].into()))
                });
            }
        };
        Ok(Value::Bool(self.terms.signed(holds, is_positive)))
    }
}
