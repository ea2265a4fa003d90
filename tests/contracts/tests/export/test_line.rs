//! The test that `check_contracts!` adds, run as a user runs it: in a process of its own.

use std::process::Command;
use std::{env, fs};

use crate::support::{assert_mentions, contents, folder, snapshot};

outbox_contracts::check_contracts!(
    env::var("SAMPLE_FOLDER").unwrap_or("snapshot".into()),
    only =
        |event| event.topic().as_str().starts_with("sample.") && event.aggregate_type() != "good",
    format = outbox_contracts::export::WireFormat::Envelope,
    fields::<Tenant>,
);

#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Tenant {
    /// Whose parcel it is.
    tenant: Option<String>,
}

/// Gives the output when the test fails.
fn run(folder: &tempfile::TempDir, mode: &str) -> Result<String, String> {
    run_with(folder, mode, &[])
}

/// Gives the warnings when the test passes.
fn run_with(
    folder: &tempfile::TempDir,
    mode: &str,
    variables: &[(&str, &str)],
) -> Result<String, String> {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "test_line::outbox_contracts"])
        .env("SAMPLE_FOLDER", folder.path())
        .env("OUTBOX_CONTRACTS", mode)
        .envs(variables.iter().copied())
        .env_remove("RUST_TEST_NOCAPTURE")
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_mentions(&text, &["running 1 test"]);
    if output.status.success() {
        Ok(String::from_utf8(output.stderr).unwrap())
    } else {
        Err(text)
    }
}

#[test]
fn a_stale_check_writes_nothing_and_prints_the_command_that_fixes_it() {
    let folder = folder();
    let command = "OUTBOX_CONTRACTS=write cargo test -p outbox-export-tests outbox_contracts";
    assert_mentions(
        run(&folder, "").unwrap_err(),
        &["stale", "parcel/Packed.v1.json", command],
    );
    assert!(contents(&folder).is_empty());

    run(&folder, "write").unwrap();
    run(&folder, "").unwrap();
    assert_eq!(contents(&folder), contents(snapshot()));
}

#[test]
fn a_breaking_change_is_written_only_by_force() {
    let folder = folder();
    run(&folder, "write").unwrap();
    let path = folder.path().join("parcel/Packed.v1.json");
    let earlier = fs::read_to_string(&path)
        .unwrap()
        .replace("weightGrams", "weight");
    fs::write(&path, &earlier).unwrap();

    for mode in ["check", "write"] {
        let expected = [
            "add a version",
            "weightGrams",
            "OUTBOX_CONTRACTS=force cargo test",
        ];
        assert_mentions(run(&folder, mode).unwrap_err(), &expected);
        assert_eq!(fs::read_to_string(&path).unwrap(), earlier);
    }
    run(&folder, "force").unwrap();
    assert_eq!(contents(&folder), contents(snapshot()));
}

#[test]
fn an_unknown_mode_is_refused() {
    assert_mentions(
        run(&folder(), "yes").unwrap_err(),
        &["\"yes\"", "`check`, `write` or `force`"],
    );
}

#[test]
fn the_command_that_a_refusal_prints_accepts_its_findings_once_it_has_a_reason() {
    let folder = folder();
    run(&folder, "write").unwrap();
    let path = folder.path().join("parcel/Packed.v1.json");
    let earlier = fs::read_to_string(&path).unwrap().replace("30000", "20000");
    fs::write(&path, earlier).unwrap();

    let refusal = run(&folder, "write").unwrap_err();
    let names = refusal.split("OUTBOX_ACCEPT='").nth(1).unwrap();
    let accept = ("OUTBOX_ACCEPT", names.split('\'').next().unwrap());
    assert_mentions(
        run_with(&folder, "write", &[accept]).unwrap_err(),
        &["without a reason", "OUTBOX_REASON"],
    );
    run_with(
        &folder,
        "write",
        &[accept, ("OUTBOX_REASON", "nobody checks it")],
    )
    .unwrap();
    assert_mentions(
        &contents(&folder)["accepted.json"],
        &[
            "parcel/Packed.v1:range_widened:/weightGrams",
            "nobody checks it",
        ],
    );
    run(&folder, "").unwrap();
}

#[test]
fn a_folder_without_samples_passes_with_a_warning_that_says_how_to_add_samples() {
    let folder = crate::first_release::copy();
    let command = "OUTBOX_CONTRACTS=write cargo test -p outbox-export-tests outbox_contracts";
    assert_mentions(
        run(&folder, "").unwrap(),
        &["no samples", command, "Odd` without `Deserialize`"],
    );
    run(&folder, "write").unwrap();
    assert_eq!(contents(&folder), contents(snapshot()));
    assert!(!run(&folder, "").unwrap().contains("no samples"));
}
