//! What only MySQL and MariaDB have. The other suites run on MySQL as they do on PostgreSQL.

/// Makes two tests of each `async fn name(db: Db)`, one on each server.
macro_rules! on_both_servers {
    ($($test:ident),+ $(,)?) => {
        on_both_servers!(mysql "MYSQL_URL": $($test),+);
        on_both_servers!(mariadb "MARIADB_URL": $($test),+);
    };
    ($module:ident $variable:literal: $($test:ident),+) => {
        mod $module {
            $(#[tokio::test]
            async fn $test() {
                super::$test(crate::mysql::rig::Db::at($variable).await).await
            })+
        }
    };
}

mod existing;
mod handlers;
mod locks;
mod migrations;
mod procedures;
pub mod rig;
mod server;
mod writer;
