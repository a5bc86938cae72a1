//! The questions that the views have put to the engine about one script. One is open at a time, and the page asks for
//! what it wants when that is answered, so the steps that a scrub passes over cost nothing.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::trace::{Answer, Film, Fit, Inspection, Query};

const KEPT: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub enum Known {
    Inspection(Rc<Inspection>),
    Fit(Rc<Fit>),
    Film(Rc<Film>),
    Unknown(String),
}

#[derive(Default)]
pub struct Answers {
    known: VecDeque<(Query, Known)>,
    pub open: Option<Query>,
}

impl Answers {
    pub fn get(&self, query: Query) -> Option<&Known> {
        self.known.iter().find(|(asked, _)| *asked == query).map(|(_, known)| known)
    }

    /// The fullest answer about the fit so far, and the question that would add to it.
    pub fn fit(&self) -> (Option<&Known>, Option<Query>) {
        match self.known.iter().find(|(asked, _)| matches!(asked, Query::Fit(_))) {
            Some((Query::Fit(parts), known @ Known::Fit(fit))) if fit.pending.is_some() => {
                (Some(known), Some(Query::Fit(parts + 1)))
            }
            Some((_, known)) => (Some(known), None),
            None => (None, Some(Query::Fit(0))),
        }
    }

    /// Opens the first of `wanted` that has no answer, if it should be sent now.
    pub fn next(&mut self, wanted: &[Query]) -> Option<Query> {
        let query = *wanted.iter().find(|&&query| self.get(query).is_none())?;
        // The planner takes many reruns, so it gives way once nobody waits for it.
        let is_free = self.open.is_none_or(|open| matches!(open, Query::Fit(_)) && !wanted.contains(&open));
        is_free.then(|| *self.open.insert(query))
    }

    pub fn close(&mut self, answer: Answer) -> Option<&Known> {
        let known = match answer {
            Answer::Inspection(inspection) => Known::Inspection(inspection.into()),
            Answer::Fit(fit) => Known::Fit(fit.into()),
            Answer::Film(film) => Known::Film(film.into()),
            Answer::Timeline(_) | Answer::Snapshot(_) | Answer::Chart(_) => return None,
            Answer::Unknown(reason) => match (self.open, self.fit().0) {
                // What has been worked out stays on show.
                (Some(Query::Fit(_)), Some(Known::Fit(fit))) => {
                    let notes = [reason].into_iter().chain(fit.notes.clone()).collect();
                    Known::Fit(Fit { pending: None, notes, ..Fit::clone(fit) }.into())
                }
                _ => Known::Unknown(reason),
            },
        };
        let query = self.open.take()?;
        self.known.retain(|(asked, _)| !matches!((asked, query), (Query::Fit(_), Query::Fit(_))));
        self.known.push_front((query, known));
        self.known.truncate(KEPT);
        self.known.front().map(|(_, known)| known)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::Moment;

    fn step(index: u32) -> Query {
        Query::Inspect { moment: Moment::Step(index), values: false }
    }

    #[test]
    fn a_scrub_asks_only_for_its_first_step_and_its_newest() {
        let mut answers = Answers::default();
        assert_eq!([0, 1, 2].map(|index| answers.next(&[step(index)])), [Some(step(0)), None, None]);
        answers.close(Answer::Unknown(String::new()));
        assert_eq!(answers.next(&[step(0)]), None);
        assert_eq!(answers.next(&[step(2)]), Some(step(2)));
    }

    #[test]
    fn the_search_for_a_batch_size_gives_way_when_its_view_is_left() {
        let mut answers = Answers::default();
        assert_eq!(answers.next(&[Query::Fit(0)]), Some(Query::Fit(0)));
        assert_eq!(answers.next(&[step(1), Query::Fit(0)]), None);
        assert_eq!(answers.next(&[step(1)]), Some(step(1)));
    }

    #[test]
    fn the_planner_is_asked_until_it_is_done_and_a_stop_keeps_what_it_found() {
        let mut answers = Answers::default();
        answers.next(&[Query::Fit(0)]);
        answers.close(Answer::Fit(Fit { room: 7, pending: Some(String::new()), ..Fit::default() }.into()));
        assert_eq!(answers.fit().1, Some(Query::Fit(1)));
        answers.next(&[Query::Fit(1)]);
        answers.close(Answer::Unknown("Stopped.".into()));
        let kept = Known::Fit(Fit { room: 7, notes: vec!["Stopped.".into()], ..Fit::default() }.into());
        assert_eq!(answers.fit(), (Some(&kept), None));
    }
}
