//! How numpy's `RandomState` turns the Mersenne Twister's words into numbers. It seeds the twister as PyTorch does.

use super::{Generator, Scalar};

#[derive(Clone, Copy, Debug)]
pub enum Legacy {
    Uniform,
    Normal,
    /// The lowest integer, and how far above it the highest is.
    Integer(i64, u64),
    Permutation,
}

fn double(generator: &mut Generator) -> f64 {
    let (high, low) = (generator.word() >> 5, generator.word() >> 6);
    (f64::from(high) * 67_108_864.0 + f64::from(low)) / 9_007_199_254_740_992.0
}

/// Marsaglia's polar method, which gives two numbers at a time.
fn normal(generator: &mut Generator) -> f64 {
    if let Some(spare) = generator.spare_normal.take() {
        return spare;
    }
    loop {
        let (x, y) = (2.0 * double(generator) - 1.0, 2.0 * double(generator) - 1.0);
        let square = x * x + y * y;
        if square < 1.0 && square != 0.0 {
            let scale = libm::sqrt(-2.0 * libm::log(square) / square);
            generator.spare_normal = Some(scale * x);
            return scale * y;
        }
    }
}

/// Uniform from 0 to `most`: masked words, drawn again while they are too large.
fn up_to(generator: &mut Generator, most: u64) -> u64 {
    if most == 0 {
        return 0;
    }
    loop {
        let raw = if most >> 32 == 0 { generator.word().into() } else { generator.long() };
        let value = raw & (u64::MAX >> most.leading_zeros());
        if value <= most {
            return value;
        }
    }
}

impl Legacy {
    pub(super) fn draw(self, generator: &mut Generator, count: usize) -> Box<dyn Iterator<Item = Scalar> + '_> {
        let each = 0..count;
        match self {
            Self::Uniform => Box::new(each.map(|_| double(generator).into())),
            Self::Normal => Box::new(each.map(|_| normal(generator).into())),
            Self::Integer(low, most) => {
                Box::new(each.map(move |_| low.wrapping_add_unsigned(up_to(generator, most)).into()))
            }
            Self::Permutation => {
                let mut order: Vec<i64> = (0..count as i64).collect();
                each.rev().for_each(|i| order.swap(i, up_to(generator, i as u64) as usize));
                Box::new(order.into_iter().map(Scalar::Int))
            }
        }
    }
}
