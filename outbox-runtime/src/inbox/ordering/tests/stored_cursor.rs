//! The cursor's JSON is a stored format. Its fields all have defaults, so a renamed key would not
//! fail to load: it would reset every cursor.

use crate::inbox::config::Rules;
use crate::inbox::entry::EventMeta;
use crate::inbox::ordering::cursor::Cursor;

/// As format 1 has it, with every key in use.
const STORED: &str = concat!(
    r#"{"topics":{"a":{"sequence":3,"id":"a3","time":1700000000000},"b":{"sequence":6,"id":"b6","time":null}},"#,
    r#""missed":[{"topic":"a","first":1,"last":2},{"topic":null,"first":4,"last":5}],"#,
    r#""reused":["again"],"dropped":["c"],"arrivals":7,"turns":8}"#
);

#[test]
fn a_stored_cursor_is_read_whole() {
    let cursor: Cursor = serde_json::from_str(STORED).unwrap();
    assert_eq!(serde_json::to_string(&cursor).unwrap(), STORED);
    assert_eq!(serde_json::to_string(&Cursor::default()).unwrap(), "{}");
}

#[test]
fn each_key_keeps_its_meaning() {
    let event = |topic: &str, id: &str, sequence| EventMeta {
        topic: topic.to_owned(),
        event_id: id.to_owned(),
        sequence: Some(sequence),
        ..EventMeta::default()
    };
    let after_a_gap = EventMeta {
        previous: Some([("a".into(), 2)].into()),
        occurred_ms: Some(1_700_000_000_000),
        ..event("a", "a3", 3)
    };
    let (mut cursor, rules) = (Cursor::default(), Rules::default());
    cursor.pass(&after_a_gap, 3, &rules);
    cursor.pass(&event("b", "b6", 6), 6, &rules);
    cursor.pass(&event("b", "again", 6), 6, &rules);
    cursor.dropped.insert("c".to_owned());
    (cursor.arrivals, cursor.turns, cursor.fork) = (7, 8, None);
    assert_eq!(serde_json::to_string(&cursor).unwrap(), STORED);
}
