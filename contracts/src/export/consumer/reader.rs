//! A consumer's copy of an event, and what it asks of a payload.

#![expect(missing_docs, reason = "public only for generated code")]

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::descent::{Descent, Struct};
use crate::EventInfo;
use crate::export::samples::codec::{self, Implements, Refusal};
use crate::export::samples::keys::ANY_KEY;
use crate::export::samples::values::{child, places, split, with};

#[derive(Clone, Copy)]
pub struct Reads {
    decode: fn(&'static str) -> serde_json::Result<()>,
    descend: fn(Descent<'_>),
}

impl<T: Deserialize<'static>> Implements<T> {
    pub const READS: Option<Reads> = Some(Reads {
        decode: |text| serde_json::from_str::<T>(text).map(drop),
        descend: |descent| drop(T::deserialize(descent)),
    });
}

pub trait LacksReads {
    const READS: Option<Reads> = None;
}

impl<T> LacksReads for Implements<T> {}

/// An event that is marked `no_contract`.
pub struct Reader {
    pub info: EventInfo,
    pub rust_type: &'static str,
    /// For each of the type's own fields, the names that it is read under.
    pub fields: &'static [&'static [&'static str]],
    pub reads: Option<Reads>,
}

/// Filled in by the linker. Its name is global, hence the prefix.
#[linkme::distributed_slice]
pub static OUTBOX_COPIES: [Reader];

impl Reader {
    pub(super) fn refusal(&self, payload: &Value) -> Option<Refusal> {
        codec::call(payload, self.reads?.decode).err()
    }

    /// Each field that the copy reads and no payload has, with the fields that stand in its place.
    pub(super) fn unwritten(&self, payloads: &[Value]) -> BTreeMap<&'static str, BTreeSet<String>> {
        let mut objects = BTreeMap::<Struct, Vec<_>>::new();
        let mut everywhere = BTreeSet::new();
        for payload in payloads {
            for (pointer, value) in places(payload) {
                let Some(members) = value.as_object() else {
                    continue;
                };
                everywhere.extend(members.keys().cloned());
                if let Some(found) = self.struct_at(payload, &pointer) {
                    objects
                        .entry(found)
                        .or_default()
                        .push((payload, pointer, members));
                }
            }
        }

        let mut unwritten = BTreeMap::new();
        // serde shows no fields of a tagged enum, nor of a struct that flattens another.
        for names in self.fields {
            if !names
                .iter()
                .chain([&ANY_KEY])
                .any(|name| everywhere.contains(*name))
            {
                unwritten.extend(names.first().map(|name| (*name, everywhere.clone())));
            }
        }
        for ((_, fields), objects) in objects {
            let written: BTreeSet<_> = objects.iter().flat_map(|it| it.2.keys().cloned()).collect();
            // A second name of a field that is written clashes with the first.
            let is_alias = |name: &str| {
                objects.iter().any(|(payload, pointer, members)| {
                    members.values().any(|value| {
                        let both = with(payload, &child(pointer, name), Some(value.clone()));
                        (self.refusal(&both))
                            .is_some_and(|it| it.cause.starts_with("duplicate field"))
                    })
                })
            };
            for name in fields {
                if !written.contains(*name) && !written.contains(ANY_KEY) && !is_alias(name) {
                    unwritten.insert(*name, written.clone());
                }
            }
        }
        unwritten
    }

    fn struct_at(&self, payload: &Value, pointer: &str) -> Option<Struct> {
        let way: Vec<_> = (pointer.split('/').skip(1))
            .map(|step| split(&format!("/{step}")).1)
            .collect();
        let found = Cell::new(None);
        (self.reads?.descend)(Descent {
            value: payload,
            way: Some(&way),
            found: &found,
        });
        found.get()
    }
}
