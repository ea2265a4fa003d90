//! Fields as a contract names them: by their names in JSON, so that renaming a Rust field
//! behind `#[serde(rename)]` changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_derive_internals::ast::{Container, Data, Field};
use serde_derive_internals::attr::TagType;
use serde_derive_internals::{Ctxt, Derive};
use syn::Member;
use syn::ext::IdentExt;

use crate::model::{Model, Role, Shape};

/// Stands for a function. Its name is no part of the contract, and its body cannot be compared.
const COMPUTED: &str = "(computed)";

fn container<'a>(model: &Model<'a>) -> Option<Container<'a>> {
    let context = Ctxt::new();
    let private = quote::format_ident!("__private");
    let container = Container::from_ast(&context, model.input, Derive::Serialize, &private);
    // serde's own derive reports mistakes in its attributes.
    drop(context.check());
    container
}

/// The fields of the struct, or of each variant, as serde sees them.
fn serde_shapes<'a>(model: &Model<'a>) -> Vec<Vec<Field<'a>>> {
    match container(model).map(|container| container.data) {
        Some(Data::Struct(_, fields)) => vec![fields],
        Some(Data::Enum(variants)) => variants.into_iter().map(|v| v.fields).collect(),
        None => Vec::new(),
    }
}

/// For each named field that serde reads, the names that it takes. Nothing unless the fields are
/// those of an enum with a tag or stand beside a flattened one, as serde itself tells the others.
pub fn as_read(model: &Model) -> Vec<Vec<String>> {
    let Some(Container { attrs, data, .. }) = container(model) else {
        return Vec::new();
    };
    let is_converted = attrs.type_from().or(attrs.type_try_from()).is_some();
    let is_tagged = matches!(data, Data::Enum(_)) && !matches!(attrs.tag(), TagType::External);
    if is_converted || !(is_tagged || data.all_fields().any(|field| field.attrs.flatten())) {
        return Vec::new();
    }
    (data.all_fields())
        .filter(|field| field.original.ident.is_some())
        .filter(|field| !field.attrs.flatten() && !field.attrs.skip_deserializing())
        .map(|field| {
            field
                .attrs
                .aliases()
                .iter()
                .map(ToString::to_string)
                .collect()
        })
        .collect()
}

/// For each field that serde converts with functions, their names without the modules above.
pub fn converters(model: &Model) -> BTreeMap<String, String> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    for Field { attrs, .. } in serde_shapes(model).iter().flatten() {
        for function in [attrs.serialize_with(), attrs.deserialize_with()]
            .into_iter()
            .flatten()
        {
            let mut names = function
                .path
                .segments
                .iter()
                .rev()
                .map(|it| it.ident.to_string());
            let name = names.find(|name| name != "serialize" && name != "deserialize");
            let field = attrs.name().serialize_name().to_string();
            all.entry(field).or_default().extend(name);
        }
    }
    (all.into_iter())
        .map(|(field, names)| (field, Vec::from_iter(names).join(", ")))
        .collect()
}

/// The names of the partition key's fields and of the aggregate id's.
pub fn of_keys(model: &Model) -> [Vec<String>; 2] {
    let serde_shapes = serde_shapes(model);
    let names = |role| {
        if model.function(role).is_some() {
            return vec![COMPUTED.to_owned()];
        }
        let mut lists: BTreeSet<_> = (model.shapes.iter().zip(&serde_shapes))
            .map(|(shape, fields)| of_shape(shape, fields, role))
            .collect();
        if lists.len() > 1 {
            let alternatives: Vec<_> = lists.iter().map(|list| list.join(":")).collect();
            return vec![alternatives.join("|")];
        }
        lists.pop_first().unwrap_or_default()
    };
    let (key, id) = (names(Role::PartitionKey), names(Role::AggregateId));
    [key.clone(), if id.is_empty() { key } else { id }]
}

/// A field within another has its name in Rust, as its type's attributes cannot be seen from here.
fn of_shape(shape: &Shape, serde_fields: &[Field], role: Role) -> Vec<String> {
    let mut names = Vec::new();
    for (field, Field { attrs, .. }) in shape.fields.iter().zip(serde_fields) {
        for way in field.ways(role) {
            let own = (way.is_empty() || !attrs.flatten())
                .then(|| attrs.name().serialize_name().to_string());
            let within = way.iter().map(|member| match member {
                Member::Named(name) => name.unraw().to_string(),
                Member::Unnamed(index) => index.index.to_string(),
            });
            names.push(Vec::from_iter(own.into_iter().chain(within)).join("."));
        }
    }
    names
}
