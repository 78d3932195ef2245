//! The fields, variants and layouts of structs and enums.

use std::rc::Rc;

use super::declarations::TypeDeclaration;
use super::{Instance, Program};
use crate::executor::{StructuralTrait, SymbolicExecutor};
use crate::layout::{Layout, TableLayout};
use crate::mir::{Projection, Rvalue, Statement};
use crate::types::{Collection, Head, Matcher, Substitution, Type, USIZE};
use crate::{Result, TranslationError};

/// The names and discriminants of an enum's variants.
pub(crate) type Variants = Rc<[(Rc<str>, i128)]>;

/// The names and types of the fields of a struct or of a variant.
type FieldTypes = Vec<(Rc<str>, Type)>;

/// A bound on types that grow without repeating, such as `struct A<T>(Box<A<(T, T)>>)`.
const MAX_TYPE_SIZE: usize = 400;

fn report_type(value_type: &Type) -> TranslationError {
    TranslationError::new(format!("the type `{value_type}`"))
}

impl Type {
    /// Returns whether a shared reference to this type allows writes.
    pub(crate) fn is_cell(&self) -> bool {
        matches!(
            self.std_name(),
            Some(
                "cell::Cell" | "cell::RefCell" | "sync::Mutex" | "sync::RwLock" | "atomic::Atomic"
            )
        )
    }

    pub(crate) fn is_shared_pointer(&self) -> bool {
        matches!(self.std_name(), Some("rc::Rc" | "sync::Arc"))
    }
}

impl Program {
    pub(crate) fn get_declaration(&self, value_type: &Type) -> Result<&TypeDeclaration> {
        let Head::Named(path) = &value_type.head else { return Err(report_type(value_type)) };
        self.declarations.types.get(&**path).ok_or_else(|| report_type(value_type))
    }

    /// Fails for a type of another crate, and for one that implements `Drop`.
    pub(crate) fn require_no_destructor(&self, value_type: &Type) -> Result<()> {
        self.get_declaration(value_type)?;
        let has_destructor =
            self.find_by_name("drop").iter().filter_map(|definition| definition.get_path()).any(
                |path| {
                    path.trait_type.as_ref().and_then(Type::std_name) == Some("ops::Drop")
                        && path
                            .self_type
                            .as_ref()
                            .is_some_and(|self_type| self_type.head == value_type.head)
                },
            );
        match has_destructor {
            true => Err(TranslationError::new(format!("`{value_type}`, which implements `Drop`"))),
            false => Ok(()),
        }
    }

    pub(crate) fn is_enum(&self, value_type: &Type) -> bool {
        match &value_type.head {
            Head::Std(_) => self.get_variants(value_type).is_ok(),
            _ => self.get_declaration(value_type).is_ok_and(|declaration| declaration.is_enum),
        }
    }

    /// `enum_type` may be generic.
    pub(crate) fn get_variants(&self, enum_type: &Type) -> Result<Variants> {
        if let Some(variants) = self.variants.borrow().get(enum_type) {
            return variants.clone();
        }
        let number =
            |names: &[&str], first| names.iter().map(|&name| name.into()).zip(first..).collect();
        let variants = match enum_type.std_name() {
            Some("option::Option") => Ok(number(&["None", "Some"], 0)),
            Some("result::Result") => Ok(number(&["Ok", "Err"], 0)),
            Some("ops::ControlFlow") => Ok(number(&["Continue", "Break"], 0)),
            Some("cmp::Ordering") => Ok(number(&["Less", "Equal", "Greater"], -1)),
            Some("map::Entry") if enum_type.arguments.len() > 2 => {
                Ok([("Occupied".into(), 1), ("Vacant".into(), 0)].into())
            }
            Some("map::Entry") => Ok(number(&["Occupied", "Vacant"], 0)),
            _ => self.evaluate_discriminants(enum_type),
        };
        self.variants.borrow_mut().insert(enum_type.clone(), variants.clone());
        variants
    }

