//! Settings from the environment and from a file.

use outbox_tests::{Output, eventually, outbox, run};
use sqlx::Postgres;
use tokio::process::Command;

use crate::relay::rig::{Rig, file, get, listening, signal};

async fn with_file(command: &mut Command, settings: impl AsRef<[u8]>) -> Output {
    run(command.env("OUTBOX_CONFIG", file(settings).path())).await
}

fn bare(rig: &Rig<Postgres>, arguments: &str) -> Command {
    let mut command = outbox(&rig.db.url);
    command.args(arguments.split(' '));
    command
}

#[tokio::test]
async fn every_flag_of_the_relay_has_a_variable_and_a_key() {
    let help = run(outbox("").args(["relay", "-h"])).await.exits(0).stdout;
    let flags = help
        .split("\n      --")
        .skip(1)
        .filter_map(|text| Some((text.split_whitespace().next()?, text)));
    let flags = Vec::from_iter(flags);
    assert!(flags.len() > 20, "{help}");
    for (flag, text) in flags {
        assert!(
            text.contains(&flag.to_uppercase().replace('-', "_")) && text.contains("[env: "),
            "{text}"
        );
        let said = with_file(outbox("").arg("relay"), format!("{flag} = 1.5"))
            .await
            .exits(2)
            .stderr;
        assert_eq!(said.contains("there is no key"), flag == "config", "{said}");
    }
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file() {
    let rig = Rig::<Postgres>::new().await;
    let settings = "service = 'order'\nsource = 'file'\nuntil_empty = true\nbatch-size = 10\npoll-interval = '5ms'";
    for (arguments, variable) in [
        ("relay", ""),
        ("relay", "variable"),
        ("relay --source flag", "variable"),
    ] {
        rig.write("a").await;
        rig.db
            .execute("UPDATE order_outbox_relay SET source = NULL")
            .await;
        with_file(
            bare(&rig, arguments).env("OUTBOX_SOURCE", variable),
            settings,
        )
        .await
        .exits(0);
    }
    let records = rig.broker.read(&rig.topic).await;
    assert_eq!(
        Vec::from_iter(records.iter().map(|record| record.json()["source"].clone())),
        ["file", "variable", "flag"]
    );

    rig.write("a").await;
    run(bare(&rig, "relay").envs([("OUTBOX_SERVICE", "order"), ("OUTBOX_UNTIL_EMPTY", "1")]))
        .await
        .exits(0);
    assert_eq!(
        with_file(&mut bare(&rig, "list --format json"), settings)
            .await
            .exits(0)
            .json()[3]["state"],
        "published"
    );
    with_file(
        &mut bare(&rig, "inbox migrate --consumer billing"),
        "table = 'order_outbox'",
    )
    .await
    .exits(0);
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved_or_names_the_cause() {
    let rig = Rig::<Postgres>::new().await;
    let clean = "# café\nservice = \"order\"\n";
    let utf16 = Vec::from_iter(
        format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for saved in [
        clean.into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        utf16,
    ] {
        with_file(&mut bare(&rig, "status"), saved).await.exits(0);
    }
    for (saved, cause) in [
        (
            b"pol-interval = '1s'".to_vec(),
            "no key `pol-interval`; the nearest is `poll-interval`",
        ),
        (
            b"[[tables]]\nsevrice = 'a'".to_vec(),
            "the nearest is `service`",
        ),
        (
            b"[[table]]\nservice = 'a'".to_vec(),
            "`table` has a value of the wrong kind",
        ),
        (b"[[tables]]\nlisten = 1".to_vec(), "same for all tables"),
        (
            b"[[tables]]\nservice = 'a'\n[[tables]]\nservice = 'a'".to_vec(),
            "names a table twice",
        ),
        (
            b"\ndatabase-url = postgres://ann:hunter2@host".to_vec(),
            "line 2",
        ),
        (b"batch-size = 1\nbatch_size = 2".to_vec(), "given twice"),
        (b"until-empty = 'no'".to_vec(), "true or false"),
        (
            b"service = 'a'\nlease = 10".to_vec(),
            "from the settings file",
        ),
        (b"# caf\xe9".to_vec(), "not UTF-8"),
        (
            [b"route = ".to_vec(), vec![b'['; 100_000]].concat(),
            "line 1",
        ),
        (vec![b'#'; 2 << 20], "over 1 MiB"),
    ] {
        let said = with_file(&mut bare(&rig, "relay"), saved)
            .await
            .exits(2)
            .stderr;
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
}

#[tokio::test]
async fn one_process_relays_several_tables_and_logs_json() {
    let rig = Rig::<Postgres>::new().await;
    let theirs = "CREATE TABLE legacy (id serial PRIMARY KEY, aggregate_type text, aggregate_id text, event_type text, payload text,
            created_at timestamp, published_at timestamp, status text);
        INSERT INTO legacy (aggregate_id, event_type, payload, status) VALUES ('z', 'order.paid', '{\"sequence\": 9}', 'PENDING')";
    rig.db.execute(theirs).await;
    let settings = format!(
        "log-format = 'json'\n[[tables]]\nservice = 'order'\n[[tables]]\ntable = 'legacy'\nlayout = 'v1'\nroute.order.paid = '{}'",
        rig.topic
    );
    let saved = file(&settings);
    let (mut relay, address) =
        listening(bare(&rig, "relay --listen 0 --config").arg(saved.path())).await;
    rig.broker.wait_for(&rig.topic, 1).await;
    rig.write("z").await;
    rig.all_published().await;
    assert_eq!(rig.sent().await, "z9 z1");
    eventually("both to lead", async || {
        get(&address, "/ready")
            .await
            .ends_with("order_outbox: leading\nlegacy: leading\n")
    })
    .await;
    signal(&relay, "TERM").await;
    assert!(relay.wait().await.unwrap().success());

    let unpicked = with_file(&mut bare(&rig, "list"), &settings)
        .await
        .exits(2)
        .stderr;
    assert!(
        unpicked.contains("--service order, or --table legacy"),
        "{unpicked}"
    );
    with_file(&mut bare(&rig, "show 1 --table legacy"), &settings)
        .await
        .exits(0);

    // The error names the table that could not be relayed.
    rig.db.execute("DROP TABLE legacy").await;
    let log = with_file(&mut bare(&rig, "relay --until-empty"), &settings)
        .await
        .exits(2)
        .stderr;
    let lines = Vec::from_iter(
        log.lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).expect(line)),
    );
    let last = lines.last().unwrap();
    assert!(
        last["level"] == "ERROR" && last["message"].as_str().unwrap().starts_with("legacy: "),
        "{log}"
    );
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let script = file(
        run(outbox("").args(["completions", "bash"]))
            .await
            .exits(0)
            .stdout,
    );
    let ask = r#"source "$0"; COMP_WORDS=(outbox relay --until); COMP_CWORD=2; _outbox outbox --until relay; echo "${COMPREPLY[@]}""#;
    assert_eq!(
        run(Command::new("bash").args(["-c", ask]).arg(script.path()))
            .await
            .stdout,
        "--until-empty\n"
    );
}
