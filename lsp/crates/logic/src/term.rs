//! The store of hash-consed terms.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{BitVectorOp, Constructor, Number, Sort, SortTable};

/// A handle into [`Terms`]. Equal terms have equal handles, and a term's arguments precede it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Term(u32);

pub type TermMap<V> = FxHashMap<Term, V>;
pub type TermSet = FxHashSet<Term>;

impl Term {
    pub const TRUE: Term = Term(0);
    pub const FALSE: Term = Term(1);

    /// A dense index, for tables with a slot per term.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<bool> for Term {
    fn from(value: bool) -> Term {
        if value { Term::TRUE } else { Term::FALSE }
    }
}

/// Interned text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Symbol(u32);

/// The operators left once sugar is gone: `a < b` is `Not(Le(b, a))`, `a - b` is `a + -1 * b`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    True,
    False,
    /// See [`Terms::as_number`].
    Number(u32),
    /// Variables of one name are still distinct terms.
    Var(Symbol),
    Not,
    And,
    Or,
    Ite,
    /// On any sort, Booleans included.
    Eq,
    Le,
    Add,
    /// A constant factor, if there is one, comes first.
    Mul,
    /// Euclidean on integers, exact on reals.
    Div,
    Mod,
    ToReal,
    ToInt,
    /// The bound variables, then the body.
    Forall,
    Exists,
    Select,
    Store,
    /// The array whose elements all equal the argument.
    ConstArray,
    /// The index of the constructor in its datatype, and its SMT-LIB text.
    Constructor(u16, Symbol),
    /// The index of the tested constructor, and the tester's SMT-LIB text.
    Tester(u16, Symbol),
    /// The indices of the constructor and of the field, and the selector's SMT-LIB text.
    Selector(u16, u16, Symbol),
    /// See [`Terms::as_bit_vector`].
    BitVectorLiteral(u32),
    BitVector(BitVectorOp),
    /// A declared function or an operator without a built-in meaning, as its SMT-LIB text.
    Apply(Symbol),
}

#[derive(Clone, Copy)]
struct Node {
    op: Op,
    sort: Sort,
    first_arg: u32,
    arity: u32,
}

/// Owns every term. No operation on it recurses, so terms may nest without limit.
#[derive(Clone)]
pub struct Terms {
    nodes: Vec<Node>,
    args: Vec<Term>,
    table: HashTable<Term>,
    numbers: Vec<Number>,
    number_ids: FxHashMap<Number, u32>,
    texts: Vec<Arc<str>>,
    symbols: FxHashMap<Arc<str>, Symbol>,
    sorts: Arc<SortTable>,
}

impl Default for Terms {
    fn default() -> Terms {
        let constant = |op| Node { op, sort: Sort::Bool, first_arg: 0, arity: 0 };
        Terms {
            nodes: vec![constant(Op::True), constant(Op::False)],
            args: Vec::new(),
            table: HashTable::new(),
            numbers: Vec::new(),
            number_ids: FxHashMap::default(),
            texts: Vec::new(),
            symbols: FxHashMap::default(),
            sorts: Arc::default(),
        }
    }
}

impl Node {
    #[inline]
    fn key<'a>(&self, args: &'a [Term]) -> (Op, Sort, &'a [Term]) {
        (self.op, self.sort, &args[self.first_arg as usize..][..self.arity as usize])
    }
}

impl Terms {
    /// One more than the largest [`Term::index`].
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// The terms from this index on, oldest first.
    pub fn since(&self, index: usize) -> impl Iterator<Item = Term> + use<> {
        (index as u32..self.nodes.len() as u32).map(Term)
    }

    #[inline]
    pub fn op(&self, term: Term) -> Op {
        self.nodes[term.index()].op
    }

    #[inline]
    pub fn sort(&self, term: Term) -> Sort {
        self.nodes[term.index()].sort
    }

    #[inline]
    pub fn args(&self, term: Term) -> &[Term] {
        self.nodes[term.index()].key(&self.args).2
    }

    #[inline]
    pub fn is_var(&self, term: Term) -> bool {
        matches!(self.op(term), Op::Var(_))
    }

    #[inline]
    pub fn as_number(&self, term: Term) -> Option<&Number> {
        match self.op(term) {
            Op::Number(id) => Some(&self.numbers[id as usize]),
            _ => None,
        }
    }

    /// The unsigned value of a bit-vector literal.
    pub fn as_bit_vector(&self, term: Term) -> Option<&Number> {
        match self.op(term) {
            Op::BitVectorLiteral(id) => Some(&self.numbers[id as usize]),
            _ => None,
        }
    }

    /// Splits a formula into what lies under its negation, and `false` if it had one.
    #[inline]
    pub fn polarity(&self, formula: Term) -> (Term, bool) {
        match self.op(formula) {
            Op::Not => (self.args(formula)[0], false),
            _ => (formula, true),
        }
    }

    pub fn symbol(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.symbols.get(text) {
            return symbol;
        }
        let (symbol, text) = (Symbol(self.texts.len() as u32), Arc::<str>::from(text));
        self.texts.push(text.clone());
        self.symbols.insert(text, symbol);
        symbol
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        &self.texts[symbol.0 as usize]
    }

    /// The name of a variable, without `|` quotes.
    pub fn name(&self, variable: Term) -> &str {
        match self.op(variable) {
            Op::Var(name) => self.text(name),
            op => panic!("{op:?} has no name"),
        }
    }

