//! Turns a JSON Schema into formulas, and into the validator that checks examples.

mod declared;
mod graph;
mod keywords;
mod lower;
mod references;
mod scope;

use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Registry, Validator};
use serde_json::Value;

use super::logic::format::{self, NUMBER_FORMATS, STRING_FORMATS};
use super::logic::{Formula, Formulas, number};
use super::text::shortened;
use graph::Graph;
use lower::Lowering;
use references::Lookup;
pub(super) use references::Neighbours;

pub(super) struct Schema {
    /// The values that the schema accepts.
    pub accepted: Formula,
    /// Values with no property that the schema does not declare, at any depth.
    pub declared: Formula,
    /// Whether its meaning depends on another document.
    pub refers_outside: bool,
    pub validator: Validator,
}

impl Schema {
    /// `name` is the document's path among its `neighbours`, the only documents it may refer to.
    pub fn load(
        formulas: &mut Formulas,
        document: &Value,
        name: &str,
        neighbours: &Arc<Neighbours>,
    ) -> Result<Self, String> {
        let document = &*neighbours.with_draft(document);
        let draft = draft_of(document)?;
        let base = neighbours.address(name);
        let lookup = Lookup::new(neighbours);
        let registry = Registry::new()
            .draft(draft)
            .retriever(lookup.clone())
            .add(&base, draft.create_resource_ref(document))
            .and_then(jsonschema::RegistryBuilder::prepare)
            .map_err(|error| references::describe(&error))?;
        let root =
            jsonschema::uri::from_str(&base).map_err(|error| references::describe(&error))?;
        let graph = Graph::read(formulas, &registry.resolver(root), draft)?;

        let mut options = jsonschema::options()
            .with_draft(draft)
            .with_base_uri(base)
            .with_retriever(lookup.clone())
            .should_validate_formats(true)
            .without_content_media_type_support("application/json");
        // Draft 7 lets a validator choose to assert these; later drafts make them annotations.
        for encoding in ["base16", "base32", "base32hex", "base64", "base64url"] {
            options = options.without_content_encoding_support(encoding);
        }
        for known in STRING_FORMATS {
            options = options.with_format(known.name, |text| format::accepts(known.name, text));
        }
        for (name, range) in NUMBER_FORMATS
            .iter()
            .filter_map(|&n| Some((n, format::range(n)?)))
        {
            options = options.with_number_format(name, move |n| range.contains(&number::exact(n)));
        }
        let validator = options.build(document).map_err(|error| invalid(&error))?;

        let mut lowering = Lowering::new(formulas, &graph);
        let (accepted, declared) = lowering.root();
        Ok(Self {
            accepted,
            declared,
            refers_outside: lookup.was_used(),
            validator,
        })
    }
}

/// The draft that a document names or else fits, once it is known to be a valid schema.
fn draft_of(document: &Value) -> Result<Draft, String> {
    let named = document.get("$schema");
    let draft = Draft::Draft202012.detect(document);
    if let (Draft::Unknown, Some(named)) = (draft, named) {
        return Err(format!(
            "`$schema` is {}, which is not a known draft; name the draft that it builds on with `--draft`",
            shortened(named)
        ));
    }
    match jsonschema::meta::validate(document) {
        Ok(()) => Ok(draft),
        Err(_) if named.is_none() && jsonschema::draft7::meta::is_valid(document) => {
            Ok(Draft::Draft7)
        }
        Err(error) => Err(invalid(&error)),
    }
}

fn invalid(error: &jsonschema::ValidationError<'_>) -> String {
    let value = shortened(error.instance());
    let cause = match error.kind() {
        // The validator's own wording speaks of the metaschema's branches.
        ValidationErrorKind::AnyOf { .. } if error.instance_path().as_str().ends_with("/type") => {
            format!(
                "{value} is not a type; use object, array, string, number, integer, boolean or null"
            )
        }
        _ => error.masked_with(value).to_string(),
    };
    format!(
        "not a valid JSON Schema at `#{}`: {cause}",
        error.instance_path()
    )
}
