//! Reads our attributes, and reports those that are malformed, repeated or misplaced.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, LitInt, LitStr, Member, Meta, Path, Token};

use crate::errors::Errors;

const OPTIONS: &str = "`aggregate`, `aggregate_id`, `alias`, `crate`, `custom_topic`, `event_type`, \
                       `no_contract`, `partition_key`, `unsequenced` or `version`";

/// A setting that the user wrote. A malformed one has no value yet still counts as given, so that
/// it is not reported again as missing.
pub struct Given<T> {
    pub name: Ident,
    pub value: Option<T>,
}

pub type Setting<T> = Option<Given<T>>;

pub fn value<T>(setting: &Setting<T>) -> Option<&T> {
    setting.as_ref()?.value.as_ref()
}

#[derive(Default)]
pub struct TypeAttrs {
    pub topic: Setting<LitStr>,
    pub event_type: Setting<LitStr>,
    pub aliases: Vec<LitStr>,
    pub version: Setting<LitInt>,
    pub aggregate: Setting<LitStr>,
    pub custom_topic: Setting<()>,
    pub unsequenced: Setting<()>,
    pub no_contract: Setting<()>,
    pub partition_key: Setting<Path>,
    pub aggregate_id: Setting<Path>,
    pub krate: Setting<Path>,
    /// The names of the options that only an event can have.
    pub event_options: Vec<Ident>,
    /// A key attribute stood on the type or a variant. It has been reported, and is not missing.
    pub has_misplaced_key: bool,
}

#[derive(Default)]
pub struct FieldAttrs<'a> {
    pub partition_key: Option<Mark<'a>>,
    pub aggregate_id: Option<Mark<'a>>,
}

/// A key attribute on a field.
pub struct Mark<'a> {
    pub attr: &'a Attribute,
    /// The way from the field to each part of the key. An empty one is the field itself.
    pub ways: Vec<Vec<Member>>,
}

fn ours(attrs: &[Attribute]) -> impl Iterator<Item = (&Attribute, &Ident)> {
    attrs.iter().filter_map(|attr| {
        let name = attr.path().get_ident()?;
        let names = ["topic", "outbox", "partition_key", "aggregate_id"];
        names
            .iter()
            .any(|ours| name == ours)
            .then_some((attr, name))
    })
}

pub fn of_type(attrs: &[Attribute], errors: &mut Errors) -> TypeAttrs {
    let mut found = TypeAttrs::default();
    for (attr, name) in ours(attrs) {
        if name == "topic" {
            let topic = match &attr.meta {
                Meta::NameValue(pair) => syn::parse2(pair.value.to_token_stream()).ok(),
                _ => None,
            };
            if topic.is_none() {
                let form = r#"#[topic = "context.aggregate.event"]"#;
                errors.at(
                    attr,
                    format!("`topic` takes a string literal; write {form}"),
                );
            }
            set(&mut found.topic, name, topic, errors);
        } else if name != "outbox" {
            errors.at(
                attr,
                format!(
                    "#[{name}] belongs on a field; move it there, or compute it with #[outbox({name} = function)]"
                ),
            );
            found.has_misplaced_key = true;
        } else if let Meta::List(list) = &attr.meta {
            for option in split_at_commas(list.tokens.clone()) {
                read_option(option, &mut found, errors);
            }
        } else {
            errors.at(
                attr,
                "`outbox` takes a list of options; write, for example, #[outbox(version = 2)]",
            );
        }
    }
    found
}

/// Reports our attributes on a variant, where none belongs. Returns whether a key was among them.
pub fn of_variant(attrs: &[Attribute], errors: &mut Errors) -> bool {
    let mut has_key = false;
    for (attr, name) in ours(attrs) {
        let home = if name == "topic" || name == "outbox" {
            "the event's type"
        } else {
            has_key = true;
            "a field"
        };
        errors.at(
            attr,
            format!("#[{name}] does not belong on a variant; move it to {home}"),
        );
    }
    has_key
}

pub fn of_field<'a>(attrs: &'a [Attribute], errors: &mut Errors) -> FieldAttrs<'a> {
    let mut found = FieldAttrs::default();
    for (attr, name) in ours(attrs) {
        let slot = if name == "partition_key" {
            &mut found.partition_key
        } else if name == "aggregate_id" {
            &mut found.aggregate_id
        } else {
            errors.at(
                attr,
                format!("#[{name}] does not belong on a field; move it to the event's type"),
            );
            continue;
        };
        let ways = match &attr.meta {
            Meta::Path(_) => Some(vec![Vec::new()]),
            Meta::List(list) => (split_at_commas(list.tokens.clone()).into_iter())
                .map(|way| {
                    Punctuated::<Member, Token![.]>::parse_separated_nonempty
                        .parse2(way)
                        .ok()
                })
                .map(|way| Some(way?.into_iter().collect()))
                .collect(),
            Meta::NameValue(_) => None,
        };
        let ways = ways.filter(|ways| !ways.is_empty()).unwrap_or_else(|| {
            let message = format!("`{name}` takes no value; write #[{name}], or #[{name}(id)] for a field within this one");
            errors.at(attr, message);
            vec![Vec::new()]
        });
        if slot.replace(Mark { attr, ways }).is_some() {
            errors.at(attr, format!("`{name}` is given twice; remove one"));
        }
    }
    found
}

