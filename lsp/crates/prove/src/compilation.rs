//! Runs rustc for the MIR of a crate and of the functions that are added to it.
//!
//! The crate takes three runs: one for each profile, and one for the resolved paths. Added
//! functions are compiled in batches, in the release profile only. They call the crate by path, so
//! the same MIR serves in both profiles.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use subject::source::{Crate, Profile};
use subject::table::Subject;

use crate::goal::Goal;
use crate::mir::{self, ADDED_ITEM_PREFIX, Definition};
use crate::program::{Declarations, Instance, Model, Program};
use crate::translation::{format_type_item, format_wrapper_item};
use crate::types::Substitution;
use crate::{Result, TranslationError};

const MIR_FLAGS: [&str; 6] = [
    "-Zmir-opt-level=0",
    "-Zinline-mir=no",
    "-Zub-checks=no",
    "-Ztrim-diagnostic-paths=no",
    "-Zspan-free-formats",
    "-Zmir-include-spans=on",
];
/// The number of further runs of rustc in which a batch that fails to compile is bisected.
const MAX_BISECTION_RUN_COUNT: usize = 12;
/// The name of the function in an item, which is made unique when the item is compiled.
pub(crate) const ITEM_NAME: &str = "__speclens_item";
/// The function that takes the result of a wrapper.
pub(crate) const OUTPUT_FUNCTION: &str = "__speclens_output";

/// The MIR of a crate.
pub struct Compilation<'a> {
    krate: &'a Crate,
    pub(crate) release: Program,
    pub(crate) test: Result<Program>,
    /// The functions of the compiled items.
    functions: RefCell<FxHashMap<ItemKey, Result<Rc<Definition>>>>,
    item_count: Cell<usize>,
}

/// The path of a type and the text of an item.
type ItemKey = (String, String);

/// A Rust item that defines the function `ITEM_NAME` in the module of a type.
type Item<'s> = (&'s Subject, String);

fn emit_mir(
    krate: &Crate,
    profile: Profile,
    additions: &[(Vec<String>, String)],
    flags: &[&str],
) -> Result<String> {
    krate.emit_mir(profile, additions, &[&MIR_FLAGS, flags].concat()).map_err(|error| {
        TranslationError::Compilation {
            message: error.message.lines().next().unwrap_or_default().into(),
        }
    })
}

impl<'a> Compilation<'a> {
    pub fn new(krate: &'a Crate) -> Result<Compilation<'a>> {
        let declarations = Rc::new(Declarations::from_expansion(krate.expansion()));
        let probes =
            [&declarations.probes[..], &[(Vec::new(), Program::OVERFLOW_PROBE.into())]].concat();
        let emit_labels = |profile| {
            emit_mir(krate, profile, &probes, &["-Zunpretty=mir-cfg"])
                .map(|graph| mir::parse_labels(&graph))
        };
        let (names, model) = (Rc::new(declarations.get_type_names()), Rc::new(Model::load()));
        let parse = |profile| {
            emit_mir(krate, profile, &probes, &[])
                .map(|listing| mir::parse_listing(&listing, &names))
        };
        let (definitions, labels) = (parse(Profile::Release)?, emit_labels(Profile::Release)?);
        let create_program = |definitions, labels: &[String]| {
            Program::new(definitions, labels, declarations.clone(), names.clone(), model.clone())
        };
        let test = parse(Profile::Test).and_then(|test_definitions| {
            let [own, other] = [&test_definitions, &definitions].map(|list| {
                list.iter().map(|definition| (&definition.name, definition.has_blocks))
            });
            match own.eq(other) {
                true => create_program(test_definitions, &labels),
                false => create_program(test_definitions, &emit_labels(Profile::Test)?),
            }
        });
        let release = create_program(definitions, &labels)?;
        Ok(Compilation {
            krate,
            release,
            test,
            functions: RefCell::default(),
            item_count: Cell::new(0),
        })
    }

    /// Compiles the operations of each type and its goals in one run of rustc. Whatever is not
    /// prepared takes a run of its own when it is needed.
    pub fn prepare(&self, requests: &[(&Subject, &[Goal])]) {
        let mut items: Vec<Item> = Vec::new();
        for &(subject, goals) in requests {
            let wrappers = subject
                .operations
                .iter()
                .filter_map(|operation| format_wrapper_item(subject, operation).ok());
            let predicates = goals.iter().filter_map(|goal| goal.format_item(subject));
            items.extend(
                [format_type_item(subject)]
                    .into_iter()
                    .chain(wrappers)
                    .chain(predicates)
                    .map(|text| (subject, text)),
            );
        }
        self.compile_items(items);
    }

    pub(crate) fn get_instance(&self, subject: &Subject, item: String) -> Result<Rc<Instance>> {
        self.compile_items(vec![(subject, item.clone())]);
        let definition = self.functions.borrow()[&(subject.path.clone(), item)].clone()?;
        Instance::new(&definition, Substitution::default())
    }

    fn compile_items(&self, mut items: Vec<Item>) {
        let mut seen = rustc_hash::FxHashSet::default();
        items.retain(|(subject, text)| {
            let key = (subject.path.clone(), text.clone());
            !self.functions.borrow().contains_key(&key) && seen.insert(key)
        });
        let (mut batches, mut run_count) = (std::collections::VecDeque::from([&items[..]]), 0);
        while let Some(batch) = batches.pop_front().filter(|batch| !batch.is_empty()) {
            let outcome = self.compile_batch(batch);
            if outcome.is_err() && batch.len() > 1 && run_count < MAX_BISECTION_RUN_COUNT {
                batches.extend(<[_; 2]>::from(batch.split_at(batch.len() / 2)));
                run_count += 2;
                continue;
            }
            for (index, (subject, text)) in batch.iter().enumerate() {
                let function =
                    outcome.as_ref().map_err(TranslationError::clone).and_then(|names| {
                        let missing =
                            || TranslationError::new(format!("the module of `{}`", subject.name));
                        self.release.find_added_function(&names[index]).ok_or_else(missing)
                    });
                self.functions.borrow_mut().insert((subject.path.clone(), text.clone()), function);
            }
        }
    }

    /// Adds the functions of `batch` to both programs, and returns their names.
    fn compile_batch(&self, batch: &[Item]) -> Result<Vec<String>> {
        let (mut names, mut additions) = (Vec::new(), Vec::new());
        for items in batch.chunk_by(|(first, _), (second, _)| first.path == second.path) {
            let mut text = format!("fn {OUTPUT_FUNCTION}<T>(_: T) {{}}\n");
            for (_, item) in items {
                let name = names.push_mut(format!(
                    "{ITEM_NAME}_{}",
                    self.item_count.replace(self.item_count.get() + 1)
                ));
                text += &item.replacen(ITEM_NAME, name, 1);
            }
            let (subject, module) =
                (items[0].0, format!("{ADDED_ITEM_PREFIX}module_{}", self.item_count.get()));
            additions
                .push((subject.get_module_path(), subject.format_child_module(&module, &text)));
        }
        let listing = emit_mir(self.krate, Profile::Release, &additions, &[])?;
        for definition in mir::parse_listing(&listing, &self.release.names) {
            if definition.name.contains(ITEM_NAME) {
                let definition = Rc::new(definition);
                self.test
                    .iter()
                    .chain([&self.release])
                    .for_each(|program| program.add_definition(definition.clone()));
            }
        }
        Ok(names)
    }
}
