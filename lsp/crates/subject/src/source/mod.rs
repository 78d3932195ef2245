//! A crate as rustc expands it: its modules and items, and the files that they come from.

mod inputs;
mod locations;
mod names;
mod reach;
mod settings;
mod suggestions;
mod targets;

pub(crate) use inputs::compute_stamp;
pub use inputs::{
    Files, Inputs, SIZE_LIMIT, compute_tool_environment_digest, is_possible_input, list_files,
};
pub(crate) use names::Scope;
pub(crate) use settings::{Equality, Settings, TypeSettings, ValueSettings};
pub use suggestions::suggest_name;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use ra_ap_syntax::Edition;
use rustc_hash::FxHashMap;

pub use crate::compiler::{BuildOptions, Profile, SourceFile, Target, TargetKind};

use crate::compiler::{BuildMode, Compilation};
use crate::outline::Positions;
use crate::syntax::{self, Import, Item, Kind, Visibility};
use crate::{Error, digest};

/// One target of a package, or a file that is built alone, in one profile.
pub struct Crate {
    pub(crate) modules: Vec<Module>,
    pub(crate) items: Vec<Item>,
    /// The module of each item.
    pub(crate) item_modules: Vec<usize>,
    by_name: FxHashMap<String, Vec<usize>>,
    /// For each name that `use .. as` brings in, the original names.
    renamed: FxHashMap<String, Vec<String>>,
    /// For each struct and enum, its `impl` blocks and those of references to it.
    impls: FxHashMap<usize, Vec<usize>>,
    pub target: Target,
    pub(crate) options: BuildOptions,
    pub(crate) compilation: Arc<Compilation>,
    edition: Edition,
    /// If the items are those of a dependency of `target`, the name by which that refers to it.
    pub(crate) extern_name: Option<String>,
    /// For each of the compilation's dependencies, expanded on first use.
    dependencies: Vec<OnceLock<Option<Crate>>>,
    /// A digest of all that bears on the results besides the items.
    pub(crate) environment_digest: u64,
    pub(crate) inputs: Files,
    /// For each file, parsed on first use.
    positions: Vec<OnceLock<Positions>>,
    test_profile: OnceLock<Result<Box<Crate>, Error>>,
}

pub(crate) struct Module {
    pub name: String,
    pub parent: Option<usize>,
    pub visibility: Visibility,
    /// The index of the file that holds its body, or else that of its parent.
    pub file: usize,
    pub imports: Vec<(Import, Visibility)>,
    pub children: Vec<usize>,
}

impl Crate {
    /// Has rustc expand `target` in its release profile, after cargo has built its dependencies.
    pub fn compile(target: &Target, files: &Files, options: &BuildOptions) -> Result<Crate, Error> {
        Crate::compile_in(BuildMode::Release, target, files, options)
    }

    fn compile_in(
        mode: BuildMode,
        target: &Target,
        files: &Files,
        options: &BuildOptions,
    ) -> Result<Crate, Error> {
        let compilation = Compilation::new(target, mode, options, files)?;
        let edition = compilation.invocation.get_edition();
        let items = syntax::read(&compilation.expansion, edition);
        let mut krate =
            Crate::from_items(items, edition, compilation.into(), target, files, options);
        krate.assign_module_files();
        Ok(krate)
    }

    fn from_items(
        items: Vec<Item>,
        edition: Edition,
        compilation: Arc<Compilation>,
        target: &Target,
        files: &Files,
        options: &BuildOptions,
    ) -> Crate {
        let mut krate = Crate {
            modules: Vec::new(),
            items: Vec::new(),
            item_modules: Vec::new(),
            by_name: FxHashMap::default(),
            renamed: FxHashMap::default(),
            impls: FxHashMap::default(),
            target: target.clone(),
            options: options.clone(),
            environment_digest: digest(&(compilation.environment_digest, &target.settings)),
            inputs: files.clone(),
            positions: compilation.files.iter().map(|_| OnceLock::new()).collect(),
            edition,
            extern_name: None,
            dependencies: compilation.dependencies.iter().map(|_| OnceLock::new()).collect(),
            compilation,
            test_profile: OnceLock::new(),
        };
        let root = krate.add_module(None, String::new(), Visibility::Public);
        krate.add_items(root, items);
        krate.build_indices();
        krate
    }

    pub(crate) fn has_dependency(&self, name: &str) -> bool {
        self.compilation.dependencies.iter().any(|dependency| dependency.name == name)
    }

