//! What each process does. The harness makes the tables `written`, `effects` and `refused`.

use std::time::Duration;

use anyhow::Result;
use outbox_runtime::sqlx::{Pool, Transaction};
use outbox_runtime::{Draft, HandlerError, Inbox, Kafka, Outbox, Received};

use crate::events::{Paid, Placed, Shipped, Viewed};
use crate::{Args, Backend};

/// Few enough that the writers of both builds meet on every order.
const ORDERS: i64 = 20;
const PAUSE: Duration = Duration::from_millis(50);

#[derive(clap::Subcommand)]
pub enum Role {
    /// Creates or upgrades the tables.
    Migrate,
    /// Publishes a few events at a time, for orders with ids from 1.
    Writer,
    /// Publishes `placed`, `paid` and `shipped` for one order.
    Order {
        id: i64,
        /// Marks `placed` as sent, as if Kafka had lost it.
        #[arg(long)]
        lose_placed: bool,
    },
    /// Prints how many events it sent, when it stops.
    Relay,
    /// Records an effect for each event.
    Consumer { group: String },
}

#[derive(Clone, Copy)]
enum Kind {
    Placed,
    Paid,
    Shipped,
    Viewed,
}

const KINDS: [Kind; 4] = [Kind::Placed, Kind::Paid, Kind::Shipped, Kind::Viewed];

pub async fn play<DB: Backend>(args: &Args, pool: Pool<DB>, stop: impl Future) -> Result<()> {
    // The names are those of the manual, so that its grants apply as they are written.
    let outbox = Outbox::new("order", pool.clone())?;
    let inbox = Inbox::new("billing", pool.clone())?;
    let kafka = Kafka::new(&args.kafka_brokers);
    match &args.role {
        Role::Migrate => {
            outbox.migrate().await?;
            inbox.migrate().await?;
        }
        Role::Writer => {
            outbox.migrate().await?;
            let mut stop = std::pin::pin!(stop);
            while tokio::time::timeout(PAUSE, &mut stop).await.is_err() {
                let mut tx = pool.begin().await?;
                let order = fastrand::i64(1..=ORDERS);
                for _ in 0..fastrand::u8(1..=4) {
                    let kind = KINDS[fastrand::usize(..KINDS.len())];
                    publish(&outbox, &mut tx, &args.build, order, kind).await?;
                }
                if fastrand::u8(..10) == 0 {
                    tx.rollback().await?;
                } else {
                    tx.commit().await?;
                }
            }
        }
        Role::Order { id, lose_placed } => {
            let mut tx = pool.begin().await?;
            publish(&outbox, &mut tx, &args.build, *id, Kind::Placed).await?;
            if *lose_placed {
                let mark = "UPDATE order_outbox SET published_at = created_at";
                DB::run(&mut tx, format!("{mark} WHERE aggregate_id = '{id}'")).await?;
            }
            publish(&outbox, &mut tx, &args.build, *id, Kind::Paid).await?;
            publish(&outbox, &mut tx, &args.build, *id, Kind::Shipped).await?;
            tx.commit().await?;
        }
        Role::Relay => {
            outbox.migrate().await?;
            let relay = outbox.relay(kafka).lease(Duration::from_secs(3));
            println!("{}", relay.run(stop).await?.published);
        }
        Role::Consumer { group } => {
            inbox.migrate().await?;
            // The shortest session that a broker allows by default.
            let kafka = kafka
                .set("session.timeout.ms", "6000")?
                .set("heartbeat.interval.ms", "500")?;
            let inbox = with_handlers(inbox.group(group), args.build.clone().leak());
            inbox.run(kafka, stop).await?;
        }
    }
    Ok(())
}

async fn publish<DB: Backend>(
    outbox: &Outbox<DB>,
    tx: &mut Transaction<'static, DB>,
    build: &str,
    order_id: i64,
    kind: Kind,
) -> Result<()> {
    let id = fastrand::i64(0..);
    let (draft, sequenced) = match kind {
        Kind::Placed => (Draft::new(&Placed { order_id, id }), true),
        Kind::Paid => (Draft::new(&Paid { order_id, id }), true),
        Kind::Shipped => (Draft::new(&Shipped { order_id, id }), true),
        Kind::Viewed => (Draft::new(&Viewed { order_id, id }), false),
    };
    #[cfg(feature = "twins")]
    let draft = match kind {
        Kind::Placed => draft.also(&crate::events::PlacedV2 { order_id, id }),
        _ => draft,
    };
    outbox.publish(tx, draft).await?;
    // Publishing locked the order until the commit, so `written` numbers its events in commit order.
    let sql = format!(
        "INSERT INTO written (id, order_id, sequenced, build) VALUES ({id}, {order_id}, {sequenced}, '{build}')"
    );
    DB::run(tx, sql).await?;
    Ok(())
}

fn with_handlers<DB: Backend>(inbox: Inbox<DB>, build: &'static str) -> Inbox<DB> {
    inbox
        .on(async move |tx, event: Received<Placed>| apply::<DB>(tx, build, event.id).await)
        .on(async move |tx, event: Received<Shipped>| apply::<DB>(tx, build, event.id).await)
        .on(async move |tx, event: Received<Viewed>| apply::<DB>(tx, build, event.id).await)
        .on(async move |tx, event: Received<Paid>| {
            let order = event.order_id;
            let find = format!("UPDATE refused SET order_id = order_id WHERE order_id = {order}");
            if DB::run(tx, find).await? > 0 {
                return Err(HandlerError::permanent("this payment is refused"));
            }
            apply::<DB>(tx, build, event.id).await
        })
}

async fn apply<DB: Backend>(
    connection: &mut DB::Connection,
    build: &str,
    id: i64,
) -> Result<(), HandlerError> {
    let sql = format!("INSERT INTO effects (id, build) VALUES ({id}, '{build}')");
    DB::run(connection, sql).await?;
    Ok(())
}
