//! Asks a type which fields it reads at one place in a payload, with nothing but `Deserialize`.

use std::cell::Cell;
use std::iter;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error as _, IntoDeserializer, VariantAccess, Visitor,
};
use serde::forward_to_deserialize_any;
use serde_json::{Error, Value};

/// A struct's name in Rust, and the names of its fields in JSON.
pub type Struct = (&'static str, &'static [&'static str]);

/// Shows a type only what leads to the place, and notes the struct that it asks for there.
#[derive(Clone, Copy)]
pub struct Descent<'a> {
    pub(super) value: &'a Value,
    /// The rest of the way. `None` for a tuple's item that comes before it.
    pub(super) way: Option<&'a [String]>,
    pub(super) found: &'a Cell<Option<Struct>>,
}

impl Descent<'_> {
    /// `as_variant` reads an object of one member as an enum.
    fn enter<V: Visitor<'static>>(self, visitor: V, as_variant: bool) -> Result<V::Value, Error> {
        let Some([step, rest @ ..]) = self.way else {
            return self.value.clone().deserialize_any(visitor);
        };
        let within = |value, way| Descent { value, way, ..self };
        if let Value::Array(items) = self.value {
            let items = (items.iter().enumerate())
                .map(|(index, item)| within(item, (index.to_string() == *step).then_some(rest)));
            return visitor.visit_seq(SeqDeserializer::new(items));
        }
        let key = (step.parse().map(Value::Number)).unwrap_or_else(|_| step.as_str().into());
        let content = within(&self.value[step], Some(rest));
        if as_variant {
            visitor.visit_enum(Variant { key, content })
        } else {
            visitor.visit_map(MapDeserializer::new(iter::once((key, content))))
        }
    }
}

impl Deserializer<'static> for Descent<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Error> {
        self.enter(visitor, false)
    }

    fn deserialize_option<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'static>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'static>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.way.is_some_and(<[_]>::is_empty) {
            self.found.set(Some((name, fields)));
            return Err(Error::custom("found"));
        }
        self.enter(visitor, false)
    }

    fn deserialize_enum<V: Visitor<'static>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.enter(visitor, true)
    }

    forward_to_deserialize_any! {
        <W: Visitor<'static>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl IntoDeserializer<'static, Error> for Descent<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Variant<'a> {
    key: Value,
    content: Descent<'a>,
}

impl<'a> EnumAccess<'static> for Variant<'a> {
    type Error = Error;
    type Variant = Descent<'a>;

    fn variant_seed<S: DeserializeSeed<'static>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Descent<'a>), Error> {
        Ok((seed.deserialize(self.key)?, self.content))
    }
}

impl VariantAccess<'static> for Descent<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'static>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'static>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.enter(visitor, false)
    }

    fn struct_variant<V: Visitor<'static>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_struct("", fields, visitor)
    }
}