    /// A new variable, distinct from all others whatever its name.
    pub fn variable(&mut self, name: &str, sort: Sort) -> Term {
        let name = self.symbol(name);
        self.push(Op::Var(name), sort, &[])
    }

    /// A new variable with the name and sort of `variable`.
    pub fn twin(&mut self, variable: Term) -> Term {
        debug_assert!(self.is_var(variable));
        self.push(self.op(variable), self.sort(variable), &[])
    }

    pub fn number(&mut self, value: Number, sort: Sort) -> Term {
        debug_assert!(sort == Sort::Real || sort == Sort::Int && value.is_integer());
        let id = self.intern_number(value);
        self.intern(Op::Number(id), sort, &[])
    }

    pub(crate) fn intern_number(&mut self, value: Number) -> u32 {
        *self.number_ids.entry(value).or_insert_with_key(|value| {
            self.numbers.push(value.clone());
            self.numbers.len() as u32 - 1
        })
    }

    /// The term exactly as given. The constructors named after the operators also simplify.
    pub fn intern(&mut self, op: Op, sort: Sort, args: &[Term]) -> Term {
        let key = (op, sort, args);
        let hash = FxBuildHasher.hash_one(key);
        if let Some(&known) =
            self.table.find(hash, |t| self.nodes[t.index()].key(&self.args) == key)
        {
            return known;
        }
        let term = self.push(op, sort, args);
        let rehash = |t: &Term| FxBuildHasher.hash_one(self.nodes[t.index()].key(&self.args));
        self.table.insert_unique(hash, term, rehash);
        term
    }

    fn push(&mut self, op: Op, sort: Sort, args: &[Term]) -> Term {
        let first_arg = u32::try_from(self.args.len()).expect("fewer than 2^32 arguments");
        self.args.extend_from_slice(args);
        self.nodes.push(Node { op, sort, first_arg, arity: args.len() as u32 });
        Term(self.nodes.len() as u32 - 1)
    }
}

impl Terms {
    pub fn sorts(&self) -> &Arc<SortTable> {
        &self.sorts
    }

    pub fn create_bit_vector_sort(&mut self, width: u32) -> Sort {
        if !self.sorts.bit_vector_names.contains_key(&width) {
            let name = self.symbol(&format!("(_ BitVec {width})"));
            Arc::make_mut(&mut self.sorts).bit_vector_names.insert(width, name);
        }
        Sort::BitVec(width)
    }

    pub fn create_array_sort(&mut self, index_sort: Sort, element_sort: Sort) -> Sort {
        let text =
            format!("(Array {} {})", self.sort_text(index_sort), self.sort_text(element_sort));
        let (sort, components) = (Sort::Array(self.symbol(&text)), (index_sort, element_sort));
        if self.sorts.arrays.get(&sort).is_some_and(|&known| known != components) {
            // A name in `text` was a datatype in one scope and a declared sort in another.
            return Sort::Foreign(self.symbol(&text));
        }
        Arc::make_mut(&mut self.sorts).arrays.insert(sort, components);
        sort
    }

    /// Records the constructors of the datatype `sort`. If a closed scope had defined it
    /// differently, it loses its built-in meaning, because terms of both scopes share the sort.
    pub fn define_datatype(&mut self, sort: Sort, mut constructors: Vec<Constructor>) {
        let get_signature = |c: &Constructor| (c.tester, c.fields.clone());
        if let Some(known) = self.sorts.datatypes.get(&sort)
            && !known.iter().map(get_signature).eq(constructors.iter().map(get_signature))
        {
            constructors.clear();
        }
        Arc::make_mut(&mut self.sorts).datatypes.insert(sort, constructors.into());
    }

    /// The SMT-LIB text of the operator of `term`, unless it is Boolean or arithmetic.
    pub fn format_theory_operator(&self, term: Term) -> Option<Cow<'_, str>> {
        let sort = self.sort(term);
        Some(match self.op(term) {
            Op::Select => "select".into(),
            Op::Store => "store".into(),
            Op::ConstArray => format!("(as const {})", self.sort_text(sort)).into(),
            Op::Constructor(_, name)
            | Op::Tester(_, name)
            | Op::Selector(_, _, name)
            | Op::Apply(name) => self.text(name).into(),
            Op::BitVectorLiteral(id) => self.numbers[id as usize].format_bits(sort.width()).into(),
            Op::BitVector(op) => {
                op.format_name(self.sort(self.args(term)[0]).width(), sort.width())
            }
            _ => return None,
        })
    }

    pub fn sort_text(&self, sort: Sort) -> &str {
        match sort {
            Sort::Bool => "Bool",
            Sort::Int => "Int",
            Sort::Real => "Real",
            Sort::BitVec(width) => self.text(self.sorts.bit_vector_names[&width]),
            Sort::Array(symbol) | Sort::Datatype(symbol) | Sort::Foreign(symbol) => {
                self.text(symbol)
            }
        }
    }

    /// The name of the function that `term` applies, if it is a declared one or of another theory.
    pub fn function_name(&self, term: Term) -> Option<&str> {
        match self.op(term) {
            Op::Apply(symbol) => Some(self.text(symbol).trim_matches('|')),
            _ => None,
        }
    }
}
