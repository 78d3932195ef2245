//! Reconstructs a derivation from Spacer's proof.
//!
//! The proof refers to clauses that z3 has rewritten and inlined, so only its derived facts are
//! usable. Each fact is derived again from its premises with the original clauses, which are
//! unfolded on demand until a derivation exists.

use logic::{Derivation, Sort, Step, System, Term, TermMap, Terms};
use rustc_hash::{FxHashMap, FxHashSet};
use smtlib::read::Environment;
use smtlib::syntax::{Kind, Node};

use super::spacer::parse_predicate_name;
use super::{Failure, Process, Z3, declare_constants, format_term, parse_response, read_values};

/// A predicate, or false, with its arguments.
#[derive(Clone)]
struct Fact {
    predicate: Option<usize>,
    args: Vec<Term>,
}

/// A fact, and the indices of the inferences that are its premises.
struct Inference {
    fact: Fact,
    premises: Vec<usize>,
}

pub(super) fn reconstruct_derivation(
    terms: &mut Terms,
    system: &System,
    z3: &mut Z3,
    response: &str,
) -> Result<Derivation, Failure> {
    let mut environment = z3.create_environment(terms)?;
    let proof = response.split_once("(proof").map_or("", |(_, proof)| proof);
    let mut inferences = parse_response(&format!("(assert {proof}"), |proof| {
        read_inferences(terms, system, &mut environment, proof)
    })?;
    if inferences.iter().all(|inference| inference.fact.predicate.is_some()) {
        let premises = (0..inferences.len()).collect();
        inferences.push(Inference { fact: Fact { predicate: None, args: Vec::new() }, premises });
    }
    let mut clauses_by_head: FxHashMap<Option<usize>, Vec<usize>> = FxHashMap::default();
    for (index, clause) in system.clauses.iter().enumerate() {
        clauses_by_head
            .entry(clause.head.as_ref().map(|head| head.predicate))
            .or_default()
            .push(index);
    }
    let retained_predicates = inferences.iter().map(|inference| inference.fact.predicate).collect();

    let (mut derivation, mut steps) = (Derivation::default(), Vec::new());
    for inference in &inferences {
        let known = inference
            .premises
            .iter()
            .map(|&premise| (&inferences[premise].fact, steps[premise]))
            .collect();
        z3.run_in_scope(|process| {
            let (goals, environment) = (Vec::new(), &mut environment);
            let mut search = Search {
                terms,
                system,
                clauses_by_head: &clauses_by_head,
                retained_predicates: &retained_predicates,
                known,
                process,
                environment,
                goals,
            };
            search.derive(&inference.fact, &mut derivation)
        })?;
        steps.push(derivation.steps.len() - 1);
        if inference.fact.predicate.is_none() {
            break;
        }
    }
    Ok(derivation)
}

/// The `hyper-res` steps of a proof, each after its premises.
fn read_inferences(
    terms: &mut Terms,
    system: &System,
    environment: &mut Environment,
    proof: Node,
) -> Result<Vec<Inference>, Failure> {
    // z3 names each shared part once, with `?` for terms, `$` for formulas and `@` for proofs.
    let mut named = FxHashMap::default();
    let mut quantifier_end = 0;
    for node in proof.descendants() {
        match node.kind() {
            _ if node.range().start < quantifier_end => {}
            Kind::Forall | Kind::Exists | Kind::Lambda => quantifier_end = node.range().end,
            Kind::Binding => {
                let [name, value] = node.parts();
                named.insert(name.name(), value);
                if let Some(Ok(term)) =
                    name.name().starts_with('?').then(|| environment.term(terms, value))
                {
                    environment.define(terms, name.name(), term);
                }
            }
            _ => {}
        }
    }
    let resolved = |node: Node| {
        (node.kind() == Kind::Symbol).then(|| named.get(node.name()).copied()).flatten()
    };

    let is_step = |node: &Node| {
        node.kind() == Kind::Application && node.first().text().starts_with("(_ hyper-res")
    };
    let mut steps: Vec<Node> = proof.descendants().filter(is_step).collect();
    steps.sort_by_key(|step| step.range().end);
    let (mut inferences, mut inference_indices) = (Vec::new(), FxHashMap::default());
    for step in steps {
        let parts: Vec<Node> =
            step.children().skip(1).map(|part| resolved(part).unwrap_or(part)).collect();
        let Some((&conclusion, premises)) = parts.split_last() else { continue };
        let predicate =
            parse_predicate_name(conclusion.children().next().unwrap_or(conclusion).name());
        let parameters =
            predicate.and_then(|p| system.predicates.get(p)).map_or(&[][..], |p| &p.parameters);
        let args = conclusion.children().skip(1).zip(parameters);
        let args = args
            .map(|(arg, &p)| environment.term_of_sort(terms, arg, terms.sort(p)))
            .collect::<Result<_, _>>()?;
        let premises = premises
            .iter()
            .filter_map(|premise| inference_indices.get(&premise.range()))
            .copied()
            .collect();
        inference_indices.insert(step.range(), inferences.len());
        inferences.push(Inference { fact: Fact { predicate, args }, premises });
    }
    Ok(inferences)
}

