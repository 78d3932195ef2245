//! Chooses the types of a crate that a request is about.

use std::path::Path;

use super::{Subject, is_boilerplate};
use super::{generics, members};
use crate::source::{Crate, Scope, TargetKind};
use crate::syntax::{Kind, Type, Visibility};

impl Crate {
    /// Returns the types to learn: those called `requested`, which may have modules before it and arguments
    /// after it; or else those with methods in `file`; or else all that users of the crate can make.
    pub fn subjects(&self, file: Option<&Path>, requested: Option<&str>) -> Vec<Subject> {
        let mut subjects: Vec<(usize, Subject)> = Vec::new();
        if self.target.kind == TargetKind::ProcMacro {
            return Vec::new();
        }
        let candidates = match requested {
            Some(requested) => self.find_requested_types(requested),
            None => (0..self.items.len())
                .filter(|&item| self.is_offered(item, file))
                .map(|item| (item, vec![]))
                .collect(),
        };
        let is_in_file =
            |(item, _): &(usize, _)| file.is_some_and(|file| self.is_written_in(*item, file));
        let prefers_file = candidates.iter().any(is_in_file);
        for (item, arguments) in
            candidates.into_iter().filter(|candidate| !prefers_file || is_in_file(candidate))
        {
            let subject = Subject::new(self, (item, arguments, 0));
            let is_requested = requested.is_some() || file.is_some();
            if (is_requested || !subject.claims.is_empty() || subject.problem().is_none())
                && subjects.iter().all(|(other, _)| *other != item)
            {
                subjects.push((item, subject));
            }
        }
        subjects.sort_by_key(|(item, subject)| {
            let is_enum = matches!(&self.items[*item].kind, Kind::Data { variants, .. } if variants.iter().any(|v| !v.name.is_empty()));
            (subject.problem().is_some(), std::cmp::Reverse(self.items[*item].visibility), is_enum)
        });
        subjects.into_iter().map(|(_, subject)| subject).collect()
    }

    fn find_requested_types(&self, requested: &str) -> Vec<(usize, Vec<Type>)> {
        let Some(Type::Path { path, arguments, .. }) = Type::parse(requested) else {
            return Vec::new();
        };
        let Some((name, modules)) = path.split_last() else { return Vec::new() };
        let found = self.named(name).iter().filter_map(|&item| {
            let own = [vec!["crate"], self.get_module_path(self.item_modules[item])].concat();
            own.ends_with(&modules.iter().map(String::as_str).collect::<Vec<_>>()).then_some(())?;
            // The user writes the arguments as the crate's root knows them.
            let resolve_in_root = |ty: &Type| {
                Some(self.resolve(ty, &Scope::from_module(0)))
                    .filter(|ty| ty.any(&|part| matches!(part, Type::Local(..))))
            };
            let written = Type::named(
                name,
                arguments
                    .iter()
                    .map(|ty| resolve_in_root(ty).unwrap_or_else(|| ty.clone()))
                    .collect(),
            );
            let Type::Local(data, resolved) =
                self.resolve(&written, &Scope::from_module(self.item_modules[item]))
            else {
                return None;
            };
            let is_fixed = |ty: &Type| !ty.any(&|part| matches!(part, Type::Variable(_)));
            let given = resolved
                .into_iter()
                .take_while(is_fixed)
                .filter(|_| data != item || !arguments.is_empty());
            matches!(self.items[data].kind, Kind::Data { .. }).then(|| (data, given.collect()))
        });
        found.collect()
    }

    fn is_offered(&self, item: usize, file: Option<&Path>) -> bool {
        let has_methods =
            self.get_impl_blocks(item).iter().any(|&block| match &self.items[block].kind {
                Kind::Impl { of_trait, functions, is_derived: false, .. } => {
                    !of_trait.as_ref().is_some_and(is_boilerplate)
                        && functions.iter().any(|f| f.receiver.is_some())
                }
                _ => false,
            });
        let is_library = self.target.kind == TargetKind::Library;
        let has_claims = || {
            self.get_impl_blocks(item)
                .iter()
                .flat_map(|&block| self.items[block].get_functions())
                .any(|it| !it.claims.is_empty())
                || !crate::syntax::claims::read_claims("", &self.items[item].doc_lines).is_empty()
        };
        has_methods
            && !self
                .target
                .settings
                .types
                .get(&self.items[item].name)
                .is_some_and(|settings| settings.skip)
            && match file {
                Some(file) => self.is_written_in(item, file),
                None => {
                    !is_library || self.items[item].visibility == Visibility::Public || has_claims()
                }
            }
    }

    /// Returns the names of all that can be called on the types called `type_name`.
    pub(crate) fn get_function_names(&self, type_name: &str) -> Vec<String> {
        let types = self
            .named(type_name)
            .iter()
            .filter(|&&item| matches!(self.items[item].kind, Kind::Data { .. }));
        let mut names = Vec::new();
        for &item in types {
            let subject = Subject::new(self, (item, Vec::new(), 0));
            let functions = self
                .get_impl_blocks(item)
                .iter()
                .flat_map(|&block| self.items[block].get_functions());
            names.extend(functions.map(|function| function.name.clone()));
            names.extend(subject.get_method_names().map(String::from));
            let ty = generics::instantiate(self, item, &[], 0);
            let external_functions = members::list_external_functions(self, &ty);
            names.extend(external_functions.iter().map(|(_, member)| member.name().into()));
            if let Kind::Data { variants, .. } = &self.items[item].kind {
                names.extend(variants.iter().flat_map(|it| &it.fields).map(|it| it.name.clone()));
            }
        }
        names
    }

    /// Returns the location of the definition of the subject's type.
    pub fn locate_subject(&self, subject: &Subject) -> files::SourceLocation {
        self.locate_type(subject.recipe.0)
    }

    /// Returns a digest of the code that the type of `subject` reaches in this crate, which may be
    /// another profile of the subject's own.
    pub fn compute_fingerprint(&self, subject: &Subject) -> u64 {
        let items = self.named(&subject.name).iter();
        let types = items.map(|&item| generics::instantiate(self, item, &[], 0));
        self.fingerprint(&Vec::from_iter(types.flat_map(|ty| members::list_root_items(self, &ty))))
    }
}

impl Subject {
    /// Returns the names of its operations and of the methods that are skipped.
    pub fn get_method_names(&self) -> impl Iterator<Item = &str> {
        let operations = self.operations.iter().map(|operation| operation.name.as_str());
        operations.chain(self.skipped.iter().map(|(name, _)| name.as_str()))
    }
}
