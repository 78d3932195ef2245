//! Fuzzing the protocol. `SPECLENS_FUZZ_SECONDS` makes it go on longer.

use std::collections::BTreeMap;

use commute::{Call, Driver as _, Reply, Script, Sort, Value};
use driver::protocol;
use fastrand::Rng;
use platform::{Process, Received};

use super::*;
use crate::source::{BuildOptions, Crate, Files};
use commute::{Experiment, Outcome};
use std::sync::Arc;
use std::time::{Duration, Instant};

const MIRROR: &str = "
    #[derive(Default)] pub struct Mirror;
    pub enum Choice { None, Two(i128, char), Named { list: Vec<bool> } }
    impl Mirror {
        pub fn a(&self, x: (u8, i64, u64, f64)) -> (u8, i64, u64, f64) { x }
        pub fn b(&self, x: Vec<Option<String>>) -> Vec<Option<String>> { x }
        pub fn c(&self, x: Result<Choice, [usize; 2]>) -> Result<Choice, [usize; 2]> { x }
        pub fn d<'a>(&self, x: &'a [(&'a str, std::ops::Range<i16>)]) -> &'a [(&'a str, std::ops::Range<i16>)] { x }
    }";

fn generate_value(sort: &Sort, rng: &mut Rng) -> Value {
    let all = |sorts: &mut dyn Iterator<Item = &Sort>, rng: &mut Rng| {
        sorts.map(|sort| generate_value(sort, rng)).collect()
    };
    let length = rng.usize(..4);
    match sort {
        Sort::Bool => Value::Int(rng.bool().into()),
        Sort::Int(int) => {
            Value::Int([int.min(), int.max(), 0, rng.i128(int.min()..=int.max())][length])
        }
        Sort::Float { .. } => Value::float([0.0, f64::MIN, f64::INFINITY, rng.f64() - 0.5][length]),
        Sort::Char => Value::Int(u32::from(rng.char(..)).into()),
        Sort::Text => Value::List(all(&mut std::iter::repeat_n(&Sort::Char, length), rng)),
        Sort::List { item, length: fixed } => {
            Value::List(all(&mut std::iter::repeat_n(&**item, fixed.unwrap_or(length)), rng))
        }
        Sort::Tuple(fields) => Value::List(all(&mut fields.iter(), rng)),
        Sort::Range(end) => Value::List(all(&mut [&**end; 2].into_iter(), rng)),
        Sort::Option(some) => {
            Value::Variant(length % 2, all(&mut std::iter::repeat_n(&**some, length % 2), rng))
        }
        Sort::Choice { variants, .. } => Value::Variant(
            length % variants.len(),
            all(&mut variants[length % variants.len()].iter(), rng),
        ),
        _ => unreachable!("the mirror has no such parameter"),
    }
}

#[test]
fn values_come_back_as_they_were_sent_and_a_damaged_answer_causes_no_panic() {
    let seconds = std::env::var("SPECLENS_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mirror.rs");
    let files = Files::new(&BTreeMap::from([(path.clone(), MIRROR.into())]));
    let options = BuildOptions { directory: directory.path().join("builds"), job_count: 2 };
    let krate = Crate::compile_file(&path, &files, &options).unwrap();
    let mut subjects = krate.subjects(Some(&path), None);
    let executable = build(&krate, &mut subjects).unwrap();
    assert_eq!(subjects[0].skipped, []);
    let interface = Arc::new(subjects[0].interface());
    let mut driver = executable.driver(0, interface.clone());

    let mut process = Process::start(executable.path(), 0).unwrap();
    let mut encoder = protocol::Encoder::default();
    let (rng, end, mut iteration_count) =
        (&mut Rng::with_seed(0), Instant::now() + Duration::from_secs(seconds), 0);
    while iteration_count < 500 || Instant::now() < end {
        let mut call = |_| {
            let operation = subjects[0].method(["a", "b", "c", "d"][rng.usize(..4)]).unwrap();
            Call {
                operation,
                arguments: [generate_value(&interface.operations[operation].parameters[0], rng)]
                    .into(),
            }
        };
        let sides: [Vec<Call>; 2] =
            [3, iteration_count % 3].map(|count| (0..count).map(&mut call).collect());
        let state = Script {
            constructor: Call { operation: 0, arguments: [].into() },
            calls: sides[1].clone(),
        };
        let echo = |call: &Call| Reply::Returned(call.arguments[0].clone(), 0);
        let expected = Outcome::Completed {
            sides: sides.each_ref().map(|side| side.iter().map(echo).collect()),
            difference: None,
        };
        let batch = [Experiment::compare(state, sides)];
        assert_eq!(driver.run(&batch, &[]).unwrap(), [expected]);

        process.send(encoder.encode_request(&batch, &[], None)).unwrap();
        let answer = loop {
            if let Received::Message(answer) = process.receive().unwrap() {
                break answer;
            }
        };
        for _ in 0..20 {
            let truncated = &answer[..rng.usize(..answer.len())];
            assert!(protocol::decode_answer(&interface, &batch, None, truncated).is_none());
            let mut damaged = answer.clone();
            damaged[rng.usize(..answer.len())] =
                [0, 1, 2, 1 << 63, rng.u64(..) >> rng.u8(..64)][rng.usize(..5)];
            assert!(
                protocol::decode_answer(&interface, &batch, None, &damaged)
                    .is_none_or(|result| result.outcomes.len() == 1)
            );
        }
        iteration_count += 1;
    }
    println!("{iteration_count} exchanges");
}
