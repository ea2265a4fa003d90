//! Who sends what to whom?

use std::collections::BTreeMap;

use futures_util::future::join_all;
use maud::{Markup, html};

use crate::sample::Health;
use crate::view::layout::{self, Page, Refresh, Section};
use crate::view::text;
use crate::view::widgets::{badge, empty, look, table};
use crate::visit::Visit;

/// The left edge and the width of each column's boxes.
const COLUMNS: [(usize, usize); 3] = [(1, 210), (370, 340), (869, 210)];
const BOX: usize = 44;
const ROW: usize = 56;
const TOP: usize = 32;

struct Node<'a> {
    name: &'a str,
    health: Health,
    link: String,
}

/// Each end has its index among the outboxes or the consumers, and how the topic's events fare there.
#[derive(Default)]
struct Topic {
    senders: Vec<(usize, Health)>,
    readers: Vec<(usize, Health)>,
}

impl Topic {
    fn health(&self) -> Health {
        let ends = self.senders.iter().chain(&self.readers);
        ends.map(|(_, health)| *health)
            .max()
            .unwrap_or(Health::Healthy)
    }
}

pub async fn page(visit: Visit) -> Page {
    let fleet = &visit.fleet;
    let ((), sent_to) = tokio::join!(
        fleet.sample(),
        join_all(fleet.outboxes.iter().map(|outbox| outbox.topics()))
    );
    let mut topics = BTreeMap::<String, Topic>::new();
    for (index, (outbox, names)) in fleet.outboxes.iter().zip(sent_to).enumerate() {
        let sample = outbox.sample.last();
        let blocked = sample
            .as_ref()
            .and_then(|sample| sample.outbox())
            .map_or(&[][..], |status| &status.blocked);
        for name in names.iter() {
            let health = match blocked
                .iter()
                .any(|block| block.topic.as_ref() == Some(name))
            {
                true => Health::NeedsPerson,
                false if blocked.is_empty() => outbox.health(),
                false => Health::Healthy,
            };
            topics
                .entry(name.clone())
                .or_default()
                .senders
                .push((index, health));
        }
    }
    for (index, sample) in fleet
        .consumers
        .iter()
        .map(|consumer| consumer.sample.last())
        .enumerate()
    {
        let Some((status, names)) = sample
            .as_ref()
            .and_then(|sample| sample.consumer().zip(sample.topics()))
        else {
            continue;
        };
        for name in names.keys() {
            let states = status
                .states_on(name)
                .map(Health::of_state)
                .filter(|health| *health != Health::Unknown);
            topics
                .entry(name.clone())
                .or_default()
                .readers
                .push((index, states.max().unwrap_or(Health::Healthy)));
        }
    }
    // By their senders, so that few lines cross.
    let mut topics = Vec::from_iter(topics);
    topics.sort_by_key(|(_, topic)| {
        topic
            .senders
            .first()
            .map_or(usize::MAX, |(index, _)| *index)
    });

    let outboxes = Vec::from_iter(fleet.outboxes.iter().map(|part| Node {
        name: &part.name,
        health: part.health(),
        link: visit.to("/outbox", &[("outbox", &part.name)]),
    }));
    let consumers = Vec::from_iter(fleet.consumers.iter().map(|part| Node {
        name: &part.name,
        health: part.health(),
        link: visit.to("/held", &[("consumer", &part.name)]),
    }));
    let only = visit.query.get("topic");
    topics.retain(|(name, _)| only.is_none_or(|only| only == name));
    let ends = |nodes: &[Node<'_>], ends: &[(usize, Health)], none: &str| {
        html! {
            @for &(index, health) in ends {
                a.end href=(nodes[index].link) { span.dot.(look(health).0) role="img" aria-label=(look(health).1) {} (text::name(nodes[index].name)) }
            }
            @if ends.is_empty() { span.muted { (none) } }
        }
    };
    let content = html! {
        h1 { "Who sends what to whom" }
        p.lead {
            "A line has the colour of its topic's events at that end. "
            @if only.is_some() { a href=(visit.to("/map", &[])) { "Show every topic" } } @else { "Pick a topic to see it alone." }
        }
        @if topics.is_empty() {
            (empty("No topic is known yet", html! { "A topic appears here once an outbox has an event for it, or a consumer has begun to read it." }))
        } @else {
            (graph(&visit, &outboxes, &topics, &consumers))
            (table(["Topic", "State", "Sent by", "Read by"], topics.iter().map(|(name, topic)| [
                text::name(name),
                badge(topic.health(), look(topic.health()).1),
                ends(&outboxes, &topic.senders, "no outbox of this console"),
                ends(&consumers, &topic.readers, "no consumer of this console"),
            ])))
        }
    };
    layout::page(&visit, Section::Map, "Map", Refresh::Always, content)
}

fn graph(
    visit: &Visit,
    outboxes: &[Node<'_>],
    topics: &[(String, Topic)],
    consumers: &[Node<'_>],
) -> Markup {
    let middle = topics.iter().map(|(name, topic)| Node {
        name,
        health: topic.health(),
        link: visit.to("/map", &[("topic", name)]),
    });
    let columns = [outboxes, &Vec::from_iter(middle), consumers];
    let height = columns.iter().map(|nodes| nodes.len()).max().unwrap_or(0) * ROW;
    // Each column is spread over the whole height.
    let centre =
        |column: usize, index: usize| TOP + (2 * index + 1) * height / (2 * columns[column].len());
    let line = |column: usize, from: usize, to: usize, health: Health| {
        let (left, right) = (COLUMNS[column].0 + COLUMNS[column].1, COLUMNS[column + 1].0);
        let (from, to, bend) = (
            centre(column, from),
            centre(column + 1, to),
            left.midpoint(right),
        );
        html! { path.(look(health).0) d={ "M" (left) " " (from) "C" (bend) " " (from) " " (bend) " " (to) " " (right) " " (to) } {} }
    };
    html! {
        div.graph tabindex="0" role="group" aria-label="Outboxes, topics and consumers" {
            svg viewBox={ "0 0 1080 " (TOP + height) } {
                @for (index, (_, topic)) in topics.iter().enumerate() {
                    @for &(sender, health) in &topic.senders { (line(0, sender, index, health)) }
                    @for &(reader, health) in &topic.readers { (line(1, index, reader, health)) }
                }
                @for (column, heading) in ["Outboxes", "Topics", "Consumers"].into_iter().enumerate() {
                    @let (left, width) = COLUMNS[column];
                    text.heading x=(left) y="16" { (heading) }
                    @for (index, node) in columns[column].iter().enumerate() {
                        @let (y, (class, verdict)) = (centre(column, index), look(node.health));
                        a.(class) href=(node.link) {
                            title { (text::cut(node.name, 250)) ": " (verdict) }
                            rect x=(left) y=(y - BOX / 2) width=(width) height=(BOX) rx=(if column == 1 { BOX / 2 } else { 8 }) {}
                            circle cx=(left + 20) cy=(y) r="5" {}
                            text x=(left + 34) y=(y - 2) { (text::cut(node.name, (width - 48) / 8)) }
                            text.verdict x=(left + 34) y=(y + 13) { (verdict) }
                        }
                    }
                }
            }
        }
    }
}
