//! A serializer that writes nothing and stops at the first NaN or infinity.
//!
//! The path is put together as the error travels up, so a clean value costs no allocation.

use std::fmt::Display;

use serde::ser::{self, Serialize};

/// The path, such as `payload.lines[2].price`, and the value of the first float that is not finite.
pub(super) fn first_non_finite<T: Serialize>(event: &T) -> Option<(String, f64)> {
    match event.serialize(Inspector) {
        Err(Stop::NotFinite { path, value }) => Some((format!("payload{path}"), value)),
        Ok(()) | Err(Stop::Failed) => None,
    }
}

#[derive(Debug, thiserror::Error)]
enum Stop {
    #[error("{value} is not finite")]
    NotFinite { path: String, value: f64 },
    /// serde_json meets the same failure, and its message is the one that is shown.
    #[error("the value cannot be serialized")]
    Failed,
}

impl Stop {
    fn under(mut self, step: &str) -> Self {
        if let Self::NotFinite { path, .. } = &mut self {
            path.insert_str(0, step);
        }
        self
    }

    fn under_name(self, name: &str) -> Self {
        self.under(&format!(".{}", name.escape_debug()))
    }
}

impl ser::Error for Stop {
    fn custom<T: Display>(_: T) -> Self {
        Self::Failed
    }
}

type Outcome = Result<(), Stop>;

struct Inspector;

macro_rules! harmless {
    ($($method:ident($($ty:ty),*))*) => {$(
        fn $method(self, $(_: $ty),*) -> Outcome {
            Ok(())
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($ty:ty),*))*) => {$(
        fn $method(self, $(_: $ty),*) -> Result<Compound, Stop> {
            Ok(Compound::default())
        }
    )*};
}

impl ser::Serializer for Inspector {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Compound;
    type SerializeTuple = Compound;
    type SerializeTupleStruct = Compound;
    type SerializeTupleVariant = Compound;
    type SerializeMap = Compound;
    type SerializeStruct = Compound;
    type SerializeStructVariant = Compound;

    harmless! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_none() serialize_unit() serialize_unit_struct(&'static str)
        serialize_unit_variant(&'static str, u32, &'static str)
    }

    compounds! {
        serialize_seq(Option<usize>) serialize_tuple(usize) serialize_map(Option<usize>)
        serialize_tuple_struct(&'static str, usize) serialize_struct(&'static str, usize)
    }

    fn serialize_f32(self, value: f32) -> Outcome {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Outcome {
        if value.is_finite() {
            return Ok(());
        }
        let path = String::new();
        Err(Stop::NotFinite { path, value })
    }

    fn collect_str<T: Display + ?Sized>(self, _: &T) -> Outcome {
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Outcome {
        value
            .serialize(self)
            .map_err(|stop| stop.under_name(variant))
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Compound, Stop> {
        Ok(Compound {
            variant: Some(variant),
            ..Compound::default()
        })
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Compound, Stop> {
        self.serialize_tuple_variant(name, index, variant, length)
    }
}

#[derive(Default)]
struct Compound {
    variant: Option<&'static str>,
    next_index: usize,
    /// The last map key, for the few types that hand over key and value apart.
    key: String,
}

impl Compound {
    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        let index = self.next_index;
        self.next_index += 1;
        value
            .serialize(Inspector)
            .map_err(|stop| self.leave(stop.under(&format!("[{index}]"))))
    }

    fn field<T: Serialize + ?Sized>(&self, name: &str, value: &T) -> Outcome {
        value
            .serialize(Inspector)
            .map_err(|stop| self.leave(stop.under_name(name)))
    }

    fn leave(&self, stop: Stop) -> Stop {
        match self.variant {
            Some(variant) => stop.under_name(variant),
            None => stop,
        }
    }
}

macro_rules! forward {
    ($($kind:ident::$method:ident($($name:ident)?) => $to:ident;)*) => {$(
        impl ser::$kind for Compound {
            type Ok = ();
            type Error = Stop;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Outcome {
                self.$to($($name,)? value)
            }

            fn end(self) -> Outcome {
                Ok(())
            }
        }
    )*};
}

forward! {
    SerializeSeq::serialize_element() => element;
    SerializeTuple::serialize_element() => element;
    SerializeTupleStruct::serialize_field() => element;
    SerializeTupleVariant::serialize_field() => element;
    SerializeStruct::serialize_field(name) => field;
    SerializeStructVariant::serialize_field(name) => field;
}

impl ser::SerializeMap for Compound {
    type Ok = ();
    type Error = Stop;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome {
        self.key = key_text(key);
        key.serialize(Inspector)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        self.field(&self.key, value)
    }

    fn serialize_entry<K, V>(&mut self, key: &K, value: &V) -> Outcome
    where
        K: Serialize + ?Sized,
        V: Serialize + ?Sized,
    {
        key.serialize(Inspector)?;
        value
            .serialize(Inspector)
            .map_err(|stop| stop.under_name(&key_text(key)))
    }

    fn end(self) -> Outcome {
        Ok(())
    }
}

fn key_text<T: Serialize + ?Sized>(key: &T) -> String {
    match serde_json::to_value(key).unwrap_or_default() {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    }
}
