//! The one line that keeps a crate's contracts current.

/// Adds a test, `outbox_contracts`, that fails when the contracts on disk are stale.
///
/// It needs the `export` feature, best turned on as a dev-dependency.
///
/// ```
/// // In the crate that derives the events. The folder is specs/contracts/events.
/// outbox_contracts::check_contracts!();
/// ```
///
/// The folder is relative to the package and can be given, as can a filter:
///
/// ```
/// outbox_contracts::check_contracts!("../contracts", only = |event| event.aggregate_type() == "order");
/// ```
///
/// The other options are `sends = …`, `title = …`, `format = …` and `fields::<Type>`. Each calls
/// the method of that name of `export::Export`.
///
/// | `OUTBOX_CONTRACTS` | The test |
/// |---|---|
/// | unset, or `check` | writes nothing; when it fails it prints the command that fixes it |
/// | `write` | writes the contracts, unless a change would break readers |
/// | `force` | writes them even then |
///
/// `OUTBOX_ACCEPT` names findings to accept, and `OUTBOX_REASON` says why.
#[macro_export]
macro_rules! check_contracts {
    () => {
        $crate::check_contracts!("specs/contracts/events");
    };
    ($folder:expr $(, $option:ident $(::<$ty:ty>)? $(= $value:expr)?)* $(,)?) => {
        #[cfg(test)]
        #[test]
        fn outbox_contracts() {
            $crate::__outbox_test_body!($folder $(, $option $(::<$ty>)? ($($value)?))*);
        }
    };
}

#[cfg(feature = "export")]
#[doc(hidden)]
#[macro_export]
macro_rules! __outbox_test_body {
    ($folder:expr $(, $option:ident $(::<$ty:ty>)? ($($value:expr)?))*) => {
        let package = ::core::env!("CARGO_PKG_NAME");
        let folder = ::std::path::Path::new(::core::env!("CARGO_MANIFEST_DIR")).join($folder);
        let export = $crate::export::Export::new(folder).package(package)
            $(.$option $(::<$ty>)? ($($value)?))*;
        if let ::core::result::Result::Err(message) =
            $crate::__private::run_contracts_test(export, package)
        {
            ::core::panic!("{}", message);
        }
    };
}

#[cfg(not(feature = "export"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __outbox_test_body {
    ($($ignored:tt)*) => {
        ::core::compile_error!(
            "`check_contracts!` needs the `export` feature; list outbox-contracts or outbox-runtime under [dev-dependencies] with features = [\"export\"]"
        );
    };
}
