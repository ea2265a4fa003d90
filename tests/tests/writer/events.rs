use outbox_runtime::OutboxEvent;
use outbox_tests::{Backend, TestDb};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! order_events {
    ($($name:ident $topic:literal),+) => {$(
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
        #[topic = $topic]
        pub struct $name {
            #[partition_key]
            pub order: u32,
        }
    )+};
}
order_events!(Placed "writer.order.placed", Paid "writer.order.paid", Shipped "writer.order.shipped");

#[derive(Clone, Debug, OutboxEvent)]
pub enum Order {
    Placed(Placed),
    Paid(Paid),
    Shipped(Shipped),
}

#[derive(Default, Serialize, JsonSchema, OutboxEvent)]
#[topic = "writer.note.written"]
pub struct Note {
    #[partition_key]
    pub key: String,
    pub text: String,
    pub weight: f64,
    pub limit: Option<f64>,
    /// serde_json takes no such keys.
    pub pairs: std::collections::BTreeMap<(u8, u8), u8>,
}

pub fn note(key: &str) -> Note {
    let key = key.to_owned();
    Note {
        key,
        ..Note::default()
    }
}

#[derive(Serialize, JsonSchema, OutboxEvent)]
#[topic = "writer.order.viewed"]
#[outbox(unsequenced)]
pub struct Viewed {
    #[partition_key]
    pub order: u32,
}

/// Each row as `aggregate_id:sequence event_type previous`, in the order of sending.
const ROWS: &str = "
    SELECT aggregate_id || ':' || coalesce(sequence || '', '-') || ' ' || event_type || ' '
        || coalesce(replace(replace(replace(previous, ' ', ''), '\"', ''), 'writer.order.', ''), '-')
    FROM order_outbox ORDER BY position";

/// [`ROWS`] with only the sequences in `previous`.
pub async fn numbered<DB: Backend>(db: &TestDb<DB>) -> Vec<String> {
    let plain = |row: String| {
        let Some((start, previous)) = row.trim_end_matches('}').split_once('{') else {
            return row;
        };
        let topics = previous
            .split(',')
            .filter(|member| !member.starts_with('#'));
        let sequences = Vec::from_iter(topics.map(|member| member.rsplit_once(':').unwrap().0));
        format!("{start}{{{}}}", sequences.join(","))
    };
    db.texts(ROWS).await.into_iter().map(plain).collect()
}

/// The same with `previous` sorted, which has its keys in whatever order the database likes.
pub async fn rows<DB: Backend>(db: &TestDb<DB>) -> Vec<String> {
    let sorted = |row: String| {
        let row = row.trim_end_matches('}');
        let (start, previous) = row.split_once('{').unwrap_or((row, ""));
        let mut previous = Vec::from_iter(previous.split(','));
        previous.sort_unstable();
        format!("{start}{}", previous.join(" ")).trim().to_owned()
    };
    numbered(db).await.into_iter().map(sorted).collect()
}
