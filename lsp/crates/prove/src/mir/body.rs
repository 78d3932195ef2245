//! Parses the locals, statements and terminators of one definition.
//!
//! A `Box` has the representation of its contents, so the raw pointer that MIR extracts from one
//! becomes a reference to the box. No other raw pointer is ever dereferenced.

use rustc_hash::{FxHashMap, FxHashSet};

use super::parser::Parser;
use super::{
    BinaryOperator, Block, BlockId, Body, Constant, Operand, Place, Projection, Rvalue, SourceLine,
    Statement, Terminator, TypeNames, control_flow,
};
use crate::types::{Collection, Head, Type};

const BINARY_OPERATORS: [(&str, BinaryOperator); 16] = [
    ("Add", BinaryOperator::Add),
    ("Sub", BinaryOperator::Subtract),
    ("Mul", BinaryOperator::Multiply),
    ("Div", BinaryOperator::Divide),
    ("Rem", BinaryOperator::Remainder),
    ("BitAnd", BinaryOperator::And),
    ("BitOr", BinaryOperator::Or),
    ("BitXor", BinaryOperator::Xor),
    ("Shl", BinaryOperator::ShiftLeft),
    ("Shr", BinaryOperator::ShiftRight),
    ("Eq", BinaryOperator::Equal),
    ("Ne", BinaryOperator::NotEqual),
    ("Lt", BinaryOperator::Less),
    ("Le", BinaryOperator::LessOrEqual),
    ("Gt", BinaryOperator::Greater),
    ("Ge", BinaryOperator::GreaterOrEqual),
];

struct BodyParser<'t> {
    names: &'t TypeNames,
    local_types: Vec<Type>,
    /// The locals that have a name in the source.
    variables: FxHashSet<usize>,
    /// The temporaries that alias a `Box`, and so hold a reference to it.
    box_aliases: FxHashSet<usize>,
    /// The locals of the current block that hold a borrow which no statement has used yet.
    unused_borrows: Vec<usize>,
    /// The locals whose storage became live in the current block, in that order.
    live_locals: Vec<usize>,
    unparsed_text: String,
}

/// `text` is a definition's header, followed by its lines without indentation.
pub(super) fn parse_body(text: &str, names: &TypeNames) -> Option<Body> {
    let mut lines = text.lines();
    let header = lines.next()?;
    let mut body_parser = BodyParser {
        names,
        local_types: vec![Head::Never.into()],
        variables: FxHashSet::default(),
        box_aliases: FxHashSet::default(),
        unused_borrows: Vec::new(),
        live_locals: Vec::new(),
        unparsed_text: String::new(),
    };
    let mut blocks = FxHashMap::default();
    if header.starts_with("fn ") {
        let mut parser = Parser::new(header.split_once('(')?.1, names);
        parser.parse_list(")", |parser| body_parser.parse_declaration(parser))?;
    } else if !header.ends_with('{') {
        let mut parser = Parser::new(header.split_once(": ")?.1, names);
        body_parser.local_types[0] = parser.parse_type()?;
        blocks.insert(0, body_parser.parse_block(&[&format!("_0{}", parser.rest), "return;"])?);
    }
    let mut parameter_names = vec!["arg".to_string(); body_parser.local_types.len() - 1];
    let mut capture_count = 0;
    while let Some(line) = lines.next() {
        let mut parser = Parser::new(line, names);
        if parser.eat("let mut ") || parser.eat("let ") {
            body_parser.parse_declaration(&mut parser)?;
        } else if let Some((name, place)) =
            line.strip_prefix("debug ").and_then(|line| line.split_once(" => "))
        {
            let mut parser = Parser::new(place.trim_start_matches(['(', '*']), names);
            let Some(local) = parse_local(&mut parser) else { continue };
            if parser.eat(").") || parser.eat(".") {
                capture_count = capture_count.max(parser.parse_number::<usize>()? + 1);
            } else if let Some(parameter_name) = parameter_names.get_mut(local.wrapping_sub(1)) {
                *parameter_name = name.into();
            }
            body_parser.variables.insert(local);
        } else if let Some(id) = parse_block_id(&mut parser) {
            let block_lines = Vec::from_iter(lines.by_ref().take_while(|line| *line != "}"));
            if !parser.eat(" (cleanup)") {
                blocks.insert(id, body_parser.parse_block(&block_lines)?);
            }
        }
    }
    let mut blocks = control_flow::sort_blocks(blocks)?;
    let loops = control_flow::find_loops(&mut blocks)?;
    let BodyParser { local_types, unparsed_text, .. } = body_parser;
    let words =
        unparsed_text.split(|character: char| !character.is_alphanumeric() && character != '_');
    let unparsed_locals = words.filter_map(|word| word.strip_prefix('_')?.parse().ok()).collect();
    Some(Body {
        local_types,
        parameter_names,
        blocks,
        loops,
        capture_count,
        unparsed_text,
        unparsed_locals,
    })
}

