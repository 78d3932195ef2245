//! rustc's MIR, parsed from the text of `--emit=mir`.
//!
//! The text format is not stable, so the parser is strict: a statement that it does not recognize
//! becomes [`Statement::Unsupported`], which fails a translation only if execution reaches it.
//! Cleanup blocks are omitted, since no type in the subset has a destructor of its own. The other
//! blocks are numbered in reverse postorder.

mod body;
mod control_flow;
mod listing;
mod parser;

use std::rc::Rc;

use logic::Number;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::types::{Path, Type};
pub(crate) use listing::{Definition, get_base_name, parse_labels, parse_listing};

/// The prefix of every item that is added to the user's crate.
pub(crate) const ADDED_ITEM_PREFIX: &str = "__speclens_";

/// An index into [`Body::blocks`].
pub(crate) type BlockId = usize;

/// The names that tell a type of the crate from a type parameter or a type of the standard library.
#[derive(Default)]
pub(crate) struct TypeNames {
    pub is_model: bool,
    /// The paths of the crate's structs and enums, each with whether it has type parameters.
    pub local_types: FxHashMap<String, bool>,
    /// Names that MIR prints alike for a generic parameter and for an item at the crate's root, and
    /// const parameters that are not `usize`.
    pub ambiguous_names: FxHashSet<String>,
}

pub(crate) struct Body {
    /// The type of each local. The result comes first and the parameters follow it.
    pub local_types: Vec<Type>,
    pub parameter_names: Vec<String>,
    pub blocks: Vec<Block>,
    /// The blocks of each natural loop, by its header.
    pub loops: FxHashMap<BlockId, FxHashSet<BlockId>>,
    /// For a closure, the number of captured places.
    pub capture_count: usize,
    /// The lines that could not be parsed, and the locals that they mention.
    pub unparsed_text: String,
    pub unparsed_locals: Vec<usize>,
}

pub(crate) struct Block {
    pub statements: Vec<(Statement, Option<SourceLine>)>,
    pub terminator: Terminator,
    pub terminator_line: Option<SourceLine>,
}

/// A file name and a line, as in `lib.rs:12`.
pub(crate) type SourceLine = Rc<str>;

#[expect(clippy::large_enum_variant, reason = "most statements are assignments")]
pub(crate) enum Statement {
    Assign(Place, Rvalue),
    StorageDead(usize),
    /// With a description of the construct.
    Unsupported(String),
}

pub(crate) enum Terminator {
    Goto(BlockId),
    /// The values are the bit patterns of the operand's type.
    Switch {
        operand: Operand,
        cases: Vec<(u128, BlockId)>,
        otherwise: BlockId,
    },
    /// Panics unless `operand` equals `expected`.
    Assert {
        operand: Operand,
        expected: bool,
        target: BlockId,
    },
    Call {
        callee: Path,
        arguments: Vec<Operand>,
        destination: Place,
        target: Option<BlockId>,
    },
    Drop(Place, BlockId),
    Return,
    Unreachable,
    Unsupported(String),
}

#[derive(Clone)]
pub(crate) struct Place {
    pub local: usize,
    /// Each with the type that it is applied to.
    pub projections: Vec<(Projection, Type)>,
    pub value_type: Type,
}

#[derive(Clone)]
pub(crate) enum Projection {
    Deref,
    Field(usize),
    Variant(Rc<str>),
    /// By the value of a local.
    Index(usize),
    ConstantIndex {
        offset: u64,
        is_from_end: bool,
    },
}

pub(crate) enum Operand {
    /// A copy or a move.
    Place(Place),
    Constant(Constant, Type),
    /// A `const` item or a const parameter.
    NamedConstant(Path),
}

pub(crate) enum Constant {
    Bool(bool),
    /// Also a character.
    Int(Number),
    Text(String),
    /// A zero-sized value, or the template of a panic message.
    Unit,
}

pub(crate) enum Rvalue {
    Use(Operand),
    Borrow {
        place: Place,
        is_mutable: bool,
    },
    Binary(BinaryOperator, Operand, Operand),
    /// The result of `operator`, which is only read if it is exact, and whether it overflows.
    Checked(BinaryOperator, Operand, Operand),
    Not(Operand),
    Negate(Operand),
    /// The length of the slice behind a pointer.
    Length(Operand),
    IntCast(Operand),
    Discriminant(Place),
    /// A tuple, struct, variant or closure of the destination's type, with the name of the variant.
    Aggregate(Rc<str>, Vec<Operand>),
    Array(Vec<Operand>),
    /// An array of the destination's length.
    Repeat(Operand),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Body {
    pub(crate) fn parameter_types(&self) -> &[Type] {
        &self.local_types[1..=self.parameter_names.len()]
    }
}

impl Rvalue {
    pub(crate) fn list_operands(&self) -> Vec<&Operand> {
        match self {
            Rvalue::Use(operand)
            | Rvalue::Not(operand)
            | Rvalue::Negate(operand)
            | Rvalue::Length(operand)
            | Rvalue::IntCast(operand)
            | Rvalue::Repeat(operand) => vec![operand],
            Rvalue::Binary(_, left, right) | Rvalue::Checked(_, left, right) => vec![left, right],
            Rvalue::Aggregate(_, operands) | Rvalue::Array(operands) => operands.iter().collect(),
            Rvalue::Borrow { .. } | Rvalue::Discriminant(_) => Vec::new(),
        }
    }
}

impl Terminator {
    fn list_targets(&mut self) -> Vec<&mut BlockId> {
        match self {
            Terminator::Goto(target)
            | Terminator::Assert { target, .. }
            | Terminator::Drop(_, target) => vec![target],
            Terminator::Switch { cases, otherwise, .. } => {
                cases.iter_mut().map(|(_, target)| target).chain([otherwise]).collect()
            }
            Terminator::Call { target, .. } => target.iter_mut().collect(),
            Terminator::Return | Terminator::Unreachable | Terminator::Unsupported(_) => Vec::new(),
        }
    }
}
