//! Exact arithmetic on JSON numbers.

use num_rational::BigRational;
use num_traits::ToPrimitive;
use serde_json::{Number, Value};

pub(crate) fn whole(n: i128) -> BigRational {
    BigRational::from_integer(n.into())
}

/// The number as it was written: `0.1` is one tenth, not the float nearest to it.
pub(crate) fn exact(number: &Number) -> BigRational {
    if let Some(n) = number.as_i128() {
        return whole(n);
    }
    let float = number.as_f64().unwrap_or(f64::MAX);
    // `Display` prints the shortest digits that read back, and never an exponent.
    let text = float.to_string();
    let decimal = text.split_once('.').and_then(|(units, decimals)| {
        format!("{units}{decimals}/1{}", "0".repeat(decimals.len()))
            .parse()
            .ok()
    });
    decimal
        .or_else(|| BigRational::from_float(float))
        .unwrap_or_default()
}

/// The nearest JSON number.
pub(crate) fn to_json(number: &BigRational) -> Value {
    let integer = number.is_integer().then(|| number.to_i128()).flatten();
    match integer.and_then(Number::from_i128) {
        Some(integer) => integer.into(),
        None => number.to_f64().into(),
    }
}
