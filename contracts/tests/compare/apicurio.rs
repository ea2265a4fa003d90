//! The pairs of schemas that the Apicurio Registry project labelled, where they are at hand.

use std::path::Path;

use outbox_contracts::compare::{Comparison, Direction, Verdict};
use serde_json::Value;

#[test]
fn strict_verdicts_agree_with_the_labels() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    if !data.exists() {
        return eprintln!("skipped: no ../shared/data beside the checkout");
    }
    let read = |name| -> Value {
        serde_json::from_slice(&std::fs::read(data.join(name)).unwrap()).unwrap()
    };
    let (pairs, corrections) = (
        read("apicurio-compatibility.json"),
        read("apicurio-corrections.json"),
    );
    let mut judgments = 0;
    let mut misses = Vec::new();
    for (index, pair) in pairs["tests"].as_array().unwrap().iter().enumerate() {
        let label = corrections
            .get(index.to_string())
            .unwrap_or(&pair["compatibility"]);
        let Some(label) = label.as_str() else {
            continue;
        };
        for direction in [Direction::Backward, Direction::Forward] {
            let compatible = label == "both" || label == direction.to_string();
            let expected = if compatible {
                Verdict::Compatible
            } else {
                Verdict::Breaking
            };
            let comparison = Comparison::new().strict(true).direction(direction);
            let report = comparison
                .schemas(&pair["original"], &pair["updated"])
                .unwrap();
            judgments += 1;
            if report.verdict() != expected {
                misses.push(format!(
                    "pair {index}, {direction}, labelled {expected}:\n{report}"
                ));
            }
        }
    }
    assert_eq!(judgments, 274);
    assert!(misses.is_empty(), "{}", misses.join("\n\n"));
}
