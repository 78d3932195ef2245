//! Finds the items of the expansion in the user's files.
//!
//! An expansion has no spans. A module's file is the one at its conventional path, if rustc read
//! such a file, and declarations and doc lines are matched by name and text. A wrong match can
//! misplace a message or fail the driver's build, and cannot change a result.

use std::path::{Path, PathBuf};

use files::SourceLocation;
use rustc_hash::FxHashMap;

use super::Crate;
use crate::outline::{Declaration, DeclarationKind, Positions};
use crate::syntax::Kind;

impl Crate {
    pub(super) fn assign_module_files(&mut self) {
        let paths = self.files().iter().map(|file| file.path.clone());
        let file_indices: FxHashMap<PathBuf, usize> = paths.zip(0..).collect();
        let mut path_attributes = FxHashMap::default();
        for (item, &item_module) in self.items.iter().zip(&self.item_modules) {
            if let Kind::Module { path: Some(path), .. } = &item.kind {
                path_attributes.insert((item_module, &item.name), path);
            }
        }
        let get_directory = |path: &Path| path.parent().unwrap_or(path).to_path_buf();
        // For each module, the directory of its children and that of their `path` attributes.
        let mut directories =
            vec![[get_directory(&self.target.root), get_directory(&self.target.root)]];
        for index in 1..self.modules.len() {
            let module = &self.modules[index];
            let parent = module.parent.unwrap_or(0);
            let [child_directory, attribute_directory] = &directories[parent];
            let (directory, candidates) = match path_attributes.get(&(parent, &module.name)) {
                Some(path) => {
                    let path = files::normalize_path(&attribute_directory.join(path));
                    let is_file = file_indices.contains_key(&path);
                    (if is_file { get_directory(&path) } else { path.clone() }, vec![path])
                }
                None => {
                    let directory = child_directory.join(module.name.trim_start_matches("r#"));
                    let candidates = vec![directory.with_extension("rs"), directory.join("mod.rs")];
                    (directory, candidates)
                }
            };
            let parent_file = self.modules[parent].file;
            let file = candidates
                .iter()
                .filter_map(|path| file_indices.get(path))
                .find(|&&file| file != parent_file && file != 0);
            let own_directory =
                file.map_or(directory.clone(), |&file| get_directory(&self.files()[file].path));
            directories.push([directory, own_directory]);
            self.modules[index].file = file.copied().unwrap_or(parent_file);
        }
    }

    pub(crate) fn get_declarations(&self, file: usize) -> &[Declaration] {
        &self.positions[file]
            .get_or_init(|| Positions::from_text(&self.files()[file].text))
            .declarations
    }

    /// Returns the names of the inline modules that lead from the top of its file to `module`.
    fn get_inline_path(&self, module: usize) -> Vec<&str> {
        let file = self.modules[module].file;
        let depth =
            self.ancestors(module).take_while(|&outer| self.modules[outer].file == file).count();
        let path = self.get_module_path(module);
        path[path.len() + 1 - depth..].to_vec()
    }

    /// Returns the source files with each text of `additions` inside the module with that index.
    pub(crate) fn add_to_modules(&self, additions: &[(usize, String)]) -> Vec<String> {
        let mut insertions: Vec<(usize, usize, String)> = Vec::new();
        for (index, (module, text)) in additions.iter().enumerate() {
            let (file, inline_path) = (self.modules[*module].file, self.get_inline_path(*module));
            // Several bodies can have one path, under different `cfg` conditions.
            let find_body_ends = |path: &[&str]| -> Vec<usize> {
                let Some((name, modules)) = path.split_last() else {
                    return vec![self.files()[file].text.len()];
                };
                let bodies = self.get_declarations(file).iter().filter(|it| {
                    it.kind == DeclarationKind::Module && it.name == *name && it.modules == modules
                });
                bodies.map(|body| body.range.end - 1).collect()
            };
            let depths = (0..=inline_path.len()).rev();
            let (depth, offsets) = depths
                .map(|depth| (depth, find_body_ends(&inline_path[..depth])))
                .find(|(_, offsets)| !offsets.is_empty())
                .expect("every file has an end");
            // A module that a macro names has no body to add to, so its public items are imported.
            let text = match inline_path[depth..].join("::") {
                rest if rest.is_empty() => text.clone(),
                rest => format!(
                    "mod __speclens_scope_{index} {{ use super::*; use super::{rest}::*; {text} }}"
                ),
            };
            insertions.extend(offsets.into_iter().map(|offset| (file, offset, text.clone())));
        }
        let mut texts: Vec<String> = self.files().iter().map(|file| file.text.clone()).collect();
        insertions.sort_by_key(|&(_, offset, _)| std::cmp::Reverse(offset));
        for (file, offset, text) in insertions {
            // The file may end in a line comment.
            let separator = if offset == self.files()[file].text.len() { "\n" } else { "" };
            texts[file].insert_str(offset, &format!("{separator}{text}{separator}"));
        }
        texts
    }

