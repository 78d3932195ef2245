//! The types of the standard library that are neither primitives nor collections.

use super::generics::is_standard;
use super::resolved_type::{DataKind, NamedType, ResolvedType, SequenceKind, Variant};
use super::template::parse_template;
use super::type_resolver::{PartResolver, TypeResolver};
use crate::rust::prelude::ORIGIN;
use crate::rust::turbofish;
use crate::syntax::Type;

/// Small octets vary the leading bits of an address, on which prefixes depend.
const IPV4: &str = "std::net::Ipv4Addr::new($0, $1, 0, $2)";
const IPV6: &str = "std::net::Ipv6Addr::new($0, $1, 0, 0, 0, 0, 0, $2)";

impl TypeResolver<'_> {
    /// Classifies the standard structs and enums whose fields are public.
    pub(super) fn resolve_standard_data(
        &self,
        ty: &Type,
        resolve_part: PartResolver,
    ) -> Option<ResolvedType> {
        let Type::Path { path, arguments, .. } = ty else { return None };
        let is_copy_range = path.iter().any(|segment| segment == "range");
        let variants: &[(&str, &[&str])] = match (ty.name(), is_copy_range) {
            ("Range", true) => &[("", &["start", "end"])],
            ("RangeInclusive", true) => &[("", &["start", "last"])],
            ("RangeToInclusive", true) => &[("", &["last"])],
            ("RangeFrom", _) => &[("", &["start"])],
            ("RangeTo" | "RangeToInclusive", _) => &[("", &["end"])],
            ("RangeFull", _) => &[("", &[])],
            ("Wrapping" | "Saturating" | "Reverse", _) => &[("", &["0"])],
            ("Bound", _) => &[("Included", &["0"]), ("Excluded", &["0"]), ("Unbounded", &[])],
            ("Poll", _) => &[("Ready", &["0"]), ("Pending", &[])],
            ("Ordering", _) if path.iter().any(|segment| segment == "cmp") => {
                &[("Less", &[]), ("Equal", &[]), ("Greater", &[])]
            }
            _ => return None,
        };
        let part = arguments.first().map_or(Some(ResolvedType::UNIT), resolve_part)?;
        let kind = if variants.len() == 1 { DataKind::Struct } else { DataKind::Enum };
        let variants = variants.iter().map(|(name, fields)| Variant {
            path: format!("{}::{name}", path.join("::")).trim_end_matches(':').into(),
            bracket: fields.first().map(|&field| if field == "0" { '(' } else { '{' }),
            fields: fields.iter().map(|&field| (field.into(), part.clone())).collect(),
            template: None,
            is_generic: false,
        });
        let is_copy = part.is_copy() && (is_copy_range || ty.name() != "RangeFrom");
        let mut named = NamedType { is_copy, ..self.describe(ty) };
        if let ResolvedType::Data(data) = &part {
            named = NamedType { text: named.text, is_copy, ..data.ty.clone() };
        }
        ResolvedType::from_variants(named, kind, variants.collect())
    }

    /// Classifies the standard types whose values are built by function calls.
    pub(super) fn construct_standard_type(
        &self,
        ty: &Type,
        resolve_part: PartResolver,
    ) -> Option<ResolvedType> {
        const U8: ResolvedType = ResolvedType::unsigned(8);
        const U16: ResolvedType = ResolvedType::unsigned(16);
        const U64: ResolvedType = ResolvedType::unsigned(64);
        let create = |text: &str, fields: &[ResolvedType]| {
            Variant::from_template(parse_template(text), fields.to_vec())
        };
        let create_ipv4 = |text: &str| create(&text.replace("IP", IPV4), &[U8, U8, U8]);
        let create_ipv6 = |text: &str| create(&text.replace("IP", IPV6), &[U16, U16, U16]);
        let create_socket = |text: &str| create(&text.replace("IP", IPV4), &[U8, U8, U8, U16]);
        let create_time = |start: &str| {
            create(&format!("({start} + std::time::Duration::from_secs($0 as u64))"), &[U16])
        };
        let text = self.print(ty);
        let owner = turbofish(&text);
        let mut named = NamedType { is_copy: true, ..NamedType::new(text) };
        let variants = match (ty.name(), ty.arguments()) {
            _ if !is_standard(ty) => return None,
            ("Duration", _) => vec![create("std::time::Duration::from_millis($0)", &[U64])],
            ("Instant", _) => vec![create_time(ORIGIN)],
            ("SystemTime", _) => vec![create_time("std::time::UNIX_EPOCH")],
            ("Ipv4Addr", _) => vec![create_ipv4("IP")],
            ("Ipv6Addr", _) => vec![create_ipv6("IP")],
            ("IpAddr", _) => vec![
                create_ipv4("std::net::IpAddr::V4(IP)"),
                create_ipv6("std::net::IpAddr::V6(IP)"),
            ],
            ("SocketAddr", _) => vec![create_socket("std::net::SocketAddr::new(IP.into(), $3)")],
            ("SocketAddrV4", _) => vec![create_socket("std::net::SocketAddrV4::new(IP, $3)")],
            ("PhantomData", _) => vec![create("std::marker::PhantomData", &[])],
            ("Ordering", _) => vec![create("std::sync::atomic::Ordering::SeqCst", &[])],
            (name, arguments) if let Some(suffix) = name.strip_prefix("NonZero") => {
                let suffix = Type::named(&suffix.to_lowercase(), Vec::new());
                let integer = resolve_part(arguments.first().unwrap_or(&suffix))?;
                vec![create(&format!("{owner}::new($0).unwrap()"), &[integer])]
            }
            (name, arguments) => {
                named.is_copy = false;
                let get_part = || resolve_part(arguments.first()?);
                let (template, field) = match name {
                    "Path" | "PathBuf" | "OsStr" | "OsString" => {
                        let is_path = name.starts_with("Path");
                        named.text =
                            if is_path { "std::path::PathBuf" } else { "std::ffi::OsString" }
                                .into();
                        let text = ResolvedType::Str.into();
                        let field = ResolvedType::Reference { is_mutable: false, to: text };
                        (format!("{}::from($0)", named.text), field)
                    }
                    "Cow" => ("std::borrow::Cow::Owned($0)".into(), get_part()?.referent()),
                    _ => {
                        named = NamedType::without_traits(named.text);
                        match name {
                            "Ready" => ("std::future::ready($0)".into(), get_part()?),
                            "Cell" | "RefCell" | "Mutex" | "RwLock" | "Cursor" => {
                                (format!("{owner}::new($0)"), get_part()?)
                            }
                            "RandomState" | "DefaultHasher" | "BuildHasherDefault" => {
                                let variant = create(&format!("{owner}::default()"), &[]);
                                let kind = DataKind::Constructed;
                                return ResolvedType::from_variants(named, kind, vec![variant]);
                            }
                            _ => {
                                let value = resolve_part(&get_atomic_value_type(ty)?)?;
                                (format!("{owner}::new($0)"), value)
                            }
                        }
                    }
                };
                vec![create(&template, &[field])]
            }
        };
        ResolvedType::from_variants(named, DataKind::Constructed, variants)
    }
}

/// Returns `u32` for `AtomicU32`, and so on.
pub(super) fn get_atomic_value_type(ty: &Type) -> Option<Type> {
    let value = Type::named(&ty.name().strip_prefix("Atomic")?.to_lowercase(), Vec::new());
    (value.int_sort().is_some() || value.name() == "bool").then_some(value)
}

/// Returns the kind of sequence that the channel with the end `ty` delivers.
pub(super) fn get_channel_kind(ty: &Type) -> SequenceKind {
    SequenceKind::Channel { has_try_iter: is_standard(ty) }
}

/// Returns the message type, if `ty` is the end of a channel whose name ends in `suffix`.
pub(super) fn get_message_type<'t>(ty: &'t Type, suffix: &str) -> Option<&'t Type> {
    let (Type::Path { path, .. }, [message]) = (ty, ty.arguments()) else { return None };
    // A `watch` channel has no queue to drain.
    (ty.name().ends_with(suffix) && !path.iter().any(|it| it == "watch")).then_some(message)
}
