//! The MIR of a crate in one profile, together with the model of the standard library.

mod data_types;
mod declarations;
mod resolve;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::executor::StructuralTrait;
use crate::layout::Layout;
use crate::mir::{self, ADDED_ITEM_PREFIX, Definition, TypeNames};
use crate::types::{Path, Type};
use crate::{Result, TranslationError};
pub(crate) use declarations::Declarations;
pub(crate) use resolve::{CallSignature, Callee, Instance, is_format_type};

/// `build.rs` compiles `model/lib.rs` to this listing.
const MODEL_LISTING: &str = include_str!(concat!(env!("OUT_DIR"), "/model.mir"));

/// Definitions by their base name.
type DefinitionIndex = FxHashMap<String, Vec<Rc<Definition>>>;

/// The model of the standard library, which the profiles share.
pub(crate) struct Model(DefinitionIndex);

pub(crate) struct Program {
    pub declarations: Rc<Declarations>,
    /// The crate's own definitions, in the order of the listing.
    pub definitions: Vec<Rc<Definition>>,
    pub has_overflow_checks: bool,
    /// Whether any code calls `Iterator::sum`. If none does, maps need not track their sums.
    pub calls_sum: bool,
    /// Whether any code mentions a module with interior mutability.
    pub mentions_cells: bool,
    pub names: Rc<TypeNames>,
    pub structural_traits: RefCell<FxHashMap<(Type, StructuralTrait), Result<()>>>,
    model: Rc<Model>,
    /// The crate's definitions and the added ones.
    index: RefCell<DefinitionIndex>,
    instances: RefCell<FxHashMap<CallSignature, Result<Callee>>>,
    layouts: RefCell<FxHashMap<Type, Result<Layout>>>,
    variants: RefCell<FxHashMap<Type, Result<data_types::Variants>>>,
    /// The depth of nested associated types that are being normalized.
    normalization_depth: Cell<usize>,
}

fn add_to_index(index: &mut DefinitionIndex, definition: Rc<Definition>) {
    index.entry(definition.get_base_name().into()).or_default().push(definition);
}

impl Model {
    pub(crate) fn load() -> Model {
        let names = Rc::new(TypeNames { is_model: true, ..TypeNames::default() });
        let mut index = DefinitionIndex::default();
        for definition in mir::parse_listing(MODEL_LISTING, &names) {
            add_to_index(&mut index, definition.into());
        }
        Model(index)
    }
}

impl Program {
    /// An added function whose MIR has an assertion just if overflow checks are on.
    pub(crate) const OVERFLOW_PROBE: &str =
        "#[allow(warnings)] fn __speclens_overflow(value: u8) -> u8 { value + value }\n";

    /// `labels` are the paths of the bodies of `definitions`, from [`mir::parse_labels`].
    pub(crate) fn new(
        mut definitions: Vec<Definition>,
        labels: &[String],
        declarations: Rc<Declarations>,
        names: Rc<TypeNames>,
        model: Rc<Model>,
    ) -> Result<Program> {
        let format_error = || TranslationError::new("the MIR format of this version of rustc");
        let mut labels = labels.iter();
        for definition in definitions.iter_mut().filter(|definition| definition.has_blocks) {
            let name = definition.name.rsplit("::").next().unwrap_or_default();
            let label = labels.nth(definition.body_count - 1).filter(|label| label.ends_with(name));
            definition.label = Some(label.ok_or_else(format_error)?.clone());
        }
        let mentions = |text| definitions.iter().any(|definition| definition.text.contains(text));
        let (calls_sum, mentions_cells) =
            (mentions("::sum::<"), mentions("cell::") || mentions("sync::"));
        let probe = definitions.iter().find(|definition| definition.name == "__speclens_overflow");
        let has_overflow_checks = probe.ok_or_else(format_error)?.text.contains("assert(");
        let mut definitions = Vec::from_iter(definitions.into_iter().map(Rc::new));
        let mut index = DefinitionIndex::default();
        definitions.iter().for_each(|definition| add_to_index(&mut index, definition.clone()));
        definitions.retain(|definition| !definition.name.contains(ADDED_ITEM_PREFIX));
        Ok(Program {
            declarations,
            definitions,
            has_overflow_checks,
            calls_sum,
            mentions_cells,
            names,
            structural_traits: RefCell::default(),
            model,
            index: index.into(),
            instances: RefCell::default(),
            layouts: RefCell::default(),
            variants: RefCell::default(),
            normalization_depth: Cell::new(0),
        })
    }

    /// Adds a definition that was compiled after the crate's own.
    pub(crate) fn add_definition(&self, definition: Rc<Definition>) {
        add_to_index(&mut self.index.borrow_mut(), definition);
    }

    /// Returns the crate's definitions and the added ones that have the base name `name`.
    fn find_by_name(&self, name: &str) -> Vec<Rc<Definition>> {
        self.index.borrow().get(name).cloned().unwrap_or_default()
    }

    /// Returns the added function `name`.
    pub(crate) fn find_added_function(&self, name: &str) -> Option<Rc<Definition>> {
        self.find_by_name(name).into_iter().find(|definition| definition.name.ends_with(name))
    }
}

fn get_base_name(path: &Path) -> &str {
    mir::get_base_name(path.segments.iter().map(|segment| &*segment.name))
}
