//! Formats sequences of calls as Rust statements that do what the driver did.
//!
//! A result gets a variable if a later call takes a handle from it, or if the driver keeps it
//! alive. Runs of repeated or counting calls become loops.

use std::collections::BTreeSet;

use commute::{Call, Reply, Script, Value};

use super::literal::literal;
use super::owned::{self, Conversion};
use super::prelude::ORIGIN;
use super::receiver;
use crate::table::{
    Access, DataKind, Effect, Operation, ResolvedType, SLEEP_MILLISECONDS, Subject,
};

/// A longer result is not quoted in a comment.
const MAX_COMMENT_LENGTH: usize = 40;
const MIN_LOOP_ITERATION_COUNT: usize = 4;
/// Stands for a result in the expression that extracts a handle from it.
const RESULT_PLACEHOLDER: &str = "\0";

/// The calls on one object.
pub(crate) struct ObjectScript<'a> {
    pub variable: &'a str,
    pub constructor: &'a Call,
    /// A call that follows the constructor, with its repetition count.
    pub repeated_call: Option<&'a (Call, usize)>,
    pub calls: &'a [&'a Call],
    /// The replies to `calls`. Calls without a reply are taken to return.
    pub replies: &'a [Reply],
    /// The index of a call, and the variable for the owned form of its result.
    pub captured: Option<(usize, &'a str)>,
}

/// A variable that holds a guard or a receiver.
struct RetainedResult {
    variable: String,
    object_variable: String,
    call: Call,
    borrows_object: bool,
}

pub(crate) struct ScriptWriter<'a> {
    subject: &'a Subject,
    lines: Vec<String>,
    traits: BTreeSet<&'a String>,
    has_async_call: bool,
    /// The handles that have a variable, which is numbered by its index.
    handles: Vec<Value>,
    /// Likewise for objects that are arguments, each with whether it is unchanged.
    argument_objects: Vec<(Script, bool)>,
    /// Those that are alive, oldest first.
    retained_results: Vec<RetainedResult>,
    retained_variable_count: usize,
}

impl<'a> ScriptWriter<'a> {
    pub(crate) fn new(subject: &'a Subject) -> ScriptWriter<'a> {
        ScriptWriter {
            subject,
            lines: Vec::new(),
            traits: BTreeSet::new(),
            has_async_call: false,
            handles: Vec::new(),
            argument_objects: Vec::new(),
            retained_results: Vec::new(),
            retained_variable_count: 0,
        }
    }

    pub(crate) fn push_line(&mut self, line: String) {
        self.lines.push(line);
    }

    /// Records the imports and definitions that a call of `operation` needs.
    pub(crate) fn add_requirements(&mut self, operation: &'a Operation) {
        self.traits.extend(&operation.traits);
        self.has_async_call |= operation.is_async;
    }

    /// Returns the statements, preceded by the imports and definitions that they need.
    pub(crate) fn finish(self) -> String {
        let executor = self.subject.environment.executor;
        let mut lines = Vec::from_iter(self.has_async_call.then(|| executor.format_block_on()));
        if let Some(runtime) = executor.format_runtime() {
            lines.push(format!("let runtime = {runtime};\nlet _context = runtime.enter();"));
        }
        let text = [lines, self.lines].concat().join("\n");
        let mut imports: Vec<String> =
            self.traits.iter().map(|path| format!("use {path} as _;")).collect();
        if self.subject.is_no_std {
            let prelude = [
                ("format!", "format"),
                ("vec!", "vec"),
                ("Vec", "vec::Vec"),
                ("Box::", "boxed::Box"),
                ("String", "string::String"),
                ("to_string", "string::ToString"),
            ];
            let used = prelude.into_iter().filter(|(word, _)| text.contains(word));
            imports.extend(used.map(|(_, path)| format!("use std::{path};")));
            if text.contains("std::") || imports.iter().any(|import| import.contains("std::")) {
                imports.insert(0, "extern crate std;".into());
            }
        }
        [imports, vec![text]].concat().join("\n")
    }

    fn get_operation(&self, call: &Call) -> &'a Operation {
        &self.subject.operations[call.operation]
    }

