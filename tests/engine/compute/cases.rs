//! Seeded random kernels. Their numbers are small multiples of a quarter, so that most results are exact
//! in any order of evaluation.

use memgrad::compute::{Binary, Elem, Fold};

use super::reference::Number::{self, Float, Int};
use super::reference::{BINARY, Case, EXACT_BINARY, EXACT_UNARY, Layout, Task, Tree, UNARY};

/// A linear congruential generator, with Knuth's constants.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((self.0 >> 32) * limit) >> 32
    }

    fn one_in(&mut self, chances: u64) -> bool {
        self.below(chances) == 0
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }

    fn shape(&mut self, most_elements: u64) -> Vec<u64> {
        loop {
            let sizes = [1, 1, 2, 2, 3, 3, 4, 5, 7, 9, 17, 33, 130, 700, 5000];
            let shape = Vec::from_iter((0..self.below(5)).map(|_| if self.one_in(60) { 0 } else { self.pick(&sizes) }));
            if shape.iter().map(|&size| size.max(1)).product::<u64>() <= most_elements {
                return shape;
            }
        }
    }

    fn number(&mut self, elem: Elem, special: bool) -> Number {
        match elem {
            Elem::I64 => Int(self.below(15) as i64 - 7),
            Elem::U8 => Int(self.below(4) as i64),
            _ if special && self.one_in(40) => Float(self.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY])),
            _ => Float(self.below(25) as f64 / 4.0 - 3.0),
        }
    }

    fn tree(&mut self, depth: u32, inputs: usize, rank: usize) -> Tree {
        let input = self.below(inputs as u64) as usize;
        let below = |dice: &mut Dice| dice.tree(depth - 1, inputs, rank);
        match self.below(if depth == 0 { 6 } else { 24 }) {
            0 if rank > 0 => Tree::Coordinate(self.below(rank as u64) as usize),
            1 => {
                let elem = self.pick(&[Elem::I64, Elem::F32]);
                Tree::Constant(self.number(elem, true))
            }
            0..6 => Tree::Input(input),
            6..8 => Tree::InputAt(input, Box::new(below(self))),
            8..12 => Tree::Unary(self.pick(&UNARY[..EXACT_UNARY]).0, Box::new(below(self))),
            12..14 => Tree::Select(Box::new([below(self), below(self), below(self)])),
            _ => Tree::Binary(self.pick(&BINARY[..EXACT_BINARY]).0, Box::new([below(self), below(self)])),
        }
    }
}

struct Builder {
    dice: Dice,
    elems: &'static [Elem],
    /// The element type and length of each buffer.
    buffers: Vec<(Elem, u64)>,
}

impl Builder {
    /// Permuted, sliced and stepped. An input may also be broadcast, and may share an earlier view's buffer.
    fn layout(&mut self, shape: &[u64], is_input: bool) -> Layout {
        let dice = &mut self.dice;
        let mut order = Vec::from_iter((0..shape.len()).rev());
        let plain = dice.one_in(2);
        if !plain {
            order.sort_by_cached_key(|_| dice.below(100));
        }
        let (mut strides, mut reach) = (vec![0; shape.len()], 1);
        for dim in order {
            if plain || !(is_input && dice.one_in(4)) {
                strides[dim] = reach * if !plain && dice.one_in(4) { 2 } else { 1 };
                reach = strides[dim] * shape[dim].max(1);
            }
        }
        let offset = if plain { 0 } else { dice.pick(&[0, 1, 5, reach]) };
        if !(is_input && dice.one_in(4)) {
            self.buffers.push((dice.pick(self.elems), 0));
        }
        let buffer = if self.buffers.last().is_some_and(|last| last.1 == 0) { self.buffers.len() - 1 } else { 0 };
        self.buffers[buffer].1 = self.buffers[buffer].1.max(offset + reach);
        Layout { buffer, offset, strides }
    }
}

