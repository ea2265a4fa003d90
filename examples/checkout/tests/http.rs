//! Both services on PostgreSQL and Kafka, driven over HTTP.

use std::net::SocketAddr;

use checkout::{billing, orders};
use outbox_runtime::sqlx::Postgres;
use outbox_tests::{Broker, TestDb, within_deadline};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

const PLACED: &str = "checkout.order.placed";
const OPENED: &str = "billing.invoice.opened";

/// Posts an order, and gives the status of the answer.
async fn post(address: SocketAddr, order: &Value) -> u16 {
    let body = order.to_string();
    let request = format!(
        "POST /orders HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    let read = within_deadline("an answer", stream.read_to_string(&mut answer));
    read.await.unwrap();
    answer.split(' ').nth(1).unwrap().parse().unwrap()
}

#[tokio::test]
async fn each_order_is_invoiced_once_and_a_repeated_request_is_a_conflict() {
    // The topics are made anew, and a shared cluster may well have some of these names.
    let broker = Broker::private();
    let _topics = broker.reserve(&[PLACED, OPENED], 1).await;
    let orders_db = TestDb::<Postgres>::new().await;
    let billing_db = TestDb::<Postgres>::new().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let stop = CancellationToken::new();
    let stopped = || stop.clone().cancelled_owned();
    let orders = orders::serve(listener, orders_db.pool.clone(), broker.kafka(), stopped());
    let billing = billing::run(billing_db.pool.clone(), broker.kafka(), stopped());
    let services = [tokio::spawn(orders), tokio::spawn(billing)];

    let order = |cents: i32| json!({"id": Uuid::new_v4(), "total_cents": cents});
    let (first, second) = (order(1999), order(500));
    assert_eq!(post(address, &first).await, 201);
    assert_eq!(post(address, &first).await, 409);
    assert_eq!(post(address, &order(-1)).await, 422);
    let mut race = <[u16; 2]>::from(tokio::join!(post(address, &second), post(address, &second)));
    race.sort_unstable();
    assert_eq!(race, [201, 409]);

    let opened = broker.wait_for(OPENED, 2).await;
    stop.cancel();
    for service in services {
        within_deadline("a service to stop", service)
            .await
            .unwrap()
            .unwrap();
    }
    for order in [first, second] {
        let mut invoices = opened.iter().map(|record| record.json()["payload"].take());
        let invoice = invoices.find(|invoice| invoice["order_id"] == order["id"]);
        assert_eq!(invoice.unwrap()["total_cents"], order["total_cents"]);
    }
    assert_eq!(orders_db.count("checkout_outbox").await, 2);
    assert_eq!(billing_db.count("invoices").await, 2);
    assert_eq!(billing_db.count("billing_outbox").await, 2);
}
