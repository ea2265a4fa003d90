//! The checkout's Markdown pages: their headings, links and fenced blocks.

use std::fs;
use std::mem;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The pages at the top of the checkout and under `docs/`.
pub fn pages() -> Vec<PathBuf> {
    let folders = [checkout().to_owned(), checkout().join("docs")];
    let entries = folders.iter().flat_map(|path| fs::read_dir(path).unwrap());
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .collect()
}

#[derive(Default)]
pub struct Page {
    pub headings: Vec<String>,
    /// The targets of links and images.
    pub links: Vec<String>,
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// The last inline code before the block, such as the name of a file.
    pub label: String,
    /// What follows the opening fence, such as `rust,no_run`.
    pub language: String,
    pub text: String,
}

impl Page {
    /// A relative path starts at the checkout.
    pub fn read(path: impl AsRef<Path>) -> Self {
        let source = fs::read_to_string(checkout().join(path)).unwrap();
        let mut page = Self::default();
        let [mut text, mut label, mut language] = Default::default();
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text = String::new(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(fence))) => {
                    (text, language) = (String::new(), fence.into_string());
                }
                Event::Text(part) => text.push_str(&part),
                Event::Code(code) => {
                    text.push_str(&code);
                    label = code.into_string();
                }
                Event::End(TagEnd::Heading(_)) => page.headings.push(mem::take(&mut text)),
                Event::End(TagEnd::CodeBlock) => page.blocks.push(Block {
                    label: mem::take(&mut label),
                    language: mem::take(&mut language),
                    text: mem::take(&mut text),
                }),
                _ => {}
            }
        }
        page
    }
}
