//! Statements, rvalues and operands.

use logic::{Number, Sort, Term};

use super::value::{Value, encode_text, report_shape_mismatch};
use super::{Frame, Int, SymbolicExecutor};
use crate::mir::{BinaryOperator, Constant, Operand, Rvalue, Statement};
use crate::program::{Instance, is_format_type};
use crate::types::{Head, I128, Path, Type, U32, USIZE, get_range};
use crate::{Result, TranslationError};

/// Returns the value and the sort of an associated constant of an integer type, such as `u8::MAX`.
fn get_std_constant(path: &Path) -> Option<(Number, Type)> {
    let owner = match (&path.self_type, &path.segments[..]) {
        (Some(owner), _) if path.trait_type.is_none() => owner.clone(),
        (None, [.., owner, _]) if path.segments.len() == 2 || path.starts_in_std() => {
            Head::from_primitive_name(&owner.name)?.into()
        }
        _ => return None,
    };
    let Head::Int(sort) = owner.head else { return None };
    match path.name() {
        "MIN" => Some((get_range(sort).0, owner)),
        "MAX" => Some((get_range(sort).1, owner)),
        "BITS" => Some((u32::from(sort.bits).into(), Head::Int(U32).into())),
        _ => None,
    }
}

enum NamedConstant {
    Body(std::rc::Rc<Instance>),
    Literal(Number, Type),
}

