//! Formats SMT-LIB text. Only whitespace changes.
//!
//! A list that fits in [`MAX_WIDTH`] columns and contains no comment is printed on one line. Any
//! other list is broken according to its head: binders and commands indent their body by two
//! columns, short operators align their arguments, and lists of small elements are filled. The
//! layout depends only on the tokens, on whether each comment starts a line, and on the blank
//! lines between commands. The output preserves these, so formatting is idempotent.

use std::ops::Range;

use logic::deep;

use crate::syntax::{Commands, Error, Token, Tokens};

const MAX_WIDTH: usize = 100;
/// Deeper nesting is not indented further, which keeps the output linear in the input.
const MAX_INDENT: usize = 60;
/// The arguments of an operator with a longer name start on the next line.
const MAX_ALIGNED_HEAD_WIDTH: usize = 8;
/// A list whose elements are all at most this wide is filled, as a paragraph is.
const MAX_FILLED_ELEMENT_WIDTH: usize = 20;

/// Returns the formatted `text`, or its first syntax error. The line ending of its first line is
/// used throughout.
pub fn format_script(text: &str) -> Result<String, Error> {
    Commands::new(text).find_map(Result::err).map_or_else(|| Ok(format_unchecked(text)), Err)
}

/// As [`format_script`], for a `text` whose parentheses are known to be balanced.
pub fn format_unchecked(text: &str) -> String {
    let elements = parse_elements(text);
    let mut formatter = Formatter {
        text,
        elements: &elements,
        line_ending: crate::syntax::detect_line_ending(text),
        output: String::with_capacity(text.len()),
        column: 0,
    };
    if text.starts_with('\u{feff}') {
        formatter.output.push('\u{feff}');
    }
    for (position, index) in iter_siblings(&elements, 0..elements.len()).enumerate() {
        let element = &elements[index];
        match element.preceding_line_breaks {
            _ if position == 0 => {}
            0 if element.token == Token::Comment => formatter.write(" "),
            count => (0..count.clamp(1, 2)).for_each(|_| formatter.break_line(0)),
        }
        formatter.write_element(index, 0);
    }
    if !elements.is_empty() {
        formatter.break_line(0);
    }
    formatter.output
}

/// An atom, a comment or a list. The descendants of a list follow it in the array.
struct Element {
    token: Token,
    range: Range<usize>,
    /// The index after the last descendant.
    end_index: usize,
    /// The width on one line. It exceeds [`MAX_WIDTH`] if the element contains a line break.
    flat_width: usize,
    preceding_line_breaks: usize,
}

fn parse_elements(text: &str) -> Vec<Element> {
    let (mut elements, mut open_lists, mut previous_end) =
        (Vec::<Element>::new(), Vec::<usize>::new(), 0);
    for (token, range) in Tokens::new(text) {
        let gap = &text[std::mem::replace(&mut previous_end, range.end)..range.start];
        let mut index = elements.len();
        if token == Token::Close {
            let Some(list) = open_lists.pop() else { continue };
            (elements[list].end_index, elements[list].range.end) = (index, range.end);
            index = list;
        } else {
            let source = &text[range.clone()];
            let flat_width = match token {
                Token::Open => 2,
                _ if token == Token::Comment || source.contains(['\n', '\r']) => MAX_WIDTH + 1,
                _ => source.chars().count(),
            };
            let preceding_line_breaks = gap.matches('\n').count().max(gap.matches('\r').count());
            elements.push(Element {
                token,
                range,
                end_index: index + 1,
                flat_width,
                preceding_line_breaks,
            });
        }
        if token == Token::Open {
            open_lists.push(index);
        } else if let Some(&parent) = open_lists.last() {
            elements[parent].flat_width +=
                elements[index].flat_width + usize::from(index > parent + 1);
        }
    }
    elements
}

fn iter_siblings(
    elements: &[Element],
    indices: Range<usize>,
) -> impl Iterator<Item = usize> + Clone {
    let first = indices.clone().next();
    std::iter::successors(first, move |&index| {
        Some(elements[index].end_index).filter(|&next| next < indices.end)
    })
}

/// How a list that does not fit on one line is broken.
struct Layout {
    /// The number of elements on the first line.
    leading_count: usize,
    indent: usize,
    is_filled: bool,
}

