//! A script's statements in a flat list, and the stores among them.
//!
//! The heap says what holds memory. The outline only says where the script puts things there, and where an edit can go.

mod expressions;
mod faults;
mod flow;

use std::ops::Range;

pub use expressions::{called, is_plain, key, keyword, leaves, method, root, unsubscripted};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use crate::python::Script;

/// Methods that put their arguments into their receiver.
const ADDERS: [&str; 10] =
    ["add", "append", "appendleft", "extend", "extendleft", "insert", "push", "put", "setdefault", "update"];

/// An index into [`Outline::places`]. Places are in the order of the text.
pub type At = usize;

pub struct Place<'a> {
    pub stmt: &'a Stmt,
    pub parent: Option<At>,
    /// The `def` around it.
    pub function: Option<At>,
    /// The statements of its block, itself among them.
    pub block: &'a [Stmt],
    /// The place after the last one nested in it.
    pub end: At,
    /// All of its expressions at any depth, but not those of the statements nested in it.
    pub exprs: Vec<&'a Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum How {
    Assigns,
    /// As the part of a tuple with this index.
    Unpacks(usize),
    Augments,
    /// With a method such as `append`.
    Adds,
    Iterates,
}

pub struct Store<'a> {
    pub at: At,
    pub how: How,
    pub target: &'a Expr,
    pub values: Vec<&'a Expr>,
}

pub struct Outline<'a> {
    pub script: &'a Script,
    pub places: Vec<Place<'a>>,
    pub stores: Vec<Store<'a>>,
    open: Option<At>,
    block: &'a [Stmt],
}

/// The statements of a script that has compiled.
pub fn parse(script: &Script) -> ast::Suite {
    ruff_python_parser::parse_module(script.text()).map(|parsed| parsed.into_syntax().body).unwrap_or_default()
}

impl<'a> Visitor<'a> for Outline<'a> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        let outer = std::mem::replace(&mut self.block, body);
        visitor::walk_body(self, body);
        self.block = outer;
    }

    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let (at, parent) = (self.places.len(), self.open);
        let function = parent.and_then(|parent| match self.places[parent].stmt {
            Stmt::FunctionDef(_) => Some(parent),
            _ => self.places[parent].function,
        });
        self.places.push(Place { stmt, parent, function, block: self.block, end: at, exprs: Vec::new() });
        match stmt {
            Stmt::Assign(assign) => assign.targets.iter().for_each(|to| self.bind(at, How::Assigns, to, &assign.value)),
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.bind(at, How::Assigns, target, value);
            }
            Stmt::AugAssign(assign) => self.bind(at, How::Augments, &assign.target, &assign.value),
            Stmt::For(each) => self.bind(at, How::Iterates, &each.target, &each.iter),
            _ => {}
        }
        self.open = Some(at);
        visitor::walk_stmt(self, stmt);
        self.open = parent;
        self.places[at].end = self.places.len();
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let Some(at) = self.open else { return };
        self.places[at].exprs.push(expr);
        if let (Some((target, name)), Expr::Call(call)) = (method(expr), expr) {
            // `total.add_(loss)` ties `total` to the graph as `+=` does.
            let in_place = name.ends_with('_') && !name.starts_with('_');
            if in_place || ADDERS.contains(&name) {
                let how = if in_place { How::Augments } else { How::Adds };
                self.stores.push(Store { at, how, target, values: expressions::arguments(call).collect() });
            }
        }
        visitor::walk_expr(self, expr);
    }
}

impl<'a> Outline<'a> {
    pub fn new(script: &'a Script, body: &'a [Stmt]) -> Self {
        let mut outline = Self { script, places: Vec::new(), stores: Vec::new(), open: None, block: body };
        outline.visit_body(body);
        outline
    }

