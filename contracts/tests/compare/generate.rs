//! Random schemas and values, over so few names and numbers that they often meet.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const NAMES: [&str; 3] = ["a", "b", "ab"];
const TEXTS: [&str; 9] = ["", "a", "b", "ab", "ba", "abc", "é", "12", "2026-01-02"];
const PATTERNS: [&str; 6] = ["^a", "b$", "^[ab]*$", "a|b", r"^\d+$", "^.$"];
const NUMBERS: [f64; 9] = [-1.0, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];

pub struct Generator(pub Rng);

impl Generator {
    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.0.usize(..from.len())]
    }

    fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(1..=most)).map(|_| make(self)).collect()
    }

    pub fn value(&mut self, depth: usize) -> Value {
        match self.0.u8(..if depth == 0 { 8 } else { 16 }) {
            0 => Value::Null,
            1 => self.0.bool().into(),
            2 => self.pick(&NUMBERS).into(),
            3 | 4 => self.0.i8(-2..7).into(),
            5..8 => self.pick(&TEXTS).into(),
            8..11 => (0..self.0.u8(..4)).map(|_| self.value(depth - 1)).collect(),
            _ => (0..self.0.u8(..4))
                .map(|_| (self.pick(&["a", "b", "ab", "c"]), self.value(depth - 1)))
                .collect(),
        }
    }

    /// A schema that may use any keyword, and refer to itself from inside a container.
    pub fn schema(&mut self, depth: usize, inside: bool) -> Value {
        match self.0.u8(..20) {
            0 => self.0.bool().into(),
            1 if inside => json!({"$ref": "#"}),
            _ => Value::Object(
                self.some(3, |this| this.keyword(depth, inside))
                    .into_iter()
                    .collect(),
            ),
        }
    }

    fn keyword(&mut self, depth: usize, inside: bool) -> (String, Value) {
        let (keyword, value) = if depth > 0 && self.0.bool() {
            self.applicator(depth - 1, inside)
        } else {
            self.assertion()
        };
        (keyword.to_owned(), value)
    }

    fn assertion(&mut self) -> (&'static str, Value) {
        match self.0.u8(..16) {
            0..4 => ("type", self.pick(&TYPES).into()),
            4 => (
                "type",
                json!([self.pick(&TYPES[..3]), self.pick(&TYPES[3..])]),
            ),
            5 => ("const", self.value(1)),
            6 => ("enum", self.some(3, |this| this.value(1)).into()),
            7 | 8 => (
                self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
                self.pick(&NUMBERS).into(),
            ),
            9 => ("multipleOf", self.pick(&[0.5, 1.0, 1.5, 2.0, 3.0]).into()),
            10 | 11 => {
                let sizes = [
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                    "maxProperties",
                ];
                (self.pick(&sizes), self.0.u8(..4).into())
            }
            12 => ("pattern", self.pick(&PATTERNS).into()),
            13 | 14 => ("required", json!([self.pick(&NAMES)])),
            _ => match self.0.u8(..4) {
                0 => ("uniqueItems", true.into()),
                1 => ("format", "date".into()),
                2 => (
                    self.pick(&["minContains", "maxContains"]),
                    self.0.u8(..3).into(),
                ),
                _ => (
                    "dependentRequired",
                    json!({self.pick(&NAMES): [self.pick(&NAMES)]}),
                ),
            },
        }
    }

    fn applicator(&mut self, depth: usize, inside: bool) -> (&'static str, Value) {
        let keyed = |this: &mut Self, keys: &[&str], inside| {
            Value::from_iter(this.some(2, |this| (this.pick(keys), this.schema(depth, inside))))
        };
        match self.0.u8(..16) {
            0..4 => (
                self.pick(&["allOf", "anyOf", "oneOf"]),
                self.some(3, |this| this.schema(depth, inside)).into(),
            ),
            4..6 => (
                self.pick(&["not", "if", "then", "else"]),
                self.schema(depth, inside),
            ),
            6..9 => ("properties", keyed(self, &NAMES, true)),
            9 => ("patternProperties", keyed(self, &PATTERNS, true)),
            10 => ("dependentSchemas", keyed(self, &NAMES, inside)),
            11 => (
                "prefixItems",
                self.some(2, |this| this.schema(depth, true)).into(),
            ),
            12 => (
                self.pick(&["additionalProperties", "unevaluatedProperties"]),
                false.into(),
            ),
            _ => {
                let keywords = [
                    "items",
                    "contains",
                    "additionalProperties",
                    "unevaluatedProperties",
                    "propertyNames",
                ];
                (self.pick(&keywords), self.schema(depth, true))
            }
        }
    }

    /// Adds, replaces or drops one keyword somewhere in a schema.
    pub fn mutate(&mut self, schema: &mut Value) {
        let Some(keywords) = schema.as_object_mut() else {
            return *schema = self.schema(1, false);
        };
        let mut inner: Vec<&mut Value> = Vec::new();
        for (keyword, value) in keywords.iter_mut() {
            match (keyword.as_str(), value) {
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => {
                    inner.extend(list)
                }
                ("properties" | "patternProperties", Value::Object(map)) => {
                    inner.extend(map.values_mut())
                }
                ("not" | "if" | "items" | "contains" | "additionalProperties", value) => {
                    inner.push(value)
                }
                _ => {}
            }
        }
        if !inner.is_empty() && self.0.bool() {
            let index = self.0.usize(..inner.len());
            self.mutate(inner[index]);
        } else if let Some(dropped) = self
            .0
            .choice(keywords.keys().cloned())
            .filter(|_| self.0.bool())
        {
            keywords.remove(&dropped);
        } else {
            keywords.extend([self.keyword(1, false)]);
        }
    }

    /// A schema such as serde types have, and a value with only the properties that it declares.
    ///
    /// The schema depends on `self` alone and the value on `values` too, so that the same seed
    /// gives one schema and many values.
    pub fn typed(&mut self, depth: usize, values: &mut Self) -> (Value, Value) {
        match self.0.u8(..if depth == 0 { 3 } else { 11 }) {
            0 => (
                json!({"type": "integer", "maximum": 3}),
                values.0.i8(-1..=3).into(),
            ),
            2 => (true.into(), values.value(2)),
            1 => (json!({"type": "string"}), values.pick(&TEXTS).into()),
            3 => {
                let (schema, value) = self.typed(depth - 1, values);
                (
                    json!({"type": "array", "items": schema}),
                    vec![value; values.0.usize(..2)].into(),
                )
            }
            4 => {
                let (schema, value) = self.typed(depth - 1, values);
                (
                    json!({"type": "object", "additionalProperties": schema}),
                    json!({values.pick(&NAMES): value}),
                )
            }
            5 | 6 => {
                let (schemas, mut samples): (Vec<_>, Vec<_>) = self
                    .some(3, |this| this.typed(depth - 1, values))
                    .into_iter()
                    .unzip();
                (
                    json!({"anyOf": schemas}),
                    samples.swap_remove(values.0.usize(..samples.len())),
                )
            }
            7 => {
                let (halves, value) = self.halves(depth, values);
                (json!({"allOf": halves}), value)
            }
            _ => self.record(depth, values),
        }
    }

    /// Two schemas that each declare half of an object, and half of an object inside it.
    fn halves(&mut self, depth: usize, values: &mut Self) -> ([Value; 2], Value) {
        let ((a, first), (b, second)) =
            (self.typed(depth - 1, values), self.typed(depth - 1, values));
        let mut halves = [
            json!({"properties": {"a": a}}),
            json!({"type": "object", "properties": {"b": b}}),
        ];
        let mut value = json!({"a": first, "b": second});
        if depth > 1 {
            (
                [halves[0]["properties"]["ab"], halves[1]["properties"]["ab"]],
                value["ab"],
            ) = self.halves(depth - 1, values);
        }
        (halves, value)
    }

    fn record(&mut self, depth: usize, values: &mut Self) -> (Value, Value) {
        let (mut properties, mut required, mut value) = (Map::new(), Vec::new(), Map::new());
        for name in NAMES {
            if self.0.bool() {
                let (schema, sample) = self.typed(depth - 1, values);
                properties.insert(name.to_owned(), schema);
                required.extend(self.0.bool().then_some(name));
                if required.contains(&name) || values.0.bool() {
                    value.insert(name.to_owned(), sample);
                }
            }
        }
        (
            json!({"type": "object", "properties": properties, "required": required}),
            value.into(),
        )
    }
}
