//! A schema with `$ref` and `allOf` followed: everything that is said of one value.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use anyhow::{Result, bail, ensure};
use outbox_contracts::compare::Documents;
use serde_json::Value;

/// Schemas that apply to one value.
const MOST_PARTS: usize = 256;

/// Branches that are tried for one value. Unions side by side multiply.
const MOST_CHOICES: usize = 2000;

/// The keywords that decide a Rust type.
const STRUCTURE: [&str; 11] = [
    "type",
    "properties",
    "additionalProperties",
    "items",
    "prefixItems",
    "required",
    "enum",
    "const",
    "format",
    "patternProperties",
    "discriminator",
];

type Fits = fn(&Value) -> bool;

/// A keyword with a value of another kind would be passed over, and give a wrong type.
const KEYWORDS: [(&[&str], &str, Fits); 4] = [
    (
        &[
            "minimum",
            "maximum",
            "multipleOf",
            "minLength",
            "maxLength",
            "minItems",
            "maxItems",
        ],
        "a number",
        Value::is_number,
    ),
    (
        &["required", "enum", "allOf", "anyOf", "oneOf", "prefixItems"],
        "a list",
        Value::is_array,
    ),
    (
        &["properties", "patternProperties"],
        "an object",
        Value::is_object,
    ),
    (&["nullable"], "true or false", Value::is_boolean),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

/// Equal for two uses of one definition, whatever each says in words.
pub type Identity = (Option<Kind>, BTreeSet<*const Value>);

#[derive(Clone)]
pub struct Shape<'a> {
    documents: &'a Documents,
    /// From the outside in, each with its address if a `$ref` led to it.
    parts: Vec<(&'a Value, Option<&'a str>)>,
    /// The name of the branch that was taken last, if it has one.
    pub branch: Option<String>,
    /// The one kind that was chosen of those that the schemas allow. Without it, any.
    pub kind: Option<Kind>,
}

