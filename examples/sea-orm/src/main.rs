//! Places an order through SeaORM, and publishes its event in the same transaction.
//!
//! ```sh
//! outbox migrate --service order
//! cargo run --package sea-orm-orders
//! outbox relay --service order --until-empty
//! ```

use anyhow::Context;
use outbox_contracts::OutboxEvent;
use outbox_writer::{SeaOrm, Writer};
use sea_orm::{ActiveModelTrait, ConnectionTrait, Database, Set, TransactionTrait};

mod order {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, DeriveEntityModel)]
    #[sea_orm(table_name = "orders")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub total_cents: i64,
    }

    #[derive(Debug, DeriveRelation, EnumIter)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, OutboxEvent)]
#[topic = "order.order.placed"]
struct OrderPlaced {
    #[partition_key]
    order_id: i64,
    total_cents: i64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a PostgreSQL database")?;
    let db = Database::connect(url).await?;
    db.execute_unprepared(
        "CREATE TABLE IF NOT EXISTS orders (id bigserial PRIMARY KEY, total_cents bigint NOT NULL)",
    )
    .await?;
    let writer = Writer::<SeaOrm>::new("order")?;

    let tx = db.begin().await?;
    let order = order::ActiveModel {
        total_cents: Set(1999),
        ..Default::default()
    };
    let order = order.insert(&tx).await?;
    let placed = OrderPlaced {
        order_id: order.id,
        total_cents: order.total_cents,
    };
    let published = writer.publish(&tx, &placed).await?;
    tx.commit().await?;

    println!("order {} is placed, as event {}", order.id, published.id);
    Ok(())
}
