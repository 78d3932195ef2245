//! Seeded random programs. Their translation must agree with the driver, and sampling must not
//! refute what is proved. `SPECLENS_CASES` and `SPECLENS_FIRST_CASE` choose the seeds.

use commute::ClaimTestResult;
use subject::source::Profile;

use crate::generate::{CONDITIONS, METHODS, program};
use crate::harness::for_each_type;

const PROGRAMS_PER_DRIVER: usize = 12;

#[test]
fn what_is_proved_survives_sampling() {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = setting("SPECLENS_FIRST_CASE").unwrap_or(0);
    let seeds: Vec<u64> = (first..first + setting("SPECLENS_CASES").unwrap_or(8)).collect();
    let pairs = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2)]
        .map(|(first, second)| format!("{}/{}", METHODS[first], METHODS[second]));
    let list_conditions = |_, _: &_| {
        pairs.iter().flat_map(|pair| CONDITIONS.map(|text| (pair.clone(), text.into()))).collect()
    };
    let (mut proved_count, mut refuted_count, mut open_count) = (0, 0, 0);
    for seeds in seeds.chunks(PROGRAMS_PER_DRIVER) {
        let sources: Vec<String> = seeds.iter().map(|&seed| program(seed)).collect();
        for_each_type(&sources, Some("T"), list_conditions, |index, harness| {
            let code: Vec<&str> =
                sources[index].lines().filter(|line| !line.contains("///")).collect();
            let context = format!("seed {}:\n{}", seeds[index], code.join("\n"));
            for pair in &pairs {
                let claims = [Profile::Release, Profile::Test]
                    .map(|profile| harness.learn_pair(profile, pair).claims);
                assert_eq!(claims[0].len(), CONDITIONS.len(), "{context}");
                for (index, condition) in CONDITIONS.iter().enumerate() {
                    let refutation = claims
                        .iter()
                        .map(|claims| &claims[index].1)
                        .find(|result| matches!(result, ClaimTestResult::Refuted(_)));
                    match harness.decide_condition(pair, condition).as_str() {
                        "proved" if refutation.is_some() => {
                            panic!("{pair} when {condition} is false: {refutation:?}\n{context}")
                        }
                        "proved" => proved_count += 1,
                        "refuted" | "overflows" => refuted_count += 1,
                        reason
                            if ["cover", "disagrees", "compile:"]
                                .iter()
                                .any(|word| reason.contains(word)) =>
                        {
                            panic!("{reason}\n{context}")
                        }
                        _ => open_count += 1,
                    }
                }
            }
        });
    }
    let summary = format!("{proved_count} proved, {refuted_count} refuted, {open_count} open");
    println!("{summary}");
    assert!(proved_count > open_count && refuted_count > 0, "{summary}");
}