impl SymbolicExecutor<'_> {
    pub(super) fn execute_statement(&mut self, frame: &Frame, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Assign(place, rvalue) => {
                let value = self.evaluate_rvalue(frame, rvalue, &place.value_type)?;
                return self.write_place(frame, place, value);
            }
            Statement::StorageDead(local) => {
                self.state.store[frame.base + local] = Value::Undefined
            }
            Statement::Unsupported(construct) => return Err(TranslationError::new(construct)),
        }
        Ok(())
    }

    pub(super) fn evaluate_operand(&mut self, frame: &Frame, operand: &Operand) -> Result<Value> {
        let mut create_int = |value: Number, value_type: &Type| {
            let sort = value_type
                .int_sort()
                .ok_or_else(|| TranslationError::new("floating-point numbers"))?;
            Ok(self.create_constant(value, sort).into())
        };
        match operand {
            Operand::Constant(Constant::Int(value), value_type) => {
                create_int(value.clone(), value_type)
            }
            Operand::Place(place) => self.read_place(frame, place),
            Operand::Constant(Constant::Bool(value), _) => Ok(Value::Bool((*value).into())),
            Operand::Constant(Constant::Unit, _) => Ok(Value::unit()),
            Operand::Constant(Constant::Text(text), _) => {
                Ok(Value::temporary(Value::Text(self.terms.number(encode_text(text), Sort::Real))))
            }
            Operand::NamedConstant(path) => match self.resolve_named_constant(frame, path)? {
                NamedConstant::Body(instance) => {
                    self.call(&instance, Vec::new())?.ok_or_else(report_shape_mismatch)
                }
                NamedConstant::Literal(value, value_type) => self
                    .evaluate_operand(frame, &Operand::Constant(Constant::Int(value), value_type)),
            },
        }
    }

    pub(super) fn get_operand_type(&self, frame: &Frame, operand: &Operand) -> Result<Type> {
        let (generic, substitution) = match operand {
            Operand::Place(place) => (&place.value_type, &frame.instance.substitution),
            Operand::Constant(_, value_type) => (value_type, &frame.instance.substitution),
            Operand::NamedConstant(path) => {
                return Ok(match self.resolve_named_constant(frame, path)? {
                    NamedConstant::Body(constant) => self
                        .program
                        .instantiate(&constant.body.local_types[0], &constant.substitution),
                    NamedConstant::Literal(_, value_type) => value_type,
                });
            }
        };
        Ok(self.program.instantiate(generic, substitution))
    }

    fn resolve_named_constant(&self, frame: &Frame, path: &Path) -> Result<NamedConstant> {
        let Instance { definition, substitution, .. } = &*frame.instance;
        if let Some(promoted) = definition.promoted_constants.iter().find(|promoted| {
            path.name().starts_with("promoted[") && promoted.name.ends_with(path.name())
        }) {
            return Instance::new(promoted, substitution.clone()).map(NamedConstant::Body);
        } else if let [parameter] = &path.segments[..]
            && let (None, Some(Type { head: Head::Constant(value), .. })) =
                (&path.self_type, substitution.get(&parameter.name))
        {
            return Ok(NamedConstant::Literal((*value).into(), Head::Int(USIZE).into()));
        }
        let path = self.program.instantiate_path(path, substitution);
        match self.program.resolve_constant(&path)? {
            Some(instance) => Ok(NamedConstant::Body(instance)),
            None => get_std_constant(&path)
                .map(|(value, value_type)| NamedConstant::Literal(value, value_type))
                .ok_or_else(|| TranslationError::new(format!("the constant `{path}`"))),
        }
    }

    pub(super) fn evaluate_operands(
        &mut self,
        frame: &Frame,
        operands: &[Operand],
    ) -> Result<Vec<Value>> {
        operands.iter().map(|operand| self.evaluate_operand(frame, operand)).collect()
    }

    /// `result_type` is generic.
    fn evaluate_rvalue(
        &mut self,
        frame: &Frame,
        rvalue: &Rvalue,
        result_type: &Type,
    ) -> Result<Value> {
        let get_result_sort = || result_type.int_sort().ok_or_else(report_shape_mismatch);
        Ok(match rvalue {
            Rvalue::Use(operand) => self.evaluate_operand(frame, operand)?,
            Rvalue::Borrow { place, .. } => self.locate_place(frame, place)?,
            Rvalue::Binary(operator, left, right) => {
                let (left, right) =
                    (self.evaluate_operand(frame, left)?, self.evaluate_operand(frame, right)?);
                self.apply_operator(*operator, &left, &right, frame.instance.definition.is_model())?
            }
            Rvalue::Checked(operator, left, right) => {
                let (left, right) =
                    (self.evaluate_operand(frame, left)?, self.evaluate_operand(frame, right)?);
                let exact = self.compute_exactly(*operator, left.as_int()?, right.as_int()?);
                let (min, max) = get_range(exact.sort);
                let [lower, upper] =
                    [&min, &max].map(|bound| self.create_constant(bound.clone(), exact.sort));
                let overflows = [self.less_int(&exact, &lower), self.less_int(&upper, &exact)];
                Value::Record(
                    [exact.within(&min, &max).into(), Value::Bool(self.terms.or(overflows))].into(),
                )
            }
            Rvalue::Not(operand) => match self.evaluate_operand(frame, operand)? {
                Value::Int(int) => self.complement(&int).into(),
                other => Value::Bool(self.terms.not(other.as_bool()?)),
            },
            Rvalue::Negate(operand) => {
                let value = self.evaluate_operand(frame, operand)?;
                let zero = self.create_constant(Number::ZERO, value.as_int()?.sort).into();
                self.apply_operator(
                    BinaryOperator::Subtract,
                    &zero,
                    &value,
                    frame.instance.definition.is_model(),
                )?
            }
            Rvalue::Length(operand) => {
                let reference = self.evaluate_operand(frame, operand)?;
                self.load(&reference)?.as_table()?.get_size()?.clone().into()
            }
            Rvalue::IntCast(operand) => {
                let exact = match self.evaluate_operand(frame, operand)? {
                    Value::Bool(value) => {
                        self.sum_weights([(value, Number::ONE)].into_iter(), get_result_sort()?)
                    }
                    other => other.as_int()?.clone(),
                };
                self.wrap(&exact, get_result_sort()?).into()
            }
            Rvalue::Discriminant(place) => {
                let (variants, value) =
                    (self.program.get_variants(&place.value_type)?, self.read_place(frame, place)?);
                let cases = variants
                    .iter()
                    .enumerate()
                    .map(|(index, (_, discriminant))| (value.get_variant(index).0, *discriminant));
                self.create_discriminant(cases.collect(), get_result_sort()?).into()
            }
            Rvalue::Aggregate(variant, fields) => {
                let fields = self.evaluate_operands(frame, fields)?;
                self.build_aggregate(result_type, variant, fields)?
            }
            Rvalue::Array(_) if is_format_type(&result_type.arguments[0]) => Value::unit(),
            Rvalue::Array(items) => {
                let layout = self.program.get_layout(
                    &self.program.instantiate(result_type, &frame.instance.substitution),
                )?;
                let mut list = self.create_filler(&layout).as_table()?.clone();
                for (index, item) in (0u64..).zip(self.evaluate_operands(frame, items)?) {
                    let index = self.create_constant(index.into(), USIZE);
                    list = self.write_cell(&list, &index.into(), item)?;
                }
                list.into()
            }
            Rvalue::Repeat(item) => {
                let layout = self.program.get_layout(
                    &self.program.instantiate(result_type, &frame.instance.substitution),
                )?;
                let item = self.evaluate_operand(frame, item)?;
                self.create_filler(&layout).as_table()?.fill(item).into()
            }
        })
    }

    fn build_aggregate(
        &mut self,
        aggregate_type: &Type,
        variant: &str,
        fields: Vec<Value>,
    ) -> Result<Value> {
        match &aggregate_type.head {
            Head::Named(_) => self.program.require_no_destructor(aggregate_type)?,
            Head::Closure(path)
                if self.program.resolve_closure(path)?.body.capture_count != fields.len() =>
            {
                return Err(TranslationError::new(
                    "a closure that moves several fields of one variable",
                ));
            }
            _ => {}
        }
        let fields = Value::Record(fields.into());
        if !self.program.is_enum(aggregate_type) {
            return Ok(fields);
        }
        let variants = self.program.get_variants(aggregate_type)?;
        let index = variants
            .iter()
            .position(|(name, _)| **name == *variant)
            .ok_or_else(report_shape_mismatch)?;
        Ok(Value::variant(index, variants.len(), fields))
    }

    fn compute_exactly(&mut self, operator: BinaryOperator, left: &Int, right: &Int) -> Int {
        match operator {
            BinaryOperator::Add => self.add(left, right),
            BinaryOperator::Subtract => self.subtract(left, right),
            _ => self.multiply(left, right),
        }
    }

    /// Arithmetic wraps, except on `i128` in the model.
    pub(super) fn apply_operator(
        &mut self,
        operator: BinaryOperator,
        left: &Value,
        right: &Value,
        is_model: bool,
    ) -> Result<Value> {
        use BinaryOperator::*;
        let comparison = match operator {
            Equal | NotEqual => Some((self.equal(left, right)?, operator == Equal)),
            Less | GreaterOrEqual => Some((self.less(left, right)?, operator == Less)),
            Greater | LessOrEqual => Some((self.less(right, left)?, operator == Greater)),
            _ => None,
        };
        if let Some((holds, is_positive)) = comparison {
            return Ok(Value::Bool(self.terms.signed(holds, is_positive)));
        } else if let (Value::Bool(left), Value::Bool(right)) = (left, right) {
            return Ok(Value::Bool(self.apply_logical(operator, *left, *right)));
        }
        let (left, right) = (left.as_int()?, right.as_int()?);
        let is_exact = is_model && left.sort == I128;
        Ok(Value::from(match operator {
            Add | Subtract | Multiply => {
                let exact = self.compute_exactly(operator, left, right);
                if is_exact { exact } else { self.wrap(&exact, left.sort) }
            }
            // Assertions before the statement exclude a zero divisor and an overflow.
            Divide | Remainder => {
                let [quotient, remainder] = self.divide_truncating(left, right);
                let (exact, (min, max)) =
                    (if operator == Divide { quotient } else { remainder }, get_range(left.sort));
                if is_exact { exact } else { exact.within(&min, &max) }
            }
            ShiftLeft | ShiftRight => self.shift_bits(left, right, operator == ShiftLeft),
            _ => self.apply_bitwise(operator, left, right),
        }))
    }

    /// Returns the integer that has the value of the case whose condition holds.
    fn create_discriminant(&mut self, mut cases: Vec<(Term, i128)>, sort: commute::IntSort) -> Int {
        if cases.iter().any(|(condition, _)| *condition != Term::FALSE) {
            cases.retain(|(condition, _)| *condition != Term::FALSE);
        }
        let values = || cases.iter().map(|(_, value)| *value);
        let (min, max) = (values().min().unwrap_or(0).into(), values().max().unwrap_or(0).into());
        let term = self.select_number(cases.iter().copied());
        if min != max {
            self.discriminants.insert(term, cases.into());
        }
        Int { term, sort, min, max, bits: None }
    }
}
