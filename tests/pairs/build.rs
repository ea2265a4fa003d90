//! Writes 200 pairs of event types: a random one, and the same after one or two random changes.
//! `OUTBOX_PAIRS_SEED` picks other pairs.
//!
//! A field keeps its Rust name through a change, which is how the test knows that it is one field.

use std::path::Path;
use std::{env, fs};

use fastrand::Rng;

/// The field before and after a change, as attributes and a type. `$` is any type in `TYPES`.
const CHANGES: &[(&str, &str)] = &[
    ("", "Option<$>"),
    ("", "#[serde(default)] $"),
    (
        "",
        "#[serde(default, skip_serializing_if = \"Vec::is_empty\")] Vec<$>",
    ),
    ("", "#[serde(skip)] $"),
    ("", "$"),
    ("", "#[schemars(skip)] $"),
    ("", "#[schemars(skip)] Option<$>"),
    (
        "",
        "#[serde(with = \"ts_seconds_option\")] #[schemars(with = \"Option<i64>\")] Option<Time>",
    ),
    (
        "",
        "#[serde(default, with = \"ts_seconds_option\")] #[schemars(with = \"Option<i64>\")] Option<Time>",
    ),
    ("Option<$>", ""),
    ("#[serde(default)] $", ""),
    ("$", ""),
    ("$", "#[serde(default)] $"),
    ("#[serde(default)] $", "$"),
    ("$", "Option<$>"),
    ("Option<$>", "$"),
    ("$", "Box<$>"),
    ("$", "#[serde(alias = \"earlier\")] $"),
    ("$", "#[doc = \"Now documented.\"] $"),
    ("$", "#[serde(rename = \"other\")] $"),
    ("Option<$>", "#[serde(rename = \"other\")] Option<$>"),
    (
        "#[serde(default)] $",
        "#[serde(default, rename = \"other\")] $",
    ),
    (
        "#[serde(rename = \"other\")] Option<$>",
        "#[serde(alias = \"other\")] Option<$>",
    ),
    (
        "Option<$>",
        "#[serde(skip_serializing_if = \"Option::is_none\")] Option<$>",
    ),
    (
        "Vec<$>",
        "#[serde(skip_serializing_if = \"Vec::is_empty\")] Vec<$>",
    ),
    ("u32", "u64"),
    ("i64", "u32"),
    ("u32", "#[schemars(with = \"u32\")] u64"),
    ("u64", "#[schemars(with = \"u64\")] u32"),
    ("String", "Uuid"),
    ("String", "#[schemars(with = \"String\")] Uuid"),
    (
        "Time",
        "#[serde(serialize_with = \"ts_milliseconds::serialize\", deserialize_with = \"ts_milliseconds::deserialize\")] Time",
    ),
    (
        "#[serde(with = \"ts_seconds\")] #[schemars(with = \"i64\")] Time",
        "#[serde(with = \"ts_milliseconds\")] #[schemars(with = \"i64\")] Time",
    ),
    ("BTreeMap<String, $>", "BTreeMap<Uuid, $>"),
    ("BTreeMap<Uuid, $>", "BTreeMap<String, $>"),
    ("BTreeMap<u32, $>", "BTreeMap<u64, $>"),
    ("Vec<$>", "VecDeque<$>"),
    ("FullFirst", "ShortFirst"),
    ("Closed", "ClosedAndMore"),
    ("ClosedAndMore", "Closed"),
    ("Open", "OpenAndMore"),
    ("OpenAndMore", "Open"),
    ("Tagged", "TaggedAndMore"),
];

const TYPES: &[&str] = &[
    "bool",
    "u32",
    "u64",
    "i64",
    "f64",
    "String",
    "Uuid",
    "Time",
    "Closed",
    "Vec<String>",
    "BTreeMap<String, u32>",
];

/// The attributes of the fields' container before and after a change.
const CONTAINER_CHANGES: &[(&str, &str)] = &[
    ("", "#[serde(rename_all = \"camelCase\")]"),
    ("", "#[serde(rename_all = \"snake_case\")]"),
    ("", "#[serde(deny_unknown_fields)]"),
    ("#[serde(deny_unknown_fields)]", ""),
];

/// Where in the event the fields are.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    Nested,
    Listed,
    Flattened,
    Variant,
}

