//! z3 as a subprocess: the fallback backend, and the decision procedure for formulas that the
//! kernel does not support.

mod counterexample;
mod process;
mod spacer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use logic::{Op, Term, Terms};
use smtlib::print::smtlib;
use smtlib::read::Environment;
use smtlib::syntax::{Commands, Kind, Node};

pub use process::{Limits, Process, decline_fallback_request, split_error};
pub use spacer::{Certified, solve};

/// `HORN` would hide the string and floating-point sorts, and no logic would reserve `List`.
const SET_LOGIC: &str = "(set-logic ALL)\n";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error(
        "z3 is not installed: put it on PATH (`pip install z3-solver`), or name it in SPECLENS_Z3"
    )]
    NotInstalled,
    #[error("z3 could not be started as `{0}`: {1}")]
    SpawnFailed(String, String),
    #[error("z3 did not finish within the time limit")]
    Timeout,
    #[error("z3 exited without a response")]
    Exited,
    #[error("z3 rejected the problem: {0}")]
    Rejected(String),
    #[error("z3 returned unknown: {0}")]
    Unknown(String),
    #[error("z3's response could not be parsed: {0}")]
    InvalidResponse(String),
}

impl From<smtlib::syntax::Error> for Failure {
    fn from(error: smtlib::syntax::Error) -> Self {
        Failure::InvalidResponse(error.message)
    }
}

/// A lazily started z3 process in which the sorts of a problem are declared.
pub struct Z3 {
    theory: String,
    /// The declarations with which responses are parsed, if they differ from `theory`.
    response_theory: Option<String>,
    limits: Limits,
    process: Option<Process>,
    /// The `set-option` commands of the script that apply to Spacer.
    spacer_options: String,
    interrupt: Option<Arc<AtomicBool>>,
}

impl Z3 {
    /// `theory` declares the datatypes and the like, as [`smtlib::read::Problem::theory`] does.
    pub fn new(theory: &str, limits: Limits) -> Z3 {
        Z3 {
            theory: theory.to_owned(),
            response_theory: None,
            limits,
            process: None,
            spacer_options: String::new(),
            interrupt: None,
        }
    }

    /// Passes the option `name` on to Spacer, if it is an `fp.*` option that cannot write a file or
    /// print. Other options are ignored.
    pub fn add_spacer_option(&mut self, name: &str, value: &str) {
        let is_search_option = name.starts_with("fp.spacer.") || name.starts_with("fp.xform.");
        let is_plain_name = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._".contains(&b));
        let has_output = ["dump", "print", "trace", "debug"].iter().any(|it| name.contains(it));
        let is_scalar = matches!(value, "true" | "false") || value.parse::<u32>().is_ok();
        if is_search_option && is_plain_name && !has_output && is_scalar {
            self.spacer_options += &format!("(set-option :{name} {value})");
        }
    }

    /// Redeclares each uninterpreted sort as a datatype with one value per integer, which has
    /// literals and is infinite, as Spacer assumes. Returns `false` if there is no such sort.
    fn interpret_declared_sorts(&mut self) -> bool {
        let (mut theory, mut response_theory) = (String::new(), self.theory.clone());
        for command in Commands::new(&self.theory).flatten() {
            let command = command.root();
            if command.kind() == Kind::DeclareSort && command.text().ends_with(" 0)") {
                let (sort, name) = (command.first().text(), command.first().name());
                // In the problem's terms, the sort stays uninterpreted.
                response_theory += &format!("(declare-fun |{name}!val| (Int) {sort})\n");
                theory +=
                    &format!("(declare-datatype {sort} ((|{name}!val| (|{name}!id| Int))))\n");
            } else {
                theory.extend([command.text(), "\n"]);
            }
        }
        let is_changed = theory != self.theory;
        if is_changed {
            (self.theory, self.response_theory, self.process) =
                (theory, Some(response_theory), None);
        }
        is_changed
    }

    /// Once another thread sets `interrupt`, all operations fail with [`Failure::Timeout`].
    pub fn with_interrupt(self, interrupt: Arc<AtomicBool>) -> Z3 {
        Z3 { interrupt: Some(interrupt), process: None, ..self }
    }

    pub fn interrupt(&self) -> Option<&Arc<AtomicBool>> {
        self.interrupt.as_ref()
    }

    /// A budget for the built-in solver that ends at the deadline or the interrupt.
    pub(crate) fn create_budget(&self) -> crate::Budget {
        crate::Options {
            deadline: self.deadline(),
            interrupt: self.interrupt(),
            ..Default::default()
        }
        .create_budget()
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.as_ref().is_some_and(|interrupt| interrupt.load(Ordering::Relaxed))
    }

    fn start_process(&self, deadline: Option<Instant>) -> Result<Process, Failure> {
        if self.is_interrupted() {
            return Err(Failure::Timeout);
        }
        let mut process = Process::start(Limits { deadline, ..self.limits })?;
        process.interrupt = self.interrupt.clone();
        Ok(process)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.limits.deadline
    }

