//! Reads sorts, and keeps the head and the arguments of each compound sort for unification.

use std::rc::Rc;

use super::environment::{Declaration, Environment};
use super::{Result, count, deep};
use crate::print::quoted;
use crate::syntax::{Commands, Kind, Node, excerpt};
use logic::{BitVectorOp, Sort, Terms};

/// `define-sort` can double a sort's text at each use.
const MAX_SORT_LENGTH: usize = 1 << 16;

#[derive(Clone, PartialEq)]
pub(super) enum Head {
    Array,
    BitVec(u32),
    /// The widths of exponent and significand.
    Float(u32, u32),
    /// Declared, or of a theory whose sorts need no taking apart.
    Named(String),
    /// Of a `par` datatype or a `define-sort`.
    Parameter(usize),
}

pub(super) struct Shape {
    pub head: Head,
    pub args: Vec<Sort>,
}

#[derive(Clone, Copy)]
pub(super) struct SortDefinition {
    pub arity: usize,
    /// What `define-sort` made it stand for.
    pub alias: Option<Sort>,
    pub is_datatype: bool,
}

/// The sorts found for the parameters of a datatype, by position.
pub(super) type Instance = Vec<Option<Sort>>;

impl Environment {
    pub(super) fn shape(&self, sort: Sort) -> Option<&Rc<Shape>> {
        self.shapes.get(&sort)
    }

    pub(super) fn make_sort(&mut self, terms: &mut Terms, head: Head, args: Vec<Sort>) -> Sort {
        let mut text = match &head {
            Head::Array => "Array".to_owned(),
            Head::BitVec(width) => format!("(_ BitVec {width})"),
            Head::Float(exponent, significand) => {
                format!("(_ FloatingPoint {exponent} {significand})")
            }
            Head::Named(name) => quoted(name).into_owned(),
            Head::Parameter(position) => format!("T!{position}"),
        };
        if !args.is_empty() {
            let args: Vec<&str> = args.iter().map(|&arg| terms.sort_text(arg)).collect();
            text = format!("({text} {})", args.join(" "));
            text.truncate(text.floor_char_boundary(MAX_SORT_LENGTH));
        }
        let sort = match (&head, &args[..]) {
            (&Head::BitVec(width @ ..=BitVectorOp::MAX_WIDTH), _) => {
                terms.create_bit_vector_sort(width)
            }
            (Head::Array, &[index_sort, element_sort]) if text.len() + 4 <= MAX_SORT_LENGTH => {
                terms.create_array_sort(index_sort, element_sort)
            }
            (Head::Named(name), _) if self.sorts.get(&name[..]).is_some_and(|s| s.is_datatype) => {
                Sort::Datatype(terms.symbol(&text))
            }
            _ => Sort::Foreign(terms.symbol(&text)),
        };
        let is_instance = !args.is_empty();
        self.shapes.entry(sort).or_insert_with(|| Rc::new(Shape { head, args }));
        if is_instance && matches!(sort, Sort::Datatype(_)) {
            self.define_datatype_instance(terms, sort);
        }
        sort
    }

    /// Learns the shape of a sort that another environment has made.
    pub(super) fn meet_sort(&mut self, terms: &mut Terms, sort: Sort) {
        if sort != Sort::Bool && !sort.is_numeric() && self.shape(sort).is_none() {
            let command = format!("(declare-const c {})", terms.sort_text(sort));
            if let Some(Ok(tree)) = Commands::new(&command).next() {
                _ = self.sort(terms, tree.root().parts::<2>()[1], &[]);
            }
        }
    }

    pub(super) fn named_sort(&mut self, terms: &mut Terms, name: &str) -> Sort {
        self.make_sort(terms, Head::Named(name.to_owned()), Vec::new())
    }

    /// The sort at `node`, in which `parameters` name sorts.
    pub(super) fn sort(
        &mut self,
        terms: &mut Terms,
        node: Node,
        parameters: &[&str],
    ) -> Result<Sort> {
        match node.text() {
            "Int" => return Ok(Sort::Int),
            "Bool" => return Ok(Sort::Bool),
            _ => {}
        }
        let sort = match node.kind() {
            Kind::Symbol => self.apply_sort(terms, node, Vec::new(), parameters)?,
            Kind::Indexed => {
                let head = match (node.first().name(), &indices(node)?[..]) {
                    ("BitVec", &[width @ (1..)]) => Head::BitVec(width),
                    ("FloatingPoint", &[exponent @ (2..), significand @ (2..)]) => {
                        Head::Float(exponent, significand)
                    }
                    _ => return Err(node.error(format!("unknown sort `{}`", excerpt(node.text())))),
                };
                self.make_sort(terms, head, Vec::new())
            }
            _ => {
                let args =
                    node.children().skip(1).map(|arg| deep(|| self.sort(terms, arg, parameters)));
                let args = args.collect::<Result<_>>()?;
                self.apply_sort(terms, node.first(), args, parameters)?
            }
        };
        if terms.sort_text(sort).len() + 4 > MAX_SORT_LENGTH {
            return Err(
                node.error(format!("this sort is over the limit of {MAX_SORT_LENGTH} bytes"))
            );
        }
        Ok(sort)
    }

