//! The `OutboxEvent` derive. Use it through `outbox-contracts` or `outbox-runtime`.
//!
//! It works in four stages: `attr` reads the attributes, `model` gathers them with the fields,
//! `validate` checks the rules and `expand` writes the code.

mod attr;
mod errors;
mod expand;
mod model;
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
