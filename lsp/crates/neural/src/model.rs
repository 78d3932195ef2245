//! Trained weights, and the file that holds them.
//!
//! A file is [`MAGIC`], the version as four little-endian bytes, the BLAKE3 hash of the weights,
//! and the weights as a burn record. Users keep these files: a change to the network or to its
//! inputs needs a new version, and the old ones must still open (see `tests/fixtures`).

use std::borrow::Cow;

use burn::module::Module;
use burn::store::ModuleRecord;
use burn::tensor::Bytes;

use crate::network::Network;

const MAGIC: &[u8] = b"speclens model\n";
const VERSION: u32 = 1;
const HEADER: usize = MAGIC.len() + size_of::<u32>() + blake3::OUT_LEN;

/// The bytes of a model file that is known to be whole.
#[derive(Clone)]
pub struct Model(Cow<'static, [u8]>);

#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum ModelError {
    #[error("this is not a speclens model; `speclens train` writes one")]
    InvalidMagic,
    #[error("this model has format version {0}, and this speclens reads version {VERSION}")]
    Version(u32),
    #[error("model file is truncated: its header is incomplete")]
    TruncatedHeader,
    #[error(
        "model file checksum mismatch: expected {expected_checksum}, computed {actual_checksum}"
    )]
    ChecksumMismatch { expected_checksum: blake3::Hash, actual_checksum: blake3::Hash },
    #[error("this model's weights do not fit the network")]
    WeightShapeMismatch,
}

impl Model {
    /// The model in the binary. It costs nothing until it is consulted.
    pub const SHIPPED: Model = Model(Cow::Borrowed(include_bytes!("../shipped.model")));

    pub fn untrained(seed: u64) -> Model {
        Model::from_network(Network::random(seed))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Model, ModelError> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(ModelError::InvalidMagic)?;
        let (&version, rest) = rest.split_first_chunk().ok_or(ModelError::TruncatedHeader)?;
        let version = u32::from_le_bytes(version);
        if version != VERSION {
            return Err(ModelError::Version(version));
        }
        let (&checksum, weights) = rest.split_first_chunk().ok_or(ModelError::TruncatedHeader)?;
        let (expected_checksum, actual_checksum) = (checksum.into(), blake3::hash(weights));
        if actual_checksum != expected_checksum {
            return Err(ModelError::ChecksumMismatch { expected_checksum, actual_checksum });
        }
        load(weights).ok_or(ModelError::WeightShapeMismatch)?;
        Ok(Model(bytes.into()))
    }

    /// Whether a file is a model of any version, whole or not.
    pub fn is_meant(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn from_network(network: Network) -> Model {
        let weights = network.into_record().into_bytes().expect("writes to memory");
        let checksum = blake3::hash(&weights);
        Model([MAGIC, &VERSION.to_le_bytes(), checksum.as_bytes(), &weights].concat().into())
    }

    pub(crate) fn network(&self) -> Network {
        load(&self.0[HEADER..]).expect("checked when it was read")
    }
}

fn load(weights: &[u8]) -> Option<Network> {
    let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(weights.to_vec())).ok()?;
    Network::random(0).try_load_record(record).ok()
}

#[cfg(test)]
mod tests {
    use logic::{Sort, Terms};

    use super::*;
    use crate::examples::Input;
    use crate::forest::Forest;
    use crate::history::{History, contexts};
    use crate::tagger::Tagger;

    const VERSION_1: &[u8] = include_bytes!("../tests/fixtures/version-1.model");

    /// Pins the inputs and the arithmetic too: the same file must go on meaning the same.
    #[test]
    fn a_file_of_version_1_opens_and_predicts_what_it_always_did() {
        let mut terms = Terms::default();
        let parameters = [Sort::Bool, Sort::Int, Sort::Int].map(|sort| terms.variable("v", sort));
        let [flag, x, y] = parameters;
        let (gap, limit) = (terms.sub(x, y), terms.int(41));
        let cube = [terms.not(flag), terms.lt(limit, gap), terms.eq(y, limit)];

        let (mut forest, mut history) = (Forest::default(), History::default());
        let literals = cube.map(|literal| forest.read(&terms, &parameters, literal));
        let contexts = contexts(0, &literals);
        for _ in 0..3 {
            history.note(&contexts[0], true);
            history.note(&contexts[1], false);
        }
        let input = |index: usize| Input {
            tree: literals[index].tree,
            history: history.recall(&contexts[index]),
        };
        let model = Model::from_bytes(VERSION_1.into()).unwrap();
        let (prediction, _) = Tagger::new(&model).predict(&forest, &[0, 1, 2].map(input));
        for (predicted, expected) in prediction.iter().zip([0.9907, 0.0803, 0.9492]) {
            assert!((predicted - expected).abs() < 1e-3, "{prediction:?}");
        }
    }

    #[test]
    fn the_shipped_model_is_whole() {
        assert!(Model::from_bytes(Model::SHIPPED.as_bytes().into()).is_ok());
    }

    #[test]
    fn any_damage_is_an_error() {
        let error = |bytes: &[u8]| Model::from_bytes(bytes.into()).err();
        assert_eq!(error(b"(check-sat)"), Some(ModelError::InvalidMagic));
        for index in (0..HEADER).chain((HEADER..VERSION_1.len()).step_by(97)) {
            let mut flipped = VERSION_1.to_vec();
            flipped[index] ^= 4;
            assert!(
                error(&flipped).is_some() && error(&VERSION_1[..index]).is_some(),
                "byte {index}"
            );
        }
        let header = |version: u32| [MAGIC, &version.to_le_bytes()].concat();
        assert_eq!(error(&header(2)), Some(ModelError::Version(2)));
        let empty = [&header(1), &blake3::hash(&[]).as_bytes()[..]].concat();
        assert_eq!(error(&empty), Some(ModelError::WeightShapeMismatch));
    }
}