/// Cycles through the kinds of work. `elems` are the element types to draw from.
pub fn random(seed: u64, elems: &'static [Elem]) -> Case {
    let mut dice = Dice(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let (mut shape, mut elems) = (dice.shape(20_000), elems);
    let (rank, mut count) = (shape.len(), 1 + dice.below(3) as usize);
    let leading = dice.below(rank as u64 + 1) as usize;
    let folds = [Fold::Sum, Fold::Product, Fold::Max, Fold::Min, Fold::ArgMax, Fold::ArgMin];
    let task = match seed % 10 {
        0..3 => Task::Map((0..dice.pick(&[1, 1, 2, 3])).map(|_| dice.tree(2, count, rank)).collect()),
        3..6 => {
            let fold = if shape[leading..].contains(&0) { dice.pick(&folds[..2]) } else { dice.pick(&folds) };
            let mut tree = dice.tree(1, count, rank);
            if fold == Fold::Product {
                // Factors of 1 and -1, so that no order of multiplying overflows.
                tree = Tree::Select(Box::new([
                    tree,
                    Tree::Constant(Int(-1)),
                    Tree::Constant(dice.pick(&[Int(1), Float(1.0)])),
                ]));
            }
            Task::Reduce(tree, leading, fold)
        }
        6 => {
            // Distances run from -1 to 3.
            let turn = Tree::Binary(Binary::Or, Box::new([dice.tree(1, count, rank), Tree::Constant(Int(0))]));
            let turn = Tree::Binary(Binary::Remainder, Box::new([turn, Tree::Constant(Int(5))]));
            let distance = Tree::Binary(Binary::Sub, Box::new([turn, Tree::Constant(Int(1))]));
            Task::Scatter([distance, dice.tree(1, count, rank)], leading, dice.one_in(2))
        }
        7 | 8 => {
            let sizes = [0, 1, 1, 2, 3, 4, 5, 8, 9, 17, 20, 33, 65, 70, 600];
            while shape.len() != 4 || shape.iter().map(|&size| size.max(1)).product::<u64>() > 100_000 {
                shape = vec![dice.pick(&[1, 1, 2, 3]), dice.pick(&sizes), dice.pick(&sizes), dice.pick(&sizes)];
            }
            elems = if elems.contains(&Elem::F64) && dice.one_in(2) { &[Elem::F32, Elem::F64] } else { &[Elem::F32] };
            count = 2;
            Task::MatMul(dice.one_in(2))
        }
        _ => {
            count = 1;
            match dice.pick(&[Some(Fold::Sum), Some(Fold::Product), Some(Fold::Max), None, None]) {
                Some(Fold::Product) if shape.last().is_some_and(|&length| length > 5) => Task::Scan(Fold::Min),
                Some(fold) => Task::Scan(fold),
                None => Task::ArgSort(dice.one_in(2)),
            }
        }
    };

    let mut builder = Builder { dice, elems, buffers: Vec::new() };
    let outputs = match &task {
        Task::Map(trees) => trees.iter().map(|_| builder.layout(&shape, false)).collect(),
        Task::Reduce(..) => vec![builder.layout(&shape[..leading], false)],
        Task::Scatter(..) => {
            // Each lane has four places of its own.
            let mut output = builder.layout(&shape[..leading], false);
            output.strides = output.strides.iter().map(|stride| stride * 4).chain(vec![0; rank - leading]).collect();
            builder.buffers[0].1 *= 4;
            vec![output]
        }
        Task::MatMul(accumulate) => {
            let mut output = builder.layout(&shape[..3], false);
            if *accumulate && builder.dice.one_in(3) {
                output.strides[0] = 0;
            }
            vec![output]
        }
        _ => vec![builder.layout(&shape, false)],
    };
    let inputs = Vec::from_iter((0..count).map(|input| match task {
        Task::MatMul(_) => builder.layout(&[[0, 1, 3], [0, 3, 2]][input].map(|dim| shape[dim]), true),
        Task::Map(_) | Task::Scan(_) if builder.dice.one_in(4) => outputs[0].clone(),
        _ => builder.layout(&shape, true),
    }));
    let Builder { mut dice, buffers, .. } = builder;
    let buffers = buffers.into_iter().map(|(elem, len)| {
        let (blank, special) = (dice.one_in(8), dice.one_in(3));
        (elem, (0..len).map(|_| if blank { Int(0).cast(elem) } else { dice.number(elem, special) }).collect())
    });
    Case { buffers: buffers.collect(), shape, inputs, outputs, task }
}

/// One map over whole buffers.
pub fn elementwise(tree: Tree, elem: Elem, columns: Vec<Vec<Number>>) -> Case {
    let (len, count) = (columns[0].len(), columns.len());
    let whole = |buffer| Layout { buffer, offset: 0, strides: vec![1] };
    Case {
        buffers: columns.into_iter().chain([vec![Int(0).cast(elem); len]]).map(|values| (elem, values)).collect(),
        shape: vec![len as u64],
        inputs: (0..count).map(whole).collect(),
        outputs: vec![whole(count)],
        task: Task::Map(vec![tree]),
    }
}
