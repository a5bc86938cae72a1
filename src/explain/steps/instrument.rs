//! Puts markers on the script's loops.
//!
//! ```text
//! for x in <enter>(site, xs):        [<end>(site, f(x)) for x in <enter>(site, xs) if <begin>(site)]
//!     <begin>(site)
//!     try: ...
//!     finally: <end>(site)
//! ```

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use ruff_python_ast::visitor::transformer::{self, Transformer};
use ruff_python_ast::{self as ast, Comprehension, ExceptHandler, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use crate::explain::markers::Marker;
use crate::explain::syntax;

/// Python allows 20 nested blocks, and markers add one to each loop.
const MAX_DEPTH: u32 = 6;

/// Gives the sites that are comprehensions. `base` is added to every site.
pub fn instrument(module: &mut ast::ModModule, base: u32) -> HashSet<u32> {
    let marking = Marking { base, ..Marking::default() };
    marking.visit_body(&mut module.body);
    marking.comprehensions.into_inner()
}

#[derive(Default)]
struct Marking {
    base: u32,
    depth: Cell<u32>,
    /// How many yields and awaits have been seen in the current function.
    suspensions: Cell<u32>,
    comprehensions: RefCell<HashSet<u32>>,
}

impl Marking {
    /// Whether what `walk` visits runs through without handing control back to its caller.
    fn runs_through(&self, walk: impl FnOnce()) -> bool {
        let before = self.suspensions.get();
        walk();
        self.suspensions.get() == before
    }

    fn mark_loop(&self, stmt: &mut Stmt) {
        let (site, header) = (self.base + stmt.start().to_u32(), TextRange::empty(stmt.start()));
        let marker = |marker| syntax::call(marker, site, [], header);
        let bracket = |body: &mut ast::Suite| {
            let guarded = syntax::try_finally(std::mem::take(body), syntax::statement(marker(Marker::End)));
            body.extend([syntax::statement(marker(Marker::Begin)), guarded]);
        };
        match stmt {
            Stmt::For(each) if !each.is_async => {
                syntax::wrap(&mut each.iter, Marker::Enter, site, None);
                bracket(&mut each.body);
            }
            Stmt::While(repeat) => {
                bracket(&mut repeat.body);
                syntax::precede(stmt, marker(Marker::Enter));
            }
            _ => {}
        }
    }

    fn mark_comprehension(&self, range: TextRange, element: &mut Expr, clauses: &mut [Comprehension]) {
        if clauses.iter().any(|clause| clause.is_async) {
            return;
        }
        let site = self.base + range.start().to_u32();
        self.comprehensions.borrow_mut().insert(site);
        syntax::wrap(&mut clauses[0].iter, Marker::Enter, site, None);
        clauses[clauses.len() - 1].ifs.push(syntax::call(Marker::Begin, site, [], element.range()));
        syntax::wrap(element, Marker::End, site, None);
    }
}

impl Transformer for Marking {
    fn visit_stmt(&self, stmt: &mut Stmt) {
        match stmt {
            Stmt::For(_) | Stmt::While(_) => {
                let depth = self.depth.replace(self.depth.get() + 1);
                if self.runs_through(|| transformer::walk_stmt(self, stmt)) && depth < MAX_DEPTH {
                    self.mark_loop(stmt);
                }
                self.depth.set(depth);
            }
            Stmt::FunctionDef(_) => {
                let outer = (self.depth.take(), self.suspensions.take());
                transformer::walk_stmt(self, stmt);
                self.depth.set(outer.0);
                self.suspensions.set(outer.1);
            }
            _ => transformer::walk_stmt(self, stmt),
        }
    }

    fn visit_annotation(&self, _: &mut Expr) {}

    fn visit_except_handler(&self, handler: &mut ExceptHandler) {
        transformer::walk_except_handler(self, handler);
        let header = TextRange::empty(handler.start());
        let ExceptHandler::ExceptHandler(handler) = handler;
        handler.body.insert(0, syntax::statement(syntax::call(Marker::Caught, 0, [], header)));
    }

    fn visit_expr(&self, expr: &mut Expr) {
        if matches!(expr, Expr::Yield(_) | Expr::YieldFrom(_) | Expr::Await(_)) {
            self.suspensions.update(|count| count + 1);
        }
        if !self.runs_through(|| transformer::walk_expr(self, expr)) {
            return;
        }
        match expr {
            Expr::ListComp(ast::ExprListComp { range, elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { range, elt, generators, .. })
            | Expr::DictComp(ast::ExprDictComp { range, value: elt, generators, .. }) => {
                self.mark_comprehension(*range, elt, generators);
            }
            // A generator that is handed straight to a call, as in `sum(...)`, is used up there.
            Expr::Call(call) => {
                if let Some(Expr::Generator(generator)) = call.arguments.args.first_mut() {
                    self.mark_comprehension(generator.range, &mut generator.elt, &mut generator.generators);
                }
            }
            _ => {}
        }
    }
}
