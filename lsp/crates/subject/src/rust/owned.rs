//! Converts a result to its owned form, which borrows nothing and can be compared: references are
//! followed, iterators collected, channels drained, and all else is formatted as text.
//!
//! The driver, preconditions and witnesses all use these expressions, so they agree on what a
//! result is.

use super::{receiver, tuple};
use crate::table::{Data, ResolvedType, SequenceKind, View};

/// How many items of an iterator are compared, since some iterators are infinite.
const MAX_ITEM_COUNT: usize = 20_000;

#[derive(Clone, Copy)]
pub(crate) struct Conversion {
    truncates_iterators: bool,
    /// The owned form must have `Debug` and `PartialEq`.
    requires_traits: bool,
    /// The owned form will be formatted, so the items of hash containers must be sorted.
    is_formatted: bool,
}

/// Returns the owned form of `value` for a formula.
pub(crate) fn expression(ty: &ResolvedType, value: &str) -> String {
    Conversion::FOR_FORMULA.convert(ty, value, false).0
}

/// Returns the place that `pointer` points to. An expression that starts with `&` is a whole borrow.
fn dereference(pointer: &str) -> String {
    match pointer.strip_prefix("&mut ").or(pointer.strip_prefix('&')) {
        Some(place) => place.into(),
        None => format!("*{pointer}"),
    }
}

impl Conversion {
    pub(crate) const FOR_FORMULA: Conversion =
        Conversion { truncates_iterators: false, requires_traits: false, is_formatted: false };
    pub(crate) const FOR_DRIVER: Conversion =
        Conversion { truncates_iterators: true, ..Conversion::FOR_FORMULA };
    pub(crate) const FOR_ASSERTION: Conversion =
        Conversion { requires_traits: true, ..Conversion::FOR_FORMULA };

    /// Returns the owned form of `value`, and its type. If `is_pointer`, `value` points to a `ty`.
    pub(crate) fn convert(
        self,
        ty: &ResolvedType,
        value: &str,
        is_pointer: bool,
    ) -> (String, ResolvedType) {
        let operand = receiver(value);
        let is_final = ty.is_owned() && !ty.any(&|part| !self.accepts(part));
        let (borrow_method, borrowed_value) = match (is_pointer, ty.is_read_mutably()) {
            (false, _) => ("", value.to_string()),
            (true, false) => (".as_ref()", format!("&{}", dereference(value))),
            (true, true) => (".as_mut()", format!("&mut {}", dereference(value))),
        };
        let clone = || (format!("{}.clone()", receiver(&dereference(value))), ty.clone());
        match ty {
            _ if is_final && !is_pointer => (value.into(), ty.clone()),
            _ if is_final && ty.is_copy() => (dereference(value), ty.clone()),
            ResolvedType::String | ResolvedType::Str | ResolvedType::Formatted => {
                (format!("{operand}.to_string()"), ty.referent())
            }
            // A returned object is compared through the reply's digest, and not through its value.
            ResolvedType::Object(named)
                if self.requires_traits && (named.is_clone || !is_pointer) =>
            {
                (format!("drop({value})"), ResolvedType::UNIT)
            }
            ResolvedType::Object(named) if named.is_clone => clone(),
            ResolvedType::Pointer { constructor: Some(path), to }
                if path.ends_with("Box") && to.contains_object() && !is_pointer =>
            {
                self.convert(to, &format!("*{value}"), false)
            }
            ResolvedType::Reference { to, .. } | ResolvedType::Pointer { to, .. } => {
                self.convert(to, &if is_pointer { dereference(value) } else { value.into() }, true)
            }
            ResolvedType::Option(some) => {
                let (adapter, some) = self.format_adapter(some, is_pointer);
                (format!("{operand}{borrow_method}{adapter}"), ResolvedType::Option(some.into()))
            }
            ResolvedType::Result(parts) => {
                let [ok, error] = parts.each_ref().map(|ty| self.format_closure(ty, is_pointer));
                let adapters: String = [("map", ok.0), ("map_err", error.0)]
                    .into_iter()
                    .filter_map(|(name, closure)| Some(format!(".{name}({})", closure?)))
                    .collect();
                let ty = ResolvedType::Result([ok.1, error.1].into());
                (format!("{operand}{borrow_method}{adapters}"), ty)
            }
            ResolvedType::Tuple(fields) => {
                let (names, values, types) = self.convert_fields(fields.iter(), is_pointer);
                let text =
                    format!("match {borrowed_value} {{ {} => {} }}", tuple(names), tuple(values));
                (text, ResolvedType::Tuple(types))
            }
            ResolvedType::Sequence { item, kind } => {
                self.convert_sequence(item, kind, value, is_pointer)
            }
            ResolvedType::Data(data) if is_final && data.ty.is_clone => clone(),
            ResolvedType::Data(data)
                if data.is_transparent() && (self.requires_traits || !ty.contains_object()) =>
            {
                (self.format_data(data, &borrowed_value, is_pointer), ResolvedType::Formatted)
            }
            ResolvedType::Range { .. } if is_final => clone(),
            ResolvedType::Handle(handle) if is_final && handle.is_clone => clone(),
            ResolvedType::Handle(handle) if let Some(view) = &handle.identity => {
                (self.format_view(view, value, is_pointer), ResolvedType::Formatted)
            }
            ResolvedType::View(view) => {
                (self.format_view(view, value, is_pointer), ResolvedType::Formatted)
            }
            _ => (format!("format!(\"{{:?}}\", {value})"), ResolvedType::Formatted),
        }
    }

