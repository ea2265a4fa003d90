//! What `db/pool.rs` needs of sqlx beyond its documented calls.

use std::any::Any;

use super::fixture::postgres;
use crate::db::pool::Ending;
use crate::db::statement::sql;

/// On a runtime with one thread, a task that sqlx spawned would not have run by the assertions.
#[tokio::test]
async fn a_connection_that_is_given_up_frees_its_place_at_once() {
    let db = postgres().await;
    let pool: &sqlx::PgPool = (&*db.store.pool as &dyn Any).downcast_ref().unwrap();

    let tx = db.store.begin().await.unwrap();
    let size = pool.size();
    drop(tx);
    assert_eq!(pool.size(), size - 1, "an open transaction");

    let mut session = db.store.acquire().await.unwrap();
    assert!(session.run(sql("SELECT 1 / 0")).await.is_err());
    let size = pool.size();
    drop(session);
    assert_eq!(pool.size(), size - 1, "a failed call");
}

#[tokio::test]
async fn a_sound_connection_goes_back_to_the_pool() {
    let db = postgres().await;
    let pool: &sqlx::PgPool = (&*db.store.pool as &dyn Any).downcast_ref().unwrap();
    let link = db.store.pool.acquire().await.unwrap();
    let idle = pool.num_idle();
    link.end(Ending::Rollback).await.unwrap();
    assert_eq!(pool.num_idle(), idle + 1);
}
