use outbox_runtime::{Kafka, Outbox};
use outbox_tests::{Broker, Output, outbox, run, service_variable, unique};
use sqlx::{AssertSqlSafe, PgPool, Postgres};
use url::Url;

use crate::relay::rig::{Rig, drain, file, noise, noted};

const WRONG: &str = "n0t-the-passw0rd";

/// Everything but the password.
fn properties(mechanism: &str) -> String {
    let (user, ca) = (
        service_variable("SECURE_KAFKA_USERNAME"),
        service_variable("SECURE_CA_FILE"),
    );
    format!(
        "security.protocol=SASL_SSL\nsasl.mechanism={mechanism}\nsasl.username={user}\nssl.ca.location={ca}\n"
    )
}

#[track_caller]
fn assert_hides(output: &Output, secret: &str) {
    assert!(
        !output.stdout.contains(secret) && !output.stderr.contains(secret),
        "{output:?}"
    );
}

#[tokio::test]
async fn the_relay_connects_with_scram_or_plain_over_tls_and_to_postgres_over_tls() {
    let (broker, service) = (Broker::private(), unique("order"));
    let (url, password) = (
        service_variable("SECURE_DATABASE_URL"),
        service_variable("SECURE_KAFKA_PASSWORD"),
    );
    let (topic, pool) = (
        broker.topic(1, &[]).await,
        PgPool::connect(&url).await.unwrap(),
    );
    let encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    assert!(
        sqlx::query_scalar::<_, bool>(encrypted)
            .fetch_one(&pool)
            .await
            .unwrap()
    );
    run(outbox(&url).args(["migrate", "--service", &service]))
        .await
        .exits(0);

    for (mechanism, in_file) in [
        ("SCRAM-SHA-512", true),
        ("SCRAM-SHA-256", false),
        ("PLAIN", false),
    ] {
        let publish = format!("SELECT {service}_outbox_publish('{topic}', 'order', '7', 'T', '1')");
        sqlx::query(AssertSqlSafe(publish))
            .execute(&pool)
            .await
            .unwrap();
        let secret = if in_file { &password } else { WRONG };
        let properties = file(format!("{}sasl.password={secret}\n", properties(mechanism)));
        let mut command = outbox(&url);
        command
            .args([
                "relay",
                "--service",
                &service,
                "--until-empty",
                "--kafka-properties",
            ])
            .arg(properties.path());
        command
            .env("KAFKA_BROKERS", service_variable("SECURE_KAFKA_BROKERS"))
            .env("RUST_LOG", "trace");
        if !in_file {
            command.env("OUTBOX_KAFKA_SASL_PASSWORD", &password);
        }
        let output = run(&mut command).await.exits(0);
        assert_hides(&output, &password);
        assert_hides(&output, Url::parse(&url).unwrap().password().unwrap());
    }
    assert_eq!(broker.read(&topic).await.len(), 3);
}

#[tokio::test]
async fn a_wrong_password_or_an_unknown_certificate_gives_a_clear_error_without_the_password() {
    let rig = Rig::<Postgres>::new().await;
    rig.write("a").await;
    let trusting = properties("SCRAM-SHA-512");
    let doubting = trusting.replace("ssl.ca.location", "#");
    for (properties, arguments, code, remedy) in [
        (
            &trusting,
            "relay",
            2,
            "check `sasl.username`, `sasl.password`",
        ),
        (
            &trusting,
            "relay --until-empty",
            2,
            "check `sasl.username`, `sasl.password`",
        ),
        (
            &trusting,
            "doctor",
            1,
            "check `sasl.username`, `sasl.password`",
        ),
        (&doubting, "relay", 2, "check `ssl.ca.location`"),
    ] {
        let (mut command, properties) = (rig.command(arguments), file(properties));
        command
            .env("KAFKA_BROKERS", service_variable("SECURE_KAFKA_BROKERS"))
            .env("RUST_LOG", "trace");
        command
            .env("KAFKA_PROPERTIES", properties.path())
            .env("OUTBOX_KAFKA_SASL_PASSWORD", WRONG);
        let output = run(&mut command).await.exits(code);
        // Another thread writes the log, whose lines start with the time, and may be the later.
        let last = if code == 1 {
            &output.stdout
        } else {
            &output.stderr
        }
        .lines()
        .rfind(|line| !line.starts_with(char::is_numeric));
        assert!(last.unwrap().contains(remedy), "{last:?}");
        assert_hides(&output, WRONG);
    }
    assert_eq!(rig.status().await.blocked_count, 0);
}

