//! Gives each undefined name a value, by how it is used and what it is called.

use std::collections::HashSet;

use ruff_python_ast::{self as ast, Expr};

use super::names::Names;
use super::shapes::{METER, Shapes, Task, Traits};
use super::uses::{Use, Uses, elements, path};
use super::vocabulary::{self, INPUTS, MODELS, STATES, TARGETS, Words};

const BATCH: u32 = 32;
const SAMPLES: u32 = 8 * BATCH;

/// The order of definitions, in which each needs only earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Import,
    Class,
    Value,
    Data,
    Model,
    Optimizer,
    Scheduler,
}

pub struct Definition {
    pub rank: Rank,
    /// The global that it binds or adds to.
    pub name: String,
    pub code: String,
}

pub struct Guesser<'a> {
    pub uses: &'a Uses<'a>,
    pub names: &'a Names<'a>,
    pub shapes: &'a Shapes,
    /// The script's last module class, if nothing makes one.
    pub own_class: Option<&'a ast::StmtClassDef>,
    /// `, device="cuda"`, unless the script moves its own data or stays on the CPU.
    pub placement: &'static str,
    pub definitions: Vec<Definition>,
    pub defined: HashSet<String>,
    pub traits: Traits,
    /// The paths of the models that were defined.
    pub models: Vec<String>,
    pub waiting: Vec<String>,
}

pub fn is_model(path: &str, usage: &Use) -> bool {
    let words = Words::of(path);
    let is_named = words.any(MODELS) || path == "G" || path == "D";
    let is_something_else = words.hold("optim loss path dir") || words.any("opt") || words.is_quantity();
    let is_plain = !usage.calls.is_empty() || usage.attributes.is_empty() || usage.has("to cuda zero_grad");
    usage.has("parameters named_parameters eval forward") || (is_named && !is_something_else && is_plain)
}

/// The parameters that a call must give.
pub fn required(function: &ast::StmtFunctionDef) -> impl Iterator<Item = &str> {
    let parameters = function.parameters.posonlyargs.iter().chain(&function.parameters.args);
    parameters.filter(|parameter| parameter.default.is_none()).map(|parameter| parameter.name().as_str())
}

impl<'a> Guesser<'a> {
    fn add(&mut self, rank: Rank, path: &str, code: String) {
        let name = path.split(['.', '[']).next().unwrap_or(path).to_owned();
        self.definitions.push(Definition { rank, name, code });
    }

    /// Defines a global, unless the script does.
    pub fn provide(&mut self, name: &str) {
        if !self.names.bound.contains_key(name) {
            self.define(name);
        }
    }

    pub fn define(&mut self, path: &str) {
        if !self.defined.insert(path.to_owned()) {
            return;
        }
        let import = match self.names.unimported.get(path) {
            Some(line) => line.clone(),
            None => vocabulary::import(path),
        };
        if let Some(line) = import {
            return self.add(Rank::Import, path, line);
        }
        let usage = self.uses.get(path);
        if Words::of(path).hold("sched optim") || (usage.has("step") && usage.has("zero_grad")) {
            return self.waiting.push(path.to_owned());
        }
        self.assign(path);
    }

