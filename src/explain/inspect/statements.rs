//! Puts a marker after each simple statement, so that a step can be followed line by line.

use ruff_python_ast::visitor::transformer::{self, Transformer};
use ruff_python_ast::{ExceptHandler, ModModule, Stmt, Suite};
use ruff_text_size::{Ranged, TextRange};

use crate::explain::markers::Marker;
use crate::explain::syntax;

pub fn instrument(module: &mut ModModule) {
    Marking.visit_body(&mut module.body);
    mark(&mut module.body);
}

struct Marking;

fn mark(body: &mut Suite) {
    for statement in std::mem::take(body) {
        // Other markers have no length.
        let counts = matches!(statement, Stmt::Assign(_) | Stmt::AugAssign(_) | Stmt::AnnAssign(_) | Stmt::Delete(_))
            || matches!(&statement, Stmt::Expr(expression) if !expression.range.is_empty() && !expression.value.is_string_literal_expr());
        let after = syntax::call(Marker::After, statement.start().to_u32(), [], TextRange::empty(statement.start()));
        body.push(statement);
        body.extend(counts.then(|| syntax::statement(after)));
    }
}

impl Transformer for Marking {
    fn visit_stmt(&self, statement: &mut Stmt) {
        transformer::walk_stmt(self, statement);
        match statement {
            Stmt::FunctionDef(function) => mark(&mut function.body),
            Stmt::For(each) => mark(&mut each.body),
            Stmt::While(repeat) => mark(&mut repeat.body),
            Stmt::With(with) => mark(&mut with.body),
            Stmt::If(branch) => {
                mark(&mut branch.body);
                branch.elif_else_clauses.iter_mut().for_each(|clause| mark(&mut clause.body));
            }
            Stmt::Try(attempt) => {
                [&mut attempt.body, &mut attempt.orelse, &mut attempt.finalbody].into_iter().for_each(mark);
                attempt.handlers.iter_mut().for_each(|ExceptHandler::ExceptHandler(handler)| mark(&mut handler.body));
            }
            _ => {}
        }
    }
}
