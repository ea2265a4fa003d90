//! What the pages are drawn from. maud escapes every value, and nothing here asks it not to.

pub mod chart;
pub mod layout;
pub mod text;
pub mod widgets;
