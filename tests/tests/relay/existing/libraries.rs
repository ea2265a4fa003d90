//! Tables with the columns that five libraries use, from `init` to a drained backlog.

use outbox_tests::{Server, on_each_server};

use super::any_table::{AnyTable, is_mysql, time, uuid};

on_each_server!(spring_modulith, mass_transit, namastack, tomorrow_one, cap);

async fn spring_modulith<DB: Server>() {
    let table = AnyTable::<DB>::new(
        "CREATE TABLE event_publication (id $uuid PRIMARY KEY, listener_id text NOT NULL, event_type text NOT NULL, serialized_event text NOT NULL,
            publication_date $time NOT NULL, completion_date $time, status varchar(20), completion_attempts int)",
    )
    .await;
    let row = |n, listener: &str, done: &str| {
        format!(
            "'{}', '{listener}', 'shop.Placed', '{n}', {}, {done}, 0",
            uuid(n),
            time(n)
        )
    };
    let (sent, open) = (format!("{}, 'COMPLETED'", time(9)), "NULL, 'PUBLISHED'");
    let rows = [
        row(1, "shop.Mailer.on", &sent),
        row(2, "shop.Sender.on", open),
        row(3, "shop.Mailer.on", open),
        row(4, "shop.Sender.on", open),
    ];
    table.insert("event_publication", rows).await;
    let said = table
        .run("init --table event_publication")
        .await
        .exits(2)
        .stderr;
    assert!(
        said.contains("--listener") && said.contains("shop.Mailer.on"),
        "{said}"
    );

    table.execute("UPDATE event_publication SET listener_id = 'EventExternalizer.externalize(Object)' WHERE listener_id LIKE '%Sender%'").await;
    let settings = table.drain("event_publication").await;
    assert!(
        settings.contains("# left out: \"completion_attempts\""),
        "{settings}"
    );
    assert_eq!(table.sent().await, "2 4");
    assert_eq!(
        table
            .count("event_publication WHERE status = 'COMPLETED' AND completion_date IS NOT NULL")
            .await,
        3
    );
    assert_eq!(
        table
            .count("event_publication WHERE serialized_event = '3' AND completion_date IS NULL")
            .await,
        1
    );
}

async fn mass_transit<DB: Server>() {
    let table = AnyTable::<DB>::new(
        "CREATE TABLE `OutboxMessage` (`SequenceNumber` $serial PRIMARY KEY, `EnqueueTime` $time, `SentTime` $time NOT NULL, `Headers` text,
            `InboxMessageId` $uuid, `OutboxId` $uuid, `MessageId` $uuid NOT NULL, `MessageType` text NOT NULL, `Body` text NOT NULL)",
    )
    .await;
    let row = |n| {
        format!(
            r#"{}, '[{{"key": "tenant", "value": "t{n}"}}]', '{}', 'urn:message:Shop:Placed', '{n}'"#,
            time(1),
            uuid(n)
        )
    };
    table
        .insert(
            "`OutboxMessage` (`SentTime`, `Headers`, `MessageId`, `MessageType`, `Body`)",
            (1..=3).map(row),
        )
        .await;
    table.drain("OutboxMessage").await;
    assert_eq!(
        (&*table.sent().await, table.count("`OutboxMessage`").await),
        ("1 2 3", 0)
    );
    let headers = &table.records().await[1].headers;
    assert_eq!([&headers["eventId"], &headers["tenant"]], [&uuid(2), "t2"]);
}

async fn namastack<DB: Server>() {
    let table = AnyTable::<DB>::new(
        "CREATE TABLE outbox_record (id varchar(255) PRIMARY KEY, status varchar(20) NOT NULL, record_key varchar(255) NOT NULL, record_type varchar(255) NOT NULL,
            payload text NOT NULL, context text, created_at $time NOT NULL, completed_at $time, next_retry_at $time NOT NULL, handler_id varchar(1000) NOT NULL)",
    )
    .await;
    let row = |n, status| {
        format!(
            r#"'{}', '{status}', 'k{n}', 'shop.Placed', '{n}', '{{"trace": "x"}}', {1}, NULL, {1}, 'shop.Handler'"#,
            uuid(n),
            time(n)
        )
    };
    table
        .insert(
            "outbox_record",
            [row(1, "NEW"), row(2, "FAILED"), row(3, "NEW")],
        )
        .await;
    table.drain("outbox_record").await;
    assert_eq!(table.sent().await, "1 3");
    assert_eq!(
        table
            .count("outbox_record WHERE status = 'COMPLETED' AND completed_at IS NOT NULL")
            .await,
        2
    );
    let record = &table.records().await[1];
    assert_eq!([record.key_text(), &record.headers["trace"]], ["k3", "x"]);
}

async fn tomorrow_one<DB: Server>() {
    let table = AnyTable::<DB>::new(
        "CREATE TABLE outbox_kafka (id $serial PRIMARY KEY, created $time NOT NULL, processed $time, topic varchar(128) NOT NULL,
            `key` varchar(128), `value` $bytes NOT NULL, headers json)",
    )
    .await;
    let rows = [
        format!("{}, 'a', '1', NULL", time(2)),
        r#"NULL, 'a', '2', '{"n": 7, "no": null}'"#.to_owned(),
        "NULL, NULL, '3', NULL".to_owned(),
    ];
    table
        .insert(
            "outbox_kafka (created, topic, processed, `key`, `value`, headers)",
            rows.map(|row| format!("{}, '$topic', {row}", time(1))),
        )
        .await;
    table.drain("outbox_kafka").await;
    assert_eq!(
        (
            &*table.sent().await,
            table.count("outbox_kafka WHERE processed IS NULL").await
        ),
        ("2 3", 0)
    );
    let records = table.records().await;
    assert_eq!(
        Vec::from_iter(records[0].headers.keys()),
        ["eventId", "n", "outbox-source"]
    );
    assert_eq!((records[0].key_text(), &records[1].key), ("a", &None));
}

async fn cap<DB: Server>() {
    let name = if is_mysql::<DB>() {
        "`cap.published`"
    } else {
        "cap.published"
    };
    let table = AnyTable::<DB>::new(&format!(
        "{} CREATE TABLE {name} (`Id` bigint PRIMARY KEY, `Version` varchar(20), `Name` varchar(200) NOT NULL, `Content` text, `Retries` int,
            `Added` $seconds NOT NULL, `ExpiresAt` $seconds, `StatusName` varchar(40) NOT NULL)",
        if is_mysql::<DB>() { "" } else { "CREATE SCHEMA cap;" }
    ))
    .await;
    let row = |n, key: &str| {
        format!(
            r#"700000000000000000{n}, 'v1', '$topic', '{{"Headers": {{"cap-msg-id": "{n}", "cap-kafka-key": {key}}}, "Value": {{"N":{n}}}}}', 0, {}, NULL, 'Scheduled'"#,
            time(0)
        )
    };
    table
        .insert(name, [row(2, "null"), row(1, "\"order-7\"")])
        .await;
    let settings = table.drain("cap.published").await;
    assert_eq!(table.sent().await, r#"{"N":1} {"N":2}"#);
    assert_eq!(
        table
            .count(&format!("{name} WHERE `StatusName` = 'Succeeded'"))
            .await,
        2
    );
    let records = table.records().await;
    assert_eq!(
        [
            records[0].key_text(),
            records[1].key_text(),
            &records[1].headers["cap-msg-id"]
        ],
        ["order-7", "7000000000000000002", "2"]
    );
    table.run_with(&settings, "audit").await.exits(0);
}
