BEGIN TRANSACTION;
CREATE TABLE "billing_inbox" (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    stream           TEXT    NOT NULL,
    position         INTEGER NOT NULL,
    state            TEXT    NOT NULL,
    aside            BOOLEAN NOT NULL,
    attempts         INTEGER NOT NULL,
    reason           TEXT,
    retry_at         TEXT,
    failed_at        TEXT,
    early_turn       INTEGER NOT NULL,
    excuse           TEXT,
    unclaimed_at     TEXT,
    letter_at        TEXT,
    received_at      TEXT    NOT NULL,
    topic            TEXT    NOT NULL,
    event_id         TEXT    NOT NULL,
    event_type       TEXT,
    aggregate_id     TEXT,
    sequence         INTEGER,
    previous         TEXT,
    occurred_ms      INTEGER,
    record_partition INTEGER NOT NULL,
    record_offset    INTEGER NOT NULL,
    record_key       BLOB,
    record_value     BLOB,
    record_headers   TEXT    NOT NULL
);
INSERT INTO "billing_inbox" VALUES(1,'order/order/c',2,'parked',0,0,'waits for sequence 1 on stored.order.placed, with nothing handled yet',NULL,NULL,0,NULL,NULL,NULL,'2026-12-26T09:33:18.415107108+00:00','stored.order.paid','01a2b1b2-88af-7012-b753-3213740a4030','Paid','c',2,'{"stored.order.placed":1}',1798277597362,0,0,X'63',X'7B226576656E744964223A2230316132623162322D383861662D373031322D623735332D333231333734306134303330222C226576656E7454797065223A2250616964222C226576656E7456657273696F6E223A312C226F636375727265644174223A22323032362D31322D32365430393A33333A31372E3336325A222C22736F75726365223A226F72646572222C2261676772656761746554797065223A226F72646572222C226167677265676174654964223A2263222C2274726163654964223A6E756C6C2C226163746F724964223A6E756C6C2C2273657175656E6365223A322C2270726576696F7573223A7B2273746F7265642E6F726465722E706C61636564223A317D2C227061796C6F6164223A7B226F72646572223A2263222C226E6F7465223A22227D7D','[["eventId","01a2b1b2-88af-7012-b753-3213740a4030"],["eventType","Paid"]]');
INSERT INTO "billing_inbox" VALUES(2,'order/order/d',1,'dead',0,1,'the order is unknown',NULL,'2026-12-26T09:33:18.426733423+00:00',0,NULL,NULL,NULL,'2026-12-26T09:33:18.414180519+00:00','stored.order.placed','01a2b1b2-88af-7012-b753-32147308918a','Placed','d',1,'{}',1798277597362,0,1,X'64',X'7B226576656E744964223A2230316132623162322D383861662D373031322D623735332D333231343733303839313861222C226576656E7454797065223A22506C61636564222C226576656E7456657273696F6E223A312C226F636375727265644174223A22323032362D31322D32365430393A33333A31372E3336325A222C22736F75726365223A226F72646572222C2261676772656761746554797065223A226F72646572222C226167677265676174654964223A2264222C2274726163654964223A6E756C6C2C226163746F724964223A6E756C6C2C2273657175656E6365223A312C2270726576696F7573223A7B7D2C227061796C6F6164223A7B226F72646572223A2264222C226E6F7465223A22227D7D','[["eventId","01a2b1b2-88af-7012-b753-32147308918a"],["eventType","Placed"]]');
INSERT INTO "billing_inbox" VALUES(3,'order/order/d',2,'parked',0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,'2026-12-26T09:33:18.415497437+00:00','stored.order.paid','01a2b1b2-88af-7012-b753-32156a000ffb','Paid','d',2,'{"stored.order.placed":1}',1798277597363,0,1,X'64',X'7B226576656E744964223A2230316132623162322D383861662D373031322D623735332D333231353661303030666662222C226576656E7454797065223A2250616964222C226576656E7456657273696F6E223A312C226F636375727265644174223A22323032362D31322D32365430393A33333A31372E3336335A222C22736F75726365223A226F72646572222C2261676772656761746554797065223A226F72646572222C226167677265676174654964223A2264222C2274726163654964223A6E756C6C2C226163746F724964223A6E756C6C2C2273657175656E6365223A322C2270726576696F7573223A7B2273746F7265642E6F726465722E706C61636564223A317D2C227061796C6F6164223A7B226F72646572223A2264222C226E6F7465223A22227D7D','[["eventId","01a2b1b2-88af-7012-b753-32156a000ffb"],["eventType","Paid"]]');
CREATE TABLE "billing_inbox_cursors" (
    stream   TEXT    PRIMARY KEY,
    progress TEXT    NOT NULL DEFAULT '{}',
    wake_at  TEXT
) WITHOUT ROWID;
INSERT INTO "billing_inbox_cursors" VALUES('order/order/a','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2b1b2-88af-7012-b753-32115273749b","time":1798277597360}}}',NULL);
INSERT INTO "billing_inbox_cursors" VALUES('order/order/c','{}','2026-12-26T09:38:18.415107108+00:00');
INSERT INTO "billing_inbox_cursors" VALUES('order/order/d','{}',NULL);
CREATE TABLE "billing_inbox_joined" (
    id        INTEGER PRIMARY KEY CHECK (id = 1),
    joined_at TEXT    NOT NULL
);
CREATE TABLE "billing_inbox_migrations" (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);
INSERT INTO "billing_inbox_migrations" VALUES('inbox',1);
CREATE TABLE "billing_inbox_seen" (
    topic    TEXT    NOT NULL,
    event_id TEXT    NOT NULL,
    seen_at  TEXT    NOT NULL,
    PRIMARY KEY (event_id, topic)
) WITHOUT ROWID;
CREATE TABLE "billing_inbox_skips" (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    skipped_at TEXT    NOT NULL,
    gap        BOOLEAN NOT NULL,
    decided_by TEXT    NOT NULL,
    stream     TEXT    NOT NULL,
    topic      TEXT    NOT NULL,
    event_id   TEXT    NOT NULL,
    sequence   INTEGER,
    detail     TEXT    NOT NULL
);
CREATE TABLE effects (id INTEGER PRIMARY KEY, event text NOT NULL);
INSERT INTO "effects" VALUES(1,'a1');
CREATE TABLE "order_outbox" (
    -- Without AUTOINCREMENT, a deleted row's position would be used again.
    position       INTEGER PRIMARY KEY AUTOINCREMENT,
    sequence       INTEGER,
    created_at     TEXT    NOT NULL,
    occurred_at    TEXT    NOT NULL,
    published_at   TEXT,
    id             TEXT    NOT NULL UNIQUE,
    event_version  INTEGER NOT NULL,
    -- Waits behind a blocked aggregate.
    held           BOOLEAN NOT NULL DEFAULT false,
    -- Is sent as a placeholder.
    discarded      BOOLEAN NOT NULL DEFAULT false,
    topic          TEXT    NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    partition_key  TEXT    NOT NULL,
    event_type     TEXT    NOT NULL,
    previous       TEXT,
    actor_id       TEXT,
    traceparent    TEXT,
    tracestate     TEXT,
    headers        TEXT,
    extra          TEXT,
    payload        TEXT    NOT NULL
);
INSERT INTO "order_outbox" VALUES(1,1,'2026-12-26T09:33:17.360823844+00:00','2026-12-26T09:33:17.360823844+00:00','2026-12-26T09:33:17.434+00:00','01a2b1b2-88af-7012-b753-32115273749b',1,0,0,'stored.order.placed','order','a','a','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"a","note":""}');
INSERT INTO "order_outbox" VALUES(2,1,'2026-12-26T09:33:17.361662204+00:00','2026-12-26T09:33:17.361662204+00:00',NULL,'01a2b1b2-88af-7012-b753-32124d609115',1,0,0,'stored.order.placed','order','c','c','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"c","note":""}');
INSERT INTO "order_outbox" VALUES(3,2,'2026-12-26T09:33:17.362272879+00:00','2026-12-26T09:33:17.362272879+00:00','2026-12-26T09:33:17.435+00:00','01a2b1b2-88af-7012-b753-3213740a4030',1,0,0,'stored.order.paid','order','c','c','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"c","note":""}');
INSERT INTO "order_outbox" VALUES(4,1,'2026-12-26T09:33:17.362664747+00:00','2026-12-26T09:33:17.362664747+00:00','2026-12-26T09:33:17.437+00:00','01a2b1b2-88af-7012-b753-32147308918a',1,0,0,'stored.order.placed','order','d','d','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"d","note":""}');
INSERT INTO "order_outbox" VALUES(5,2,'2026-12-26T09:33:17.363199234+00:00','2026-12-26T09:33:17.363199234+00:00','2026-12-26T09:33:17.439+00:00','01a2b1b2-88af-7012-b753-32156a000ffb',1,0,0,'stored.order.paid','order','d','d','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"d","note":""}');
INSERT INTO "order_outbox" VALUES(6,1,'2026-12-26T09:33:17.479863693+00:00','2026-12-26T09:33:17.479863693+00:00',NULL,'01a2b1b2-8927-7782-bbe2-ffd0ecf3e04a',1,1,0,'stored.order.placed','order','b','b','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"b","note":"44gCBLYrjUAsVWGtFtZLFLGEUyOL4t5oySMIADpMy3DndCwmRLAftBWQfdjXA34hhVPxqCwyyrN9S5T1zTXUZWHIajJJuXU3IDiQTrjcvHDZVT0tWtLr6zzVIfNbKrqIfOx78BA7P1P3ezdRkTcJSFf6o6MsP3bjG5j03RIE8IHI7kkXxst9oMmxPd7TfRaenVonYnXBhveKmaJhxUj8wQ2DP9at8ZmfHgYQvh1Ie8XndhW1qUZCcMNYvnZ8jwOHYNV5ckuLsY4em46Eqv4NT8lWf6RILN9hKPmEyQs1RhZS2z2B0iANfR8RNAku59ctmpBSq7UYLLOboGx8uU6JTb6uN56XACZmlFmSaKdTAKD5FSglUjwrT87Yqfpu46rXznN9VlrKTbfVb9kMOGiRPHrOkc1JzlRshj4GB8zVHdE6qzBjf2bkn4351XgfJsxh4C6QG2L1b3o4QG4Kyvn0F002cWTsVj1EqE5ajINnV1ea5iAsStf06JoqOmanNv8W1oatnwkXAK5uIz3ItYhkZXRpG2mFJCWsbQRJr5wNKQZlkpfjMph7hv5NBMsnzFs6cLNOJGFf34BK3nNnigYVnpNr"}');
INSERT INTO "order_outbox" VALUES(7,2,'2026-12-26T09:33:17.709664377+00:00','2026-12-26T09:33:17.709664377+00:00',NULL,'01a2b1b2-8a0d-7551-a1a0-f1cd3891fe12',1,1,0,'stored.order.paid','order','b','b','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"b","note":""}');
INSERT INTO "order_outbox" VALUES(8,2,'2026-12-26T09:33:18.723021463+00:00','2026-01-02T03:04:05.678+00:00',NULL,'00000000-0000-0000-0000-0000000000a2',1,0,0,'stored.order.paid','order','a','a','Paid','{"stored.order.placed":1}','till 3','00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01',NULL,'{"region":"eu"}','{"tenantId":"t7"}','{"order":"a","note":"café \u0000"}');
CREATE TABLE "order_outbox_blocked" (
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    position       INTEGER NOT NULL,
    event_id       TEXT    NOT NULL,
    event_type     TEXT    NOT NULL,
    topic          TEXT,
    error          TEXT    NOT NULL,
    -- How often the broker refused this event when it was sent alone.
    attempts       INTEGER NOT NULL,
    blocked_at     TEXT    NOT NULL,
    -- The event has been let through for another try.
    trying         BOOLEAN NOT NULL DEFAULT false,
    retry_at       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
);
INSERT INTO "order_outbox_blocked" VALUES('order','b',6,'01a2b1b2-8927-7782-bbe2-ffd0ecf3e04a','Placed','stored.order.placed','MessageSizeTooLarge (Broker: Message size too large); raise the topic''s `max.message.bytes` and the relay''s `message.max.bytes`, or discard the event',2,'2026-12-26T09:33:17.613+00:00',0,'2026-12-26T09:33:20.347+00:00');
CREATE TABLE "order_outbox_counters" (
    sequence       INTEGER NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    -- The last sequence on each topic. Apart from `sequence`, which an operator may jump ahead.
    latest         TEXT    NOT NULL,
    -- `latest` as it was before the last event, since RETURNING cannot give old values.
    previous       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
) WITHOUT ROWID;
INSERT INTO "order_outbox_counters" VALUES(2,'order','a','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO "order_outbox_counters" VALUES(2,'order','b','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO "order_outbox_counters" VALUES(2,'order','c','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO "order_outbox_counters" VALUES(2,'order','d','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
CREATE TABLE "order_outbox_migrations" (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);
INSERT INTO "order_outbox_migrations" VALUES('outbox',1);
INSERT INTO "order_outbox_migrations" VALUES('relay',1);
CREATE TABLE "order_outbox_relay" (
    term          INTEGER NOT NULL,
    holder        TEXT,
    expires_at    TEXT    NOT NULL,
    -- Of use only where there is a server that can fail over.
    server        TEXT,
    -- The last retention that a relay was given, so that one with none deletes no sooner.
    keep_seconds  INTEGER,
    -- No published row may be deleted.
    keeps_history BOOLEAN NOT NULL DEFAULT false
);
INSERT INTO "order_outbox_relay" VALUES(3,NULL,'2026-12-26T09:33:28.231+00:00','',NULL,0);
CREATE INDEX "order_outbox_pending" ON "order_outbox" (position) WHERE published_at IS NULL AND NOT held;
CREATE INDEX "order_outbox_held" ON "order_outbox" (aggregate_type, aggregate_id, position) WHERE held;
CREATE INDEX "order_outbox_published" ON "order_outbox" (published_at) WHERE published_at IS NOT NULL;
CREATE INDEX "order_outbox_blocked_due" ON "order_outbox_blocked" (retry_at);
CREATE UNIQUE INDEX "billing_inbox_event" ON "billing_inbox" (event_id, topic, stream, coalesce(sequence, -1));
CREATE INDEX "billing_inbox_line" ON "billing_inbox" (stream, position, id) WHERE NOT (aside AND state IN ('dead', 'late'));
CREATE INDEX "billing_inbox_letters" ON "billing_inbox" (letter_at) WHERE letter_at IS NOT NULL;
CREATE INDEX "billing_inbox_due" ON "billing_inbox_cursors" (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX "billing_inbox_seen_at" ON "billing_inbox_seen" (seen_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('order_outbox',8);
INSERT INTO "sqlite_sequence" VALUES('billing_inbox',3);
COMMIT;
