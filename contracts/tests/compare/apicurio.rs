//! The pairs of schemas that the Apicurio Registry project labelled.

use std::path::Path;

use outbox_contracts::compare::{Comparison, Direction, Verdict};
use serde_json::Value;

#[test]
#[ignore = "needs the labelled pairs in ../shared/data beside the checkout"]
fn strict_verdicts_agree_with_the_labels() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    let read = |name| -> Value {
        let bytes = std::fs::read(data.join(name)).unwrap_or_else(|error| {
            panic!("cannot read {name}: {error}; put it in ../shared/data beside the checkout")
        });
        serde_json::from_slice(&bytes).unwrap()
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
