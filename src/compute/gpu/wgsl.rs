//! Writes a shader's source from the templates in `shaders/`.
//!
//! A [`Shader`] holds all that its source depends on and nothing else, so it is the key of the pipeline cache.

use crate::compute::{Binary, Elem, Expr, Fold, Unary};

pub const THREADS: u64 = 128;
/// The words that a template keeps for itself.
pub const HEADER: usize = 8;
/// Three vectors for a product, and three for each of its axes.
const PRODUCT_WORDS: usize = 48;

macro_rules! templates {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../../shaders/", $name, ".wgsl"))),*) };
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shader {
    Formula(Structure),
    MatMul { tiled: bool, wide: bool, nested: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Template {
    Map,
    Reduce { fold: Fold, teamwork: bool },
    Scatter { accumulate: bool },
}

/// A step of a program, less its numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Load(u8),
    /// Takes a word: the buffer's length.
    LoadAt(u8, Expr),
    Coordinate(u8),
    /// Takes a word: the value.
    Constant,
    Unary(Unary, Expr),
    Binary(Binary, Expr, Expr),
    Select(Expr, Expr, Expr),
}

/// The words after the header are: each track's offset; the size and the tracks' strides for each outer dimension,
/// then for each inner one, innermost first; and those that the steps take.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Structure {
    pub template: Template,
    /// Each with whether its value is a float.
    pub steps: Vec<(Op, bool)>,
    pub results: Vec<Expr>,
    /// Which buffer each input is. One that is never read has none.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<(usize, Elem)>,
    pub writable: usize,
    pub buffers: usize,
    pub tracks: usize,
    /// Outer dimensions are spread over invocations, and inner ones are looped over.
    pub outer_rank: usize,
    pub inner_rank: usize,
}

impl Shader {
    pub fn source(&self) -> String {
        let ((body, words), buffers) = match self {
            Shader::Formula(structure) => (structure.source(), structure.buffers),
            Shader::MatMul { tiled, wide, nested } => {
                let shared = templates!("matmul").replace("$wide", &wide.to_string());
                let main = if *tiled { templates!("matmul_tiled") } else { templates!("matmul_direct") };
                ((shared.replace("$nested", &nested.to_string()) + main, PRODUCT_WORDS), 3)
            }
        };
        let lengths = Vec::from_iter((0..buffers).map(|buffer| format!("arrayLength(&buffer{buffer})"))).join(" | ");
        let launch =
            templates!("launch").replace("$vectors", &words.div_ceil(4).to_string()).replace("$lengths", &lengths);
        format!("const THREADS = {THREADS}u;\n{launch}{body}")
    }
}

/// Hands out the uniform words in order, as variables.
struct Words(usize);

impl Words {
    fn take(&mut self) -> String {
        self.0 += 1;
        format!("word{}", self.0 - 1)
    }

    /// They are read before any loop, since SwiftShader would read them again at every turn.
    fn declarations(&self) -> String {
        (HEADER..self.0).map(|at| format!("let word{at} = words[{}][{}];\n", at / 4, at % 4)).collect()
    }
}

fn name(value: Expr) -> String {
    format!("v{}", value.index())
}

fn type_name(float: bool) -> &'static str {
    if float { "f32" } else { "i32" }
}

impl Structure {
    /// The source, and how many words it reads.
    fn source(&self) -> (String, usize) {
        let mut words = Words(HEADER);
        let offsets = Vec::from_iter((0..self.tracks).map(|_| words.take()));
        let locate = addresses("outer", self.outer_rank, offsets, &mut words);
        let starts = (0..self.tracks).map(|track| format!("outer_at{track}")).collect();
        let mut evaluate = addresses("inner", self.inner_rank, starts, &mut words);
        for (at, &(op, float)) in self.steps.iter().enumerate() {
            evaluate += &format!("let v{at} = {};\n", self.expression(op, float, &mut words));
        }
        let locate = words.declarations() + &locate;
        let mut source = String::from(templates!("arithmetic", "transcendental"));
        for buffer in 0..self.buffers {
            let access = if buffer < self.writable { "read_write" } else { "read" };
            source +=
                &format!("@group(0) @binding({}) var<storage, {access}> buffer{buffer}: array<u32>;\n", buffer + 1);
        }
        (source + &self.main().replace("$locate", &locate).replace("$evaluate", &evaluate), words.0)
    }

