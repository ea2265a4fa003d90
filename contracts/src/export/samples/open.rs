//! Finds the enums that read any variant, as those with `#[serde(other)]` do. schemars omits that.

use serde_json::{Value, json};

use super::codec::Codec;
use super::keys::Keys;
use super::make::{self, Examples, Fill, listed};
use super::values::{places, with};

const UNKNOWN: &str = "a variant of the future";

/// The schema with a further branch in each enum that takes a variant which it does not know.
pub fn opened(schema: &Value, codec: &Codec, keys: &Keys) -> Value {
    let mut opened = schema.clone();
    for (site, node) in places(schema) {
        // The branches of an enum are opened with it.
        let is_branch = site.rsplit('/').nth(1) == Some("oneOf");
        let Some(variants) = Variants::of(node).filter(|_| !is_branch) else {
            continue;
        };
        let takes = |content: Option<Value>| {
            let unknown = variants.branch(json!({ "const": UNKNOWN }), content, true);
            let schema = with(schema, &site, Some(variants.replaced(vec![unknown])));
            let payloads = make::payloads(&schema, Fill::Typical, Examples::Used);
            let has_it = |payload: &Value| places(payload).iter().any(|(_, it)| **it == UNKNOWN);
            let mut payloads = payloads.iter().map(|it| keys.fill(it)).filter(has_it);
            payloads.next().is_some_and(|payload| {
                (codec.rewrite(&payload)).is_ok_and(|written| !written.as_ref().is_some_and(has_it))
            })
        };
        if takes(None) {
            // Beside its tag, an adjacently tagged enum takes no content that it does not know.
            let content = (!takes(Some(json!({"const": [1]})))).then(|| json!({"type": "null"}));
            let name = json!({"type": "string", "not": {"enum": variants.names}});
            let mut branches = variants.branches();
            branches.push(variants.branch(name, content, false));
            opened = with(&opened, &site, Some(variants.replaced(branches)));
        }
    }
    opened
}

struct Variants<'a> {
    node: &'a Value,
    /// The member that names the variant, unless the value itself does.
    tag: Option<&'a String>,
    names: Vec<&'a Value>,
}

impl<'a> Variants<'a> {
    fn of(node: &'a Value) -> Option<Self> {
        let branches = match node["oneOf"].as_array() {
            Some(branches) => branches,
            None if node["type"] == "string" && node["enum"].is_array() => {
                std::slice::from_ref(node)
            }
            None => return None,
        };
        let name_in = |branch: &'a Value, tag: &str| branch["properties"][tag].get("const");
        let first = branches.first()?["properties"].as_object().into_iter();
        let tag = (first.flat_map(|members| members.keys()))
            .find(|tag| branches.iter().all(|it| name_in(it, tag).is_some()));
        let names: Vec<_> = match tag {
            Some(tag) => branches.iter().filter_map(|it| name_in(it, tag)).collect(),
            None => (branches.iter())
                .flat_map(|it| listed(&it["enum"]).iter().chain(it.get("const")))
                .collect(),
        };
        (!names.is_empty()).then_some(Self { node, tag, names })
    }

    fn branches(&self) -> Vec<Value> {
        let plain = || vec![json!({"type": "string", "enum": self.names})];
        self.node["oneOf"].as_array().map_or_else(plain, Vec::clone)
    }

    fn replaced(&self, branches: Vec<Value>) -> Value {
        with(
            &with(self.node, "/enum", None),
            "/oneOf",
            Some(branches.into()),
        )
    }

    /// A variant with such a `name`, and with `content` in each field that another variant has.
    fn branch(&self, name: Value, content: Option<Value>, is_required: bool) -> Value {
        let Some(tag) = self.tag else {
            return name;
        };
        let mut branch = json!({"type": "object", "properties": {}, "required": [tag]});
        let others = listed(&self.node["oneOf"]).iter();
        let fields = others
            .filter_map(|it| it["properties"].as_object())
            .flatten();
        if let Some(content) = content {
            for (field, _) in fields {
                branch["properties"][field] = content.clone();
            }
        }
        branch["properties"][tag] = name;
        if is_required && let Some(fields) = branch["properties"].as_object() {
            branch["required"] = fields.keys().cloned().collect();
        }
        branch
    }
}