#[tokio::test]
async fn a_databases_password_is_never_printed() {
    let mut wrong = Url::parse(&service_variable("SECURE_DATABASE_URL")).unwrap();
    wrong.set_password(Some(WRONG)).unwrap();
    for (url, cause) in [
        (wrong.to_string(), "password authentication failed"),
        (format!("{wrong}&sslpassword={WRONG}"), "cannot be enforced"),
        (format!("postgres://ann:{WRONG}/@127.0.0.1/db"), "malformed"),
        (format!("ann:{WRONG}@127.0.0.1"), "no known kind"),
    ] {
        for command in ["status", "relay"] {
            let output = run(outbox(&url)
                .args([command, "--service", "order"])
                .env("RUST_LOG", "trace"))
            .await
            .exits(2);
            assert!(output.stderr.contains(cause), "{}", output.stderr);
            assert_hides(&output, WRONG);
        }
        assert_hides(
            &run(outbox(&url).args(["status", "--help"])).await.exits(0),
            WRONG,
        );
    }
}

#[test]
fn properties_that_would_break_a_promise_are_refused_and_secrets_stay_hidden() {
    let kafka = Kafka::new("127.0.0.1:1")
        .set("sasl.password", WRONG)
        .unwrap()
        .set("acks", "all")
        .unwrap();
    assert!(!format!("{kafka:?}").contains(WRONG));
    let renamed = kafka.clone().set("metadata.broker.list", "file").unwrap();
    assert!(!format!("{:?}", renamed.set("bootstrap.servers", "flag").unwrap()).contains("file"));
    for (name, value, cause) in [
        ("acks", "1", "could be lost"),
        ("topic.request.required.acks", "0", "could be lost"),
        ("enable.idempotence", "false", "reorder"),
        ("delivery.timeout.ms", "5000", "given up"),
        ("partitioner", "random", "Java"),
        ("enable.auto.commit", "true", "unhandled"),
        ("auto.offset.reset", "latest", "skipped"),
        ("linger.ms", "soon", "linger.ms"),
        ("sasl.pasword", WRONG, "sasl.pasword"),
        ("sasl.jaas.config", WRONG, "JAAS"),
        ("sasl.password", "n0t-the-passw0rd\0", "NUL"),
    ] {
        let error = kafka.clone().set(name, value).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains(WRONG), "{error}");
    }
}

#[test]
fn a_properties_file_reads_the_same_however_it_was_saved_or_names_the_cause() {
    let read = |bytes: &[u8]| {
        let kafka = Kafka::new("127.0.0.1:1").with_properties_file(file(bytes).path());
        kafka
            .map(|kafka| format!("{kafka:?}"))
            .map_err(|error| error.to_string())
    };
    let clean = "client.id=café\nlinger.ms=5\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert!(read(clean.as_bytes()).unwrap().contains("café"));
    for saved in [
        "\u{feff}client.id=café\r\nlinger.ms=5".as_bytes(),
        "# ours\n\n client.id = café \nlinger.ms: 5\t\n".as_bytes(),
        &utf16,
    ] {
        assert_eq!(read(saved), read(clean.as_bytes()));
    }
    for (saved, cause) in [
        (b"client.id=caf\xe9".to_vec(), "not UTF-8"),
        (
            b"linger.ms=5\nlinger.ms=6".to_vec(),
            "line 2: \"linger.ms\" has two values",
        ),
        (
            format!("sasl.password={WRONG} ").into(),
            "ends in white space",
        ),
        (
            format!("sasl.password=\n{WRONG}").into(),
            "line 2: no value",
        ),
        (format!("sasl.password={WRONG}\\uzz").into(), "bad escape"),
        (vec![b'#'; 2 << 20], "over 1 MiB"),
    ] {
        let error = read(&saved).unwrap_err();
        assert!(error.contains(cause) && !error.contains(WRONG), "{error}");
    }
}

