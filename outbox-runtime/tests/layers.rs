//! Imports within this crate go one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the bottom up. A module imports only from lower layers, and from within itself.
const LAYERS: &[&[&str]] = &[
    &["backoff", "error", "handling", "time"],
    &["db", "signal", "task", "wire"],
    &["kafka"],
    &["relay"],
    &["admin"],
    &["existing", "inbox"],
    &["outbox"],
    &["testing"],
];

/// The source of each file, by its path below `src`.
type Sources = BTreeMap<String, String>;
type ItemPath = Vec<String>;

fn read_sources(root: &Path, folder: &Path, sources: &mut Sources) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            read_sources(root, &path, sources);
        } else {
            let name = path.strip_prefix(root).unwrap().to_str().unwrap();
            sources.insert(name.to_owned(), fs::read_to_string(&path).unwrap());
        }
    }
}

fn module_of(file: &str) -> ItemPath {
    let parts = file.trim_end_matches(".rs").split('/');
    parts
        .filter(|part| !["mod", "lib"].contains(part))
        .map(String::from)
        .collect()
}

#[derive(Default)]
struct Mentions {
    /// Whatever starts with `crate`, `super` or `self`, in a `use` or anywhere else.
    paths: Vec<ItemPath>,
    words: BTreeSet<String>,
}

impl Mentions {
    fn collect(&mut self, stream: TokenStream, module: &[String]) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let is = |at: usize, word: &str| matches!(tokens.get(at), Some(TokenTree::Ident(ident)) if ident == word);
        for (at, token) in tokens.iter().enumerate() {
            match token {
                // In a macro, the name has a `$` before it.
                TokenTree::Group(group)
                    if at > 1 && (is(at - 2, "mod") || at > 2 && is(at - 3, "mod")) =>
                {
                    self.collect(
                        group.stream(),
                        &[module, &[tokens[at - 1].to_string()]].concat(),
                    );
                }
                TokenTree::Group(group) => self.collect(group.stream(), module),
                TokenTree::Ident(word) => {
                    let starts = ["crate", "super", "self"].iter().any(|start| word == start);
                    let inside = at > 2 && is(at - 3, "super") && is_separator(&tokens[at - 2..]);
                    if starts && !inside && is_separator(&tokens[at + 1..]) {
                        self.follow(&tokens[at..], module.to_vec());
                    }
                    self.words.insert(word.to_string());
                }
                _ => {}
            }
        }
    }

    fn follow(&mut self, tokens: &[TokenTree], mut path: ItemPath) {
        match tokens.first() {
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                let inner: Vec<TokenTree> = group.stream().into_iter().collect();
                let branches = inner.split(|token| token.to_string() == ",");
                for branch in branches.filter(|branch| !branch.is_empty()) {
                    self.follow(branch, path.clone());
                }
                return;
            }
            Some(TokenTree::Ident(word)) => match &*word.to_string() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.to_owned()),
            },
            _ => return self.paths.push(path),
        }
        match is_separator(&tokens[1..]) {
            true => self.follow(&tokens[3..], path),
            false => self.paths.push(path),
        }
    }
}

fn is_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(one), TokenTree::Punct(two), ..] if one.as_char() == ':' && two.as_char() == ':')
}

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// The crates that a top-level module may not name.
fn forbidden(module: &str) -> &'static [&'static str] {
    match module {
        "kafka" => &["sqlx"],
        "wire" => &["rdkafka", "sqlx", "tokio"],
        _ => &["rdkafka"],
    }
}

