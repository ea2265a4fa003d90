//! Turns an `async fn name<DB>()` into one test for each database. Options for `tokio::test` may
//! follow a name, as in `name(flavor = "multi_thread")`.

/// For tests with `DB: Backend`. They are named `postgres::name`, `mysql::name` and `sqlite::name`.
#[macro_export]
macro_rules! on_each_database {
    ($($tests:tt)+) => {
        $crate::on_database!(postgres, Postgres: $($tests)+);
        $crate::on_database!(mysql, MySql: $($tests)+);
        $crate::on_database!(sqlite, Sqlite: $($tests)+);
    };
}

/// For tests with `DB: Server`. They are named `server::postgres::name` and `server::mysql::name`.
#[macro_export]
macro_rules! on_each_server {
    ($($tests:tt)+) => {
        mod server {
            use super::*;
            $crate::on_database!(postgres, Postgres: $($tests)+);
            $crate::on_database!(mysql, MySql: $($tests)+);
        }
    };
}

/// On one database, in a module of that name.
#[macro_export]
macro_rules! on_database {
    ($module:ident, $database:ident: $($test:ident $(($($option:tt)+))?),+ $(,)?) => {
        mod $module {
            $(#[tokio::test$(($($option)+))?]
            async fn $test() {
                super::$test::<sqlx::$database>().await
            })+
        }
    };
}
