/// A size in the words of PyTorch's out-of-memory error. Its bounds are inclusive, so 1 GiB is `1024.00 MiB`.
pub fn format_size(bytes: u64) -> String {
    let scaled = |shift: u32| bytes as f64 / f64::from(1u32 << shift);
    match bytes {
        0..=0x400 => format!("{bytes} bytes"),
        0x401..=0x10_0000 => format!("{:.2} KiB", scaled(10)),
        0x10_0001..=0x4000_0000 => format!("{:.2} MiB", scaled(20)),
        _ => format!("{:.2} GiB", scaled(30)),
    }
}
