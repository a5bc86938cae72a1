//! Kernels as plain data, and the slowest possible way to run them: one element at a time, from the definitions.

use memgrad::compute::{
    Binary, Buffer, Computer, Elem, Expr, Fold, Formula, Kernel, Place, Unary, Values, View, Work, coordinate, input,
    input_at,
};

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int(i64),
    Float(f64),
}
use Number::{Float, Int};

impl Number {
    pub fn float(self) -> f64 {
        match self {
            Int(value) => value as f64,
            Float(value) => value,
        }
    }

    fn int(self) -> i64 {
        match self {
            Int(value) => value,
            Float(value) => value as i64,
        }
    }

    pub fn cast(self, elem: Elem) -> Number {
        match elem {
            Elem::F32 => Float((self.float() as f32).into()),
            Elem::F64 => Float(self.float()),
            Elem::I64 => Int(self.int()),
            Elem::U8 => Int(self.int() & 255),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Tree {
    Input(usize),
    InputAt(usize, Box<Tree>),
    Coordinate(usize),
    Constant(Number),
    Unary(Unary, Box<Tree>),
    Binary(Binary, Box<[Tree; 2]>),
    Select(Box<[Tree; 3]>),
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub buffer: usize,
    pub offset: u64,
    pub strides: Vec<u64>,
}

#[derive(Clone, Debug)]
pub enum Task {
    Map(Vec<Tree>),
    Reduce(Tree, usize, Fold),
    Scatter([Tree; 2], usize, bool),
    MatMul(bool),
    Scan(Fold),
    ArgSort(bool),
}

pub type Contents = Vec<(Elem, Vec<Number>)>;

#[derive(Clone)]
pub struct Case {
    pub buffers: Contents,
    pub shape: Vec<u64>,
    pub inputs: Vec<Layout>,
    pub outputs: Vec<Layout>,
    pub task: Task,
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let buffers = Vec::from_iter(self.buffers.iter().map(|(elem, values)| (elem, values.len())));
        write!(f, "{:?} over {:?}, {:?} to {:?} in {buffers:?}", self.task, self.shape, self.inputs, self.outputs)
    }
}

impl Layout {
    fn at(&self, index: &[u64]) -> usize {
        (self.offset + index.iter().zip(&self.strides).map(|(i, stride)| i * stride).sum::<u64>()) as usize
    }
}

impl Tree {
    fn record(&self) -> Expr {
        match self {
            Tree::Input(index) => input(*index),
            Tree::InputAt(index, distance) => input_at(*index, distance.record()),
            Tree::Coordinate(dim) => coordinate(*dim),
            Tree::Constant(Int(value)) => (*value).into(),
            Tree::Constant(Float(value)) => (*value).into(),
            Tree::Select(parts) => parts[0].record().select(parts[1].record(), parts[2].record()),
            Tree::Unary(op, a) => UNARY.iter().find(|entry| entry.0 == *op).unwrap().1(a.record()),
            Tree::Binary(op, ab) => {
                BINARY.iter().find(|entry| entry.0 == *op).unwrap().1(ab[0].record(), ab[1].record())
            }
        }
    }
}

type UnaryEntry = (Unary, fn(Expr) -> Expr, fn(f64) -> f64);
type BinaryEntry = (Binary, fn(Expr, Expr) -> Expr);

/// The first `EXACT_UNARY` involve no approximation.
pub const UNARY: [UnaryEntry; 20] = [
    (Unary::Neg, |a| -a, |a| -a),
    (Unary::Abs, Expr::abs, f64::abs),
    (Unary::Floor, Expr::floor, f64::floor),
    (Unary::Round, Expr::round, f64::round_ties_even),
    (Unary::ToFloat, Expr::to_float, |a| a),
    (Unary::ToInt, Expr::to_int, f64::trunc),
    (Unary::IsNan, Expr::is_nan, |a| a.is_nan().into()),
    (Unary::RoundHalf, Expr::round_half, |a| half::f16::from_f32(a as f32).into()),
    (Unary::RoundBfloat, Expr::round_bfloat, |a| half::bf16::from_f32(a as f32).into()),
    (Unary::RoundSingle, Expr::round_single, |a| (a as f32).into()),
    (Unary::Exp, Expr::exp, f64::exp),
    (Unary::Expm1, Expr::expm1, f64::exp_m1),
    (Unary::Log, Expr::log, f64::ln),
    (Unary::Log1p, Expr::log1p, f64::ln_1p),
    (Unary::Sqrt, Expr::sqrt, f64::sqrt),
    (Unary::Sin, Expr::sin, f64::sin),
    (Unary::Cos, Expr::cos, f64::cos),
    (Unary::Atan, Expr::atan, f64::atan),
    (Unary::Tanh, Expr::tanh, f64::tanh),
    (Unary::Erf, Expr::erf, libm::erf),
];
pub const EXACT_UNARY: usize = 10;

pub const BINARY: [BinaryEntry; 16] = [
    (Binary::Add, |a, b| a + b),
    (Binary::Sub, |a, b| a - b),
    (Binary::Mul, |a, b| a * b),
    (Binary::FloorDiv, |a, b| a.floor_div(b)),
    (Binary::Remainder, |a, b| a % b),
    (Binary::Max, |a, b| a.max(b)),
    (Binary::Min, |a, b| a.min(b)),
    (Binary::Less, |a, b| a.lt(b)),
    (Binary::LessEqual, |a, b| a.le(b)),
    (Binary::Equal, |a, b| a.equals(b)),
    (Binary::NotEqual, |a, b| a.differs(b)),
    (Binary::And, |a, b| a & b),
    (Binary::Or, |a, b| a | b),
    (Binary::Xor, |a, b| a ^ b),
    (Binary::Div, |a, b| a / b),
    (Binary::Pow, |a, b| a.pow(b)),
];
pub const EXACT_BINARY: usize = 14;

fn unary(op: Unary, a: Number, real: Elem) -> Number {
    let function = UNARY.iter().find(|entry| entry.0 == op).unwrap().2;
    match (op, a) {
        (Unary::Neg, Int(a)) => Int(a.wrapping_neg()),
        (Unary::Abs, Int(a)) => Int(a.wrapping_abs()),
        (Unary::Floor | Unary::Round | Unary::ToInt, Int(_)) => a,
        (Unary::ToInt | Unary::IsNan, _) => Int(function(a.float()) as i64),
        _ => Float(function(a.cast(real).float())).cast(real),
    }
}

fn binary(op: Binary, a: Number, b: Number, real: Elem) -> Number {
    let (i, j, x, y) = (a.int(), b.int(), a.cast(real).float(), b.cast(real).float());
    let ints = matches!((a, b), (Int(_), Int(_)));
    let order = if ints { Some(i.cmp(&j)) } else { x.partial_cmp(&y) };
    let floored = || if j < 0 { (-i128::from(i)).div_euclid(-i128::from(j)) as i64 } else { i.div_euclid(j) };
    let remainder = if x % y != 0.0 && (x % y < 0.0) != (y < 0.0) { x % y + y } else { x % y };
    let either = |int: i64, float: f64| if ints { Int(int) } else { Float(float).cast(real) };
    match op {
        Binary::Add => either(i.wrapping_add(j), x + y),
        Binary::Sub => either(i.wrapping_sub(j), x - y),
        Binary::Mul => either(i.wrapping_mul(j), x * y),
        Binary::Div => Float(x / y).cast(real),
        Binary::FloorDiv | Binary::Remainder if ints && j == 0 => Int(0),
        Binary::FloorDiv if ints => Int(floored()),
        Binary::Remainder if ints => Int(i.wrapping_sub(floored().wrapping_mul(j))),
        Binary::FloorDiv if y == 0.0 => Float(x / y),
        Binary::FloorDiv if y.is_infinite() && x.is_finite() => {
            Float(if x / y == 0.0 && remainder == y { -1.0 } else { x / y })
        }
        Binary::FloorDiv => Float(((x - remainder) / y).round().copysign(x / y)).cast(real),
        Binary::Remainder => Float(remainder).cast(real),
        Binary::Pow if ints && j >= 0 => Int(i.wrapping_pow(j as u32)),
        Binary::Pow => either(if i == 0 { 0 } else { x.powf(y) as i64 }, x.powf(y)),
        Binary::Max | Binary::Min if order.is_none() => Float(f64::NAN),
        Binary::Max => either(i.max(j), if x > y { x } else { y }),
        Binary::Min => either(i.min(j), if x < y { x } else { y }),
        Binary::Less => Int(order.is_some_and(|order| order.is_lt()).into()),
        Binary::LessEqual => Int(order.is_some_and(|order| order.is_le()).into()),
        Binary::Equal => Int(order.is_some_and(|order| order.is_eq()).into()),
        Binary::NotEqual => Int(order.is_none_or(|order| order.is_ne()).into()),
        Binary::And => Int(i & j),
        Binary::Or => Int(i | j),
        Binary::Xor => Int(i ^ j),
    }
}

/// NaN is greatest.
fn rank(a: Number, b: Number) -> std::cmp::Ordering {
    match (a, b) {
        (Int(a), Int(b)) => a.cmp(&b),
        _ => a.float().partial_cmp(&b.float()).unwrap_or(a.float().is_nan().cmp(&b.float().is_nan())),
    }
}

fn fold(kind: Fold, values: &[Number]) -> Number {
    let all = |op, empty| values.iter().copied().reduce(|a, b| binary(op, a, b, Elem::F64)).unwrap_or(Int(empty));
    let first = |best: Number| Int(values.iter().position(|&value| rank(value, best).is_eq()).unwrap() as i64);
    match kind {
        Fold::Sum => all(Binary::Add, 0),
        Fold::Product => all(Binary::Mul, 1),
        Fold::Max => all(Binary::Max, 0),
        Fold::Min => all(Binary::Min, 0),
        Fold::ArgMax => first(all(Binary::Max, 0)),
        Fold::ArgMin => first(all(Binary::Min, 0)),
    }
}

/// Every index of `shape` in row-major order, after `prefix`.
fn indices(prefix: &[u64], shape: &[u64]) -> Vec<Vec<u64>> {
    shape.iter().fold(vec![prefix.to_vec()], |indices, &size| {
        indices.iter().flat_map(|index| (0..size).map(move |i| [index, &[i][..]].concat())).collect()
    })
}

impl Case {
    fn read(&self, input: usize, index: &[u64]) -> Number {
        self.buffers[self.inputs[input].buffer].1[self.inputs[input].at(index)]
    }

    fn evaluate(&self, tree: &Tree, index: &[u64]) -> Number {
        let double = self.inputs.iter().chain(&self.outputs).any(|view| self.buffers[view.buffer].0 == Elem::F64);
        let (real, of) = (if double { Elem::F64 } else { Elem::F32 }, |tree| self.evaluate(tree, index));
        match tree {
            Tree::Input(input) => self.read(*input, index),
            Tree::InputAt(input, distance) => {
                let (elem, values) = &self.buffers[self.inputs[*input].buffer];
                let at = usize::try_from(of(distance).int().saturating_add(self.inputs[*input].at(index) as i64));
                at.ok().and_then(|at| values.get(at).copied()).unwrap_or(Int(0).cast(*elem))
            }
            Tree::Coordinate(dim) => Int(index[*dim] as i64),
            Tree::Constant(value @ Float(_)) => value.cast(real),
            Tree::Constant(value) => *value,
            Tree::Unary(op, a) => unary(*op, of(a), real),
            Tree::Binary(op, ab) => binary(*op, of(&ab[0]), of(&ab[1]), real),
            Tree::Select(parts) => {
                let [test, a, b] = parts.each_ref().map(of);
                let chosen = if test.float() != 0.0 { a } else { b };
                if let (Int(_), Int(_)) = (a, b) { chosen } else { chosen.cast(real) }
            }
        }
    }

    pub fn expected(&self) -> Contents {
        let (mut after, shape, output) = (self.buffers.clone(), &self.shape, &self.outputs[0]);
        let mut put = |view: &Layout, at: usize, value: Number, accumulate: bool| {
            let (elem, values) = &mut after[view.buffer];
            if let Some(slot) = values.get_mut(at) {
                *slot =
                    if accumulate { binary(Binary::Add, *slot, value.cast(*elem), *elem) } else { value }.cast(*elem);
            }
        };
        let leading = match &self.task {
            Task::Map(_) | Task::Scatter(..) => shape.len(),
            Task::Reduce(_, kept, _) => *kept,
            _ => shape.len().saturating_sub(1),
        };
        for index in indices(&[], &shape[..leading]) {
            let row = indices(&index, &shape[leading..]);
            let of_row = |tree| Vec::from_iter(row.iter().map(|index| self.evaluate(tree, index)));
            match &self.task {
                Task::Map(trees) => {
                    for (tree, output) in trees.iter().zip(&self.outputs) {
                        put(output, output.at(&index), self.evaluate(tree, &index), false);
                    }
                }
                Task::Reduce(tree, _, kind) => put(output, output.at(&index), fold(*kind, &of_row(tree)), false),
                Task::Scatter([distance, value], _, accumulate) => {
                    if let Ok(distance) = usize::try_from(self.evaluate(distance, &index).int()) {
                        put(
                            output,
                            output.at(&index).saturating_add(distance),
                            self.evaluate(value, &index),
                            *accumulate,
                        );
                    }
                }
                Task::MatMul(accumulate) => {
                    let term = |i: &Vec<u64>| {
                        self.read(0, &[i[0], i[1], i[3]]).float() * self.read(1, &[i[0], i[3], i[2]]).float()
                    };
                    put(output, output.at(&index), Float(row.iter().map(term).sum()), *accumulate);
                }
                Task::Scan(kind) => {
                    let mut total = None;
                    for (index, value) in row.iter().zip(of_row(&Tree::Input(0))) {
                        total = Some(total.map_or(value, |total| fold(*kind, &[total, value])));
                        put(output, output.at(index), total.unwrap(), false);
                    }
                }
                Task::ArgSort(descending) => {
                    let mut order = Vec::from_iter(of_row(&Tree::Input(0)).into_iter().zip(0..));
                    order.sort_by(|a, b| if *descending { rank(b.0, a.0) } else { rank(a.0, b.0) });
                    row.iter().zip(order).for_each(|(index, (_, at))| put(output, output.at(index), Int(at), false));
                }
            }
        }
        after
    }

    pub fn run(&self, computer: &Computer) -> Contents {
        let buffers = Vec::from_iter(self.buffers.iter().map(|(elem, values)| buffer(*elem, values)));
        let view = |layout: &Layout| View {
            buffer: buffers[layout.buffer].clone(),
            offset: layout.offset,
            strides: layout.strides.clone(),
        };
        let record = |trees: &[Tree]| Formula::record(|| Vec::from_iter(trees.iter().map(Tree::record)));
        let work = match self.task.clone() {
            Task::Map(trees) => Work::Map(record(&trees)),
            Task::Reduce(tree, kept, fold) => Work::Reduce { formula: record(&[tree]), kept, fold },
            Task::Scatter(trees, lanes, accumulate) => Work::Scatter { formula: record(&trees), lanes, accumulate },
            Task::MatMul(accumulate) => Work::MatMul { ranks: [1; 3], accumulate },
            Task::Scan(fold) => Work::Scan(fold),
            Task::ArgSort(descending) => Work::ArgSort { descending },
        };
        let (inputs, outputs) = (self.inputs.iter().map(view).collect(), self.outputs.iter().map(view).collect());
        let outcome = computer.run(&Kernel { shape: self.shape.clone(), inputs, outputs, work }, Place::Device);
        outcome.unwrap_or_else(|error| panic!("{error}: {self}"));
        buffers.iter().map(|buffer| (buffer.elem(), computer.read(buffer, numbers).unwrap())).collect()
    }
}

fn buffer(elem: Elem, values: &[Number]) -> Buffer {
    if values.iter().all(|value| value.float().to_bits() == 0) {
        return Buffer::zeroed(elem, values.len() as u64);
    }
    Buffer::from(match elem {
        Elem::F32 => Values::F32(values.iter().map(|value| value.float() as f32).collect()),
        Elem::F64 => Values::F64(values.iter().map(|value| value.float()).collect()),
        Elem::I64 => Values::I64(values.iter().map(|value| value.int()).collect()),
        Elem::U8 => Values::U8(values.iter().map(|value| value.int() as u8).collect()),
    })
}

fn numbers(values: &Values) -> Vec<Number> {
    match values {
        Values::F32(values) => values.iter().map(|&value| Float(value.into())).collect(),
        Values::F64(values) => values.iter().map(|&value| Float(value)).collect(),
        Values::I64(values) => values.iter().map(|&value| Int(value)).collect(),
        Values::U8(values) => values.iter().map(|&value| Int(value.into())).collect(),
    }
}