/// Runs the manual's own statements.
#[tokio::test]
async fn the_documented_grants_are_enough() {
    let rig = Rig::<Postgres>::on(Broker::main(), 1, &[("max.message.bytes", "2048")]).await;
    let manual = include_str!("../../../docs/security.md");
    let grants: String = manual
        .lines()
        .filter(|line| line.starts_with("GRANT") && line.contains("order_outbox"))
        .collect();
    let (writer, relay) = (unique("writer"), unique("relay"));
    rig.db
        .execute(&format!(
            "CREATE ROLE {writer} LOGIN PASSWORD 'p'; CREATE ROLE {relay} LOGIN PASSWORD 'p'"
        ))
        .await;
    rig.db
        .execute(
            &grants
                .replace("TO writer", &format!("TO {writer}"))
                .replace("TO relay", &format!("TO {relay}")),
        )
        .await;
    let connect = async |role: &str| {
        let mut url = Url::parse(&rig.db.url).unwrap();
        url.set_username(role)
            .and(url.set_password(Some("p")))
            .unwrap();
        let pool = PgPool::connect(url.as_str()).await.unwrap();
        (Outbox::new("order", pool.clone()).unwrap(), pool)
    };

    let (outbox, pool) = connect(&writer).await;
    outbox.migrate().await.unwrap();
    let mut tx = pool.begin().await.unwrap();
    let first = outbox
        .publish(&mut tx, noted("a", &noise(10_000)))
        .await
        .unwrap();
    outbox
        .publish(&mut tx, noted("a", "").id(first.id).expected_sequence(0))
        .await
        .unwrap_err();
    outbox
        .publish_all(&mut tx, [noted("a", ""), noted("b", "")])
        .await
        .unwrap();
    sqlx::query("SELECT order_outbox_publish('a.b.c', 'order', 'c', 'T', '1')")
        .execute(&mut *tx)
        .await
        .unwrap();
    tx.commit().await.unwrap();
    assert!(
        sqlx::query("SELECT payload FROM order_outbox")
            .execute(&pool)
            .await
            .is_err()
    );
    rig.db
        .execute(&format!("UPDATE order_outbox SET topic = '{}'", rig.topic))
        .await;

    let (outbox, _) = connect(&relay).await;
    assert_eq!(drain(outbox.relay(rig.broker.kafka())).await, 2);
    outbox.admin().discard(&first.id.to_string()).await.unwrap();
    assert_eq!(
        drain(
            outbox
                .relay(rig.broker.kafka())
                .retention(outbox_runtime::Retention::DeleteOnAck)
        )
        .await,
        2
    );
    rig.db
        .execute(&format!(
            "DROP OWNED BY {writer}, {relay}; DROP ROLE {writer}, {relay}"
        ))
        .await;
}

#[tokio::test]
async fn audit_names_the_right_that_it_lacks() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    rig.write("a").await;
    drain(rig.relay()).await;
    let stranger = file(properties("PLAIN").replace("=outbox\n", "=stranger\n"));
    let mut audit = rig.command("audit");
    audit
        .env("KAFKA_BROKERS", service_variable("SECURE_KAFKA_BROKERS"))
        .env("KAFKA_PROPERTIES", stranger.path());
    let output = run(audit.env(
        "OUTBOX_KAFKA_SASL_PASSWORD",
        service_variable("SECURE_KAFKA_PASSWORD"),
    ))
    .await;
    assert!(
        output
            .exits(2)
            .stderr
            .contains("allow this user Describe on it, and Write to send or Read to read")
    );
}

#[tokio::test]
async fn the_properties_of_a_java_client_work_or_the_error_gives_the_lines_to_write() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    let [brokers, password, ca] = ["KAFKA_BROKERS", "KAFKA_PASSWORD", "CA_FILE"]
        .map(|name| service_variable(&format!("SECURE_{name}")));
    let java = format!(
        "bootstrap.servers={brokers}\nsecurity.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\
    username=\"outbox\" \\
    password='{password}'; \nssl.truststore.type=PEM\nssl.truststore.location={ca}\nacks=all
key.serializer=org.apache.kafka.common.serialization.StringSerializer\nbasic.auth.user.info=ann:{WRONG}"
    );
    let relay = async |text: &str| {
        let (mut command, properties) = (rig.command("relay --until-empty"), file(text));
        command
            .env_remove("KAFKA_BROKERS")
            .env("KAFKA_PROPERTIES", properties.path());
        let output = run(command.env("RUST_LOG", "trace")).await;
        assert_hides(&output, &password);
        output
    };
    rig.write("a").await;
    relay(&java).await.exits(0);
    assert_eq!(rig.sent().await, "a1");

    let jks = file([0xfe, 0xed, 0xfe, 0xed]);
    for (from, to, remedy) in [
        (&*ca, jks.path().to_str().unwrap(), "ssl.ca.location=ca.pem"),
        ("ScramLoginModule", "Krb5LoginModule", "sasl.username="),
        ("SCRAM-SHA-512", "AWS_MSK_IAM", "oauth_token"),
    ] {
        let said = relay(&java.replace(from, to)).await.exits(2).stderr;
        assert!(said.contains(remedy), "{said}");
    }
}

