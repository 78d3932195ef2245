//! The table of Gehr, Dimitrov and Vechev for the examples: `cargo bench -p speclens-subject`.
//!
//! As in the paper, each figure is the largest over a type's pairs, averaged over some seeds. An
//! argument sets how many.

use std::path::Path;
use std::sync::Arc;

use commute::{Learned, Options, Role, TypeProfile};
use driver::Executable;
use subject::harness;
use subject::source::{BuildOptions, Crate, Files};
use subject::table::Subject;

const EXAMPLES: &str = "accumulator max_register set multiset map partial_map stack queue bounded_queue min_heap \
    array_list bit_list bit_text_editor range_update one_d_tree proximity_query union_find_variants union_find";

fn learn(
    subject: &Subject,
    index: usize,
    executable: &Executable,
    options: Options,
) -> Vec<Learned> {
    let interface = Arc::new(subject.interface());
    let mut driver = executable.driver(index, interface.clone());
    let profile = TypeProfile::build(interface, &mut driver, options).unwrap();
    let methods: Vec<usize> = (0..subject.operations.len())
        .filter(|&index| subject.operations[index].role == Role::Method)
        .collect();
    let pairs = methods
        .iter()
        .flat_map(|&a| methods.iter().filter(move |&&b| a <= b).map(move |&b| [a, b]));
    pairs.map(|pair| profile.learn_pair(&mut driver, pair, &[]).unwrap()).collect()
}

fn figures(subject: &Subject, index: usize, executable: &Executable, seed: u64) -> [f64; 10] {
    let options = Options { seed, ..Options::default() };
    let [usual, exhaustive, blind] = [
        options,
        Options { discover_predicates: false, ..options },
        Options { type_aware: false, ..options },
    ]
    .map(|options| learn(subject, index, executable, options));
    let get_max = |pairs: &[Learned], figure: fn(&Learned) -> f64| {
        pairs.iter().map(figure).fold(0.0, f64::max)
    };
    let search = |learned: &Learned| learned.statistics.search.as_secs_f64() * 1e3;
    let types = |learned: &Learned| learned.statistics.logical_types as f64;
    let stable = |learned: &Learned| learned.statistics.trials_until_stable as f64;
    [
        get_max(&usual, |learned| learned.condition.literal_count() as f64),
        get_max(&usual, |learned| learned.statistics.longest_conjunction as f64),
        get_max(&usual, |learned| learned.statistics.trials as f64),
        get_max(&usual, |learned| learned.statistics.sampling.as_secs_f64() * 1e3),
        get_max(&usual, search),
        get_max(&exhaustive, search) / get_max(&usual, search),
        get_max(&usual, types),
        get_max(&blind, types),
        get_max(&usual, stable),
        get_max(&blind, stable),
    ]
}

fn main() {
    let seeds = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(8u32);
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tests/examples");
    let builds = tempfile::tempdir().unwrap();
    let build_options = BuildOptions { directory: builds.path().into(), job_count: 2 };
    println!(
        "| type | literals | longest conjunction | trials | sampling, ms | search, ms | gain from discovery | types | types, blind | stable after | stable after, blind |"
    );
    println!("|:--{}|", "|--:".repeat(10));
    for name in EXAMPLES.split_whitespace() {
        let path = files::normalize_path(&examples.join(name).with_extension("rs"));
        let krate = Crate::compile_file(&path, &Files::default(), &build_options).unwrap();
        let mut subjects = krate.subjects(Some(&path), None);
        let executable = harness::build(&krate, &mut subjects).unwrap();
        for (index, subject) in subjects.iter().enumerate() {
            let runs: Vec<_> =
                (0..seeds).map(|seed| figures(subject, index, &executable, seed.into())).collect();
            let cells = (0..10).map(|column| {
                let mean = runs.iter().map(|run| run[column]).sum::<f64>() / f64::from(seeds);
                format!("{mean:.0$}", usize::from(matches!(column, 4 | 5)))
            });
            println!("| {} | {} |", subject.name, cells.collect::<Vec<_>>().join(" | "));
        }
    }
}
