//! Counts the gradients that a backward pass gives and, on request, sums them, so that two runs can be compared.

use super::Variable;
use crate::compute::Fold;
use crate::tensor::{Result, Tensor, reduce, session};

/// Σg and Σ|g| of each gradient. They are read together, so that a real GPU is waited for once.
#[derive(Default)]
pub(super) struct Tally(Vec<[Tensor; 2]>);

impl Tally {
    pub fn count(&mut self, grad: Option<&Variable>) -> Result<()> {
        let (Some(grad), session) = (grad, session::current()) else { return Ok(()) };
        session.ledger.borrow_mut().gradients_given += 1;
        if session.ledger.borrow().checksums.is_some() {
            let tensor = grad.tensor();
            let dims: Vec<usize> = (0..tensor.rank()).collect();
            session.unaccounted_while(|| -> Result<()> {
                let sum = reduce::fold(Fold::Sum, &[&tensor], &dims, |x| x[0])?;
                self.0.push([sum, reduce::fold(Fold::Sum, &[&tensor], &dims, |x| x[0].abs())?]);
                Ok(())
            })?;
        }
        Ok(())
    }

    pub fn close(&mut self) -> Result<()> {
        let mut totals = [0.0; 2];
        for sums in self.0.drain(..) {
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += sum.item()?.map_or(f64::NAN, |value| value.float());
            }
        }
        if let Some(checksums) = &mut session::current().ledger.borrow_mut().checksums {
            checksums.push(totals);
        }
        Ok(())
    }
}
