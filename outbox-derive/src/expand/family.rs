//! The code for a family, which hands each call on to the member in the variant.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};

use super::{implement, located_at, static_type};
use crate::model::Model;

pub fn expand(model: &Model, private: &TokenStream) -> TokenStream {
    let (variants, types): (Vec<_>, Vec<_>) = model.members().unzip();
    let indices: Vec<_> = (0..variants.len()).collect();
    let [event, event_type, version, payload] = locals();

    // With `for<'_>` a bound that fails switches the impl off instead of being an error. So a
    // family can be published without `Deserialize`, and consumed without `Serialize`.
    let each_member = |needed: TokenStream| -> Vec<_> {
        (types.iter().map(|ty| quote!(for<'__outbox> #ty: #needed))).collect()
    };
    let mut code = implement_all(
        model,
        private,
        &Bodies {
            members: member_infos(model, private),
            info: quote! {
                match self {
                    #(Self::#variants(#event) => <#types as #private::EventSet>::info(#event),)*
                }
            },
            encode_bounds: each_member(quote!(#private::Encode)),
            encode: quote! {
                match self {
                    #(Self::#variants(#event) => <#types as #private::Encode>::encode(#event),)*
                }
            },
            decode_bounds: each_member(quote!(#private::Decode)),
            decode: quote! {
                match #private::find(<Self as #private::Family>::VARIANTS, #event_type, #version) {
                    #(#indices => #private::decode_member::<#types, Self>(
                        #event_type, #version, #payload, Self::#variants
                    ),)*
                    _ => #private::None,
                }
            },
        },
    );
    code.extend(distinctness_checks(model, private));
    code
}

/// Keeps the checks on the well-formed members, so that their errors come in the same compile.
pub fn placeholder(model: &Model, private: &TokenStream) -> TokenStream {
    let never = quote!(#private::panic!());
    let mut bodies = Bodies {
        info: never.clone(),
        encode: never.clone(),
        decode: never,
        ..Bodies::default()
    };
    let mut code = TokenStream::new();
    // With a key on a field, this is more likely one event that has lost its topic.
    if model.is_concrete() && model.key_fields().next().is_none() {
        bodies.members = member_infos(model, private);
        code = distinctness_checks(model, private);
    }
    code.extend(implement_all(model, private, &bodies));
    code
}

fn member_infos(model: &Model, private: &TokenStream) -> TokenStream {
    let types = model.members().map(|(_, ty)| ty);
    quote!(#(<#types as #private::EventSet>::MEMBERS),*)
}

#[derive(Default)]
struct Bodies {
    members: TokenStream,
    info: TokenStream,
    encode_bounds: Vec<TokenStream>,
    encode: TokenStream,
    decode_bounds: Vec<TokenStream>,
    decode: TokenStream,
}

fn locals() -> [proc_macro2::Ident; 4] {
    ["event", "event_type", "version", "payload"]
        .map(|name| format_ident!("__{name}", span = Span::mixed_site()))
}

fn implement_all(model: &Model, private: &TokenStream, bodies: &Bodies) -> TokenStream {
    let Bodies {
        members,
        info,
        encode,
        decode,
        ..
    } = bodies;
    let [_, event_type, version, payload] = locals();
    let variants = quote!(const VARIANTS: &'static [&'static [#private::EventInfo]] = &[#members];);
    let all = if members.is_empty() {
        quote!([])
    } else {
        // The length of an array cannot name `Self` or a lifetime.
        let family = static_type(model);
        let variants = quote!(<#family as #private::Family>::VARIANTS);
        quote!(#private::flatten::<{ #private::count(#variants) }>(#variants))
    };
    let set = quote! {
        const MEMBERS: &'static [#private::EventInfo] = &#all;
        #[inline]
        fn info(&self) -> &'static #private::EventInfo { #info }
    };
    // `#[inline]` puts off code generation until a crate calls the method.
    let encode = quote! {
        #[inline]
        fn encode(&self) -> #private::Result<#private::EncodedEvent, #private::EncodeError> {
            #encode
        }
    };
    let decode = quote! {
        #[inline]
        fn decode(#event_type: &#private::str, #version: #private::u32, #payload: &#private::str)
            -> #private::Option<#private::Result<Self, #private::JsonError>>
        {
            #decode
        }
    };
    [
        (quote!(#private::Family), &[][..], variants),
        (quote!(#private::EventSet), &[], set),
        (quote!(#private::Encode), &bodies.encode_bounds, encode),
        (quote!(#private::Decode), &bodies.decode_bounds, decode),
    ]
    .iter()
    .map(|(implemented, bounds, body)| implement(model, implemented, bounds, body))
    .collect()
}

/// The members' names are known only to the compiler, so it does the comparing.
fn distinctness_checks(model: &Model, private: &TokenStream) -> TokenStream {
    let family = static_type(model);
    let check = |(index, (variant, _)): (usize, (&proc_macro2::Ident, _))| {
        let message = format!(
            "variant `{variant}` has the same event type, or alias, and version as an earlier member of the family; give one of them another `event_type` or `version`"
        );
        let refuse = located_at(&quote!(#private::panic!(#message)), variant.span());
        quote! {
            #[allow(deprecated)]
            const _: () = if #private::is_shadowed(
                <#family as #private::EventSet>::MEMBERS, <#family as #private::Family>::VARIANTS, #index
            ) {
                #refuse
            };
        }
    };
    model.members().enumerate().skip(1).map(check).collect()
}
