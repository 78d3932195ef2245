//! The solver state between the commands of a script: its options and the solution of its last
//! check.
//!
//! `speclens check` and `speclens z3` drive the same session. For each command in order they call
//! [`Session::apply`], then [`Session::solve`] if it is a check, and then [`Session::respond`] if
//! they need z3's output.

use std::time::Instant;

use horn::Interpretation;
use horn::z3::{Limits, Z3};
use logic::{Derivation, Model, Term};
use smt::Budget;
use smtlib::print::smtlib;
use smtlib::read::{Problem, Script};
use smtlib::syntax::Kind;

use super::non_horn::NonHornCheck;
use super::options::{ScriptOptions, split_words};
use super::passthrough::Z3Passthrough;
use super::report::{CheckResult, Stats, Verdict};
use super::response::{Response, format_model};
use super::{Request, Z3_VERSION, explain, proof, solve};

/// What is needed to answer `get-value`, `get-proof` and similar commands after a check.
pub(super) enum Solution {
    /// There was no check, its verdict is unknown, or the assertions have changed since.
    Unavailable,
    Model {
        problem: Problem,
        model: Model,
        definitions: String,
    },
    /// `arguments` are those of all derived facts, in step order.
    Derivation {
        problem: Problem,
        derivation: Derivation,
        arguments: Vec<Term>,
    },
    /// The kernel's model of a script that is not Horn.
    Assignment {
        interpretation: Box<Interpretation>,
        definitions: String,
    },
    /// The kernel's unsat core: the labels of assertions, and the source of assumed literals.
    Core {
        labels: Vec<String>,
        assumptions: Vec<String>,
    },
    /// The passthrough process has the solution.
    Forwarded,
}

pub(super) struct Session<'a> {
    request: &'a Request,
    limits: Limits,
    /// Whether the session was started as `z3`.
    is_stand_in: bool,
    options: ScriptOptions,
    pub passthrough: Z3Passthrough,
    /// The value of `(set-info :status ...)`.
    expected_status: String,
    solution: Solution,
    verdict: Verdict,
    reason_unknown: String,
    stats: Stats,
}

impl<'a> Session<'a> {
    pub(super) fn new(request: &'a Request, limits: Limits, is_stand_in: bool) -> Self {
        Session {
            request,
            limits,
            is_stand_in,
            options: ScriptOptions::default(),
            passthrough: Z3Passthrough::new(limits, is_stand_in),
            expected_status: String::new(),
            solution: Solution::Unavailable,
            verdict: Verdict::Unknown,
            reason_unknown: String::new(),
            stats: Stats::default(),
        }
    }

    /// Sets an option before the first command.
    pub(super) fn set_initial_option(&mut self, name: &str, value: &str) {
        self.options.set(name, value);
        self.passthrough.add_initial_option(name, value);
    }

    /// Applies the effect of the command `command_text` on the options and the solution.
    pub(super) fn apply(&mut self, kind: Kind, command_text: &str) {
        let mut words = split_words(command_text).skip(1);
        match kind {
            Kind::SetOption => {
                self.options.set(words.next().unwrap_or_default(), words.next().unwrap_or_default())
            }
            Kind::SetInfo if words.next() == Some(":status") => {
                self.expected_status = words.next().unwrap_or_default().into()
            }
            Kind::Assert | Kind::Rule | Kind::Push | Kind::Pop | Kind::ResetAssertions => {
                self.solution = Solution::Unavailable
            }
            Kind::Reset => {
                (self.solution, self.expected_status) = (Solution::Unavailable, "".into())
            }
            _ => {}
        }
    }

