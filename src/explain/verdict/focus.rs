//! Fits a series to a holder that starts to gain late, or gains only now and then. Samples at the start, the middle and
//! the end of the loop would miss the first, and misjudge the rate of both.

use super::series::{Focus, MOST_SERIES, Series, totals};
use super::{Evidence, blame, growth};
use crate::trace::{Cost, Holder, HolderKind, Inspection, Moment, Path};

/// Whether memory ends well above all that it was before the path began. If not, the pile is a window, or is emptied
/// now and then.
fn sets_a_record(path: &Path, series: &Series) -> bool {
    let start = series.place_of(path.first_step);
    let end = totals(series.members[series.members.len() - 1]);
    let before = |which: usize| series.members[..start].iter().map(|step| totals(step)[which]).max().unwrap_or(0);
    let costs = [path.cost.device_bytes, path.cost.host_bytes, path.cost.nodes];
    (0..3).any(|which| costs[which] > 0 && end[which] > before(which) + costs[which] / 2)
}

/// For a path that began in an earlier run of the loop and gains seldom: where the totals first jump in this run, and how
/// often they do after that.
fn in_this_run(path: &Path, series: &Series, stop: usize) -> Option<(usize, u64)> {
    let which = usize::from(path.cost.device_bytes == 0);
    let each = [path.cost.device_bytes, path.cost.host_bytes][which] / u64::from(path.steps);
    let is_seldom = path.last_step - path.first_step > 4 * path.steps && each > 0;
    let figure = |place: usize| totals(series.members[place])[which];
    let jumps: Vec<usize> = (1..=stop).filter(|&place| figure(place) > figure(place - 1) + each / 2).collect();
    let is_even = jumps.windows(3).all(|three| three[0] + three[2] == 2 * three[1]) && jumps.last() == Some(&stop);
    Some((*jumps.first()?, jumps.len() as u64 - 1)).filter(|_| is_seldom && is_even)
}

/// `None` if the gains have stopped, or if the series shows them well as it is.
fn narrowed<'s>(
    series: &Series<'s>,
    [start, stop]: [usize; 2],
    gains: u64,
    identity: impl FnOnce() -> String,
) -> Option<Series<'s>> {
    let gap = (stop - start).div_ceil(gains as usize);
    let is_early = start <= gap + 1;
    let goes_on = series.members.len() - 1 - stop < 2 * gap;
    (goes_on && (gap > 1 || !is_early))
        .then(|| series.narrowed([start, stop], Focus { identity: identity(), gains, is_early }))
}

impl Evidence<'_> {
    fn fitted<'s>(&self, series: &Series<'s>, holder: &Holder, path: &Path) -> Option<Series<'s>> {
        let [start, stop] = [path.first_step, path.last_step].map(|step| series.place_of(step));
        let (start, gains) = match !series.across_epochs && path.first_step < series.members[0].index {
            true => in_this_run(path, series, stop)?,
            false => (start, u64::from(path.steps - 1).min((stop - start) as u64)),
        };
        if gains < 2 {
            return None;
        }
        let [first, middle, last] = self.sampled(series)?;
        let has_let_go = [first, middle].into_iter().any(|seen| {
            let oldest = growth::oldest_twin(path, growth::same_holder(holder, seen));
            oldest.is_some_and(|oldest| oldest < path.first_step)
        });
        if has_let_go || !sets_a_record(path, series) {
            return None;
        }
        narrowed(series, [start, stop], gains, || self.blame(holder, path, last, series.loop_line()).identity)
    }

    /// One tensor that gets longer does not tell when it gained, but the totals do.
    fn lengthened<'s>(&self, series: &Series<'s>, holder: &Holder) -> Option<Series<'s>> {
        let [first, middle, last] = self.sampled(series)?;
        let start = growth::same_holder(holder, first).map_or(Cost::default(), |earlier| earlier.cost);
        let (gain, path) = (growth::each(holder.cost, start, u64::saturating_sub), holder.paths.first()?);
        let which = usize::from(gain.device_bytes == 0);
        let gained = [gain.device_bytes, gain.host_bytes][which];
        if gained == 0 || path.steps > 1 {
            return None;
        }
        let blame = self.blame(holder, path, last, series.loop_line());
        if !self.lengthens(path, &blame, gain) {
            return None;
        }
        let figures: Vec<u64> = series.members.iter().map(|step| totals(step)[which]).collect();
        let floor = figures[figures.len() - 1].checked_sub(gained)?;
        let before = figures.iter().rposition(|&figure| figure <= floor)?;
        let rises: Vec<usize> = (before + 1..figures.len()).filter(|&at| figures[at] > figures[at - 1]).collect();
        let &[start, _, .., stop] = &rises[..] else { return None };
        // The allocator's rounding hides small gains, but not that the tensor is new.
        let is_new = |seen: &Inspection| {
            growth::same_holder(holder, seen)
                .and_then(|it| it.paths.first())
                .is_some_and(|it| seen.moment == Moment::Step(it.last_step))
        };
        let is_steady = is_new(last) && (is_new(middle) || series.samples()[1] < series.members[start].index);
        if is_steady && is_new(first) {
            return None;
        }
        let stop = if is_steady { figures.len() - 1 } else { stop };
        let gains = if is_steady { stop - start } else { rises.len() - 1 };
        let is_record = figures[..start].iter().all(|&figure| figure < floor + gained / 2);
        narrowed(series, [start, stop], gains as u64, || blame.identity).filter(|_| is_record)
    }

    /// One more series for each such holder.
    pub(super) fn focused<'s>(&self, all: &[Series<'s>]) -> Vec<Series<'s>> {
        let mut found = Vec::new();
        for series in all {
            let holders = self.at(Moment::Step(series.end())).into_iter().flat_map(|seen| &seen.holders);
            let mut known = std::collections::HashSet::new();
            for holder in holders.filter(|it| matches!(it.kind, HolderKind::Variable | HolderKind::Joint)) {
                let piles = holder.paths.iter().filter(|path| path.steps >= 3 && !blame::follows_parameters(path));
                let fitted =
                    piles.filter_map(|path| self.fitted(series, holder, path)).chain(self.lengthened(series, holder));
                found.extend(fitted.filter(|it| known.insert(it.focus.as_ref().map(|focus| focus.identity.clone()))));
            }
        }
        found.truncate(MOST_SERIES);
        found
    }
}