    /// Returns a new instance with at most half of the remaining time, for an attempt that has a
    /// fallback.
    fn with_short_timeout(&self) -> Z3 {
        let now = Instant::now();
        let remaining_time = self
            .limits
            .deadline
            .map_or(Duration::MAX, |end| end.saturating_duration_since(now) / 2);
        let deadline = Some(now + remaining_time.min(Duration::from_secs(10)));
        Z3 {
            interrupt: self.interrupt.clone(),
            ..Z3::new(&self.theory, Limits { deadline, ..self.limits })
        }
    }

    /// Whether `formula` holds for all values of its variables.
    pub fn is_valid(&mut self, terms: &Terms, formula: Term) -> Result<bool, Failure> {
        let (constants, formula) = (
            declare_constants(terms, &terms.free_variables([formula])),
            format_term(terms, formula),
        );
        self.run_in_scope(|process| {
            process.check(&format!("{constants}(assert (not {formula}))(check-sat)"))
        })
        .map(|sat| !sat)
    }

    /// The values of terms without variables.
    pub fn evaluate(&mut self, terms: &mut Terms, closed: &[Term]) -> Result<Vec<Term>, Failure> {
        let mut environment = self.create_environment(terms)?;
        self.run_in_scope(|process| {
            process.check("(check-sat)")?;
            read_values(process, &mut environment, terms, closed)
        })
    }

    /// Returns an equivalent of `formula`, which is quantifier-free if elimination succeeds within
    /// 1 s.
    fn eliminate_quantifiers(&mut self, terms: &mut Terms, formula: Term) -> Result<Term, Failure> {
        if !has_quantifier(terms, formula) {
            return Ok(formula);
        }
        let variables = terms.free_variables([formula]);
        let request = format!(
            "{}(assert {})(apply (then simplify qe-light (or-else (try-for qe2 500) (try-for qe 500) skip) simplify))",
            declare_constants(terms, &variables),
            format_term(terms, formula),
        );
        let response = self.run_in_scope(|process| process.send(&request))?;
        // The reply is `(goals (goal FORMULA... :precision precise :depth N))`.
        let goal = response
            .strip_prefix("(goals\n(goal")
            .and_then(|rest| rest.split_once(":precision precise"));
        let Some((conjuncts, _)) = goal.filter(|(_, rest)| !rest.contains("(goal")) else {
            return Ok(formula);
        };
        let mut environment = self.create_environment(terms)?;
        for &variable in &variables {
            let name = format_term(terms, variable);
            environment.define(terms, &name, variable);
        }
        let read = parse_response(&format!("(assert (and {conjuncts}))"), |node| {
            Ok(environment.term(terms, node.first())?)
        });
        Ok(read.unwrap_or(formula))
    }

    /// Runs `work` in a scope of its own.
    fn run_in_scope<T>(
        &mut self,
        work: impl FnOnce(&mut Process) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => {
                let mut process = self.start_process(self.limits.deadline)?;
                process.ask(&format!("{SET_LOGIC}{}", self.theory))?;
                process
            }
        };
        process.ask("(push)")?;
        let result = work(&mut process)?;
        process.ask("(pop)")?;
        self.process = Some(process);
        Ok(result)
    }

    /// Returns an environment in which z3's responses can be parsed.
    fn create_environment(&self, terms: &mut Terms) -> Result<Environment, Failure> {
        let mut environment = Environment::default();
        for command in Commands::new(self.response_theory.as_ref().unwrap_or(&self.theory)) {
            environment.declare(terms, command?.root())?;
        }
        Ok(environment)
    }
}

/// Variables are numbered, so that no name of the user's can clash with z3's.
fn format_term(terms: &Terms, term: Term) -> String {
    smtlib(terms, &[]).term(term)
}

fn declare_constants(terms: &Terms, variables: &[Term]) -> String {
    let declaration = |&v: &Term| {
        format!("(declare-const {} {})", format_term(terms, v), terms.sort_text(terms.sort(v)))
    };
    variables.iter().map(declaration).collect()
}

fn has_quantifier(terms: &Terms, formula: Term) -> bool {
    terms
        .subterms([formula])
        .into_iter()
        .any(|term| matches!(terms.op(term), Op::Forall | Op::Exists))
}

/// Parses a response that has been wrapped in a command.
fn parse_response<T>(
    command: &str,
    read: impl FnOnce(Node) -> Result<T, Failure>,
) -> Result<T, Failure> {
    read(Commands::new(command).next().ok_or(Failure::Exited)??.root())
}

/// Returns the values of `requested` after a satisfiable check.
fn read_values(
    process: &mut Process,
    environment: &mut Environment,
    terms: &mut Terms,
    requested: &[Term],
) -> Result<Vec<Term>, Failure> {
    let mut values = Vec::new();
    if requested.is_empty() {
        return Ok(values);
    }
    let request: String = requested
        .iter()
        .map(|&term| format!("(eval {} :completion true)", format_term(terms, term)))
        .collect();
    parse_response(&format!("(get-value ({}))", process.ask(&request)?), |command| {
        for (node, &requested) in command.first().children().zip(requested) {
            values.push(environment.term_of_sort(terms, node, terms.sort(requested))?);
        }
        if values.len() == requested.len() {
            Ok(values)
        } else {
            Err(Failure::InvalidResponse("a value is missing".into()))
        }
    })
}
