//! The statements on such a table. Its columns have the user's names and types, so they are put
//! together, and a *condition* is SQL over the table as `e`.

pub mod columns;
pub mod order;
pub mod rows;
pub mod shape;
pub mod states;
