//! How each name is used. Scopes are ignored: in a fragment, a name means the same thing everywhere.

use std::collections::{BTreeSet, HashMap};

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};

/// Functions that hand on the items of their first argument.
const ADAPTERS: [&str; 5] = ["cycle", "iter", "list", "reversed", "tqdm"];

#[derive(Default)]
pub struct Use<'a> {
    pub attributes: BTreeSet<&'a str>,
    /// Its subscripts that are strings, and whether it has others.
    pub keys: BTreeSet<&'a str>,
    pub is_indexed: bool,
    pub calls: Vec<&'a ast::ExprCall>,
    /// What its call's result is assigned to, and what its items are.
    pub result: Option<&'a Expr>,
    pub item: Option<&'a Expr>,
    /// The number of names that it is unpacked into.
    pub parts: usize,
    pub is_splatted: bool,
    pub is_counted_to: bool,
    pub is_moved_to: bool,
    pub is_augmented: bool,
    pub is_tested: bool,
}

impl Use<'_> {
    pub fn has(&self, attributes: &str) -> bool {
        attributes.split(' ').any(|attribute| self.attributes.contains(attribute))
    }
}

/// By paths such as `args.lr` and `config["lr"]`. Any other subscript is `[]`.
#[derive(Default)]
pub struct Uses<'a> {
    by_path: HashMap<String, Use<'a>>,
    unused: Use<'a>,
    /// Every call, in the order of the text.
    pub calls: Vec<&'a ast::ExprCall>,
}

pub fn path(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Name(name) => Some(name.id.to_string()),
        Expr::Attribute(attribute) => Some(format!("{}.{}", path(&attribute.value)?, attribute.attr)),
        Expr::Subscript(subscript) => {
            let key = subscript.slice.as_string_literal_expr().map(|key| format!("{:?}", key.value.to_str()));
            Some(format!("{}[{}]", path(&subscript.value)?, key.unwrap_or_default()))
        }
        _ => None,
    }
}

/// The last part of the name of what is called.
pub fn callee(call: &ast::ExprCall) -> &str {
    match &*call.func {
        Expr::Name(name) => &name.id,
        Expr::Attribute(attribute) => &attribute.attr,
        _ => "",
    }
}

pub fn elements(target: &Expr) -> Option<&[Expr]> {
    match target {
        Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => Some(elts),
        _ => None,
    }
}

impl<'a> Uses<'a> {
    pub fn of(body: &'a [Stmt]) -> Self {
        let mut uses = Self::default();
        uses.visit_body(body);
        uses
    }

    pub fn get(&self, path: &str) -> &Use<'a> {
        self.by_path.get(path).unwrap_or(&self.unused)
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &Use<'a>)> {
        self.by_path.iter().map(|(path, usage)| (path.as_str(), usage))
    }

    fn note(&mut self, expr: &Expr, change: impl FnOnce(&mut Use<'a>)) {
        if let Some(path) = path(expr) {
            change(self.by_path.entry(path).or_default());
        }
    }

    fn iterated(&mut self, items: &'a Expr, target: &'a Expr) {
        let Expr::Call(call) = items else { return self.note(items, |usage| _ = usage.item.get_or_insert(target)) };
        match (callee(call), &call.arguments.args[..], elements(target)) {
            ("enumerate", [inner, ..], Some([_, item])) => self.iterated(inner, item),
            ("zip", columns, Some(parts)) => {
                columns.iter().zip(parts).for_each(|(column, part)| self.iterated(column, part))
            }
            (name, [inner, ..], _) if ADAPTERS.contains(&name) => self.iterated(inner, target),
            _ => self.note(&call.func, |usage| _ = usage.item.get_or_insert(target)),
        }
    }

    fn assigned(&mut self, target: &'a Expr, value: &'a Expr) {
        let Expr::Call(call) = value else {
            return self.note(value, |usage| usage.parts = elements(target).map_or(usage.parts, <[Expr]>::len));
        };
        match (callee(call), &*call.func, call.arguments.args.first()) {
            ("next", _, Some(items)) => self.iterated(items, target),
            ("to" | "cuda", Expr::Attribute(method), _) => self.assigned(target, &method.value),
            _ => self.note(&call.func, |usage| _ = usage.result.get_or_insert(target)),
        }
    }
}

impl<'a> Visitor<'a> for Uses<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::For(each) => self.iterated(&each.iter, &each.target),
            Stmt::Assign(assign) => self.assigned(&assign.targets[0], &assign.value),
            Stmt::AugAssign(assign) => self.note(&assign.target, |usage| usage.is_augmented = true),
            Stmt::If(branch) => self.note(&branch.test, |usage| usage.is_tested = true),
            _ => {}
        }
        visitor::walk_stmt(self, stmt);
    }

    fn visit_comprehension(&mut self, clause: &'a ast::Comprehension) {
        self.iterated(&clause.iter, &clause.target);
        visitor::walk_comprehension(self, clause);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Attribute(attribute) => {
                self.note(&attribute.value, |usage| _ = usage.attributes.insert(&attribute.attr))
            }
            Expr::Subscript(subscript) => self.note(&subscript.value, |usage| match &*subscript.slice {
                Expr::StringLiteral(key) => _ = usage.keys.insert(key.value.to_str()),
                _ => usage.is_indexed = true,
            }),
            Expr::Call(call) => {
                self.calls.push(call);
                self.note(&call.func, |usage| usage.calls.push(call));
                for argument in &call.arguments.args {
                    self.note(argument, |usage| {
                        usage.is_counted_to |= matches!(callee(call), "range" | "trange");
                        usage.is_moved_to |= callee(call) == "to";
                    });
                }
                for keyword in call.arguments.keywords.iter().filter(|keyword| keyword.arg.is_none()) {
                    self.note(&keyword.value, |usage| usage.is_splatted = true);
                }
            }
            _ => {}
        }
        visitor::walk_expr(self, expr);
    }
}