    fn convert_sequence(
        self,
        item: &ResolvedType,
        kind: &SequenceKind,
        value: &str,
        is_pointer: bool,
    ) -> (String, ResolvedType) {
        let operand = receiver(value);
        let yields_references =
            is_pointer && !matches!(kind, SequenceKind::Iterator | SequenceKind::Channel { .. });
        let (adapter, owned_item) = match (item, kind) {
            (_, SequenceKind::Array(_)) if !is_pointer => {
                let (closure, item) = self.format_closure(item, false);
                let text = format!("{operand}.map({})", closure.as_deref().unwrap_or("|x| x"));
                return (text, ResolvedType::from_item(item, kind.clone()));
            }
            (_, SequenceKind::Vec | SequenceKind::Slice)
                if is_pointer && item.is_copy() && !item.any(&|part| !self.accepts(part)) =>
            {
                let ty = ResolvedType::from_item(item.clone(), SequenceKind::Vec);
                return (format!("{operand}.to_vec()"), ty);
            }
            // A map yields a pair of references, not a reference to a pair.
            (ResolvedType::Tuple(fields), SequenceKind::Collection { is_map: true, .. })
                if is_pointer =>
            {
                let (names, values, types) = self.convert_fields(fields.iter(), true);
                (format!(".map(|{}| {})", tuple(names), tuple(values)), ResolvedType::Tuple(types))
            }
            _ => self.format_adapter(item, yields_references),
        };
        let iterator = match kind {
            SequenceKind::Channel { has_try_iter: true } => format!("{operand}.try_iter()"),
            SequenceKind::Channel { .. } => format!(
                "(match {value} {{ mut x => std::iter::from_fn(move || x.try_recv().ok()) }})"
            ),
            SequenceKind::Iterator if self.truncates_iterators => {
                format!("{operand}.into_iter().take({MAX_ITEM_COUNT})")
            }
            _ if yields_references && item.is_read_mutably() => format!("{operand}.iter_mut()"),
            _ if yields_references || *kind == SequenceKind::Slice => format!("{operand}.iter()"),
            _ => format!("{operand}.into_iter()"),
        };
        let is_hashed = matches!(
            kind,
            SequenceKind::Collection { is_hashed: true, .. } | SequenceKind::UnorderedVec
        );
        if is_hashed && self.is_formatted {
            let sorted = "map(|x| format!(\"{:?}\", x)).collect::<std::collections::BTreeSet<_>>()";
            return (format!("{iterator}{adapter}.{sorted}"), ResolvedType::Formatted);
        }
        let kind = if is_hashed { SequenceKind::UnorderedVec } else { SequenceKind::Vec };
        (
            format!("{iterator}{adapter}.collect::<Vec<_>>()"),
            ResolvedType::from_item(owned_item, kind),
        )
    }