    fn main(&self) -> String {
        let first_output = self.tracks - self.outputs.len();
        let (buffer, elem) = self.outputs[0];
        match self.template {
            Template::Map => {
                let stores = self.outputs.iter().zip(&self.results).zip(first_output..);
                let stores = stores.map(|((&(buffer, elem), &value), track)| {
                    format!("buffer{buffer}[inner_at{track}] = {};\n", encode(&name(value), self.is_float(value), elem))
                });
                templates!("map").replace("$store", &stores.collect::<String>())
            }
            Template::Scatter { accumulate } => {
                let (slot, value) = (format!("buffer{buffer}[address]"), self.results[1]);
                let mut bits = encode(&name(value), self.is_float(value), elem);
                if accumulate {
                    let kind = type_name(elem.is_float());
                    bits = encode(&format!("bitcast<{kind}>({slot}) + bitcast<{kind}>({bits})"), elem.is_float(), elem);
                }
                templates!("scatter")
                    .replace("$current", &format!("inner_at{first_output}"))
                    .replace("$distance", &name(self.results[0]))
                    .replace("$store", &format!("{slot} = {bits};"))
            }
            Template::Reduce { fold, teamwork } => {
                let float = self.is_float(self.results[0]);
                let bits = match fold.finds_position() {
                    true => encode("i32(total.position)", false, elem),
                    false => encode("total.value", float, elem),
                };
                templates!("reduce")
                    .replace("$type", type_name(float))
                    .replace("$finds_position", &fold.finds_position().to_string())
                    .replace("$teamwork", &teamwork.to_string())
                    .replace("$fold", &binary(fold.operator(), "a", "b", float))
                    .replace(
                        "$same",
                        if float { "select(is_nan(a) && is_nan(b), a == b, ordered(a, b))" } else { "a == b" },
                    )
                    .replace("$value", &name(self.results[0]))
                    .replace("$current", &format!("outer_at{first_output}"))
                    .replace("$store", &format!("buffer{buffer}[address] = {bits};"))
            }
        }
    }

    fn is_float(&self, value: Expr) -> bool {
        self.steps[value.index()].1
    }

    fn expression(&self, op: Op, float: bool, words: &mut Words) -> String {
        let kind = type_name(float);
        let buffer = |input: u8| self.inputs[usize::from(input)].expect("an input that is read is bound");
        match op {
            Op::Load(input) => format!("bitcast<{kind}>(buffer{}[inner_at{input}])", buffer(input)),
            Op::LoadAt(input, distance) => {
                let at = format!("inner_at{input} + u32({})", name(distance));
                format!("bitcast<{kind}>(select(0u, buffer{}[{at}], {at} < {}))", buffer(input), words.take())
            }
            Op::Coordinate(index) => format!("i32(inner_at{})", self.inputs.len() + usize::from(index)),
            Op::Constant => format!("bitcast<{kind}>({})", words.take()),
            Op::Unary(op, a) => unary(op, &name(a), self.is_float(a)),
            Op::Binary(op, a, b) => binary(op, &name(a), &name(b), self.is_float(a)),
            Op::Select(test, a, b) => format!("select({}, {}, {} != 0)", name(b), name(a), name(test)),
        }
    }
}

