//! The `OutboxEvent` and `KeyPart` derives. Use them through `outbox-contracts` or `outbox-runtime`.
//!
//! The first works in four stages: `attr` reads the attributes, `model` gathers them with the fields,
//! `validate` checks the rules and `expand` writes the code.

mod attr;
mod errors;
mod expand;
mod key_part;
mod model;
mod schema_fields;
mod topic;
mod validate;
mod wire_names;

use proc_macro::TokenStream;
use syn::{parse_macro_input, parse_quote};

#[doc = include_str!("derive.md")]
#[proc_macro_derive(OutboxEvent, attributes(topic, partition_key, aggregate_id, outbox))]
pub fn outbox_event(input: TokenStream) -> TokenStream {
    expand::derive(&parse_macro_input!(input), parse_quote!(::outbox_contracts)).into()
}

#[doc = include_str!("derive.md")]
#[proc_macro_derive(
    RuntimeOutboxEvent,
    attributes(topic, partition_key, aggregate_id, outbox)
)]
pub fn runtime_outbox_event(input: TokenStream) -> TokenStream {
    expand::derive(&parse_macro_input!(input), parse_quote!(::outbox_runtime)).into()
}

/// Makes a struct of one field a key, with the same text as that field.
#[proc_macro_derive(KeyPart, attributes(outbox))]
pub fn key_part(input: TokenStream) -> TokenStream {
    key_part::derive(&parse_macro_input!(input), parse_quote!(::outbox_contracts)).into()
}

/// Makes a struct of one field a key, with the same text as that field.
#[proc_macro_derive(RuntimeKeyPart, attributes(outbox))]
pub fn runtime_key_part(input: TokenStream) -> TokenStream {
    key_part::derive(&parse_macro_input!(input), parse_quote!(::outbox_runtime)).into()
}
