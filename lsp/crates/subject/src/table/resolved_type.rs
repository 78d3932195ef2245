//! Rust types, classified by how their values are constructed and destructured.

use std::sync::Arc;

use commute::{IntSort, Sort};

use crate::digest;

#[derive(Clone, Debug, PartialEq)]
pub enum ResolvedType {
    Bool,
    Char,
    Int(IntSort),
    Float {
        bits: u8,
    },
    String,
    Str,
    Reference {
        is_mutable: bool,
        to: Box<ResolvedType>,
    },
    /// A box, a guard or anything else that dereferences. `constructor` is the path of a pointer
    /// type that has `new` and `from`.
    Pointer {
        constructor: Option<String>,
        to: Box<ResolvedType>,
    },
    Option(Box<ResolvedType>),
    Result(Box<[ResolvedType; 2]>),
    Tuple(Vec<ResolvedType>),
    Range {
        end: Box<ResolvedType>,
        is_inclusive: bool,
    },
    Sequence {
        item: Box<ResolvedType>,
        kind: SequenceKind,
    },
    Data(Arc<Data>),
    /// A value that only the object can create.
    Handle(Arc<NamedType>),
    /// Another instance of the subject.
    Object(Arc<NamedType>),
    /// A result that is compared by its `Debug` output.
    Opaque,
    /// A result that is compared by what its readers return.
    View(Arc<View>),
    /// The text that an `Opaque` or `View` result is converted to.
    Formatted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SequenceKind {
    Vec,
    /// A `Vec` that was collected from a hash container, so that its order is irrelevant.
    UnorderedVec,
    Slice,
    Array(usize),
    /// Another collection of the standard library.
    Collection {
        type_text: String,
        is_map: bool,
        is_hashed: bool,
    },
    /// An iterator, or a value that converts into one.
    Iterator,
    /// The receiving end of a channel. Its items are the pending messages.
    Channel {
        has_try_iter: bool,
    },
}

/// A type with the traits that it implements.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedType {
    pub text: String,
    pub is_copy: bool,
    pub is_clone: bool,
    pub is_comparable: bool,
    pub is_debug: bool,
    /// For a handle without `Debug`, the readers that identify it.
    pub(crate) identity: Option<Arc<View>>,
}

/// A struct or enum with visible fields, or a type whose values come from expressions.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub ty: NamedType,
    /// For an argument, only those that can be constructed.
    pub variants: Vec<Variant>,
    pub kind: DataKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DataKind {
    Struct,
    Enum,
    /// The variants are expressions of one type.
    Constructed,
    /// The variants are expressions of different types, such as closures. Only a parameter as a
    /// whole has this kind, since the call is compiled once per variant.
    Polymorphic,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub path: String,
    pub bracket: Option<char>,
    pub fields: Vec<(String, ResolvedType)>,
    /// An expression with a placeholder per field, which replaces `path` and `bracket`.
    pub(crate) template: Option<String>,
    /// Whether `template` leaves the types of the fields to inference.
    pub(crate) is_generic: bool,
}

/// Expressions that read a variable `x`, each with its type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub(crate) readers: Vec<(String, ResolvedType)>,
    /// A further reader, which takes `x` by value.
    pub(crate) consumer: Option<(String, ResolvedType)>,
    /// Whether a reader needs `&mut x`.
    pub(crate) is_mutable: bool,
}

impl NamedType {
    /// Returns a type that has `Clone`, `PartialEq` and `Debug`.
    pub(super) fn new(text: String) -> NamedType {
        let (is_clone, is_comparable, is_debug) = (true, true, true);
        NamedType { text, is_copy: false, is_clone, is_comparable, is_debug, identity: None }
    }

    /// Returns a type of which no trait is known.
    pub(super) fn without_traits(text: String) -> NamedType {
        NamedType { is_clone: false, is_comparable: false, is_debug: false, ..NamedType::new(text) }
    }
}

impl Data {
    /// Returns whether the variants are patterns.
    pub(crate) fn is_transparent(&self) -> bool {
        matches!(self.kind, DataKind::Struct | DataKind::Enum)
    }
}

