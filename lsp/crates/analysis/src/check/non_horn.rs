//! Solves a check whose assertions are not Horn clauses.
//!
//! The built-in kernel is tried first. z3 takes over if the script uses a feature that the kernel
//! lacks, or after [`KERNEL_TICK_LIMIT`]; without z3, the kernel continues until the deadline. The
//! kernel evaluates its models on the assertions. An `unsat` verdict is not certified, and neither
//! is any answer of z3.

use horn::z3::Failure;
use horn::{Query, Satisfiability, SatisfyError};
use logic::infix::infix;
use smt::Budget;
use smtlib::navigation::iter_elements;
use smtlib::print::{quoted, smtlib};
use smtlib::read::{Assertion, AssertionStack, Script};
use smtlib::syntax::{Kind, unquote};

use super::options::{ScriptOptions, split_words};
use super::passthrough::Z3Passthrough;
use super::report::{Annotation, CheckResult, Verdict};
use super::session::Solution;
use super::{Backend, OutputTarget, Request};

/// About 1 s.
const KERNEL_TICK_LIMIT: u64 = 50_000_000;
const MAX_ANNOTATION_LENGTH: usize = 2000;

pub(super) struct NonHornCheck<'a> {
    pub script: &'a mut Script,
    pub text: &'a str,
    pub check: usize,
    pub request: &'a Request,
    pub options: &'a ScriptOptions,
}

