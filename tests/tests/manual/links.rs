//! Relative links lead to a file, and to a heading in it.

use std::path::Path;

use crate::manual::markdown::{Page, checkout, pages};

#[test]
fn relative_links_and_anchors_resolve() {
    let (mut checked, mut broken) = (0, Vec::new());
    for path in pages() {
        let links = Page::read(&path).links;
        for link in links.iter().filter(|link| !link.contains(':')) {
            checked += 1;
            if !resolves(&path, link) {
                let page = path.strip_prefix(checkout()).unwrap();
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(checked > 0, "no link was found");
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

fn resolves(from: &Path, link: &str) -> bool {
    let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => from.to_owned(),
        _ => from.parent().unwrap().join(file),
    };
    if wanted.is_empty() {
        return target.exists();
    }
    target.is_file() && anchors(&Page::read(target)).any(|anchor| anchor == wanted)
}

/// As GitHub derives them from the headings.
fn anchors(page: &Page) -> impl Iterator<Item = String> {
    page.headings.iter().map(|heading| {
        let title = heading.to_lowercase().replace(' ', "-");
        title.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    })
}
