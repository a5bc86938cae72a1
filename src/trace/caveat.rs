/// A limit of a verdict that a run's events tell of too. The page shows it from those, and leaves its note out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat {
    Shortened,
    StandIns,
    Estimate,
}

impl Caveat {
    /// Which iterations of a shortened loop run.
    pub const ITERATIONS: &str = "Those are the first, the last, and the ones in which a counter reaches what a test \
                                  compares it with. What lies between them is projected.";

    /// The words before and after the list in its note.
    fn frame(self) -> [&'static str; 3] {
        match self {
            Caveat::Shortened => ["This long script was shortened: ", ". ", Self::ITERATIONS],
            Caveat::StandIns => ["Stand-ins took the place of ", ", ", "so figures may differ from yours."],
            Caveat::Estimate => ["Peaks are an estimate: the scratch memory of ", " ", "can't be derived."],
        }
    }

    /// Its note in a diagnosis, around a `list` of loops, stand-ins or kernels.
    pub fn note(self, list: &str) -> String {
        let [opening, joint, ending] = self.frame();
        format!("{opening}{list}{joint}{ending}")
    }

    pub fn is_told_by(self, note: &str) -> bool {
        let [opening, _, ending] = self.frame();
        note.starts_with(opening) && note.ends_with(ending)
    }
}
