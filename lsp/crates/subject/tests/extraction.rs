//! What is read from source, before anything is built.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use subject::outline::outline;
use subject::source::{BuildOptions, Crate, Files};
use subject::table::Subject;

/// Returns `None` if `text` does not compile.
fn try_subjects(text: &str) -> Option<Vec<Subject>> {
    let path = PathBuf::from("/nowhere/subject.rs");
    let files = Files::new(&BTreeMap::from([(path.clone(), text.to_string())]));
    let directory = tempfile::tempdir().unwrap();
    let options = BuildOptions { directory: directory.path().into(), job_count: 1 };
    Some(Crate::compile_file(&path, &files, &options).ok()?.subjects(Some(&path), None))
}

fn subjects(text: &str) -> Vec<Subject> {
    try_subjects(text).expect(text)
}

const COUNTER: &str = r#"
use helpers::step as advance;
const LIMIT: u32 = 10;
mod helpers {
    pub fn step(n: u32) -> u32 { n + 1 }
}
trait Double { fn double(self) -> Self; }
impl Double for u32 { fn double(self) -> u32 { self * 2 } }
macro_rules! label { () => { "a\tb" } }
fn unrelated() -> u32 { 3 }
#[derive(Default)]
pub struct Counter { n: u32 }
impl Counter {
    /// Counts.
    pub fn bump(&mut self) { self.n = advance(self.n).double().min(LIMIT) + label!().len() as u32; }
}
#[cfg(test)]
mod tests { fn check() { super::Counter::default().bump() } }
"#;

#[test]
fn the_fingerprint_changes_just_with_code_that_the_type_can_reach() {
    let original = subjects(COUNTER)[0].fingerprint;
    for (old, new, matters) in [
        ("/// Counts.", "/// Adds one. // Really.", false),
        ("{ 3 }", "{ 4 }", false),
        ("fn unrelated", "struct Other; impl Other { fn f() {} } fn unrelated", false),
        ("fn check()", "fn check_more()", false),
        ("\n", "\r\n\t", false),
        ("= 10", "= 11", true),
        ("fn unrelated", "trait Tool {} impl dyn Tool { fn f(&self) {} } fn unrelated", true),
        ("fn unrelated", "mod m { use std::cmp::max; } fn unrelated", true),
        ("n + 1", "n + 2", true),
        ("self * 2", "self * 3", true),
        ("a\\tb", "a\\t b", true),
        ("derive(Default)", "derive(Default, Clone)", true),
        ("/// Counts.", "/// Commutes with `bump`.", true),
    ] {
        assert!(COUNTER.contains(old));
        let edited = subjects(&COUNTER.replace(old, new));
        assert_eq!(edited[0].fingerprint != original, matters, "{old:?} to {new:?}");
    }
}

#[test]
fn claims_are_told_from_prose() {
    let text = "
        #[derive(Default)] pub struct S;
        impl S {
            /// Commutes with `a`, [`b`] and `c()`.
            /// Commutes with `a` when
            /// `x1 != x2`. More prose.
            /// Commutes with `b` unless it is late.
            /// Does nothing. Commutes with `b`
            /// Takes a byte.
            pub fn a(&self, x: u8) {}
        }";
    let subjects = subjects(text);
    let claims: Vec<_> = subjects[0]
        .claims
        .iter()
        .map(|claim| (&*claim.other, claim.condition.as_deref()))
        .collect();
    assert_eq!(
        claims,
        [("a", None), ("b", None), ("c", None), ("a", Some("x1 != x2")), ("b", None)]
    );
}

#[test]
fn call_sites_follow_scopes() {
    let text = "
        struct Map; impl Map { fn new() -> Self { Map } fn put(&self) { self.get() } }
        struct App { map: Map }
        impl App { fn run(&self, given: &mut Map) {
            self.map.one();
            given.two();
            let m = Map::new();
            { let m = other(); m.hidden(); }
            for given in 0..1 { given.hidden(); }
            m.three();
        } }";
    let calls = outline(text).calls;
    let calls: Vec<String> = calls
        .iter()
        .map(|call| format!("{}::{}", call.type_name, &text[call.range.clone()]))
        .collect();
    assert_eq!(calls, ["Map::get", "Map::one", "Map::two", "Map::three"]);
}

#[test]
fn an_outline_of_deeply_nested_code_does_not_overflow_the_stack() {
    let (open, close) = ("Option<".repeat(20_000), ">".repeat(20_000));
    let text = format!(
        "#[derive(Default)] pub struct S;
         impl S {{ pub fn f(&self, a: {open}u8{close}) -> u8 {{ {}P{} }} }} {}{}",
        "(".repeat(20_000),
        ")".repeat(20_000),
        "mod m {".repeat(5000),
        "}".repeat(5000)
    );
    assert_eq!(outline(&text).types.len(), 1);
}

/// Splices the examples into each other at random. `SPECLENS_FUZZ_SECONDS` makes it go on longer.
#[test]
fn mangled_source_never_causes_a_panic() {
    let seconds = std::env::var("SPECLENS_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tests");
    let mut corpus = vec![
        COUNTER.to_string(),
        "é語 <>::'a &mut dyn impl Self::Item #[cfg(any())] \"\\ /// Commutes with `".into(),
    ];
    for name in
        ["traps/shapes.rs", "traps/lru.rs", "examples/claims.rs", "examples/union_find_variants.rs"]
    {
        corpus.push(std::fs::read_to_string(tests.join(name)).unwrap());
    }
    let mut iteration_count = 0;
    while iteration_count < 400 || Instant::now() < end {
        let rng = &mut fastrand::Rng::with_seed(iteration_count);
        let mut text = rng.choice(&corpus).unwrap().clone();
        for _ in 0..rng.usize(1..6) {
            let donor = rng.choice(&corpus).unwrap();
            // Cuts at the edges of words keep more of the syntax intact.
            let mut span = |text: &str| {
                let edges: Vec<usize> = text
                    .match_indices(|c: char| !c.is_alphanumeric())
                    .flat_map(|(offset, c)| [offset, offset + c.len()])
                    .chain([text.len()])
                    .collect();
                let start = rng.usize(..edges.len());
                edges[start]..edges[(start + rng.usize(..8)).min(edges.len() - 1)]
            };
            text.replace_range(span(&text), &donor[span(donor)]);
        }
        let run = std::panic::catch_unwind(|| {
            for ty in outline(&text).types {
                assert!(text.get(ty.name_range).is_some() && text.is_char_boundary(ty.end));
                assert!(
                    ty.methods.iter().all(|method| text[method.name_range.clone()] == method.name)
                );
            }
            // Few mutants compile, and each attempt takes several runs of rustc.
            if iteration_count % 40 == 0 {
                try_subjects(&text).iter().flatten().for_each(|subject| drop(subject.interface()));
            }
        });
        assert!(run.is_ok(), "seed {iteration_count}:\n{text}");
        iteration_count += 1;
    }
    println!("{iteration_count} inputs");
}
