//! The `Trace` derive of the g1gc garbage collector. Use it through the `g1gc` crate.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Data, DataStruct, DeriveInput, Error, Fields, Generics, parse_macro_input, parse_quote};

/// Lets a struct be an object, a field or an array element on the collected heap.
///
/// Also defines the struct's twin, named `New` followed by its name, from which objects are made. Type parameters must
/// be `Trace`, unless the struct bounds them by `Managed`, `Kind`, `Nullable` or `Scalar` itself.
#[proc_macro_derive(Trace)]
pub fn derive_trace(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

fn fields_of(input: &DeriveInput) -> Result<&Fields, Error> {
    let refuse = |problem: &str| Err(Error::new_spanned(&input.ident, problem));
    let is_packed = |attribute: &syn::Attribute| {
        attribute.path().is_ident("repr") && mentions(attribute.to_token_stream(), &["packed"])
    };
    match &input.data {
        Data::Enum(_) => refuse(
            "`Trace` cannot be derived for an enum, since the collector must know which words are references without \
             running code. An enum of plain data needs only `Copy`. For variants with references, make each a struct \
             and hold it in a `Ref<Any>` or a `Slot<Tagged>`, then use `downcast`",
        ),
        Data::Union(_) => refuse("`Trace` cannot be derived for a union; one of plain data needs only `Copy`"),
        _ if input.generics.lifetimes().next().is_some() => {
            refuse("an object cannot hold a borrow; refer to other objects with `Ref<T>` fields")
        }
        _ if input.attrs.iter().any(is_packed) => refuse("`Trace` cannot be derived for a packed struct"),
        Data::Struct(DataStruct { fields, .. }) if fields.is_empty() => {
            refuse("a struct with no fields needs only `Copy`")
        }
        Data::Struct(DataStruct { fields, .. }) => Ok(fields),
    }
}

fn mentions(tokens: TokenStream, words: &[&str]) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => words.iter().any(|word| ident == word),
        TokenTree::Group(group) => mentions(group.stream(), words),
        _ => false,
    })
}

/// In the twin, `Self` would mean the twin.
fn replace_self(tokens: TokenStream, with: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => with.clone(),
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), replace_self(group.stream(), with)).into_token_stream()
        }
        other => other.into_token_stream(),
    };
    tokens.into_iter().flat_map(replace).collect()
}

fn bounded(generics: &Generics) -> Generics {
    const OWN_BOUNDS: &[&str] = &["Managed", "Kind", "Nullable", "Scalar"];
    let mut bounded = generics.clone();
    for parameter in generics.type_params() {
        let name = &parameter.ident;
        let mut predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let is_bounded = mentions(parameter.bounds.to_token_stream(), OWN_BOUNDS)
            || predicates.any(|predicate| {
                matches!(predicate, syn::WherePredicate::Type(bound)
                    if *name == bound.bounded_ty.to_token_stream().to_string() && mentions(bound.bounds.to_token_stream(), OWN_BOUNDS))
            });
        if !is_bounded {
            bounded.make_where_clause().predicates.push(parse_quote!(#name: ::g1gc::Trace));
        }
    }
    bounded
}

fn expand(input: &DeriveInput) -> Result<TokenStream, Error> {
    let (fields, name, visibility) = (fields_of(input)?, &input.ident, &input.vis);
    let generics = bounded(&input.generics);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let mut twin_generics = generics.clone();
    twin_generics.params.insert(0, parse_quote!('m));
    let (twin_parameters, twin_arguments, _) = twin_generics.split_for_impl();
    let (twin, twin_doc) = (format_ident!("New{name}"), format!("What a new `{name}` is made from."));
    let twin_fields = fields.iter().map(|field| {
        let (visibility, name, colon) = (&field.vis, &field.ident, &field.colon_token);
        let docs = field.attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
        let own_name = &input.ident;
        let field_type = replace_self(field.ty.to_token_stream(), &quote!(#own_name #arguments));
        quote!(#(#docs)* #visibility #name #colon <#field_type as ::g1gc::Trace>::New<'m>)
    });
    let twin_body = match fields {
        Fields::Named(_) => quote!(#bounds { #(#twin_fields),* }),
        _ => quote!((#(#twin_fields),*) #bounds;),
    };
    let members: Vec<_> = fields.members().collect();
    // Only field names appear in the code, so none of the user's tokens can run inside `unsafe`.
    Ok(quote! {
        #[doc = #twin_doc]
        #visibility struct #twin #twin_generics #twin_body

        // SAFETY: the slots are those of the fields, at their offsets, and `build` names every field.
        #[automatically_derived]
        unsafe impl #parameters ::g1gc::Trace for #name #arguments #bounds {
            type New<'m> = #twin #twin_arguments;

            const SLOTS: ::g1gc::__derive::SlotMap = ::g1gc::__derive::SlotMap::EMPTY #(.with_field(
                ::g1gc::__derive::slots_of(|this: &Self| &raw const this.#members),
                ::core::mem::offset_of!(Self, #members),
            ))*;

            #[inline(always)]
            unsafe fn build(new: Self::New<'_>) -> Self {
                // SAFETY: passed on to the caller.
                unsafe { Self { #(#members: ::g1gc::Trace::build(new.#members)),* } }
            }
        }

        #[automatically_derived]
        impl #twin_parameters ::g1gc::Init<'m> for #twin #twin_arguments #bounds {
            type Object = #name #arguments;
        }

        const _: () = {
            trait ObjectsAreNeverDroppedSoUseOwnedInstead {}
            #[allow(drop_bounds)]
            impl<T: ::core::ops::Drop> ObjectsAreNeverDroppedSoUseOwnedInstead for T {}
            impl #parameters ObjectsAreNeverDroppedSoUseOwnedInstead for #name #arguments #bounds {}
        };
    })
}
