//! How a script trains: its model, its optimizers and its backward. `lib/_sandbox/survey.py` takes the notes.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::trace::Site;

/// Where each running frame of the user's code is, innermost first.
pub type Stack = Vec<Site>;

/// A module that the script called from outside any other, as its first call found it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Model {
    pub call: Stack,
    /// The making and the class of the model inside any wrappers.
    pub made: Stack,
    pub name: String,
    pub has_grad: bool,
    /// Counts of elements.
    pub weights: u64,
    pub trained: u64,
    /// That of the largest parameter, and of autocast, as in `torch.float32`.
    pub dtype: String,
    pub autocast: Option<String>,
    /// The shape of its first input.
    pub input: Vec<u64>,
    pub takes_floats: bool,
    /// The classes of its modules with their bases, and the names under which they are kept.
    pub classes: BTreeSet<String>,
    pub layers: BTreeSet<String>,
    /// The classes of the blocks that it repeats.
    pub blocks: Vec<String>,
    pub has_batch_statistics: bool,
    /// The attention implementation, if it is a model of transformers.
    pub attention: Option<String>,
    /// It caps or returns its attention scores, which a fused kernel can't.
    pub needs_scores: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Optimizer {
    /// Of `step()`.
    pub call: Stack,
    pub made: Stack,
    pub name: String,
    pub package: String,
    /// Those that are true, or not 0, in any group.
    pub options: BTreeSet<String>,
    /// The first group's learning rate, before any schedule.
    pub rate: f64,
    /// How many of its parameters had a gradient.
    pub reached: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Variable {
    Scalar,
    /// A tensor of this length, or a dict of them.
    Rows(u64),
    Columns(u64),
}

#[derive(Clone, Debug, Deserialize)]
pub struct BackwardCall {
    pub call: Stack,
    /// Those of its caller, and the nodes whose results the loss adds up. Both are empty unless they were asked for.
    pub variables: BTreeMap<String, Variable>,
    pub roots: Vec<String>,
    /// An op has combined different rows of the batch, on the way to the loss. This too has to be asked for.
    pub mixes_rows: bool,
}

/// A sum or a mean that the first backward passed through.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Term {
    pub is_mean: bool,
    /// How many numbers it was given.
    pub elements: u64,
    /// Its gradient, if that depends on no value that the pass lacks.
    pub factor: Option<f64>,
}

#[derive(Debug, Deserialize)]
pub enum Note {
    Model(Box<Model>),
    Optimizer(Optimizer),
    Backward(BackwardCall),
    Loss {
        classes: u64,
        is_summed: bool,
        is_uneven: bool,
    },
    Term(Term),
    /// `nn.MultiheadAttention` was asked for its weights.
    Scores {
        call: Stack,
    },
    Checkpoint {},
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The largest that was called with gradients, or else the largest.
    pub model: Option<Model>,
    /// Each at its first step, with the number of its steps.
    pub optimizers: Vec<(Optimizer, u32)>,
    /// The first, and how many came before the first update.
    pub backward: Option<BackwardCall>,
    pub accumulated: u64,
    /// The numbers of classes that losses chose among.
    pub classes: BTreeSet<u64>,
    pub sums_a_loss: bool,
    /// A loss is a mean over labels, of which rows may have different numbers or weights.
    pub has_uneven_rows: bool,
    pub terms: Vec<Term>,
    pub scores: BTreeSet<Site>,
    pub checkpoints: bool,
    /// The most bytes that were allocated, by the last update.
    pub peak: u64,
}

impl Survey {
    pub fn add(&mut self, note: Note) {
        match note {
            Note::Model(model) => {
                if self
                    .model
                    .as_ref()
                    .is_none_or(|known| (model.has_grad, model.weights) > (known.has_grad, known.weights))
                {
                    self.model = Some(*model);
                }
            }
            Note::Optimizer(optimizer) => match self.optimizers.iter_mut().find(|it| it.0.made == optimizer.made) {
                Some((_, steps)) => *steps += 1,
                None => self.optimizers.push((optimizer, 1)),
            },
            Note::Backward(backward) => {
                self.accumulated += u64::from(self.optimizers.is_empty());
                self.backward.get_or_insert(backward);
            }
            Note::Loss { classes, is_summed, is_uneven } => {
                self.has_uneven_rows |= is_uneven;
                self.classes.insert(classes);
                self.sums_a_loss |= is_summed && self.backward.is_none();
            }
            Note::Term(term) => self.terms.push(term),
            Note::Scores { call } => self.scores.extend(call.first()),
            Note::Checkpoint {} => self.checkpoints = true,
        }
    }

    /// The most steps that one optimizer has taken.
    pub fn updates(&self) -> u32 {
        self.optimizers.iter().map(|(_, steps)| *steps).max().unwrap_or(0)
    }

    /// A dimension of the model's first input.
    pub fn input(&self, dimension: usize) -> Option<u64> {
        self.model.as_ref()?.input.get(dimension).copied()
    }
}
