//! Finds the cheapest offers that fit together: those whose dearest is cheapest, then whose next is, and so on.
//!
//! It adds offers from the cheapest until the script fits. The last one added is needed, and the search starts again with
//! it. A run that does not fit ends early, so working upwards is quick.

use std::collections::HashMap;

use super::options::{Ladder, Offer};

/// The most reruns for one plan.
const MOST_RERUNS: usize = 40;

/// What to do next.
pub enum Next {
    /// Rerun with these offers, by their places.
    Try(Vec<usize>),
    /// They fit, and nothing cheaper was found.
    Plan(Vec<usize>),
    NoPlan,
}

#[derive(Default)]
pub struct Search {
    /// From the cheapest.
    pub offers: Vec<Offer>,
    /// Whether each set that has been tried fits.
    pub known: HashMap<Vec<usize>, bool>,
    /// The weights, the gradients and the optimizer's state, which are all alive at an update; and the room for them.
    pub standing: [u64; 3],
    pub room: u64,
}

impl Search {
    /// Takes an option's rungs, of which the first has been tried alone. Nothing else has been tried yet.
    pub fn add(&mut self, ladder: Ladder, fits: bool) {
        let place = self.offers.partition_point(|offer| offer.price <= ladder[0].price);
        let moved =
            |set: Vec<usize>| set.into_iter().map(|it| if it < place { it } else { it + ladder.len() }).collect();
        self.known = self.known.drain().map(|(set, fits)| (moved(set), fits)).chain([(vec![place], fits)]).collect();
        self.offers.splice(place..place, ladder);
    }

    /// The needed offers with the first few, and only the dearest of each family.
    fn set(&self, first: usize, needed: &[usize]) -> Vec<usize> {
        let mut all = Vec::from_iter((0..first).chain(needed.iter().rev().copied()));
        let families = Vec::from_iter(all.iter().map(|&place| self.offers[place].family));
        all.retain(|&place| self.offers[place].yields_to.is_none_or(|other| !families.contains(&other)));
        let is_outdone = |&place: &usize| {
            all.iter().any(|&other| other > place && self.offers[other].family == self.offers[place].family)
        };
        all.iter().copied().filter(|place| !is_outdone(place)).collect()
    }

    fn is_hopeless(&self, set: &[usize]) -> bool {
        let left = |part: usize| set.iter().map(|&place| self.offers[place].leaves[part]).product::<f64>();
        set.is_empty() || (0..3).map(|part| self.standing[part] as f64 * left(part)).sum::<f64>() > self.room as f64
    }

    pub fn next(&self) -> Next {
        let (mut needed, mut best, mut below) = (Vec::new(), None, self.offers.len());
        loop {
            let mut enough = None;
            for first in 0..=below {
                let set = self.set(first, &needed);
                match self.known.get(&set) {
                    Some(true) => {
                        (enough, best) = (Some(first), Some(set));
                        break;
                    }
                    None if !self.is_hopeless(&set) && self.known.len() < MOST_RERUNS => return Next::Try(set),
                    _ => {}
                }
            }
            let Some(first @ 1..) = enough else { return best.map_or(Next::NoPlan, Next::Plan) };
            below = first - 1;
            needed.push(below);
        }
    }
}
