//! What limits the run on show, so that the page can say each limit in one place.

use crate::trace::{Caveat, Shortening, StandIn};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Caveats {
    pub shortenings: Vec<Shortening>,
    pub stand_ins: Vec<StandIn>,
    /// The kernels whose scratch memory can't be derived.
    pub estimated: Vec<String>,
}

impl Caveats {
    /// A later pass may cut the same loop at another point.
    pub fn shorten(&mut self, shortening: Shortening) {
        self.shortenings.retain(|known| known.site != shortening.site);
        self.shortenings.push(shortening);
        self.shortenings.sort_by_key(|known| known.site);
    }

    /// Whether a diagnosis's note would only repeat one of these.
    pub fn repeats(&self, note: &str) -> bool {
        let known = [
            (Caveat::Shortened, self.shortenings.len()),
            (Caveat::StandIns, self.stand_ins.len()),
            (Caveat::Estimate, self.estimated.len()),
        ];
        known.into_iter().any(|(caveat, count)| count > 0 && caveat.is_told_by(note))
    }

    /// The lines of standard error that would.
    pub fn printed(&self) -> Vec<String> {
        self.stand_ins.iter().map(|stand_in| format!("memgrad: {stand_in}")).collect()
    }
}