fn parse_local(parser: &mut Parser) -> Option<usize> {
    parser.expect("_")?;
    parser.parse_number()
}

fn parse_block_id(parser: &mut Parser) -> Option<BlockId> {
    parser.expect("bb")?;
    parser.parse_number()
}

/// Parses the comment `// scope 0 at src/lib.rs:1:2: 3:4`, unless it points into the standard library.
fn parse_source_line(line: &str) -> Option<SourceLine> {
    let (_, span) = line.rsplit_once("// scope ")?.1.split_once(" at ")?;
    let (file_and_line, _) = span.rsplit_once(": ")?.0.rsplit_once(':')?;
    (!span.contains("/library/"))
        .then(|| file_and_line.rsplit(['/', '\\']).next().map(Into::into))?
}

/// Names the construct in a `line` that could not be parsed.
fn describe_line(line: &str) -> String {
    let code = line.split("; //").next().unwrap_or(line);
    let descriptions = [
        ("{alloc", "statics"),
        ("/*tls*/", "thread-local statics"),
        ("f32", "floating-point numbers"),
        ("f64", "floating-point numbers"),
        ("{coroutine", "`async` code"),
        ("dyn ", "trait objects"),
        ("FnPointer", "function pointers"),
        (" = move _", "function pointers"),
        (" = copy _", "function pointers"),
        ("*const ", "raw pointers"),
        ("*mut ", "raw pointers"),
    ];
    let is_indirect_call = code.contains(") -> ");
    let known = descriptions.iter().find(|(pattern, _)| {
        code.contains(pattern) && (is_indirect_call || !pattern.starts_with(' '))
    });
    match known {
        Some((_, description)) => description.to_string(),
        None => format!(
            "the MIR statement `{}`",
            code[..code.floor_char_boundary(60)].replace('`', "'")
        ),
    }
}