fn violations(sources: &Sources) -> Vec<String> {
    let files: BTreeMap<ItemPath, &str> = sources
        .keys()
        .map(|file| (module_of(file), &**file))
        .collect();
    let mut found = Vec::new();
    // Between the files and folders that lie side by side in one folder.
    let mut edges = BTreeSet::new();
    for (file, source) in sources {
        let module = module_of(file);
        let mut mentions = Mentions::default();
        mentions.collect(source.parse().unwrap(), &module);
        let Some(top) = module.first() else { continue };
        let mut report = |problem: String| found.push(format!("{file} {problem}"));
        if layer(top).is_none() {
            report("is in no layer".to_owned());
        }
        if source.contains("#[path") {
            report("includes a file by its path".to_owned());
        }
        for name in forbidden(top)
            .iter()
            .filter(|name| mentions.words.contains(**name))
        {
            report(format!("names {name}"));
        }
        let defines = [
            "const", "enum", "fn", "impl", "static", "struct", "trait", "type",
        ];
        if file.ends_with("mod.rs") && defines.iter().any(|word| mentions.words.contains(*word)) {
            report("does more than declare and re-export".to_owned());
        }
        for path in &mentions.paths {
            let mut lengths = (0..=path.len()).rev();
            let (target, target_file) = lengths
                .find_map(|length| files.get_key_value(&path[..length]))
                .unwrap();
            let shared = module
                .iter()
                .zip(target)
                .take_while(|(a, b)| a == b)
                .count();
            if *target == module {
                continue;
            } else if target.is_empty() || target_file.ends_with("mod.rs") {
                report(format!("imports {} through {target_file}", path.join("::")));
            } else if shared == 0 && layer(&target[0]) >= layer(top) {
                report(format!("imports {target_file}, which is in no lower layer"));
            } else if shared < module.len() && shared < target.len() {
                edges.insert((module[..=shared].join("/"), target[..=shared].join("/")));
            }
        }
    }
    // What imports nothing, or is imported by nothing, lies on no cycle.
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| {
            before.iter().any(|edge| edge.0 == *to) && before.iter().any(|edge| edge.1 == *from)
        });
        if edges.len() == before.len() {
            break;
        }
    }
    found.extend(
        edges
            .iter()
            .map(|(from, to)| format!("{from} imports {to}, in a cycle")),
    );
    found
}

#[test]
fn imports_go_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Sources::new();
    read_sources(&root, &root, &mut sources);
    assert!(sources.contains_key("db/migrate.rs"));
    assert_eq!(violations(&sources), [""; 0]);
}

#[test]
fn each_kind_of_violation_is_found() {
    let cases = [
        ("db/a.rs", "use crate::relay::term::Term;", "no lower layer"),
        (
            "db/a.rs",
            "use crate::{error::Error, relay::{term}};",
            "no lower layer",
        ),
        (
            "db/a.rs",
            "fn f() { m!(super::super::relay::term::f()) }",
            "no lower layer",
        ),
        (
            "wire/a.rs",
            "use crate::relay::term::Term;",
            "no lower layer",
        ),
        ("relay/a.rs", "use crate::Error;", "through lib.rs"),
        ("relay/a.rs", "use super::Term;", "through relay/mod.rs"),
        (
            "relay/state/a.rs",
            "use crate::relay::term::Term;",
            "in a cycle",
        ),
        ("relay/a.rs", "use rdkafka::Message;", "names rdkafka"),
        ("wire/a.rs", "struct A(sqlx::Error);", "names sqlx"),
        ("db/mod.rs", "pub trait Database {}", "more than declare"),
        ("db/mod.rs", "#[path = \"b.rs\"] mod a;", "by its path"),
        ("helpers.rs", "", "in no layer"),
    ];
    let clean = [
        ("lib.rs", "pub use crate::error::Error;"),
        ("error.rs", "mod tests { use super::*; }"),
        ("relay/mod.rs", "pub use self::term::Term;"),
        (
            "relay/term.rs",
            "use super::state::scan::Scan; use crate::error::Error;",
        ),
        ("relay/state/scan.rs", ""),
    ];
    let clean: Sources = clean
        .map(|(file, source)| (file.to_owned(), source.to_owned()))
        .into();
    assert_eq!(violations(&clean), [""; 0]);
    for (file, source, expected) in cases {
        let mut sources = clean.clone();
        sources.insert(file.to_owned(), source.to_owned());
        let found = violations(&sources);
        assert!(
            found.iter().any(|each| each.contains(expected)),
            "{source}: {found:?}"
        );
    }
}
