//! Tells a schema as a table of fields, in JSON's terms and none of Rust's.

use serde_json::Value;

use super::markdown::{code, table, text};

const BOUNDS: [(&str, &str); 10] = [
    ("minimum", "at least"),
    ("exclusiveMinimum", "above"),
    ("maximum", "at most"),
    ("exclusiveMaximum", "below"),
    ("multipleOf", "a multiple of"),
    ("minLength", "length at least"),
    ("maxLength", "length at most"),
    ("minItems", "size at least"),
    ("maxItems", "size at most"),
    ("pattern", "matching"),
];

/// `root` is the name for the whole payload, which a recursive type refers to.
pub(super) fn render(schema: &Value, root: &str) -> String {
    let mut table_of = Table {
        root,
        rows: Vec::new(),
        choices: 0,
    };
    table_of.add_fields(schema, "");
    if table_of.rows.is_empty() {
        return format!("Type: {}.", table_of.type_of(schema));
    }
    table(
        ["Field", "Type", "Always there", "Description"],
        table_of.rows,
    )
}

struct Table<'a> {
    root: &'a str,
    rows: Vec<[String; 4]>,
    choices: usize,
}

impl Table<'_> {
    /// Named types have tables of their own, so references are not followed.
    fn add_fields(&mut self, schema: &Value, prefix: &str) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = list(&schema["required"])
                .iter()
                .any(|required| required == name);
            let presence = if is_required { "yes" } else { "no" };
            self.add_row(code(&format!("{prefix}{name}")), field, presence);
            if field.get("properties").is_some() {
                self.add_fields(field, &format!("{prefix}{name}."));
            }
            self.add_fields_of_items(field, &format!("{prefix}{name}[]."));
        }
        if schema.get("properties").is_some() {
            if let Some(reference) = schema["$ref"].as_str() {
                let included = format!("the fields of {}", self.name_of(reference));
                self.rows
                    .push(["*and*".to_owned(), included, String::new(), String::new()]);
            }
            if schema["additionalProperties"].is_object() {
                self.add_row(
                    "*any other*".to_owned(),
                    &schema["additionalProperties"],
                    "no",
                );
            }
        }
        for part in list(&schema["allOf"]) {
            self.add_fields(part, prefix);
        }
        self.add_choice(list(&schema["oneOf"]), prefix);
        self.add_choice(list(&schema["anyOf"]), prefix);
    }

    /// Flattened enums put several choices in one table, so those after the first are numbered.
    fn add_choice(&mut self, forms: &[Value], prefix: &str) {
        self.choices += usize::from(!forms.is_empty());
        let number = match self.choices {
            0 | 1 => String::new(),
            number => format!(" ({number})"),
        };
        for (index, form) in forms.iter().enumerate() {
            let word = if index == 0 { "either" } else { "or" };
            self.add_row(format!("*{word}{number}*"), form, "");
            self.add_fields(form, prefix);
        }
    }

    fn add_fields_of_items(&mut self, field: &Value, prefix: &str) {
        if field["items"].get("properties").is_some() {
            self.add_fields(&field["items"], prefix);
        }
    }

    fn add_row(&mut self, label: String, schema: &Value, presence: &str) {
        let mut description = text(schema["description"].as_str().unwrap_or_default());
        if schema["deprecated"] == true {
            description = format!("**Deprecated.** {description}")
                .trim_end()
                .to_owned();
        }
        self.rows.push([
            label,
            self.type_of(schema),
            presence.to_owned(),
            description,
        ]);
    }

    fn type_of(&self, schema: &Value) -> String {
        let literal = |value: &Value| code(&value.to_string());
        let mut choices: Vec<_> = if *schema == false {
            vec!["nothing".to_owned()]
        } else if schema.get("properties").is_some() {
            self.declared_types(schema)
        } else if let Some(reference) = schema["$ref"].as_str() {
            vec![self.name_of(reference)]
        } else if let Some(only) = schema.get("const") {
            vec![literal(only)]
        } else if let Some(values) = schema["enum"].as_array() {
            values.iter().map(literal).collect()
        } else if forms(schema).next().is_some() {
            forms(schema).map(|form| self.type_of(form)).collect()
        } else {
            self.declared_types(schema)
        };
        choices.dedup();
        if choices.is_empty() {
            "any JSON".to_owned()
        } else if choices.iter().any(|choice| choice.contains(" of ")) {
            choices.join(", or ")
        } else {
            choices.join(" or ")
        }
    }

    fn declared_types(&self, schema: &Value) -> Vec<String> {
        let declared = &schema["type"];
        (declared.as_str().into_iter())
            .chain(list(declared).iter().filter_map(Value::as_str))
            .map(|name| match name {
                "null" => name.to_owned(),
                "array" => self.array(schema),
                "object" => self.object(schema),
                _ => text(name) + &details(schema),
            })
            .collect()
    }

    fn array(&self, schema: &Value) -> String {
        if let Some(items) = schema["prefixItems"].as_array() {
            let items: Vec<_> = items.iter().map(|item| self.type_of(item)).collect();
            return format!("array \\[{}\\]", items.join(", "));
        }
        format!(
            "array{} of {}",
            details(schema),
            self.nested(&schema["items"])
        )
    }

    fn object(&self, schema: &Value) -> String {
        let by_pattern = schema["patternProperties"]
            .as_object()
            .and_then(|p| p.values().next());
        let values = by_pattern.unwrap_or(&schema["additionalProperties"]);
        if values.is_object() && schema.get("properties").is_none() {
            format!("map of {}", self.nested(values))
        } else {
            "object".to_owned()
        }
    }

    /// Brackets tell an array of nullable strings from a nullable array of strings.
    fn nested(&self, schema: &Value) -> String {
        let words = self.type_of(schema);
        if words.contains(" or ") {
            format!("({words})")
        } else {
            words
        }
    }

    fn name_of(&self, reference: &str) -> String {
        match reference.strip_prefix("#/$defs/") {
            Some(name) => {
                let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
                text(&name.replace("~1", "/").replace("~0", "~"))
            }
            None if reference == "#" => text(self.root),
            None => code(reference),
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn forms(schema: &Value) -> impl Iterator<Item = &Value> {
    list(&schema["oneOf"]).iter().chain(list(&schema["anyOf"]))
}

/// The format and the bounds, in brackets.
fn details(schema: &Value) -> String {
    let format = schema["format"].as_str();
    let mut details: Vec<_> = format.map(text).into_iter().collect();
    for (keyword, words) in BOUNDS {
        let bound = match schema.get(keyword) {
            // `uint64` says as much.
            Some(zero) if keyword == "minimum" && zero == 0 && format.is_some() => continue,
            Some(Value::String(pattern)) => code(pattern),
            Some(number) => number.to_string(),
            None => continue,
        };
        details.push(format!("{words} {bound}"));
    }
    if details.is_empty() {
        String::new()
    } else {
        format!(" ({})", details.join(", "))
    }
}