#[derive(Clone, Default)]
struct Side {
    attributes: &'static str,
    /// Each field's name, and its attributes and type.
    fields: Vec<(String, String)>,
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=OUTBOX_PAIRS_SEED");
    let seed = env::var("OUTBOX_PAIRS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let (mut code, mut list) = (String::new(), String::new());
    for index in 0..200 {
        let places = [
            Place::Top,
            Place::Top,
            Place::Nested,
            Place::Listed,
            Place::Flattened,
            Place::Variant,
        ];
        let place = rng.choice(places).unwrap();
        // Below the top, only `Debug` can show that a number has another meaning.
        let has_debug = place != Place::Top || rng.bool();
        let [old, new] = sides(&mut rng, index, place);
        let old = event("old", index, &old, place, has_debug);
        let new = event("new", index, &new, place, has_debug);
        let source = format!("{old}\n{new}");
        // The pairs are slow to expand, and much alike to Clippy, so it gets a sample.
        if index >= 20 {
            code += "#[cfg(not(clippy))] ";
            list += "#[cfg(not(clippy))] ";
        }
        code += &format!("#[allow(clippy::box_collection)] mod pair{index} {{ {source} }}\n");
        list += &format!("Pair::new::<pair{index}::old::E, pair{index}::new::E>({source:?}),\n");
    }
    code += &format!("fn pairs() -> Vec<Pair> {{ vec![{list}] }}");
    fs::write(
        Path::new(&env::var("OUT_DIR").unwrap()).join("pairs.rs"),
        code,
    )
    .unwrap();
}

fn sides(rng: &mut Rng, index: usize, place: Place) -> [Side; 2] {
    let any = |rng: &mut Rng| *rng.choice(TYPES).unwrap();
    let mut old = Side::default();
    for at in 0..rng.usize(1..4) {
        let form = rng
            .choice(["$", "Option<$>", "#[serde(default)] $"])
            .unwrap();
        old.fields
            .push((format!("kept_{at}"), form.replace('$', any(rng))));
    }
    let mut new = old.clone();
    // Each change comes up in turn, so that none is left to chance.
    let mut changes = Vec::from_iter(CHANGES.get(index % (CHANGES.len() + 6)));
    if changes.is_empty() && place != Place::Flattened {
        (old.attributes, new.attributes) = *rng.choice(CONTAINER_CHANGES).unwrap();
    } else if rng.u8(..8) == 0 {
        changes.extend(rng.choice(&CHANGES[..12]));
    }
    for (at, (before, after)) in changes.into_iter().enumerate() {
        let ty = any(rng);
        for (side, form) in [(&mut old, before), (&mut new, after)] {
            if !form.is_empty() {
                side.fields
                    .push((format!("changed_{at}"), form.replace('$', ty)));
            }
        }
    }
    rng.shuffle(&mut new.fields);
    [old, new]
}

fn event(module: &str, index: usize, side: &Side, place: Place, has_debug: bool) -> String {
    let (mut fields, mut values, mut names, mut facts) =
        <(String, String, String, String)>::default();
    for (name, form) in &side.fields {
        let (attributes, ty) = form.split_at(form.rfind(']').map_or(0, |end| end + 1));
        fields += &format!("{attributes} {name}: {ty}, ");
        values += &format!("{name}: Pick::pick(n), ");
        names += &format!("{name}, ");
        facts += &format!("({name:?}, {name}), ");
    }
    let debug = if has_debug { "Debug," } else { "" };
    let derive = format!("#[derive({debug} Serialize, Deserialize, JsonSchema)]");
    let attributes = side.attributes;
    let body = format!("{derive} {attributes} struct Body {{ {fields} }}");
    let nested = |field: &str| {
        (
            body.clone(),
            field.to_owned(),
            format!("body: Body {{ {values} }}"),
            format!("Body {{ {names} }} = &self.body"),
        )
    };
    let (parts, own_fields, own_values, pattern) = match place {
        Place::Top => (
            String::new(),
            fields,
            values,
            format!("Self {{ {names} .. }} = self"),
        ),
        Place::Nested => nested("body: Body"),
        Place::Flattened => nested("#[serde(flatten)] body: Body"),
        Place::Listed => (
            body,
            "body: Vec<Body>".into(),
            format!("body: vec![Body {{ {values} }}]"),
            format!("Body {{ {names} }} = &self.body[0]"),
        ),
        Place::Variant => (
            format!(
                "{derive} #[serde(tag = \"is\")] {} enum Body {{ #[serde(rename = \"one\")] One {{ {fields} }} }}",
                attributes.replace("rename_all", "rename_all_fields")
            ),
            "body: Body".into(),
            format!("body: Body::One {{ {values} }}"),
            format!("Body::One {{ {names} }} = &self.body"),
        ),
    };
    let attributes = if place == Place::Top { attributes } else { "" };
    format!(
        "pub mod {module} {{ use crate::parts::*;
            {parts}
            {derive} #[derive(OutboxEvent)] #[topic = \"{module}.pair{index}.changed\"] {attributes}
            pub struct E {{ #[partition_key] id: u8, {own_fields} }}
            impl Event for E {{
                fn make(n: usize) -> Self {{ Self {{ id: 1, {own_values} }} }}
                fn fields(&self) -> Fields {{ let {pattern}; shown(&[{facts}]) }}
            }}
        }}"
    )
}
