//! The bounds on time, memory and stack.

/// Bytes in one file.
pub(super) const FILE_SIZE: u64 = 8 << 20;

/// Levels of arrays and objects in one document; also the most that `serde_json` parses.
pub(super) const NESTING: usize = 127;

/// Keys and values in one YAML document, once its aliases are expanded.
#[cfg(feature = "yaml")]
pub(super) const YAML_VALUES: usize = 250_000;

/// Files that one side refers to, beyond those that are compared.
pub(super) const REFERRED_FILES: usize = 1000;

/// Characters in one message, and in a path or an example that is shown as text.
pub(super) const MESSAGE: usize = 1000;

/// Subschemas that one schema uses.
pub(super) const SUBSCHEMAS: usize = 50_000;

/// Subschemas that are the target of a `$ref`. The validator's build time can grow with the square.
pub(super) const DEFINITIONS: usize = 5000;

/// Subschemas that apply to one value through each other: `$ref` to `allOf` to `$ref`, and so on.
pub(super) const IN_PLACE_DEPTH: usize = 256;

/// Steps of work for one pair of schemas.
pub(super) const STEPS: usize = 40_000_000;

/// Choices and values that the search may be inside of at once.
pub(super) const SEARCH_DEPTH: usize = 10_000;

/// Values in an example, where sixteen bytes of text count as one and an object as sixteen.
pub(super) const EXAMPLE_SIZE: usize = 100_000;

/// Leaves room for the report around an example within [`NESTING`].
pub(super) const EXAMPLE_NESTING: usize = 120;

/// Findings for one pair of schemas in one direction.
pub(super) const FINDINGS: usize = 100;

/// The stack of the thread that compares, enough for all of the above in a debug build. Only the
/// part that is used takes memory, but all of it counts against `ulimit -v`.
pub(super) const STACK_SIZE: usize = 1 << 28;
