//! Turns YAML into the JSON that it stands for.

use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, UserMessageFormatter};

use super::limits::{FILE_SIZE, NESTING, YAML_VALUES};

pub(super) fn parse(text: &str) -> Result<Value, String> {
    // An alias counts as all that it repeats, so a small file cannot fill the memory.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: NESTING,
            max_nodes: YAML_VALUES,
            max_total_scalar_bytes: FILE_SIZE as usize,
            enforce_alias_anchor_ratio: false,
        },
        // As in YAML 1.2, where the country `NO` is not false.
        strict_booleans: true,
        // A tag such as `!include` stands for content that would go unseen.
        reject_unsupported_tags: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| describe(&error))
}

fn describe(error: &Error) -> String {
    match (error.budget_breach(), error.original_error()) {
        (Some(BudgetBreach::Depth { .. }), _) => {
            format!("is nested more than {NESTING} levels deep; move inner schemas to `$defs`")
        }
        (Some(_), _) | (_, Error::AliasReplayLimitExceeded { .. }) => {
            "is too large once its aliases are expanded; split it, or use `$ref` for aliases".into()
        }
        (_, Error::MultipleDocuments { .. }) => {
            "holds several YAML documents; give each a file of its own".into()
        }
        _ => format!(
            "is not valid YAML: {}",
            error.render_with_formatter(&UserMessageFormatter)
        ),
    }
}
