//! Every form of the derive, with the prelude's names shadowed and strict lints on.

#![deny(warnings, clippy::pedantic, clippy::nursery)]
#![deny(
    rust_2018_idioms,
    single_use_lifetimes,
    unused_lifetimes,
    unused_qualifications
)]
#![deny(unused_results, unreachable_pub, trivial_casts)]

pub mod shadowed;

/// Stands for a company's own crate that passes the toolkit on.
pub mod facade {
    pub use outbox_contracts as events;
}

/// Events with a contract, so that the code that registers them is linted too.
pub mod published {
    use outbox_contracts::OutboxEvent;
    use renamed_schemars::JsonSchema;
    use renamed_serde::Serialize;

    /// A borrowing event that reaches the toolkit through the facade.
    #[derive(Serialize, JsonSchema, OutboxEvent)]
    #[serde(crate = "renamed_serde")]
    #[schemars(crate = "renamed_schemars")]
    #[topic = "order.order.noted"]
    #[outbox(crate = crate::facade::events)]
    pub struct Noted<'a> {
        #[partition_key]
        pub(crate) r#type: &'a str,
    }

    /// A family that borrows.
    #[derive(OutboxEvent)]
    #[outbox(crate = "crate::facade::events")]
    pub enum Notes<'a> {
        /// Its only member.
        Noted(Noted<'a>),
    }

    /// Lints must not fire in generated code for the user's own deprecations.
    #[derive(OutboxEvent)]
    #[topic = "order.order.renamed"]
    #[outbox(no_contract)]
    pub struct Renamed {
        /// The key.
        #[partition_key]
        #[deprecated]
        pub id: u64,
    }

    /// A family with deprecated parts.
    #[derive(OutboxEvent)]
    pub enum History {
        /// A deprecated variant.
        #[deprecated]
        Renamed(Renamed),
        /// A deprecated member.
        #[allow(deprecated)]
        Retired(crate::shadowed::Retired),
    }
}

#[cfg(test)]
mod tests {
    use outbox_contracts::{Encode, EventSet, OutboxEvent};

    use crate::{published, shadowed};

    #[test]
    fn derived_code_ignores_shadowed_names() {
        let moved = shadowed::Moved::Far { from: 1, to: 2 };
        assert_eq!(moved.partition_key().as_str(), "1:2");
        assert_eq!(moved.aggregate_id(), "7");
        let family = shadowed::Family::None(moved);
        assert_eq!(family.topic().as_str(), "yard.crate.moved");
    }

    #[test]
    fn the_crate_path_can_be_overridden() {
        let note = published::Notes::Noted(published::Noted { r#type: "a" });
        assert_eq!(note.encode().unwrap().payload, r#"{"type":"a"}"#);
    }
}