struct Formatter<'a> {
    text: &'a str,
    elements: &'a [Element],
    line_ending: &'static str,
    output: String,
    column: usize,
}

impl<'a> Formatter<'a> {
    fn write(&mut self, text: &str) {
        self.output += text;
        self.column = match text.rsplit_once(['\n', '\r']) {
            Some((_, last_line)) => last_line.chars().count(),
            None => self.column + text.chars().count(),
        };
    }

    fn break_line(&mut self, indent: usize) {
        self.output += self.line_ending;
        self.output.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    /// Returns the source of an atom or a comment, or `""` for a list.
    fn get_source(&self, index: usize) -> &'a str {
        let element = &self.elements[index];
        match element.token {
            Token::Open => "",
            Token::Comment => self.text[element.range.clone()].trim_end(),
            _ => &self.text[element.range.clone()],
        }
    }

    fn get_head(&self, index: usize) -> &'a str {
        if self.elements[index].end_index > index + 1 { self.get_source(index + 1) } else { "" }
    }

    /// Writes the element `index`, which `closing_count` parentheses will follow on its last line.
    fn write_element(&mut self, index: usize, closing_count: usize) {
        let element = &self.elements[index];
        if element.token != Token::Open {
            return self.write(self.get_source(index));
        }
        let children = iter_siblings(self.elements, index + 1..element.end_index);
        // A long run of closing parentheses overflows whatever the layout is.
        let fits = self.column + element.flat_width + closing_count.min(10) <= MAX_WIDTH;
        let layout = match fits {
            true => Layout { leading_count: usize::MAX, indent: 0, is_filled: false },
            false => self.choose_layout(index, &Vec::from_iter(children.clone())),
        };
        let (indent, mut previous) = (layout.indent.min(MAX_INDENT), None::<usize>);
        self.write("(");
        for (position, child) in children.enumerate() {
            let Element { token, flat_width, preceding_line_breaks, end_index, .. } =
                self.elements[child];
            let closing_count = if end_index == element.end_index { closing_count + 1 } else { 0 };
            let previous_source = previous.replace(child).map_or("", |it| self.get_source(it));
            let starts_line = match token {
                _ if previous_source.starts_with(';') => true,
                Token::Comment => preceding_line_breaks > 0,
                _ if position < layout.leading_count || previous_source.starts_with(':') => false,
                _ => !layout.is_filled || self.column + 1 + flat_width + closing_count > MAX_WIDTH,
            };
            if starts_line {
                self.break_line(indent);
            } else if position > 0 || token == Token::Comment {
                self.write(" ");
            }
            deep(|| self.write_element(child, closing_count));
        }
        if previous.is_some_and(|last| self.elements[last].token == Token::Comment) {
            self.break_line(indent);
        }
        self.write(")");
    }

    fn choose_layout(&self, index: usize, children: &[usize]) -> Layout {
        let (column, head) = (self.column, self.get_head(index));
        let indented =
            |leading_count| Layout { leading_count, indent: column + 2, is_filled: false };
        let is_small = |&child: &usize| {
            let element = &self.elements[child];
            element.token == Token::Word || element.flat_width <= MAX_FILLED_ELEMENT_WIDTH
        };
        let is_filled =
            !matches!(head, "and" | "or" | "=>" | "ite") && children.iter().all(is_small);
        match head {
            // A chain of `let`s is a sequence, not a hierarchy.
            "let" if children.last().is_some_and(|&body| self.get_head(body) == "let") => {
                Layout { indent: column, ..indented(2) }
            }
            "forall" | "exists" | "lambda" | "let" | "match" | "declare-datatype"
            | "declare-datatypes" | "define-funs-rec" => indented(2),
            "define-const" | "define-sort" | "declare-rel" => indented(3),
            "define-fun" | "define-fun-rec" | "declare-fun" => indented(4),
            "assert" | "rule" | "query" => indented(1),
            "" => Layout { leading_count: 1, indent: column + 1, is_filled },
            _ if head.chars().count() > MAX_ALIGNED_HEAD_WIDTH || head.starts_with(';') => {
                Layout { is_filled, ..indented(1) }
            }
            _ => Layout { leading_count: 2, indent: column + head.chars().count() + 2, is_filled },
        }
    }
}
