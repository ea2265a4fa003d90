//! What generated code and the runtime refer to. None of it is stable.

pub use core::option::Option::{self, None};
pub use core::result::Result;
pub use core::{panic, primitive::str, primitive::u32};
pub use std::string::String;

pub use serde_json::Error as JsonError;

pub use crate::__outbox_register as register;
pub use crate::__outbox_register_copy as register_copy;
pub use crate::decode::Decode;
pub use crate::encode::readable::check_readable;
pub use crate::encode::{Encode, EncodeError, EncodedEvent};
// The trait without the derive of the same name, for a facade that has its own.
pub use crate::event::{EventInfo, EventSet, OutboxEvent};
#[cfg(feature = "export")]
pub use crate::export::{
    consumer::reader::{LacksReads, OUTBOX_COPIES, Reader},
    samples::codec::{Codec, Implements, Lacks},
    test_line::run_contracts_test,
};
pub use crate::key::{KeyPart, PartitionKey};
pub use crate::registry::{Registration, has_schema};
#[cfg(feature = "export")]
pub use {crate::registry::OUTBOX_EVENTS, linkme};

pub mod wire_names;

#[must_use]
pub const fn info(
    topic: &'static str,
    event_type: &'static str,
    aliases: &'static [&'static str],
    version: u32,
    aggregate_type: &'static str,
    sequenced: bool,
) -> EventInfo {
    EventInfo {
        topic: crate::Topic(topic),
        event_type,
        aliases,
        version,
        aggregate_type,
        sequenced,
    }
}

#[must_use]
pub fn key(text: String) -> PartitionKey {
    PartitionKey(text)
}

#[must_use]
pub fn join(parts: &[String]) -> String {
    PartitionKey::joined(parts).0
}

/// What each variant of a family holds: one event, or the members of another family.
pub trait Family {
    const VARIANTS: &'static [&'static [EventInfo]];
}

#[must_use]
pub const fn count(mut variants: &[&[EventInfo]]) -> usize {
    let mut count = 0;
    while let [members, rest @ ..] = variants {
        (count, variants) = (count + members.len(), rest);
    }
    count
}

#[must_use]
pub const fn flatten<const COUNT: usize>(mut variants: &[&[EventInfo]]) -> [EventInfo; COUNT] {
    let (mut all, mut next) = ([info("", "", &[], 0, "", false); COUNT], 0);
    while let [members, rest @ ..] = variants {
        let mut members = *members;
        while let [member, others @ ..] = members {
            all[next] = *member;
            (next, members) = (next + 1, others);
        }
        variants = rest;
    }
    all
}

/// The index of the variant that reads such an envelope, or one past the last.
#[must_use]
pub fn find(variants: &[&[EventInfo]], event_type: &str, version: u32) -> usize {
    (variants.iter())
        .position(|members| members.iter().any(|it| it.matches(event_type, version)))
        .unwrap_or(variants.len())
}

/// One call for each variant compiles much faster than the same steps written out in the family.
pub fn decode_member<Member: Decode, Family>(
    event_type: &str,
    version: u32,
    payload: &str,
    variant: fn(Member) -> Family,
) -> Option<Result<Family, JsonError>> {
    Some(Member::decode(event_type, version, payload)?.map(variant))
}

/// Whether a family's variant would decode an envelope that an earlier variant decodes.
#[must_use]
pub const fn is_shadowed(all: &[EventInfo], variants: &[&[EventInfo]], index: usize) -> bool {
    let (before, [members, ..]) = variants.split_at(index) else {
        return false;
    };
    let (earlier, mut members) = (all.split_at(count(before)).0, *members);
    while let [member, rest @ ..] = members {
        if is_among(member, earlier) {
            return true;
        }
        members = rest;
    }
    false
}

const fn is_among(member: &EventInfo, mut others: &[EventInfo]) -> bool {
    while let [other, rest @ ..] = others {
        // Version 0 marks a type whose derive has failed, and has been reported already.
        if other.version == member.version && member.version != 0 && shares_a_name(member, other) {
            return true;
        }
        others = rest;
    }
    false
}

const fn shares_a_name(one: &EventInfo, other: &EventInfo) -> bool {
    let (mut name, mut aliases) = (one.event_type, one.aliases);
    while !answers_to(other, name) {
        let [next, rest @ ..] = aliases else {
            return false;
        };
        (name, aliases) = (next, rest);
    }
    true
}

const fn answers_to(info: &EventInfo, wanted: &str) -> bool {
    let (mut name, mut aliases) = (info.event_type, info.aliases);
    while !same(name.as_bytes(), wanted.as_bytes()) {
        let [next, rest @ ..] = aliases else {
            return false;
        };
        (name, aliases) = (next, rest);
    }
    true
}

/// Compares from the end, where the names of one family differ.
const fn same(mut one: &[u8], mut other: &[u8]) -> bool {
    loop {
        match (one, other) {
            ([], []) => return true,
            ([left @ .., a], [right @ .., b]) if *a == *b => (one, other) = (left, right),
            _ => return false,
        }
    }
}
