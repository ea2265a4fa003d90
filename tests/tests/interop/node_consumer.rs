use outbox_tests::{Broker, TestDb, outbox, run};
use sqlx::Postgres;

use crate::interop::tools::node;

#[tokio::test]
async fn kafkajs_reads_what_is_sent_without_compression_or_with_gzip_and_not_the_default() {
    let (db, broker) = (TestDb::<Postgres>::new().await, Broker::main());
    db.outbox("order").await;
    for compression in ["none", "gzip", ""] {
        let topic = broker.topic(1, &[]).await;
        // librdkafka sends as it is what would not get smaller.
        db.execute(&format!("SELECT order_outbox_publish('{topic}', 'order', '7', 'Placed', to_json(repeat('a', 2000))::text)")).await;
        let mut relay = outbox(&db.url);
        relay.args(["relay", "--service", "order", "--until-empty"]);
        run(relay.env("OUTBOX_COMPRESSION", compression))
            .await
            .exits(0);
        let expected = match compression {
            "" => "LZ4 compression not implemented".to_owned(),
            _ => broker.read(&topic).await[0].headers["eventId"].clone(),
        };
        assert_eq!(
            node("read-values.js", &[&broker.address, &topic])
                .await
                .trim(),
            expected
        );
    }
}