    fn evaluate_discriminants(&self, enum_type: &Type) -> Result<Variants> {
        let declaration = self.get_declaration(enum_type)?;
        let (Head::Named(path), true) = (&enum_type.head, declaration.is_enum) else {
            return Err(report_type(enum_type));
        };
        let mut discriminant = -1i128;
        let variants = declaration.variants.iter().map(|variant| {
            let name = variant.name.trim_start_matches("r#");
            discriminant = discriminant.wrapping_add(1);
            if variant.has_explicit_discriminant {
                let constant_name = format!("{path}::{name}::{{constant#0}}");
                let constant = self
                    .find_by_name(name)
                    .into_iter()
                    .find(|constant| constant.name == constant_name);
                let instance = Instance::new(
                    &constant.ok_or_else(|| report_type(enum_type))?,
                    Substitution::default(),
                )?;
                discriminant = SymbolicExecutor::new(self, true).evaluate_integer(&instance)?;
            }
            Ok((name.into(), discriminant))
        });
        variants.collect()
    }

    /// Returns the fields of each variant of a tuple, a struct or an enum.
    pub(crate) fn list_fields(&self, value_type: &Type) -> Result<Vec<FieldTypes>> {
        let field = |name: &str, index: usize| (name.into(), value_type.arguments[index].clone());
        let poison_flag = || ("is_poisoned()".into(), Head::Bool.into());
        Ok(match value_type.std_name() {
            None if value_type.head == Head::Tuple => {
                vec![
                    (0..value_type.arguments.len())
                        .map(|index| field(&index.to_string(), index))
                        .collect(),
                ]
            }
            None => return self.list_declared_fields(value_type),
            Some("option::Option") => vec![Vec::new(), vec![field("0", 0)]],
            Some("result::Result") => vec![vec![field("0", 0)], vec![field("0", 1)]],
            Some("cmp::Ordering") => vec![Vec::new(); 3],
            Some("marker::PhantomData" | "num::TryFromIntError") => vec![Vec::new()],
            Some("ops::Range") => vec![vec![field("start", 0), field("end", 0)]],
            Some("cell::Cell") => vec![vec![field("get()", 0)]],
            Some("cell::RefCell") => vec![vec![field("borrow()", 0)]],
            Some("atomic::Atomic") => vec![vec![field("load(SeqCst)", 0)]],
            Some("sync::Mutex") => vec![vec![field("lock().unwrap()", 0), poison_flag()]],
            Some("sync::RwLock") => vec![vec![field("read().unwrap()", 0), poison_flag()]],
            Some(_) => return Err(report_type(value_type)),
        })
    }

    /// Reads the types of the fields from the borrows in the type's probe.
    fn list_declared_fields(&self, value_type: &Type) -> Result<Vec<FieldTypes>> {
        self.require_no_destructor(value_type)?;
        let declaration = self.get_declaration(value_type)?;
        let probe = self
            .find_added_function(&declaration.probe_name)
            .ok_or_else(|| report_type(value_type))?;
        let (body, mut matcher) = (probe.get_body()?, Matcher::default());
        matcher.match_type(&body.local_types[1], &value_type.to_reference(false));
        let find_field_type = |variant_name: &str, index: usize| {
            let mut statements = body.blocks.iter().flat_map(|block| &block.statements);
            statements.find_map(|(statement, _)| {
                let Statement::Assign(_, Rvalue::Borrow { place, .. }) = statement else {
                    return None;
                };
                let is_field = match &place.projections[..] {
                    [_, (Projection::Field(own), _)] => *own == index,
                    [_, (Projection::Variant(name), _), (Projection::Field(own), _)] => {
                        *own == index && **name == *variant_name.trim_start_matches("r#")
                    }
                    _ => false,
                };
                is_field.then(|| self.instantiate(&place.value_type, &matcher.substitution))
            })
        };
        let variants = declaration.variants.iter().map(|variant| {
            let fields = variant.fields.iter().enumerate();
            fields
                .map(|(index, field)| {
                    Some((field.name.as_str().into(), find_field_type(&variant.name, index)?))
                })
                .collect()
        });
        variants.collect::<Option<_>>().ok_or_else(|| report_type(value_type))
    }

    /// Returns the types of the values that are directly inside a value of `value_type`.
    pub(crate) fn list_parts(&self, value_type: &Type) -> Result<Vec<Type>> {
        Ok(match &value_type.head {
            Head::Never | Head::Bool | Head::Char | Head::Int(_) | Head::String | Head::Str => {
                Vec::new()
            }
            _ if let Some(target) = value_type.referent().or(value_type.pointee()) => {
                vec![target.clone()]
            }
            Head::Collection(kind) => {
                value_type.arguments[..if kind.get_family() == "map" { 2 } else { 1 }].to_vec()
            }
            _ => self
                .list_fields(value_type)?
                .into_iter()
                .flatten()
                .map(|(_, field)| field)
                .collect(),
        })
    }

