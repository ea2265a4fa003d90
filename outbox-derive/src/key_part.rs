//! The `KeyPart` derive, for a struct that wraps one key.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Path};

use crate::errors::Errors;
use crate::{attr, validate};

pub fn derive(input: &DeriveInput, facade: Path) -> TokenStream {
    let mut errors = Errors::default();
    let attrs = attr::of_type(&input.attrs, &mut errors);
    let facade = attr::value(&attrs.krate).unwrap_or(&facade);
    let private = quote!(#facade::__private);
    let name = &input.ident;
    let only_field = match &input.data {
        Data::Struct(data) if data.fields.len() == 1 => {
            data.fields.iter().zip(data.fields.members()).next()
        }
        _ => None,
    };

    // A mistake still gets the trait, or every use of the type would add an error of its own.
    let (mut body, mut bound) = (quote!(#private::panic!()), None);
    if let Some((field, member)) = only_field {
        let ty = &field.ty;
        if let Some(objection) = validate::objection_to_key(ty) {
            errors.at(ty, objection);
        } else {
            body = quote!(<#ty as #private::KeyPart>::to_key(&self.#member));
            bound = (input.generics.type_params().next()).map(|_| quote!(#ty: #private::KeyPart));
        }
    } else {
        let message =
            format!("`{name}` is not a struct of one field; implement `KeyPart` for it by hand");
        errors.at(name, message);
    }
    let (parameters, arguments, clause) = input.generics.split_for_impl();
    let own_bounds = clause.iter().flat_map(|clause| &clause.predicates);
    let mut code = quote! {
        #[automatically_derived]
        #[allow(deprecated)]
        impl #parameters #private::KeyPart for #name #arguments where #(#own_bounds,)* #bound {
            fn to_key(&self) -> #private::String { #body }
        }
    };
    code.extend(errors.into_tokens());
    code
}
