//! Follows `docs/getting-started.md` as a reader would.
//!
//! | Block | The test |
//! |---|---|
//! | `rust` | saves it as the file that is named just before it |
//! | `console` | runs each `$` line, and compares standard output with what is shown, if anything is |
//! | `sh` | leaves it out: these install, start and stop the servers, which the test is given |

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use outbox_tests::{Broker, TestDb, run};
use sqlx::Postgres;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::Command;

use crate::manual::markdown::Page;
use crate::manual::project::Project;

/// If the tests were built without `--workspace --all-features`, a command builds librdkafka first.
const BUILD_DEADLINE: Duration = Duration::from_secs(600);

#[tokio::test]
async fn the_getting_started_page_gives_what_it_shows() {
    let (db, broker) = (TestDb::<Postgres>::new().await, Broker::main());
    for topic in ["bookshop.order.placed", "bookshop.order.paid"] {
        broker.delete(topic).await;
    }
    let mut project = Project::new();
    for block in Page::read("docs/getting-started.md").blocks {
        match block.language.as_str() {
            "rust" => fs::write(project.folder.join(&block.label), &block.text).unwrap(),
            "console" => {
                for (line, shown) in commands(&block.text) {
                    match line.strip_prefix("cd ") {
                        Some(package) => project.enter(package),
                        None => {
                            let mut command = project.shell(line);
                            check(command.env("DATABASE_URL", &db.url), line, &shown).await;
                        }
                    }
                }
            }
            "sh" => {}
            other => panic!("the test cannot follow a `{other}` block"),
        }
    }
    let invoices = "SELECT order_id || ' owes ' || due FROM invoices ORDER BY order_id";
    assert_eq!(db.texts(invoices).await, ["7 owes 0", "8 owes 0"]);
}

/// Each command of a `console` block, with the output that follows it.
fn commands(block: &str) -> Vec<(&str, String)> {
    let mut commands = Vec::new();
    for line in block.lines() {
        match line.strip_prefix("$ ") {
            Some(command) => commands.push((command, String::new())),
            None => commands.last_mut().expect(block).1.extend([line, "\n"]),
        }
    }
    commands
}

/// Where the output ends in `^C`, the command is interrupted once it has printed as many lines.
async fn check(command: &mut Command, line: &str, shown: &str) {
    let before_interrupt = shown.strip_suffix("^C\n");
    let errors = tempfile::NamedTempFile::new().unwrap();
    command
        .stdout(Stdio::piped())
        .stderr(errors.reopen().unwrap());
    let mut child = command.spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let mut printed = String::new();
    let finish = async {
        if let Some(expected) = before_interrupt {
            for _ in expected.lines() {
                stdout.read_line(&mut printed).await.unwrap();
            }
            // Both bash and `cargo run` replace themselves with the program, so this is its id.
            let id = child.id().unwrap();
            run(Command::new("bash").args(["-c", &format!("kill -INT {id}")])).await;
        }
        stdout.read_to_string(&mut printed).await.unwrap();
        child.wait().await.unwrap()
    };
    let status = tokio::time::timeout(BUILD_DEADLINE, finish).await;
    let errors = fs::read_to_string(errors.path()).unwrap();
    println!("$ {line}\n{errors}{printed}");
    let status = status.unwrap_or_else(|_| panic!("`{line}` did not end"));
    assert!(status.success(), "`{line}` ended with {status}");
    if !shown.is_empty() {
        assert_eq!(printed, before_interrupt.unwrap_or(shown), "`{line}`");
    }
}