impl NonHornCheck<'_> {
    pub(super) fn solve(
        mut self,
        passthrough: &mut Z3Passthrough,
        budget: &Budget,
    ) -> (CheckResult, Solution) {
        let (backend, check) = (self.request.backend, &self.script.checks[self.check]);
        let reason = check.not_horn.as_ref().map_or(String::new(), |error| error.message.clone());
        let create_unknown = |backend, cause: &dyn std::fmt::Display| {
            CheckResult::unknown(backend, format!("{reason}, and {cause}"))
        };
        let command_index = check.command;
        if check.is_query {
            let result = create_unknown(Backend::Builtin, &"a query needs Horn clauses");
            return (result, Solution::Unavailable);
        }
        let tick_limit = if backend == Backend::Auto { KERNEL_TICK_LIMIT } else { u64::MAX };
        let kernel_error = match backend != Backend::Z3 && self.is_kernel_sufficient() {
            true => match self.solve_with_kernel(&budget.share(tick_limit)) {
                Ok(solved) => return solved,
                Err(error) => Some(error),
            },
            false => None,
        };
        if backend == Backend::Builtin {
            let cause = kernel_error.map_or("it needs a feature of z3".into(), |it| it.to_string());
            return (create_unknown(Backend::Builtin, &cause), Solution::Unavailable);
        }
        let result = match passthrough.check(self.script, self.text, command_index) {
            Ok(true) => self.annotate_z3_model(passthrough),
            Ok(false) => CheckResult::new(Verdict::Unsat, Backend::Z3),
            Err(Failure::NotInstalled) if kernel_error == Some(SatisfyError::Interrupted) => {
                let solved = self.solve_with_kernel(budget);
                return solved.unwrap_or_else(|it| {
                    (create_unknown(Backend::Builtin, &it), Solution::Unavailable)
                });
            }
            Err(failure) => create_unknown(Backend::Z3, &failure),
        };
        (result, Solution::Forwarded)
    }

    /// The kernel has no objectives, proofs or `get-assignment`.
    fn is_kernel_sufficient(&self) -> bool {
        let commands = &self.script.commands[..self.script.checks[self.check].command];
        !commands.iter().any(|command| command.kind == Kind::OtherCommand && command.changes_state)
            && !["produce_proofs", "produce_assignments"]
                .iter()
                .any(|it| self.options.is_enabled(it))
    }

    fn solve_with_kernel(
        &mut self,
        budget: &Budget,
    ) -> Result<(CheckResult, Solution), SatisfyError> {
        let script = &mut *self.script;
        let AssertionStack { functions, assertions } = script.get_assertion_stack(self.check);
        let (check_command, is_editor) =
            (script.checks[self.check].command, self.request.output_target == OutputTarget::Editor);
        let tracks_labels = self.options.is_enabled("produce_unsat_cores");
        let (tracked, untracked): (Vec<_>, Vec<_>) = assertions.iter().partition(|assertion| {
            is_editor
                || assertion.command == check_command
                || tracks_labels && script.commands[assertion.command].label.is_some()
        });
        let list_formulas = |list: &[&Assertion]| Vec::from_iter(list.iter().map(|it| it.formula));
        let query = Query {
            assertions: &list_formulas(&untracked),
            assumptions: &list_formulas(&tracked),
            uninterpreted: &Vec::from_iter(functions.iter().map(|function| function.symbol)),
        };
        match horn::satisfy(&mut script.terms, &query, budget)? {
            Satisfiability::Satisfiable(mut interpretation) => {
                let (mut result, mut definitions) =
                    (CheckResult::new(Verdict::Sat, Backend::Builtin), Vec::new());
                let terms = &mut script.terms;
                // A constant of another theory cannot occur in the assertions, and has no value.
                for function in
                    functions.iter().filter(|it| has_values(terms, it)).collect::<Vec<_>>()
                {
                    let (parameters, body) = interpretation.get_definition(
                        terms,
                        function.symbol,
                        &function.domain,
                        function.range,
                    );
                    let (printer, sort) =
                        (smtlib(terms, &parameters), terms.sort_text(function.range));
                    let (name, binders) =
                        (terms.text(function.symbol), printer.binders(&parameters));
                    definitions.push(format!(
                        "(define-fun {name} {binders} {sort}\n  {})",
                        printer.term(body)
                    ));
                    result.annotations.extend(is_editor.then(|| Annotation {
                        command: function.command,
                        text: format!("= {}", infix(terms, body, MAX_ANNOTATION_LENGTH)),
                    }));
                }
                let definitions = definitions.join("\n");
                result.model = Some(definitions.clone());
                Ok((result, Solution::Assignment { interpretation, definitions }))
            }
            Satisfiability::Unsatisfiable { core } => {
                let (mut result, mut labels, mut assumptions) =
                    (CheckResult::new(Verdict::Unsat, Backend::Builtin), Vec::new(), Vec::new());
                for &Assertion { command, ref span, .. } in
                    core.into_iter().map(|index| tracked[index])
                {
                    if command == check_command {
                        assumptions.push(self.text[span.clone()].to_owned());
                        continue;
                    }
                    labels.extend(
                        script.commands[command].label.as_deref().map(|it| quoted(it).into_owned()),
                    );
                    result.annotations.extend(
                        is_editor.then(|| Annotation { command, text: "in the unsat core".into() }),
                    );
                }
                Ok((result, Solution::Core { labels, assumptions }))
            }
        }
    }

    /// Returns a `sat` result. For the editor, it has z3's value of each declared function.
    fn annotate_z3_model(&self, passthrough: &mut Z3Passthrough) -> CheckResult {
        let mut result = CheckResult::new(Verdict::Sat, Backend::Z3);
        if self.request.output_target != OutputTarget::Editor {
            return result;
        }
        let command_count = self.script.checks[self.check].command;
        let model = passthrough
            .execute(self.script, self.text, command_count, "(get-model)")
            .unwrap_or_default()
            .output;
        let definitions = iter_elements(&model, 0..model.len()).filter_map(|definition| {
            let [_, name, _, _, body] =
                Vec::from_iter(iter_elements(&model, definition)).try_into().ok()?;
            Some((unquote(&model[name]), &model[body]))
        });
        let bodies = std::collections::HashMap::<_, _>::from_iter(definitions);
        let functions = self.script.get_assertion_stack(self.check).functions;
        result.annotations.extend(functions.iter().filter_map(|function| {
            let declaration = &self.text[self.script.commands[function.command].span.clone()];
            let body = bodies.get(unquote(split_words(declaration).nth(1)?))?;
            let body = &body[..body.floor_char_boundary(MAX_ANNOTATION_LENGTH)];
            let text = format!("= {}", Vec::from_iter(body.lines().map(str::trim)).join(" "));
            Some(Annotation { command: function.command, text })
        }));
        result
    }
}

fn has_values(terms: &mut logic::Terms, function: &smtlib::read::UninterpretedFunction) -> bool {
    let variable = terms.variable("value", function.range);
    horn::find_unsupported_term(terms, [variable]).is_none()
}
