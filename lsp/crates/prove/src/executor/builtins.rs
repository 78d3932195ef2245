//! The functions of the model's `builtin` module.

use std::rc::Rc;

use logic::{Number, Sort, Term};

use super::places::Step;
use super::value::{Value, report_shape_mismatch};
use super::{Int, StructuralTrait, SymbolicExecutor};
use crate::layout::{Layout, TableLayout};
use crate::mir::BinaryOperator;
use crate::program::CallSignature;
use crate::types::{I128, Type, U32, get_range};
use crate::{Result, TranslationError};

fn require_same_representation(left: &Type, right: &Type) -> Result<()> {
    let is_same = left.to_owned_type() == right.to_owned_type();
    is_same
        .then_some(())
        .ok_or_else(|| TranslationError::new(format!("a comparison of `{left}` with `{right}`")))
}

impl SymbolicExecutor<'_> {
    pub(super) fn call_builtin(
        &mut self,
        call: &CallSignature,
        arguments: &[Value],
    ) -> Result<Value> {
        let (name, types) = (call.path.name(), &call.parameter_types);
        let result_type = call.result_type.as_ref().ok_or_else(report_shape_mismatch)?;
        let get_result_sort = || result_type.int_sort().ok_or_else(report_shape_mismatch);
        Ok(match (name, arguments) {
            ("reinterpret", [value]) => value.clone(),
            ("require_type", [value]) if types[0] == *result_type => value.clone(),
            ("require_type", [value]) => {
                require_same_representation(&types[0], result_type)?;
                let has_references = result_type.any(&|part| part.referent().is_some());
                self.resolve_references(value).and_then(|value| {
                    (!has_references).then_some(value).ok_or_else(report_shape_mismatch)
                })?
            }
            ("read", [reference]) => self.load(reference)?,
            ("payload", [option]) => option.project(&Step::Variant(1))?.project(&Step::Field(0))?,
            ("require_unstarted", [Value::Bool(Term::FALSE)]) => Value::unit(),
            ("zeroed", []) => self.create_filler(&self.program.get_layout(result_type)?),
            ("uninitialized", []) => Value::unit(),
            ("has_overflow_checks", []) => {
                self.update_code_hash(self.program.has_overflow_checks.into());
                Value::Bool(self.program.has_overflow_checks.into())
            }
            ("choose", []) => {
                self.trace.nondeterministic_choice_count += 1;
                if self.is_exact {
                    self.exclude_unless(Term::FALSE);
                }
                Value::Bool(self.create_variable("choice", Sort::Bool))
            }

            ("clone", [reference]) => {
                self.program.require_structural(result_type, StructuralTrait::Clone)?;
                self.load(reference)?
            }
            ("eq" | "lt" | "partial_cmp" | "cmp", _) => {
                self.compare_structurally(name, types, arguments)?
            }

            ("exact", [value]) => {
                let exact = match self.resolve_references(value)? {
                    Value::Bool(value) => {
                        self.sum_weights([(value, Number::ONE)].into_iter(), I128)
                    }
                    other => other.as_int()?.clone(),
                };
                Int { sort: I128, bits: None, ..exact }.into()
            }
            ("wrap", [exact]) => self.wrap(exact.as_int()?, get_result_sort()?).into(),
            ("narrow", [exact]) => {
                let (sort, (min, max)) = (get_result_sort()?, get_range(get_result_sort()?));
                Int { sort, ..exact.as_int()?.within(&min, &max) }.into()
            }
            ("min_value", []) => {
                self.create_constant(get_range(get_result_sort()?).0, get_result_sort()?).into()
            }
            ("max_value", []) => {
                self.create_constant(get_range(get_result_sort()?).1, get_result_sort()?).into()
            }
            ("bit_count", [value]) => {
                self.create_constant(u32::from(value.as_int()?.sort.bits).into(), U32).into()
            }
            ("count_ones", [value]) => self.count_ones(value.as_int()?).into(),
            ("divide_euclid", [dividend, divisor]) => Value::Record(
                self.divide(dividend.as_int()?, divisor.as_int()?).map(Value::from).into(),
            ),
            ("and" | "or" | "xor", [left, right]) => {
                let operator = match name {
                    "and" => BinaryOperator::And,
                    "or" => BinaryOperator::Or,
                    _ => BinaryOperator::Xor,
                };
                let (left, right) =
                    (self.resolve_references(left)?, self.resolve_references(right)?);
                self.apply_operator(operator, &left, &right, false)?
            }

            ("is_locked", [target, is_exclusive]) => {
                Value::Bool(self.find_lock_conflict(target, is_exclusive.as_bool()? == Term::TRUE)?)
            }
            ("lock", [target, is_exclusive]) => {
                self.acquire_lock(target, is_exclusive.as_bool()? == Term::TRUE, None)
            }
            ("lock_with_poisoning", [target, flag]) => self.acquire_lock(target, true, Some(flag)),

            ("allocate", [size]) => {
                self.limit_allocation(size.as_int()?);
                Value::unit()
            }
            ("item", [list, index]) => list.project(&Step::Cell(index.clone()))?,
            ("cell", [map, key]) => {
                let map_type = types[0].referent().ok_or_else(report_shape_mismatch)?;
                require_same_representation(
                    map_type.arguments.first().ok_or_else(report_shape_mismatch)?,
                    &types[1],
                )?;
                let has_references = self
                    .program
                    .get_layout(&map_type.arguments[0])?
                    .any(&|part| matches!(part, Layout::Reference(_)));
                if has_references {
                    return Err(TranslationError::new(format!(
                        "`{}` as the type of a key",
                        map_type.arguments[0]
                    )));
                }
                map.project(&Step::Cell(self.resolve_references(key)?))?
            }
            ("next_key", [map, is_started]) => self.answer_key_request(map, is_started)?,
            ("convert_list", [list]) => {
                let mut list = list.as_table()?.clone();
                list.layout = Rc::new(TableLayout { length: None, ..(*list.layout).clone() });
                list.into()
            }
            (_, [reference, operands @ ..]) => {
                self.call_table_builtin(name, reference, operands)?
            }
            _ => return Err(report_shape_mismatch()),
        })
    }

    fn call_table_builtin(
        &mut self,
        name: &str,
        reference: &Value,
        operands: &[Value],
    ) -> Result<Value> {
        let table = self.load(reference)?;
        let (table, size) = (table.as_table()?, table.as_table()?.get_size()?);
        let changed = match (name, operands) {
            ("size", []) => return Ok(size.clone().into()),
            ("sum", []) => {
                let (Layout::Int(value), [Some(term)]) = (&table.layout.value, &table.sums[..])
                else {
                    return Err(TranslationError::new("a sum of values that are not integers"));
                };
                let (min, max) = get_range(value.sort);
                return Ok(Int {
                    term: *term,
                    sort: I128,
                    min: &min * &size.max,
                    max: &max * &size.max,
                    bits: None,
                }
                .into());
            }
            ("resize", [size]) => self.resize_table(table, size.as_int()?),
            ("shift", [start, offset]) => table.shift(start.as_int()?, offset.as_int()?),
            ("fill", [item]) => table.fill(item.clone()),
            _ => return Err(report_shape_mismatch()),
        };
        self.store_if(Term::TRUE, reference, &changed.into())?;
        Ok(Value::unit())
    }

    fn compare_structurally(
        &mut self,
        method: &str,
        types: &[Type],
        references: &[Value],
    ) -> Result<Value> {
        let required = match method {
            "eq" => StructuralTrait::PartialEq,
            "cmp" => StructuralTrait::Ord,
            _ => StructuralTrait::PartialOrd,
        };
        require_same_representation(&types[0], &types[1])?;
        self.program.require_structural(&types[0], required)?;
        let values =
            [self.resolve_references(&references[0])?, self.resolve_references(&references[1])?];
        // Tables are compared at one arbitrary key, which an exact translation cannot choose.
        if values[0] != values[1]
            && self.program.get_layout(&types[0])?.any(&|part| matches!(part, Layout::Table(_)))
        {
            self.trace.nondeterministic_choice_count += 1;
            if self.is_exact {
                return self.equal_exactly(&values[0], &values[1]).map(Value::Bool);
            }
        }
        self.apply_structurally(method, &values)
    }
}
