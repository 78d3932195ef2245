//! Converts Markdown to plain text, for clients that do not render it.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

pub(super) fn strip_markdown(markdown: &str) -> String {
    let mut text = String::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Text(content) | Event::Code(content) => text += &content,
            Event::SoftBreak | Event::HardBreak => text.push('\n'),
            Event::Start(Tag::Item) => {
                text += if text.is_empty() || text.ends_with('\n') { "- " } else { "\n- " }
            }
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::Item)
                if !text.is_empty() && !text.ends_with('\n') =>
            {
                text.push('\n')
            }
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => text += "\n\n",
            Event::End(TagEnd::CodeBlock | TagEnd::List(_)) => text.push('\n'),
            _ => {}
        }
    }
    text.trim_end().to_owned()
}
