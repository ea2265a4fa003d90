//! Finds the fields whose types need `JsonSchema`. schemars' own error for one names no remedy.

use proc_macro2::TokenTree;
use syn::{Attribute, Data, DeriveInput, Fields, Meta, Type};

/// With one of these options, a schema does not come from the field's type.
const OTHER_SOURCES: [&str; 9] = [
    "with",
    "schema_with",
    "skip",
    "skip_serializing",
    "skip_deserializing",
    "from",
    "try_from",
    "into",
    "remote",
];

/// Whether `JsonSchema` stands in the same `derive(…)` as we do. One that is written by hand needs
/// nothing of the fields, and the compiler does not show a derive its neighbours. If the source
/// cannot be read, the user has only schemars' error.
pub fn is_derived() -> bool {
    let site = proc_macro::Span::call_site();
    let source = site
        .local_file()
        .and_then(|file| std::fs::read_to_string(file).ok());
    let list = source.and_then(|source| {
        let line = source
            .split_inclusive('\n')
            .take(site.line().checked_sub(1)?);
        let line: usize = line.map(str::len).sum();
        let (column, _) = source[line..]
            .char_indices()
            .nth(site.column().checked_sub(1)?)?;
        let (before, after) = source.split_at(line + column);
        Some(format!(
            "{}{}",
            before.rsplit_once('(')?.1,
            after.split_once(')')?.0
        ))
    });
    list.is_some_and(|list| {
        !list.contains('/')
            && list
                .split([',', ':'])
                .any(|name| name.trim() == "JsonSchema")
    })
}

pub fn types(input: &DeriveInput) -> Vec<&Type> {
    let shapes: Vec<&Fields> = match &input.data {
        _ if has_other_source(&input.attrs) => Vec::new(),
        Data::Struct(data) => vec![&data.fields],
        Data::Enum(data) => (data.variants.iter())
            .filter(|variant| !has_other_source(&variant.attrs))
            .map(|variant| &variant.fields)
            .collect(),
        Data::Union(_) => Vec::new(),
    };
    (shapes.into_iter().flatten())
        .filter(|field| !has_other_source(&field.attrs))
        .map(|field| &field.ty)
        .collect()
}

fn has_other_source(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| match &attr.meta {
        Meta::List(list) if list.path.is_ident("serde") || list.path.is_ident("schemars") => {
            (list.tokens.clone().into_iter())
                .any(|token| matches!(token, TokenTree::Ident(name) if OTHER_SOURCES.iter().any(|it| name == it)))
        }
        _ => false,
    })
}
