//! A standalone Kafka Connect worker.

use std::fs::{self, File};
use std::net::TcpListener;

use anyhow::{Context, Result, ensure};
use outbox_rig::{PATIENCE, wait_until};
use procfs::process::Process;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use ureq::http::{Method, Request};
use ureq::{Agent, AsSendBody};

use crate::figures::process_of;
use crate::lab::variable;

/// The collector with the best throughput, and no more heap than Debezium's queue needs, since
/// its memory is compared too.
const JAVA_OPTIONS: [&str; 4] = [
    "-XX:+UseParallelGC",
    "-Xms512m",
    "-Xmx512m",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
];

pub struct Worker {
    child: Child,
    http: Agent,
    connectors: String,
    folder: TempDir,
}

impl Worker {
    pub async fn start(brokers: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let properties = format!(
            "bootstrap.servers={brokers}
             listeners=http://{address}
             plugin.discovery=service_load
             offset.storage.file.filename=offsets
             key.converter=org.apache.kafka.connect.storage.StringConverter
             value.converter=org.apache.kafka.connect.storage.StringConverter"
        );
        fs::write(folder.path().join("worker.properties"), properties)?;
        let log = File::create(folder.path().join("log"))?;
        let child = Command::new("java")
            .args(JAVA_OPTIONS)
            .args(["-cp", &format!("{}/*", variable("CONNECT_JARS")?)])
            .args([
                "org.apache.kafka.connect.cli.ConnectStandalone",
                "worker.properties",
            ])
            .current_dir(folder.path())
            .stdout(log.try_clone()?)
            .stderr(log)
            .kill_on_drop(true)
            .spawn()?;
        let http = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(PATIENCE))
            .build()
            .into();
        let connectors = format!("http://{address}/connectors");
        let worker = Self {
            child,
            http,
            connectors,
            folder,
        };
        wait_until("Kafka Connect answers", PATIENCE, async || {
            let answer = worker.http.get(&worker.connectors).call();
            Ok(answer.is_ok_and(|answer| answer.status().is_success()))
        })
        .await
        .with_context(|| worker.log())?;
        Ok(worker)
    }

    /// It waits for [`Self::start_connector`].
    pub fn add_connector(&self, name: &str, config: &Value) -> Result<()> {
        let connector = json!({ "name": name, "config": config, "initial_state": "STOPPED" });
        self.request(Method::POST, "", connector.to_string())
    }

    pub fn set_offset(&self, name: &str, partition: &Value, offset: &Value) -> Result<()> {
        let offsets = json!({ "offsets": [{ "partition": partition, "offset": offset }] });
        self.request(
            Method::PATCH,
            &format!("/{name}/offsets"),
            offsets.to_string(),
        )
    }

    pub fn start_connector(&self, name: &str) -> Result<()> {
        self.request(Method::PUT, &format!("/{name}/resume"), "")
    }

    pub fn remove_connector(&self, name: &str) -> Result<()> {
        self.request(Method::DELETE, &format!("/{name}"), ())
    }

    fn request(&self, method: Method, path: &str, body: impl AsSendBody) -> Result<()> {
        let request = Request::builder()
            .method(&method)
            .uri(format!("{}{path}", self.connectors))
            .header("content-type", "application/json");
        let mut answer = self.http.run(request.body(body)?)?;
        let (status, reason) = (answer.status(), answer.body_mut().read_to_string()?);
        ensure!(
            status.is_success(),
            "Kafka Connect refused {method} /connectors{path} with {status}: {reason}"
        );
        Ok(())
    }

    pub fn process(&self) -> Result<Process> {
        process_of(&self.child)
    }

    /// Its last warnings and errors, to go with a failure.
    pub fn log(&self) -> String {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        let last = lines[lines.len().saturating_sub(20)..].join("\n");
        format!("the log of Kafka Connect:\n{last}")
    }
}