    pub(super) fn solve(&mut self, script: &mut Script, text: &str, check: usize) -> CheckResult {
        let start = Instant::now();
        let options = self.get_check_options(script, text, check);
        let check_deadline = options.get_timeout().map(|timeout| start + timeout);
        let deadline = check_deadline.into_iter().chain(self.limits.deadline).min();
        let limits = Limits { deadline, ..self.limits };
        let (mut result, solution) = match script.checks[check].not_horn {
            Some(_) => {
                NonHornCheck { script, text, check, request: self.request, options: &options }
                    .solve(
                        &mut self.passthrough,
                        &deadline.map_or_else(Budget::unlimited, Budget::until),
                    )
            }
            None => solve::check(script, check, self.request, &options, limits),
        };
        result.seconds = start.elapsed().as_secs_f64();
        (self.solution, self.verdict, self.stats) = (solution, result.verdict, result.stats);
        self.reason_unknown = match &result.reason {
            Some(_) if check_deadline.is_some_and(|it| it <= Instant::now()) => "timeout".into(),
            reason => reason.clone().unwrap_or_default(),
        };
        result
    }

    fn get_check_options(&self, script: &Script, text: &str, check: usize) -> ScriptOptions {
        let command = &script.commands[script.checks[check].command];
        let attributes = if command.kind == Kind::Query { &text[command.span.clone()] } else { "" };
        self.options.with_query_attributes(attributes)
    }

