//! Replays a counterexample on the user's clauses.
//!
//! Each rule remembers which clauses it was made of. Given the premises and what is known of
//! the head, a solver finds the values that simplification and slicing took away.

use std::sync::Arc;

use logic::{Derivation, Step, System, Term, TermMap, Terms, Valuation, Value};
use rustc_hash::FxHashMap;
use smt::{Budget, Interrupted, Solver};

use crate::program::{Fact, Program, Rule, equations, pairs, pins, twins};

/// A solver is replaced after this many steps, as each leaves its constants behind.
const STEPS_PER_SOLVER: usize = 32;

/// How a rule is made of the user's clauses.
pub(crate) struct Origin {
    shape: Shape,
    /// The number of calls in the rule's body.
    premises: usize,
    /// The number of clause instances.
    pub(crate) size: usize,
    pub(crate) has_choice: bool,
}

enum Shape {
    Clause(usize),
    /// `inner` supplies the premise of `outer` at `position`.
    Inlined {
        outer: Arc<Origin>,
        position: usize,
        inner: Arc<Origin>,
    },
    Either(Vec<Arc<Origin>>),
}

impl Origin {
    pub(crate) fn clause(index: usize, premises: usize) -> Arc<Origin> {
        Arc::new(Origin { shape: Shape::Clause(index), premises, size: 1, has_choice: false })
    }

    pub(crate) fn inlined(outer: Arc<Origin>, position: usize, inner: Arc<Origin>) -> Arc<Origin> {
        let (premises, size) = (outer.premises + inner.premises - 1, outer.size + inner.size);
        let has_choice = outer.has_choice || inner.has_choice;
        Arc::new(Origin {
            shape: Shape::Inlined { outer, position, inner },
            premises,
            size,
            has_choice,
        })
    }

    pub(crate) fn either(options: Vec<Arc<Origin>>) -> Arc<Origin> {
        let (premises, size) = (options[0].premises, options.iter().map(|o| o.size).sum());
        Arc::new(Origin { shape: Shape::Either(options), premises, size, has_choice: true })
    }
}

/// An atom of a user's predicate that follows from `formula`, in the way that `node` tells.
#[derive(Clone)]
struct Conclusion {
    predicate: Option<usize>,
    args: Vec<Term>,
    formula: Term,
    node: usize,
}

enum Node {
    Premise(usize),
    Clause { clause: usize, variables: Vec<Term>, premises: Vec<usize> },
    Either(Vec<Conclusion>),
}

/// A rule spelled out in the user's clauses.
struct Unfolding {
    nodes: Vec<Node>,
    premises: Vec<Conclusion>,
    head: Conclusion,
    /// The arguments of `head` that the rule's own head still has.
    known: Vec<Term>,
    variables: Vec<Term>,
    solver: Option<Solver>,
    replayed: usize,
}

/// A fact of the reduced program, as a step of the derivation.
struct Replayed {
    step: usize,
    predicate: Option<usize>,
    values: Vec<Value>,
}

pub(crate) fn derivation(
    terms: &mut Terms,
    system: &System,
    program: &Program,
    facts: &[Fact],
    budget: &Budget,
) -> Result<Derivation, Interrupted> {
    let mut derivation = Derivation::default();
    let mut unfoldings: FxHashMap<usize, Unfolding> = FxHashMap::default();
    let mut replayed: Vec<Replayed> = Vec::new();
    for fact in facts {
        let premises: Vec<&Replayed> = fact.premises.iter().map(|&p| &replayed[p]).collect();
        let unfolding = unfoldings.entry(fact.rule).or_insert_with(|| {
            Unfolding::new(terms, system, program, &program.rules[fact.rule], &premises)
        });
        let mut valuation = unfolding.solve(terms, fact, &premises, budget)?;
        let head = &unfolding.head;
        let step = unfolding.emit(terms, head.node, &premises, &mut valuation, &mut derivation);
        let values = valuation.evaluate_all(terms, &head.args);
        replayed.push(Replayed { step, predicate: head.predicate, values });
    }
    Ok(derivation)
}

fn parameters(system: &System, predicate: Option<usize>) -> &[Term] {
    predicate.map_or(&[], |predicate| &system.predicates[predicate].parameters)
}

impl Unfolding {
    fn new(
        terms: &mut Terms,
        system: &System,
        program: &Program,
        rule: &Rule,
        premises: &[&Replayed],
    ) -> Unfolding {
        let mut nodes: Vec<Node> = (0..premises.len()).map(Node::Premise).collect();
        let premise = |(node, premise): (usize, &&Replayed)| {
            let args = twins(terms, parameters(system, premise.predicate));
            Conclusion { predicate: premise.predicate, args, formula: Term::TRUE, node }
        };
        let premises: Vec<Conclusion> = premises.iter().enumerate().map(premise).collect();
        let head = unfold(terms, system, &rule.origin, &premises, &mut nodes);
        let by_parameter = pairs(parameters(system, head.predicate), &head.args);
        let known =
            program.parameters[rule.head.predicate].iter().map(|p| by_parameter[p]).collect();
        let atoms = premises.iter().chain([&head]).flat_map(|atom| atom.args.iter().copied());
        let variables = terms.variables(atoms.chain([head.formula]));
        Unfolding { nodes, premises, head, known, variables, solver: None, replayed: 0 }
    }

