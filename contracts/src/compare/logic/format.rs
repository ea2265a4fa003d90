//! The values of `format` whose meaning is known.

use std::collections::HashMap;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use chrono::{NaiveDateTime, NaiveTime};
use jsonschema::Validator;
use num_rational::BigRational;
use serde_json::json;

use super::number::whole;

/// A format of strings.
pub(crate) struct Format {
    pub name: &'static str,
    pub samples: &'static [&'static str],
    /// A pattern that every string of this format matches, and others too.
    pub outline: Option<&'static str>,
    /// Formats that admit every string of this one.
    pub within: &'static [&'static str],
}

const fn format(name: &'static str, samples: &'static [&'static str]) -> Format {
    Format {
        name,
        samples,
        outline: None,
        within: &[],
    }
}

impl Format {
    const fn outline(self, outline: &'static str) -> Self {
        Self {
            outline: Some(outline),
            ..self
        }
    }

    const fn within(self, within: &'static [&'static str]) -> Self {
        Self { within, ..self }
    }
}

const UUIDS: &[&str] = &[
    "67e55044-10b1-426f-9247-bb680e5fe0c8",
    "00000000-0000-0000-0000-000000000000",
    "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF",
];

pub(crate) const STRING_FORMATS: &[Format] = &[
    format("date", &["2026-01-02", "1999-12-31"]).outline(r"^\d{4}-\d\d-\d\d$"),
    format(
        "date-time",
        &[
            "2026-01-02T03:04:05Z",
            "1999-12-31T23:59:59.123456789+01:00",
        ],
    )
    .outline(r"^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d.+$"),
    format("time", &["03:04:05Z", "23:59:59.123456789+01:00"]).outline(r"^\d\d:\d\d:\d\d.+$"),
    format(
        "partial-date-time",
        &["2026-01-02T03:04:05", "1999-12-31T23:59:59.123456789"],
    ),
    format("partial-time", &["03:04:05", "23:59:59.123456789"]),
    format("duration", &["P1D", "PT1H30M"]).outline("^[Pp]"),
    format("uuid", UUIDS).outline("^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"),
    format("email", &["ann@example.com", "a@b.co"]).outline("@"),
    format("hostname", &["example.com", "a"]),
    format("ipv4", &["192.0.2.1", "0.0.0.0"])
        .outline(r"^[\d.]{7,15}$")
        .within(&["ip"]),
    format("ipv6", &["2001:db8::1", "::"])
        .outline(":")
        .within(&["ip"]),
    format("ip", &["192.0.2.1", "2001:db8::1"]),
    format("uri", &["https://example.com/", "urn:a:b"])
        .outline(":")
        .within(&["uri-reference", "iri", "iri-reference"]),
    format("uri-reference", &["/a", "https://example.com/"]).within(&["iri-reference"]),
    format("iri", &["https://example.com/", "https://example.com/é"])
        .outline(":")
        .within(&["iri-reference"]),
    format("iri-reference", &["/a", "/é"]),
    format("uri-template", &["/a/{b}", "/a"]),
    format("json-pointer", &["/a", ""]),
    format("relative-json-pointer", &["0/a", "1"]),
    format("regex", &["^a+$", "a"]),
];

/// The formats with which schemars and OpenAPI mark the width of a number.
pub(crate) const NUMBER_FORMATS: &[&str] = &[
    "int8", "int16", "int32", "int64", "int128", "int", "uint8", "uint16", "uint32", "uint64",
    "uint128", "uint", "float",
];

pub(crate) fn string_format(name: &str) -> Option<&'static Format> {
    STRING_FORMATS.iter().find(|format| format.name == name)
}

/// Whether `text` is of one of the [`STRING_FORMATS`].
pub(crate) fn accepts(name: &str, text: &str) -> bool {
    static STANDARD: LazyLock<HashMap<&str, Validator>> = LazyLock::new(|| {
        let options = jsonschema::options().should_validate_formats(true);
        let build = |name| Some((name, options.build(&json!({ "format": name })).ok()?));
        STRING_FORMATS
            .iter()
            .filter_map(|format| build(format.name))
            .collect()
    });
    match name {
        "partial-date-time" => text.parse::<NaiveDateTime>().is_ok(),
        "partial-time" => text.parse::<NaiveTime>().is_ok(),
        "ip" => text.parse::<IpAddr>().is_ok() || accepts("ipv4", text) || accepts("ipv6", text),
        _ => STANDARD
            .get(name)
            .is_some_and(|format| format.is_valid(&text.into())),
    }
}

/// The numbers that fit one of the [`NUMBER_FORMATS`]. `usize` and `isize` count as 64 bits.
pub(crate) fn range(name: &str) -> Option<RangeInclusive<BigRational>> {
    if !NUMBER_FORMATS.contains(&name) {
        return None;
    }
    let Some((sign, bits)) = name.split_once("int") else {
        // The largest `f32` is written as this, which is a little more than its exact value.
        let largest = BigRational::from_float(3.402_823_5e38_f64)?;
        return Some(-&largest..=largest);
    };
    let count = whole(2).pow(bits.parse().unwrap_or(64));
    let lowest = if sign == "u" {
        whole(0)
    } else {
        -&count / whole(2)
    };
    let highest = &lowest + count - whole(1);
    Some(lowest..=highest)
}