#[tokio::test]
async fn only_the_feature_tls_changes_the_tls_of_a_programs_own_pool() {
    for (feature, changes) in [("kafka-tls", false), ("kafka-oidc", false), ("tls", true)] {
        let mut tree = tokio::process::Command::new(env!("CARGO"));
        tree.args([
            "tree",
            "--offline",
            "--package",
            "outbox-runtime",
            "--edges",
            "normal",
        ]);
        let crates = run(tree.args(["--features", feature]))
            .await
            .exits(0)
            .stdout;
        assert_eq!(crates.contains("native-tls"), changes, "{feature}");
    }
}

#[tokio::test]
async fn a_login_or_an_authority_with_no_protocol_is_never_plain_text() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    rig.write("a").await;
    let with_protocol = |protocol: &str| {
        let password = service_variable("SECURE_KAFKA_PASSWORD");
        let properties =
            properties("SCRAM-SHA-512").replace("security.protocol=SASL_SSL\n", protocol);
        file(format!("{properties}sasl.password={password}"))
    };
    let (none, plain) = (
        with_protocol(""),
        with_protocol("security.protocol=PLAINTEXT\n"),
    );
    let refused = run(rig
        .command("relay --until-empty")
        .env("KAFKA_PROPERTIES", plain.path()))
    .await;
    assert!(refused.exits(2).stderr.contains("security.protocol"));
    let mut relay = rig.command("relay --until-empty");
    relay
        .env("KAFKA_PROPERTIES", none.path())
        .env("KAFKA_BROKERS", service_variable("SECURE_KAFKA_BROKERS"));
    run(&mut relay).await.exits(0);
    assert_eq!(rig.sent().await, "a1");
}

#[test]
fn javas_properties_are_translated_or_passed_over_and_every_refusal_is_named_at_once() {
    let read = |text: &str| Kafka::new("127.0.0.1:1").with_properties_file(file(text).path());
    let java = "ssl.protocol=TLSv1.2\nssl.enabled.protocols=TLSv1.2\nssl.endpoint.identification.algorithm=HTTPS\nmax.request.size=2000000\n\
        metadata.max.idle.ms=180000\nbuffer.memory=33554432\nmax.block.ms=60000\nsend.buffer.bytes=131072\nreceive.buffer.bytes=-1\nfetch.max.wait.ms=250\n\
        default.api.timeout.ms=60000\nclient.dns.lookup=use_all_dns_ips\nretries=3\ngroup.id=$Default\nmax.poll.records=500\n\
        partition.assignment.strategy=org.apache.kafka.clients.consumer.RangeAssignor\nssl.keystore.key=-----BEGIN PRIVATE KEY----- c2VjcmV0 -----END PRIVATE KEY-----";
    let kafka = format!("{:?}", read(java).unwrap());
    for translated in [
        r#""message.max.bytes": "2000000""#,
        r#""socket.send.buffer.bytes": "131072""#,
        r#""fetch.wait.max.ms": "250""#,
        r#""range""#,
    ] {
        assert!(
            kafka.contains(translated) && !kafka.contains("c2VjcmV0"),
            "{kafka}"
        );
    }
    let said = read("acks=1\nlinger.ms=5\npartitioner.class=shop.ByRegion\nlingr.ms=5")
        .unwrap_err()
        .to_string();
    assert!(
        ["line 1", "line 3", "line 4"]
            .iter()
            .all(|line| said.contains(line))
            && !said.contains("line 2"),
        "{said}"
    );
}
