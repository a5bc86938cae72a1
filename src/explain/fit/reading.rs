//! A script's text beside the facts of its run: where its model is made, and where its sizes are written.

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use super::knobs::{self, Size};
use crate::explain::facts::{Model, Survey, Trace};
use crate::explain::prove::outline::{self, At, Outline, called};
use crate::python::Project;
use crate::trace::{Settings, Site};

/// How many numbers are tried as one size.
const MOST_NUMBERS: usize = 3;

pub struct Reading<'a> {
    pub outlines: Vec<Outline<'a>>,
    pub survey: &'a Survey,
    /// The whole run, on a GPU with room for it.
    pub trace: &'a Trace,
    pub settings: &'a Settings,
}

pub fn read<T>(
    project: &Project,
    survey: &Survey,
    trace: &Trace,
    settings: &Settings,
    work: impl FnOnce(&Reading) -> T,
) -> T {
    let bodies = Vec::from_iter(project.modules().map(|file| (file, outline::parse(file))));
    let outlines = bodies.iter().map(|(file, body)| Outline::new(file, body)).collect();
    work(&Reading { outlines, survey, trace, settings })
}

/// The white space before a statement that starts its line.
pub fn indentation<'a>(outline: &Outline<'a>, at: At) -> &'a str {
    let start = outline.script.range(outline.site(at).line_only()).start;
    let line = &outline.script.text()[start..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// One level of a file's indentation.
pub fn unit<'a>(outline: &Outline<'a>) -> &'a str {
    outline.all().map(|at| indentation(outline, at)).find(|it| !it.is_empty()).unwrap_or("    ")
}

/// A name for a new variable that hides none of the file's.
pub fn fresh(outline: &Outline, wanted: &str) -> String {
    let is_taken = |name: &str| {
        outline.mentions(outline.all(), name).next().is_some()
            || outline.places.iter().any(|place| match place.stmt {
                Stmt::FunctionDef(it) => it.name.as_str() == name,
                _ => false,
            })
    };
    let mut name = wanted.to_owned();
    while is_taken(&name) {
        name.push('_');
    }
    name
}

impl<'a> Reading<'a> {
    pub fn outline(&self, site: Site) -> Option<&Outline<'a>> {
        self.outlines.iter().find(|outline| outline.script.file == site.file)
    }

    pub fn call(&self, site: Site) -> Option<(&Outline<'a>, At, &'a ast::ExprCall)> {
        let outline = self.outline(site)?;
        outline.call_at(site).map(|(at, call)| (outline, at, call))
    }

    pub fn model(&self) -> Option<&'a Model> {
        self.survey.model.as_ref()
    }

    /// The model, if the script trains it.
    pub fn trained(&self) -> Option<&'a Model> {
        self.model().filter(|model| model.has_grad && !self.trace.ledger.backwards.is_empty())
    }

    /// The first statement that gives the model a name, and that name.
    pub fn naming(&self) -> Option<(&Outline<'a>, Site, &'a str)> {
        self.model()?.made.iter().find_map(|&site| {
            let (outline, at, call) = self.call(site)?;
            let assign = outline.places[at].stmt.as_assign_stmt()?;
            // As in `Net().to(device)`.
            let mut chain = std::iter::successors(Some(&*assign.value), |it| Some(outline::method(it)?.0));
            let is_value = chain.any(|it| it.as_call_expr().is_some_and(|it| it.range() == call.range()));
            match &assign.targets[..] {
                [target @ (Expr::Name(_) | Expr::Attribute(_))] if is_value => {
                    Some((outline, outline.site(at), outline.text(target)))
                }
                _ => None,
            }
        })
    }

    /// The call of `from_pretrained` or `from_config` that made a model of transformers.
    pub fn loading(&self) -> Option<Site> {
        let model = self.model().filter(|model| model.attention.is_some())?;
        let (outline, _, call) = self.call(*model.made.first()?)?;
        let name = call.func.as_attribute_expr()?.attr.as_str();
        matches!(name, "from_pretrained" | "from_config").then(|| outline.site_of(call))
    }

    /// Whether one call of the script's ran both the model and backward, as `Trainer.train` does, if through a `compute_loss`.
    pub fn is_delegated(&self) -> bool {
        self.model()
            .zip(self.survey.backward.as_ref())
            .is_some_and(|(model, backward)| model.call.ends_with(&backward.call))
    }

    /// The call that makes the arguments of the `Trainer` that runs the training.
    pub fn training_arguments(&self) -> Option<Site> {
        let mut calls = self.outlines.iter().flat_map(|outline| {
            let is_it = |expr: &Expr| {
                called(expr).is_some_and(|name| name.ends_with("TrainingArguments") || name == "SFTConfig")
            };
            outline.exprs(outline.all()).filter(move |(_, expr)| is_it(expr)).map(|(_, expr)| outline.site_of(expr))
        });
        calls.next().filter(|_| calls.next().is_none() && self.is_delegated())
    }

    /// The literals that may be a size with this value, from the likeliest. Those of one entry change together.
    pub fn numbers(&self, size: Size, value: u64) -> Vec<Vec<Site>> {
        let mut found = Vec::new();
        for outline in &self.outlines {
            let knobs = knobs::find(outline, &self.settings.args, size).into_iter().filter(|(_, it)| it.value == value);
            found.extend(knobs.map(|(likelihood, knob)| (std::cmp::Reverse(likelihood), knob.literals(outline))));
        }
        found.sort();
        found.dedup();
        found.into_iter().map(|(_, sites)| sites).filter(|sites| !sites.is_empty()).take(MOST_NUMBERS).collect()
    }

    /// Whether the card computes in bfloat16, and does not merely emulate it.
    pub fn has_bfloat16(&self) -> bool {
        self.settings.gpu.profile().capability >= (8, 0)
    }
}
