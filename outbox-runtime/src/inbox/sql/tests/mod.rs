mod advance;
mod held;
mod offsets;
