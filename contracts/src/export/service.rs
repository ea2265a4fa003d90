//! What one service sends and receives. Its file lets several services share a folder.

use serde::{Deserialize, Serialize};

use super::contract::file_name;
use super::published::Published;
use super::wire::Wire;
use crate::EventInfo;

pub(super) const ENDING: &str = ".service.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Service {
    pub name: String,
    pub wire: Wire,
    pub sends: Vec<Named>,
    pub receives: Vec<Named>,
}

/// An event by its names on the wire.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Named {
    pub topic: String,
    pub event_type: String,
    pub version: u32,
    /// Its file, unless the service has only a copy of the event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract: Option<String>,
}

impl Named {
    pub fn new(info: &EventInfo, contract: Option<String>) -> Self {
        Self {
            topic: info.topic.as_str().to_owned(),
            event_type: info.event_type.to_owned(),
            version: info.version,
            contract,
        }
    }

    pub fn is(&self, event: &Published) -> bool {
        (&self.topic, self.version) == (&event.topic, event.version)
            && (self.event_type == event.event_type || event.aliases.contains(&self.event_type))
    }
}

impl Service {
    pub fn path(&self) -> String {
        format!("{}{ENDING}", file_name(&self.name))
    }

    pub fn sends_contract(&self, path: &str) -> bool {
        self.sends
            .iter()
            .any(|it| it.contract.as_deref() == Some(path))
    }

    /// Whether it receives the event with the producer's own type, and so exports its contract.
    pub fn links_contract(&self, path: &str) -> bool {
        self.receives
            .iter()
            .any(|it| it.contract.as_deref() == Some(path))
    }
}

/// All that a folder describes, in order of name.
pub(super) struct Workspace {
    pub services: Vec<Service>,
    pub events: Vec<Published>,
}

impl Workspace {
    pub fn title(&self) -> String {
        Vec::from_iter(self.services.iter().map(|it| it.name.as_str())).join(", ")
    }

    /// Each look that records have here, once. A service that only receives adds none.
    pub fn wires(&self) -> Vec<&Wire> {
        let has_senders = self.services.iter().any(|it| !it.sends.is_empty());
        let mut wires = Vec::new();
        for service in &self.services {
            if !(wires.contains(&&service.wire) || has_senders && service.sends.is_empty()) {
                wires.push(&service.wire);
            }
        }
        wires
    }

    /// The services that have the event in this list of theirs.
    pub fn who(&self, list: fn(&Service) -> &[Named], event: &Published) -> Vec<&Service> {
        let has_it = |service: &&Service| list(service).iter().any(|it| it.is(event));
        self.services.iter().filter(has_it).collect()
    }
}