    /// Returns the index of the module at `path`.
    pub(crate) fn find_module(&self, path: &[impl AsRef<str>]) -> Option<usize> {
        path.iter().try_fold(0, |module, name| {
            let mut children = self.modules[module].children.iter().copied();
            children.find(|&child| self.modules[child].name == name.as_ref())
        })
    }

    /// Returns `true` if the type `item` or one of its `impl` blocks is in the file at `path`.
    pub(crate) fn is_written_in(&self, item: usize, path: &Path) -> bool {
        let Some(file) = self.files().iter().position(|file| file.path == path) else {
            return false;
        };
        let mut items = [&item].into_iter().chain(self.get_impl_blocks(item));
        let is_included = || self.modules.iter().all(|module| module.file != file);
        items.any(|&item| self.modules[self.item_modules[item]].file == file)
            || (is_included()
                && self.get_declarations(file).iter().any(|it| it.name == self.items[item].name))
    }

    /// Returns the location of the definition of the type `item`.
    pub(crate) fn locate_type(&self, item: usize) -> SourceLocation {
        let file = self.modules[self.item_modules[item]].file;
        let source = &self.files()[file];
        let definition = self
            .get_declarations(file)
            .iter()
            .find(|it| it.kind == DeclarationKind::Data && it.name == self.items[item].name);
        definition.map_or(
            SourceLocation { file: source.path.clone(), position: None },
            |definition| {
                SourceLocation::from_offset(&source.path, &source.text, definition.range.start)
            },
        )
    }

    /// Returns the location of `doc_lines[line_index]`, which document the declaration called
    /// `name`: the item with index `item`, or a function in it.
    pub(crate) fn locate_doc_line(
        &self,
        item: usize,
        name: &str,
        doc_lines: &[String],
        line_index: usize,
    ) -> SourceLocation {
        let (line, module) = (&doc_lines[line_index], self.item_modules[item]);
        let earlier_count = doc_lines[..line_index].iter().filter(|other| *other == line).count();
        let type_name = match &self.items[item].kind {
            Kind::Impl { target, .. } => target.without_references().name(),
            _ => &self.items[item].name,
        };
        let (own_file, inline_path) = (self.modules[module].file, self.get_inline_path(module));
        let prefix = line.split(['"', '\\']).next().unwrap_or(line);
        let mut candidates = Vec::new();
        for (file, source) in
            self.files().iter().enumerate().filter(|(_, it)| it.text.contains(prefix))
        {
            let declarations = self.get_declarations(file);
            for declaration in declarations {
                let lines = declaration.doc_lines.iter().zip(&declaration.doc_ranges);
                let Some((_, range)) = lines.filter(|(other, _)| *other == line).nth(earlier_count)
                else {
                    continue;
                };
                let parent = declaration.parent_index.map(|index| &declarations[index]);
                let score = (
                    declaration.name == name || declaration.name.is_empty(),
                    parent.is_none_or(|parent| {
                        parent.name == type_name
                            || !self
                                .named(&parent.name)
                                .iter()
                                .any(|&it| matches!(self.items[it].kind, Kind::Data { .. }))
                    }),
                    file == own_file,
                    declaration.modules == inline_path,
                    declaration.name == name,
                );
                candidates.push((score, source, range.start));
            }
        }
        let best = candidates.into_iter().rev().max_by_key(|(score, ..)| *score);
        best.map_or(
            self.locate_type(self.get_impl_target(item).unwrap_or(item)),
            |(_, source, offset)| SourceLocation::from_offset(&source.path, &source.text, offset),
        )
    }
}