    /// Appends the statements of `script`. Returns `None` if an argument has no Rust expression.
    pub(crate) fn build_object(&mut self, script: &ObjectScript) -> Option<()> {
        let &ObjectScript { variable, calls, replies, captured, .. } = script;
        self.construct_object(script)?;
        let mut index = 0;
        while let Some(&call) = calls.get(index) {
            let is_discarded = |index: usize| {
                let has_needed_handle = |value| {
                    !self.find_needed_handles(calls[index], value, &calls[index + 1..]).is_empty()
                };
                let reply = replies.get(index).map(Reply::value);
                reply.is_none_or(|value| value.is_some_and(|value| !has_needed_handle(value)))
                    && captured.is_none_or(|(captured_index, _)| captured_index != index)
            };
            let discarded_count = (index..calls.len()).take_while(|&it| is_discarded(it)).count();
            self.release_borrows(variable, call);
            if let Some(count) = self.push_loop(variable, &calls[index..index + discarded_count]) {
                index += count;
                continue;
            }
            let captured_name = captured.filter(|&(other, _)| other == index).map(|(_, name)| name);
            match (replies.get(index).map(Reply::value), captured_name) {
                (Some(None), _) => {
                    let statement = self.format_statement(variable, call)?;
                    self.push_line(format!(
                        "assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| \
                         {{ {} }})).is_err());",
                        statement.trim_start_matches(&format!("{variable} = "))
                    ));
                    // A panic ends the calls of the pair, but not those of a continuation.
                    if calls.len() - index <= 2 {
                        break;
                    }
                }
                (Some(Some(value)), Some(name)) => {
                    self.capture_result(variable, call, value, name)?
                }
                (Some(Some(value)), None) if discarded_count == 0 => {
                    self.bind_handles(variable, call, value, &calls[index + 1..])?;
                }
                _ => self.push_call(variable, call)?,
            }
            index += 1;
        }
        Some(())
    }

    fn construct_object(&mut self, script: &ObjectScript) -> Option<()> {
        let &ObjectScript { variable, constructor, repeated_call, calls, .. } = script;
        let calls = calls.iter().copied().chain(repeated_call.map(|(call, _)| call));
        let operations: Vec<&Operation> =
            calls.chain([constructor]).map(|call| self.get_operation(call)).collect();
        if operations.iter().any(|operation| operation.needs_origin()) {
            self.push_line(format!("let {ORIGIN} = std::time::Instant::now();"));
        }
        // An object that is an argument may be passed by `&mut`.
        let is_mutated = variable.len() > 1
            || operations.iter().any(|it| matches!(it.access, Access::Mutable | Access::Replace));
        self.push_constructor(variable, constructor, is_mutated)?;
        if let Some((call, count)) = repeated_call {
            let statement = match self.get_operation(call).effect {
                Effect::Retain { .. } => {
                    format!("std::mem::forget({});", self.format_call(variable, call)?)
                }
                _ => self.format_statement(variable, call)?,
            };
            self.push_line(format!("for _ in 0..{count} {{ {statement} }}"));
        }
        Some(())
    }

    fn push_constructor(&mut self, variable: &str, call: &Call, is_mutated: bool) -> Option<()> {
        let expression = self.format_call(variable, call)?;
        let mut pattern = format!("{}{variable}", if is_mutated { "mut " } else { "" });
        if let Effect::Retain { .. } = self.get_operation(call).effect {
            pattern = format!("({pattern}, mut {})", self.declare_retained(variable, call));
        }
        self.push_line(format!("let {pattern} = {expression};"));
        Some(())
    }

    /// Appends a call whose result the script does not compare.
    fn push_call(&mut self, variable: &str, call: &Call) -> Option<()> {
        match self.get_operation(call).effect {
            Effect::Release { source } => {
                if let Some(&index) = self.find_retained(variable, source, call).first() {
                    let released = self.retained_results.remove(index).variable;
                    self.push_line(format!("drop({released});"));
                }
            }
            _ if self.get_operation(call).access == Access::Create => {
                self.push_constructor(variable, call, true)?;
            }
            _ if self.keeps_result_alive(call) => {
                let expression = self.evaluate_call(variable, call)?;
                // The driver receives the messages that the call itself sent.
                if self.get_operation(call).result.is_read_mutably() {
                    self.push_line(format!("let _ = {expression};"));
                }
            }
            _ => {
                let statement = self.format_statement(variable, call)?;
                self.push_line(statement);
            }
        }
        Some(())
    }

