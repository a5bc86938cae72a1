//! What the form of an expression says.

use ruff_python_ast::{self as ast, Expr};

/// Calls whose result is no tensor.
const PLAIN_CALLS: [&str; 14] = [
    "bool", "float", "format", "int", "item", "len", "numel", "numpy", "range", "repr", "size", "str", "time", "tolist",
];

/// Functions whose result holds on to its arguments, as arithmetic does.
const COMBINERS: [&str; 8] = ["cat", "concat", "dict", "hstack", "list", "stack", "tuple", "vstack"];

/// The name of the function or method that a call calls.
pub fn called(expr: &Expr) -> Option<&str> {
    match &*expr.as_call_expr()?.func {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(attribute) => Some(attribute.attr.as_str()),
        _ => None,
    }
}

/// The receiver and the name of a method that is called.
pub fn method(expr: &Expr) -> Option<(&Expr, &str)> {
    let attribute = expr.as_call_expr()?.func.as_attribute_expr()?;
    Some((&attribute.value, attribute.attr.as_str()))
}

pub fn arguments(call: &ast::ExprCall) -> impl Iterator<Item = &Expr> {
    call.arguments.args.iter().chain(call.arguments.keywords.iter().map(|keyword| &keyword.value))
}

pub fn keyword<'a>(call: &'a ast::ExprCall, name: &str) -> Option<&'a ast::Keyword> {
    call.arguments.keywords.iter().find(|keyword| keyword.arg.as_ref().is_some_and(|arg| arg.as_str() == name))
}

/// `self.logs` of `self.logs["loss"]` or of `self.logs.setdefault("loss", [])`.
pub fn unsubscripted(expr: &Expr) -> &Expr {
    match (expr, method(expr)) {
        (Expr::Subscript(subscript), _) => unsubscripted(&subscript.value),
        (_, Some((receiver, _))) => unsubscripted(receiver),
        _ => expr,
    }
}

/// `logs` of `self.logs["loss"]`.
pub fn key(expr: &Expr) -> Option<&str> {
    match unsubscripted(expr) {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(attribute) => Some(attribute.attr.as_str()),
        _ => None,
    }
}

/// `self` of `self.logs["loss"]`.
pub fn root(expr: &Expr) -> Option<&str> {
    match unsubscripted(expr) {
        Expr::Attribute(attribute) => root(&attribute.value),
        other => key(other),
    }
}

pub fn is_read(expr: &Expr) -> bool {
    match expr {
        Expr::Name(ast::ExprName { ctx, .. })
        | Expr::Attribute(ast::ExprAttribute { ctx, .. })
        | Expr::Subscript(ast::ExprSubscript { ctx, .. }) => ctx.is_load(),
        _ => false,
    }
}

/// Whether it is certainly no tensor, and holds none.
pub fn is_plain(expr: &Expr) -> bool {
    leaves(expr).is_empty()
}

/// The operands that may be tensors, found by descending through arithmetic and displays.
pub fn leaves(expr: &Expr) -> Vec<&Expr> {
    let parts: Vec<&Expr> = match expr {
        Expr::BinOp(binary) => vec![&binary.left, &binary.right],
        Expr::UnaryOp(unary) => vec![&unary.operand],
        Expr::If(choice) => vec![&choice.body, &choice.orelse],
        Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }) => elts.iter().collect(),
        Expr::Dict(dict) => dict.items.iter().map(|item| &item.value).collect(),
        Expr::ListComp(ast::ExprListComp { elt, .. })
        | Expr::Generator(ast::ExprGenerator { elt, .. })
        | Expr::DictComp(ast::ExprDictComp { value: elt, .. }) => vec![elt],
        Expr::Call(call) => match called(expr) {
            Some(name) if PLAIN_CALLS.contains(&name) => Vec::new(),
            Some(name) if COMBINERS.contains(&name) => call.arguments.args.iter().chain(named(call, name)).collect(),
            Some("sum") if call.func.is_name_expr() => arguments(call).collect(),
            _ => return vec![expr],
        },
        Expr::Subscript(subscript) if key(&subscript.value) == Some("shape") => Vec::new(),
        Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_) | Expr::Lambda(_) => return vec![expr],
        _ => Vec::new(),
    };
    parts.into_iter().flat_map(leaves).collect()
}

/// The keyword arguments that a combiner keeps: all of `dict`'s, and not `dim`.
fn named<'a>(call: &'a ast::ExprCall, name: &str) -> impl Iterator<Item = &'a Expr> {
    let kept = if name == "dict" { &call.arguments.keywords[..] } else { &[] };
    kept.iter().map(|keyword| &keyword.value)
}
