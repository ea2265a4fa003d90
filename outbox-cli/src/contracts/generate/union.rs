//! Decides how serde can tell the choices of a union apart, if it can.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::Value;

use super::shape::{Kind, Shape, members};

/// A variant's name on the wire, and the choice that it stands for.
pub type Variants<'s, 'a> = Vec<(String, &'s Shape<'a>)>;

/// Strings such as `"Post"`, and objects of one field such as `{"Courier": …}`.
pub fn externally_tagged<'s, 'a>(choices: &'s [Shape<'a>]) -> Option<Variants<'s, 'a>> {
    variants(choices, |choice| {
        let is_closed = choice.all("additionalProperties").any(|more| more == false);
        let names = match choice.kind? {
            Kind::String => choice.strings()?,
            Kind::Object if is_closed && choice.properties().len() == 1 => {
                choice.required().into_iter().collect()
            }
            _ => return None,
        };
        Some(names.into_iter().map(str::to_owned).collect())
    })
}

/// Objects with a field that names the variant; also returns that field.
pub fn internally_tagged<'s, 'a>(choices: &'s [Shape<'a>]) -> Option<(&'a str, Variants<'s, 'a>)> {
    let is_object = |choice: &Shape<'_>| choice.kind == Some(Kind::Object);
    let first = choices.first().filter(|_| choices.iter().all(is_object))?;
    // AsyncAPI gives the field's name, and OpenAPI an object.
    let discriminator = first.all("discriminator").next().unwrap_or(&Value::Null);
    let declared = discriminator
        .as_str()
        .or(discriminator["propertyName"].as_str());
    for tag in declared.into_iter().chain(first.required()) {
        let listed = variants(choices, |choice| {
            let names = choice.property(tag).ok()?.strings()?;
            let is_sure = declared == Some(tag) || choice.required().contains(tag);
            is_sure.then(|| names.into_iter().map(str::to_owned).collect())
        });
        let found = match listed {
            None if declared == Some(tag) => {
                variants(choices, |choice| implied(choice, tag, discriminator))
            }
            listed => listed,
        };
        if let Some(variants) = found {
            return Some((tag, variants));
        }
    }
    None
}

/// A discriminator's value is its schema's name, unless the schema or a mapping gives another.
fn implied(choice: &Shape<'_>, tag: &str, discriminator: &Value) -> Option<Vec<String>> {
    let allowed = choice.property(tag).ok()?.strings();
    if let Some([only]) = allowed.as_deref() {
        return Some(vec![(*only).to_owned()]);
    }
    let schema = choice.branch.as_deref()?;
    let mut names: Vec<_> = members(&discriminator["mapping"])
        .filter(|(_, to)| to.as_str().and_then(|to| to.rsplit('/').next()) == Some(schema))
        .map(|(name, _)| name.clone())
        .collect();
    if names.is_empty() {
        names.push(schema.to_owned());
    }
    names.retain(|name| {
        allowed
            .as_ref()
            .is_none_or(|all| all.contains(&name.as_str()))
    });
    Some(names)
}

/// The choices in an order in which the first that fits a value loses nothing of it.
pub fn untagged<'s, 'a>(choices: &'s [Shape<'a>]) -> Option<Vec<&'s Shape<'a>>> {
    let mut ordered: Vec<_> = choices.iter().map(|one| (one, needed(one))).collect();
    ordered.sort_by_key(|(choice, needed)| (choice.kind, Reverse(needed.len())));
    for (n, (later, _)) in ordered.iter().enumerate() {
        let fields = later.properties();
        let takes_its_values = |(earlier, needed): &(&Shape<'_>, Vec<&str>)| {
            earlier.kind == later.kind
                && (fields.is_empty() || needed.iter().all(|name| fields.contains_key(name)))
        };
        if ordered[..n].iter().any(takes_its_values) {
            return None;
        }
    }
    Some(ordered.into_iter().map(|(choice, _)| choice).collect())
}

/// The fields without which the generated type refuses a value. One that may be null is not such.
fn needed<'a>(choice: &Shape<'a>) -> Vec<&'a str> {
    let is_never_null = |name: &&str| {
        let choices = choice.property(name).and_then(|field| field.choices());
        choices.is_ok_and(|all| all.iter().all(|one| one.kind != Some(Kind::Null)))
    };
    let required = choice.required().into_iter();
    required
        .filter(|_| choice.kind == Some(Kind::Object))
        .filter(is_never_null)
        .collect()
}

/// `None` unless every choice has names, and no two would be one name in Rust.
fn variants<'s, 'a>(
    choices: &'s [Shape<'a>],
    names: impl Fn(&Shape<'a>) -> Option<Vec<String>>,
) -> Option<Variants<'s, 'a>> {
    let (mut variants, mut seen) = (Vec::new(), BTreeSet::new());
    for choice in choices {
        for name in names(choice).filter(|names| !names.is_empty())? {
            let mut letters = name.to_ascii_lowercase();
            letters.retain(|c| c.is_ascii_alphanumeric());
            // typify puts an `X` before a name that starts with no letter.
            if !letters.starts_with(|c: char| c.is_ascii_alphabetic()) {
                letters.insert(0, 'x');
            }
            seen.insert(letters).then_some(())?;
            variants.push((name, choice));
        }
    }
    Some(variants)
}
