//! How the export finds events: each derive registers its type when the `export` feature is on.

use schemars::{JsonSchema, Schema, SchemaGenerator};

#[cfg(feature = "export")]
use crate::export::samples::codec::Codec;
use crate::{EventInfo, OutboxEvent};

/// Names `Serialize` in an error that says what to do about it.
#[diagnostic::on_unimplemented(
    message = "event `{Self}` does not implement `Serialize`; derive it, or mark a copy of someone else's event with `#[outbox(no_contract)]`",
    label = "needs `#[derive(Serialize)]`"
)]
pub trait HasSerialize {}

#[diagnostic::do_not_recommend]
impl<T: serde::Serialize> HasSerialize for T {}

/// Names `JsonSchema` in an error that says what to do about it.
#[diagnostic::on_unimplemented(
    message = "event `{Self}` does not implement `JsonSchema`; derive it, or mark a copy of someone else's event with `#[outbox(no_contract)]`",
    label = "needs `#[derive(JsonSchema)]`"
)]
pub trait HasJsonSchema {
    const SCHEMA: fn(SchemaGenerator) -> Schema;
}

#[diagnostic::do_not_recommend]
impl<T: JsonSchema> HasJsonSchema for T {
    const SCHEMA: fn(SchemaGenerator) -> Schema = SchemaGenerator::into_root_schema_for::<T>;
}

#[diagnostic::on_unimplemented(
    message = "field type `{Self}` has no `JsonSchema`; derive it, turn on schemars' feature for its crate, or name a type with the same JSON, as in `#[schemars(with = \"String\")]`",
    label = "needs `JsonSchema`"
)]
pub trait FieldHasSchema {}

#[diagnostic::do_not_recommend]
impl<T: JsonSchema + ?Sized> FieldHasSchema for T {}

/// Its bound tells a user what to do about a field's type.
pub fn has_schema<T: FieldHasSchema + ?Sized>() {}

/// All that the export needs to know of one event type.
#[cfg_attr(not(feature = "export"), expect(dead_code))]
pub struct Registration {
    pub(crate) info: EventInfo,
    pub(crate) rust_type: &'static str,
    pub(crate) package: Option<&'static str>,
    pub(crate) partition_key: &'static [&'static str],
    pub(crate) aggregate_id: &'static [&'static str],
    /// Its aggregate type is stated, and not taken from its topic.
    pub(crate) names_aggregate: bool,
    pub(crate) schema: fn(SchemaGenerator) -> Schema,
    /// Each field that serde converts with a function, and that function.
    pub(crate) converters: &'static [(&'static str, &'static str)],
    #[cfg(feature = "export")]
    pub(crate) codec: Codec,
}

impl Registration {
    /// Its bounds are also what tells a user of a missing derive.
    #[must_use]
    pub const fn of<T: OutboxEvent + HasSerialize + HasJsonSchema>(
        rust_type: &'static str,
        package: Option<&'static str>,
        partition_key: &'static [&'static str],
        aggregate_id: &'static [&'static str],
        names_aggregate: bool,
        converters: &'static [(&'static str, &'static str)],
        #[cfg(feature = "export")] codec: Codec,
    ) -> Self {
        Self {
            info: T::INFO,
            rust_type,
            package,
            partition_key,
            aggregate_id,
            names_aggregate,
            schema: T::SCHEMA,
            converters,
            #[cfg(feature = "export")]
            codec,
        }
    }
}

/// Filled in by the linker. Its name is global, hence the prefix.
#[cfg(feature = "export")]
#[linkme::distributed_slice]
pub static OUTBOX_EVENTS: [Registration];

#[cfg(feature = "export")]
#[doc(hidden)]
#[macro_export]
macro_rules! __outbox_register {
    ($of:expr, $ty:ty, $name:literal, $key:expr, $id:expr, $named:expr, $converters:expr) => {
        #[allow(deprecated)]
        const _: () = {
            #[$crate::__private::linkme::distributed_slice($crate::__private::OUTBOX_EVENTS)]
            #[linkme(crate = $crate::__private::linkme)]
            static __OUTBOX_EVENT: $crate::__private::Registration = $of(
                ::core::concat!(::core::module_path!(), "::", $name),
                ::core::option_env!("CARGO_PKG_NAME"),
                $key,
                $id,
                $named,
                $converters,
                $crate::__outbox_codec!($ty),
            );
        };
    };
}

#[cfg(feature = "export")]
#[doc(hidden)]
#[macro_export]
macro_rules! __outbox_codec {
    ($ty:ty) => {{
        use $crate::__private::Lacks as _;
        $crate::__private::Codec {
            rewrite: <$crate::__private::Implements<$ty>>::REWRITE,
            show: <$crate::__private::Implements<$ty>>::SHOW,
        }
    }};
}

/// Without the export only the bounds are checked, and no schema code reaches the binary.
#[cfg(not(feature = "export"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __outbox_register {
    ($of:expr, $($ignored:tt)*) => {
        #[allow(deprecated)]
        const _: () = {
            let _ = $of;
        };
    };
}

#[cfg(feature = "export")]
#[doc(hidden)]
#[macro_export]
macro_rules! __outbox_register_copy {
    ($ty:ty, $name:literal, $fields:expr) => {
        #[allow(deprecated)]
        const _: () = {
            use $crate::__private::LacksReads as _;
            #[$crate::__private::linkme::distributed_slice($crate::__private::OUTBOX_COPIES)]
            #[linkme(crate = $crate::__private::linkme)]
            static __OUTBOX_COPY: $crate::__private::Reader = $crate::__private::Reader {
                info: <$ty as $crate::__private::OutboxEvent>::INFO,
                rust_type: ::core::concat!(::core::module_path!(), "::", $name),
                fields: $fields,
                reads: <$crate::__private::Implements<$ty>>::READS,
            };
        };
    };
}

#[cfg(not(feature = "export"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __outbox_register_copy {
    ($($ignored:tt)*) => {};
}