    /// Returns the items of the direct dependency `name`. The first call runs the compiler.
    pub(crate) fn get_dependency(&self, name: &str) -> Option<&Crate> {
        let mut dependencies = self.compilation.dependencies.iter().zip(&self.dependencies);
        let (dependency, cell) = dependencies.find(|(dependency, _)| dependency.name == name)?;
        let expand = || {
            let (compilation, edition) = (self.compilation.clone(), dependency.edition);
            let items = syntax::read(&compilation.expand_dependency(dependency)?, edition);
            let krate = Crate::from_items(
                items,
                edition,
                compilation,
                &self.target,
                &self.inputs,
                &self.options,
            );
            Some(Crate { extern_name: Some(name.into()), ..krate })
        };
        cell.get_or_init(expand).as_ref()
    }

    /// Returns this crate as `profile` compiles it. The first call for a profile runs the compiler.
    pub fn in_profile(&self, profile: Profile) -> Result<&Crate, Error> {
        let compile = || {
            Crate::compile_in(
                self.compilation.get_test_mode(&self.target),
                &self.target,
                &self.inputs,
                &self.options,
            )
        };
        match profile {
            Profile::Release => Ok(self),
            Profile::Test => self
                .test_profile
                .get_or_init(|| compile().map(Box::new))
                .as_deref()
                .map_err(Error::clone),
        }
    }

    fn add_module(&mut self, parent: Option<usize>, name: String, visibility: Visibility) -> usize {
        let module = self.modules.len();
        let (imports, children) = (Vec::new(), Vec::new());
        self.modules.push(Module { name, parent, visibility, file: 0, imports, children });
        parent.into_iter().for_each(|parent| self.modules[parent].children.push(module));
        module
    }

    fn add_items(&mut self, module: usize, items: Vec<Item>) {
        for mut item in items {
            match &mut item.kind {
                Kind::Module { items, .. } => {
                    let child = self.add_module(Some(module), item.name.clone(), item.visibility);
                    self.add_items(child, std::mem::take(items));
                }
                Kind::Use(imports) => {
                    let imports = imports.iter().map(|import| (import.clone(), item.visibility));
                    self.modules[module].imports.extend(imports);
                }
                _ => {}
            }
            self.item_modules.push(module);
            self.items.push(item);
        }
    }

    fn build_indices(&mut self) {
        for (index, item) in self.items.iter().enumerate().filter(|(_, it)| !it.name.is_empty()) {
            self.by_name.entry(item.name.clone()).or_default().push(index);
        }
        for (Import { path, name }, _) in self.modules.iter().flat_map(|module| &module.imports) {
            if let Some((name, original)) = name.as_ref().zip(path.last()).filter(|(a, b)| a != b) {
                self.renamed.entry(name.clone()).or_default().push(original.clone());
            }
        }
        for index in 0..self.items.len() {
            let Some(target) = self.get_impl_target(index) else { continue };
            self.impls.entry(target).or_default().push(index);
            let derive = self.items[index].get_builtin_derive().map(String::from);
            if let Kind::Data { derives, .. } = &mut self.items[target].kind {
                derives.extend(derive);
            }
        }
    }

    /// The user's Rust files that rustc read. The crate root comes first.
    pub fn files(&self) -> &[SourceFile] {
        &self.compilation.files
    }

    /// The crate as one text, after `cfg`, `include!`, macros and derives.
    pub fn expansion(&self) -> &str {
        &self.compilation.expansion
    }

    /// Changes with every edit but those to comments and spacing.
    pub fn digest(&self) -> u64 {
        let items = self.items.iter().zip(&self.item_modules);
        let items =
            items.map(|(item, item_module)| (&item.name, item.contents.digest, item_module));
        digest(&(&self.target.root, self.environment_digest, items.collect::<Vec<_>>()))
    }

    /// Returns the name by which other crates refer to it, if it is a library.
    pub fn get_library_name(&self) -> Option<String> {
        (self.target.kind == TargetKind::Library).then(|| self.target.name.replace('-', "_"))
    }

    pub fn contains_file(&self, path: &Path) -> bool {
        self.files().iter().any(|file| file.path == path)
    }

    pub(crate) fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn get_impl_blocks(&self, item: usize) -> &[usize] {
        self.impls.get(&item).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn is_no_std(&self) -> bool {
        // The expansion of a 2015 crate always has the attribute, but keeps its prelude.
        let has_std_prelude = self.expansion().contains("#[prelude_import]\nuse ::std::prelude");
        !has_std_prelude
            && self.items.iter().any(|item| matches!(item.kind, Kind::Ambient { is_no_std: true }))
    }
}
