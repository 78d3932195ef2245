//! Selects the neural model for a check, and stores training results for the next check.

use std::path::Path;

use files::Error;
use horn::{Options, Outcome};
use logic::{System, Terms};
use neural::{Findings, Guide, Model, Tally};
use smtlib::read::Script;

use super::report::Stats;
use super::warm_start_cache::WarmStartCache;
use super::{OutputTarget, Request};
use crate::cache::{CacheUse, Key};

/// The maximum model file size in bytes.
const MAX_MODEL_SIZE: usize = 16 << 20;
/// The maximum number of a run's queries that are stored for [`train_on_queries`].
const MAX_STORED_EXAMPLE_COUNT: usize = 1500;

/// Reads and validates the model file at `path`.
pub fn read_model(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = files::read_bytes(path, MAX_MODEL_SIZE).map_err(|error| Error::new(path, error))?;
    Ok(Model::from_bytes(bytes).map_err(|error| Error::new(path, error))?.as_bytes().into())
}

/// Solves with XDROP. Adds the network's counters to `stats`.
pub(super) fn solve(
    terms: &mut Terms,
    system: &System,
    options: Options,
    request: &Request,
    warm_start_cache: &WarmStartCache,
    stats: Stats,
) -> (Outcome, Stats) {
    let (owned_cache, base_model) = (warm_start_cache.clone(), request.model.clone());
    let guide = Guide::new(move || load_latest_model(&owned_cache, base_model), request.seed);
    let generalizer = || guide.generalizer();
    let outcome =
        horn::solve(terms, system, &Options { generalizer: Some(&generalizer), ..options });

    let Findings { tally, mut examples, trained } = guide.findings();
    if let Some(model) = trained {
        warm_start_cache.put(get_model_key(&request.model), &model.as_bytes());
    }
    if request.output_target == OutputTarget::Editor && tally.predictions > 0 {
        examples.thin(MAX_STORED_EXAMPLE_COUNT);
        warm_start_cache.put(get_examples_key(), &examples);
    }
    let Tally { predictions, hits, checks_saved, training_steps } = tally;
    (outcome, Stats { predictions, hits, checks_saved, training_steps, ..stats })
}

/// Trains on the queries that `request` stored in the cache, for the next version of its file.
pub fn train_on_queries(request: Request) {
    let request = Request { cache: CacheUse::ReadAndWrite, ..request };
    let mut script = Script::read(&request.text);
    for check in 0..script.checks.len() {
        if script.checks[check].not_horn.is_none() {
            let warm_start_cache =
                WarmStartCache::new(&request, check, &script.problem(check).system);
            let Some(examples) = warm_start_cache.get(get_examples_key()).next() else { continue };
            let model = load_latest_model(&warm_start_cache, request.model.clone());
            if let Some(model) = model.adapted(examples, request.seed) {
                warm_start_cache.put(get_model_key(&request.model), &model.as_bytes());
            }
        }
    }
}

/// Returns the most recently trained descendant of `base_model`, or of the bundled model.
fn load_latest_model(warm_start_cache: &WarmStartCache, base_model: Option<Vec<u8>>) -> Model {
    let mut candidates = warm_start_cache.get(get_model_key(&base_model)).chain(base_model);
    candidates.find_map(|bytes| Model::from_bytes(bytes).ok()).unwrap_or(Model::SHIPPED)
}

fn get_model_key(base_model: &Option<Vec<u8>>) -> Key {
    Key::new("model", base_model)
}

fn get_examples_key() -> Key {
    Key::new("examples", &())
}