    /// Returns z3's response to the command at `command_index`.
    pub(super) fn respond(
        &mut self,
        script: &mut Script,
        text: &str,
        command_index: usize,
    ) -> Response {
        if let Some(check) = script.find_check(command_index) {
            return self.respond_to_check(script, text, check);
        }
        let command = &script.commands[command_index];
        let (kind, command_text) = (command.kind, &text[command.span.clone()]);
        if command.changes_state || matches!(kind, Kind::SetInfo | Kind::Exit) {
            return self.acknowledge();
        }
        let mut words = split_words(command_text);
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            ("echo", literal) => {
                Response::from_line(literal[1..literal.len() - 1].replace("\"\"", "\""))
            }
            ("get-info", flag) if let Some(response) = self.get_info(flag) => response,
            ("get-option", name) if let Some(value) = self.get_option(name) => {
                Response::from_line(value)
            }
            (name, _)
                if !matches!(self.solution, Solution::Forwarded)
                    && let Some(response) =
                        self.query_solution(script, text, command_index, name) =>
            {
                response
            }
            _ => (self.passthrough.execute(script, text, command_index, command_text))
                .unwrap_or_else(|_| Response::unsupported()),
        }
    }

    /// Returns the response to a command that has no output of its own.
    pub(super) fn acknowledge(&self) -> Response {
        match self.options.is_enabled("print_success") {
            true => Response::from_line("success"),
            false => Response::default(),
        }
    }

    fn respond_to_check(&mut self, script: &Script, text: &str, check: usize) -> Response {
        let is_query = script.checks[check].is_query;
        let status = match (self.verdict, is_query) {
            (Verdict::Unknown, _) => "unknown",
            (Verdict::Sat, _) | (Verdict::Safe, false) | (Verdict::Unsafe, true) => "sat",
            _ => "unsat",
        };
        let mut response = Response::from_line(status);
        let options = self.get_check_options(script, text, check);
        let [prints_answer, prints_certificate] =
            ["fp.print_answer", "fp.print_certificate"].map(|name| options.is_enabled(name));
        let certificate = match &self.solution {
            Solution::Model { definitions, .. } if prints_certificate => Some(definitions.clone()),
            Solution::Model { problem, model, .. } if prints_answer => {
                Some(proof::format_invariants(&script.terms, &problem.system, model))
            }
            Solution::Derivation { problem, derivation, arguments }
                if prints_answer || prints_certificate =>
            {
                Some(proof::format_refutation(
                    &script.terms,
                    &problem.system,
                    derivation,
                    arguments,
                ))
            }
            _ => None,
        };
        response.output.extend(certificate.map(|certificate| certificate + "\n"));
        if options.is_enabled("dump_models") {
            response.output += &self.get_model(script, text).output;
        }
        if !is_query
            && matches!((status, &*self.expected_status), ("sat", "unsat") | ("unsat", "sat"))
        {
            response.error = Some(format!("check annotation that says {}", self.expected_status));
        }
        response
    }

    /// Answers the command `name` from the solution. Returns `None` if it does not query one.
    fn query_solution(
        &mut self,
        script: &mut Script,
        text: &str,
        command_index: usize,
        name: &str,
    ) -> Option<Response> {
        let required_option = match name {
            "get-model" => return Some(self.get_model(script, text)),
            "get-value" | "eval" => return Some(self.get_values(script, text, command_index)),
            "get-proof" => ("proof", "produce-proofs"),
            "get-unsat-core" => ("unsat core", "produce-unsat-cores"),
            "get-unsat-assumptions" => ("unsat assumptions", "produce-unsat-assumptions"),
            "get-assignment" | "get-objectives" | "labels" => return Some(Response::unsupported()),
            _ => return None,
        };
        let (noun, option) = required_option;
        Some(match (&self.solution, name) {
            _ if !self.options.is_enabled(option) => Response::from_error(&format!(
                "{noun} construction is not enabled, use command (set-option :{option} true)"
            )),
            (Solution::Derivation { problem, derivation, arguments }, "get-proof") => {
                Response::from_line(proof::format_proof(script, problem, derivation, arguments))
            }
            (Solution::Core { labels, assumptions }, _) => {
                let labels = labels.iter().filter(|_| name == "get-unsat-core");
                Response::from_line(format!(
                    "({})",
                    Vec::from_iter(labels.chain(assumptions).cloned()).join(" ")
                ))
            }
            (Solution::Derivation { .. }, _) => Response::unsupported(),
            _ => Response::from_error(&format!("{noun} is not available")),
        })
    }

    pub(super) fn get_model(&mut self, script: &Script, text: &str) -> Response {
        let command_count = script.commands.len();
        match &self.solution {
            Solution::Model { definitions, .. } | Solution::Assignment { definitions, .. } => {
                format_model(definitions)
            }
            Solution::Forwarded
                if self.is_stand_in
                    && let Ok(response) =
                        self.passthrough.execute(script, text, command_count, "(get-model)") =>
            {
                response
            }
            _ => Response::from_error("model is not available"),
        }
    }

    fn get_values(&mut self, script: &mut Script, text: &str, command_index: usize) -> Response {
        let command = &script.commands[command_index];
        let requested = Vec::from_iter(command.asked.iter().map(|(_, term)| *term));
        let values = match &mut self.solution {
            Solution::Assignment { interpretation, .. } => {
                let terms = &mut script.terms;
                let evaluate = |&term| {
                    interpretation.evaluate(terms, term).map(|value| smtlib(terms, &[]).term(value))
                };
                requested.iter().map(evaluate).collect()
            }
            Solution::Model { problem, model, .. } => {
                let z3 = &mut Z3::new(&problem.theory, self.limits);
                explain::evaluate_in_model(&mut script.terms, problem, model, &requested, z3)
            }
            _ => None,
        };
        let Some(values) = values else { return Response::from_error("model is not available") };
        if command.kind == Kind::Eval {
            return Response::from_line(values.concat());
        }
        let pairs = command.asked.iter().zip(values);
        let pairs = pairs.map(|((span, _), value)| format!("({} {value})", &text[span.clone()]));
        Response::from_line(format!("({})", Vec::from_iter(pairs).join("\n ")))
    }

    pub(super) fn get_info(&self, flag: &str) -> Option<Response> {
        let value = match flag {
            ":name" if self.is_stand_in => "\"Z3\"".into(),
            ":name" => "\"speclens\"".into(),
            ":version" if self.is_stand_in => format!("\"{Z3_VERSION}\""),
            ":version" => format!("\"{}\"", env!("CARGO_PKG_VERSION")),
            ":error-behavior" => "continued-execution".into(),
            ":reason-unknown" => format!("\"{}\"", self.reason_unknown.replace('"', "\"\"")),
            ":all-statistics" => {
                let Stats { checks, lemmas, depth, .. } = self.stats;
                let counters =
                    format!(":num-checks {checks}\n :num-lemmas {lemmas}\n :max-depth {depth}");
                return Some(Response::from_line(format!("({counters})")));
            }
            _ => return None,
        };
        Some(Response::from_line(format!("({flag} {value})")))
    }

    fn get_option(&self, name: &str) -> Option<&str> {
        let default = match name {
            ":produce-models" => Some("true"),
            _ => (name == ":print-success" || name.starts_with(":produce-")).then_some("false"),
        };
        self.options.get(name).or(default)
    }
}