/// An atom in the unfolding. If its clause is selected, then either one of its `derivations` is
/// selected or the goal is deferred.
struct Goal {
    fact: Fact,
    /// The literal that defers this goal, or `None` once the goal is unfolded.
    deferred: Option<Term>,
    derivations: Vec<(Term, GoalDerivation)>,
}

#[derive(Clone)]
enum GoalDerivation {
    /// The fact of this earlier step.
    Known(usize),
    Clause {
        index: usize,
        variables: Vec<Term>,
        subgoals: Vec<usize>,
    },
}

struct Search<'s> {
    terms: &'s mut Terms,
    system: &'s System,
    clauses_by_head: &'s FxHashMap<Option<usize>, Vec<usize>>,
    /// The predicates that z3 did not inline, which rarely need unfolding.
    retained_predicates: &'s FxHashSet<Option<usize>>,
    known: Vec<(&'s Fact, usize)>,
    process: &'s mut Process,
    environment: &'s mut Environment,
    goals: Vec<Goal>,
}

impl Search<'_> {
    /// Appends steps, the last of which derives `fact`.
    fn derive(&mut self, fact: &Fact, derivation: &mut Derivation) -> Result<(), Failure> {
        let deferred = Some(Term::TRUE);
        self.goals.push(Goal { fact: fact.clone(), deferred, derivations: Vec::new() });
        let mut required_goals = vec![0];
        loop {
            required_goals.into_iter().try_for_each(|goal| self.unfold(goal))?;
            if self.is_derivable(|_| false)? {
                return self.extract(0, derivation).map(drop);
            }
            let retained_predicates = self.retained_predicates;
            if !self.is_derivable(|fact| !retained_predicates.contains(&fact.predicate))?
                && !self.is_derivable(|_| true)?
            {
                return Err(Failure::InvalidResponse(
                    "a step of its proof does not follow from the clauses".into(),
                ));
            }
            required_goals = self.find_deferred_goals()?;
        }
    }

    /// Whether the root is derivable if the goals that satisfy `may_defer` are assumed.
    fn is_derivable(&mut self, may_defer: impl Fn(&Fact) -> bool) -> Result<bool, Failure> {
        let assumptions = self
            .goals
            .iter()
            .filter(|goal| !may_defer(&goal.fact))
            .filter_map(|goal| goal.deferred);
        let assumptions: String = assumptions
            .map(|deferred| format!("(not {})", format_term(self.terms, deferred)))
            .collect();
        self.process.check(&format!("(check-sat-assuming ({assumptions}))"))
    }

    fn unfold(&mut self, goal: usize) -> Result<(), Failure> {
        let (fact, deferred) = (
            self.goals[goal].fact.clone(),
            self.goals[goal].deferred.take().expect("unfolded once"),
        );
        let (mut formulas, mut options, fresh_from) = (Vec::new(), Vec::new(), self.terms.count());
        for &index in self.clauses_by_head.get(&fact.predicate).into_iter().flatten() {
            let clause = &self.system.clauses[index];
            let variables: Vec<Term> =
                clause.variables.iter().map(|&v| self.terms.twin(v)).collect();
            let mut renaming: TermMap<Term> =
                clause.variables.iter().copied().zip(variables.iter().copied()).collect();
            let selected = self.terms.variable("taken", Sort::Bool);
            let mut conditions = vec![self.terms.substitute(clause.constraint, &mut renaming)];
            let mut subgoals = Vec::new();
            for (position, atom) in clause.atoms().enumerate() {
                let args: Vec<Term> = atom
                    .args
                    .iter()
                    .map(|&arg| self.terms.substitute(arg, &mut renaming))
                    .collect();
                if position == clause.body.len() {
                    conditions.push(self.create_equality(&args, &fact.args));
                } else {
                    subgoals.push(self.goals.len());
                    self.add_goal(
                        Fact { predicate: Some(atom.predicate), args },
                        selected,
                        &mut formulas,
                    );
                }
            }
            let conditions = self.terms.and(conditions);
            formulas.push(self.terms.implies(selected, conditions));
            options.push(selected);
            self.goals[goal]
                .derivations
                .push((selected, GoalDerivation::Clause { index, variables, subgoals }));
        }
        let some_option = self.terms.or(options);
        formulas.push(self.terms.implies(deferred, some_option));

        let bound: FxHashSet<Term> =
            self.terms.since(fresh_from).flat_map(|t| self.terms.bound(t).to_vec()).collect();
        let fresh = self
            .terms
            .since(fresh_from)
            .filter(|&term| self.terms.is_var(term) && !bound.contains(&term));
        let constants = declare_constants(self.terms, &fresh.collect::<Vec<_>>());
        let formula = self.terms.and(formulas);
        self.process
            .ask(&format!("{constants}(assert {})", format_term(self.terms, formula)))
            .map(drop)
    }

    fn add_goal(&mut self, fact: Fact, is_required: Term, formulas: &mut Vec<Term>) {
        let mut derivations = Vec::new();
        for (known, step) in
            self.known.clone().into_iter().filter(|(known, _)| known.predicate == fact.predicate)
        {
            let (selected, equality) = (
                self.terms.variable("taken", Sort::Bool),
                self.create_equality(&fact.args, &known.args),
            );
            formulas.push(self.terms.implies(selected, equality));
            derivations.push((selected, GoalDerivation::Known(step)));
        }
        let deferred = self.terms.variable("later", Sort::Bool);
        let any_derivation =
            self.terms.or(derivations.iter().map(|(selected, _)| *selected).chain([deferred]));
        formulas.push(self.terms.implies(is_required, any_derivation));
        self.goals.push(Goal { fact, deferred: Some(deferred), derivations });
    }

    fn create_equality(&mut self, left: &[Term], right: &[Term]) -> Term {
        let equations: Vec<Term> =
            left.iter().zip(right).map(|(&l, &r)| self.terms.eq(l, r)).collect();
        self.terms.and(equations)
    }

    fn values(&mut self, requested: &[Term]) -> Result<Vec<Term>, Failure> {
        read_values(self.process, self.environment, self.terms, requested)
    }

    /// Returns the first derivation of `goal` that the model selects.
    fn find_selected_derivation(&mut self, goal: usize) -> Result<Option<GoalDerivation>, Failure> {
        let selected = self.values(&Vec::from_iter(
            self.goals[goal].derivations.iter().map(|(selected, _)| *selected),
        ))?;
        Ok(selected
            .iter()
            .position(|&selected| selected == Term::TRUE)
            .map(|derivation_index| self.goals[goal].derivations[derivation_index].1.clone()))
    }

    /// Returns the goals that the model's derivation defers.
    fn find_deferred_goals(&mut self) -> Result<Vec<usize>, Failure> {
        let (mut pending, mut deferred) = (vec![0], Vec::new());
        while let Some(goal) = pending.pop() {
            match self.find_selected_derivation(goal)? {
                Some(GoalDerivation::Clause { subgoals, .. }) => pending.extend(subgoals),
                Some(GoalDerivation::Known(_)) => {}
                None => deferred.extend(self.goals[goal].deferred.map(|_| goal)),
            }
        }
        if deferred.is_empty() {
            Err(Failure::InvalidResponse("its models contradict each other".into()))
        } else {
            Ok(deferred)
        }
    }

    /// Appends the steps that the model selects for `goal`, and returns the index of the last one.
    fn extract(&mut self, goal: usize, derivation: &mut Derivation) -> Result<usize, Failure> {
        match self.find_selected_derivation(goal)? {
            Some(GoalDerivation::Known(step)) => Ok(step),
            Some(GoalDerivation::Clause { index, variables, subgoals }) => {
                let premises = subgoals
                    .into_iter()
                    .map(|subgoal| logic::deep(|| self.extract(subgoal, derivation)));
                let premises = premises.collect::<Result<_, _>>()?;
                derivation.steps.push(Step {
                    clause: index,
                    values: self.values(&variables)?,
                    premises,
                });
                Ok(derivation.steps.len() - 1)
            }
            None => Err(Failure::InvalidResponse("its model derives nothing".into())),
        }
    }
}