    fn bind(&mut self, at: At, how: How, target: &'a Expr, value: &'a Expr) {
        match (target, value) {
            (Expr::Tuple(targets), Expr::Tuple(values)) if how == How::Assigns && targets.len() == values.len() => {
                targets.elts.iter().zip(&values.elts).for_each(|(target, value)| self.bind(at, how, target, value));
            }
            (Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }), _) => {
                for (index, part) in elts.iter().enumerate() {
                    self.bind(at, if how == How::Assigns { How::Unpacks(index) } else { how }, part, value);
                }
            }
            _ => self.stores.push(Store { at, how, target, values: vec![value] }),
        }
    }

    pub fn text(&self, node: &impl Ranged) -> &'a str {
        &self.script.text()[node.range()]
    }

    pub fn line_of(&self, node: &impl Ranged) -> u32 {
        self.script.line_at(node.start().to_usize())
    }

    pub fn line(&self, at: At) -> u32 {
        self.line_of(self.places[at].stmt)
    }

    pub fn covers(&self, at: At, line: u32) -> bool {
        (self.line(at)..=self.script.line_at(self.places[at].stmt.end().to_usize())).contains(&line)
    }

    /// The innermost statement on a line.
    pub fn at_line(&self, line: u32) -> Option<At> {
        self.all().rfind(|&at| self.covers(at, line))
    }

    pub fn all(&self) -> Range<At> {
        0..self.places.len()
    }

    /// A statement and those nested in it.
    pub fn within(&self, at: At) -> Range<At> {
        at..self.places[at].end
    }

    /// The statements of the function, or the script, that a statement belongs to.
    pub fn scope(&self, at: At) -> Range<At> {
        self.places[at].function.map_or(self.all(), |function| function + 1..self.places[function].end)
    }

    /// A statement and then those around it, as far as its function.
    pub fn outwards(&self, at: At) -> impl Iterator<Item = At> {
        let function = self.places[at].function;
        std::iter::successors(Some(at), |&at| self.places[at].parent).take_while(move |&at| Some(at) != function)
    }

    pub fn is_loop(&self, at: At) -> bool {
        matches!(self.places[at].stmt, Stmt::For(_) | Stmt::While(_))
    }

    pub fn loop_around(&self, at: At) -> Option<At> {
        self.outwards(at).skip(1).find(|&at| self.is_loop(at))
    }

    /// The statement of the same block as `at` that is, or contains, `inner`.
    pub fn beside(&self, at: At, inner: At) -> Option<At> {
        let mut around = std::iter::successors(Some(inner), |&at| self.places[at].parent);
        around.find(|&other| std::ptr::eq(self.places[other].block, self.places[at].block))
    }

    pub fn definition(&self, at: At) -> Option<&'a ast::StmtFunctionDef> {
        self.places[self.places[at].function?].stmt.as_function_def_stmt()
    }

    pub fn function_name(&self, at: At) -> Option<&'a str> {
        self.definition(at).map(|function| function.name.as_str())
    }

    pub fn exprs(&self, places: Range<At>) -> impl DoubleEndedIterator<Item = (At, &'a Expr)> {
        places.flat_map(|at| self.places[at].exprs.iter().map(move |expr| (at, *expr)))
    }

    /// The calls of any function or method with this name.
    pub fn calls(&self, places: Range<At>, name: &str) -> impl Iterator<Item = (At, &'a ast::ExprCall)> {
        let named = self.exprs(places).filter(move |(_, expr)| called(expr) == Some(name));
        named.filter_map(|(at, expr)| Some((at, expr.as_call_expr()?)))
    }

    /// The calls that run a backward pass.
    pub fn backward_calls(&self, places: Range<At>) -> impl Iterator<Item = (At, &'a ast::ExprCall)> {
        self.calls(places.clone(), "backward").chain(self.calls(places, "grad"))
    }

    /// Those that are given `option=True`.
    pub fn backward_with(&self, option: &str) -> impl Iterator<Item = (At, &'a ast::ExprCall)> {
        let is_on = move |call| keyword(call, option).is_some_and(|given| self.text(&given.value) != "False");
        self.backward_calls(self.all()).filter(move |(_, call)| is_on(call))
    }

    /// Where a variable or an attribute, spelled so, is read, written or deleted.
    pub fn mentions(&self, places: Range<At>, text: &str) -> impl DoubleEndedIterator<Item = (At, &'a Expr)> {
        self.exprs(places).filter(move |(_, expr)| self.text(*expr) == text)
    }

    pub fn reads(&self, places: Range<At>, text: &str) -> impl DoubleEndedIterator<Item = (At, &'a Expr)> {
        self.mentions(places, text).filter(|(_, expr)| expressions::is_read(expr))
    }
}
