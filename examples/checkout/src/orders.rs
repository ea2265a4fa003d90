//! `POST /orders` stores an order and publishes its event in one transaction.

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use outbox_runtime::sqlx::{self, PgPool, Postgres};
use outbox_runtime::{Error, Kafka, Outbox};
use serde::Deserialize;
use tokio::net::TcpListener;
use uuid::Uuid;

use crate::events::OrderPlaced;

const TABLE: &str =
    "CREATE TABLE IF NOT EXISTS orders (id uuid PRIMARY KEY, total_cents bigint NOT NULL)";

#[derive(Clone)]
struct Service {
    pool: PgPool,
    outbox: Outbox<Postgres>,
}

/// The client picks the id, so that it can safely repeat a request whose answer was lost.
#[derive(Deserialize)]
struct NewOrder {
    id: Uuid,
    total_cents: u32,
}

/// Serves requests and relays their events until `shutdown` completes.
pub async fn serve(
    listener: TcpListener,
    pool: PgPool,
    kafka: Kafka,
    shutdown: impl Future<Output = ()> + Send + 'static,
) -> anyhow::Result<()> {
    sqlx::query(TABLE).execute(&pool).await?;
    let outbox = Outbox::new("checkout", pool.clone())?;
    outbox.migrate().await?;
    let relay = outbox.relay(kafka).spawn();

    let routes = Router::new().route("/orders", post(post_order));
    axum::serve(listener, routes.with_state(Service { pool, outbox }))
        .with_graceful_shutdown(shutdown)
        .await?;
    relay.shutdown().await?;
    Ok(())
}

async fn post_order(State(service): State<Service>, Json(order): Json<NewOrder>) -> StatusCode {
    place(&service, order).await.unwrap_or_else(|error| {
        eprintln!("could not place an order: {error}");
        if error.is_retryable() {
            StatusCode::SERVICE_UNAVAILABLE
        } else {
            StatusCode::INTERNAL_SERVER_ERROR
        }
    })
}

async fn place(service: &Service, order: NewOrder) -> Result<StatusCode, Error> {
    let mut tx = service.pool.begin().await?;
    let inserted = sqlx::query("INSERT INTO orders VALUES ($1, $2) ON CONFLICT DO NOTHING")
        .bind(order.id)
        .bind(i64::from(order.total_cents))
        .execute(&mut *tx)
        .await?;
    if inserted.rows_affected() == 0 {
        return Ok(StatusCode::CONFLICT);
    }
    let placed = OrderPlaced {
        order_id: order.id,
        total_cents: order.total_cents,
    };
    service.outbox.publish(&mut tx, &placed).await?;
    service.outbox.commit(tx).await?;
    Ok(StatusCode::CREATED)
}