    fn keeps_result_alive(&self, call: &Call) -> bool {
        let operation = self.get_operation(call);
        matches!(operation.effect, Effect::Retain { .. })
            || operation.result.any(&|ty| matches!(ty, ResolvedType::Handle(it) if !it.is_clone))
    }

    /// Returns the owned form of the call's result, after binding a result that stays alive.
    fn evaluate_call(&mut self, variable: &str, call: &Call) -> Option<String> {
        let (operation, expression) = (self.get_operation(call), self.format_call(variable, call)?);
        Some(match operation.effect {
            Effect::ReadRetained { .. } | Effect::CompareObjects => expression,
            _ if self.keeps_result_alive(call) => {
                let retained = self.declare_retained(variable, call);
                let mutability = if operation.result.is_read_mutably() { "mut " } else { "" };
                self.push_line(format!("let {mutability}{retained} = {expression};"));
                read_retained(&operation.result, &retained).0
            }
            _ => Conversion::FOR_ASSERTION.convert(&operation.result, &expression, false).0,
        })
    }

    fn capture_result(
        &mut self,
        variable: &str,
        call: &Call,
        value: &Value,
        name: &str,
    ) -> Option<()> {
        let (operation, expression) =
            (self.get_operation(call), self.evaluate_call(variable, call)?);
        let comment = literal(&operation.owned_result(), value, false, &mut |_, _| None)
            .map(|text| text.replace("vec!", "").replace(".to_string()", ""))
            .filter(|text| text.len() <= MAX_COMMENT_LENGTH)
            .filter(|_| operation.effect != Effect::CompareObjects)
            .map(|text| format!(" // {text}"));
        self.push_line(format!("let {name} = {expression};{}", comment.unwrap_or_default()));
        Some(())
    }

    fn declare_retained(&mut self, object_variable: &str, call: &Call) -> String {
        self.retained_variable_count += 1;
        let variable = format!("live{}", self.retained_variable_count);
        self.retained_results.push(RetainedResult {
            variable: variable.clone(),
            object_variable: object_variable.into(),
            call: call.clone(),
            borrows_object: self.get_operation(call).effect
                == Effect::Retain { borrows_object: true },
        });
        variable
    }

    /// Returns the indices of the live results of `source` that `call` refers to.
    fn find_retained(&self, variable: &str, source: usize, call: &Call) -> Vec<usize> {
        let is_match = |result: &RetainedResult| {
            result.object_variable == variable
                && result.call.operation == source
                && (call.arguments.is_empty() || result.call.arguments == call.arguments)
        };
        let indices = 0..self.retained_results.len();
        indices.filter(|&index| is_match(&self.retained_results[index])).collect()
    }

    /// Drops the results that borrow `variable`, if `call` needs exclusive access to it.
    fn release_borrows(&mut self, variable: &str, call: &Call) {
        if self.get_operation(call).access != Access::Shared {
            self.release_where(|result| {
                result.borrows_object && result.object_variable == variable
            });
        }
    }

    fn release_where(&mut self, predicate: impl FnMut(&mut RetainedResult) -> bool) {
        let released = self.retained_results.extract_if(.., predicate);
        self.lines.extend(released.map(|result| format!("drop({});", result.variable)));
    }

    fn format_statement(&mut self, variable: &str, call: &Call) -> Option<String> {
        let expression = self.format_call(variable, call)?;
        Some(terminate_statement(self.get_operation(call), variable, &expression))
    }

    /// Appends a loop for a prefix of `calls` that repeats or counts. Returns its length.
    fn push_loop(&mut self, variable: &str, calls: &[&Call]) -> Option<usize> {
        let is_loopable = |call: &&&Call| {
            let operation = self.get_operation(call);
            matches!(operation.effect, Effect::Evaluate | Effect::Sleep)
                && operation.access != Access::Create
                && !self.keeps_result_alive(call)
                && !operation.parameters.iter().any(|parameter| parameter.ty.contains_object())
                && (operation.access == Access::Shared || self.retained_results.is_empty())
        };
        let calls = &calls[..calls.iter().take_while(is_loopable).count()];
        if calls.len() < MIN_LOOP_ITERATION_COUNT {
            return None;
        }
        for period in [1, 2] {
            let count = calls.chunks_exact(period).take_while(|it| **it == calls[..period]).count();
            if count >= MIN_LOOP_ITERATION_COUNT {
                let body = calls[..period].iter().map(|call| self.format_statement(variable, call));
                let body = body.collect::<Option<Vec<_>>>()?.join(" ");
                self.push_line(format!("for _ in 0..{count} {{ {body} }}"));
                return Some(count * period);
            }
        }
        self.push_counting_loop(variable, calls)
    }

