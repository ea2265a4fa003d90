//! Finds what a mistyped name was meant to be.

/// The likeliest of the names, and how many edits away it is.
pub fn nearest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Option<(&'a str, usize)> {
    let name: String = name.to_lowercase().chars().take(100).collect();
    names
        .map(|each| (each, strsim::damerau_levenshtein(&name, each)))
        .min_by_key(|(_, edits)| *edits)
}