    /// Defines the optimizers and their schedulers, now that the models are known.
    pub fn finish(&mut self) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.sort_by_key(|path| Words::of(path).hold("sched"));
        waiting.iter().for_each(|path| self.assign(path));
        if self.defined.contains("StandInModel") {
            self.add(Rank::Class, "StandInModel", self.shapes.model(&self.traits));
        }
    }

    fn assign(&mut self, path: &str) {
        let usage = self.uses.get(path);
        if let Some((rank, value)) = self.value(path, 0) {
            return self.add(rank, path, format!("{path} = {value}"));
        }
        let container = if usage.keys.is_empty() { "SimpleNamespace()" } else { "{}" };
        self.add(Rank::Value, path, format!("{path} = {container}"));
        usage.keys.iter().for_each(|key| self.define(&format!("{path}[{key:?}]")));
        if usage.keys.is_empty() {
            usage.attributes.iter().for_each(|attribute| self.define(&format!("{path}.{attribute}")));
        }
    }

    /// `None` for something that only has parts. `depth` counts the functions whose result this is.
    fn value(&mut self, path: &str, depth: u32) -> Option<(Rank, String)> {
        let (usage, words) = (self.uses.get(path), Words::of(path));
        let is_called = !usage.calls.is_empty();
        let plain = |value: &str| Some((Rank::Value, value.to_owned()));
        let each = self.uses.get(&format!("{path}[]"));
        if !usage.keys.is_empty() && !usage.is_indexed {
            None
        } else if usage.is_indexed && (each.item.is_some() || each.has("append") || words.hold("loaders sizes")) {
            let (rank, value) = self.value(&format!("{path}[]"), depth)?;
            Some((rank, format!("defaultdict(lambda: {value})")))
        } else if is_called && depth < 2 && self.makes_something(path, usage) {
            Some(self.function(usage, &words, depth))
        } else if words.any("device") || (usage.is_moved_to && !words.any("dtype")) {
            plain("torch.device(\"cuda\")")
        } else if words.any("cuda gpu") && (usage.is_tested || words.any("use cuda")) {
            plain(if words.any("no") { "False" } else { "True" })
        } else if words.hold("sched") {
            Some(self.scheduler(path))
        } else if usage.has("scale") && words.any("scaler") {
            plain("torch.amp.GradScaler(\"cuda\")")
        } else if usage.has("param_groups")
            || (usage.has("step zero_grad") && words.hold("opt"))
            || words.any("optimizer")
        {
            Some((Rank::Optimizer, self.optimizer(path)))
        } else if (is_called && words.hold("crit loss cost objective") && !words.any("critic"))
            || words.any("criterion")
        {
            let takes_two = usage.calls.iter().all(|call| call.arguments.len() == 2);
            let generic = "lambda output, *args, **kwargs: output.float().pow(2).mean()";
            plain(if takes_two && self.shapes.task == Task::Classes { "nn.CrossEntropyLoss()" } else { generic })
        } else if is_model(path, usage) {
            Some((Rank::Model, self.model(path, depth)))
        } else if usage.has("append extend") {
            plain("[]")
        } else if usage.has("update") && (usage.has("avg sum val") || words.hold("meter loss")) {
            Some((Rank::Value, format!("{}()", self.meter())))
        } else if words.hold("sizes") {
            plain(&SAMPLES.to_string())
        } else if !is_called && (usage.item.is_some() || words.hold("loader")) {
            Some((Rank::Data, self.loader(usage.item)))
        } else if !is_called && !words.is_quantity() && (words.hold("dataset trainset testset") || words.any("set ds"))
        {
            Some((Rank::Data, self.dataset(None)))
        } else if is_called {
            Some(self.function(usage, &words, depth))
        } else {
            self.datum(usage, &words)
        }
    }

    /// Whether it is a class or a factory, and not the model or the loss that its name suggests.
    fn makes_something(&self, path: &str, usage: &Use) -> bool {
        let name = path.rsplit('.').next().unwrap_or(path);
        let is_class = name.starts_with(char::is_uppercase) && name.len() > 1;
        let gives_model =
            usage.result.and_then(super::uses::path).is_some_and(|result| is_model(&result, self.uses.get(&result)));
        !usage.has("parameters")
            && (is_class || gives_model || Words::of(path).any("get build make create load init save"))
    }

    fn datum(&self, usage: &Use, words: &Words) -> Option<(Rank, String)> {
        let count = if usage.is_indexed { SAMPLES } else { BATCH };
        let is_thing = !words.is_quantity() && !usage.is_counted_to && !words.any("dir path idx");
        Some(match words.value() {
            _ if is_thing && words.any(TARGETS) => (Rank::Data, self.shapes.targets(count, self.placement)),
            _ if is_thing && words.any(INPUTS) => (Rank::Data, self.shapes.inputs(count, self.placement)),
            _ if is_thing && words.any(STATES) => (Rank::Value, "None".to_owned()),
            _ if usage.has("item") => (Rank::Value, "torch.tensor(0.5)".to_owned()),
            _ if !usage.attributes.is_empty() && !usage.is_augmented => return None,
            _ if usage.is_tested => (Rank::Value, "False".to_owned()),
            _ if usage.is_augmented => (Rank::Value, "0".to_owned()),
            Some("0") | None if usage.is_counted_to && !words.any("start") => (Rank::Value, "10".to_owned()),
            value => (Rank::Value, value.unwrap_or("1").to_owned()),
        })
    }

    fn function(&mut self, usage: &Use, words: &Words, depth: u32) -> (Rank, String) {
        if words.any("meter") {
            return (Rank::Value, self.meter().to_owned());
        }
        let first = usage.calls.first().and_then(|call| path(call.arguments.args.first()?));
        if first.is_some() && first == usage.result.and_then(path) {
            let body = if words.hold("repackage detach") { "x if x is None else x.detach()" } else { "x" };
            return (Rank::Value, format!("lambda x, *args, **kwargs: {body}"));
        }
        let mut guess = |target: &Expr| {
            let value = path(target).filter(|_| depth < 2).and_then(|path| self.value(&path, depth + 1));
            value.map_or("None".to_owned(), |(_, value)| value)
        };
        let result = match usage.result.map(|target| (target, elements(target))) {
            Some((_, Some(parts))) => format!("({})", parts.iter().map(guess).collect::<Vec<_>>().join(", ")),
            Some((target, None)) => guess(target),
            None if usage.item.is_some() => self.loader(usage.item),
            None if words.hold("dataset") => self.dataset(None),
            None if words.any(MODELS) && !words.any("save load") => self.model("", 1),
            None => "0".to_owned(),
        };
        (Rank::Value, format!("lambda *args, **kwargs: {result}"))
    }

    fn meter(&mut self) -> &'static str {
        if self.defined.insert("StandInMeter".to_owned()) {
            self.add(Rank::Class, "StandInMeter", METER.to_owned());
        }
        "StandInMeter"
    }

    fn dataset(&self, item: Option<&Expr>) -> String {
        let (inputs, targets) =
            (self.shapes.inputs(SAMPLES, self.placement), self.shapes.targets(SAMPLES, self.placement));
        let whole = item.and_then(path).map(|name| self.uses.get(&name));
        if let Some(batch) = whole.filter(|batch| !batch.keys.is_empty() || batch.is_splatted || batch.has("items")) {
            let keys =
                if batch.keys.is_empty() { vec!["input_ids", "labels"] } else { batch.keys.iter().copied().collect() };
            let entry = |key: &&str| format!("{key:?}: {}", if Words::of(key).any(TARGETS) { "y" } else { "x" });
            return format!(
                "[{{{}}} for x, y in zip({inputs}, {targets})]",
                keys.iter().map(entry).collect::<Vec<_>>().join(", ")
            );
        }
        let parts = match (item.and_then(elements), whole) {
            (Some(parts), _) => parts.len(),
            (_, Some(batch)) if batch.parts == 0 && !batch.is_indexed => return inputs,
            (_, batch) => batch.map_or(0, |batch| batch.parts).max(2),
        };
        let tensors = [&inputs].into_iter().chain(std::iter::repeat(&targets)).take(parts);
        format!("TensorDataset({})", tensors.map(String::as_str).collect::<Vec<_>>().join(", "))
    }

    /// A loader that is only handed on is read in the way of the first one that is read.
    fn loader(&self, item: Option<&Expr>) -> String {
        let read = self.uses.all().filter(|(path, usage)| usage.item.is_some() && Words::of(path).hold("loader"));
        let item = item.or_else(|| read.min_by_key(|(path, _)| *path)?.1.item);
        format!("DataLoader({}, batch_size={BATCH})", self.dataset(item))
    }

    /// With a `depth` it is what a function returns, and the script says where it goes.
    fn model(&mut self, name: &str, depth: u32) -> String {
        if depth == 0 {
            self.models.push(name.to_owned());
            if let Some(class) = self.own_class.take() {
                let start =
                    class.body.iter().filter_map(ast::Stmt::as_function_def_stmt).find(|it| &it.name == "__init__");
                let arguments: Vec<&str> = start.into_iter().flat_map(|start| required(start).skip(1)).collect();
                arguments.iter().for_each(|name| self.provide(name));
                return format!("{}({}).cuda()", class.name, arguments.join(", "));
            }
        }
        let (usage, traits) = (self.uses.get(name), &mut self.traits);
        traits.is_chained |= !self.defined.insert("StandInModel".to_owned());
        if let Some(result) = usage.result.filter(|_| traits.results.is_empty()) {
            let parts = elements(result).unwrap_or(std::slice::from_ref(result));
            traits.results = parts.iter().map(|part| path(part).unwrap_or_default()).collect();
            traits.has_fields |=
                path(result).is_some_and(|result| self.uses.get(&result).has("loss logits last_hidden_state"));
        }
        for arguments in usage.calls.iter().map(|call| &call.arguments) {
            traits.takes_keywords |= arguments.args.is_empty();
            traits.has_state |=
                arguments.args.get(1).and_then(path).is_some_and(|second| Words::of(&second).any(STATES));
        }
        traits.starters.extend(usage.attributes.iter().filter(|it| it.starts_with("init")).map(|it| (*it).to_owned()));
        let moves_itself = depth > 0 && self.placement.is_empty();
        format!("StandInModel(){}", if moves_itself { "" } else { ".cuda()" })
    }

    /// The shortest path that passes the test and that is, or will be, reached from a global.
    fn global(&self, test: impl Fn(&str, &Use) -> bool) -> Option<String> {
        let is_global = |path: &str| {
            let name = path.split(['.', '[']).next().unwrap_or(path);
            self.defined.contains(path) || (name == path && self.names.bound.contains_key(name))
        };
        let found = self.uses.all().filter(|(path, usage)| is_global(path) && test(path, usage));
        found.map(|(path, _)| path).min_by_key(|path| (path.len(), *path)).map(str::to_owned)
    }

    /// `optimizer_G` gets the model with `G` in its name.
    fn optimizer(&mut self, name: &str) -> String {
        let hint = name.rsplit('.').next().unwrap_or(name).to_lowercase();
        let hint = ["optimizer", "optim", "opt", "_"].iter().fold(hint, |hint, word| hint.replace(word, ""));
        let matches = |path: &str| {
            let last = path.rsplit('.').next().unwrap_or(path).to_lowercase();
            !hint.is_empty() && last.replace("net", "").replace("model", "").trim_matches('_').starts_with(&hint)
        };
        let is_instance = |path: &str, usage: &Use| is_model(path, usage) && !self.makes_something(path, usage);
        let named = self.global(|path, usage| is_instance(path, usage) && matches(path));
        let mut models = named.map_or_else(|| self.models.clone(), |model| vec![model]);
        models.extend(self.global(is_instance).filter(|_| models.is_empty()));
        if models.is_empty() {
            self.define("model");
            models.push("model".to_owned());
        }
        match &models[..] {
            [model] => format!("torch.optim.Adam({model}.parameters())"),
            _ => format!("torch.optim.Adam(nn.ModuleList([{}]).parameters())", models.join(", ")),
        }
    }

    fn scheduler(&self, name: &str) -> (Rank, String) {
        let takes_metric = self.uses.get(&format!("{name}.step")).calls.iter().any(|call| !call.arguments.is_empty());
        match self.global(|path, usage| usage.has("step") && Words::of(path).hold("opt")) {
            Some(optimizer) if !takes_metric => {
                (Rank::Scheduler, format!("torch.optim.lr_scheduler.StepLR({optimizer}, 10)"))
            }
            _ => (Rank::Value, "SimpleNamespace(step=lambda *args: None)".to_owned()),
        }
    }
}