    fn apply_sort(
        &mut self,
        terms: &mut Terms,
        name: Node,
        args: Vec<Sort>,
        parameters: &[&str],
    ) -> Result<Sort> {
        let named = || Head::Named(name.name().to_owned());
        let (head, arity) = if let Some(position) =
            parameters.iter().position(|p| *p == name.name())
        {
            (Head::Parameter(position), 0)
        } else if let Some(&SortDefinition { arity, alias, .. }) = self.sorts.get(name.name()) {
            if let Some(alias) = alias.filter(|_| args.len() == arity) {
                return Ok(self
                    .instantiate(terms, alias, &args.into_iter().map(Some).collect())
                    .unwrap_or(alias));
            }
            (named(), arity)
        } else {
            match (name.name(), &args[..]) {
                ("Bool", []) => return Ok(Sort::Bool),
                ("Int", []) => return Ok(Sort::Int),
                ("Real", []) => return Ok(Sort::Real),
                ("Set", &[element]) => {
                    return Ok(self.make_sort(terms, Head::Array, vec![element, Sort::Bool]));
                }
                ("Array", _) => (Head::Array, args.len().max(2)),
                ("Float16", _) => (Head::Float(5, 11), 0),
                ("Float32", _) => (Head::Float(8, 24), 0),
                ("Float64", _) => (Head::Float(11, 53), 0),
                ("Float128", _) => (Head::Float(15, 113), 0),
                ("String" | "RegLan" | "RoundingMode" | "Bool" | "Int" | "Real", _) => (named(), 0),
                ("Seq", _) => (named(), 1),
                _ => return Err(name.error(format!("unknown sort `{}`", excerpt(name.name())))),
            }
        };
        if args.len() != arity {
            let (name_text, expected) = (excerpt(name.name()), count(arity, "argument"));
            return Err(
                name.error(format!("the sort `{name_text}` takes {expected}, not {}", args.len()))
            );
        }
        Ok(self.make_sort(terms, head, args))
    }

    pub(super) fn declare_sort(&mut self, terms: &mut Terms, command: Node) -> Result<Declaration> {
        let name = command.first();
        if command.kind() == Kind::DeclareSort {
            let arity = command.children().nth(1).map_or(Ok(0), small_numeral)?;
            self.add_sort(
                name,
                SortDefinition { arity: arity as usize, alias: None, is_datatype: false },
            )?;
            let command = format!("(declare-sort {} {arity})", quoted(name.name()));
            return Ok(Declaration::Theory { command, symbols: Vec::new(), bodies: Vec::new() });
        }
        let [_, parameters, sort] = command.parts();
        let parameters: Vec<&str> = parameters.children().map(Node::name).collect();
        let alias = Some(self.sort(terms, sort, &parameters)?);
        self.add_sort(name, SortDefinition { arity: parameters.len(), alias, is_datatype: false })?;
        Ok(Declaration::Abbreviation)
    }

    /// Whether `actual` is an instance of `pattern`, given and extending `instance`.
    pub(super) fn unify(&self, pattern: Sort, actual: Sort, instance: &mut Instance) -> bool {
        let Some(shape) = self.shape(pattern) else { return pattern == actual };
        if let Head::Parameter(position) = shape.head {
            instance.resize(instance.len().max(position + 1), None);
            return *instance[position].get_or_insert(actual) == actual;
        }
        self.shape(actual).is_some_and(|other| {
            shape.head == other.head
                && shape.args.len() == other.args.len()
                && shape
                    .args
                    .iter()
                    .zip(&other.args)
                    .all(|(&p, &a)| deep(|| self.unify(p, a, instance)))
        })
    }

    /// `pattern` with its parameters replaced, unless one of them is still open.
    pub(super) fn instantiate(
        &mut self,
        terms: &mut Terms,
        pattern: Sort,
        instance: &Instance,
    ) -> Option<Sort> {
        let Some(shape) = self.shape(pattern).cloned() else { return Some(pattern) };
        match shape.head {
            Head::Parameter(position) => *instance.get(position)?,
            _ if shape.args.is_empty() => Some(pattern),
            _ => {
                let args =
                    shape.args.iter().map(|&arg| deep(|| self.instantiate(terms, arg, instance)));
                let args = args.collect::<Option<_>>()?;
                Some(self.make_sort(terms, shape.head.clone(), args))
            }
        }
    }
}

pub(super) fn small_numeral(node: Node) -> Result<u32> {
    node.text().parse().map_err(|_| node.error("expected a numeral below 2^32"))
}

/// The numerals of `(_ name 1 2)`.
pub(super) fn indices(indexed: Node) -> Result<Vec<u32>> {
    indexed.children().skip(1).map(small_numeral).collect()
}
