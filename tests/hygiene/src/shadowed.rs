//! No prelude, and something else under each name that generated code could lean on.

#![no_implicit_prelude]
#![allow(
    dead_code,
    non_camel_case_types,
    non_upper_case_globals,
    unused_macros,
    missing_docs
)]

struct Option;
struct Some;
struct None;
struct Result;
struct Ok;
struct Err;
struct String;
struct Box;
struct Vec;
struct str;
struct u32;
struct usize;
struct bool;
struct EventInfo;
struct PartitionKey;
trait Sized {}
trait OutboxEvent {}
mod core {}
mod std {}
mod outbox_contracts {}
const event: () = ();
const payload: () = ();
const version: () = ();
const event_type: () = ();

macro_rules! shadow {
    ($($name:ident)*) => {$(
        macro_rules! $name { () => {}; }
    )*};
}
shadow!(panic assert concat format module_path stringify);

/// Stands in for the derives of serde and schemars, which are not under test here.
macro_rules! opaque {
    ($name:ident) => {
        #[allow(deprecated)]
        const _: () = {
            use ::renamed_schemars::{JsonSchema, Schema, SchemaGenerator};
            use ::renamed_serde::{Serialize, Serializer};
            use ::std::{borrow::Cow, primitive::str, result::Result};

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                    to.serialize_unit()
                }
            }

            impl JsonSchema for $name {
                fn schema_name() -> Cow<'static, str> {
                    Cow::Borrowed(::std::stringify!($name))
                }

                fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                    <() as JsonSchema>::json_schema(generator)
                }
            }
        };
    };
}

#[derive(::outbox_contracts::OutboxEvent)]
#[topic = "yard.crate.packed.v2"]
#[outbox(alias = "Boxed", unsequenced)]
pub struct Packed(#[partition_key] u8, #[aggregate_id] u8);
opaque!(Packed);

#[derive(::outbox_contracts::OutboxEvent)]
#[topic = "yard.crate.retired"]
#[deprecated]
pub struct Retired(#[partition_key] u8);
opaque!(Retired);

impl Packed {
    // Inherent items win over a trait's, unless the trait is named.
    const INFO: () = ();
    const fn encode() {}
    const fn decode() {}
}

#[derive(::outbox_contracts::OutboxEvent)]
#[topic = "yard.crate.moved"]
#[outbox(aggregate_id = seven, no_contract)]
pub enum Moved {
    Near(#[partition_key] u8),
    Far {
        #[partition_key]
        from: u8,
        #[partition_key]
        to: u8,
    },
}

const fn seven(_: &Moved) -> u8 {
    7
}

#[derive(::outbox_contracts::OutboxEvent)]
pub enum Family {
    Some(Packed),
    None(Moved),
}

impl Family {
    const MEMBERS: () = ();
}

/// The name and the key's type come from a macro's caller, so their spans differ from the derive's.
macro_rules! declare {
    ($name:ident, $topic:literal, $field:ident: $key:ty) => {
        #[derive(::outbox_contracts::OutboxEvent)]
        #[topic = $topic]
        #[outbox(no_contract)]
        pub struct $name {
            #[partition_key]
            $field: $key,
        }
    };
}
declare!(Declared, "yard.crate.declared", id: u8);
