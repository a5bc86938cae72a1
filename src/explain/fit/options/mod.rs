//! The ways to need less memory. Each file reads the facts of the run, and offers edits.

mod accumulation;
mod autocast;
mod bfloat16;
mod checkpointing;
mod eight_bit;
mod fused_attention;
mod fused_optimizer;
mod lora;
pub mod sequence;
mod sharding;

use std::rc::Rc;

use super::draft::Draft;
use super::reading::Reading;
use crate::explain::facts::Survey;
use crate::trace::Price;

/// A plan has at most one offer of a family: the dearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Attention,
    Optimizer,
    Batch,
    Checkpointing,
    Precision,
    Sequence,
    Adapters,
    Sharding,
}

#[derive(Clone)]
pub struct Offer {
    pub family: Family,
    /// As in "gradient checkpointing".
    pub title: String,
    pub price: Price,
    pub caveat: String,
    pub draft: Draft,
    /// Whether the survey of a rerun shows that the edit has done what it says.
    pub shows: Rc<dyn Fn(&Survey) -> bool>,
    /// The same, for what only a rerun with no other edit can show.
    pub shows_alone: Rc<dyn Fn(&Survey) -> bool>,
    /// A plan that has an offer of this family leaves this one out.
    pub yields_to: Option<Family>,
    /// At least this share is left of the weights, the gradients and the optimizer's state.
    pub leaves: [f64; 3],
    pub gpus: Option<u8>,
}

impl Offer {
    fn new(family: Family, title: impl Into<String>, price: Price, caveat: impl Into<String>, draft: Draft) -> Self {
        let (title, caveat, shows) = (title.into(), caveat.into(), Rc::new(|_: &Survey| true));
        let (shows_alone, yields_to) = (shows.clone(), None);
        Self { family, title, price, caveat, draft, shows, shows_alone, yields_to, leaves: [1.0; 3], gpus: None }
    }

    fn shown_by(self, shows: impl Fn(&Survey) -> bool + 'static) -> Self {
        Self { shows: Rc::new(shows), ..self }
    }

    fn leaving(self, leaves: [f64; 3]) -> Self {
        Self { leaves, ..self }
    }
}

/// Ever stronger doses of one edit. The table shows the first.
pub type Ladder = Vec<Offer>;

pub enum Found {
    /// The script has it already, under this name.
    On(&'static str),
    /// Places where the edit may go. The first that a rerun confirms is taken.
    Ways(Vec<Ladder>),
}

impl From<Offer> for Found {
    fn from(offer: Offer) -> Self {
        Found::Ways(vec![vec![offer]])
    }
}

/// From the cheapest.
pub const ALL: [fn(&Reading) -> Option<Found>; 10] = [
    fused_attention::find,
    fused_optimizer::find,
    accumulation::find,
    checkpointing::find,
    autocast::find,
    eight_bit::find,
    bfloat16::find,
    sequence::find,
    lora::find,
    sharding::find,
];

/// A loop that runs a line on each of a model's repeated blocks. `line` is given the loop's variable.
fn for_each_block(reading: &Reading, line: impl Fn(&str) -> String) -> Option<String> {
    let (outline, _, model) = reading.naming()?;
    let (block, unit) = (super::reading::fresh(outline, "block"), super::reading::unit(outline));
    let test = match &reading.model()?.blocks[..] {
        [] => return None,
        [class] => format!("== \"{class}\""),
        classes => format!("in (\"{}\")", classes.join("\", \"")),
    };
    Some(format!(
        "for {block} in {model}.modules():\n{unit}if type({block}).__name__ {test}:\n{unit}{unit}{}",
        line(&block)
    ))
}
