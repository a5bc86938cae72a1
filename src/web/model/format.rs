//! Numbers as the page writes them.

const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

/// `1234567` as `1,234,567`.
pub fn count(number: impl Into<u64>) -> String {
    let digits = number.into().to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 step`, `2 steps`.
pub fn plural(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// The largest unit that `bytes` reaches: its size and its name.
pub fn unit(bytes: u64) -> (u64, &'static str) {
    let power = (bytes.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
    (1 << (10 * power), UNITS[power])
}

pub fn size(bytes: u64) -> String {
    match unit(bytes) {
        (1, _) => exact_size(bytes),
        (scale, name) => format!("{:.*} {name}", if scale >= 1 << 30 { 2 } else { 1 }, bytes as f64 / scale as f64),
    }
}

pub fn exact_size(bytes: u64) -> String {
    format!("{} B", count(bytes))
}

pub fn loss(value: f64) -> String {
    if value == 0.0 || (1e-3..1e6).contains(&value.abs()) { format!("{value:.4}") } else { format!("{value:.3e}") }
}
