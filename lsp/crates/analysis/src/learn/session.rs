//! Learning one type on a built driver: the profile, then its pairs on several threads.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use commute::{Driver, Interface, TypeProfile};

use driver::Executable;
use subject::source::Crate;
use subject::table::Subject;

use super::pipeline::{Entry, Pipeline};
use super::proofs::LazyCompilation;
use super::report::TypeReport;
use super::variants::{self, LearnedPair};
use super::{Event, Failure, Request, describe, laws};
use crate::cache::Key;

/// How often the results so far are saved, for a later run to resume from.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Session<'a> {
    pub krate: &'a Crate,
    pub subject: &'a Subject,
    /// Of the subject in the executable.
    pub index: usize,
    pub executable: &'a Executable,
    pub key: Key,
    /// All that the executable has, and the same executable with the checks of `cargo test`.
    pub subjects: &'a [Subject],
    pub test_executable: &'a std::sync::OnceLock<Result<Executable, Failure>>,
}

impl Session<'_> {
    /// Returns `true` if all results are complete. `known` holds those of an earlier run.
    pub(super) fn run(
        &self,
        pipeline: &mut Pipeline,
        known: Option<TypeReport>,
        compilation: &LazyCompilation,
    ) -> Result<bool, Failure> {
        let (subject, type_index) = (self.subject, pipeline.types.len());
        let interface = Arc::new(subject.interface());
        let mut driver = self.executable.driver(self.index, interface.clone());
        (pipeline.emit)(Event::Progress {
            message: format!("profiling {}", subject.name),
            done: 0,
            total: 0,
        });
        let profile = match self.build_profile(interface, &mut driver, pipeline) {
            Ok(profile) => profile,
            Err(error @ commute::Error::Driver(_)) => return Err(self.locate_error(error)),
            Err(error) => {
                let requested_methods = &pipeline.request.methods;
                pipeline.emit_complete_report(describe::describe_failure(
                    subject,
                    error.to_string(),
                    requested_methods,
                ));
                return Ok(!matches!(error, commute::Error::Timeout));
            }
        };
        let mut report =
            describe::create_report(subject, Some(&profile), &pipeline.request.methods);
        if let Some(known) = known.filter(|known| known.methods == report.methods) {
            (report.pairs, report.claims) = (known.pairs, known.claims);
            describe::set_claim_locations(&mut report.claims, subject);
        }
        (pipeline.emit)(Event::Type(report.clone().into()));

        report.laws = laws::check_laws(subject, &profile, &mut driver, &pipeline.request.methods)
            .map_err(|error| self.locate_error(error))?;
        report.claims.retain(|claim| claim.law.is_none());
        report.claims.extend(laws::describe_law_claims(subject, &report.laws));
        (pipeline.emit)(Event::Laws(type_index, report.laws.clone()));

        let mut saved = Instant::now();
        let mut witnesses = Vec::new();
        let missing = self.list_missing_pairs(&report);
        self.learn_pairs(&profile, pipeline.request, missing, |learned| {
            let pair = learned.describe(subject);
            (pipeline.emit)(Event::Pair(type_index, Box::new(pair.clone())));
            report.set_pair(pair);
            witnesses.extend(learned.iter_witnesses().cloned());

            report.claims.extend(learned.describe_claims(subject));
            let (done, total) = (report.pairs.len(), report.pair_count());
            (pipeline.emit)(Event::Progress {
                message: format!("learning {}", subject.name),
                done,
                total,
            });
            if saved.elapsed() > CHECKPOINT_INTERVAL {
                pipeline.cache.put(self.key, &Entry::from_tested_report(&report, false));
                saved = Instant::now();
            }
        })?;
        pipeline.cache.put(self.get_corpus_key(), &profile.export_corpus(&witnesses));
        let invariants =
            profile.learn_invariants(&mut driver, &[]).map_err(|error| self.locate_error(error))?;
        report.invariants = invariants
            .iter()
            .map(|formula| describe::describe_invariant(subject, formula))
            .collect();
        (pipeline.emit)(Event::Invariants(type_index, report.invariants.clone()));

        pipeline.cache.put(self.key, &Entry::from_tested_report(&report, false));
        self.check_overflow(pipeline, &profile, &mut driver, &mut report)?;
        let mut is_complete = !pipeline.options.is_past_deadline();
        if !is_complete {
            pipeline.cache.put(self.key, &Entry::from_tested_report(&report, false));
        }
        describe::complete_claims(&mut report, subject, &pipeline.request.methods);
        describe::set_claim_locations(&mut report.claims, subject);
        (pipeline.emit)(Event::Claims(type_index, report.claims.clone()));
        if is_complete {
            pipeline.cache.put(self.key, &Entry::from_tested_report(&report, true));
        }
        if is_complete && !pipeline.request.no_prove {
            self.prove(compilation, &profile, &mut driver, pipeline, &mut report)
                .map_err(|error| self.locate_error(error))?;
            // A counterexample to a proof gives its pair new formulas.
            self.check_overflow(pipeline, &profile, &mut driver, &mut report)?;
            (pipeline.emit)(Event::Claims(type_index, report.claims.clone()));
            is_complete = !pipeline.options.is_past_deadline();
            let proved_in = is_complete.then(|| self.krate.digest());
            pipeline.cache.put(
                self.key,
                &Entry {
                    proved_in,
                    ..Entry::from_tested_report(
                        &report,
                        !report.pairs.iter().any(|pair| pair.is_overflow_check_pending),
                    )
                },
            );
        }
        (pipeline.emit)(Event::Finished(type_index));
        pipeline.types.push(report);
        Ok(is_complete)
    }

    /// Unlike the key of the results, it survives edits to the type.
    fn get_corpus_key(&self) -> Key {
        Key::new(
            "corpus",
            &(
                self.krate.locate_subject(self.subject).file,
                &self.subject.path,
                &self.subject.instance,
            ),
        )
    }

    /// Profiles the type, and adds the corpus that an earlier run left.
    fn build_profile(
        &self,
        interface: Arc<Interface>,
        driver: &mut dyn Driver,
        pipeline: &Pipeline,
    ) -> Result<TypeProfile, commute::Error> {
        let mut profile = TypeProfile::build(interface, driver, pipeline.options)?;
        if let Some(stored) = pipeline.cache.get(self.get_corpus_key()) {
            profile.import_corpus(driver, stored)?;
        }
        Ok(profile)
    }

    pub(super) fn locate_error(&self, error: commute::Error) -> Failure {
        Failure { location: self.krate.locate_subject(self.subject), message: error.to_string() }
    }

    fn list_missing_pairs(&self, report: &TypeReport) -> Vec<[usize; 2]> {
        let names = &report.methods;
        let pairs =
            (0..names.len()).flat_map(|a| (a..names.len()).map(move |b| [&names[a], &names[b]]));
        let missing = pairs.filter(|&names| {
            !report.pairs.iter().any(|p| [&p.first.method, &p.second.method] == names)
        });
        missing
            .filter_map(|[a, b]| Some([self.subject.method(a)?, self.subject.method(b)?]))
            .collect()
    }

    /// Each pair's result depends on the seed alone, so they can be taken in any order.
    fn learn_pairs(
        &self,
        profile: &TypeProfile,
        request: &Request,
        pairs: Vec<[usize; 2]>,
        mut on_result: impl FnMut(LearnedPair),
    ) -> Result<(), Failure> {
        let jobs = request.jobs.clamp(1, pairs.len().max(1));
        let waiting = Mutex::new(pairs);
        let next = || {
            let focus = request
                .focus
                .lock()
                .unwrap()
                .clone()
                .filter(|(name, _)| *name == self.subject.name);
            let focus = focus.and_then(|(_, method)| self.subject.method(&method));
            let mut waiting = waiting.lock().unwrap();
            let index =
                waiting.iter().position(|pair| focus.is_some_and(|method| pair.contains(&method)));
            (!waiting.is_empty() && !profile.is_past_deadline())
                .then(|| waiting.remove(index.unwrap_or(0)))
        };
        let interface = Arc::new(profile.interface().clone());
        thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, jobs) {
                let (next, interface) = (&next, interface.clone());
                scope.spawn(move || {
                    let mut driver = self.executable.driver(self.index, interface);
                    while let Some(methods) = next() {
                        let learned =
                            variants::learn_pair(self.subject, profile, &mut driver, methods, &[]);
                        // A pair that the deadline cut short has too little evidence to show.
                        if profile.is_past_deadline() || sender.send(learned).is_err() {
                            return;
                        }
                    }
                });
            }
            results.into_iter().try_for_each(|learned| {
                on_result(learned.map_err(|error| self.locate_error(error))?);
                Ok(())
            })
        })
    }
}
