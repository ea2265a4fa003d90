//! Writes the code. Every path in it goes through the facade's `__private` module.

mod event;
mod family;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{DeriveInput, Path};

use crate::errors::Errors;
use crate::model::{Kind, Model};
use crate::{attr, validate};

pub fn derive(input: &DeriveInput, facade: Path) -> TokenStream {
    let mut errors = Errors::default();
    let model = Model::new(input, &mut errors);
    validate::check(&model, &mut errors);

    let facade = attr::value(&model.attrs.krate).unwrap_or(&facade);
    let private = quote!(#facade::__private);
    // A mistake still gets its traits, or every use of the type would add an error of its own.
    let mut code = match (model.kind, errors.is_empty()) {
        (Kind::Event, true) => event::expand(&model, &private),
        (Kind::Event, false) => event::placeholder(&model, &private),
        (Kind::Family, true) => family::expand(&model, &private),
        (Kind::Family, false) => family::placeholder(&model, &private),
    };
    code.extend(errors.into_tokens());
    code
}

/// `impl Trait for Type`, with the type's generics and any further `bounds`.
fn implement(
    model: &Model,
    implemented: &TokenStream,
    bounds: &[TokenStream],
    body: &TokenStream,
) -> TokenStream {
    let name = &model.input.ident;
    let (parameters, arguments, clause) = model.input.generics.split_for_impl();
    let own_bounds = clause.iter().flat_map(|clause| &clause.predicates);
    quote! {
        #[automatically_derived]
        #[allow(deprecated)]
        impl #parameters #implemented for #name #arguments where #(#own_bounds,)* #(#bounds,)* {
            #body
        }
    }
}

/// The type with every lifetime set to `'static`, for use outside an impl.
fn static_type(model: &Model) -> TokenStream {
    let name = &model.input.ident;
    let lifetimes: Vec<_> = (model.input.generics.lifetimes())
        .map(|_| quote!('static))
        .collect();
    if lifetimes.is_empty() {
        name.to_token_stream()
    } else {
        quote_spanned!(name.span()=> #name<#(#lifetimes),*>)
    }
}

/// Moves our tokens onto the user's, so that the compiler's own errors underline the culprit.
fn located_at(tokens: &TokenStream, span: Span) -> TokenStream {
    (tokens.clone().into_iter())
        .map(|mut token| {
            token.set_span(token.span().located_at(span));
            token
        })
        .collect()
}