impl Variant {
    pub(super) fn from_template(template: String, fields: Vec<ResolvedType>) -> Variant {
        let fields = fields.into_iter().map(|ty| (String::new(), ty)).collect();
        let template = Some(template);
        Variant { path: String::new(), bracket: None, fields, template, is_generic: false }
    }

    /// Returns the last segment of `path`.
    pub fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }
}

impl ResolvedType {
    pub const UNIT: ResolvedType = ResolvedType::Tuple(Vec::new());

    pub(super) const fn unsigned(bits: u8) -> ResolvedType {
        ResolvedType::Int(IntSort { signed: false, bits, is_size: false })
    }

    pub(super) const USIZE: ResolvedType =
        ResolvedType::Int(IntSort { signed: false, bits: usize::BITS as u8, is_size: true });

    /// Returns `None` if `variants` is empty.
    pub(super) fn from_variants(
        ty: NamedType,
        kind: DataKind,
        variants: Vec<Variant>,
    ) -> Option<ResolvedType> {
        (!variants.is_empty()).then(|| ResolvedType::Data(Data { ty, variants, kind }.into()))
    }

    pub(crate) fn from_item(item: ResolvedType, kind: SequenceKind) -> ResolvedType {
        ResolvedType::Sequence { item: item.into(), kind }
    }

