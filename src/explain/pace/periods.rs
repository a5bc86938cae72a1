//! Follows a test such as `step % 500 == 0`.

#[derive(Default)]
pub struct Periodic {
    pub last_line: Option<u32>,
    pub period: u64,
    /// The last remainder, and the iteration in which it was seen.
    last: Option<(u64, u64)>,
    /// How many iterations in a row it has been false in.
    waited: u32,
}

impl Periodic {
    /// Notes a remainder, and gives how long the test has been waiting, or 0 unless it counts iterations.
    pub fn wait(&mut self, remainder: u64, wanted: u64, iteration: u64) -> u32 {
        let last = self.last.replace((remainder, iteration));
        let counts = last.is_some_and(|(before, then)| {
            then != iteration && (before + 1).checked_rem(self.period) == Some(remainder)
        });
        self.waited =
            if remainder == wanted || wanted >= self.period { 0 } else { 1 + if counts { self.waited } else { 0 } };
        if counts { self.waited } else { 0 }
    }

    pub fn came_true(&mut self) {
        self.waited = 0;
    }
}
