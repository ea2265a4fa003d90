//! A temporary folder to run the command in.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files
            .iter()
            .for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// A command that sees neither the caller's git settings nor a checkout above this folder.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(&self.0)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("GIT_CEILING_DIRECTORIES", self.0.path().parent().unwrap());
        command
    }

    pub fn commit(&self) {
        for arguments in [
            "init -q",
            "add -A",
            "-c user.name=a -c user.email=a@example.com commit -qm contracts",
        ] {
            assert!(
                self.command("git")
                    .args(arguments.split(' '))
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }

    /// Standard output and standard error.
    #[track_caller]
    pub fn output(&self, subcommand: &str, arguments: &[&str], code: i32) -> [String; 2] {
        let mut command = self.command(env!("CARGO_BIN_EXE_outbox"));
        let output = command
            .args(["contracts", subcommand])
            .args(arguments)
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
        [stdout, stderr]
    }

    /// Standard output or, for exit code 2, standard error. The other must be empty.
    #[track_caller]
    pub fn run(&self, subcommand: &str, arguments: &[&str], code: i32) -> String {
        let [stdout, stderr] = self.output(subcommand, arguments, code);
        let (said, silent) = if code == 2 {
            (stderr, stdout)
        } else {
            (stdout, stderr)
        };
        assert_eq!(silent, "");
        said
    }

    #[track_caller]
    pub fn diff(&self, arguments: &[&str], code: i32) -> String {
        self.run("diff", arguments, code)
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str], code: i32) -> Value {
        serde_json::from_str(&self.diff(&[arguments, &["--format", "json"]].concat(), code))
            .unwrap()
    }

    #[track_caller]
    pub fn fails(&self, arguments: &[&str], message: &str) {
        let said = self.diff(arguments, 2);
        assert!(
            said.starts_with("error: ") && said.contains(message),
            "{said}"
        );
    }
}