    /// Returns the types directly inside this one.
    pub(crate) fn parts(&self) -> Vec<&ResolvedType> {
        match self {
            ResolvedType::Reference { to: part, .. }
            | ResolvedType::Pointer { to: part, .. }
            | ResolvedType::Option(part)
            | ResolvedType::Range { end: part, .. }
            | ResolvedType::Sequence { item: part, .. } => vec![part],
            ResolvedType::Result(parts) => parts.iter().collect(),
            ResolvedType::Tuple(parts) => parts.iter().collect(),
            ResolvedType::Data(data) => {
                let fields = data.variants.iter().flat_map(|variant| &variant.fields);
                fields.map(|(_, ty)| ty).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Applies `change` to this type, and then to each type inside the result.
    pub(super) fn rewrite(&mut self, change: &impl Fn(&mut ResolvedType)) {
        change(self);
        match self {
            ResolvedType::Reference { to: part, .. }
            | ResolvedType::Pointer { to: part, .. }
            | ResolvedType::Option(part)
            | ResolvedType::Sequence { item: part, .. } => part.rewrite(change),
            ResolvedType::Result(parts) => parts.iter_mut().for_each(|part| part.rewrite(change)),
            ResolvedType::Tuple(parts) => parts.iter_mut().for_each(|part| part.rewrite(change)),
            ResolvedType::Data(data) => {
                let variants = Arc::make_mut(data).variants.iter_mut();
                variants.flat_map(|it| &mut it.fields).for_each(|(_, ty)| ty.rewrite(change));
            }
            _ => {}
        }
    }

    /// Returns whether `predicate` holds for this type or for one inside it.
    pub(crate) fn any(&self, predicate: &dyn Fn(&ResolvedType) -> bool) -> bool {
        predicate(self) || self.parts().into_iter().any(|part| part.any(predicate))
    }

    pub(crate) fn is_slice(&self) -> bool {
        matches!(self, ResolvedType::Sequence { kind: SequenceKind::Slice, .. })
    }

    pub(crate) fn is_unsized(&self) -> bool {
        *self == ResolvedType::Str || self.is_slice()
    }

    pub(crate) fn contains_object(&self) -> bool {
        self.any(&|ty| matches!(ty, ResolvedType::Object(_)))
    }

    pub(crate) fn contains_opaque(&self) -> bool {
        self.any(&|ty| *ty == ResolvedType::Opaque)
    }

    /// Returns whether reading a value of this type changes it, as draining a channel does.
    pub(crate) fn is_read_mutably(&self) -> bool {
        self.any(&|ty| match ty {
            ResolvedType::View(view) => view.is_mutable,
            _ => matches!(ty, ResolvedType::Sequence { kind: SequenceKind::Channel { .. }, .. }),
        })
    }

    pub(crate) fn is_copy(&self) -> bool {
        match self {
            ResolvedType::Bool
            | ResolvedType::Char
            | ResolvedType::Int(_)
            | ResolvedType::Float { .. } => true,
            ResolvedType::Data(data) => data.ty.is_copy && self.is_owned(),
            ResolvedType::Handle(handle) => handle.is_copy,
            ResolvedType::Option(_)
            | ResolvedType::Result(_)
            | ResolvedType::Tuple(_)
            | ResolvedType::Sequence { kind: SequenceKind::Array(_), .. } => {
                self.parts().into_iter().all(ResolvedType::is_copy)
            }
            _ => false,
        }
    }

    /// Returns whether the type is already in the owned form that results are converted to.
    pub(crate) fn is_owned(&self) -> bool {
        match self {
            ResolvedType::Data(data) if !data.is_transparent() => true,
            ResolvedType::Str
            | ResolvedType::Reference { .. }
            | ResolvedType::Pointer { .. }
            | ResolvedType::Opaque
            | ResolvedType::View(_)
            | ResolvedType::Sequence {
                kind:
                    SequenceKind::Slice
                    | SequenceKind::Collection { .. }
                    | SequenceKind::Iterator
                    | SequenceKind::Channel { .. },
                ..
            } => false,
            _ => self.parts().into_iter().all(ResolvedType::is_owned),
        }
    }

    /// Returns the owned form of an argument: the types that its references point to.
    pub(crate) fn referent(&self) -> ResolvedType {
        match self {
            ResolvedType::Str => ResolvedType::String,
            ResolvedType::Reference { to, .. } | ResolvedType::Pointer { to, .. } => to.referent(),
            ResolvedType::Option(some) => ResolvedType::Option(some.referent().into()),
            ResolvedType::Result(parts) => {
                ResolvedType::Result(parts.each_ref().map(ResolvedType::referent).into())
            }
            ResolvedType::Tuple(fields) => {
                ResolvedType::Tuple(fields.iter().map(ResolvedType::referent).collect())
            }
            ResolvedType::Sequence { item, kind: kind @ SequenceKind::Array(_) } => {
                ResolvedType::from_item(item.referent(), kind.clone())
            }
            ResolvedType::Sequence { item, .. } => {
                ResolvedType::from_item(item.referent(), SequenceKind::Vec)
            }
            _ => self.clone(),
        }
    }

    pub fn sort(&self) -> Sort {
        match self {
            ResolvedType::Bool => Sort::Bool,
            ResolvedType::Char => Sort::Char,
            ResolvedType::Int(int) => Sort::Int(*int),
            ResolvedType::Float { bits } => Sort::Float { bits: *bits },
            ResolvedType::String | ResolvedType::Str => Sort::Text,
            ResolvedType::Reference { to, .. } | ResolvedType::Pointer { to, .. } => to.sort(),
            ResolvedType::Option(some) => Sort::Option(some.sort().into()),
            ResolvedType::Result(parts) => Sort::Choice {
                name: "Result".into(),
                variants: parts.iter().map(|part| vec![part.sort()]).collect(),
                is_record: false,
                transparent: true,
                comparable: true,
            },
            ResolvedType::Tuple(fields) => {
                Sort::Tuple(fields.iter().map(ResolvedType::sort).collect())
            }
            ResolvedType::Range { end, .. } => Sort::Range(end.sort().into()),
            ResolvedType::Sequence { item, kind } => {
                let length =
                    if let SequenceKind::Array(length) = kind { Some(*length) } else { None };
                Sort::List { item: item.sort().into(), length }
            }
            ResolvedType::Data(data) => {
                // Values of equal sorts are compared, so the variants must mean the same in both.
                let meanings = data.variants.iter().map(|it| (&it.path, &it.template));
                let get_sorts =
                    |variant: &Variant| variant.fields.iter().map(|(_, ty)| ty.sort()).collect();
                Sort::Choice {
                    name: format!("{}#{:x}", data.ty.text, digest(&Vec::from_iter(meanings))),
                    variants: data.variants.iter().map(get_sorts).collect(),
                    is_record: data.kind == DataKind::Struct,
                    transparent: data.is_transparent() && self.is_owned(),
                    comparable: data.ty.is_comparable,
                }
            }
            ResolvedType::Handle(handle) => {
                Sort::Handle { name: handle.text.clone(), comparable: handle.is_comparable }
            }
            ResolvedType::Object(_) => Sort::Object,
            ResolvedType::Opaque | ResolvedType::View(_) | ResolvedType::Formatted => Sort::Opaque,
        }
    }
}
