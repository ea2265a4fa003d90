//! The rule ids. They are kept for good: users filter on them.

use super::Direction;

/// A way in which a reader can refuse what a writer sends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Rule {
    MissingField,
    OptionalField,
    UnknownField,
    UndeclaredField,
    Keys,
    Null,
    Type,
    Variant,
    Overlap,
    Range,
    Length,
    Pattern,
    Format,
    Other,
    Undecided,
}

pub(super) const UNDECIDED: &str = "undecided";
pub(crate) const UNREADABLE_OUTPUT: &str = "unreadable_output";

impl Rule {
    /// An id names the change, so one refusal has two: by new readers, and by old ones.
    pub fn id(self, direction: Direction) -> &'static str {
        let (backward, forward) = match self {
            Self::MissingField => ("required_field_added", "required_field_removed"),
            Self::OptionalField => ("field_made_required", "field_made_optional"),
            Self::UnknownField => ("field_removed", "field_added"),
            Self::UndeclaredField => ("optional_field_added", "optional_field_removed"),
            Self::Keys => ("keys_narrowed", "keys_widened"),
            Self::Null => ("nullable_removed", "nullable_added"),
            Self::Type => return "type_changed",
            Self::Variant => ("enum_variant_removed", "enum_variant_added"),
            Self::Overlap => return "variants_overlap",
            Self::Range => ("range_narrowed", "range_widened"),
            Self::Length => ("length_narrowed", "length_widened"),
            Self::Pattern => return "pattern_changed",
            Self::Format => return "format_changed",
            Self::Other => ("constraint_tightened", "constraint_loosened"),
            Self::Undecided => return UNDECIDED,
        };
        if direction == Direction::Forward {
            forward
        } else {
            backward
        }
    }
}
