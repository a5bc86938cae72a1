//! Fits a series to a holder that starts to gain late, or gains only now and then. Samples at the start, the middle and
//! the end of the loop would miss the first, and misjudge the rate of both.

use super::series::{Focus, MOST_SERIES, Series, totals};
use super::{Evidence, growth};
use crate::trace::{Band, Holder, HolderKind, Moment, Path};

/// Whether memory ends well above all that it was before the path began. If not, the pile is a window, or is emptied
/// now and then.
fn sets_a_record(path: &Path, series: &Series, start: usize) -> bool {
    let end = totals(series.members[series.members.len() - 1]);
    let before = |which: usize| series.members[..start].iter().map(|step| totals(step)[which]).max().unwrap_or(0);
    let costs = [path.cost.device_bytes, path.cost.host_bytes, path.cost.nodes];
    (0..3).any(|which| costs[which] > 0 && end[which] > before(which) + costs[which] / 2)
}

impl Evidence<'_> {
    fn fitted<'s>(&self, series: &Series<'s>, holder: &Holder, path: &Path) -> Option<Series<'s>> {
        let [start, stop] = [path.first_step, path.last_step].map(|step| series.place_of(step));
        let gains = u64::from(path.steps - 1).min((stop - start) as u64);
        // What began in an earlier run of the loop is for the series across epochs.
        if gains < 2 || (!series.across_epochs && path.first_step < series.members[0].index) {
            return None;
        }
        let gap = (stop - start).div_ceil(gains as usize);
        let is_early = start <= gap + 1;
        let goes_on = series.members.len() - 1 - stop < 2 * gap;
        let [first, middle, last] = series.samples().map(|step| self.at(Moment::Step(step)));
        let has_let_go = [first?, middle?].into_iter().any(|seen| {
            let oldest = growth::oldest_twin(path, growth::same_holder(holder, seen));
            oldest.is_some_and(|oldest| oldest < path.first_step)
        });
        if (is_early && gap == 1) || !goes_on || has_let_go || !sets_a_record(path, series, start) {
            return None;
        }
        let identity = self.blame(holder, path, last?, series.loop_line()).identity;
        Some(series.narrowed([start, stop], Focus { identity, gains, is_early }))
    }

    /// One more series for each such holder.
    pub(super) fn focused<'s>(&self, all: &[Series<'s>]) -> Vec<Series<'s>> {
        let mut found = Vec::new();
        for series in all {
            let holders = self.at(Moment::Step(series.end())).into_iter().flat_map(|seen| &seen.holders);
            let mut known = std::collections::HashSet::new();
            for holder in holders.filter(|it| matches!(it.kind, HolderKind::Variable | HolderKind::Joint)) {
                // Layers that are unfrozen one by one get their gradients and their state late.
                let is_pile = |path: &&Path| {
                    path.steps >= 3 && !matches!(path.band, Some(Band::Gradients | Band::OptimizerState))
                };
                let fitted = holder.paths.iter().filter(is_pile).filter_map(|path| self.fitted(series, holder, path));
                found.extend(fitted.filter(|it| known.insert(it.focus.as_ref().map(|focus| focus.identity.clone()))));
            }
        }
        found.truncate(MOST_SERIES);
        found
    }
}
