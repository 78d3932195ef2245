//! The named nodes of one command, in a flat array in source order.

use std::ops::Range;

use super::{Error, unquote};

macro_rules! kinds {
    ($($kind:ident $name:literal)*) => {
        /// The grammar's named nodes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($kind),*
        }

        impl Kind {
            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$kind),)*
                    "quoted_symbol" => Some(Self::Symbol),
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    Assert "assert" CheckSat "check_sat" CheckSatAssuming "check_sat_assuming"
    DeclareConst "declare_const" DeclareDatatype "declare_datatype" DeclareDatatypes "declare_datatypes"
    DeclareFun "declare_fun" DeclareRel "declare_rel" DeclareSort "declare_sort" DeclareVar "declare_var"
    DefineConst "define_const" DefineFun "define_fun" DefineFunRec "define_fun_rec"
    DefineFunsRec "define_funs_rec" DefineSort "define_sort" Echo "echo" Eval "eval" Exit "exit"
    GetModel "get_model"
    GetValue "get_value" OtherCommand "other_command" Pop "pop" Push "push" Query "query" Reset "reset"
    ResetAssertions "reset_assertions" Rule "rule" SetInfo "set_info" SetLogic "set_logic"
    SetOption "set_option"

    Arities "arities" Arity "arity" Constructor "constructor" Datatype "datatype" Selector "selector"
    Parameters "parameters" Signature "signature" Signatures "signatures" Sorts "sorts" Terms "terms"
    Variable "variable" Variables "variables" SortApplication "sort_application"

    Annotated "annotated" Application "application" Binding "binding" Bindings "bindings" Case "case"
    Exists "exists" Forall "forall" Indexed "indexed" Lambda "lambda" Let "let" Match "match"
    Pattern "pattern" Qualified "qualified" Attribute "attribute" List "list"

    Binary "binary" Decimal "decimal" Hexadecimal "hexadecimal" Keyword "keyword" Numeral "numeral"
    String "string" Symbol "symbol"
}

impl Kind {
    pub(super) fn by_id(language: &tree_sitter::Language) -> Vec<Option<Self>> {
        let kind = |id| {
            Self::named(language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id))?)
        };
        (0..language.node_kind_count() as u16).map(kind).collect()
    }
}

struct Entry {
    kind: Kind,
    start: u32,
    end: u32,
    /// The number of entries in the subtree, this one included.
    size: u32,
}

pub struct Tree<'a> {
    text: &'a str,
    entries: Vec<Entry>,
}

impl<'a> Tree<'a> {
    pub(super) fn copy(
        tree: &tree_sitter::Tree,
        kinds: &[Option<Kind>],
        text: &'a str,
        offset: usize,
    ) -> Self {
        let mut cursor = tree.walk();
        let mut entries = Vec::with_capacity(tree.root_node().descendant_count() * 2 / 3);
        let mut open: Vec<usize> = Vec::new();
        cursor.goto_first_child();
        loop {
            let node = cursor.node();
            if let Some(kind) = kinds[usize::from(node.kind_id())] {
                let (start, end) =
                    ((offset + node.start_byte()) as u32, (offset + node.end_byte()) as u32);
                entries.push(Entry { kind, start, end, size: 1 });
                if node.child_count() > 0 && cursor.goto_first_child() {
                    open.push(entries.len() - 1);
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else { return Self { text, entries } };
                entries[parent].size = (entries.len() - parent) as u32;
                cursor.goto_parent();
            }
        }
    }

    /// The command.
    pub fn root(&self) -> Node<'_, 'a> {
        Node { tree: self, index: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'t, 'a> {
    tree: &'t Tree<'a>,
    index: usize,
}

impl<'t, 'a> Node<'t, 'a> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index]
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn range(self) -> Range<usize> {
        self.entry().start as usize..self.entry().end as usize
    }

    pub fn text(self) -> &'a str {
        &self.tree.text[self.range()]
    }

    /// Another part of the text that this node is from.
    pub fn slice(self, range: Range<usize>) -> &'a str {
        &self.tree.text[range]
    }

    /// The text of a symbol, without its bars.
    pub fn name(self) -> &'a str {
        unquote(self.text())
    }

    pub fn children(self) -> Children<'t, 'a> {
        Children {
            tree: self.tree,
            next: self.index + 1,
            end: self.index + self.entry().size as usize,
        }
    }

    /// This node and all below it, in source order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.index + self.entry().size as usize)
            .map(move |index| Node { index, ..self })
    }

    /// The first `N` children, which the grammar must guarantee.
    pub fn parts<const N: usize>(self) -> [Self; N] {
        let mut children = self.children();
        std::array::from_fn(|_| children.next().expect("the grammar requires this child"))
    }

    pub fn first(self) -> Self {
        self.parts::<1>()[0]
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(self.range(), message)
    }
}

#[derive(Clone)]
pub struct Children<'t, 'a> {
    tree: &'t Tree<'a>,
    next: usize,
    end: usize,
}

impl<'t, 'a> Iterator for Children<'t, 'a> {
    type Item = Node<'t, 'a>;

    fn next(&mut self) -> Option<Self::Item> {
        let node = (self.next < self.end).then_some(Node { tree: self.tree, index: self.next })?;
        self.next += node.entry().size as usize;
        Some(node)
    }
}
