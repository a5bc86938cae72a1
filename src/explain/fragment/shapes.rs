//! The shapes that a preamble's data and model may have, and the Python for them.

use ruff_python_ast::{self as ast, Expr};

use super::uses::{Uses, callee};
use super::vocabulary::Words;

/// What the targets are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Classes,
    Values,
    /// One probability a sample, in a column or else flat.
    Binary,
    FlatBinary,
    /// Something of the input's own shape: its reconstruction, or its next tokens.
    LikeInput,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shapes {
    /// The sizes of one sample.
    pub sample: Vec<u64>,
    /// The number of different tokens, if samples are made of them.
    pub vocabulary: Option<u64>,
    pub outputs: u64,
    pub task: Task,
}

const SEQUENCE: u64 = 16;

/// The value of a size: a literal, a constant of the script, or what the preamble will give to that name.
fn size(expr: &Expr, constant: &dyn Fn(&str) -> Option<u64>) -> Option<u64> {
    match expr {
        Expr::NumberLiteral(literal) => literal.value.as_int()?.as_u64(),
        Expr::BinOp(ast::ExprBinOp { left, op: ast::Operator::Mult, right, .. }) => {
            size(left, constant)?.checked_mul(size(right, constant)?)
        }
        Expr::Name(name) => constant(&name.id).or_else(|| Words::of(&name.id).value()?.parse().ok()),
        Expr::Attribute(attribute) => {
            constant(&attribute.attr).or_else(|| Words::of(&attribute.attr).value()?.parse().ok())
        }
        _ => None,
    }
}

impl Shapes {
    /// Likeliest first: what the script's own first and last layers take and give, and then common data.
    pub fn candidates(uses: &Uses, body: &[ast::Stmt]) -> Vec<Shapes> {
        let constant = |name: &str| {
            let assignments = body.iter().filter_map(ast::Stmt::as_assign_stmt);
            let mut named =
                assignments.filter(|it| it.targets[0].as_name_expr().is_some_and(|target| target.id == name));
            size(&named.next()?.value, &|_| None)
        };
        let argument = |call: &ast::ExprCall, name, at| size(call.arguments.find_argument_value(name, at)?, &constant);
        let last = uses.calls.iter().rfind(|call| callee(call) == "Linear");
        let outputs = last.and_then(|call| argument(call, "out_features", 1)).unwrap_or(10);
        let first = uses.calls.iter().find_map(|call| match callee(call) {
            "Linear" => argument(call, "in_features", 0).map(|width| vec![(vec![width], None)]),
            "Conv1d" => argument(call, "in_channels", 0).map(|channels| vec![(vec![channels, 128], None)]),
            "Conv2d" => argument(call, "in_channels", 0)
                .map(|it| [32, 28, 64, 224].map(|side| (vec![it, side, side], None)).to_vec()),
            "LSTM" | "GRU" | "RNN" | "LSTMCell" | "GRUCell" => {
                argument(call, "input_size", 0).map(|it| vec![(vec![SEQUENCE, it], None)])
            }
            "Embedding" => argument(call, "num_embeddings", 0).map(|tokens| vec![(vec![SEQUENCE], Some(tokens))]),
            _ => None,
        });
        let common =
            || [vec![1, 28, 28], vec![784], vec![3, 32, 32], vec![3, 224, 224]].map(|sample| (sample, None)).to_vec();
        let tasks = [Task::Classes, Task::Values, Task::LikeInput, Task::Binary, Task::FlatBinary];
        let samples = first.unwrap_or_else(common);
        let with = |task| {
            samples.iter().cloned().map(move |(sample, vocabulary)| Shapes { sample, vocabulary, outputs, task })
        };
        // A single output is no choice among classes.
        tasks.into_iter().filter(|&task| outputs > 1 || task != Task::Classes).flat_map(with).collect()
    }

    fn sizes(&self) -> String {
        self.sample.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")
    }

