//! Corrects a leak's gain where its samples, or a shortened run, misstate it.

use super::growth::{Leak, each};
use crate::explain::outline::Outline;
use crate::explain::record::Record;
use crate::trace::Shortening;

impl Leak<'_> {
    /// Two gains are too few for a series of their own, but they give the rate.
    pub fn space_out(&mut self) {
        let (series, path) = (self.series, self.path);
        let gap = (series.place_of(path.last_step) - series.place_of(path.first_step)) as u64;
        let is_whole = series.period() == series.gains() && path.first_step >= series.members[0].index;
        if self.true_rhythm.is_none() && series.focus.is_none() && path.steps == 2 && gap > 2 && is_whole {
            self.gain = each(self.size, self.size, |size, _| size * series.period() / (2 * gap));
            self.true_rhythm = Some(gap);
        }
    }

    /// Makes an epoch's gain that of a whole epoch, where a branch of a shortened loop brings it.
    pub fn lengthen_epochs(&mut self, record: &Record) {
        let (series, path) = (self.series, self.path);
        let of = record.shortenings.iter().find_map(|shortening| match *shortening {
            Shortening::Loop { line, of, .. } if line == series.loop_line() && series.across_epochs => of,
            _ => None,
        });
        let period = record.shortenings.iter().find_map(|shortening| match *shortening {
            Shortening::Branch { line, last_line, period, .. } if series.loop_line() < line => {
                Some(period).filter(|_| (line..=last_line).contains(&self.blame.line))
            }
            _ => None,
        });
        let (Some(of), Some(period), Some(first)) = (of, period, record.steps.get(path.first_step as usize)) else {
            return;
        };
        let hits = if first.iteration == 0 { of.div_ceil(period) } else { of / period };
        let seen = u64::from(path.steps).div_ceil(series.members.len() as u64);
        self.gain = each(self.gain, self.gain, |gain, _| gain * hits.max(1) / seen.max(1));
        self.steps = of * series.period();
    }

    /// Undoes the effect of a branch that shortening took more often.
    pub fn slow_down(&mut self, shortenings: &[Shortening], outline: &Outline) {
        for shortening in shortenings {
            if let &Shortening::Branch { line, last_line, period, every } = shortening
                && ((line..=last_line).contains(&self.blame.line)
                    || (self.rhythm() > 1 && outline.calls_into(line..=last_line, self.blame.line)))
                && self.series.loop_line() < line
                && !self.series.across_epochs
            {
                let (units, gains) =
                    if self.rhythm() > 1 { (self.series.period(), self.series.gains()) } else { (every.into(), 1) };
                self.gain = each(self.gain, self.gain, |gain, _| (gain * units).div_ceil(period * gains));
                self.true_rhythm = Some(period);
            }
        }
    }
}