/// Whether one of these attributes is `#[topic]`.
pub fn has_topic(attrs: &[Attribute]) -> bool {
    ours(attrs).any(|(_, name)| name == "topic")
}

/// syn's own option parser stops at the first mistake; with the options apart, each is reported.
fn split_at_commas(tokens: TokenStream) -> Vec<TokenStream> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens
        .split(|token| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ','))
        .filter(|option| !option.is_empty())
        .map(|option| option.iter().cloned().collect())
        .collect()
}

fn read_option(tokens: TokenStream, found: &mut TypeAttrs, errors: &mut Errors) {
    let split = |input: ParseStream| Ok((Ident::parse_any(input)?, input.parse()?));
    let Ok((name, rest)) = split.parse2(tokens.clone()) else {
        return errors.at(tokens, format!("expected an option; use {OPTIONS}"));
    };
    let mut option = Reader {
        name: &name,
        rest,
        errors,
    };
    match name.to_string().as_str() {
        "event_type" => option.literal(&mut found.event_type, "a string", r#""OrderPlaced""#),
        "aggregate" => option.literal(&mut found.aggregate, "a string", r#""order""#),
        "version" => option.literal(&mut found.version, "a whole number", "2"),
        "alias" => {
            let alias = option.value(Parse::parse, "a string", r#""OldName""#);
            found.aliases.extend(alias);
        }
        "custom_topic" => option.flag(&mut found.custom_topic),
        "unsequenced" => option.flag(&mut found.unsequenced),
        "no_contract" => option.flag(&mut found.no_contract),
        "partition_key" => option.path(&mut found.partition_key, "Self::key"),
        "aggregate_id" => option.path(&mut found.aggregate_id, "Self::id"),
        "crate" => return option.path(&mut found.krate, "my_facade::outbox"),
        _ => return errors.at(&name, format!("unknown option `{name}`; use {OPTIONS}")),
    }
    found.event_options.push(name);
}

fn set<T>(setting: &mut Setting<T>, name: &Ident, value: Option<T>, errors: &mut Errors) {
    if setting.is_some() {
        errors.at(name, format!("`{name}` is given twice; remove one"));
    } else {
        let name = name.clone();
        *setting = Some(Given { name, value });
    }
}

/// One option of `#[outbox(…)]`: its name and the tokens after it.
struct Reader<'a> {
    name: &'a Ident,
    rest: TokenStream,
    errors: &'a mut Errors,
}

impl Reader<'_> {
    fn flag(&mut self, setting: &mut Setting<()>) {
        let name = self.name;
        if !self.rest.is_empty() {
            let message = format!("`{name}` takes no value; write #[outbox({name})]");
            self.errors.at(&self.rest, message);
        }
        set(setting, name, Some(()), self.errors);
    }

    fn literal<T: Parse>(&mut self, setting: &mut Setting<T>, kind: &str, example: &str) {
        let value = self.value(T::parse, kind, example);
        set(setting, self.name, value, self.errors);
    }

    /// serde has taught people to quote a path, so both forms are read.
    fn path(&mut self, setting: &mut Setting<Path>, example: &str) {
        let parse = |input: ParseStream| match input.parse::<Option<LitStr>>()? {
            Some(quoted) => quoted.parse(),
            None => input.parse(),
        };
        let value = self.value(parse, "a path", example);
        set(setting, self.name, value, self.errors);
    }

    fn value<T>(
        &mut self,
        parse: fn(ParseStream) -> syn::Result<T>,
        kind: &str,
        example: &str,
    ) -> Option<T> {
        let after_equals = |input: ParseStream| {
            input.parse::<Token![=]>()?;
            parse(input)
        };
        let value = after_equals.parse2(self.rest.clone()).ok();
        if value.is_none() {
            let Self { name, rest, .. } = self;
            self.errors.at(
                quote::quote!(#name #rest),
                format!("`{name}` takes {kind}; write, for example, #[outbox({name} = {example})]"),
            );
        }
        value
    }
}
