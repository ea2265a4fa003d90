//! A transaction with one event, from one client. The ways take turns, so that noise falls on all alike.

use std::time::Duration;

use anyhow::Result;
use diesel_async::{
    AnsiTransactionManager, AsyncConnection, AsyncPgConnection, TransactionManager,
};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use outbox_runtime::Draft;
use outbox_writer::{DieselAsync, SeaOrm, Sqlx, TokioPostgres, Writer};
use sea_orm::{DatabaseConnection, TransactionTrait};
use sqlx::postgres::PgPoolOptions;
use tokio::sync::Mutex;

use crate::engine::Engine;
use crate::event::{Noted, NotedV2, noted};
use crate::lab::Lab;
use crate::sheet::{Sheet, median, timed};

/// The bytes in a payload, the aggregates, and the turns.
const SHAPES: [(usize, u64, u64); 5] = [
    (50, 500, 500),
    (500, 1, 500),
    (5_000, 50, 300),
    (50_000, 50, 100),
    (400_000, 10, 30),
];

/// PostgreSQL's other drivers.
struct Drivers {
    pool: sqlx::PgPool,
    diesel: Mutex<AsyncPgConnection>,
    client: Mutex<tokio_postgres::Client>,
    writers: (
        Writer<Sqlx>,
        Writer<SeaOrm>,
        Writer<DieselAsync>,
        Writer<TokioPostgres>,
    ),
}

type Way<'a> = (&'static str, LocalBoxFuture<'a, Result<()>>);

pub async fn time<DB: Engine>(new_lab: impl AsyncFn() -> Result<Lab<DB>>) -> Result<Sheet> {
    let mut sheet = Sheet::new("A transaction with one event");
    for (bytes, aggregates, turns) in SHAPES {
        sheet.begin_column(format!("{bytes} bytes, {aggregates} aggregates"));
        let lab = new_lab().await?;
        let drivers = match lab.url.starts_with("postgres") {
            true => Some(Drivers::connect(&lab.url).await?),
            false => None,
        };
        let mut times: Vec<(&str, Vec<Duration>)> = Vec::new();
        for turn in 0..turns {
            let event = noted(turn % aggregates, bytes);
            let mut ways = own_ways(&lab, &event);
            ways.extend(drivers.iter().flat_map(|drivers| drivers.ways(&event)));
            times.resize(ways.len(), Default::default());
            let mut ways = Vec::from_iter(ways.into_iter().enumerate());
            fastrand::shuffle(&mut ways);
            for (index, (name, work)) in ways {
                times[index].0 = name;
                times[index].1.push(timed(work).await?);
            }
        }
        for (name, times) in times {
            sheet.record(name, median(times));
        }
    }
    Ok(sheet)
}

fn own_ways<'a, DB: Engine>(lab: &'a Lab<DB>, event: &'a Noted) -> Vec<Way<'a>> {
    let outbox = &lab.outbox;
    macro_rules! way {
        ($name:literal, |$tx:ident| $write:expr) => {
            (
                $name,
                async move {
                    let mut $tx = lab.pool.begin().await?;
                    $write.await?;
                    Ok($tx.commit().await?)
                }
                .boxed_local(),
            )
        };
    }
    let from_sql = move |statement| {
        async move |tx: &mut DB::Connection| {
            anyhow::Ok(
                DB::execute(
                    tx,
                    statement,
                    &[&event.order, &serde_json::to_string(event)?],
                )
                .await?,
            )
        }
    };
    let twins = || {
        Draft::new(event).also(&NotedV2 {
            order: event.order.clone(),
            notes: event.notes.clone(),
        })
    };
    let committed = async move {
        let mut tx = lab.pool.begin().await?;
        outbox.publish(&mut tx, event).await?;
        Ok(outbox.commit(tx).await?)
    };
    let mut ways = vec![
        way!("plain insert", |tx| from_sql(DB::PLAIN_INSERT)(&mut tx)),
        way!("`publish`", |tx| outbox.publish(&mut tx, event)),
        ("`publish` and `outbox.commit`", committed.boxed_local()),
        way!("`publish_all`", |tx| outbox.publish_all(&mut tx, [event])),
        way!("`schedule`", |tx| outbox.schedule(
            &mut tx,
            &uuid::Uuid::new_v4().to_string(),
            Duration::from_hours(1),
            event
        )),
        way!("twins, which are two rows", |tx| outbox
            .publish(&mut tx, twins())),
    ];
    ways.extend(
        DB::PUBLISH_FROM_SQL.map(|statement| way!("from SQL", |tx| from_sql(statement)(&mut tx))),
    );
    ways
}

impl Drivers {
    async fn connect(url: &str) -> Result<Self> {
        let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await?;
        tokio::spawn(connection);
        Ok(Self {
            pool: PgPoolOptions::new()
                .test_before_acquire(false)
                .connect(url)
                .await?,
            diesel: AsyncPgConnection::establish(url).await?.into(),
            client: client.into(),
            writers: (
                Writer::new("shop")?,
                Writer::new("shop")?,
                Writer::new("shop")?,
                Writer::new("shop")?,
            ),
        })
    }

    fn ways<'a>(&'a self, event: &'a Noted) -> [Way<'a>; 4] {
        let sqlx = async move {
            let mut tx = self.pool.begin().await?;
            self.writers.0.publish(&mut tx, event).await?;
            Ok(tx.commit().await?)
        };
        let sea_orm = async move {
            let tx = DatabaseConnection::from(self.pool.clone()).begin().await?;
            self.writers.1.publish(&tx, event).await?;
            Ok(tx.commit().await?)
        };
        let diesel = async move {
            let connection = &mut *self.diesel.lock().await;
            AnsiTransactionManager::begin_transaction(connection).await?;
            self.writers.2.publish(connection, event).await?;
            Ok(AnsiTransactionManager::commit_transaction(connection).await?)
        };
        let tokio_postgres = async move {
            let mut client = self.client.lock().await;
            let tx = client.transaction().await?;
            self.writers.3.publish(&tx, event).await?;
            Ok(tx.commit().await?)
        };
        [
            ("`Writer<Sqlx>`", sqlx.boxed_local()),
            ("`Writer<SeaOrm>`", sea_orm.boxed_local()),
            ("`Writer<DieselAsync>`", diesel.boxed_local()),
            ("`Writer<TokioPostgres>`", tokio_postgres.boxed_local()),
        ]
    }
}
