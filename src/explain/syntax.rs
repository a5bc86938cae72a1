//! Builds the pieces of syntax tree that call markers. Each takes the range of what it wraps, so lines stay true.

use ruff_python_ast::{self as ast, Expr, Stmt, name::Name};
use ruff_text_size::{Ranged, TextRange};

use super::markers::Marker;

/// `marker(site, *rest)`.
pub fn call(marker: Marker, site: u32, rest: impl IntoIterator<Item = Expr>, range: TextRange) -> Expr {
    let arguments = ast::Arguments {
        range,
        node_index: Default::default(),
        args: [number(site, range)].into_iter().chain(rest).collect(),
        keywords: Default::default(),
        runtime_args: None,
        runtime_bases: None,
    };
    let func = Box::new(name(marker.name(), range));
    Expr::Call(ast::ExprCall { node_index: Default::default(), range_start: range.start(), func, arguments })
}

/// Turns `value` into `marker(site, value, extra)`.
pub fn wrap(value: &mut Expr, marker: Marker, site: u32, extra: Option<Expr>) {
    let range = value.range();
    let inner = std::mem::replace(value, number(0, range));
    *value = call(marker, site, [inner].into_iter().chain(extra), range);
}

pub fn name(id: &str, range: TextRange) -> Expr {
    Expr::Name(ast::ExprName { node_index: Default::default(), range, id: Name::new(id), ctx: ast::ExprContext::Load })
}

pub fn number(value: u32, range: TextRange) -> Expr {
    let value = ast::Number::Int(value.into());
    Expr::NumberLiteral(ast::ExprNumberLiteral { node_index: Default::default(), range, value })
}

pub fn statement(value: Expr) -> Stmt {
    Stmt::Expr(ast::StmtExpr { node_index: Default::default(), range: value.range(), value: Box::new(value) })
}

pub fn try_finally(body: ast::Suite, last: Stmt) -> Stmt {
    Stmt::Try(ast::StmtTry {
        node_index: Default::default(),
        range: last.range(),
        body,
        handlers: Vec::new(),
        orelse: Default::default(),
        finalbody: [last].into(),
        is_star: false,
        runtime_body: None,
        runtime_handlers: None,
        runtime_orelse: None,
        runtime_finalbody: None,
    })
}

/// Turns `test` into `first and test`.
pub fn guard(test: &mut Expr, first: Expr) {
    let range = test.range();
    let values = vec![first, std::mem::replace(test, number(0, range))];
    *test = Expr::BoolOp(ast::ExprBoolOp {
        node_index: Default::default(),
        range,
        op: ast::BoolOp::And,
        values,
        runtime_values: None,
    });
}

/// Turns `stmt` into `if test: stmt`, which is one statement that evaluates `test` first.
pub fn precede(stmt: &mut Stmt, test: Expr) {
    let range = test.range();
    let inner = std::mem::replace(stmt, statement(number(0, range)));
    *stmt = Stmt::If(ast::StmtIf {
        node_index: Default::default(),
        range,
        test: Box::new(test),
        body: [inner].into(),
        elif_else_clauses: Vec::new(),
        runtime_body: None,
    });
}
