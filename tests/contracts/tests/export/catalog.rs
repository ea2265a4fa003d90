//! The catalog, as a Markdown parser reads it.

use std::fs;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::{assert_mentions, snapshot};

/// The page as it shows: cells end with `¦`, and blocks with a new line.
fn shown() -> String {
    let page = fs::read_to_string(snapshot().join("catalog.md")).unwrap();
    let mut shown = String::new();
    for event in Parser::new_ext(
        &page,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
    ) {
        match event {
            Event::Text(text) | Event::Code(text) => shown += &text,
            Event::End(TagEnd::TableCell) => shown += "¦",
            Event::End(
                TagEnd::TableRow | TagEnd::TableHead | TagEnd::Paragraph | TagEnd::Heading(_),
            ) => shown += "\n",
            Event::Start(Tag::Link { dest_url, .. }) => {
                let file = dest_url.replace("%25", "%");
                assert!(
                    snapshot().join(&file).is_file(),
                    "the link to {file} is dead"
                );
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                assert!(html.starts_with("<!-- Generated"), "{html}")
            }
            _ => {}
        }
    }
    shown
}

#[test]
fn fields_are_told_in_the_terms_of_json() {
    assert_mentions(
        shown(),
        &[
            "Topic¦sample.parcel.packed¦\nPartition key¦depot¦\nAggregate id¦parcelId¦",
            "parcelId¦string (uuid)¦yes¦Printed on the label.¦",
            "weightGrams¦integer (uint32, at least 1, at most 30000)¦yes¦",
            "note¦string or null¦yes¦",
            "tenant¦string or null¦no¦Whose parcel it is.¦",
            "inner¦array of Packed¦no¦",
            "stamps¦map of (integer (int64) or null)¦",
            "Courier.name¦string¦yes¦",
            "either¦object¦¦Handed over.¦\noutcome¦\"Delivered\"¦yes¦",
        ],
    );
}

#[test]
fn users_text_stays_text() {
    assert_mentions(
        shown(),
        &[
            "<script>alert(1)</script> | *not bold* [not a link](x) &amp;\n# Not a heading\n1. not a list\n",
            "../up¦<b>a/b|c</b>¦1¦sample.odd¦",
            "`a|b`¦string¦yes¦¦",
        ],
    );
}
