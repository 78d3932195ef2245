//! The optional `speclens.toml`.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Files;
use crate::Error;
use crate::syntax::{self, Type};

#[derive(Clone, Debug, Default, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Cargo features to enable beside the default ones.
    pub features: Vec<String>,
    /// By the name of the type that is learned.
    pub types: BTreeMap<String, TypeSettings>,
    /// By the type of an argument, or of a part of one.
    pub values: BTreeMap<String, ValueSettings>,
    /// The file that they were read from.
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(Clone, Debug, Default, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TypeSettings {
    pub instance: Option<String>,
    /// Rust expressions that replace the constructors that were found.
    pub constructors: Vec<String>,
    /// Functions that are never called, and fields that are never written.
    pub exclude: Vec<String>,
    /// Whether the type is learned only on request by name.
    pub skip: bool,
    /// By `function.parameter`, or by `parameter` for all functions.
    pub parameters: BTreeMap<String, ValueSettings>,
    pub equality: Equality,
    /// The roles of its methods in convergence, where they are not inferred.
    pub replicas: Option<crate::table::ReplicaSettings>,
}

/// When two objects count as equal.
#[derive(Clone, Copy, Debug, Default, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Equality {
    /// No observer tells them apart.
    #[default]
    Observers,
    #[serde(rename = "==")]
    Operator,
    /// No observer tells them apart by more than this in a float.
    Tolerance(Tolerance),
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Tolerance(pub f64);

/// The values of a type or parameter. At least one of the two fields is set.
#[derive(Clone, Debug, Hash, Deserialize)]
#[serde(try_from = "ValueTable")]
pub(crate) struct ValueSettings {
    pub examples: Vec<Expression>,
    pub generator: Option<Generator>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ValueTable {
    examples: Vec<Expression>,
    generator: Option<Generator>,
}

/// One Rust expression, without comments.
#[derive(Clone, Debug, Hash, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Expression(pub String);

/// A closure whose parameters all have types.
#[derive(Clone, Debug, Hash, Deserialize)]
#[serde(try_from = "Expression")]
pub(crate) struct Generator(pub String);

impl Settings {
    /// Returns the settings of the first of `directories` that has any.
    pub(crate) fn find(directories: &[&Path], files: &Files) -> Result<Settings, Error> {
        for path in directories.iter().map(|directory| directory.join("speclens.toml")) {
            let Some(text) = files.read(&path)? else { continue };
            return match toml::from_str(&text) {
                Ok(settings) => Ok(Settings { path, ..settings }),
                Err(error) => {
                    let offset = error.span().map_or(0, |span| span.start);
                    Err(Error::from_offset(&path, &text, offset, error.message()))
                }
            };
        }
        Ok(Settings::default())
    }
}

impl Generator {
    pub(crate) fn get_parameter_types(&self) -> Option<Vec<Type>> {
        syntax::parse_closure_parameter_types(&self.0)
    }
}

impl TryFrom<f64> for Tolerance {
    type Error = String;

    fn try_from(tolerance: f64) -> Result<Tolerance, String> {
        match (0.0..1.0).contains(&tolerance) {
            true => Ok(Tolerance(tolerance)),
            false => Err(format!("`tolerance` must be at least 0 and below 1, not {tolerance}")),
        }
    }
}

impl Hash for Tolerance {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.to_bits().hash(hasher);
    }
}

impl TryFrom<ValueTable> for ValueSettings {
    type Error = &'static str;

    fn try_from(ValueTable { examples, generator }: ValueTable) -> Result<Self, Self::Error> {
        match examples.is_empty() && generator.is_none() {
            true => Err("expected a non-empty `examples` or a `generator`"),
            false => Ok(ValueSettings { examples, generator }),
        }
    }
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(text: String) -> Result<Expression, String> {
        let expression = syntax::format_expression_on_one_line(&text);
        expression.map(Expression).ok_or_else(|| format!("`{text}` is not a Rust expression"))
    }
}

impl TryFrom<Expression> for Generator {
    type Error = &'static str;

    fn try_from(expression: Expression) -> Result<Generator, Self::Error> {
        Some(Generator(expression.0))
            .filter(|generator| generator.get_parameter_types().is_some())
            .ok_or("`generator` must be a closure with typed parameters, such as `|n: u8| Key::new(n)`")
    }
}
