//! Calls, which are always inlined.

use std::rc::Rc;

use logic::Term;

use super::value::report_shape_mismatch;
use super::{Frame, OUTPUT_ADDRESS, SymbolicExecutor, Value};
use crate::mir::{ADDED_ITEM_PREFIX, BlockId, Operand, Place};
use crate::program::{Callee, Instance};
use crate::types::Path;
use crate::{Result, TranslationError};

const MAX_CALL_DEPTH: usize = 64;

impl SymbolicExecutor<'_> {
    /// Executes the call that terminates `block`. Returns `None` if no path returns.
    pub(super) fn execute_call(
        &mut self,
        frame: &Frame,
        block: BlockId,
        path: &Path,
        operands: &[Operand],
        destination: &Place,
    ) -> Result<Option<Value>> {
        let callee = frame.instance.callees[block].get_or_init(|| {
            let substitution = &frame.instance.substitution;
            let parameter_types =
                operands.iter().map(|operand| self.get_operand_type(frame, operand));
            self.program.resolve_call(
                self.program.instantiate_path(path, substitution),
                parameter_types.collect::<Result<_>>()?,
                Some(self.program.instantiate(&destination.value_type, substitution)),
            )
        });
        let callee = callee.as_ref().map_err(TranslationError::clone)?;
        let arguments = self.evaluate_operands(frame, operands)?;
        self.invoke(callee, arguments)
    }

    fn invoke(&mut self, callee: &Callee, arguments: Vec<Value>) -> Result<Option<Value>> {
        match (callee, &arguments[..]) {
            (Callee::Body(instance), _) => self.call(instance, arguments),
            (Callee::Builtin(signature), _) => {
                let result = self.call_builtin(signature, &arguments)?;
                Ok((self.state.guard != Term::FALSE).then_some(result))
            }
            (Callee::Panic, _) => self.panic_if(Term::TRUE).map(|()| None),
            (Callee::Format, _) => Ok(Some(Value::unit())),
            (Callee::Output, [result]) => {
                self.state.store[OUTPUT_ADDRESS] = self.resolve_references(result)?;
                Ok(Some(Value::unit()))
            }
            (Callee::FunctionItem(callee), [_, Value::Record(arguments)]) => {
                self.invoke(callee, arguments.to_vec())
            }
            (
                Callee::Closure { instance, reference_depth },
                [receiver, Value::Record(arguments)],
            ) => self.call_closure(instance, receiver.clone(), *reference_depth, arguments),
            _ => Err(report_shape_mismatch()),
        }
    }

    /// Adapts `receiver` to the way in which the closure's body takes its captures.
    fn call_closure(
        &mut self,
        instance: &Rc<Instance>,
        mut receiver: Value,
        reference_depth: usize,
        arguments: &[Value],
    ) -> Result<Option<Value>> {
        let expected_depth = usize::from(instance.body.local_types[1].referent().is_some());
        for _ in expected_depth..reference_depth {
            receiver = self.load(&receiver)?;
        }
        let address = self.state.store.len();
        if reference_depth < expected_depth {
            self.state.store.push(std::mem::replace(&mut receiver, Value::reference(address)));
        }
        let result =
            self.call(instance, [receiver].into_iter().chain(arguments.iter().cloned()).collect())?;
        for captures in self.state.store.split_off(address.min(self.state.store.len())) {
            self.release_locks(&captures, Term::TRUE);
        }
        Ok(result)
    }

    /// Executes the body of `instance`. Returns `None` if no path returns.
    pub(super) fn call(
        &mut self,
        instance: &Rc<Instance>,
        arguments: Vec<Value>,
    ) -> Result<Option<Value>> {
        let definition = &instance.definition;
        let is_user_code = !definition.is_model() && !definition.name.contains(ADDED_ITEM_PREFIX);
        let locate = |error: TranslationError| match is_user_code {
            true => error.with_function(definition.get_identifier()),
            false => error.without_line(),
        };
        let is_active = |caller: &Rc<Instance>| {
            Rc::ptr_eq(&caller.definition, definition)
                && caller.substitution == instance.substitution
        };
        if self.call_stack.len() > MAX_CALL_DEPTH
            || is_user_code && self.call_stack.iter().any(is_active)
        {
            return Err(locate(TranslationError::new("recursion")));
        }
        self.update_code_hash(definition.text_hash);
        let frame = Frame { instance: instance.clone(), base: self.state.store.len() };
        self.state.store.push(Value::Undefined);
        self.state.store.extend(arguments);
        self.state.store.resize(frame.base + instance.body.local_types.len(), Value::Undefined);
        self.call_stack.push(instance.clone());
        let returns = logic::deep(|| self.execute_region(&frame, None));
        self.call_stack.pop();
        let mut states =
            Vec::from_iter(returns.map_err(locate)?.into_iter().map(|(_, state)| state));
        if states.is_empty() {
            return Ok(None);
        } else if definition.is_function {
            states.iter_mut().for_each(|state| state.store.truncate(frame.base + 1));
        }
        self.state = self.join_states(states)?;
        let result = match self.state.store[frame.base].clone() {
            // MIR need not assign a result of type `()`.
            Value::Undefined => Value::unit(),
            result if definition.is_function => result,
            // A constant may refer to its own locals.
            result => self.copy_referents(&result)?,
        };
        self.state.store.truncate(frame.base);
        Ok(Some(result))
    }
}
