//! Reruns a script through one step, to see its graph being built and taken apart.

use std::cell::Cell;
use std::rc::Rc;

use super::inspect::{self, MAX_NODES};
use super::judge::count;
use super::run::{Arithmetic, Camera, Detail, MAX_SHOTS, Run};
use crate::tensor::session::Halt;
use crate::trace::{Answer, Moment};

pub fn film(run: &Run, arithmetic: &Arithmetic, step: u32, until: Moment) -> Result<Answer, Halt> {
    let (camera, end) = (Rc::new(Camera::new(step)), Rc::new(Cell::new(None)));
    let found = end.clone();
    let mut run = run.clone();
    run.journals = Some(Rc::default());
    run.look(arithmetic, &[until], Detail::Nodes(camera.clone()), move |heap| found.set(Some(heap)))?;
    let reel = camera.reel();
    let too_long = |most: usize, what: &str| {
        Answer::Unknown(format!("This step has more than {} {what}, which is too many to play.", count(most as u64)))
    };
    Ok(match end.take().filter(|heap| heap.step == step) {
        _ if reel.shots.len() > MAX_SHOTS => too_long(MAX_SHOTS, "events"),
        None => Answer::Unknown("The script does not reach this step.".to_owned()),
        Some(heap) => {
            inspect::film(reel, &heap).map_or_else(|| too_long(MAX_NODES, "nodes"), |film| Answer::Film(film.into()))
        }
    })
}
