//! The files that describe a whole folder, whichever services export to it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::service::Workspace;
use super::{asyncapi, catalog, schema};

pub(super) const NAMES: [&str; 3] = ["asyncapi.json", "catalog.md", "envelope.json"];

pub(super) fn files(workspace: &Workspace) -> BTreeMap<String, String> {
    let texts = [
        schema::text(asyncapi::document(workspace)),
        catalog::page(workspace),
        schema::text(schema::marked(envelope(workspace))),
    ];
    NAMES.map(str::to_owned).into_iter().zip(texts).collect()
}

fn envelope(workspace: &Workspace) -> Value {
    let mut all: Vec<_> = workspace.wires().iter().map(|it| it.envelope()).collect();
    if all.len() == 1 {
        return all.remove(0);
    }
    let mut draft = None;
    for schema in all.iter_mut().filter_map(Value::as_object_mut) {
        draft = schema.remove("$schema");
    }
    json!({"$schema": draft, "anyOf": all})
}
