//! Learns every pair of the examples and of the test subjects, and times the proof of each
//! condition: `cargo bench -p speclens-prove`.

#[path = "../tests/proofs/harness.rs"]
mod harness;

use std::time::Instant;

use commute::Role;

const EXAMPLES: [&str; 7] =
    ["accumulator", "max_register", "map", "multiset", "stack", "queue", "bounded_queue"];
const SUBJECTS: [&str; 3] = ["registers", "counters", "collections"];

fn main() {
    let read = |path: String| {
        std::fs::read_to_string(format!("{}/{path}.rs", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    measure("examples", &EXAMPLES.map(|name| read(format!("../../../tests/examples/{name}"))));
    measure("subjects", &SUBJECTS.map(|name| read(format!("tests/subjects/{name}"))));
}

fn measure(title: &str, sources: &[String]) {
    let (mut types, mut pairs, mut milliseconds) = (0, 0, Vec::new());
    harness::for_each_type(
        sources,
        None,
        |_, _| Vec::new(),
        |_, harness| {
            let subject = harness.subject;
            let methods =
                subject.operations.iter().enumerate().filter(|(_, op)| op.role == Role::Method);
            let methods: Vec<_> = methods.collect();
            types += 1;
            for (index, (first, one)) in methods.iter().enumerate() {
                for (second, other) in &methods[index..] {
                    let pair = format!("{}/{}", one.name, other.name);
                    let condition = subject.condition(
                        &harness.learn_pair(subject::source::Profile::Release, &pair).condition,
                        [*first, *second],
                        [1, 2],
                    );
                    // The first attempt compiles the condition.
                    harness.decide_condition(&pair, &condition);
                    let start = Instant::now();
                    match harness.decide_condition(&pair, &condition).as_str() {
                        "proved" => milliseconds.push(start.elapsed().as_secs_f64() * 1000.0),
                        other => println!("{} {pair} when {condition}: {other}", subject.name),
                    }
                    pairs += 1;
                }
            }
        },
    );
    milliseconds.sort_by(f64::total_cmp);
    let proved = milliseconds.len();
    let (median, slowest) = (milliseconds[proved / 2], milliseconds[proved - 1]);
    println!(
        "{title}: {types} types, {proved} of {pairs} pairs proved, median {median:.2} ms, slowest {slowest:.0} ms"
    );
}
