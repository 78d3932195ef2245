//! How often a model tags a whole query as ITERDROP did: the perfect prediction ratio.

use std::collections::HashMap;

use neural::Feature::{Constants, History, Positions};
use neural::{Examples, Feature, Model, Score, Training};

use crate::{Observed, mean, table};

const STEPS: usize = 200;
/// What a run affords for its first lesson.
const FIRST_LESSON: usize = 20;

const ABLATIONS: [(&str, &[Feature]); 5] = [
    ("Trained from scratch", &[]),
    ("– without history: the slides' network", &[History]),
    ("– and without positions", &[History, Positions]),
    ("– and without constants instead", &[History, Constants]),
    ("– and without either", &[History, Positions, Constants]),
];

/// Queries to learn from, and sets of others to be tested on.
struct Task {
    seen: Examples,
    unseen: Vec<Examples>,
}

type Predictor<'a> = (&'a str, Box<dyn Fn(&Task) -> Vec<Score>>);

pub(crate) fn report(problems: &[Observed], families: &[Vec<&Observed>]) {
    let halves = |observed: &Observed| {
        let mut seen = observed.run.findings.examples.clone();
        Task { unseen: vec![seen.split_off(seen.len() / 2)], seen }
    };
    let mut predictors = predictors();
    predictors.push(("Shipped", Box::new(|task| scores(&Model::SHIPPED, &task.unseen))));
    let after_lesson = |task: &Task| {
        let model = train(Model::SHIPPED, &task.seen, Training::fine_tuning(FIRST_LESSON, 0));
        scores(&model, &task.unseen)
    };
    predictors.push(("Shipped, after one online lesson", Box::new(after_lesson)));
    let after_practice = |task: &Task| {
        let model = Model::SHIPPED.adapted(task.seen.clone(), 0).unwrap_or(Model::SHIPPED);
        scores(&model, &task.unseen)
    };
    predictors.push(("Shipped, after idle-time training", Box::new(after_practice)));
    let sizes = [100, 200, 500, 1000];
    compare(
        "Online: from the first half of a run to the second",
        problems.iter().map(halves),
        &predictors,
        &sizes,
        2,
    );

    let examples = |member: &&Observed| member.run.findings.examples.clone();
    let variants = |family: &Vec<&Observed>| Task {
        seen: examples(&family[0]),
        unseen: family[1..].iter().map(examples).collect(),
    };
    let tasks = families.iter().map(variants);
    compare(
        "Transfer: from an original to its variants",
        tasks,
        &self::predictors(),
        &[10, 20, 100, 200],
        1,
    );
}

/// Those that know nothing but the task.
fn predictors() -> Vec<Predictor<'static>> {
    let keep_all = |task: &Task| task.unseen.iter().map(Score::from_keeping_everything).collect();
    let mut all: Vec<Predictor> = vec![
        ("Keep everything", Box::new(keep_all)),
        ("Each literal's past majority", Box::new(majority)),
    ];
    for (name, hidden) in ABLATIONS {
        let predictor = move |task: &Task| {
            let training = Training { noise: 0.0, ..Training::from_scratch(STEPS, 0) };
            let model = train(Model::untrained(0), &task.seen.without(hidden), training);
            scores(&model, &Vec::from_iter(task.unseen.iter().map(|set| set.without(hidden))))
        };
        all.push((name, Box::new(predictor)));
    }
    all
}

/// A column for each of `sizes`, with the runs of that many queries or more. One query in
/// `part` of a run is tested.
fn compare(
    title: &str,
    tasks: impl Iterator<Item = Task>,
    predictors: &[Predictor],
    sizes: &[usize],
    part: usize,
) {
    let counts = |task: &Task| Vec::from_iter(task.unseen.iter().map(|set| set.len() * part));
    let is_fit = |task: &Task| !task.seen.is_empty() && counts(task).iter().any(|&n| n >= sizes[0]);
    let tasks: Vec<Task> = tasks.filter(is_fit).collect();
    let runs = |size| tasks.iter().flat_map(counts).filter(|&count| count >= size).count();
    let headings = Vec::from_iter(sizes.iter().map(|&size| format!("≥ {size} ({})", runs(size))));
    let rows = predictors.iter().map(|(name, predictor)| {
        let scores: Vec<Score> = tasks.iter().flat_map(predictor).collect();
        let cell = |&size: &usize| {
            let large = scores.iter().filter(|score| score.queries * part >= size);
            mean(large.map(Score::perfect_ratio))
                .map_or("–".into(), |ratio| format!("{ratio:.2}"))
        };
        [name.to_string()].into_iter().chain(sizes.iter().map(cell)).collect()
    });
    let columns = ["Queries (runs)"].into_iter().chain(headings.iter().map(String::as_str));
    table(title, &Vec::from_iter(columns), rows);
}

fn train(model: Model, examples: &Examples, training: Training) -> Model {
    model.trained(examples, training, |_| Ok::<_, ()>(())).unwrap()
}

fn scores(model: &Model, sets: &[Examples]) -> Vec<Score> {
    sets.iter().map(|set| model.score(set)).collect()
}

/// Goes on counting during the test, as the network's history does. A tie is kept.
fn majority(task: &Task) -> Vec<Score> {
    let score = |set: &Examples| {
        let mut votes: HashMap<u64, i64> = HashMap::new();
        let tags = task.seen.outcomes().chain(set.outcomes()).map(|outcomes| {
            let tags =
                outcomes.iter().map(|o| votes.get(&o.literal).is_none_or(|&v| v >= 0)).collect();
            for outcome in outcomes {
                *votes.entry(outcome.literal).or_default() += if outcome.is_kept { 1 } else { -1 };
            }
            tags
        });
        Score::from_tags(set, Vec::from_iter(tags).split_off(task.seen.len()))
    };
    task.unseen.iter().map(score).collect()
}
