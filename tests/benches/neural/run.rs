//! Solves one problem, with the processor time of each part.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use horn::{Answer, Budget, Generalizer, Induction, Interrupted, IterDrop, Options, Stats};
use logic::{Term, Terms};
use neural::{Findings, Guide, Model};
use smtlib::read::Script;

use crate::clock;

const TICKS_PER_SECOND: u64 = 30_000_000;

pub(crate) struct Problem {
    pub path: PathBuf,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Plain,
    /// The same search as `Plain`, with its queries recorded.
    Observed,
    Guided,
}

pub(crate) struct Run {
    pub is_solved: bool,
    pub stats: Stats,
    pub findings: Findings,
    pub seconds: f64,
    pub generalization: Generalization,
}

/// In seconds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Generalization {
    pub total: f64,
    /// The rest is the network's: its inputs, inference and training.
    pub checking: f64,
}

impl Problem {
    /// `None` unless the file is one check for the built-in engine.
    pub(crate) fn read(path: PathBuf) -> Option<Problem> {
        path.extension().filter(|extension| *extension == "smt2")?;
        let text = std::fs::read_to_string(&path).ok()?;
        let mut script = Script::read(&text);
        let [check] = &script.checks[..] else { return None };
        let fits = script.errors.is_empty()
            && check.not_horn.is_none()
            && script.problem(0).system.outside_linear_arithmetic(&script.terms).is_none();
        fits.then(|| Problem { path, text: text.clone() })
    }

    pub(crate) fn name(&self) -> &str {
        self.path.file_stem().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub(crate) fn track(&self) -> &str {
        self.path.iter().nth_back(1).and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub(crate) fn family(&self) -> &str {
        let name = self.name();
        let is_mutation = |at: &usize| name[at + 2..].starts_with(|c: char| c.is_ascii_digit());
        &name[..name
            .match_indices("_e")
            .map(|found| found.0)
            .find(is_mutation)
            .unwrap_or(name.len())]
    }

    pub(crate) fn solve(&self, mode: Mode, limit: u64) -> Run {
        let start = clock::process();
        let mut script = Script::read(&self.text);
        let system = script.problem(0).system;
        let guide = match mode {
            Mode::Guided => Guide::new(|| Model::SHIPPED, 0),
            _ => Guide::observer(),
        };
        let times = Arc::<Mutex<Generalization>>::default();
        let generalizer = || -> Box<dyn Generalizer> {
            let inner = if mode == Mode::Plain { Box::new(IterDrop) } else { guide.generalizer() };
            Box::new(TimedGeneralizer { inner, times: times.clone() })
        };
        let tick_limit = Some(limit * TICKS_PER_SECOND);
        let deadline = Some(Instant::now() + Duration::from_secs(20 * limit));
        let options =
            Options { tick_limit, deadline, generalizer: Some(&generalizer), ..Options::default() };
        let outcome = horn::solve(&mut script.terms, &system, &options);
        Run {
            is_solved: !matches!(outcome.answer, Answer::Unknown),
            stats: outcome.stats,
            findings: guide.findings(),
            seconds: clock::process() - start,
            generalization: *times.lock().unwrap(),
        }
    }
}

/// By the thread's clock, which stops while other strategies have their turn.
fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = clock::thread();
    let result = work();
    *seconds += clock::thread() - start;
    result
}

struct TimedGeneralizer {
    inner: Box<dyn Generalizer>,
    times: Arc<Mutex<Generalization>>,
}

impl Generalizer for TimedGeneralizer {
    fn generalize(&mut self, inner: &mut dyn Induction) -> Result<(), Interrupted> {
        let (mut induction, mut total) = (TimedInduction { inner, seconds: 0.0 }, 0.0);
        let result = timed(&mut total, || self.inner.generalize(&mut induction));
        let mut times = self.times.lock().unwrap();
        times.total += total;
        times.checking += induction.seconds;
        result
    }
}

struct TimedInduction<'a> {
    inner: &'a mut dyn Induction,
    seconds: f64,
}

impl Induction for TimedInduction<'_> {
    fn terms(&self) -> &Terms {
        self.inner.terms()
    }

    fn predicate(&self) -> usize {
        self.inner.predicate()
    }

    fn parameters(&self) -> &[Term] {
        self.inner.parameters()
    }

    fn cube(&self) -> &[Term] {
        self.inner.cube()
    }

    fn shrink_to(&mut self, subset: &[Term]) -> Result<bool, Interrupted> {
        timed(&mut self.seconds, || self.inner.shrink_to(subset))
    }

    fn budget(&self) -> &Budget {
        self.inner.budget()
    }
}
