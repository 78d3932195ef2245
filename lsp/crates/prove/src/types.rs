//! Types and item paths as MIR prints them, with substitution and matching.
//!
//! Lifetimes are erased. A path into the standard library is reduced to `std::module::Name`, so
//! that it is the same through `core`, `alloc` and the model.

use std::rc::Rc;

use commute::IntSort;
use logic::Number;
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Type {
    pub head: Head,
    pub arguments: Rc<[Type]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head {
    Never,
    Bool,
    Char,
    Int(IntSort),
    String,
    Str,
    Tuple,
    Reference {
        is_mutable: bool,
    },
    RawPointer,
    /// An array's second argument is its length.
    Collection(Collection),
    /// A struct, enum or trait of the standard library, as `module::Name`.
    Std(Rc<str>),
    /// Any other struct, enum or trait, by its full path.
    Named(Rc<str>),
    Closure(Rc<Path>),
    /// The zero-sized type of a function item.
    Function(Rc<Path>),
    Parameter(Rc<str>),
    /// An associated type.
    Projection(Rc<Path>),
    /// A const generic argument.
    Constant(i128),
    /// A type outside the subset, with its text. It is an error only where it has to be inspected.
    Unknown(Rc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Collection {
    Vec,
    VecDeque,
    Array,
    Slice,
    HashMap,
    BTreeMap,
    HashSet,
    BTreeSet,
}

/// `<self_type as trait_type>::segments`, where both types are optional.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Path {
    pub self_type: Option<Type>,
    pub trait_type: Option<Type>,
    /// Never empty.
    pub segments: Vec<Segment>,
    /// Whether the path occurs in the model, where it cannot name an item of the user's crate.
    pub is_in_model: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Segment {
    pub name: Rc<str>,
    pub arguments: Vec<Type>,
}

pub(crate) type Substitution = FxHashMap<Rc<str>, Type>;

pub(crate) const USIZE: IntSort = IntSort { signed: false, bits: usize::BITS as u8, is_size: true };
/// Also the sort of a character's code point.
pub(crate) const U32: IntSort = IntSort { signed: false, bits: 32, is_size: false };
/// The model computes in this sort without overflow.
pub(crate) const I128: IntSort = IntSort { signed: true, bits: 128, is_size: false };

pub(crate) fn power_of_two(exponent: u8) -> Number {
    let power = |exponent: u8| Number::from(1u128 << exponent);
    &power(exponent / 2) * &power(exponent - exponent / 2)
}

/// Returns the minimum and the maximum value of `sort`.
pub(crate) fn get_range(sort: IntSort) -> (Number, Number) {
    let max = u128::MAX >> (128 - sort.bits + u8::from(sort.signed));
    (sort.min().into(), max.into())
}

impl Collection {
    /// Returns the module of the model that implements this collection.
    pub(crate) fn get_family(self) -> &'static str {
        use Collection::*;
        match self {
            Vec | VecDeque | Array | Slice => "list",
            HashMap | BTreeMap => "map",
            HashSet | BTreeSet => "set",
        }
    }
}

impl Head {
    pub(crate) fn from_primitive_name(name: &str) -> Option<Head> {
        let int = |signed, bits| Some(Head::Int(IntSort { signed, bits, is_size: false }));
        match name {
            "bool" => Some(Head::Bool),
            "char" => Some(Head::Char),
            "str" => Some(Head::Str),
            "usize" => Some(Head::Int(USIZE)),
            "isize" => Some(Head::Int(IntSort { signed: true, ..USIZE })),
            "i8" | "i16" | "i32" | "i64" | "i128" => int(true, name[1..].parse().ok()?),
            "u8" | "u16" | "u32" | "u64" | "u128" => int(false, name[1..].parse().ok()?),
            "f16" | "f32" | "f64" | "f128" => Some(Head::Unknown(name.into())),
            _ => None,
        }
    }

    /// Returns the head of the type `name` in `module` of the standard library. Types that the
    /// model implements alike get the same head.
    pub(crate) fn from_std_name(module: &str, name: &str) -> Head {
        let module = match module {
            "slice" | "vec" | "vec_deque" | "array" => "list",
            "hash_map" | "btree_map" => "map",
            "hash_set" | "btree_set" => "set",
            module => module,
        };
        let name = match (module, name) {
            (_, "String") => return Head::String,
            (_, "Vec") => return Head::Collection(Collection::Vec),
            (_, "VecDeque") => return Head::Collection(Collection::VecDeque),
            (_, "HashMap") => return Head::Collection(Collection::HashMap),
            (_, "BTreeMap") => return Head::Collection(Collection::BTreeMap),
            (_, "HashSet") => return Head::Collection(Collection::HashSet),
            (_, "BTreeSet") => return Head::Collection(Collection::BTreeSet),
            (_, "Infallible") => return Head::Never,
            ("list" | "map", "IterMut") => "Iter",
            ("map", "ValuesMut") => "Values",
            ("map" | "set", "Drain") => "IntoIter",
            ("cell", "RefMut") => "Ref",
            ("sync", "RwLockReadGuard" | "RwLockWriteGuard") => "MutexGuard",
            (_, name) => name,
        };
        Head::Std(format!("{module}::{name}").into())
    }

    pub(crate) fn apply(self, arguments: impl IntoIterator<Item = Type>) -> Type {
        Type { head: self, arguments: arguments.into_iter().collect() }
    }
}

impl From<Head> for Type {
    fn from(head: Head) -> Type {
        Type { head, arguments: Rc::default() }
    }
}

impl Type {
    pub(crate) fn unknown(text: &str) -> Type {
        Head::Unknown(text.into()).into()
    }

    pub(crate) fn to_reference(&self, is_mutable: bool) -> Type {
        Head::Reference { is_mutable }.apply([self.clone()])
    }

    pub(crate) fn referent(&self) -> Option<&Type> {
        matches!(self.head, Head::Reference { .. }).then(|| &self.arguments[0])
    }

    pub(crate) fn std_name(&self) -> Option<&str> {
        if let Head::Std(name) = &self.head { Some(name) } else { None }
    }

    pub(crate) fn int_sort(&self) -> Option<IntSort> {
        match self.head {
            Head::Int(sort) => Some(sort),
            Head::Char => Some(U32),
            _ => None,
        }
    }

    /// Returns the type behind a `Box`, an `Rc` or an `Arc`, which all have its representation.
    pub(crate) fn pointee(&self) -> Option<&Type> {
        self.arguments
            .first()
            .filter(|_| matches!(self.std_name(), Some("boxed::Box" | "rc::Rc" | "sync::Arc")))
    }

    /// Returns the type without references and smart pointers, with `String` for `str` and with
    /// `Vec` for every list. Types that compare alike have the same owned type.
    pub(crate) fn to_owned_type(&self) -> Type {
        let arguments = self.arguments.iter().map(Type::to_owned_type);
        match &self.head {
            _ if let Some(target) = self.referent().or(self.pointee()) => target.to_owned_type(),
            Head::Str => Head::String.into(),
            Head::Collection(kind) if kind.get_family() == "list" => {
                Head::Collection(Collection::Vec).apply(arguments.take(1))
            }
            head => head.clone().apply(arguments),
        }
    }

    /// Returns whether `predicate` holds for this type or for one of its arguments, recursively.
    pub(crate) fn any(&self, predicate: &impl Fn(&Type) -> bool) -> bool {
        predicate(self) || self.arguments.iter().any(|argument| argument.any(predicate))
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let arguments = Vec::from_iter(self.arguments.iter().map(Type::to_string)).join(", ");
        let name = match &self.head {
            Head::Never => "!".into(),
            Head::Bool => "bool".into(),
            Head::Char => "char".into(),
            Head::Int(sort) => {
                let width = if sort.is_size { "size".into() } else { sort.bits.to_string() };
                format!("{}{width}", if sort.signed { 'i' } else { 'u' })
            }
            Head::String => "String".into(),
            Head::Str => "str".into(),
            Head::Tuple => return write!(out, "({arguments})"),
            Head::Reference { is_mutable: true } => return write!(out, "&mut {arguments}"),
            Head::Reference { .. } => return write!(out, "&{arguments}"),
            Head::RawPointer => return write!(out, "*const {arguments}"),
            Head::Collection(Collection::Array | Collection::Slice) => {
                return write!(out, "[{}]", self.arguments[0]);
            }
            Head::Collection(kind) => format!("{kind:?}"),
            Head::Std(path) | Head::Named(path) => path.rsplit(':').next().unwrap_or(path).into(),
            Head::Closure(_) => "{closure}".into(),
            Head::Function(path) | Head::Projection(path) => path.to_string(),
            Head::Parameter(text) | Head::Unknown(text) => text.to_string(),
            Head::Constant(value) => value.to_string(),
        };
        if arguments.is_empty() {
            write!(out, "{name}")
        } else {
            write!(out, "{name}<{arguments}>")
        }
    }
}

impl std::fmt::Display for Path {
    /// Writes the last two segments, as in `HashMap::drain`.
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (&self.self_type, &self.segments[..]) {
            (Some(self_type), _) => write!(out, "{self_type}::")?,
            (None, [.., parent, _]) => write!(out, "{}::", parent.name)?,
            _ => {}
        }
        write!(out, "{}", self.name())
    }
}

impl Path {
    pub(crate) fn from_trait_method(self_type: &Type, trait_type: Type, method: &str) -> Path {
        Path {
            self_type: Some(self_type.clone()),
            trait_type: Some(trait_type),
            segments: vec![Segment { name: method.into(), arguments: Vec::new() }],
            is_in_model: false,
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.segments[self.segments.len() - 1].name
    }

    /// Returns the segments' names, joined with `::`.
    pub(crate) fn join_names(&self) -> String {
        Vec::from_iter(self.segments.iter().map(|segment| &*segment.name)).join("::")
    }

    pub(crate) fn starts_in_std(&self) -> bool {
        let has_std_root = matches!(&*self.segments[0].name, "std" | "core" | "alloc");
        self.is_in_model || has_std_root && self.segments.len() > 1
    }

    /// Returns whether both paths name the same item, whatever their type arguments.
    pub(crate) fn names_same_item(&self, other: &Path) -> bool {
        let [own_trait, other_trait] =
            [self, other].map(|path| path.trait_type.as_ref().map(|trait_type| &trait_type.head));
        let [own_names, other_names] =
            [self, other].map(|path| path.segments.iter().map(|segment| &segment.name));
        own_trait == other_trait && own_names.eq(other_names)
    }

    pub(crate) fn map_types(&self, mut map: impl FnMut(&Type) -> Type) -> Path {
        Path {
            self_type: self.self_type.as_ref().map(&mut map),
            trait_type: self.trait_type.as_ref().map(&mut map),
            segments: Vec::from_iter(self.segments.iter().map(|segment| Segment {
                name: segment.name.clone(),
                arguments: segment.arguments.iter().map(&mut map).collect(),
            })),
            is_in_model: self.is_in_model,
        }
    }
}

/// One-way unification of generic types with concrete ones.
#[derive(Default)]
pub(crate) struct Matcher {
    pub substitution: Substitution,
    /// The patterns are the model's. Then `&` matches `&mut`, `str` matches `String`, a collection
    /// matches its whole family, and a parameter named `Int…`, `List…` or `Collection…` matches
    /// only such types.
    pub is_model: bool,
    /// The number of constraints that the patterns imposed. The most specific overload wins.
    pub specificity: usize,
}

impl Matcher {
    pub(crate) fn match_type(&mut self, pattern: &Type, actual: &Type) -> bool {
        let is_match = match (&pattern.head, &actual.head) {
            (Head::Parameter(name), _) => return self.bind_parameter(name, actual),
            (Head::Projection(_), _) => return true,
            (Head::Closure(pattern), Head::Closure(actual))
            | (Head::Function(pattern), Head::Function(actual)) => self.match_path(pattern, actual),
            (Head::Reference { .. }, Head::Reference { .. })
            | (Head::Str | Head::String, Head::Str | Head::String)
                if self.is_model =>
            {
                true
            }
            (Head::Collection(pattern), Head::Collection(actual))
                if self.is_model && *pattern != Collection::Array =>
            {
                pattern.get_family() == actual.get_family()
            }
            (Head::Tuple, Head::Tuple) => pattern.arguments.len() == actual.arguments.len(),
            (pattern, actual) => pattern == actual,
        };
        self.specificity += 2;
        is_match && self.match_all(&pattern.arguments, &actual.arguments)
    }

    /// Matches the common prefix, because MIR omits trailing arguments that have their default.
    pub(crate) fn match_all(&mut self, patterns: &[Type], actual: &[Type]) -> bool {
        patterns.iter().zip(actual).all(|(pattern, actual)| self.match_type(pattern, actual))
    }

    pub(crate) fn match_path(&mut self, pattern: &Path, actual: &Path) -> bool {
        // An omitted trait argument is `Self`, as in `PartialEq` and `Add`.
        let list_qualifier_types = |path: &Path| -> Vec<Type> {
            let arguments = path.trait_type.iter().flat_map(|trait_type| &*trait_type.arguments);
            path.self_type.iter().chain(arguments).cloned().collect()
        };
        let (mut patterns, mut actuals) =
            (list_qualifier_types(pattern), list_qualifier_types(actual));
        if patterns.len() != actuals.len() {
            let (Some(own), Some(other)) = (&pattern.self_type, &actual.self_type) else {
                return false;
            };
            let length = patterns.len().max(actuals.len());
            patterns.resize(length, own.clone());
            actuals.resize(length, other.clone());
        }
        let mut segments = pattern.segments.iter().zip(&actual.segments);
        pattern.names_same_item(actual)
            && self.match_all(&patterns, &actuals)
            && segments.all(|(own, other)| self.match_all(&own.arguments, &other.arguments))
    }

    fn bind_parameter(&mut self, name: &Rc<str>, actual: &Type) -> bool {
        if self.is_model {
            let is_allowed = match &actual.head {
                head if name.starts_with("Int") => Some(matches!(head, Head::Int(_))),
                head if name.starts_with("Collection") => Some(matches!(head, Head::Collection(_))),
                head if name.starts_with("List") => {
                    Some(matches!(head, Head::Collection(kind) if kind.get_family() == "list"))
                }
                _ => None,
            };
            if is_allowed == Some(false) {
                return false;
            }
            self.specificity += usize::from(is_allowed.is_some());
        }
        let Some(bound) = self.substitution.get(name) else {
            self.substitution.insert(name.clone(), actual.clone());
            return true;
        };
        self.specificity += 1;
        bound == actual
            || Matcher { is_model: self.is_model, ..Matcher::default() }.match_type(bound, actual)
    }
}