    fn push_counting_loop(&mut self, variable: &str, calls: &[&Call]) -> Option<usize> {
        let first = calls[0];
        let operation =
            Some(self.get_operation(first)).filter(|it| it.effect == Effect::Evaluate)?;
        let indices = 0..operation.parameters.len();
        let is_counter = |&index: &usize| {
            matches!(operation.parameters[index].ty, ResolvedType::Int(_))
                && calls[1].arguments.get(index) != first.arguments.get(index)
        };
        let start = first.arguments[indices.clone().find(is_counter)?].as_int();
        let is_in_sequence = |(offset, call): &(i128, &&Call)| {
            let get_expected = |index| match is_counter(&index) {
                true => Value::Int(start.saturating_add(*offset)),
                false => first.arguments[index].clone(),
            };
            call.operation == first.operation
                && indices.clone().all(|index| call.arguments[index] == get_expected(index))
        };
        let count = Some((0..).zip(calls).take_while(is_in_sequence).count())
            .filter(|&count| count >= MIN_LOOP_ITERATION_COUNT && start.abs() < 1 << 30)?;
        let mut arguments = self.format_arguments(first)?;
        for index in indices.filter(is_counter) {
            arguments[index] = format!("i as {}", operation.parameters[index].ty.owned_type());
        }
        let body = terminate_statement(operation, variable, &operation.call(variable, &arguments));
        self.push_line(format!("for i in {start}..{} {{ {body} }}", start + count as i128));
        Some(count)
    }

    /// Returns the call as an expression, after building the objects that it takes.
    pub(crate) fn format_call(&mut self, variable: &str, call: &Call) -> Option<String> {
        let operation = self.get_operation(call);
        Some(match operation.effect {
            Effect::Sleep => {
                let index = (call.arguments[0].as_int() as usize).min(SLEEP_MILLISECONDS.len() - 1);
                let milliseconds = SLEEP_MILLISECONDS[index];
                format!("std::thread::sleep(std::time::Duration::from_millis({milliseconds}))")
            }
            Effect::ReadRetained { source } => {
                let ty = &self.subject.operations[source].result;
                let indices = self.find_retained(variable, source, call).into_iter();
                let items: Vec<String> = indices
                    .map(|index| read_retained(ty, &self.retained_results[index].variable).0)
                    .collect();
                match items.is_empty() {
                    true => format!("Vec::<{}>::new()", read_retained(ty, "").1.owned_type()),
                    false => format!("vec![{}]", items.join(", ")),
                }
            }
            Effect::Release { .. } => "()".into(),
            _ => operation.call(variable, &self.format_arguments(call)?),
        })
    }

    fn format_arguments(&mut self, call: &Call) -> Option<Vec<String>> {
        let operation = self.get_operation(call);
        self.add_requirements(operation);
        let arguments = operation.parameters.iter().zip(call.arguments.iter());
        let arguments = arguments.map(|(parameter, value)| {
            let is_shared =
                matches!(parameter.ty, ResolvedType::Reference { is_mutable: false, .. });
            literal(&parameter.ty, value, parameter.is_generic, &mut |_, value| match value {
                Value::Object(script) => self.get_argument_object(script, is_shared),
                _ => Some(format!("h{}", 1 + self.handles.iter().position(|it| it == value)?)),
            })
        });
        arguments.collect()
    }

    /// Returns the variable of an object argument, which is built unless an unchanged one exists.
    fn get_argument_object(&mut self, script: &Script, is_shared: bool) -> Option<String> {
        let is_reusable =
            |(other, is_unchanged): &(Script, bool)| other == script && *is_unchanged && is_shared;
        let index = self.argument_objects.iter().position(is_reusable);
        let variable = format!("other{}", 1 + index.unwrap_or(self.argument_objects.len()));
        if index.is_none() {
            self.argument_objects.push((script.clone(), is_shared));
            self.build_object(&ObjectScript {
                variable: &variable,
                constructor: &script.constructor,
                repeated_call: None,
                calls: &Vec::from_iter(&script.calls),
                replies: &[],
                captured: None,
            })?;
            // The driver moves the object out of its instance, which drops all its live results.
            self.release_where(|result| result.object_variable == variable);
        }
        Some(variable)
    }

