//! The code for one event. It is kept small: encoding and decoding are blanket impls.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};

use syn::spanned::Spanned;

use super::{implement, located_at, static_type};
use crate::model::{Field, Model, Role, Shape};
use crate::{attr, schema_fields, validate, wire_names};

pub fn expand(model: &Model, private: &TokenStream) -> TokenStream {
    let (topic, event_type) = (model.topic(), model.event_type());
    let (version, aggregate) = (model.version(), model.aggregate());
    let aliases = &model.attrs.aliases;
    let sequenced = model.attrs.unsequenced.is_none();
    let key = text_of(model, Role::PartitionKey, private);
    let aggregate_id = text_of(model, Role::AggregateId, private)
        .map(|id| quote!(fn aggregate_id(&self) -> #private::String { #id }));

    let needs_schemas = model.attrs.no_contract.is_none() && schema_fields::is_derived();
    let field_types = schema_fields::types(model.input)
        .into_iter()
        .filter(|_| needs_schemas);

    let body = quote! {
        const INFO: #private::EventInfo =
            #private::info(#topic, #event_type, &[#(#aliases),*], #version, #aggregate, #sequenced);
        #[inline]
        fn partition_key(&self) -> #private::PartitionKey {
            #(let _ = #private::has_schema::<#field_types>;)*
            #private::key(#key)
        }
        #aggregate_id
    };
    let mut code = implement(model, &quote!(#private::OutboxEvent), &[], &body);
    code.extend(registration(model, private));
    code
}

/// Keeps the bounds on keys and derives, so that their errors come in the same compile.
pub fn placeholder(model: &Model, private: &TokenStream) -> TokenStream {
    let key_types = (model
        .key_fields()
        .filter(|field| field.is_key())
        .map(|field| field.ty))
    .filter(|ty| model.is_concrete() && validate::objection_to_key(ty).is_none());
    let body = quote! {
        const INFO: #private::EventInfo = #private::info("", "", &[], 0, "", false);
        fn partition_key(&self) -> #private::PartitionKey {
            #(let _ = <#key_types as #private::KeyPart>::to_key;)*
            #private::panic!()
        }
    };
    let mut code = implement(model, &quote!(#private::OutboxEvent), &[], &body);
    if model.is_concrete() {
        code.extend(registration(model, private));
    }
    code
}

fn registration(model: &Model, private: &TokenStream) -> TokenStream {
    let (ty, name) = (static_type(model), model.input.ident.to_string());
    if model.attrs.no_contract.is_some() {
        let fields = wire_names::as_read(model)
            .into_iter()
            .map(|names| quote!(&[#(#names),*]));
        return quote!(#private::register_copy!(#ty, #name, &[#(#fields),*]););
    }
    let [key, id] = wire_names::of_keys(model);
    let names_aggregate = attr::value(&model.attrs.aggregate).is_some();
    let (fields, functions): (Vec<_>, Vec<_>) = wire_names::converters(model).into_iter().unzip();
    quote! { #private::register!(
            #private::Registration::of::<#ty>, #ty, #name, &[#(#key),*], &[#(#id),*],
            #names_aggregate, &[#((#fields, #functions)),*]
        );
    }
}

/// An expression for the key or id as a `String`, if the user gave one.
fn text_of(model: &Model, role: Role, private: &TokenStream) -> Option<TokenStream> {
    if let Some(function) = attr::value(model.function(role)) {
        let call = quote!(&#function(self));
        let call = located_at(&call, function.span());
        return Some(quote!(#private::KeyPart::to_key(#call)));
    }
    if !model.has_field_for(role) {
        return None;
    }
    if let [shape @ Shape { variant: None, .. }] = model.shapes.as_slice() {
        let parts = shape.marked(role).map(|field| {
            let member = &field.member;
            (field, quote!(&self.#member))
        });
        return Some(joined(parts, role, private));
    }
    let arms = model.shapes.iter().map(|shape| arm(shape, role, private));
    Some(quote!(match self { #(#arms)* }))
}

fn arm(shape: &Shape, role: Role, private: &TokenStream) -> TokenStream {
    let variant = shape.variant.map(|variant| &variant.ident);
    let members = shape.marked(role).map(|field| &field.member);
    let bindings: Vec<_> = (0..shape.marked(role).count())
        .map(|index| format_ident!("__part{index}", span = Span::mixed_site()))
        .collect();
    let parts = (shape.marked(role).zip(&bindings)).map(|(field, name)| (field, quote!(#name)));
    let text = joined(parts, role, private);
    quote!(Self::#variant { #(#members: #bindings,)* .. } => #text,)
}

/// Takes each marked field with a reference to its value.
fn joined<'a>(
    fields: impl Iterator<Item = (&'a Field<'a>, TokenStream)>,
    role: Role,
    private: &TokenStream,
) -> TokenStream {
    let mut texts = Vec::new();
    for (field, value) in fields {
        let ty = field.ty;
        texts.extend(field.ways(role).iter().map(|way| match way.last() {
            None => quote!(<#ty as #private::KeyPart>::to_key(#value)),
            Some(last) => {
                let part = located_at(&quote!(&(#value)#(.#way)*), last.span());
                quote!(#private::KeyPart::to_key(#part))
            }
        }));
    }
    match texts.as_slice() {
        [only] => only.clone(),
        _ => quote!(#private::join(&[#(#texts),*])),
    }
}