impl BodyParser<'_> {
    fn parse_declaration(&mut self, parser: &mut Parser) -> Option<()> {
        let local = parse_local(parser)?;
        parser.expect(": ")?;
        self.local_types.resize(self.local_types.len().max(local + 1), Head::Never.into());
        self.local_types[local] = parser.parse_type()?;
        Some(())
    }

    fn parse_block(&mut self, lines: &[&str]) -> Option<Block> {
        let (last_line, lines) = lines.split_last()?;
        let mut statements = Vec::new();
        self.unused_borrows.clear();
        self.live_locals.clear();
        for line in lines {
            if let Some(local) = line.strip_prefix("StorageLive(") {
                self.live_locals.extend(parse_local(&mut Parser::new(local, self.names)));
            }
            let ignored =
                ["StorageLive(", "nop;", "ConstEvalCounter;", "PlaceMention(", "Coverage::"];
            if ignored.iter().any(|prefix| line.starts_with(prefix)) {
                continue;
            }
            let mut parser = Parser::new(line, self.names);
            statements.push(match self.parse_statement(&mut parser).filter(|_| parser.eat(";")) {
                Some(statement @ Statement::StorageDead(_)) => (statement, None),
                Some(statement) => (statement, parse_source_line(line)),
                None => (
                    Statement::Unsupported(self.record_unparsed_line(line)),
                    parse_source_line(line),
                ),
            });
        }
        let terminator = self
            .parse_terminator(&mut Parser::new(last_line, self.names))
            .unwrap_or_else(|| Terminator::Unsupported(self.record_unparsed_line(last_line)));
        Some(Block { statements, terminator, terminator_line: parse_source_line(last_line) })
    }

    fn record_unparsed_line(&mut self, line: &str) -> String {
        self.unparsed_text.extend([line, "\n"]);
        describe_line(line)
    }

    fn parse_statement(&mut self, parser: &mut Parser) -> Option<Statement> {
        if parser.eat("StorageDead(") {
            let local = parse_local(parser)?;
            self.unused_borrows.retain(|&borrow| borrow != local);
            return parser.expect(")").map(|()| Statement::StorageDead(local));
        }
        let destination = self.parse_place(parser)?;
        parser.expect(" = ")?;
        let rvalue = self.parse_rvalue(parser, &destination)?;
        if matches!(rvalue, Rvalue::Borrow { .. })
            && destination.projections.is_empty()
            && destination.value_type.referent().is_some()
            && !self.variables.contains(&destination.local)
        {
            self.unused_borrows.push(destination.local);
        }
        Some(Statement::Assign(destination, rvalue))
    }

    fn parse_terminator(&mut self, parser: &mut Parser) -> Option<Terminator> {
        Some(if parser.eat("return;") {
            Terminator::Return
        } else if parser.eat("unreachable;") {
            Terminator::Unreachable
        } else if parser.eat("goto -> ") {
            Terminator::Goto(parse_block_id(parser)?)
        } else if parser.eat("drop(") {
            let place = self.parse_place(parser)?;
            parser.expect(") -> [return: ")?;
            Terminator::Drop(place, parse_block_id(parser)?)
        } else if parser.eat("switchInt(") {
            let operand = self.parse_operand(parser)?;
            parser.expect(") -> [")?;
            let cases = parser.parse_list("otherwise: ", |parser| {
                let value = parser.parse_number()?;
                parser.expect(": ")?;
                Some((value, parse_block_id(parser)?))
            })?;
            Terminator::Switch { operand, cases, otherwise: parse_block_id(parser)? }
        } else if parser.eat("assert(") {
            let expected = !parser.eat("!");
            let operand = self.parse_operand(parser)?;
            parser.rest = parser.rest.rsplit_once(") -> [success: ")?.1;
            Terminator::Assert { operand, expected, target: parse_block_id(parser)? }
        } else {
            let destination = self.parse_place(parser)?;
            parser.expect(" = ")?;
            let callee = parser.parse_path()?;
            parser.expect("(")?;
            let arguments = parser.parse_list(")", |parser| self.parse_operand(parser))?;
            parser.expect(" -> ")?;
            // A diverging call has only an unwind target.
            let target = if parser.eat("[return: ") { Some(parse_block_id(parser)?) } else { None };
            Terminator::Call { callee, arguments, destination, target }
        })
    }

    fn get_local_place(&self, local: usize) -> Option<Place> {
        let value_type = self.local_types.get(local)?.clone();
        Some(Place { local, projections: Vec::new(), value_type })
    }

    fn parse_place(&mut self, parser: &mut Parser) -> Option<Place> {
        let project = |mut place: Place, projection: Projection, value_type: Type| {
            let base_type = std::mem::replace(&mut place.value_type, value_type);
            let is_transparent = base_type.std_name().is_some_and(|name| name.starts_with("mem::"));
            if !is_transparent {
                place.projections.push((projection, base_type));
            }
            place
        };
        let mut place = if parser.eat("(*") {
            let pointer = self.parse_place(parser)?;
            let referent = pointer.value_type.arguments.first()?.clone();
            parser.expect(")")?;
            project(pointer, Projection::Deref, referent)
        } else if parser.eat("(") {
            let base = self.parse_place(parser)?;
            let (projection, value_type) = if parser.eat(" as ") {
                (Projection::Variant(parser.parse_identifier()?.into()), base.value_type.clone())
            } else {
                parser.expect(".")?;
                let index = parser.parse_number()?;
                parser.expect(": ")?;
                (Projection::Field(index), parser.parse_type()?)
            };
            parser.expect(")")?;
            project(base, projection, value_type)
        } else {
            let local = parse_local(parser)?;
            self.unused_borrows.retain(|&borrow| borrow != local);
            self.get_local_place(local)?
        };
        while parser.eat("[") {
            let projection = if parser.eat("_") {
                Projection::Index(parser.parse_number()?)
            } else {
                let (is_from_end, offset) = (parser.eat("-"), parser.parse_number()?);
                parser.expect(" of ")?;
                parser.parse_number::<u64>()?;
                Projection::ConstantIndex { offset, is_from_end }
            };
            parser.expect("]")?;
            let item_type = place.value_type.arguments.first()?.clone();
            place = project(place, projection, item_type);
        }
        Some(place)
    }

    fn parse_operand(&mut self, parser: &mut Parser) -> Option<Operand> {
        if parser.eat("copy ") || parser.eat("move ") {
            return self.parse_place(parser).map(Operand::Place);
        } else if !parser.eat("const ") {
            let function_type = Head::Function(parser.parse_path()?.into()).into();
            return Some(Operand::Constant(Constant::Unit, function_type));
        }
        let (constant, value_type) = if parser.eat("()") {
            (Constant::Unit, Head::Tuple.into())
        } else if parser.eat("\"") {
            (Constant::Text(parser.parse_quoted('"')?), Type::from(Head::Str).to_reference(false))
        } else if parser.eat("b\"") {
            parser.parse_quoted('"')?;
            (Constant::Unit, Type::unknown("a byte string"))
        } else if parser.eat("'") {
            let character: char = parser.parse_quoted('\'')?.parse().ok()?;
            (Constant::Int(u32::from(character).into()), Head::Char.into())
        } else if parser.rest.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            let value = match parser.rest.starts_with('-') {
                true => parser.parse_number::<i128>()?.into(),
                false => parser.parse_number::<u128>()?.into(),
            };
            parser.expect("_")?;
            (Constant::Int(value), Head::from_primitive_name(parser.parse_identifier()?)?.into())
        } else {
            let path = parser.parse_path()?;
            match path.name() {
                name @ ("true" | "false") => (Constant::Bool(name == "true"), Head::Bool.into()),
                _ => return Some(Operand::NamedConstant(path)),
            }
        };
        Some(Operand::Constant(constant, value_type))
    }

    fn parse_rvalue(&mut self, parser: &mut Parser, destination: &Place) -> Option<Rvalue> {
        let destination_type = &destination.value_type;
        if parser.eat("&") {
            // A raw borrow is taken to read the length of a slice, and by the field probes.
            let is_mutable = parser.eat("mut ") || parser.eat("raw mut ");
            _ = parser.eat("raw const (fake) ") || parser.eat("raw const ");
            return Some(Rvalue::Borrow { place: self.parse_place(parser)?, is_mutable });
        } else if parser.eat("(") {
            let fields = parser.parse_list(")", |parser| self.parse_operand(parser))?;
            return Some(Rvalue::Aggregate("".into(), fields));
        } else if parser.eat("[") {
            let start = *parser;
            if let Some(item) = self.parse_operand(parser).filter(|_| parser.eat("; ")) {
                parser.parse_type()?;
                return parser.expect("]").map(|()| Rvalue::Repeat(item));
            }
            *parser = start;
            return parser.parse_list("]", |parser| self.parse_operand(parser)).map(Rvalue::Array);
        } else if parser.rest.starts_with("{closure@") {
            parser.parse_type()?;
            let mut captures = self.parse_fields(parser)?;
            // rustc prints one capture per variable, and omits the last ones if a closure captures
            // several fields of a variable. The executor compares the count with the closure's.
            let temporaries =
                self.live_locals.iter().skip_while(|&&local| local != destination.local);
            let temporaries =
                Vec::from_iter(temporaries.copied().filter(|_| destination.projections.is_empty()));
            let omitted = Vec::from_iter(
                self.unused_borrows.extract_if(.., |local| temporaries.contains(local)),
            );
            for local in omitted {
                captures.push(Operand::Place(self.get_local_place(local)?));
            }
            return Some(Rvalue::Aggregate("".into(), captures));
        }
        let is_alias = parser.eat("no_retag ");
        if ["copy ", "move ", "const "].iter().any(|keyword| parser.rest.starts_with(keyword)) {
            return match self.parse_operand(parser)? {
                operand if parser.eat(" as ") => self.parse_cast(parser, operand),
                Operand::Place(place)
                    if is_alias && place.value_type.std_name() == Some("boxed::Box") =>
                {
                    self.box_aliases.insert(destination.local);
                    Some(Rvalue::Borrow { place, is_mutable: true })
                }
                operand => Some(Rvalue::Use(operand)),
            };
        }
        let path = parser.parse_path()?;
        match destination_type.head {
            Head::Named(_) | Head::Std(_) if path.join_names() != "Cmp" => {
                return Some(Rvalue::Aggregate(path.name().into(), self.parse_fields(parser)?));
            }
            Head::Function(_) => return Some(Rvalue::Aggregate("".into(), Vec::new())),
            _ => parser.expect("(")?,
        }
        if path.name() == "discriminant" {
            let place = self.parse_place(parser)?;
            return parser.expect(")").map(|()| Rvalue::Discriminant(place));
        }
        let mut operands = parser.parse_list(")", |parser| self.parse_operand(parser))?.into_iter();
        Some(match (path.name(), operands.next()?, operands.next()) {
            ("Not", operand, None) => Rvalue::Not(operand),
            ("Neg", operand, None) => Rvalue::Negate(operand),
            ("PtrMetadata", operand, None) => Rvalue::Length(operand),
            (name, left, right) => {
                let checked_name = name.strip_suffix("WithOverflow");
                let (_, operator) = BINARY_OPERATORS
                    .iter()
                    .find(|(own, _)| *own == checked_name.unwrap_or(name))?;
                let build = if checked_name.is_some() { Rvalue::Checked } else { Rvalue::Binary };
                build(*operator, left, right?)
            }
        })
    }

    /// Parses `(a, b)`, ` { x: a, y: b }` or nothing.
    fn parse_fields(&mut self, parser: &mut Parser) -> Option<Vec<Operand>> {
        if parser.eat("(") {
            parser.parse_list(")", |parser| self.parse_operand(parser))
        } else if parser.eat(" { ") {
            parser.parse_list(" }", |parser| {
                parser.parse_identifier()?;
                parser.expect(": ")?;
                self.parse_operand(parser)
            })
        } else {
            Some(Vec::new())
        }
    }

    fn parse_cast(&mut self, parser: &mut Parser, operand: Operand) -> Option<Rvalue> {
        let target_type = parser.parse_type()?;
        if parser.eat(" (IntToInt)") {
            return Some(Rvalue::IntCast(operand));
        } else if parser.eat(" (Subtype)") {
            return Some(Rvalue::Use(operand));
        } else if parser.eat(" (PointerCoercion(Unsize, ") {
            parser.parse_identifier()?;
            parser.expect("))")?;
            let is_slice =
                target_type.arguments.first()?.head == Head::Collection(Collection::Slice);
            return is_slice.then_some(Rvalue::Use(operand));
        }
        parser.expect(" (BoxDerefTransmute)")?;
        let Operand::Place(mut place) = operand else { return None };
        place.value_type = place.projections.pop()?.1;
        Some(match self.box_aliases.contains(&place.local) {
            true => Rvalue::Use(Operand::Place(place)),
            false => Rvalue::Borrow { place, is_mutable: true },
        })
    }
}
