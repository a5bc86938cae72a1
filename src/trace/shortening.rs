use std::fmt;

use serde::{Deserialize, Serialize};

/// One way in which a pass over a long script departs from it. Lines are the script's: for a loop in an added file, that
/// of the call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shortening {
    /// A loop ends after `ran` iterations, `of` so many if that is known.
    Loop { line: u32, ran: u64, of: Option<u64> },
    /// A test such as `step % 500 == 0` comes true `every` few iterations, and not once in its `period`.
    Branch { line: u32, last_line: u32, period: u64, every: u32 },
}

impl Shortening {
    pub fn line(&self) -> u32 {
        let (Self::Loop { line, .. } | Self::Branch { line, .. }) = self;
        *line
    }
}

impl fmt::Display for Shortening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loop { line, ran, of: Some(of) } => {
                write!(f, "the loop on line {line} ran {ran} of its {of} iterations")
            }
            Self::Loop { line, ran, of: None } => write!(f, "the loop on line {line} was ended after {ran} iterations"),
            Self::Branch { line, period, every, .. } => {
                write!(f, "the test on line {line} came true once in {every} iterations instead of {period}")
            }
        }
    }
}
