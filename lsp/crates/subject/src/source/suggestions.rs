//! Checks the names that the user gives, and suggests the nearest one for each that is unknown.

use super::{Crate, SIZE_LIMIT, list_files};
use crate::Error;
use crate::outline::Positions;
use crate::syntax::{Kind, Type};

/// Returns the end of an error message that offers the one of `candidates` nearest to `name`.
pub fn suggest_name<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<String> {
    let get_distance = |candidate: &&str| {
        strsim::damerau_levenshtein(&name.to_lowercase(), &candidate.to_lowercase())
    };
    let nearest = candidates.min_by_key(get_distance).filter(|it| *it != name)?;
    (get_distance(&nearest) <= name.len() / 3 + 1).then(|| format!("; did you mean `{nearest}`?"))
}

impl Crate {
    pub fn get_type_names(&self) -> impl Iterator<Item = &str> {
        let types = self.items.iter().filter(|item| matches!(item.kind, Kind::Data { .. }));
        types.map(|item| item.name.as_str())
    }

    /// Returns an error at the first type or method in `speclens.toml` that is declared nowhere.
    /// `crates` are all those of this run, of which the settings may concern several.
    pub fn check_settings(&self, crates: &[&Crate]) -> Result<(), Error> {
        let settings = &self.target.settings;
        let create_error = |name: &str, message: String| {
            let text = self.inputs.read(&settings.path).ok().flatten().unwrap_or_default();
            let mut offsets = text.match_indices(name).map(|(offset, _)| offset);
            let offset = offsets.find(|offset| {
                !text[offset + name.len()..]
                    .starts_with(|it: char| it.is_alphanumeric() || it == '_')
            });
            Error::from_offset(&settings.path, &text, offset.unwrap_or(0), message)
        };
        for (type_name, type_settings) in &settings.types {
            let type_names = || crates.iter().flat_map(|krate| krate.get_type_names());
            if type_names().all(|name| name != type_name) {
                if self.is_declared_nearby(type_name) {
                    continue;
                }
                let suggestion = suggest_name(type_name, type_names()).unwrap_or_default();
                return Err(create_error(
                    type_name,
                    format!("there is no struct or enum `{type_name}`{suggestion}"),
                ));
            }
            let names: Vec<String> =
                crates.iter().flat_map(|krate| krate.get_function_names(type_name)).collect();
            for method in type_settings.exclude.iter().filter(|method| !names.contains(method)) {
                if !self.has_inactive_method(type_name, method) {
                    let suggestion =
                        suggest_name(method, names.iter().map(String::as_str)).unwrap_or_default();
                    return Err(create_error(
                        method,
                        format!("`{type_name}` has no method `{method}`{suggestion}"),
                    ));
                }
            }
            let parameters: Vec<String> =
                crates.iter().flat_map(|krate| krate.get_parameter_keys()).collect();
            for key in type_settings.parameters.keys().filter(|key| !parameters.contains(key)) {
                let method = key.split('.').next().unwrap_or(key);
                if names.iter().any(|name| name == method)
                    || !self.has_inactive_method(type_name, method)
                {
                    let suggestion = suggest_name(key, parameters.iter().map(String::as_str));
                    let message = format!("there is no parameter `{key}`");
                    return Err(create_error(key, message + &suggestion.unwrap_or_default()));
                }
            }
        }
        for key in settings.values.keys() {
            let Some(ty) = Type::parse(key) else {
                return Err(create_error(key, format!("`{key}` is not a Rust type")));
            };
            let items = || crates.iter().flat_map(|krate| &krate.items);
            let names = || items().flat_map(|item| &item.contents.names).map(String::as_str);
            let is_builtin = matches!(ty.name(), "" | "String") || ty.int_sort().is_some();
            if !is_builtin
                && names().all(|name| name != ty.name())
                && !self.is_declared_nearby(ty.name())
            {
                let suggestion = suggest_name(ty.name(), names()).unwrap_or_default();
                return Err(create_error(
                    key,
                    format!("the code mentions no type `{key}`{suggestion}"),
                ));
            }
        }
        Ok(())
    }

    /// Returns `parameter` and `function.parameter` for each parameter of each function.
    fn get_parameter_keys(&self) -> impl Iterator<Item = String> {
        let functions = self.items.iter().flat_map(|item| match &item.kind {
            Kind::Function(function) => vec![&**function],
            _ => item.get_functions().collect(),
        });
        functions.flat_map(|function| {
            let names = function.parameters.iter().map(|(name, _)| name);
            names.flat_map(|name| [name.clone(), format!("{}.{name}", function.name)])
        })
    }

    /// Returns `true` if a file below the settings' directory declares `name`. That file may belong
    /// to a crate that this run does not compile, or be left out by `cfg`.
    fn is_declared_nearby(&self, name: &str) -> bool {
        let directory = self.target.settings.path.parent().unwrap_or(&self.target.root);
        let paths = list_files(directory)
            .into_iter()
            .filter(|path| path.extension() == Some("rs".as_ref()));
        let mut texts = paths.filter_map(|path| files::read(&path, SIZE_LIMIT).ok());
        texts.any(|text| {
            text.contains(name)
                && Positions::from_text(&text).declarations.iter().any(|it| it.name == name)
        })
    }

    /// Returns `true` if the source has this method in an `impl` block that `cfg` may have removed.
    fn has_inactive_method(&self, type_name: &str, method: &str) -> bool {
        let files =
            (0..self.files().len()).filter(|&file| self.files()[file].text.contains(method));
        files.map(|file| self.get_declarations(file)).any(|declarations| {
            let mut methods = declarations.iter().filter(|declaration| declaration.name == method);
            methods.any(|it| {
                it.parent_index.is_some_and(|index| declarations[index].name == type_name)
            })
        })
    }
}