impl<'a> Shape<'a> {
    pub fn new(documents: &'a Documents, schemas: &[&'a Value]) -> Result<Self> {
        let mut shape = Self {
            documents,
            parts: Vec::new(),
            branch: None,
            kind: None,
        };
        for schema in schemas {
            shape.add(schema, None)?;
        }
        Ok(shape)
    }

    fn add(&mut self, schema: &'a Value, address: Option<&'a str>) -> Result<()> {
        if self.has(schema) {
            return Ok(());
        }
        ensure!(
            self.parts.len() < MOST_PARTS,
            "more than {MOST_PARTS} schemas apply to one value; simplify them"
        );
        ensure!(
            schema.is_object() || schema.is_boolean() || schema.is_null(),
            "a schema is text, a number or a list; write an object such as `{{type: string}}`"
        );
        for (keywords, kind, fits) in KEYWORDS {
            if let Some(keyword) = keywords
                .iter()
                .find(|keyword| !schema[keyword].is_null() && !fits(&schema[keyword]))
            {
                bail!("not a valid JSON Schema: `{keyword}` is not {kind}; correct it");
            }
        }
        self.parts.push((schema, address));
        if let Some(address) = schema["$ref"].as_str() {
            self.add(self.documents.get(address)?, Some(address))?;
        }
        (listed(&schema["allOf"]).iter()).try_for_each(|part| self.add(part, None))
    }

    fn has(&self, schema: &Value) -> bool {
        self.parts.iter().any(|(part, _)| ptr::eq(*part, schema))
    }

    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts
            .iter()
            .filter_map(move |(part, _)| part.get(keyword))
    }

    /// All that applies to the value, with the branches that were taken.
    pub fn schemas(&self) -> Vec<&'a Value> {
        self.parts.iter().map(|(part, _)| *part).collect()
    }

    pub fn identity(&self) -> Identity {
        let parts = self.parts.iter().map(|(part, _)| *part);
        let is_structure = |part: &&Value| STRUCTURE.iter().any(|key| part.get(key).is_some());
        (
            self.kind,
            parts.filter(is_structure).map(ptr::from_ref).collect(),
        )
    }

    /// The name of the definition, or else its title.
    pub fn name(&self) -> Option<String> {
        let title = || self.all("title").find_map(Value::as_str).map(str::to_owned);
        let address = self.parts.iter().find_map(|(_, address)| *address);
        (address.and_then(|address| self.documents.name(address))).or_else(title)
    }

    pub fn description(&self) -> Option<&'a str> {
        self.all("description").find_map(Value::as_str)
    }

    /// What the definition says of itself, as opposed to one use of it.
    pub fn own_description(&self) -> Option<&'a str> {
        let start = self.parts.iter().position(|(_, address)| address.is_some());
        let mut parts = self.parts[start.unwrap_or(0)..].iter();
        parts.find_map(|(part, _)| part["description"].as_str())
    }

    pub fn properties(&self) -> BTreeMap<&'a str, Vec<&'a Value>> {
        let mut properties = BTreeMap::<_, Vec<_>>::new();
        for (name, schema) in self.all("properties").flat_map(members) {
            properties.entry(name.as_str()).or_default().push(schema);
        }
        for name in self.required() {
            properties.entry(name).or_default();
        }
        properties
    }

    pub fn property(&self, name: &str) -> Result<Self> {
        let schemas: Vec<_> = self
            .all("properties")
            .filter_map(|all| all.get(name))
            .collect();
        Self::new(self.documents, &schemas)
    }

    pub fn required(&self) -> BTreeSet<&'a str> {
        self.all("required")
            .flat_map(listed)
            .filter_map(Value::as_str)
            .collect()
    }

    /// The only values that it may have, if `const` or `enum` lists them.
    pub fn values(&self) -> Option<Vec<&'a Value>> {
        let constants = self.all("const").map(std::slice::from_ref);
        let mut lists = constants.chain(self.all("enum").map(listed));
        let mut values: Vec<_> = lists.next()?.iter().collect();
        lists.for_each(|list| values.retain(|value| list.contains(value)));
        Some(values)
    }

    /// The only strings that it may be.
    pub fn strings(&self) -> Option<Vec<&'a str>> {
        Some(
            self.values()?
                .into_iter()
                .filter_map(Value::as_str)
                .collect(),
        )
    }

    /// One shape for each way through the unions, and for each kind of JSON that is then allowed.
    pub fn choices(&self) -> Result<Vec<Self>> {
        let (mut choices, mut stack) = (Vec::new(), vec![self.clone()]);
        for _ in 0..MOST_CHOICES {
            let Some(shape) = stack.pop() else {
                return Ok(choices);
            };
            let branches = shape.open_union()?;
            if branches.is_empty() {
                let kinds = shape.kinds()?.into_iter();
                choices.extend(kinds.map(|kind| Self {
                    kind,
                    ..shape.clone()
                }));
            }
            for (name, schema) in branches.into_iter().rev() {
                let mut next = shape.clone();
                next.add(schema, None)?;
                next.branch = name.or(next.branch);
                stack.push(next);
            }
        }
        bail!("a value has more than {MOST_CHOICES} alternatives; simplify its unions")
    }

    /// The branches of a union of which none has been taken yet, with their names.
    fn open_union(&self) -> Result<Vec<(Option<String>, &'a Value)>> {
        for &(part, address) in &self.parts {
            let named = |branch: &'a Value| {
                let name = branch["$ref"]
                    .as_str()
                    .and_then(|to| self.documents.name(to));
                (name, branch)
            };
            let unions =
                ["oneOf", "anyOf"].map(|key| listed(&part[key]).iter().map(named).collect());
            for branches in unions.into_iter().chain([self.subtypes(part, address)?]) {
                let (mut is_taken, mut has_types) = (false, false);
                for &(_, branch) in &branches {
                    is_taken |= self.has(branch) || self.has(self.documents.resolve(branch)?);
                    // Branches that only require one field or another make no types.
                    has_types |= members(branch).any(|(key, _)| key != "required");
                }
                if has_types && !is_taken {
                    return Ok(branches);
                }
            }
        }
        Ok(Vec::new())
    }

    /// A `discriminator` with no union means inheritance: the schemas nearby that extend this one.
    fn subtypes(
        &self,
        base: &Value,
        address: Option<&str>,
    ) -> Result<Vec<(Option<String>, &'a Value)>> {
        let is_base = base.get("discriminator").is_some() && base.get("oneOf").is_none();
        let Some((nearby, _)) = address
            .filter(|_| is_base)
            .and_then(|at| at.rsplit_once('/'))
        else {
            return Ok(Vec::new());
        };
        let extends = |schema: &Value| {
            listed(&schema["allOf"])
                .iter()
                .any(|parent| parent["$ref"].as_str() == address)
        };
        // A schema that adds fields to the base is a subtype itself, with or without a name.
        let adds = |schema: &Value| {
            (listed(&schema["allOf"]).iter().chain([schema]))
                .any(|part| part.get("properties").is_some())
        };
        if self
            .parts
            .iter()
            .any(|(part, _)| extends(part) && adds(part))
        {
            return Ok(Vec::new());
        }
        let nearby = members(self.documents.get(nearby)?);
        let subtypes = nearby.filter(|(_, schema)| extends(schema));
        Ok(subtypes
            .map(|(name, schema)| (Some(name.clone()), schema))
            .collect())
    }

    fn kinds(&self) -> Result<Vec<Option<Kind>>> {
        if self.parts.iter().any(|(part, _)| *part == false) {
            return Ok(Vec::new());
        }
        let mut limits = Vec::new();
        for names in self.all("type") {
            let names = names
                .as_array()
                .map_or(std::slice::from_ref(names), Vec::as_slice);
            limits.push(
                names
                    .iter()
                    .map(Kind::named)
                    .collect::<Result<BTreeSet<_>>>()?,
            );
        }
        limits.extend(
            self.values()
                .map(|all| all.into_iter().map(Kind::of).collect()),
        );
        if limits.is_empty() {
            let says =
                |keywords: &[&str]| keywords.iter().any(|key| self.all(key).next().is_some());
            if says(&["properties", "additionalProperties"]) {
                limits.push([Kind::Object].into());
            } else if says(&["items", "prefixItems"]) {
                limits.push([Kind::Array].into());
            } else {
                return Ok(vec![None]);
            }
        }
        let allows = |limit: &BTreeSet<Kind>, kind| {
            limit.contains(&kind) || kind == Kind::Integer && limit.contains(&Kind::Number)
        };
        let mut kinds: BTreeSet<_> = limits.iter().flatten().copied().collect();
        kinds.retain(|&kind| limits.iter().all(|limit| allows(limit, kind)));
        // OpenAPI's word for it, which Java's tools also write in AsyncAPI.
        kinds.extend(
            self.all("nullable")
                .any(|flag| flag == true)
                .then_some(Kind::Null),
        );
        Ok(kinds.into_iter().map(Some).collect())
    }
}

impl Kind {
    fn named(name: &Value) -> Result<Self> {
        Ok(match name.as_str() {
            // In YAML, `null` without quotes is no string.
            _ if name.is_null() => Self::Null,
            Some("null") => Self::Null,
            Some("boolean") => Self::Boolean,
            Some("integer") => Self::Integer,
            Some("number") => Self::Number,
            Some("string") => Self::String,
            Some("array") => Self::Array,
            Some("object") => Self::Object,
            _ => bail!(
                "{name} is not a type; use object, array, string, number, integer, boolean or null"
            ),
        })
    }

    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }
}

pub fn listed(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
