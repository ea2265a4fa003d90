mod held;
mod offsets;
