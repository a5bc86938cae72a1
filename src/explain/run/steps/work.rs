use crate::compute::Sample;
use crate::python::collector::Effort;
use crate::tensor::session::Activity;
use crate::trace::StepKind;

/// Enough operands to recognise a model by.
const OPERANDS_KEPT: usize = 64;

/// What an iteration has done outside the steps nested in it.
#[derive(Default)]
pub struct Work {
    backward: bool,
    losses: bool,
    made_tensors: bool,
    made_parameters: bool,
    /// The storages that its first matmuls and convolutions read.
    pub operands: Vec<u64>,
    /// The latest loss, and whether backward started from it.
    loss: Option<(Sample, bool)>,
}

impl Work {
    pub fn new(activity: Activity, made_nodes: bool) -> Self {
        Self {
            backward: activity.backward_passes > 0,
            losses: activity.loss_calls > 0,
            made_tensors: activity.device_allocations > 0 || made_nodes,
            made_parameters: activity.parameters_made > 0,
            operands: activity.operands,
            loss: activity.loss,
        }
    }

    pub fn add(&mut self, later: Work) {
        self.backward |= later.backward;
        self.losses |= later.losses;
        self.made_tensors |= later.made_tensors;
        self.made_parameters |= later.made_parameters;
        self.operands.extend(later.operands.into_iter().take(OPERANDS_KEPT.saturating_sub(self.operands.len())));
        self.loss =
            [self.loss.take(), later.loss].into_iter().flatten().max_by_key(|&(_, from_backward)| from_backward);
    }

    /// The kind of step that this much work could be.
    pub fn kind(&self) -> Option<StepKind> {
        if self.backward {
            Some(StepKind::Training)
        } else if self.losses || !self.operands.is_empty() {
            Some(StepKind::Forward)
        } else {
            (self.made_tensors && !self.made_parameters).then_some(StepKind::Plain)
        }
    }

    pub fn effort(&self) -> Effort {
        match self.kind() {
            Some(StepKind::Training | StepKind::Forward) => Effort::RanModel,
            Some(StepKind::Plain) => Effort::MadeTensors,
            None => Effort::Slight,
        }
    }

    pub fn loss(self) -> Option<Sample> {
        self.loss.map(|(value, _)| value)
    }
}
