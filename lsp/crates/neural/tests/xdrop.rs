//! XDROP against a stand-in for IC3, in which a rule decides what a cube cannot do without.

use horn::{Budget, Induction, Interrupted};
use logic::{Sort, Term, Terms};
use neural::{Examples, Feature, Findings, Guide, Model, Score, Training};

/// Says from a literal's variable and limit whether it is needed.
type Rule = fn(usize, i64, &mut fastrand::Rng) -> bool;

const BY_VARIABLE: Rule = |variable, _, _| variable % 3 != 1;
const BY_LIMIT: Rule = |_, limit, _| limit < 100;
const BY_CHANCE: Rule = |_, _, random| random.bool();

struct Oracle {
    terms: Terms,
    parameters: Vec<Term>,
    cube: Vec<Term>,
    needed: Vec<Term>,
    budget: Budget,
    checks: usize,
}

impl Induction for Oracle {
    fn terms(&self) -> &Terms {
        &self.terms
    }

    fn predicate(&self) -> usize {
        0
    }

    fn parameters(&self) -> &[Term] {
        &self.parameters
    }

    fn cube(&self) -> &[Term] {
        &self.cube
    }

    fn shrink_to(&mut self, subset: &[Term]) -> Result<bool, Interrupted> {
        assert!(!subset.is_empty() && subset.iter().all(|literal| self.cube.contains(literal)));
        self.budget.spend(5000)?;
        self.checks += 1;
        let is_blocked = self.needed.iter().all(|literal| subset.contains(literal));
        self.cube.retain(|literal| !is_blocked || subset.contains(literal));
        Ok(is_blocked)
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }
}

struct Run {
    checks: usize,
    /// Literals that were kept and not needed.
    surplus: usize,
    findings: Findings,
}

/// Generalizes cubes of five bounds on some of twelve variables.
fn run(guide: Guide, rule: Rule, queries: usize) -> Run {
    let (mut terms, mut random) = (Terms::default(), fastrand::Rng::with_seed(queries as u64));
    let parameters = (0..12).map(|_| terms.variable("x", Sort::Int)).collect();
    let (cube, needed, budget) = (Vec::new(), Vec::new(), Budget::unlimited());
    let mut oracle = Oracle { terms, parameters, cube, needed, budget, checks: 0 };
    let (mut generalizer, mut surplus) = (guide.generalizer(), 0);
    for _ in 0..queries {
        (oracle.cube, oracle.needed) = (Vec::new(), Vec::new());
        for variable in random.choose_multiple(0..12, 5) {
            let limit = random.i64(1..10) * 10i64.pow(random.u32(0..4));
            let constant = oracle.terms.int(limit);
            let literal = oracle.terms.le(oracle.parameters[variable], constant);
            oracle.cube.push(literal);
            oracle.needed.extend(rule(variable, limit, &mut random).then_some(literal));
        }
        oracle.budget.spend(20_000).unwrap();
        generalizer.generalize(&mut oracle).unwrap();
        surplus += oracle.cube.len() - oracle.needed.len().max(1);
    }
    drop(generalizer);
    Run { checks: oracle.checks, surplus, findings: guide.findings() }
}

fn train(examples: &Examples) -> Model {
    let training = Training { noise: 0.0, ..Training::from_scratch(300, 0) };
    Model::untrained(0).trained(examples, training, |_| Ok::<_, ()>(())).unwrap()
}

#[test]
fn a_short_run_never_fetches_the_model() {
    let run = run(Guide::new(|| panic!("fetched"), 0), BY_VARIABLE, 5);
    assert_eq!((run.findings.tally.predictions, run.surplus), (0, 0));
}

#[test]
fn the_shipped_model_halves_the_checks_of_a_regular_problem() {
    let plain = run(Guide::observer(), BY_VARIABLE, 1000);
    let guided = run(Guide::new(|| Model::SHIPPED, 0), BY_VARIABLE, 1000);
    let tally = guided.findings.tally;
    assert!(2 * guided.checks < plain.checks, "{} of {}", guided.checks, plain.checks);
    assert!(guided.surplus < 50, "{}", guided.surplus);
    assert!(10 * tally.hits > 9 * tally.predictions, "{tally:?}");
}

#[test]
fn a_model_that_misleads_is_consulted_less_and_less() {
    let keeps_all = train(&run(Guide::observer(), |_, _, _| true, 100).findings.examples);
    let tally = run(Guide::new(|| keeps_all, 0), BY_CHANCE, 1000).findings.tally;
    assert!((1..600).contains(&tally.predictions), "{tally:?}");
}

#[test]
fn a_long_run_learns_from_its_own_queries() {
    let findings = run(Guide::new(|| Model::untrained(0), 0), BY_VARIABLE, 6000).findings;
    let fresh = run(Guide::observer(), BY_VARIABLE, 300).findings.examples;
    assert!(findings.trained.unwrap().score(&fresh).accuracy() > 0.95);
    assert!(Model::untrained(0).score(&fresh).accuracy() < 0.9);
}

#[test]
fn each_embedding_carries_what_it_is_for() {
    for (rule, feature) in [(BY_VARIABLE, Feature::Positions), (BY_LIMIT, Feature::Constants)] {
        let examples = run(Guide::observer(), rule, 600).findings.examples;
        let accuracy = |hidden: &[Feature]| {
            let mut seen = examples.without(hidden);
            let unseen = seen.split_off(400);
            train(&seen).score(&unseen).accuracy()
        };
        let (with, without) =
            (accuracy(&[Feature::History]), accuracy(&[Feature::History, feature]));
        assert!(with > 0.9 && without < 0.75, "{feature:?}: {with} and {without}");
    }
}

#[test]
fn adapting_to_one_run_helps_with_the_next() {
    let earlier = run(Guide::observer(), BY_LIMIT, 200).findings.examples;
    let next = run(Guide::observer(), BY_LIMIT, 50).findings.examples;
    let (before, after) = (Model::SHIPPED, Model::SHIPPED.adapted(earlier, 0).unwrap());
    assert!(after.score(&next).perfect > before.score(&next).perfect + 10);
    assert!(after.score(&next).perfect > Score::from_keeping_everything(&next).perfect);
}
