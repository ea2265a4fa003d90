//! A copy of `scripts/`, with its own folder for the servers' state.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use rustix::process::geteuid;
use tempfile::TempDir;

const NOBODY: u32 = 65534;

pub struct Checkout {
    folder: TempDir,
    drops_root: bool,
}

impl Checkout {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("a checkout ")
            .tempdir()
            .unwrap();
        // As root, the scripts run PostgreSQL as another user, who must reach its data.
        fs::set_permissions(folder.path(), Permissions::from_mode(0o755)).unwrap();
        let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts");
        succeed(Command::new("cp").arg("-r").arg(scripts).arg(folder.path()));
        let checkout = Self {
            folder,
            drops_root: false,
        };
        fs::create_dir(checkout.path("tmp")).unwrap();
        fs::set_permissions(checkout.path("tmp"), Permissions::from_mode(0o1777)).unwrap();
        checkout
    }

    /// One whose scripts are not run by root, whoever runs the tests.
    pub fn unprivileged() -> Self {
        let mut checkout = Self::new();
        if geteuid().is_root() {
            // That user can read neither root's cache nor root's Maven settings.
            let copy_cache = r#"source scripts/lib/common.sh; source scripts/lib/jars.sh
                mkdir -p cache/jars && cp -r "$(kafka_jars)" cache/jars && chown -R "$0" ."#;
            succeed(
                Command::new("bash")
                    .args(["-c", copy_cache, &NOBODY.to_string()])
                    .current_dir(checkout.path("")),
            );
            checkout.drops_root = true;
        }
        checkout
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn script(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new("bash");
        command
            .arg(self.path("scripts").join(name))
            .args(arguments)
            .current_dir(self.path(""))
            .env("TMPDIR", self.path("tmp"))
            .env_remove("DATABASE_URL")
            .env_remove("KAFKA_BROKERS")
            .env_remove("MYSQL_URL")
            .env_remove("MYSQL_BIN")
            .env_remove("MARIADB_URL")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if self.drops_root {
            command
                .uid(NOBODY)
                .gid(NOBODY)
                .env("OUTBOX_CACHE_DIR", self.path("cache"));
        }
        command
    }

    /// The folders of the sets that have been started and not stopped.
    pub fn sets(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("tmp")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// How many servers run on this checkout's state.
    pub fn servers(&self) -> usize {
        let state = self.path("tmp/outbox-");
        fs::read_dir("/proc")
            .unwrap()
            .filter_map(|process| fs::read_to_string(process.ok()?.path().join("cmdline")).ok())
            .filter(|arguments| arguments.contains(state.to_str().unwrap()))
            .count()
    }

    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        assert_eq!((self.servers(), self.sets()), (0, vec![]));
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        let _ = self.script("services", &["stop"]).output();
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    stdout_of_success(command.output().unwrap())
}

#[track_caller]
pub fn stdout_of_success(output: Output) -> String {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn assert_refused(command: &mut Command, message: &str) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{stderr}");
    assert!(stderr.contains(message), "{stderr}");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "");
}

/// Panics on any line that is not an `export`.
pub fn variables(exports: &str) -> BTreeMap<&str, &str> {
    exports
        .lines()
        .map(|line| {
            let assignment = line
                .strip_prefix("export ")
                .and_then(|rest| rest.split_once('='));
            let (name, value) = assignment.unwrap_or_else(|| panic!("not an export: {line}"));
            (name, value.trim_matches('\''))
        })
        .collect()
}
