//! Reads the keywords that hold no subschema.

use jsonschema::Draft;
use num_traits::{Signed, ToPrimitive};
use serde_json::Value;

use crate::compare::logic::{Formula, Formulas, Kind, Kinds, Limit, Name, Term, format, number};
use crate::compare::text::quoted;

/// What these keywords say about the properties that a writer declares.
#[derive(Default)]
pub(super) struct Summary {
    /// From `type`.
    pub kinds: Option<Kinds>,
    /// Names in `required`, and those that another property requires.
    pub required: Vec<Name>,
    pub min_properties: usize,
    /// The value is given whole or is not understood, so nothing in it counts as undeclared.
    pub is_open: bool,
}

pub(super) fn read(
    formulas: &mut Formulas,
    schema: &Value,
    draft: Draft,
) -> Result<(Vec<Formula>, Summary), String> {
    let Some(keywords) = schema.as_object() else {
        let kinds = (*schema == false).then(|| Kinds::of(&[]));
        return Ok((
            vec![(*schema != false).into()],
            Summary {
                kinds,
                ..Summary::default()
            },
        ));
    };
    let mut reader = Reader {
        formulas,
        assertions: Vec::new(),
        summary: Summary::default(),
    };
    for (keyword, value) in keywords {
        match keyword.as_str() {
            "type" => reader.kinds(value),
            "const" if draft >= Draft::Draft6 => reader.constants(std::slice::from_ref(value)),
            "enum" => reader.constants(listed(value)),
            "required" => reader.required(None, value),
            "dependentRequired" if draft < Draft::Draft201909 => {}
            "dependencies" | "dependentRequired" => {
                for (name, others) in value.as_object().into_iter().flatten() {
                    reader.required(Some(name), others);
                }
            }
            "pattern" => {
                let pattern = pattern(reader.formulas, value.as_str().unwrap_or_default())?;
                reader.assertions.push(pattern);
            }
            "format" => reader.format(value.as_str().unwrap_or_default()),
            _ => {
                if let Some(term) = bound(schema, keyword, value) {
                    reader.assert(term);
                }
            }
        }
    }
    reader.summary.min_properties = keywords.get("minProperties").and_then(count).unwrap_or(0);
    Ok((reader.assertions, reader.summary))
}

pub(super) fn pattern(formulas: &mut Formulas, source: &str) -> Result<Formula, String> {
    formulas.matching(source).ok_or_else(|| {
        format!(
            "pattern {} is not a regular expression, or is too large; correct it",
            quoted(source)
        )
    })
}

/// A count beyond `usize` is more than any value holds, so it can stand at the largest.
pub(super) fn count(value: &Value) -> Option<usize> {
    Some(
        number::exact(value.as_number()?)
            .to_usize()
            .unwrap_or(usize::MAX),
    )
}

fn listed(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn bound(schema: &Value, keyword: &str, value: &Value) -> Option<Term> {
    let limit = |inclusive| {
        Some(Limit {
            value: number::exact(value.as_number()?),
            inclusive,
        })
    };
    // In draft 4 the exclusive keywords are flags on `minimum` and `maximum`.
    Some(match keyword {
        "minimum" => Term::Minimum(limit(schema["exclusiveMinimum"] != true)?),
        "maximum" => Term::Maximum(limit(schema["exclusiveMaximum"] != true)?),
        "exclusiveMinimum" => Term::Minimum(limit(false)?),
        "exclusiveMaximum" => Term::Maximum(limit(false)?),
        "multipleOf" => Term::MultipleOf(Some(limit(true)?.value).filter(Signed::is_positive)?),
        "minLength" => Term::MinSize(Kind::String, count(value)?),
        "maxLength" => Term::MaxSize(Kind::String, count(value)?),
        "minItems" => Term::MinSize(Kind::Array, count(value)?),
        "maxItems" => Term::MaxSize(Kind::Array, count(value)?),
        "minProperties" => Term::MinSize(Kind::Object, count(value)?),
        "maxProperties" => Term::MaxSize(Kind::Object, count(value)?),
        "uniqueItems" if *value == true => Term::Unique,
        _ => return None,
    })
}

struct Reader<'a> {
    formulas: &'a mut Formulas,
    assertions: Vec<Formula>,
    summary: Summary,
}

impl Reader<'_> {
    fn assert(&mut self, term: Term) {
        self.assertions.push(self.formulas.add(term));
    }

    fn kinds(&mut self, names: &Value) {
        let kinds = listed(names).iter().flat_map(|name| match name.as_str() {
            Some("string") => &[Kind::String][..],
            Some("integer") => &[Kind::Integer],
            Some("number") => &[Kind::Integer, Kind::Fraction],
            Some("boolean") => &[Kind::Boolean],
            Some("null") => &[Kind::Null],
            Some("array") => &[Kind::Array],
            Some("object") => &[Kind::Object],
            _ => &[],
        });
        let kinds = Kinds::of(&kinds.copied().collect::<Vec<_>>());
        self.summary.kinds = Some(kinds);
        self.assert(Term::Kinds(kinds));
    }

    fn constants(&mut self, values: &[Value]) {
        self.summary.is_open |= values.iter().any(|value| Kind::of(value).is_container());
        self.assertions.push(self.formulas.constants(values));
    }

    /// `names` are required, if the property `given` is there.
    fn required(&mut self, given: Option<&str>, names: &Value) {
        let absent = given.map_or(Formula::FALSE, |name| {
            self.formulas
                .add(Term::Property(name.into(), Formula::FALSE))
        });
        for name in names
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            let present = self.formulas.add(Term::Required(name.into()));
            self.assertions.push(self.formulas.any([absent, present]));
            self.summary
                .required
                .extend(given.into_iter().chain([name]).map(Name::from));
        }
    }

    fn format(&mut self, name: &str) {
        if let Some(known) = format::string_format(name) {
            return self.assert(Term::Format(known.name));
        }
        let mut unclear = vec![Kind::String];
        if let Some(range) = format::range(name) {
            let (low, high) = range.into_inner();
            self.assert(Term::Minimum(Limit {
                value: low,
                inclusive: true,
            }));
            self.assert(Term::Maximum(Limit {
                value: high,
                inclusive: true,
            }));
        } else if name != "double" {
            unclear.extend([Kind::Integer, Kind::Fraction]);
        }
        let reason = format!("format {} is not known", quoted(name)).into();
        // The reason may be cut short, so the name itself tells two formats apart.
        let identity = self.formulas.constants([&name.into()]);
        let opaque = self.formulas.add(Term::Opaque { reason, identity });
        let applies = self.formulas.add(Term::Kinds(Kinds::of(&unclear)));
        self.assertions.push(self.formulas.any([!applies, opaque]));
    }
}
