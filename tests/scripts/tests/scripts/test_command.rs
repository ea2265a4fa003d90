//! `scripts/test`, with a stand-in for cargo, since the real one would run these tests again.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::checkout::{Checkout, assert_refused};

/// `scripts/test` on a machine that has our programs but for the `hidden`, and the `stand_ins`.
fn test_command(checkout: &Checkout, hidden: &[&str], stand_ins: &[(&str, &str)]) -> Command {
    let bin = checkout.path("bin");
    fs::create_dir(&bin).unwrap();
    for (name, body) in stand_ins {
        fs::write(bin.join(name), format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(bin.join(name), Permissions::from_mode(0o755)).unwrap();
    }
    let path = std::env::var_os("PATH").unwrap();
    let programs = std::env::split_paths(&path)
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    for program in programs {
        let name = program.file_name();
        // No test may install anything.
        if !["apt-get", "sudo"]
            .iter()
            .chain(hidden)
            .any(|hidden| name == *hidden)
        {
            // Fails for a name that is taken, and the first on PATH is the one to keep.
            let _ = symlink(program.path(), bin.join(name));
        }
    }
    let mut command = checkout.script("test", &[]);
    command.env("PATH", bin);
    command
}

const THEIR_SERVERS: [(&str, &str); 5] = [
    ("DATABASE_URL", "their-postgres"),
    ("KAFKA_BROKERS", "their-kafka"),
    ("MYSQL_URL", "their-mysql"),
    ("MYSQL_BIN", "their-bin"),
    ("MARIADB_URL", "their-mariadb"),
];

/// Starts nothing, and notes each call in the file `calls`.
const SERVICES: &str = r#"echo "$*" >>calls
    case $2 in
        main) echo export DATABASE_URL=our-postgres KAFKA_BROKERS=our-kafka ;;
        mysql) echo export MYSQL_URL=our-mysql MYSQL_BIN=mysql-bin ;;
        mariadb) echo export MARIADB_URL=our-mariadb MYSQL_BIN=mariadb-bin ;;
    esac"#;

/// What a run whose tests fail did, with a stand-in for `scripts/services` too.
struct FailedRun {
    /// The values that cargo got for the variables of `THEIR_SERVERS`.
    servers: String,
    /// In alphabetical order.
    sets: Vec<String>,
    messages: String,
}

#[track_caller]
fn failed_run(has_micromamba: bool, variables: &[(&str, &str)]) -> FailedRun {
    let checkout = Checkout::new();
    let services = format!("#!/bin/sh\n{SERVICES}\n");
    fs::write(checkout.path("scripts/services"), services).unwrap();
    let cargo = r#"echo "$*"
        echo $DATABASE_URL $KAFKA_BROKERS $MYSQL_URL $MYSQL_BIN $MARIADB_URL; exit 101"#;
    let mut stand_ins = vec![("cargo", cargo)];
    stand_ins.extend(has_micromamba.then_some(("micromamba", "exit 1")));

    let output = test_command(&checkout, &["micromamba"], &stand_ins)
        .args(["relay", "--", "--nocapture"])
        .envs(variables.iter().copied())
        .output()
        .unwrap();

    assert_eq!(output.status.code(), Some(101), "{output:?}");
    let stdout = String::from_utf8(output.stdout).unwrap();
    let (arguments, servers) = stdout.trim_end().split_once('\n').unwrap();
    assert_eq!(
        arguments,
        "test --workspace --all-features relay -- --nocapture"
    );
    let calls = fs::read_to_string(checkout.path("calls")).unwrap();
    assert_eq!(calls.lines().last(), Some("stop"));
    let sets = calls.lines().filter_map(|call| call.strip_prefix("start "));
    FailedRun {
        servers: servers.to_owned(),
        sets: BTreeSet::from_iter(sets.map(str::to_owned))
            .into_iter()
            .collect(),
        messages: String::from_utf8(output.stderr).unwrap(),
    }
}

#[test]
fn a_run_starts_every_server() {
    let run = failed_run(true, &[]);
    assert_eq!(run.sets, ["main", "mariadb", "mysql", "oldest", "secure"]);
    assert_eq!(
        run.servers,
        "our-postgres our-kafka our-mysql mysql-bin our-mariadb"
    );
    assert_eq!(run.messages, "");
}

#[test]
fn without_micromamba_mariadb_stands_in_and_the_run_says_so() {
    let run = failed_run(false, &[]);
    assert_eq!(run.sets, ["main", "mariadb", "oldest", "secure"]);
    assert_eq!(
        run.servers,
        "our-postgres our-kafka our-mariadb mariadb-bin our-mariadb"
    );
    assert!(run.messages.contains("MySQL was left out"));
}

#[test]
fn a_run_uses_the_users_servers_and_starts_the_rest() {
    let run = failed_run(true, &THEIR_SERVERS[..4]);
    assert_eq!(run.sets, ["mariadb", "oldest", "secure"]);
    assert_eq!(
        run.servers,
        "their-postgres their-kafka their-mysql their-bin our-mariadb"
    );
}

#[test]
fn an_interrupted_run_ends_the_tests_and_its_servers() {
    let checkout = Checkout::new();
    let cargo = "echo $$; exec tail -f /dev/null";
    let mut run = test_command(&checkout, &[], &[("cargo", cargo)])
        .envs(THEIR_SERVERS)
        .spawn()
        .unwrap();
    // Kept open, since `tail` ends by itself once nobody reads.
    let mut printed = BufReader::new(run.stdout.take().unwrap()).lines();
    let cargo_pid = printed.next();
    let servers = checkout.servers();

    kill_process(Pid::from_child(&run), Signal::TERM).unwrap();

    let output = run.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), servers),
        (Some(143), 3),
        "{output:?}"
    );
    assert!(
        !Path::new("/proc")
            .join(cargo_pid.unwrap().unwrap())
            .exists()
    );
    checkout.assert_nothing_is_left();
}

#[test]
fn without_apt_missing_tools_are_named() {
    let checkout = Checkout::new();
    let mut command = test_command(&checkout, &["mvn", "make"], &[]);
    assert_refused(&mut command, "missing: make, Maven;");
    checkout.assert_nothing_is_left();
}

#[test]
fn with_apt_only_the_missing_tools_are_asked_for() {
    let checkout = Checkout::new();
    let stand_ins = [
        ("apt-get", r#"echo "asked: $*.""#),
        ("sudo", r#"exec "$@""#),
    ];
    let mut command = test_command(&checkout, &["mvn"], &stand_ins);
    assert_refused(
        &mut command,
        "asked: -qq install --yes --no-install-recommends maven.",
    );
}
