//! The one line that checks a consumer's copies of events.

/// Adds a test, `outbox_consumer`, that checks each event marked `no_contract` against the
/// contracts in these folders, which are relative to the package.
///
/// It needs the `export` feature, best turned on as a dev-dependency.
///
/// ```
/// outbox_contracts::check_consumer!("../order/specs/contracts/events");
/// ```
///
/// A filter leaves out the copies whose producer exports no contracts:
///
/// ```
/// outbox_contracts::check_consumer!("../order", "../stock", only = |event| event.aggregate_type() != "payment");
/// ```
#[macro_export]
macro_rules! check_consumer {
    ($($folder:literal),+ $(, only = $filter:expr)? $(,)?) => {
        #[cfg(test)]
        #[test]
        fn outbox_consumer() {
            $crate::__outbox_consumer_body!([$($folder),+] $(, $filter)?);
        }
    };
}

#[cfg(feature = "export")]
#[doc(hidden)]
#[macro_export]
macro_rules! __outbox_consumer_body {
    ($folders:expr $(, $filter:expr)?) => {
        let package = ::std::path::Path::new(::core::env!("CARGO_MANIFEST_DIR"));
        let check = $crate::export::ConsumerCheck::new($folders.map(|folder| package.join(folder)));
        if let ::core::result::Result::Err(error) = check$(.only($filter))?.check() {
            ::core::panic!("{}", error);
        }
    };
}

#[cfg(not(feature = "export"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __outbox_consumer_body {
    ($($ignored:tt)*) => {
        ::core::compile_error!(
            "`check_consumer!` needs the `export` feature; list outbox-contracts or outbox-runtime under [dev-dependencies] with features = [\"export\"]"
        );
    };
}
