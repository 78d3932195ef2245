//! The public interface: a goal is proved only if it holds in the release and in the test profile.

use std::time::Instant;

use commute::{Case, Driver, Interface};
use subject::source::Profile;
use subject::table::Subject;

use crate::goal::Commutation;
use crate::profile_prover::ProfileProver;
use crate::translation::TypeTranslation;
use crate::{Compilation, Result, TranslationError, invariants};

const MINIMIZATION_TICK_LIMIT: u64 = 10_000_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Proved,
    /// The condition accepts these cases, and they do not commute in the release profile.
    Refuted(Vec<Case>),
    /// The goal holds in the release profile, and these cases refute it in the test profile.
    RefutedInTests(Vec<Case>),
    /// With the reason, as a clause with code between backticks.
    Unproved(String),
    /// The goal has no translation.
    Unsupported(TranslationError),
}

/// The translation of a type in both profiles.
pub struct Translation<'a> {
    release: TypeTranslation<'a>,
    /// `None` if the code is the same as in the release profile.
    test: Option<TypeTranslation<'a>>,
}

pub struct Prover<'a> {
    release: ProfileProver<'a>,
    test: Option<ProfileProver<'a>>,
}

impl<'a> Translation<'a> {
    /// `interface` must be that of `subject`.
    pub fn new(
        compilation: &'a Compilation<'a>,
        subject: &'a Subject,
        interface: &'a Interface,
    ) -> Result<Translation<'a>> {
        compilation.prepare(&[(subject, &[])]);
        let mut release =
            TypeTranslation::new(compilation, &compilation.release, subject, interface)?;
        let test_program = compilation.test.as_ref().map_err(TranslationError::clone)?;
        let mut test = Some(TypeTranslation::new(compilation, test_program, subject, interface)?)
            .filter(|test| !test.has_same_code(&release));
        test.iter_mut().chain([&mut release]).try_for_each(TypeTranslation::refine_layout)?;
        Ok(Translation { release, test })
    }

    /// Returns whether the type's code differs between the profiles.
    pub fn depends_on_profile(&self) -> bool {
        self.test.is_some()
    }

    /// Compares the translation in `profile` with `driver`, which must be built in that profile. It
    /// withdraws the operations that could not be compared, or all of them if one disagrees.
    pub fn validate(
        &mut self,
        profile: Profile,
        driver: &mut dyn Driver,
    ) -> std::result::Result<(), commute::Error> {
        match profile {
            Profile::Release => self.release.validate(driver),
            Profile::Test => self.test.iter_mut().try_for_each(|test| test.validate(driver)),
        }
    }
}

impl<'a> Prover<'a> {
    /// `likely_invariants` are Rust over the observers. They need not be true.
    pub fn new(
        translation: &'a Translation<'a>,
        likely_invariants: &[String],
        deadline: Option<Instant>,
    ) -> Result<Prover<'a>> {
        let create = |translation| ProfileProver::new(translation, likely_invariants, deadline);
        Ok(Prover {
            release: create(&translation.release)?,
            test: translation.test.as_ref().map(create).transpose()?,
        })
    }

    /// Returns what holds in every reachable state, as Rust over the fields of `self`.
    pub fn list_field_invariants(&self) -> Vec<String> {
        let mut invariants = self.release.field_invariants.clone();
        invariants.retain(|invariant| {
            self.test
                .iter()
                .all(|test| test.field_invariants.iter().any(|other| other.text == invariant.text))
        });
        let (terms, budget) = (
            &self.release.reachability.executor.terms,
            self.release.create_budget(MINIMIZATION_TICK_LIMIT),
        );
        invariants::remove_implied(terms, &invariants, &budget).unwrap_or_default()
    }

    /// Returns whether `formula`, which is Rust over the observers, is true in every reachable state.
    pub fn prove_invariant(&self, formula: &str) -> bool {
        [&self.release].into_iter().chain(&self.test).all(|prover| prover.prove_invariant(formula))
    }

    /// `replay` returns whether the calls of a case fail to commute on the compiled code of a profile.
    pub fn prove(
        &self,
        goal: &Commutation,
        replay: &mut dyn FnMut(Profile, &Case) -> bool,
    ) -> Verdict {
        match (self.release.prove(goal, &mut |case| replay(Profile::Release, case)), &self.test) {
            (Verdict::Proved, Some(test)) => {
                match test.prove(goal, &mut |case| replay(Profile::Test, case)) {
                    Verdict::Refuted(cases) => Verdict::RefutedInTests(cases),
                    Verdict::Unproved(reason) => Verdict::Unproved(format!(
                        "it holds in the release profile, but with the overflow checks and debug assertions of `cargo test` {reason}"
                    )),
                    verdict => verdict,
                }
            }
            (verdict, _) => verdict,
        }
    }

    /// Returns an SMT-LIB script whose clauses are satisfiable only if `goal` holds in the release profile.
    pub fn format_obligation(&self, goal: &Commutation) -> Result<String> {
        self.release.format_obligation(goal)
    }
}