    /// Returns `value_type` and the types of all values inside it, once for each occurrence.
    pub(crate) fn list_contents(&self, value_type: &Type) -> Result<Vec<Type>> {
        let (mut contents, mut index) = (vec![value_type.clone()], 0);
        while let Some(next) = contents.get(index) {
            if contents.len() > MAX_TYPE_SIZE {
                return Err(TranslationError::new(format!(
                    "the type `{value_type}`, which is recursive or too large"
                )));
            }
            contents.extend(self.list_parts(next)?);
            index += 1;
        }
        Ok(contents)
    }

    pub(crate) fn get_layout(&self, value_type: &Type) -> Result<Layout> {
        if let Some(layout) = self.layouts.borrow().get(value_type) {
            return layout.clone();
        }
        let layout = self.list_contents(value_type).and_then(|_| self.compute_layout(value_type));
        self.layouts.borrow_mut().insert(value_type.clone(), layout.clone());
        layout
    }

    fn compute_layout(&self, value_type: &Type) -> Result<Layout> {
        Ok(match &value_type.head {
            Head::Never => Layout::Never,
            Head::Bool => Layout::Bool,
            Head::Char => Layout::character(),
            Head::Int(sort) => Layout::from_sort(*sort),
            Head::String | Head::Str => Layout::Text,
            Head::Reference { .. } => {
                Layout::Reference(self.get_layout(&value_type.arguments[0])?.into())
            }
            Head::Collection(kind) => {
                Layout::Table(self.compute_table_layout(*kind, value_type)?.into())
            }
            _ if let Some(pointee) = value_type.pointee() => self.get_layout(pointee)?,
            _ => {
                let records = self.list_fields(value_type)?.into_iter().map(|fields| {
                    let fields = fields
                        .into_iter()
                        .map(|(name, field)| Ok((name, self.get_layout(&field)?)));
                    let fields: Rc<[_]> = fields.collect::<Result<_>>()?;
                    let is_uninhabited = fields.iter().any(|(_, field)| *field == Layout::Never);
                    Ok(if is_uninhabited { Layout::Never } else { Layout::Record(fields) })
                });
                let mut records = records.collect::<Result<Vec<_>>>()?;
                if !self.is_enum(value_type) {
                    records.remove(0)
                } else if records.iter().all(|record| *record == Layout::Never) {
                    Layout::Never
                } else {
                    let variants = self.get_variants(value_type)?;
                    Layout::Variants(
                        variants.iter().map(|(name, _)| name.clone()).zip(records).collect(),
                    )
                }
            }
        })
    }

    fn compute_table_layout(&self, kind: Collection, table_type: &Type) -> Result<TableLayout> {
        let first = self.get_layout(&table_type.arguments[0])?;
        if kind.get_family() == "list" {
            let length = match (kind, table_type.arguments.get(1).map(|length| &length.head)) {
                (Collection::Array, Some(Head::Constant(length))) => Some(*length as u64),
                (Collection::Array, _) => return Err(report_type(table_type)),
                _ => None,
            };
            let key = Layout::from_sort(USIZE);
            return Ok(TableLayout {
                is_list: true,
                key,
                value: first,
                length,
                summed_fields: Vec::new(),
            });
        }
        let key_type = &table_type.arguments[0];
        if first.any(&|part| matches!(part, Layout::Table(_)))
            || self.list_contents(key_type)?.iter().any(Type::is_cell)
        {
            return Err(TranslationError::new(format!("`{key_type}` as the type of a key")));
        }
        let is_ordered = matches!(kind, Collection::BTreeMap | Collection::BTreeSet);
        self.require_structural(
            key_type,
            if is_ordered { StructuralTrait::Ord } else { StructuralTrait::PartialEq },
        )?;
        let value = match kind.get_family() {
            "map" => self.get_layout(&table_type.arguments[1])?,
            _ => Layout::tuple([]),
        };
        let summed_fields =
            Vec::from_iter((self.calls_sum && matches!(value, Layout::Int(_))).then_some(0));
        Ok(TableLayout {
            is_list: false,
            key: first.without_references(),
            value,
            length: None,
            summed_fields,
        })
    }
}
