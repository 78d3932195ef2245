//! Builds one crate from many sources, and creates a prover for each of their types.

use std::collections::BTreeMap;
use std::sync::Arc;

use commute::{Driver, Learned, Options, TypeProfile};
use prove::{Commutation, Compilation, Goal, Prover, Translation, TranslationError, Verdict};
use subject::source::{BuildOptions, Crate, Files, Profile};
use subject::table::Subject;

pub(crate) struct Harness<'a> {
    pub subject: &'a Subject,
    pub prover: Result<Prover<'a>, TranslationError>,
    profile: &'a TypeProfile,
    release_driver: &'a mut dyn Driver,
    test_driver: &'a mut dyn Driver,
}

/// Two methods, as in `put/get`, and a condition.
pub(crate) type Condition = (String, String);

fn find_operations(subject: &Subject, pair: &str) -> [usize; 2] {
    let (first, second) = pair.split_once('/').unwrap();
    [first, second].map(|name| {
        subject.method(name).unwrap_or_else(|| panic!("no `{name}`: {:?}", subject.skipped))
    })
}

fn get_source_index(subject: &Subject) -> usize {
    subject.get_module_path()[0][1..].parse().unwrap()
}

/// Calls `test` with the index of a source, for each of its types that is called `type_name`. Each
/// source is a module. `list_conditions` gives the conditions to compile in advance, in one batch.
pub(crate) fn for_each_type(
    sources: &[String],
    type_name: Option<&str>,
    list_conditions: impl Fn(usize, &Subject) -> Vec<Condition>,
    mut test: impl FnMut(usize, &mut Harness),
) {
    let modules = sources
        .iter()
        .enumerate()
        .map(|(index, text)| format!("pub mod m{index} {{\n{text}\n}}\n"));
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("sources.rs");
    let text = format!(
        "#![allow(warnings, unconditional_panic, arithmetic_overflow)]\n{}",
        String::from_iter(modules)
    );
    let unsaved = BTreeMap::from([(path.clone(), text)]);
    let options = BuildOptions { directory: directory.path().join("builds"), job_count: 2 };
    let krate = Crate::compile_file(&path, &Files::new(&unsaved), &options).unwrap();
    let mut subjects = krate.subjects(Some(&path), None);
    subjects.retain(|subject| type_name.is_none_or(|name| subject.name == name));
    let release_executable = subject::harness::build(&krate, &mut subjects).unwrap();
    let test_executable = subject::harness::build_for_tests(&krate, &subjects).unwrap();
    let compilation = Compilation::new(&krate).unwrap();
    let goals = Vec::from_iter(subjects.iter().map(|subject| {
        let conditions = list_conditions(get_source_index(subject), subject).into_iter();
        Vec::from_iter(conditions.map(|(pair, condition)| {
            Goal::Commutation(Commutation {
                operations: find_operations(subject, &pair),
                condition,
            })
        }))
    }));
    compilation.prepare(&Vec::from_iter(subjects.iter().zip(goals.iter().map(Vec::as_slice))));
    let mut is_tested = vec![false; sources.len()];
    for (index, subject) in subjects.iter().enumerate() {
        let source_index = get_source_index(subject);
        assert_eq!(subject.problem(), None, "{}", sources[source_index]);
        let interface = Arc::new(subject.interface());
        let [release_driver, test_driver] = &mut [&release_executable, &test_executable]
            .map(|executable| executable.driver(index, interface.clone()));
        let profile =
            &TypeProfile::build(interface.clone(), release_driver, Options::default()).unwrap();
        let mut translation = Translation::new(&compilation, subject, &interface);
        if let Ok(translation) = &mut translation {
            translation.validate(Profile::Release, release_driver).unwrap();
            translation.validate(Profile::Test, test_driver).unwrap();
        }
        let prover = translation
            .as_ref()
            .map_err(TranslationError::clone)
            .and_then(|translation| Prover::new(translation, &[], None));
        test(source_index, &mut Harness { subject, prover, profile, release_driver, test_driver });
        is_tested[source_index] = true;
    }
    assert!(!is_tested.contains(&false), "a source has no type to prove: {is_tested:?}");
}

impl Harness<'_> {
    /// Returns "proved", "refuted", "overflows" if only the test profile refutes it, or the reason
    /// why it is none of these.
    pub(crate) fn decide_condition(&mut self, pair: &str, condition: &str) -> String {
        let prover = match &self.prover {
            Ok(prover) => prover,
            Err(error) => return error.to_string(),
        };
        let goal = Commutation {
            operations: find_operations(self.subject, pair),
            condition: condition.into(),
        };
        let verdict = prover.prove(&goal, &mut |build_profile, case| {
            let driver = if build_profile == Profile::Release {
                &mut self.release_driver
            } else {
                &mut self.test_driver
            };
            self.profile.confirms_counterexample(*driver, case).unwrap()
        });
        match verdict {
            Verdict::Proved => "proved".into(),
            Verdict::Refuted(_) => "refuted".into(),
            Verdict::RefutedInTests(_) => "overflows".into(),
            Verdict::Unproved(reason) => reason,
            Verdict::Unsupported(error) => error.to_string(),
        }
    }

    pub(crate) fn learn_pair(&mut self, build_profile: Profile, pair: &str) -> Learned {
        let driver = if build_profile == Profile::Release {
            &mut self.release_driver
        } else {
            &mut self.test_driver
        };
        self.profile.learn_pair(*driver, find_operations(self.subject, pair), &[]).unwrap()
    }
}
