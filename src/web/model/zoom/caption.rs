//! What the chart says of an instant, and of an allocation.

use crate::trace::{Allocation, Band, Cause, Instant, Occasion, Occurrence, Phase, RunKind, STEP, Timeline};
use crate::web::model::format::{count, size};

pub fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Setup => "setup",
        Phase::Forward => "forward",
        Phase::Backward => "backward",
        Phase::Update => "update",
        Phase::Other => "",
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Caption {
    /// The allocation's band at the instant, or just before it was freed.
    pub band: Option<Band>,
    pub heading: String,
    pub tensor: String,
    pub lines: Vec<String>,
}

pub struct Captioner<'a> {
    pub timeline: &'a Timeline,
    /// What the chart's columns are, and how many it has.
    pub axis: &'a str,
    pub span: u32,
    /// `None` for a modelled run.
    pub kind: Option<RunKind>,
}

impl Captioner<'_> {
    /// As in "step 3, backward".
    pub fn moment(&self, Occasion { at, phase, .. }: Occasion) -> String {
        let step = format!("{} {}", self.axis, count(at / STEP));
        if phase == Phase::Other { step } else { format!("{step}, {}", phase_name(phase)) }
    }

    /// As in " on line 20, by ReluBackward0 of line 19 (step 3, backward)."
    fn circumstances(&self, when: Occasion) -> String {
        let Cause { site, detail } = &self.timeline.causes[when.cause as usize];
        let line = site.known().map(|site| format!(" on {site}")).unwrap_or_default();
        let by = match self.kind {
            None if !detail.is_empty() => format!(", by {detail}"),
            Some(RunKind::Snapshot) if !detail.is_empty() && detail != phase_name(when.phase) => format!(", {detail}"),
            _ => String::new(),
        };
        match when.at / STEP < u64::from(self.span) {
            true if line.is_empty() && by.is_empty() => format!(" in {}.", self.moment(when)),
            true => format!("{line}{by} ({}).", self.moment(when)),
            false => format!("{line}{by}, after the last step."),
        }
    }

    pub fn allocation(&self, allocation: &Allocation, instant: &Instant) -> Caption {
        let Allocation { bytes, tensor, saved_by, made, freed, bands } = allocation;
        let sign = match instant.when.at {
            at if made.is_some_and(|made| made.at == at) => "+",
            at if freed.is_some_and(|freed| freed.at == at) => "−",
            _ => "",
        };
        let mut lines =
            vec![made.map_or("Made before the history began.".into(), |it| format!("Made{}", self.circumstances(it)))];
        lines.extend((!saved_by.is_empty()).then(|| format!("Saved for backward as {saved_by}.")));
        lines.push(match freed {
            Some(freed) => format!("Freed{}", self.circumstances(*freed)),
            None if self.timeline.is_cut => format!("Still allocated after {} steps.", count(self.timeline.end / STEP)),
            None => "Still allocated when the chart ends.".into(),
        });
        lines.extend(self.kind.map(|_| "A snapshot has no shapes, and does not say what saved a block.".into()));
        let band = bands.iter().rfind(|it| it.0 <= instant.when.at).map(|it| it.1);
        Caption { band, heading: format!("{sign}{}", size(*bytes)), tensor: tensor.clone(), lines }
    }

    /// For an instant that makes and frees nothing.
    pub fn instant(&self, &Instant { when, what, bands, .. }: &Instant) -> Caption {
        let (total, place) = (size(bands.total()), self.circumstances(when));
        let (heading, lines) = match what {
            Occurrence::Refused(bytes) => (format!("No room for {}", size(bytes)), vec![format!("Asked for{place}")]),
            Occurrence::Read => {
                let lack = "A recording has totals at a few points, and no single allocations. Memory may have been \
                            higher between them, and what comes and goes in a step counts as other tensors.";
                let name = &self.timeline.causes[when.cause as usize].detail;
                (format!("{name}: {total}"), vec![format!("Read{place}"), lack.into()])
            }
            _ if when.phase == Phase::Update => (total, vec![format!("The update allocates nothing here{place}")]),
            _ => (total, vec![format!("Allocated{place}")]),
        };
        Caption { heading, lines, ..Caption::default() }
    }
}
