//! Sends published events again.

use std::collections::HashSet;

use uuid::Uuid;

use super::handle::Admin;
use super::table::PublishedRow;
use super::views::{EventState, Filter};
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::kafka::inspector::Inspector;

const BATCH: usize = 1000;

/// Published events that are about to be sent again.
#[derive(Debug)]
#[must_use = "nothing is replayed until this is run"]
pub struct Replay {
    admin: Admin,
    topics: Vec<String>,
    /// In order. An event's twins lie together.
    rows: Vec<ReplayedRow>,
}

#[derive(Debug)]
struct ReplayedRow {
    id: Uuid,
    event_id: Uuid,
    /// An index into the replay's topics.
    topic: usize,
}

impl Admin {
    /// Finds the published events that match. Nothing changes until [`Replay::run`]. A discarded
    /// event is left alone unless the filter asks for that state, which sends its placeholder.
    pub async fn replay(&self, filter: &Filter) -> Result<Replay, Error> {
        let filter = &filter
            .clone()
            .state(filter.state.unwrap_or(EventState::Published));
        let (mut topics, mut rows, mut met) = (Vec::<String>::new(), Vec::new(), HashSet::new());
        let mut add = |event_id: Uuid, id: Uuid, name: &str| {
            let topic = topics
                .iter()
                .position(|known| known == name)
                .unwrap_or(topics.len());
            topics.extend((topic == topics.len()).then(|| name.to_owned()));
            rows.push(ReplayedRow {
                id,
                event_id,
                topic,
            });
        };
        let mut keep = |sent: PublishedRow| match sent.twins.event_id() {
            None => add(sent.id, sent.id, &sent.topic),
            Some(event) if met.insert(event) => sent
                .twins
                .0
                .iter()
                .for_each(|twin| add(event, twin.row_id, &twin.topic)),
            Some(_) => {}
        };

        self.each_published(filter, &mut keep).await?;
        Ok(Replay {
            admin: self.clone(),
            topics,
            rows,
        })
    }
}

impl Replay {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.events().len() as u64
    }

    fn events(&self) -> Vec<&[ReplayedRow]> {
        self.rows
            .chunk_by(|row, next| row.event_id == next.event_id)
            .collect()
    }

    /// Leaves out the rows whose topics have been deleted, since they would block their aggregates.
    /// Gives those topics.
    pub async fn pass_over_deleted_topics(&mut self, kafka: &Kafka) -> Result<Vec<String>, Error> {
        let topics = self.topics.clone();
        let deleted = Inspector::run(&self.admin.cluster(kafka).await?, move |inspector| {
            let mut deleted = Vec::new();
            for topic in topics {
                deleted.extend(
                    inspector
                        .shape(&topic)?
                        .is_err_and(|problem| problem.is_missing)
                        .then_some(topic),
                );
            }
            Ok(deleted)
        })
        .await?;
        self.rows
            .retain(|row| !deleted.contains(&self.topics[row.topic]));
        Ok(deleted)
    }

    /// Makes them pending again, in order, and tells `progress` the total so far after each batch.
    /// A running relay finds them within a few seconds, and an inbox takes them for repeats.
    pub async fn run(self, mut progress: impl FnMut(u64)) -> Result<u64, Error> {
        let (table, mut total) = (self.admin.checked().await?, 0);
        for events in self.events().chunks(BATCH) {
            let twins = Vec::from_iter(events.iter().flat_map(|rows| &rows[1..]).map(|row| row.id));
            if !twins.is_empty() {
                table.unpublish(&twins).await?;
            }
            let firsts = Vec::from_iter(events.iter().map(|rows| rows[0].id));
            total += table.unpublish(&firsts).await?;
            progress(total);
        }
        Ok(total)
    }
}
