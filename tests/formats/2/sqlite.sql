PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE effects (id integer PRIMARY KEY, event text NOT NULL);
INSERT INTO effects VALUES(1,'dropped1');
INSERT INTO effects VALUES(2,'shared@/eu');
INSERT INTO effects VALUES(3,'passed1');
INSERT INTO effects VALUES(4,'counted1');
INSERT INTO effects VALUES(5,'passed3');
INSERT INTO effects VALUES(6,'counted3');
INSERT INTO effects VALUES(7,'joined2');
INSERT INTO effects VALUES(8,'second@/eu');
INSERT INTO effects VALUES(9,'applied1');
INSERT INTO effects VALUES(10,'discarded2');
INSERT INTO effects VALUES(11,'forked1');
INSERT INTO effects VALUES(12,'jumped1');
INSERT INTO effects VALUES(13,'restored1');
INSERT INTO effects VALUES(14,'restored1000002');
INSERT INTO effects VALUES(15,'viewed@orderv2');
INSERT INTO effects VALUES(16,'lengthy@/eu');
INSERT INTO effects VALUES(17,'lengthy@/us');
INSERT INTO effects VALUES(18,'mixed@/eu');
INSERT INTO effects VALUES(19,'mixed@');
INSERT INTO effects VALUES(20,'reused1');
INSERT INTO effects VALUES(21,'twins1v2');
INSERT INTO effects VALUES(22,'shared@/us');
INSERT INTO effects VALUES(23,'bare@');
INSERT INTO effects VALUES(24,'forked1');
INSERT INTO effects VALUES(25,'jumped3');
INSERT INTO effects VALUES(26,'late2');
INSERT INTO effects VALUES(27,'skipped2');
INSERT INTO effects VALUES(28,'outlived@/eu');
CREATE TABLE IF NOT EXISTS "order_outbox_migrations" (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);
INSERT INTO order_outbox_migrations VALUES('outbox',1);
INSERT INTO order_outbox_migrations VALUES('relay',1);
CREATE TABLE IF NOT EXISTS "order_outbox" (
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
INSERT INTO order_outbox VALUES(1,1,'2027-01-02T09:03:42.999118720+00:00','2027-01-02T09:03:42.997983291+00:00','2027-01-02T09:03:43.183+00:00','01a2d5a3-f995-7422-991e-614063efdce9',1,0,0,'stored.order.placed','order','twins','twins','Placed','{}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-f995-7422-991e-614063efdce9\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-f995-7422-991e-6141eb63e4c7\"}]"}',NULL,'{"order":"twins","note":""}');
INSERT INTO order_outbox VALUES(2,1,'2027-01-02T09:03:43.001498622+00:00','2027-01-02T09:03:42.997983291+00:00','2027-01-02T09:03:43.188+00:00','01a2d5a3-f995-7422-991e-6141eb63e4c7',2,0,0,'stored.order.placed.v2','order','twins','twins','Placed','{}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-f995-7422-991e-614063efdce9\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-f995-7422-991e-6141eb63e4c7\"}]"}',NULL,'{"order":"twins","note":""}');
INSERT INTO order_outbox VALUES(3,1,'2027-01-02T09:03:43.001791181+00:00','2027-01-02T09:03:42.998156345+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-367b074e4f97',1,0,0,'stored.order.placed','order','halved','halved','Placed','{}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-f996-73a8-91fd-367b074e4f97\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-f996-73a8-91fd-367cfc39b34e\"}]"}',NULL,'{"order":"halved","note":""}');
INSERT INTO order_outbox VALUES(4,1,'2027-01-02T09:03:43.002050918+00:00','2027-01-02T09:03:42.998156345+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-367cfc39b34e',2,0,0,'stored.order.placed.v2','order','halved','halved','Placed','{}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-f996-73a8-91fd-367b074e4f97\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-f996-73a8-91fd-367cfc39b34e\"}]"}',NULL,'{"order":"halved","note":""}');
INSERT INTO order_outbox VALUES(5,NULL,'2027-01-02T09:03:43.002218392+00:00','2027-01-02T09:03:42.998211709+00:00','2027-01-02T09:03:43.177+00:00','01a2d5a3-f996-73a8-91fd-367fccfe57ed',1,0,0,'stored.order.viewed','order','viewed','viewed','Viewed',NULL,NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.viewed\",\"eventType\":\"Viewed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-f996-73a8-91fd-367fccfe57ed\"},{\"topic\":\"stored.order.viewed.v2\",\"eventType\":\"Viewed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-f996-73a8-91fd-3680c5d4087a\"}]"}',NULL,'{"order":"viewed","note":""}');
INSERT INTO order_outbox VALUES(6,NULL,'2027-01-02T09:03:43.002373012+00:00','2027-01-02T09:03:42.998211709+00:00','2027-01-02T09:03:43.183+00:00','01a2d5a3-f996-73a8-91fd-3680c5d4087a',2,0,0,'stored.order.viewed.v2','order','viewed','viewed','Viewed',NULL,NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.viewed\",\"eventType\":\"Viewed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-f996-73a8-91fd-367fccfe57ed\"},{\"topic\":\"stored.order.viewed.v2\",\"eventType\":\"Viewed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-f996-73a8-91fd-3680c5d4087a\"}]"}',NULL,'{"order":"viewed","note":""}');
INSERT INTO order_outbox VALUES(7,1,'2027-01-02T09:03:43.004246856+00:00','2027-01-02T09:03:43.004246856+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-3683843c03a4',1,0,0,'stored.order.placed','order','applied','applied','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"applied","note":""}');
INSERT INTO order_outbox VALUES(8,1,'2027-01-02T09:03:43.004424849+00:00','2027-01-02T09:03:43.004424849+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36840dfd8ecb',1,0,0,'stored.order.placed','order','unavailable','unavailable','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"unavailable","note":""}');
INSERT INTO order_outbox VALUES(9,1,'2027-01-02T09:03:43.004654340+00:00','2027-01-02T09:03:43.004654340+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-3685bbc6663c',1,0,0,'stored.order.placed','order','restored','restored','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"restored","note":""}');
INSERT INTO order_outbox VALUES(10,1,'2027-01-02T09:03:43.004872128+00:00','2027-01-02T09:03:43.004872128+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-3686403c2f66',1,0,0,'stored.order.placed','order','reused','reused','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"reused","note":""}');
INSERT INTO order_outbox VALUES(11,1,'2027-01-02T09:03:43.005019715+00:00','2027-01-02T09:03:43.005019715+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-368739aa68dc',1,0,0,'stored.order.placed','order','forked','forked','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"forked","note":""}');
INSERT INTO order_outbox VALUES(12,1,'2027-01-02T09:03:43.005560128+00:00','2027-01-02T09:03:43.005560128+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-3688805eceb3',1,0,0,'stored.order.placed','order','unread','unread','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"unread","note":""}');
INSERT INTO order_outbox VALUES(13,1,'2027-01-02T09:03:43.008377571+00:00','2027-01-02T09:03:43.008377571+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36893a96c591',1,0,0,'stored.order.placed','order','parked','parked','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"parked","note":""}');
INSERT INTO order_outbox VALUES(14,2,'2027-01-02T09:03:43.008901003+00:00','2027-01-02T09:03:43.008901003+00:00','2027-01-02T09:03:43.192+00:00','01a2d5a3-f996-73a8-91fd-368a527ea418',1,0,0,'stored.order.paid','order','parked','parked','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"parked","note":""}');
INSERT INTO order_outbox VALUES(15,1,'2027-01-02T09:03:43.011061123+00:00','2027-01-02T09:03:43.011061123+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-368bd8b46c65',1,0,0,'stored.order.placed','order','dead','dead','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"dead","note":""}');
INSERT INTO order_outbox VALUES(16,2,'2027-01-02T09:03:43.011316943+00:00','2027-01-02T09:03:43.011316943+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-368c45b11b5f',1,0,0,'stored.order.paid','order','dead','dead','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"dead","note":""}');
INSERT INTO order_outbox VALUES(17,1,'2027-01-02T09:03:43.014338669+00:00','2027-01-02T09:03:43.014338669+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-368d6cde78ad',1,0,0,'stored.order.placed','order','retrying','retrying','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"retrying","note":""}');
INSERT INTO order_outbox VALUES(18,2,'2027-01-02T09:03:43.015463679+00:00','2027-01-02T09:03:43.015463679+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-368e24aa2f7e',1,0,0,'stored.order.paid','order','retrying','retrying','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"retrying","note":""}');
INSERT INTO order_outbox VALUES(19,1,'2027-01-02T09:03:43.015662371+00:00','2027-01-02T09:03:43.015662371+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-368f4b94734c',1,0,0,'stored.order.placed','order','late','late','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"late","note":""}');
INSERT INTO order_outbox VALUES(20,2,'2027-01-02T09:03:43.015925415+00:00','2027-01-02T09:03:43.015925415+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36908f593990',1,0,0,'stored.order.paid','order','late','late','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"late","note":""}');
INSERT INTO order_outbox VALUES(21,1,'2027-01-02T09:03:43.016139656+00:00','2027-01-02T09:03:43.016139656+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36918622eb6b',1,0,0,'stored.order.placed','order','jumped','jumped','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"jumped","note":""}');
INSERT INTO order_outbox VALUES(22,2,'2027-01-02T09:03:43.016831343+00:00','2027-01-02T09:03:43.016831343+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36920891fbdb',1,0,0,'stored.order.paid','order','jumped','jumped','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"jumped","note":""}');
INSERT INTO order_outbox VALUES(23,1,'2027-01-02T09:03:43.016978118+00:00','2027-01-02T09:03:43.016978118+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36932d93da75',1,0,0,'stored.order.placed','order','skipped','skipped','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"skipped","note":""}');
INSERT INTO order_outbox VALUES(24,2,'2027-01-02T09:03:43.017171331+00:00','2027-01-02T09:03:43.017171331+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36942ddc75c2',1,0,0,'stored.order.paid','order','skipped','skipped','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"skipped","note":""}');
INSERT INTO order_outbox VALUES(25,1,'2027-01-02T09:03:43.019055203+00:00','2027-01-02T09:03:43.019055203+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-3695972b0ea4',1,0,0,'stored.order.placed','order','unwanted','unwanted','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"unwanted","note":""}');
INSERT INTO order_outbox VALUES(26,2,'2027-01-02T09:03:43.022103860+00:00','2027-01-02T09:03:43.022103860+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36964b37b071',1,0,0,'stored.order.paid','order','unwanted','unwanted','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"unwanted","note":""}');
INSERT INTO order_outbox VALUES(27,1,'2027-01-02T09:03:43.022948534+00:00','2027-01-02T09:03:43.022948534+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-3697285732d3',1,0,0,'stored.order.placed','order','passed','passed','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"passed","note":""}');
INSERT INTO order_outbox VALUES(28,2,'2027-01-02T09:03:43.023825328+00:00','2027-01-02T09:03:43.023825328+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-3698bdd41a6b',1,0,0,'stored.order.paid','order','passed','passed','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"passed","note":""}');
INSERT INTO order_outbox VALUES(29,1,'2027-01-02T09:03:43.024812639+00:00','2027-01-02T09:03:43.024812639+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36999a235630',1,0,0,'stored.order.placed','order','dropped','dropped','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"dropped","note":""}');
INSERT INTO order_outbox VALUES(30,2,'2027-01-02T09:03:43.026711850+00:00','2027-01-02T09:03:43.026711850+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-369a1b0f0d0f',1,0,0,'stored.order.paid','order','dropped','dropped','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"dropped","note":""}');
INSERT INTO order_outbox VALUES(31,1,'2027-01-02T09:03:43.029965261+00:00','2027-01-02T09:03:43.029965261+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-369b249bca55',1,0,0,'stored.order.placed','order','joined','joined','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"joined","note":""}');
INSERT INTO order_outbox VALUES(32,2,'2027-01-02T09:03:43.030245947+00:00','2027-01-02T09:03:43.030245947+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-369cc29c97ba',1,0,0,'stored.order.paid','order','joined','joined','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"joined","note":""}');
INSERT INTO order_outbox VALUES(33,1,'2027-01-02T09:03:43.030816077+00:00','2027-01-02T09:03:43.030816077+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-369d6012efb2',1,0,0,'stored.order.placed','order','excused','excused','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"excused","note":""}');
INSERT INTO order_outbox VALUES(34,2,'2027-01-02T09:03:43.032457003+00:00','2027-01-02T09:03:43.032457003+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-369ead3fc9ec',1,0,0,'stored.order.paid','order','excused','excused','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"excused","note":""}');
INSERT INTO order_outbox VALUES(35,3,'2027-01-02T09:03:43.034259724+00:00','2027-01-02T09:03:43.034259724+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-369fdc4af145',1,0,0,'stored.order.paid','order','passed','passed','Paid','{"stored.order.placed":1,"stored.order.paid":2}',NULL,NULL,NULL,NULL,NULL,'{"order":"passed","note":""}');
INSERT INTO order_outbox VALUES(36,3,'2027-01-02T09:03:43.036056964+00:00','2027-01-02T09:03:43.036056964+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f996-73a8-91fd-36a02bc24663',1,0,0,'stored.order.paid','order','jumped','jumped','Paid','{"stored.order.placed":1,"stored.order.paid":2}',NULL,NULL,NULL,NULL,NULL,'{"order":"jumped","note":""}');
INSERT INTO order_outbox VALUES(37,1000002,'2027-01-02T09:03:43.053965214+00:00','2027-01-02T09:03:43.053965214+00:00','2027-01-02T09:03:43.196+00:00','01a2d5a3-f9cd-7773-98d9-ff031ead67a8',1,0,0,'stored.order.paid','order','restored','restored','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"restored","note":""}');
INSERT INTO order_outbox VALUES(38,1,'2027-01-02T09:03:45.462768589+00:00','2027-01-02T09:03:45.462768589+00:00','2027-01-02T09:03:46.413+00:00','01a2d5a4-0336-7557-810b-918a39700328',1,0,1,'stored.order.placed','order','discarded','discarded','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"discarded","note":"kVxe25Zqp1VtJoWNPTq98txFCeGMZqZUK7HfhNVuauO1Wn9VZY3cJz2SeGxngsshrzMDDw998myINSUzHpZCQiRA8ny6SPdgqks4AVpfilPwMhCoDULi8VgJkAtyCWVYldB7iiVlze53h2ZXS8lx0dOMpszmL75FSz4KnsHvWxYMn51djuE7tFYAILscngyoXxEqdBSdl4MyuSbqS57BpMEwaXQDh0287yy7qhuiNsQZdIYGYvaOLpKfs6W1AjntIL13FFq2pReaSg3CsPht0yJ05OXlgywNOJCBj4xNao7RgVh776UbOc60tTmRqJmJVl9Snc4lavtf0Gb3qYaSrm4iyOk9oodvfnuIIG672kfajfRGgRF7Mz8iDQNXQFKRpFr4GD65T4nXEN61n7YknL4JetUgiz9VGp7pmb84tw9rZBitDNIaQL2lteYNuy0mJ5kdsIhr6DkNrr3ts41QCXmzlrWeH4Kv8CpSenu23Sp1gFvnY1OVbj0VgPuhqWJargThsWUbnrNfkZHV3jZ0RWXZB843g5tyBOjLMIv0u0BwdrKao3j6HrBT5cAc5jQVau2OlGV7ApLWqQ8zbsogSSph08dieswvPaKFsYgE7i95GLtgL7nIk3KwGkRfiUrC3iobOj84cvVXraDBs2yKDa1i7Kb5awQylzjGM3wGSsi0aRxGz0eTLPGNbqdI"}');
INSERT INTO order_outbox VALUES(39,1,'2027-01-02T09:03:45.465745942+00:00','2027-01-02T09:03:45.465745942+00:00','2027-01-02T09:03:46.272+00:00','01a2d5a4-0339-729e-91a5-9c55996a4ba3',1,0,1,'stored.order.placed','order','stalled','stalled','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"stalled","note":"J6h8REd8ENtoQxmTjGZGEky8jgvUhGLWJFu7qNkYzJz54VOkbEk5YfyXfCNHkKyXmKuaqveJDAyMitD8sZPlHRBlhVXYFZZB64tRRn5W0yTRK0dYphWGuIsRcQ8cAtldvLfrRQMiSxW8WbKaQzA6qIogvhyHQlfjcowUCyK3SQxawRtLULlvPT1htZzKru1HwgaBSwgkwUlm0oi2WyWKOGeGbdS8AuEQ8jucO5fvh6ZeCRRW3XczMHgKjL4zODDEdvfnD5jRbHDTSmG1HxcdwJCipaEqz5YpizfYrPO5s5SjVhveMzUIMNx0TMVnFuH2ogVaIicdfmfcBj7yQyN4Qe0VyEQdQGzZhVdrwdmJ1r1VRrrOCdW6NbcnZWlJ8CVD9HHGV59ic4acFGykc4jvbPbqAv4LuwC8DOcGR4pjMAozV5ETtsy6n3VIJyAL2fTTKRLaa6l73SknUdtOE0a0giIVOB5dADv6Wts0MEmCZ0Lx0YpphDaSyOrgaDjARKfKkTlxJvjJD07n7oiEuvSSGmC9bmhuE1WCJWlFKWCAkpUXbL7quNyoSkWYSNMryhThJzMMYUBZxoYxDzz1pnXFvNSyclkiYttJnCfihzTP2C6YaLBbY5JWcV6efQvld3sdUyC22JKpd7FdHtVPo8cbt4wfi0iOIIuDVCcYrzY2t0iD12PQmkKLJaqBnOQM"}');
INSERT INTO order_outbox VALUES(40,1,'2027-01-02T09:03:45.466722944+00:00','2027-01-02T09:03:45.466722944+00:00',NULL,'01a2d5a4-033a-72cd-ba3f-aef5724416fd',1,1,0,'stored.order.placed','order','blocked','blocked','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"blocked","note":"dxKIvjKWRi5dmv1qgVAgSv1NSqWLb9ROl0hFv5sQ34jPDdadN7aQ6uo3TOfAuDEXxemm1IrsbBAYmQ8zkBeKcuNRsrqTltme0z2QOkqjkVTbv7yYaEQ9jJCEkZGspqnPihkv7HqhU8WCEm0HNkIFcjARQZneljXknNg6pVLJj8bIKY24n0lq7FEGqH98PNJtTrtxcG1Oz0UBxki76GuXU6O6SXEp5HxtPX1JC62aO3WD7bTBcZzz1CQZgkJnINx46c3teiugFajaulmanRPnwyEX8zj2msr6mQ7FzNpDK75bp9QbV8SRWwyds569UqmmmZ1UpNKX7zeIrGMpLIEwSubN2koMA3hDpbDRjtenakeyZHpBaoApUq1U2Dj7sptd3zRWHFILuEqRt80zXwNJqQQVljQHryp74E1zPXpmTyJu591dzCl1hk8uQaO77U4hac4hK6wTlphhRiaqmNADezI003Oxit1C1APN5bgg5bstQ49idozBpx3LNc6vhHRMdPYENV7p1LV12LZYCxOdiUYum7UY196wmNmFDBrSjxBomFH2Xor8vhQOPmr5vHfZ3fR6kqhY7BjL1geXj2mhGELNxGmP7VKpMJul7CvRBlPVRZGgMLlp7SqEBl1bb28y2GQwHjmNXDebDhordAHEv2J61NQgpG4za2bMnEdKcWqJAPYxZTBqXEdDoqqp"}');
INSERT INTO order_outbox VALUES(41,1,'2027-01-02T09:03:45.469012397+00:00','2027-01-02T09:03:45.469012397+00:00',NULL,'01a2d5a4-033c-7264-b71e-dd9e5da7719b',1,1,1,'stored.order.placed','order','abandoned','abandoned','Placed','{}',NULL,NULL,NULL,NULL,NULL,'{"order":"abandoned","note":"tpgsoifTDPF06HiNCNDIRQd7i8ZhMMhnuEoWfLbxwndYT7dyuhZOLqwfh03NSXz8cTZpKy6A94QviN76XewO0Jwya6S3au51X4FjYwSAiGfnHcMQALf8WipvIDNDB6lzP4Fg1NF47vDwqlzeQ3uOffB99biuY40pFRrAnYca4L9JrODrRxgUreUXG8tgkyNQpKoCvy6fwkMqSOmbN7gI8EPof2q7KRjxk1gSn95FQOxVZn8Ofg740b6zKntUIS3L8UvQMWMSv65szYchjdusRMSGJvHAcJUPmUTDx9qCgu3RomVEfLjUg7BAvQ1AAMV55SC2h7T78wHHghlLt3AOhzbx3yQ9YluqOnsWbic9CAt5JEVLirRS74RvHWfQW8eCLXMTscu1Xe5FwwCz3nydhIxdVgIiZvb5tK8azFUxClavnQXothaxaaceYSuzTvDcfg7eEUyBAgVta3EwoTiJKQ4TgD2mdcafDOmFifEtVozMBOoeyrOnFC24C9FqVbCz0brbCHmI0K0HNce1JnApsr9eeB1bsAbhJD7YzaUoVyiyTEeAhDqIzkxehoqTu3NZfcEflKK6YAjFZ2FonPMdUYalkV1PtXMXrwNLYOuI4xfBnBOKeCA0lnxDkQaKSRRSrIwr3EHHkFGEpXow6HRuXbcfhIJMtIMLXrJCFqzpoGQlO0F0sttIjWL8iRAo"}');
INSERT INTO order_outbox VALUES(42,2,'2027-01-02T09:03:45.704206607+00:00','2027-01-02T09:03:45.704206607+00:00','2027-01-02T09:03:46.432+00:00','01a2d5a4-0427-7047-a4a0-df48a077f0ff',1,0,0,'stored.order.paid','order','discarded','discarded','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"discarded","note":""}');
INSERT INTO order_outbox VALUES(43,2,'2027-01-02T09:03:45.704516248+00:00','2027-01-02T09:03:45.704516248+00:00','2027-01-02T09:03:46.397+00:00','01a2d5a4-0427-7047-a4a0-df49ed0413c4',1,0,0,'stored.order.paid','order','stalled','stalled','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"stalled","note":""}');
INSERT INTO order_outbox VALUES(44,2,'2027-01-02T09:03:45.704740288+00:00','2027-01-02T09:03:45.704740288+00:00',NULL,'01a2d5a4-0427-7047-a4a0-df4aaa61e19b',1,1,0,'stored.order.paid','order','blocked','blocked','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"blocked","note":""}');
INSERT INTO order_outbox VALUES(45,2,'2027-01-02T09:03:45.709764259+00:00','2027-01-02T09:03:45.709764259+00:00',NULL,'01a2d5a4-0427-7047-a4a0-df4bae7d1668',1,1,0,'stored.order.paid','order','abandoned','abandoned','Paid','{"stored.order.placed":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"abandoned","note":""}');
INSERT INTO order_outbox VALUES(46,2,'2027-01-02T09:03:46.595662755+00:00','2026-01-02T03:04:05.678+00:00',NULL,'00000000-0000-0000-0000-0000000000a2',1,0,0,'stored.order.paid','order','applied','applied','Paid','{"stored.order.placed":1}','till 3','00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01','shop=7','{"region":"eu"}','{"tenantId":"t7"}','{"order":"applied","note":"café \u0000"}');
INSERT INTO order_outbox VALUES(47,2,'2027-01-02T09:03:46.595982976+00:00','2027-01-02T09:03:46.595982976+00:00',NULL,'01a2d5a4-07a2-745c-885a-7721125edbb8',1,0,0,'stored.order.paid','order','twins','twins','Paid','{"stored.order.placed":1,"stored.order.placed.v2":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"twins","note":""}');
INSERT INTO order_outbox VALUES(48,1,'2027-01-02T09:03:46.597718740+00:00','2027-01-02T09:03:46.594104644+00:00',NULL,'01a2d5a4-07a2-745c-885a-7722c3f050b3',1,0,0,'stored.order.placed','order','pending','pending','Placed','{}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-07a2-745c-885a-7722c3f050b3\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-07a2-745c-885a-77239580cab1\"}]"}',NULL,'{"order":"pending","note":""}');
INSERT INTO order_outbox VALUES(49,1,'2027-01-02T09:03:46.600778568+00:00','2027-01-02T09:03:46.594104644+00:00',NULL,'01a2d5a4-07a2-745c-885a-77239580cab1',2,0,0,'stored.order.placed.v2','order','pending','pending','Placed','{}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-07a2-745c-885a-7722c3f050b3\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-07a2-745c-885a-77239580cab1\"}]"}',NULL,'{"order":"pending","note":""}');
INSERT INTO order_outbox VALUES(50,2,'2027-01-02T09:03:46.602393336+00:00','2027-01-02T09:03:46.602393336+00:00',NULL,'01a2d5a4-07a2-745c-885a-77268e4368e0',1,0,0,'stored.order.paid','order','pending','pending','Paid','{"stored.order.placed":1,"stored.order.placed.v2":1}',NULL,NULL,NULL,NULL,NULL,'{"order":"pending","note":""}');
INSERT INTO order_outbox VALUES(51,3,'2027-01-02T09:03:46.605360570+00:00','2027-01-02T09:03:46.605360570+00:00',NULL,'01a2d5a4-07a2-745c-885a-772734890548',1,0,0,'stored.order.paid','order','pending','pending','Paid','{"stored.order.placed":1,"stored.order.placed.v2":1,"stored.order.paid":2}',NULL,NULL,NULL,NULL,NULL,'{"order":"pending","note":""}');
INSERT INTO order_outbox VALUES(52,NULL,'2027-01-02T09:03:46.605652447+00:00','2027-01-02T09:03:46.594194522+00:00',NULL,'01a2d5a4-07a2-745c-885a-77285a434a90',1,0,0,'stored.order.viewed','order','glanced','glanced','Viewed',NULL,NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.viewed\",\"eventType\":\"Viewed\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-07a2-745c-885a-77285a434a90\"},{\"topic\":\"stored.order.viewed.v2\",\"eventType\":\"Viewed\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-07a2-745c-885a-772939bc8bfe\"}]"}',NULL,'{"order":"glanced","note":""}');
INSERT INTO order_outbox VALUES(53,NULL,'2027-01-02T09:03:46.606960500+00:00','2027-01-02T09:03:46.594194522+00:00',NULL,'01a2d5a4-07a2-745c-885a-772939bc8bfe',2,0,0,'stored.order.viewed.v2','order','glanced','glanced','Viewed',NULL,NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.viewed\",\"eventType\":\"Viewed\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-07a2-745c-885a-77285a434a90\"},{\"topic\":\"stored.order.viewed.v2\",\"eventType\":\"Viewed\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-07a2-745c-885a-772939bc8bfe\"}]"}',NULL,'{"order":"glanced","note":""}');
CREATE TABLE IF NOT EXISTS "order_outbox_counters" (
    sequence       INTEGER NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    -- The last sequence on each topic. Apart from `sequence`, which an operator may jump ahead.
    latest         TEXT    NOT NULL,
    -- `latest` as it was before the last event, since RETURNING cannot give old values.
    previous       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
) WITHOUT ROWID;
INSERT INTO order_outbox_counters VALUES(2,'order','abandoned','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','applied','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','blocked','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','dead','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','discarded','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','dropped','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','excused','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(1,'order','forked','{"stored.order.placed":1}','{}');
INSERT INTO order_outbox_counters VALUES(1,'order','halved','{"stored.order.placed":1,"stored.order.placed.v2":1}','{}');
INSERT INTO order_outbox_counters VALUES(2,'order','joined','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(3,'order','jumped','{"stored.order.placed":1,"stored.order.paid":3}','{"stored.order.placed":1,"stored.order.paid":2}');
INSERT INTO order_outbox_counters VALUES(2,'order','late','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','parked','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(3,'order','passed','{"stored.order.placed":1,"stored.order.paid":3}','{"stored.order.placed":1,"stored.order.paid":2}');
INSERT INTO order_outbox_counters VALUES(3,'order','pending','{"stored.order.placed":1,"stored.order.placed.v2":1,"stored.order.paid":3}','{"stored.order.placed":1,"stored.order.placed.v2":1,"stored.order.paid":2}');
INSERT INTO order_outbox_counters VALUES(1000002,'order','restored','{"stored.order.placed":1,"stored.order.paid":1000002}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','retrying','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(1,'order','reused','{"stored.order.placed":1}','{}');
INSERT INTO order_outbox_counters VALUES(2,'order','skipped','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','stalled','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
INSERT INTO order_outbox_counters VALUES(2,'order','twins','{"stored.order.placed":1,"stored.order.placed.v2":1,"stored.order.paid":2}','{"stored.order.placed":1,"stored.order.placed.v2":1}');
INSERT INTO order_outbox_counters VALUES(1,'order','unavailable','{"stored.order.placed":1}','{}');
INSERT INTO order_outbox_counters VALUES(1,'order','unread','{"stored.order.placed":1}','{}');
INSERT INTO order_outbox_counters VALUES(2,'order','unwanted','{"stored.order.placed":1,"stored.order.paid":2}','{"stored.order.placed":1}');
CREATE TABLE IF NOT EXISTS "order_outbox_relay" (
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
INSERT INTO order_outbox_relay VALUES(4,NULL,'2027-01-02T09:03:56.527+00:00','',9223372036854775807,0);
CREATE TABLE IF NOT EXISTS "order_outbox_blocked" (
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
INSERT INTO order_outbox_blocked VALUES('order','blocked',40,'01a2d5a4-033a-72cd-ba3f-aef5724416fd','Placed','stored.order.placed','MessageSizeTooLarge (Broker: Message size too large); raise the topic''s `max.message.bytes` and the relay''s `message.max.bytes`, or discard the event',3,'2027-01-02T09:03:45.624+00:00',0,'2027-01-02T09:03:49.833+00:00');
INSERT INTO order_outbox_blocked VALUES('order','abandoned',41,'01a2d5a4-033c-7264-b71e-dd9e5da7719b','Placed','stored.order.placed','MessageSizeTooLarge (Broker: Message size too large); raise the topic''s `max.message.bytes` and the relay''s `message.max.bytes`, or discard the event',3,'2027-01-02T09:03:45.632+00:00',0,'2027-01-02T09:03:46.589+00:00');
CREATE TABLE IF NOT EXISTS "ledger_outbox_migrations" (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);
INSERT INTO ledger_outbox_migrations VALUES('outbox',1);
INSERT INTO ledger_outbox_migrations VALUES('relay',1);
INSERT INTO ledger_outbox_migrations VALUES('history',1);
CREATE TABLE IF NOT EXISTS "ledger_outbox" (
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
INSERT INTO ledger_outbox VALUES(1,1,'2027-01-02T09:03:46.672515384+00:00','2027-01-02T09:03:46.672515384+00:00','2027-01-02T09:03:46.798+00:00','01a2d5a4-07ed-76ed-810d-434f99d10b00',1,0,0,'stored.account.credited','account','quiet','quiet','Credited','{}',NULL,NULL,NULL,NULL,NULL,'{"account":"quiet","cents":1}');
INSERT INTO ledger_outbox VALUES(2,2,'2027-01-02T09:03:46.676518711+00:00','2027-01-02T09:03:46.669915459+00:00','2027-01-02T09:03:46.799+00:00','01a2d5a4-07ed-76ed-810d-43502459572e',1,0,0,'stored.account.credited','account','quiet','quiet','Credited','{"stored.account.credited":1}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.account.credited\",\"eventType\":\"Credited\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-07ed-76ed-810d-43502459572e\"},{\"topic\":\"stored.account.credited.v2\",\"eventType\":\"Credited\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-07ed-76ed-810d-435191fa40f9\"}]"}',NULL,'{"account":"quiet","cents":2}');
INSERT INTO ledger_outbox VALUES(3,2,'2027-01-02T09:03:46.678238796+00:00','2027-01-02T09:03:46.669915459+00:00','2027-01-02T09:03:46.788+00:00','01a2d5a4-07ed-76ed-810d-435191fa40f9',2,0,0,'stored.account.credited.v2','account','quiet','quiet','Credited','{"stored.account.credited":1}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.account.credited\",\"eventType\":\"Credited\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-07ed-76ed-810d-43502459572e\"},{\"topic\":\"stored.account.credited.v2\",\"eventType\":\"Credited\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-07ed-76ed-810d-435191fa40f9\"}]"}',NULL,'{"account":"quiet","cents":2,"currency":"EUR"}');
INSERT INTO ledger_outbox VALUES(4,3,'2027-01-02T09:03:46.853144157+00:00','2027-01-02T09:03:46.853144157+00:00',NULL,'01a2d5a4-08a4-74cb-b8e6-c03f77d02969',1,0,0,'stored.account.credited','account','quiet','quiet','Credited','{"stored.account.credited":2,"stored.account.credited.v2":2}',NULL,NULL,NULL,NULL,NULL,'{"account":"quiet","cents":3}');
CREATE TABLE IF NOT EXISTS "ledger_outbox_counters" (
    sequence       INTEGER NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    -- The last sequence on each topic. Apart from `sequence`, which an operator may jump ahead.
    latest         TEXT    NOT NULL,
    -- `latest` as it was before the last event, since RETURNING cannot give old values.
    previous       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
) WITHOUT ROWID;
INSERT INTO ledger_outbox_counters VALUES(3,'account','quiet','{"stored.account.credited":3,"stored.account.credited.v2":2}','{"stored.account.credited":2,"stored.account.credited.v2":2}');
CREATE TABLE IF NOT EXISTS "ledger_outbox_relay" (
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
INSERT INTO ledger_outbox_relay VALUES(1,NULL,'2027-01-02T09:03:56.832+00:00','',NULL,1);
CREATE TABLE IF NOT EXISTS "ledger_outbox_blocked" (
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
CREATE TABLE IF NOT EXISTS "billing_inbox_migrations" (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);
INSERT INTO billing_inbox_migrations VALUES('inbox',1);
INSERT INTO billing_inbox_migrations VALUES('offsets',1);
CREATE TABLE IF NOT EXISTS "billing_inbox" (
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
INSERT INTO billing_inbox VALUES(1,'order/order/dropped',2,'late',1,0,'no instance subscribes to stored.order.paid',NULL,'2027-01-02T09:03:48.655327159+00:00',0,NULL,'2027-01-02T09:03:49.076483422+00:00',NULL,'2027-01-02T09:03:48.558945079+00:00','stored.order.paid','01a2d5a3-f996-73a8-91fd-369a1b0f0d0f','Paid','dropped',2,'{"stored.order.placed":1}',1798880623026,0,0,X'64726f70706564',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333639613162306630643066222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3032365a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264726f70706564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2264726f70706564222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-369a1b0f0d0f"],["eventType","Paid"]]');
INSERT INTO billing_inbox VALUES(2,'order/order/passed',2,'dead',1,1,'the order is unknown',NULL,'2027-01-02T09:03:51.879080763+00:00',0,NULL,NULL,'2027-01-02T09:04:37.486171826+00:00','2027-01-02T09:03:51.805975381+00:00','stored.order.paid','01a2d5a3-f996-73a8-91fd-3698bdd41a6b','Paid','passed',2,'{"stored.order.placed":1}',1798880623023,0,1,X'706173736564',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333639386264643431613662222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3032335a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22706173736564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a22706173736564222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-3698bdd41a6b"],["eventType","Paid"]]');
INSERT INTO billing_inbox VALUES(5,'order/order/dead',1,'dead',0,1,'the order is unknown',NULL,'2027-01-02T09:04:01.144201129+00:00',0,NULL,NULL,NULL,'2027-01-02T09:04:00.991295220+00:00','stored.order.placed','01a2d5a3-f996-73a8-91fd-368bd8b46c65','Placed','dead',1,'{}',1798880623011,0,5,X'64656164',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333638626438623436633635222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3031315a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264656164222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a2264656164222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-368bd8b46c65"],["eventType","Placed"]]');
INSERT INTO billing_inbox VALUES(6,'order/order/dead',2,'parked',0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,'2027-01-02T09:04:01.031682171+00:00','stored.order.paid','01a2d5a3-f996-73a8-91fd-368c45b11b5f','Paid','dead',2,'{"stored.order.placed":1}',1798880623011,0,6,X'64656164',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333638633435623131623566222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3031315a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264656164222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2264656164222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-368c45b11b5f"],["eventType","Paid"]]');
INSERT INTO billing_inbox VALUES(7,'order/order/retrying',1,'retrying',0,1,'the tax rate is missing','2126-12-09T09:04:01.315746469+00:00','2027-01-02T09:04:01.315746469+00:00',0,NULL,NULL,NULL,'2027-01-02T09:04:00.991373246+00:00','stored.order.placed','01a2d5a3-f996-73a8-91fd-368d6cde78ad','Placed','retrying',1,'{}',1798880623014,0,6,X'7265747279696e67',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333638643663646537386164222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3031345a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227265747279696e67222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a227265747279696e67222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-368d6cde78ad"],["eventType","Placed"]]');
INSERT INTO billing_inbox VALUES(8,'order/order/retrying',2,'parked',0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,'2027-01-02T09:04:01.047363245+00:00','stored.order.paid','01a2d5a3-f996-73a8-91fd-368e24aa2f7e','Paid','retrying',2,'{"stored.order.placed":1}',1798880623015,0,7,X'7265747279696e67',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333638653234616132663765222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3031355a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227265747279696e67222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a227265747279696e67222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-368e24aa2f7e"],["eventType","Paid"]]');
INSERT INTO billing_inbox VALUES(9,'key:early',1,'early',0,1,'the order is not there yet','2126-12-09T09:04:01.503600259+00:00','2027-01-02T09:04:01.503600259+00:00',0,NULL,NULL,NULL,'2027-01-02T09:04:01.308727227+00:00','stored.order.viewed','early','Viewed','early',NULL,NULL,NULL,0,11,X'6561726c79',X'7b226f72646572223a226561726c79227d','[["ce_id","early"],["ce_source","/eu"],["ce_specversion","1.0"],["ce_subject","early"],["ce_type","Viewed"]]');
INSERT INTO billing_inbox VALUES(11,'key:outlived',2,'dead',0,1,'the order is unknown',NULL,'2027-01-02T09:04:19.440988394+00:00',0,NULL,NULL,NULL,'2027-01-02T09:04:01.278125154+00:00','stored.order.viewed','outlived�/us#sha256:65394a467dedf5c040109b6adbf12fb0a3609e7d9c9390e240428e4efe82a86c','Viewed','outlived',NULL,NULL,NULL,0,8,X'6f75746c69766564',X'7b226f72646572223a226f75746c69766564227d','[["ce_id","outlived"],["ce_source","/us"],["ce_specversion","1.0"],["ce_subject","outlived"],["ce_type","Viewed"]]');
INSERT INTO billing_inbox VALUES(12,'key:second',3,'dead',0,1,'the order is unknown',NULL,'2027-01-02T09:04:01.660324137+00:00',0,NULL,NULL,NULL,'2027-01-02T09:04:01.294340129+00:00','stored.order.viewed','second','Viewed','second',NULL,NULL,NULL,0,10,X'7365636f6e64',X'7b226f72646572223a227365636f6e64227d','[["ce_id","second"],["ce_source","/us"],["ce_specversion","1.0"],["ce_subject","second"],["ce_type","Viewed"]]');
INSERT INTO billing_inbox VALUES(18,'order/order/unavailable',1,'retrying',0,0,'waits for a dependency of its handler: the tax service is down','2027-01-02T09:04:26.680312328+00:00','2027-01-02T09:04:21.542538428+00:00',0,NULL,NULL,NULL,'2027-01-02T09:04:00.991442827+00:00','stored.order.placed','01a2d5a3-f996-73a8-91fd-36840dfd8ecb','Placed','unavailable',1,'{}',1798880623004,0,7,X'756e617661696c61626c65',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333638343064666438656362222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3030345a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22756e617661696c61626c65222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a22756e617661696c61626c65222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-36840dfd8ecb"],["eventType","Placed"]]');
INSERT INTO billing_inbox VALUES(19,'order/order/stalled',2,'stalled',0,0,'waits for sequence 1 on stored.order.placed, with nothing handled yet',NULL,NULL,0,NULL,NULL,NULL,'2027-01-02T09:04:01.165119042+00:00','stored.order.paid','01a2d5a4-0427-7047-a4a0-df49ed0413c4','Paid','stalled',2,'{"stored.order.placed":1}',1798880625704,0,13,X'7374616c6c6564',X'7b226576656e744964223a2230316132643561342d303432372d373034372d613461302d646634396564303431336334222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34352e3730345a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227374616c6c6564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a227374616c6c6564222c226e6f7465223a22227d7d','[["eventId","01a2d5a4-0427-7047-a4a0-df49ed0413c4"],["eventType","Paid"]]');
INSERT INTO billing_inbox VALUES(20,'key:queued',1,'dead',0,0,'the record is no event: expected ident at line 1 column 2; it starts with `not an event`; skip it, or give its topic a decoder',NULL,'2027-01-02T09:04:01.186158324+00:00',0,NULL,NULL,NULL,'2027-01-02T09:04:01.186158324+00:00','stored.order.viewed','partition 0 offset 3',NULL,NULL,NULL,NULL,NULL,0,3,X'717565756564',X'6e6f7420616e206576656e74','[]');
INSERT INTO billing_inbox VALUES(21,'key:queued',2,'parked',0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,'2027-01-02T09:04:01.236822686+00:00','stored.order.viewed','queued','Viewed','queued',NULL,NULL,NULL,0,5,X'717565756564',X'7b226f72646572223a22717565756564227d','[["ce_id","queued"],["ce_source","/eu"],["ce_specversion","1.0"],["ce_subject","queued"],["ce_type","Viewed"]]');
INSERT INTO billing_inbox VALUES(22,'key:queued',3,'parked',0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,'2027-01-02T09:04:01.253758673+00:00','stored.order.viewed','queued�/us#sha256:d4f9ff90b4ea12f224849c9d1d8ed8f8be30b31ce91ec3f272b76633dc3fcd24','Viewed','queued',NULL,NULL,NULL,0,6,X'717565756564',X'7b226f72646572223a22717565756564227d','[["ce_id","queued"],["ce_source","/us"],["ce_specversion","1.0"],["ce_subject","queued"],["ce_type","Viewed"]]');
INSERT INTO billing_inbox VALUES(23,'order/order/unwanted',2,'skipped',0,0,'waits for sequence 1 on stored.order.placed, with nothing handled yet',NULL,NULL,0,NULL,NULL,NULL,'2027-01-02T09:04:01.159940181+00:00','stored.order.paid','01a2d5a3-f996-73a8-91fd-36964b37b071','Paid','unwanted',2,'{"stored.order.placed":1}',1798880623022,0,12,X'756e77616e746564',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333639363462333762303731222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3032325a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22756e77616e746564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a22756e77616e746564222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-36964b37b071"],["eventType","Paid"]]');
INSERT INTO billing_inbox VALUES(24,'order/order/reused',1,'late',0,0,'another event had this sequence; was the producer''s database restored? Its aggregate waits until this is retried or skipped',NULL,NULL,0,'operator',NULL,NULL,'2027-01-02T09:04:02.604682124+00:00','stored.order.placed','01a2d5a4-442f-77be-ad69-f115744302ad','Placed','reused',1,'{}',1798880642100,0,14,X'726575736564',X'7b226576656e744964223a2230316132643561342d343432662d373762652d616436392d663131353734343330326164222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30343a30322e3130305a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22726575736564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a22726575736564222c226e6f7465223a22227d7d','[["eventId","01a2d5a4-442f-77be-ad69-f115744302ad"],["eventType","Placed"]]');
INSERT INTO billing_inbox VALUES(26,'order/order/late',1,'late',1,0,'a later event of its aggregate was handled first',NULL,NULL,0,NULL,NULL,NULL,'2027-01-02T09:04:18.399890468+00:00','stored.order.placed','01a2d5a3-f996-73a8-91fd-368f4b94734c','Placed','late',1,'{}',1798880623015,0,16,X'6c617465',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333638663462393437333463222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3031355a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a226c617465222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a226c617465222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-368f4b94734c"],["eventType","Placed"]]');
INSERT INTO billing_inbox VALUES(27,'order/order/parked',2,'parked',0,0,'waits for sequence 1 on stored.order.placed, with nothing handled yet',NULL,NULL,0,NULL,NULL,NULL,'2027-01-02T09:04:20.348234671+00:00','stored.order.paid','01a2d5a3-f996-73a8-91fd-368a527ea418','Paid','parked',2,'{"stored.order.placed":1}',1798880623008,0,14,X'7061726b6564',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333638613532376561343138222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3030385a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227061726b6564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a227061726b6564222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-368a527ea418"],["eventType","Paid"]]');
INSERT INTO billing_inbox VALUES(28,'order/order/excused',2,'parked',0,0,'waits for sequence 1 on stored.order.placed, with nothing handled yet',NULL,NULL,0,'operator',NULL,NULL,'2027-01-02T09:04:20.358273114+00:00','stored.order.paid','01a2d5a3-f996-73a8-91fd-369ead3fc9ec','Paid','excused',2,'{"stored.order.placed":1}',1798880623032,0,15,X'65786375736564',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333639656164336663396563222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3033325a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2265786375736564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2265786375736564222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-369ead3fc9ec"],["eventType","Paid"]]');
INSERT INTO billing_inbox VALUES(29,'order/order/halved',1,'parked',0,0,'waits for its twin on stored.order.placed.v2',NULL,NULL,0,NULL,NULL,NULL,'2027-01-02T09:04:20.367913010+00:00','stored.order.placed','01a2d5a3-f996-73a8-91fd-367b074e4f97','Placed','halved',1,'{}',1798880622998,0,17,X'68616c766564',X'7b226576656e744964223a2230316132643561332d663939362d373361382d393166642d333637623037346534663937222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34322e3939385a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2268616c766564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a2268616c766564222c226e6f7465223a22227d7d','[["eventId","01a2d5a3-f996-73a8-91fd-367b074e4f97"],["eventType","Placed"],["outbox-twins","[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-f996-73a8-91fd-367b074e4f97\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-f996-73a8-91fd-367cfc39b34e\"}]"]]');
CREATE TABLE IF NOT EXISTS "billing_inbox_cursors" (
    stream   TEXT    PRIMARY KEY,
    progress TEXT    NOT NULL DEFAULT '{}',
    wake_at  TEXT
) WITHOUT ROWID;
INSERT INTO billing_inbox_cursors VALUES('%2Feu//counted','{"topics":{"stored.order.paid":{"sequence":3,"id":"counted3","time":null},"stored.order.placed":{"sequence":1,"id":"counted1","time":null}},"missed":[{"topic":null,"first":0,"last":0},{"topic":null,"first":2,"last":2}]}',NULL);
INSERT INTO billing_inbox_cursors VALUES('key:early','{"arrivals":1}','2126-12-09T09:04:01.503600259+00:00');
INSERT INTO billing_inbox_cursors VALUES('key:outlived','{"arrivals":2,"turns":1}',NULL);
INSERT INTO billing_inbox_cursors VALUES('key:queued','{"arrivals":3}',NULL);
INSERT INTO billing_inbox_cursors VALUES('key:second','{"arrivals":3,"turns":1}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/applied','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f996-73a8-91fd-3683843c03a4","time":1798880623004}}}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/dead','{}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/discarded','{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a4-0427-7047-a4a0-df48a077f0ff","time":1798880625704},"stored.order.placed":{"sequence":1,"id":"01a2d5a4-0336-7557-810b-918a39700328","time":1798880625462}}}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/dropped','{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a3-f996-73a8-91fd-369a1b0f0d0f","time":1798880623026},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f996-73a8-91fd-36999a235630","time":1798880623024}},"dropped":["stored.order.paid"]}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/excused','{}','2027-01-02T09:04:26.548239099+00:00');
INSERT INTO billing_inbox_cursors VALUES('order/order/forked','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f996-73a8-91fd-368739aa68dc","time":1798880623005}},"reused":["01a2d5a4-46b4-7035-b9da-56a687296cae"]}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/halved','{}','2027-01-02T09:04:35.367913010+00:00');
INSERT INTO billing_inbox_cursors VALUES('order/order/joined','{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a3-f996-73a8-91fd-369cc29c97ba","time":1798880623030}}}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/jumped','{"topics":{"stored.order.paid":{"sequence":3,"id":"01a2d5a3-f996-73a8-91fd-36a02bc24663","time":1798880623036},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f996-73a8-91fd-36918622eb6b","time":1798880623016}},"missed":[{"topic":"stored.order.paid","first":1,"last":2}]}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/late','{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a3-f996-73a8-91fd-36908f593990","time":1798880623015},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f996-73a8-91fd-368f4b94734c","time":1798880623015}}}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/parked','{}','2027-01-02T09:04:35.348234671+00:00');
INSERT INTO billing_inbox_cursors VALUES('order/order/passed','{"topics":{"stored.order.paid":{"sequence":3,"id":"01a2d5a3-f996-73a8-91fd-369fdc4af145","time":1798880623034},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f996-73a8-91fd-3697285732d3","time":1798880623022}}}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/restored','{"topics":{"stored.order.paid":{"sequence":1000002,"id":"01a2d5a3-f9cd-7773-98d9-ff031ead67a8","time":1798880623053},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f996-73a8-91fd-3685bbc6663c","time":1798880623004}}}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/retrying','{}','2126-12-09T09:04:01.315746469+00:00');
INSERT INTO billing_inbox_cursors VALUES('order/order/reused','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f996-73a8-91fd-3686403c2f66","time":1798880623004}}}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/skipped','{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a3-f996-73a8-91fd-36942ddc75c2","time":1798880623017},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f996-73a8-91fd-36932d93da75","time":1798880623016}}}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/stalled','{}','2027-01-02T09:05:18.241932856+00:00');
INSERT INTO billing_inbox_cursors VALUES('order/order/twins','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2d5a3-f995-7422-991e-614063efdce9","time":1798880622997},"stored.order.placed.v2":{"sequence":1,"id":"01a2d5a3-f995-7422-991e-614063efdce9","time":1798880622997}}}',NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/unavailable','{}','2027-01-02T09:04:26.680312328+00:00');
INSERT INTO billing_inbox_cursors VALUES('order/order/unwanted','{}',NULL);
CREATE TABLE IF NOT EXISTS "billing_inbox_seen" (
    topic    TEXT    NOT NULL,
    event_id TEXT    NOT NULL,
    seen_at  TEXT    NOT NULL, source TEXT,
    PRIMARY KEY (event_id, topic)
) WITHOUT ROWID;
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','01a2d5a3-f996-73a8-91fd-367fccfe57ed','2027-01-02T09:04:01.801426072+00:00','order');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed.v2','01a2d5a3-f996-73a8-91fd-367fccfe57ed','2027-01-02T09:04:01.801426072+00:00','order');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','bare','2027-01-02T09:04:01.914418648+00:00','');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','lengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthyle…#sha256:3a6cf27f7b6b1f7a7680a0ab9ab9c11c1a1ababb3403f83c265ed6f7515c7f50','2027-01-02T09:04:01.851490860+00:00','/us');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','lengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthyle…#sha256:9e21abcf4a39147b8ff19a8208593880bfa9d63cfae34455d1fb1c031e6b1180','2027-01-02T09:04:01.851490860+00:00','/eu');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','mixed','2027-01-02T09:04:01.861272041+00:00','/eu');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','mixed�#sha256:a4cab1a2549ec3b5e73bf42817c0c9a136a4930e8823d0268eedc29474439fad','2027-01-02T09:04:01.861272041+00:00','');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','outlived','2027-01-02T09:04:19.322946821+00:00','/eu');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','second','2027-01-02T09:04:01.648190235+00:00','/eu');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','shared','2027-01-02T09:03:48.697196269+00:00','/eu');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','shared�/us#sha256:60d094879d1ee2483f53b6ede7465c8c7ca1ff4e0ccb99987d938d1401c5ba37','2027-01-02T09:04:01.891989741+00:00','/us');
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','sourceless','2027-01-02T09:04:20.240416518+00:00',NULL);
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','unhandled','2027-01-02T09:04:01.801426072+00:00','/eu');
CREATE TABLE IF NOT EXISTS "billing_inbox_skips" (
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
INSERT INTO billing_inbox_skips VALUES(1,'2027-01-02T09:03:56.887661384+00:00',1,'window','%2Feu//counted','stored.order.paid','counted3',3,'sequence 2, after sequence 1');
INSERT INTO billing_inbox_skips VALUES(2,'2027-01-02T09:04:00.581364986+00:00',1,'join','order/order/joined','stored.order.paid','01a2d5a3-f996-73a8-91fd-369cc29c97ba',2,'sequence 1 on stored.order.placed, with nothing handled yet');
INSERT INTO billing_inbox_skips VALUES(3,'2027-01-02T09:04:03.931430783+00:00',0,'operator','order/order/skipped','stored.order.placed','01a2d5a3-f996-73a8-91fd-36932d93da75',1,'partition 0 offset 8, dead: the order is unknown');
INSERT INTO billing_inbox_skips VALUES(4,'2027-01-02T09:04:04.904343683+00:00',1,'operator','order/order/jumped','stored.order.paid','01a2d5a3-f996-73a8-91fd-36a02bc24663',3,'sequence 2 on stored.order.paid, after sequence 1');
INSERT INTO billing_inbox_skips VALUES(5,'2027-01-02T09:04:04.904343683+00:00',1,'operator','order/order/late','stored.order.paid','01a2d5a3-f996-73a8-91fd-36908f593990',2,'sequence 1 on stored.order.placed, with nothing handled yet');
INSERT INTO billing_inbox_skips VALUES(6,'2027-01-02T09:04:18.335326812+00:00',0,'operator','order/order/unwanted','stored.order.paid','01a2d5a3-f996-73a8-91fd-36964b37b071',2,'partition 0 offset 12, stalled: waits for sequence 1 on stored.order.placed, with nothing handled yet');
INSERT INTO billing_inbox_skips VALUES(7,'2027-01-02T09:04:19.553460925+00:00',0,'operator','key:sourceless','stored.order.viewed','sourceless',NULL,'partition 0 offset 12, dead: the order is unknown');
INSERT INTO billing_inbox_skips VALUES(8,'2027-01-02T09:04:26.652401687+00:00',1,'operator','','stored.order.viewed.v2','partition 0 offset 2',NULL,'a seek over offsets 1 to 1 of stored.order.viewed.v2');
CREATE TABLE IF NOT EXISTS "billing_inbox_joined" (
    id        INTEGER PRIMARY KEY CHECK (id = 1),
    joined_at TEXT    NOT NULL
);
INSERT INTO billing_inbox_joined VALUES(1,'2027-01-02T09:03:57.210240332+00:00');
CREATE TABLE IF NOT EXISTS "billing_inbox_offsets" (
    consumer_group TEXT        NOT NULL,
    topic          TEXT        NOT NULL,
    partition_id   INTEGER     NOT NULL,
    next_offset    INTEGER     NOT NULL,
    first_offset   INTEGER     NOT NULL,
    generation     INTEGER     NOT NULL,
    sought         BOOLEAN     NOT NULL,
    fingerprints   TEXT        NOT NULL,
    stored_at      TEXT        NOT NULL,
    PRIMARY KEY (consumer_group, topic, partition_id)
);
INSERT INTO billing_inbox_offsets VALUES('stored-sqlite','stored.order.paid',0,16,0,0,0,'{"verified":{"offset":13,"timestamp_ms":1767225632000,"hash":2612928950},"latest":{"offset":15,"timestamp_ms":1767225653000,"hash":4082667696}}','2027-01-02T09:04:20.703482638+00:00');
INSERT INTO billing_inbox_offsets VALUES('stored-sqlite','stored.order.placed',0,18,0,0,0,'{"verified":{"offset":15,"timestamp_ms":1767225650000,"hash":1520234996},"latest":{"offset":17,"timestamp_ms":1767225654000,"hash":2309309166}}','2027-01-02T09:04:20.703482638+00:00');
INSERT INTO billing_inbox_offsets VALUES('stored-sqlite','stored.order.placed.v2',0,1,0,0,0,'{"verified":{"offset":0,"timestamp_ms":1767225622000,"hash":3376029582},"latest":{"offset":0,"timestamp_ms":1767225622000,"hash":3376029582}}','2027-01-02T09:04:22.720327699+00:00');
INSERT INTO billing_inbox_offsets VALUES('stored-sqlite','stored.order.viewed',0,19,0,0,0,'{"verified":{"offset":18,"timestamp_ms":1767225648000,"hash":1435658775},"latest":{"offset":18,"timestamp_ms":1767225648000,"hash":1435658775}}','2027-01-02T09:04:22.720327699+00:00');
INSERT INTO billing_inbox_offsets VALUES('stored-sqlite','stored.order.viewed.v2',0,2,2,1,1,'{"verified":null,"latest":null}','2027-01-02T09:04:26.652401687+00:00');
CREATE TABLE IF NOT EXISTS "billing_inbox_workers" (
    instance TEXT        NOT NULL,
    worker   INTEGER     NOT NULL,
    counter  INTEGER     NOT NULL DEFAULT 0,
    running  TEXT,
    alive_at TEXT        NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
    PRIMARY KEY (instance, worker)
);
INSERT INTO billing_inbox_workers VALUES('7f7d6dbd-f3b8-45de-ad85-dd951cceb4ca',1,99,NULL,'2027-01-02T09:04:23.742+00:00');
INSERT INTO billing_inbox_workers VALUES('7f7d6dbd-f3b8-45de-ad85-dd951cceb4ca',2,95,NULL,'2027-01-02T09:04:21.535+00:00');
CREATE TABLE IF NOT EXISTS "billing_inbox_unread" (
    topic        TEXT        NOT NULL,
    partition_id INTEGER     NOT NULL,
    cause        TEXT        NOT NULL,
    first_offset INTEGER     NOT NULL,
    end_offset   INTEGER     NOT NULL,
    noticed_at   TEXT        NOT NULL,
    PRIMARY KEY (topic, partition_id, cause, first_offset)
);
INSERT INTO billing_inbox_unread VALUES('stored.order.viewed',0,'expired',1,2,'2027-01-02T09:03:57.427042685+00:00');
CREATE TABLE IF NOT EXISTS "billing_inbox_types" (
    topic              TEXT    NOT NULL,
    event_type         TEXT    NOT NULL,
    topic_has_handlers BOOLEAN NOT NULL,
    handled            BOOLEAN NOT NULL,
    unhandled          INTEGER NOT NULL,
    acknowledged       BOOLEAN NOT NULL DEFAULT false,
    PRIMARY KEY (topic, event_type)
);
INSERT INTO billing_inbox_types VALUES('stored.order.placed','Placed',1,1,0,0);
INSERT INTO billing_inbox_types VALUES('stored.order.paid','Paid',1,1,0,0);
INSERT INTO billing_inbox_types VALUES('stored.order.viewed','Viewed',1,1,0,0);
INSERT INTO billing_inbox_types VALUES('stored.order.viewed','Amended',1,0,1,0);
INSERT INTO billing_inbox_types VALUES('stored.order.viewed.v2','Viewed',1,1,0,0);
INSERT INTO billing_inbox_types VALUES('stored.order.placed.v2','Placed',1,1,0,0);
CREATE TABLE IF NOT EXISTS "billing_inbox_compat" (
    component text NOT NULL, version integer NOT NULL, oldest_format integer NOT NULL,
    PRIMARY KEY (component, version)
);
INSERT INTO billing_inbox_compat VALUES('offsets',1,1);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('order_outbox',53);
INSERT INTO sqlite_sequence VALUES('ledger_outbox',4);
INSERT INTO sqlite_sequence VALUES('billing_inbox',29);
INSERT INTO sqlite_sequence VALUES('billing_inbox_skips',8);
CREATE INDEX "order_outbox_pending" ON "order_outbox" (position) WHERE published_at IS NULL AND NOT held;
CREATE INDEX "order_outbox_held" ON "order_outbox" (aggregate_type, aggregate_id, position) WHERE held;
CREATE INDEX "order_outbox_published" ON "order_outbox" (published_at) WHERE published_at IS NOT NULL;
CREATE INDEX "order_outbox_blocked_due" ON "order_outbox_blocked" (retry_at);
CREATE INDEX "ledger_outbox_pending" ON "ledger_outbox" (position) WHERE published_at IS NULL AND NOT held;
CREATE INDEX "ledger_outbox_held" ON "ledger_outbox" (aggregate_type, aggregate_id, position) WHERE held;
CREATE INDEX "ledger_outbox_published" ON "ledger_outbox" (published_at) WHERE published_at IS NOT NULL;
CREATE INDEX "ledger_outbox_blocked_due" ON "ledger_outbox_blocked" (retry_at);
CREATE INDEX "ledger_outbox_history" ON "ledger_outbox" (aggregate_type, aggregate_id, sequence) WHERE sequence IS NOT NULL;
CREATE UNIQUE INDEX "billing_inbox_event" ON "billing_inbox" (event_id, topic, stream, coalesce(sequence, -1));
CREATE INDEX "billing_inbox_line" ON "billing_inbox" (stream, position, id) WHERE NOT (aside AND state IN ('dead', 'late'));
CREATE INDEX "billing_inbox_letters" ON "billing_inbox" (letter_at) WHERE letter_at IS NOT NULL;
CREATE INDEX "billing_inbox_due" ON "billing_inbox_cursors" (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX "billing_inbox_seen_at" ON "billing_inbox_seen" (seen_at);
COMMIT;
