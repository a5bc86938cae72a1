//! Puts the markers that shortening needs beside those of steps.
//!
//! ```text
//! for i, x in enumerate(<sized>(site, xs)):      while <more>(site) and test:
//!     if <due>(site, i % <period>(site, n), k) == k:
//! ```

use std::cell::{Cell, RefCell};

use ruff_python_ast::visitor::transformer::{self, Transformer};
use ruff_python_ast::{self as ast, CmpOp, Expr, Operator, Stmt, UnaryOp};
use ruff_text_size::{Ranged, TextRange};

use super::Key;
use crate::explain::markers::Marker;
use crate::explain::syntax;

/// Functions that give as many items as their first argument has.
const ADAPTERS: [&str; 5] = ["enumerate", "iter", "reversed", "tqdm", "zip"];

#[derive(Default)]
pub struct Sites {
    /// Each loop's site, its key, and whether a `break` or a `return` may end it.
    pub(super) loops: Vec<(u32, Key, bool)>,
    /// Each periodic test's site, and the offset at which its statement ends.
    pub(super) tests: Vec<(u32, u32)>,
}

/// `base` is added to every site. Without `shortens`, loops are only measured.
pub fn instrument(module: &mut ast::ModModule, base: u32, shortens: bool) -> Sites {
    let marking = Marking { base, shortens, ..Marking::default() };
    marking.visit_body(&mut module.body);
    marking.sites.into_inner()
}

#[derive(Default)]
struct Marking {
    base: u32,
    shortens: bool,
    sites: RefCell<Sites>,
    /// How many statements and comprehensions have been numbered.
    counts: [Cell<u32>; 2],
    /// Whether the current loop has a `break`, and a `return`.
    exits: Cell<(bool, bool)>,
    statement_end: Cell<u32>,
}

/// Whether evaluating it twice is the same as once.
fn is_simple(expr: &Expr) -> bool {
    match expr {
        Expr::NumberLiteral(_) | Expr::Name(_) => true,
        Expr::Attribute(attribute) => is_simple(&attribute.value),
        Expr::BinOp(operation) => is_simple(&operation.left) && is_simple(&operation.right),
        _ => false,
    }
}

fn source(items: &mut Expr) -> &mut Expr {
    let adapts = items.as_call_expr().is_some_and(|call| {
        let name = call.func.as_name_expr().map(|name| name.id.as_str());
        let name = name.or(call.func.as_attribute_expr().map(|attribute| attribute.attr.as_str()));
        name.is_some_and(|name| ADAPTERS.contains(&name))
            && call.arguments.args.first().is_some_and(|it| !it.is_starred_expr())
    });
    match (adapts, items) {
        (true, Expr::Call(call)) => source(&mut call.arguments.args[0]),
        (_, items) => items,
    }
}

impl Marking {
    fn note_loop(&self, range: TextRange, is_comprehension: bool, may_leave: bool) -> u32 {
        let (site, count) = (self.base + range.start().to_u32(), &self.counts[usize::from(is_comprehension)]);
        let key = (self.base, is_comprehension, count.replace(count.get() + 1));
        self.sites.borrow_mut().loops.push((site, key, may_leave));
        site
    }

    /// Marks `expr` if it is a remainder, which is compared with `wanted`.
    fn mark_remainder(&self, expr: &mut Expr, wanted: Expr) {
        let Expr::BinOp(ast::ExprBinOp { op: Operator::Mod, right, range, .. }) = expr else { return };
        let site = self.base + range.start().to_u32();
        self.sites.borrow_mut().tests.push((site, self.base + self.statement_end.get()));
        syntax::wrap(right, Marker::Period, site, None);
        syntax::wrap(expr, Marker::Due, site, Some(wanted));
    }
}

impl Transformer for Marking {
    fn visit_stmt(&self, stmt: &mut Stmt) {
        let (range, outer) = (stmt.range(), self.exits.take());
        self.statement_end.set(range.end().to_u32());
        if let (true, Stmt::If(branch)) = (self.shortens, &mut *stmt) {
            self.mark_remainder(&mut branch.test, syntax::number(0, range));
        }
        transformer::walk_stmt(self, stmt);
        let (breaks, returns) = self.exits.get();
        let (breaks, returns) = match stmt {
            Stmt::For(each) => {
                let site = self.note_loop(range, false, breaks || returns);
                syntax::wrap(source(&mut each.iter), Marker::Sized, site, None);
                (false, returns)
            }
            Stmt::While(repeat) => {
                let site = self.note_loop(range, false, true);
                if self.shortens {
                    syntax::guard(
                        &mut repeat.test,
                        syntax::call(Marker::More, site, [], TextRange::empty(range.start())),
                    );
                }
                (false, returns)
            }
            Stmt::FunctionDef(_) => (false, false),
            _ => (breaks || stmt.is_break_stmt(), returns || stmt.is_return_stmt()),
        };
        self.exits.set((outer.0 || breaks, outer.1 || returns));
    }

    fn visit_annotation(&self, _: &mut Expr) {}

    fn visit_expr(&self, expr: &mut Expr) {
        transformer::walk_expr(self, expr);
        match expr {
            Expr::ListComp(ast::ExprListComp { range, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { range, generators, .. })
            | Expr::DictComp(ast::ExprDictComp { range, generators, .. })
            | Expr::Generator(ast::ExprGenerator { range, generators, .. }) => {
                let site = self.note_loop(*range, true, false);
                syntax::wrap(source(&mut generators[0].iter), Marker::Sized, site, None);
            }
            Expr::Compare(test) if self.shortens => {
                if let ([CmpOp::Eq | CmpOp::NotEq], [wanted]) = (&*test.ops, &*test.comparators)
                    && is_simple(wanted)
                {
                    self.mark_remainder(&mut test.left, wanted.clone());
                }
            }
            Expr::UnaryOp(ast::ExprUnaryOp { op: UnaryOp::Not, operand, range, .. }) if self.shortens => {
                self.mark_remainder(operand, syntax::number(0, *range));
            }
            _ => {}
        }
    }
}
