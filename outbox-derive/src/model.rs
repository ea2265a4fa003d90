//! The input as we understand it. It keeps the user's tokens, so that errors can point at them.

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Fields, LitStr, Member, Path, Type, Variant};

use crate::attr::{self, FieldAttrs, Mark, Setting, TypeAttrs};
use crate::errors::Errors;
use crate::topic;

pub struct Model<'a> {
    pub input: &'a DeriveInput,
    pub attrs: TypeAttrs,
    pub kind: Kind,
    /// A struct has one shape, an enum one for each variant, and a union none.
    pub shapes: Vec<Shape<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Event,
    Family,
}

pub struct Shape<'a> {
    pub variant: Option<&'a Variant>,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub ty: &'a Type,
    attrs: FieldAttrs<'a>,
}

/// The two things that are made from an event's fields.
#[derive(Clone, Copy)]
pub enum Role {
    PartitionKey,
    AggregateId,
}

impl Role {
    pub const ALL: [Self; 2] = [Self::PartitionKey, Self::AggregateId];

    pub fn name(self) -> &'static str {
        match self {
            Self::PartitionKey => "partition_key",
            Self::AggregateId => "aggregate_id",
        }
    }
}

impl<'a> Model<'a> {
    pub fn new(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        let mut attrs = attr::of_type(&input.attrs, errors);
        let shapes = match &input.data {
            Data::Struct(data) => vec![Shape::new(None, &data.fields, errors)],
            Data::Enum(data) => (data.variants.iter())
                .map(|variant| {
                    attrs.has_misplaced_key |= attr::of_variant(&variant.attrs, errors);
                    Shape::new(Some(variant), &variant.fields, errors)
                })
                .collect(),
            Data::Union(_) => Vec::new(),
        };
        // An enum with a key and no member events has forgotten its topic, and is told so.
        let meant_as_event = shapes.iter().any(|shape| {
            shape.member().is_none() && shape.marked(Role::PartitionKey).next().is_some()
        });
        let kind = match input.data {
            Data::Enum(_) if attrs.topic.is_none() && !meant_as_event => Kind::Family,
            _ => Kind::Event,
        };
        Self {
            input,
            attrs,
            kind,
            shapes,
        }
    }

    pub fn topic(&self) -> Option<String> {
        attr::value(&self.attrs.topic).map(LitStr::value)
    }

    pub fn event_type(&self) -> String {
        attr::value(&self.attrs.event_type)
            .map_or_else(|| self.input.ident.unraw().to_string(), LitStr::value)
    }

    /// `None` when the number that the user wrote is out of range.
    pub fn version(&self) -> Option<u32> {
        let topic = self.topic().unwrap_or_default();
        let digits = match attr::value(&self.attrs.version) {
            Some(literal) => literal.base10_digits(),
            None => topic::split_version(&topic).1.unwrap_or("1"),
        };
        // The tables, and readers in Java, hold a version in a signed 32-bit integer.
        let version = digits.parse::<i32>().ok().filter(|version| *version > 0)?;
        Some(version.unsigned_abs())
    }

    pub fn aggregate(&self) -> Option<String> {
        match attr::value(&self.attrs.aggregate) {
            Some(named) => Some(named.value()),
            None => topic::aggregate(&self.topic()?).map(str::to_owned),
        }
    }

    pub fn function(&self, role: Role) -> &Setting<Path> {
        match role {
            Role::PartitionKey => &self.attrs.partition_key,
            Role::AggregateId => &self.attrs.aggregate_id,
        }
    }

    pub fn has_field_for(&self, role: Role) -> bool {
        (self.shapes.iter()).any(|shape| shape.marked(role).next().is_some())
    }

    /// The fields that are part of the partition key or of the aggregate id.
    pub fn key_fields(&self) -> impl Iterator<Item = &Field<'a>> {
        let fields = self.shapes.iter().flat_map(|shape| &shape.fields);
        fields.filter(|field| Role::ALL.iter().any(|role| field.mark(*role).is_some()))
    }

    /// Whether the type is a struct or an enum that is generic over lifetimes at most.
    pub fn is_concrete(&self) -> bool {
        let generics = &self.input.generics;
        generics.lifetimes().count() == generics.params.len()
            && !matches!(self.input.data, Data::Union(_))
    }

    /// The variants of a family that are well formed, each with the event that it holds.
    pub fn members(&self) -> impl Iterator<Item = (&'a Ident, &'a Type)> {
        self.shapes.iter().filter_map(Shape::member)
    }
}

impl<'a> Shape<'a> {
    fn new(variant: Option<&'a Variant>, fields: &'a Fields, errors: &mut Errors) -> Self {
        let fields = (fields.iter().zip(fields.members()))
            .map(|(field, member)| Field {
                member,
                ty: &field.ty,
                attrs: attr::of_field(&field.attrs, errors),
            })
            .collect();
        Self { variant, fields }
    }

    pub fn marked(&self, role: Role) -> impl Iterator<Item = &Field<'a>> {
        (self.fields.iter()).filter(move |field| field.mark(role).is_some())
    }

    pub fn member(&self) -> Option<(&'a Ident, &'a Type)> {
        match self.fields.as_slice() {
            [only] if matches!(only.member, Member::Unnamed(_)) => {
                Some((&self.variant?.ident, only.ty))
            }
            _ => None,
        }
    }
}

impl<'a> Field<'a> {
    pub fn mark(&self, role: Role) -> Option<&Mark<'a>> {
        match role {
            Role::PartitionKey => self.attrs.partition_key.as_ref(),
            Role::AggregateId => self.attrs.aggregate_id.as_ref(),
        }
    }

    /// The way from this field to each part that it gives to the key or id.
    pub fn ways(&self, role: Role) -> &[Vec<Member>] {
        self.mark(role).map_or(&[], |mark| &mark.ways)
    }

    /// Whether the field itself is part of the key or id, and not only a field within it.
    pub fn is_key(&self) -> bool {
        (Role::ALL.iter()).any(|role| self.ways(*role).iter().any(Vec::is_empty))
    }
}