    /// Returns the handles in `result` that `later_calls` take, each with its access expression.
    fn find_needed_handles(
        &self,
        call: &Call,
        result: &Value,
        later_calls: &[&Call],
    ) -> Vec<(Value, String)> {
        let (ty, mut handles) = (self.get_operation(call).owned_result(), Vec::new());
        find_handles(&ty, result, RESULT_PLACEHOLDER.into(), &mut handles);
        let arguments = later_calls.iter().flat_map(|call| call.arguments.iter());
        handles.retain(|(handle, _)| arguments.clone().any(|it| contains_value(it, handle)));
        handles
    }

    fn bind_handles(
        &mut self,
        variable: &str,
        call: &Call,
        result: &Value,
        later_calls: &[&Call],
    ) -> Option<()> {
        let expression = self.format_call(variable, call)?;
        let mut source =
            receiver(&owned::expression(&self.get_operation(call).result, &expression));
        let needed_handles = self.find_needed_handles(call, result, later_calls);
        if needed_handles.len() > 1 {
            self.push_line(format!("let result = {source};"));
            source = if self.keeps_result_alive(call) { "result" } else { "result.clone()" }.into();
        }
        for (handle, access) in needed_handles {
            if !self.handles.contains(&handle) {
                self.handles.push(handle.clone());
            }
            let number = 1 + self.handles.iter().position(|other| *other == handle)?;
            let expression = access.replace(RESULT_PLACEHOLDER, &source);
            self.push_line(format!("let h{number} = {expression};"));
        }
        Some(())
    }
}

fn terminate_statement(operation: &Operation, variable: &str, expression: &str) -> String {
    let is_block = ["if ", "for "].iter().any(|keyword| expression.starts_with(keyword));
    match operation.access {
        Access::Replace => format!("{variable} = {expression};"),
        _ if is_block => expression.into(),
        _ => format!("{expression};"),
    }
}

/// Returns the owned form of the live result in `variable`, and its type.
fn read_retained(ty: &ResolvedType, variable: &str) -> (String, ResolvedType) {
    let pointer = format!("&{}{variable}", if ty.is_read_mutably() { "mut " } else { "" });
    let (text, ty) = Conversion::FOR_ASSERTION.convert(ty, &pointer, true);
    (text.replace(&format!("({pointer})"), variable), ty)
}

fn contains_value(value: &Value, part: &Value) -> bool {
    value == part || value.parts().iter().any(|inner| contains_value(inner, part))
}

/// Appends each handle in `value` to `handles`, with an expression that extends `access`.
fn find_handles(
    ty: &ResolvedType,
    value: &Value,
    access: String,
    handles: &mut Vec<(Value, String)>,
) {
    if matches!(ty, ResolvedType::Handle(_)) {
        handles.push((value.clone(), access.clone()));
    }
    for (index, part) in value.parts().iter().enumerate() {
        let (part_type, part_access) = match (ty, value) {
            (ResolvedType::Option(some), _) => (&**some, format!("{access}.unwrap()")),
            (ResolvedType::Result(parts), Value::Variant(0, _)) => {
                (&parts[0], format!("{access}.ok().unwrap()"))
            }
            (ResolvedType::Data(data), Value::Variant(variant, _)) if data.is_transparent() => {
                let variant = &data.variants[*variant];
                let (field_name, field_type) = &variant.fields[index];
                let mut bindings = vec!["_".to_string(); variant.fields.len()];
                bindings[index] = "x".into();
                let pattern = variant.with(bindings);
                match data.kind {
                    DataKind::Struct => (field_type, format!("{access}.{field_name}")),
                    _ => (
                        field_type,
                        format!("(match {access} {{ {pattern} => x, _ => panic!() }})"),
                    ),
                }
            }
            (ResolvedType::Tuple(fields), _) => (&fields[index], format!("{access}.{index}")),
            (ResolvedType::Sequence { item, .. }, _) => {
                (&**item, format!("{access}.into_iter().nth({index}).unwrap()"))
            }
            _ => return,
        };
        find_handles(part_type, part, part_access, handles);
    }
}