    fn solve(
        &mut self,
        terms: &mut Terms,
        fact: &Fact,
        premises: &[&Replayed],
        budget: &Budget,
    ) -> Result<Valuation, Interrupted> {
        self.replayed += 1;
        self.solver.take_if(|_| self.replayed.is_multiple_of(STEPS_PER_SOLVER));
        let solver = self.solver.get_or_insert_with(|| {
            let mut solver = Solver::new(budget);
            solver.assert(terms, self.head.formula);
            solver
        });
        let mut given = Vec::new();
        for (atom, premise) in self.premises.iter().zip(premises) {
            given.extend(pins(terms, &atom.args, &premise.values));
        }
        given.extend(pins(terms, &self.known, &fact.values));
        let given = solver.literals(terms, &given);
        assert!(solver.check(&given)?, "a rule derives only what its clauses do");
        Ok(solver.valuation(terms, &self.variables))
    }

    /// Appends the steps below `node`, and returns the index of its own.
    fn emit(
        &self,
        terms: &mut Terms,
        node: usize,
        given: &[&Replayed],
        valuation: &mut Valuation,
        derivation: &mut Derivation,
    ) -> usize {
        match &self.nodes[node] {
            Node::Premise(position) => given[*position].step,
            Node::Either(options) => {
                let taken = options.iter().find(|option| valuation.holds(terms, option.formula));
                self.emit(
                    terms,
                    taken.expect("one option holds").node,
                    given,
                    valuation,
                    derivation,
                )
            }
            Node::Clause { clause, variables, premises } => {
                let premises = premises
                    .iter()
                    .map(|&p| self.emit(terms, p, given, valuation, derivation))
                    .collect();
                let value =
                    |&v: &Term| terms.quote_value(&valuation.evaluate(terms, v), terms.sort(v));
                let values = variables.iter().map(value).collect();
                derivation.steps.push(Step { clause: *clause, values, premises });
                derivation.steps.len() - 1
            }
        }
    }
}

fn unfold(
    terms: &mut Terms,
    system: &System,
    origin: &Origin,
    premises: &[Conclusion],
    nodes: &mut Vec<Node>,
) -> Conclusion {
    match &origin.shape {
        Shape::Clause(index) => {
            let clause = &system.clauses[*index];
            // A variable that is a whole argument simply takes the premise's place.
            let mut map = TermMap::default();
            for (atom, premise) in clause.body.iter().zip(premises) {
                map.extend(
                    atom.args
                        .iter()
                        .zip(&premise.args)
                        .filter(|pair| terms.is_var(*pair.0))
                        .map(|(&v, &arg)| (v, arg)),
                );
            }
            let instance =
                |&variable: &Term| *map.entry(variable).or_insert_with(|| terms.twin(variable));
            let variables = clause.variables.iter().map(instance).collect();
            let mut conjuncts = vec![terms.substitute(clause.constraint, &mut map)];
            for (atom, premise) in clause.body.iter().zip(premises) {
                let args = substitute_all(terms, &atom.args, &mut map);
                conjuncts.extend(equations(terms, &args, &premise.args));
                conjuncts.push(premise.formula);
            }
            let premises = premises.iter().map(|premise| premise.node).collect();
            nodes.push(Node::Clause { clause: *index, variables, premises });
            Conclusion {
                predicate: clause.head.as_ref().map(|atom| atom.predicate),
                args: substitute_all(
                    terms,
                    clause.head.as_ref().map_or(&[], |a| &a.args),
                    &mut map,
                ),
                formula: terms.and(conjuncts),
                node: nodes.len() - 1,
            }
        }
        Shape::Inlined { outer, position, inner } => {
            let consumed = *position..position + inner.premises;
            let supplied = unfold(terms, system, inner, &premises[consumed.clone()], nodes);
            let mut premises = premises.to_vec();
            premises.splice(consumed, [supplied]);
            unfold(terms, system, outer, &premises, nodes)
        }
        Shape::Either(options) => {
            let mut options: Vec<_> =
                options.iter().map(|o| unfold(terms, system, o, premises, nodes)).collect();
            let predicate = options[0].predicate;
            let args = twins(terms, parameters(system, predicate));
            for option in &mut options {
                let same = equations(terms, &args, &option.args);
                option.formula = terms.and(same.into_iter().chain([option.formula]));
            }
            let formula = terms.or(options.iter().map(|option| option.formula));
            nodes.push(Node::Either(options));
            Conclusion { predicate, args, formula, node: nodes.len() - 1 }
        }
    }
}

fn substitute_all(terms: &mut Terms, list: &[Term], map: &mut TermMap<Term>) -> Vec<Term> {
    list.iter().map(|&term| terms.substitute(term, map)).collect()
}
