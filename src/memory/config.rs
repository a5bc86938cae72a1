//! The allocator's settings, as `PYTORCH_CUDA_ALLOC_CONF` gives them.

use super::MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// Blocks of this size or more are never split. `u64::MAX` when unset.
    pub max_split_size: u64,
    /// How much larger than the request such a block may be.
    pub max_non_split_rounding: u64,
    pub expandable_segments: bool,
}

impl Default for Config {
    fn default() -> Config {
        Config { max_split_size: u64::MAX, max_non_split_rounding: 20 * MIB, expandable_segments: false }
    }
}

impl Config {
    pub fn parse(text: &str) -> Result<Config, String> {
        let mut config = Config::default();
        for option in text.split(',').map(str::trim).filter(|option| !option.is_empty()) {
            let (key, value) = option.split_once(':').map_or((option, ""), |(key, value)| (key.trim(), value.trim()));
            let mebibytes = || match value.parse::<u32>() {
                Ok(size @ 20..) => Ok(u64::from(size) * MIB),
                _ => Err(format!("CachingAllocator option {key} too small, must be >= 20")),
            };
            match (key, value) {
                ("max_split_size_mb", _) => config.max_split_size = mebibytes()?,
                ("max_non_split_rounding_mb", _) => config.max_non_split_rounding = mebibytes()?,
                ("expandable_segments", "True" | "False") => config.expandable_segments = value == "True",
                ("backend", "native") => {}
                _ => return Err(format!("memgrad does not model the allocator setting '{option}'")),
            }
        }
        Ok(config)
    }
}
