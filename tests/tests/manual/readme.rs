//! A `compile_fail` block passes for any error, so this checks the one that the README quotes.

use std::fs;

use outbox_tests::run;

use crate::manual::markdown::Page;
use crate::manual::project::Project;

#[tokio::test]
async fn the_readme_quotes_the_compilers_error_for_a_bad_topic() {
    let blocks = Page::read("README.md").blocks;
    let mut from_example = blocks
        .iter()
        .skip_while(|block| block.language != "rust,compile_fail");
    let (example, quoted) = (from_example.next().unwrap(), from_example.next().unwrap());
    assert!(quoted.text.starts_with("error: "), "{}", quoted.text);

    let mut project = Project::new();
    let create = "cargo new --lib bad-topic";
    run(&mut project.shell(create)).await.exits(0);
    project.enter("bad-topic");
    let add = "cargo add --path \"$OUTBOX/outbox-runtime\" && cargo add serde@1 schemars@1";
    run(&mut project.shell(add)).await.exits(0);
    fs::write(project.folder.join("src/lib.rs"), &example.text).unwrap();

    // `cargo check` would share nothing with the workspace's build.
    let build = project.shell("cargo build").output().await.unwrap();
    let errors = String::from_utf8_lossy(&build.stderr);
    assert!(errors.contains(&quoted.text), "{errors}");
    assert!(errors.contains("due to 1 previous error"), "{errors}");
}
