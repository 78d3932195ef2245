//! Learns a type, and attacks each result with many more trials from another seed:
//! `cargo bench -p speclens-subject --bench fresh_seeds -- PATH TYPE [STRIDE [TRIALS [SEED]]]`.
//!
//! `STRIDE` selects every n-th pair. Refuted formulas are printed, then one row of a table.

use std::sync::Arc;

use commute::{Attack, Options, Role, TypeProfile};
use subject::harness;
use subject::source::{BuildOptions, Crate, Files, Target};

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|a| a != "--bench").collect();
    let [path, name, numbers @ ..] = &arguments[..] else {
        return eprintln!("arguments: PATH TYPE [STRIDE [TRIALS [SEED]]]");
    };
    let number = |index: usize, default| numbers.get(index).map_or(default, |n| n.parse().unwrap());
    let (stride, trials, seed) = (number(0, 1), number(1, 30_000), number(2, 0) as u64);
    let directory = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("drivers");
    let (files, options) = (Files::default(), BuildOptions { directory, job_count: 2 });
    let path = files::normalize_path(path.as_ref());
    let krate = match path.is_dir() {
        true => {
            Crate::compile(&Target::find_in_directory(&path, &files).unwrap()[0], &files, &options)
        }
        false => Crate::compile_file(&path, &files, &options),
    };
    let krate = krate.unwrap();
    let mut subjects = krate.subjects(None, Some(name));
    let executable = harness::build(&krate, &mut subjects).unwrap();
    let (subject, interface) = (&subjects[0], Arc::new(subjects[0].interface()));
    let driver = &mut executable.driver(0, interface.clone());

    let [learner, attacker] = [seed, seed + 1].map(|seed| {
        TypeProfile::build(interface.clone(), driver, Options { seed, ..Options::default() })
            .unwrap()
    });

    let is_learned = |&index: &usize| {
        let is_usable =
            [&learner, &attacker].iter().all(|profile| profile.get_exclusion(index).is_none());
        subject.operations[index].role == Role::Method && is_usable
    };
    let methods: Vec<usize> = (0..subject.operations.len()).filter(is_learned).collect();
    let pairs = methods
        .iter()
        .flat_map(|&a| methods.iter().filter(move |&&b| a <= b).map(move |&b| [a, b]));
    let (mut count, mut refuted) = (0, [0, 0]);
    for pair in pairs.step_by(stride) {
        let learned = learner.learn_pair(driver, pair, &[]).unwrap();
        let [first, second] = pair.map(|method| &subject.operations[method].name);

        let attack = Attack {
            methods: pair,
            condition: &learned.condition,
            precondition: &learned.precondition,
            trial_count: trials,
            prefers_boundary_values: false,
        };
        let result = attacker.attack_pair(driver, attack).unwrap();
        let verdicts = [result.condition.is_some(), result.precondition.is_some()];
        for (index, formula) in [&learned.condition, &learned.precondition].into_iter().enumerate()
        {
            if verdicts[index] {
                println!("{first}, {second}: {}", subject.condition(formula, pair, [1, 2]));
                refuted[index] += 1;
            }
        }
        count += 1;
    }
    println!("| `{}` | {count} | {} | {} |", subject.instance, refuted[0], refuted[1]);
}