    /// Returns whether `ty` itself, apart from the types inside it, needs no conversion.
    fn accepts(self, ty: &ResolvedType) -> bool {
        !self.requires_traits
            || match ty {
                ResolvedType::Data(data) => data.ty.is_comparable && data.ty.is_debug,
                ResolvedType::Handle(handle) => handle.is_comparable && handle.is_debug,
                _ => !matches!(ty, ResolvedType::Object(_)),
            }
    }

    /// Returns a closure that converts its argument, or `None` if that needs no conversion.
    fn format_closure(self, ty: &ResolvedType, is_pointer: bool) -> (Option<String>, ResolvedType) {
        let (pattern, body, ty) = match ty {
            ResolvedType::Tuple(fields) if !ty.is_copy() => {
                let (names, values, types) = self.convert_fields(fields.iter(), is_pointer);
                (tuple(names), tuple(values), ResolvedType::Tuple(types))
            }
            _ => {
                let (body, ty) = self.convert(ty, "x", is_pointer);
                ("x".into(), body, ty)
            }
        };
        ((pattern != body).then(|| format!("|{pattern}| {body}")), ty)
    }

    /// Returns the method call that converts the items of an iterator or an `Option`.
    fn format_adapter(self, item: &ResolvedType, is_pointer: bool) -> (String, ResolvedType) {
        let is_shared =
            is_pointer || matches!(item, ResolvedType::Reference { is_mutable: false, .. });
        match self.format_closure(item, is_pointer) {
            (Some(closure), ty) if closure == "|x| *x" && is_shared => (".copied()".into(), ty),
            (Some(closure), ty) => (format!(".map({closure})"), ty),
            (None, ty) => (String::new(), ty),
        }
    }

    /// Returns a variable name for each field, the owned forms of those, and their types.
    pub(crate) fn convert_fields<'a>(
        self,
        fields: impl Iterator<Item = &'a ResolvedType>,
        is_pointer: bool,
    ) -> (Vec<String>, Vec<String>, Vec<ResolvedType>) {
        let converted = fields.enumerate().map(|(index, field)| {
            let name = format!("x{index}");
            let (value, ty) = self.convert(field, &name, is_pointer);
            (name, value, ty)
        });
        converted.collect()
    }

    fn for_formatting(self) -> Conversion {
        Conversion { requires_traits: true, is_formatted: true, ..self }
    }

    /// Returns a `String` expression with the name of the variant and its fields.
    fn format_data(self, data: &Data, scrutinee: &str, is_pointer: bool) -> String {
        let arms = data.variants.iter().map(|variant| {
            let fields = variant.fields.iter().map(|(_, ty)| ty);
            let (names, values, _) = self.for_formatting().convert_fields(fields, is_pointer);
            let format_string = format!("\"{}{}\"", variant.name(), " {:?}".repeat(values.len()));
            let arguments = [vec![format_string], values].concat().join(", ");
            format!("{} => format!({arguments})", variant.with(names))
        });
        format!("match {scrutinee} {{ {} }}", arms.collect::<Vec<_>>().join(", "))
    }

    /// Returns a `String` expression with the results of the readers of `view`.
    pub(crate) fn format_view(self, view: &View, value: &str, is_pointer: bool) -> String {
        let readers = view.readers.iter().chain(view.consumer.iter().filter(|_| !is_pointer));
        let values: Vec<String> =
            readers.map(|(text, ty)| self.for_formatting().convert(ty, text, false).0).collect();
        let format_string = format!("\"{}\"", vec!["{:?}"; values.len()].join(" "));
        let (scrutinee, pattern) = match (is_pointer, view.is_mutable) {
            _ if values.is_empty() && !is_pointer => (value.into(), "_"),
            (true, true) => (format!("&mut {}", dereference(value)), "x"),
            (true, false) => (format!("&{}", dereference(value)), "x"),
            (false, true) => (value.into(), "mut x"),
            (false, false) => (value.into(), "x"),
        };
        let arguments = [vec![format_string], values].concat().join(", ");
        format!("match {scrutinee} {{ {pattern} => format!({arguments}) }}")
    }
}
