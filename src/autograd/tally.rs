//! Counts the gradients that a backward pass gives and, on request, sums them, so that two runs can be compared.

use super::Variable;
use crate::compute::Fold;
use crate::tensor::{Result, Tensor, reduce, session};

/// Σg and Σ|g| so far, for each device and precision. They stay there, so that a real GPU is waited for once.
#[derive(Default)]
pub(super) struct Tally(Vec<[Tensor; 2]>);

impl Tally {
    pub fn count(&mut self, grad: Option<&Variable>) -> Result<()> {
        let session = session::current();
        // A fused kernel's own backward passes are no part of the script's.
        let Some(grad) = grad.filter(|_| !session.unaccounted.get()) else { return Ok(()) };
        session.ledger.borrow_mut().gradients_given += 1;
        let is_audited = session.ledger.borrow().checksums.is_some();
        if is_audited { session.unaccounted_while(|| self.add(&grad.tensor())) } else { Ok(()) }
    }

    fn add(&mut self, grad: &Tensor) -> Result<()> {
        let dims: Vec<usize> = (0..grad.rank()).collect();
        let signed = reduce::fold(Fold::Sum, &[grad], &dims, |x| x[0])?.squeeze(&dims);
        let sums = [signed, reduce::fold(Fold::Sum, &[grad], &dims, |x| x[0].abs())?.squeeze(&dims)];
        let kind = |sums: &[Tensor; 2]| (sums[0].device(), sums[0].dtype());
        let Some(totals) = self.0.iter().find(|totals| kind(totals) == kind(&sums)) else {
            self.0.push(sums);
            return Ok(());
        };
        totals.iter().zip(&sums).try_for_each(|(total, sum)| total.assign(&[total, sum], |x| x[0] + x[1]))
    }

    pub fn close(&mut self) -> Result<()> {
        if session::current().unaccounted.get() {
            return Ok(());
        }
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