/// Splits the variable `index` into coordinates, and declares each track's address as `{index}_at{track}`.
fn addresses(index: &str, rank: usize, mut sums: Vec<String>, words: &mut Words) -> String {
    let (mut code, mut rest) = (String::new(), index.to_owned());
    for dim in 0..rank {
        let size = words.take();
        if dim + 1 < rank {
            let next = format!("{index}_rest{dim}");
            code += &format!("let {next} = {rest} / {size};\nlet {index}{dim} = {rest} - {next} * {size};\n");
            rest = next;
        } else {
            code += &format!("let {index}{dim} = {rest};\n");
        }
        sums.iter_mut().for_each(|sum| *sum += &format!(" + {index}{dim} * {}", words.take()));
    }
    sums.iter().enumerate().for_each(|(track, sum)| code += &format!("let {index}_at{track} = {sum};\n"));
    code
}

/// The bits that a value is stored as.
fn encode(value: &str, float: bool, elem: Elem) -> String {
    let int = if float { format!("to_int({value})") } else { value.to_owned() };
    match elem {
        Elem::F32 | Elem::F64 => format!("bitcast<u32>(f32({value}))"),
        Elem::I64 => format!("u32({int})"),
        Elem::U8 => format!("(u32({int}) & 0xffu)"),
    }
}

fn unary(op: Unary, a: &str, float: bool) -> String {
    let function = match op {
        Unary::Neg if float => return format!("from_bits(bitcast<u32>({a}) ^ SIGN)"),
        Unary::IsNan => return format!("i32(is_nan({a}))"),
        Unary::Neg => "-",
        Unary::Abs => "abs",
        Unary::Floor => "float_floor",
        Unary::Round => "float_round",
        Unary::ToFloat | Unary::RoundSingle => "f32",
        Unary::Exp => "float_exp",
        Unary::Expm1 => "float_expm1",
        Unary::Log => "float_log",
        Unary::Log1p => "float_log1p",
        Unary::Sqrt => "float_sqrt",
        Unary::Sin => "float_sin",
        Unary::Cos => "float_cos",
        Unary::Atan => "float_atan",
        Unary::Tanh => "float_tanh",
        Unary::Erf => "float_erf",
        Unary::RoundHalf => "round_half",
        Unary::RoundBfloat => "round_bfloat",
        Unary::ToInt => "to_int",
    };
    format!("{function}({a})")
}

fn binary(op: Binary, a: &str, b: &str, float: bool) -> String {
    let kind = if float { "float" } else { "int" };
    let compare = |sign: &str| match float {
        true => format!("i32(ordered({a}, {b}) & ({a} {sign} {b}))"),
        false => format!("i32({a} {sign} {b})"),
    };
    match op {
        Binary::Add => format!("{a} + {b}"),
        Binary::Sub => format!("{a} - {b}"),
        Binary::Mul => format!("{a} * {b}"),
        Binary::Div => format!("float_div({a}, {b})"),
        Binary::FloorDiv => format!("{kind}_divmod({a}, {b}).x"),
        Binary::Remainder => format!("{kind}_divmod({a}, {b}).y"),
        Binary::Pow => format!("{kind}_pow({a}, {b})"),
        Binary::Max if float => format!("float_max({a}, {b})"),
        Binary::Min if float => format!("float_min({a}, {b})"),
        Binary::Max => format!("max({a}, {b})"),
        Binary::Min => format!("min({a}, {b})"),
        Binary::Less => compare("<"),
        Binary::LessEqual => compare("<="),
        Binary::Equal => compare("=="),
        Binary::NotEqual => format!("1 - {}", compare("==")),
        Binary::And => format!("{a} & {b}"),
        Binary::Or => format!("{a} | {b}"),
        Binary::Xor => format!("{a} ^ {b}"),
    }
}

impl Fold {
    fn operator(self) -> Binary {
        match self {
            Fold::Sum => Binary::Add,
            Fold::Product => Binary::Mul,
            Fold::Max | Fold::ArgMax => Binary::Max,
            Fold::Min | Fold::ArgMin => Binary::Min,
        }
    }
}