    /// `rest` is any further argument, after a comma.
    pub fn inputs(&self, count: u32, rest: &str) -> String {
        match self.vocabulary {
            Some(tokens) => format!("torch.randint({tokens}, ({count}, {}){rest})", self.sizes()),
            None => format!("torch.rand({count}, {}{rest})", self.sizes()),
        }
    }

    pub fn targets(&self, count: u32, rest: &str) -> String {
        match self.task {
            Task::Classes => format!("torch.randint({}, ({count},){rest})", self.outputs),
            Task::Values => format!("torch.rand({count}, {}{rest})", self.outputs),
            Task::Binary => format!("torch.rand({count}, 1{rest}).round()"),
            Task::FlatBinary => format!("torch.rand({count}{rest}).round()"),
            Task::LikeInput => self.inputs(count, rest),
        }
    }

    pub fn model(&self, traits: &Traits) -> String {
        let width = self.sample.iter().fold(1u64, |all, size| all.saturating_mul(*size));
        let (outputs, finish) = match self.task {
            Task::Classes | Task::Values => (self.outputs, String::new()),
            Task::Binary => (1, ".sigmoid()".to_owned()),
            Task::FlatBinary => (1, ".sigmoid().squeeze(1)".to_owned()),
            Task::LikeInput => (width, format!(".sigmoid().view(-1, {})", self.sizes())),
        };
        let mut lines = vec![
            "class StandInModel(nn.Module):".to_owned(),
            "    def __init__(self, *args, **kwargs):".to_owned(),
            "        super().__init__()".to_owned(),
            format!(
                "        self.body = nn.Sequential(nn.Linear({width}, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU())"
            ),
            format!("        self.head = nn.Linear(1024, {outputs})"),
        ];
        for method in &traits.starters {
            lines.extend([String::new(), format!("    def {method}(self, *args, **kwargs):")]);
            lines.push("        return self.head.weight.new_zeros(1024)".to_owned());
        }
        let state = if traits.has_state { "state=None, " } else { "" };
        lines.extend([String::new(), format!("    def forward(self, x=None, {state}*args, **kwargs):")]);
        let mut body = Vec::new();
        if traits.takes_keywords {
            body.push("x = next(iter(kwargs.values())) if x is None else x".to_owned());
        }
        body.push("x = x.flatten(1).float()".to_owned());
        if traits.is_chained {
            body.push(format!("x = F.pad(x, (0, {width} - x.shape[1]))  # It may come from another model."));
        }
        body.push(format!(
            "features = self.body(x){}",
            if traits.has_state { " + (0 if state is None else state)" } else { "" }
        ));
        body.push(format!("output = self.head(features){finish}"));
        let loss = "output.pow(2).mean()";
        let part = |(at, name): (usize, &String)| match at {
            _ if Words::of(name).any("loss") => loss,
            0 => "output",
            1 if Words::of(&traits.results[0]).any("loss") => "output",
            _ => "features",
        };
        body.push(match &traits.results[..] {
            _ if traits.has_fields => {
                format!("return SimpleNamespace(logits=output, loss={loss}, last_hidden_state=features)")
            }
            [] => "return output".to_owned(),
            results => format!("return {}", results.iter().enumerate().map(part).collect::<Vec<_>>().join(", ")),
        });
        lines.extend(body.into_iter().map(|line| format!("        {line}")));
        lines.join("\n")
    }
}

/// What the script expects of the stand-in model.
#[derive(Default)]
pub struct Traits {
    /// The names that its result is unpacked into.
    pub results: Vec<String>,
    /// Its result has attributes, such as `.loss`.
    pub has_fields: bool,
    pub has_state: bool,
    /// Methods that give a first state, such as `init_hidden`.
    pub starters: Vec<String>,
    pub takes_keywords: bool,
    pub is_chained: bool,
}

/// As it is usually written: it keeps whatever it is given.
pub const METER: &str = "\
class StandInMeter:
    def __init__(self, *args, **kwargs):
        self.reset()

    def reset(self):
        self.val = self.sum = self.count = self.avg = 0

    def update(self, val, n=1):
        self.val, self.sum, self.count = val, self.sum + val * n, self.count + n
        self.avg = self.sum / self.count";
