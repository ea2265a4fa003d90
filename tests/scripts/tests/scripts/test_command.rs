//! `scripts/test`, with a stand-in for cargo, since the real one would run these tests again.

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

#[test]
fn a_failing_run_gets_the_arguments_and_the_users_servers_and_is_cleaned_up() {
    let checkout = Checkout::new();
    let cargo = r#"echo "$*"; echo "$DATABASE_URL $KAFKA_BROKERS"; ls "$TMPDIR"; exit 101"#;

    let output = test_command(&checkout, &[], &[("cargo", cargo)])
        .args(["relay", "--", "--nocapture"])
        .envs([
            ("DATABASE_URL", "their-database"),
            ("KAFKA_BROKERS", "their-brokers"),
        ])
        .output()
        .unwrap();

    assert_eq!(output.status.code(), Some(101), "{output:?}");
    let stdout = String::from_utf8(output.stdout).unwrap();
    let [arguments, servers, only_set] = stdout.lines().collect::<Vec<_>>()[..] else {
        panic!("{stdout}");
    };
    assert_eq!(
        arguments,
        "test --workspace --all-features relay -- --nocapture"
    );
    assert_eq!(servers, "their-database their-brokers");
    assert!(only_set.starts_with("outbox-secure-"), "{only_set}");
    checkout.assert_nothing_is_left();
}

#[test]
fn an_interrupted_run_ends_the_tests_and_its_servers() {
    let checkout = Checkout::new();
    let cargo = "echo $$; exec tail -f /dev/null";
    let mut run = test_command(&checkout, &[], &[("cargo", cargo)])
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
        (Some(143), 4),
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
