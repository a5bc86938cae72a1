//! Follows values through the text, within one script.

use std::ops::RangeInclusive;

use ruff_python_ast::{ExceptHandler, Expr, Stmt};
use ruff_text_size::Ranged;

use super::expressions::arguments;
use super::{At, How, Outline, Store, called, is_plain, key, keyword, leaves, method, unsubscripted};

impl<'a> Outline<'a> {
    /// The container or variable that a store puts things in, as the script spells it.
    pub fn holder(&self, store: &Store) -> &'a str {
        self.text(unsubscripted(store.target))
    }

    /// The stores that bind a variable or an attribute, spelled so, in the scope of a statement.
    pub fn bindings(&self, at: At, text: &str) -> impl DoubleEndedIterator<Item = &Store<'a>> {
        let function = self.places[at].function;
        self.stores.iter().filter(move |store| {
            store.how != How::Adds && self.places[store.at].function == function && self.text(store.target) == text
        })
    }

    /// The last binding of a variable before a statement.
    pub fn source(&self, at: At, text: &str) -> Option<&Store<'a>> {
        self.bindings(at, text).rfind(|store| store.at < at)
    }

    /// Whether the new value may be built from the old one, in the same statement or by way of others.
    pub fn is_carried(&self, store: &Store) -> bool {
        if matches!(store.how, How::Adds | How::Iterates) {
            return false;
        }
        let text = self.text(store.target);
        let round = self.outwards(store.at).skip(1).find(|&at| self.is_loop(at));
        let start = round.or(self.places[store.at].function.filter(|_| !store.target.is_name_expr()));
        let Some(start) = start else { return false };
        let first = self.bindings(store.at, text).find(|other| other.at > start).unwrap_or(store);
        first.how == How::Augments || self.reads(start + 1..first.at + 1, text).next().is_some()
    }

    /// Whether it adds to what is there, so that running it again and again can pile things up.
    pub fn piles_up(&self, store: &Store) -> bool {
        matches!(store.how, How::Adds | How::Augments) || store.target.is_subscript_expr() || self.is_carried(store)
    }

    /// Whether it is state that a model or an update reads and replaces, and not a running sum.
    pub fn is_state(&self, store: &Store) -> bool {
        let text = self.text(store.target);
        let is_operand = store.values.iter().flat_map(|value| leaves(value)).any(|leaf| self.text(leaf) == text);
        let earlier = self.loop_around(store.at).map_or(0..0, |start| start + 1..store.at);
        self.is_carried(store)
            && store.how != How::Augments
            && (!is_operand || self.reads(earlier, text).any(|(at, _)| matches!(self.places[at].stmt, Stmt::Assign(_))))
    }

    /// What a store adds that may be a tensor. A variable that stands for a display is followed into it.
    pub fn stored(&self, store: &Store<'a>) -> Vec<(At, &'a Expr)> {
        let holder = self.holder(store);
        let all = store.values.iter().flat_map(|value| leaves(value));
        all.filter(|leaf| self.text(unsubscripted(leaf)) != holder)
            .flat_map(|leaf| self.parts(store.at, leaf, 3))
            .collect()
    }

    pub fn parts(&self, at: At, leaf: &'a Expr, depth: u32) -> Vec<(At, &'a Expr)> {
        if let Some(call) = leaf.as_call_expr().filter(|_| self.makes_record(leaf)) {
            return arguments(call).flat_map(leaves).flat_map(|field| self.parts(at, field, depth)).collect();
        }
        let source = self.source(at, self.text(leaf)).filter(|_| leaf.is_name_expr());
        let (from, value, how) =
            source.map_or((at, leaf, How::Assigns), |it| (it.at, it.values.first().copied().unwrap_or(leaf), it.how));
        if how == How::Iterates {
            let counts = |name| called(value) == Some(name);
            let is_first = matches!(self.places[from].stmt, Stmt::For(each) if self.text(&*each.target).starts_with(self.text(leaf)));
            let is_counter = counts("range") || counts("trange") || (counts("enumerate") && is_first);
            return if is_counter { Vec::new() } else { vec![(at, leaf)] };
        }
        let (from, value) = self.returned(value).unwrap_or((from, value));
        let value = match (how, value) {
            (How::Unpacks(index), Expr::Tuple(tuple)) => tuple.elts.get(index).unwrap_or(value),
            (How::Assigns, _) => value,
            _ => return vec![(at, leaf)],
        };
        let is_display =
            matches!(value, Expr::Dict(_) | Expr::Tuple(_) | Expr::List(_)) || called(value) == Some("dict");
        let is_rebound = source.is_some() && self.bindings(at, self.text(leaf)).count() > 1;
        if depth > 0 && (is_display || is_plain(value)) && !is_rebound {
            leaves(value).into_iter().flat_map(|leaf| self.parts(from, leaf, depth - 1)).collect()
        } else {
            vec![(at, leaf)]
        }
    }

    /// Whether a call makes one of the script's named tuples or data classes, from fields that are spelled out.
    fn makes_record(&self, call: &Expr) -> bool {
        let Some(name) = called(call) else { return false };
        let is_class = |at: At| {
            self.places[at].stmt.as_class_def_stmt().is_some_and(|class| class.name.as_str() == name)
                && self.places[at].exprs.iter().any(|expr| matches!(key(expr), Some("NamedTuple" | "dataclass")))
        };
        let is_tuple = |store: &Store| {
            key(store.target) == Some(name) && store.values.iter().any(|it| called(it) == Some("namedtuple"))
        };
        call.as_call_expr().is_some_and(|call| !arguments(call).any(Expr::is_starred_expr))
            && (self.stores.iter().any(is_tuple) || self.all().any(is_class))
    }

    /// The `def` of the script that a call refers to, if only one has that name.
    pub fn callee(&self, call: &Expr) -> Option<At> {
        let name = called(call)?;
        let is_named =
            |&at: &At| self.places[at].stmt.as_function_def_stmt().is_some_and(|it| it.name.as_str() == name);
        let mut found = self.all().filter(is_named);
        found.next().filter(|_| found.next().is_none())
    }

    /// What the last `return` of the function that is called gives.
    pub fn returned(&self, call: &Expr) -> Option<(At, &'a Expr)> {
        let function = self.callee(call)?;
        let mut own = self.within(function).filter(|&at| self.places[at].function == Some(function));
        own.rfind(|&at| self.places[at].stmt.is_return_stmt())
            .and_then(|at| Some((at, self.places[at].stmt.as_return_stmt()?.value.as_deref()?)))
    }

    /// What the script's calls pass for a parameter of the function around a statement: the place, the call, the value.
    pub fn passed(&self, at: At, parameter: &Expr) -> Vec<(At, &'a Expr, &'a Expr)> {
        let (name, Some(function)) = (self.text(parameter), self.definition(at)) else { return Vec::new() };
        let names: Vec<&str> = function.parameters.iter().map(|it| it.name().as_str()).collect();
        let Some(index) = names.iter().skip_while(|name| **name == "self").position(|other| *other == name) else {
            return Vec::new();
        };
        let calls = self.exprs(self.all()).filter(|(_, expr)| called(expr) == Some(function.name.as_str()));
        let given = calls.filter_map(|(at, expr)| {
            let call = expr.as_call_expr()?;
            Some((at, expr, call.arguments.args.get(index).or(keyword(call, name).map(|it| &it.value))?))
        });
        given.filter(|(_, _, value)| !is_plain(value)).collect()
    }

    /// Whether a variable is the exception of an `except` clause around a statement.
    pub fn is_exception(&self, at: At, name: &Expr) -> bool {
        let handlers =
            self.outwards(at).filter_map(|at| self.places[at].stmt.as_try_stmt()).flat_map(|it| &it.handlers);
        let mut names = handlers.filter_map(|ExceptHandler::ExceptHandler(handler)| handler.name.as_ref());
        names.any(|bound| bound.as_str() == self.text(name))
    }

    /// The places where the script looks into a store's container, under any spelling that ends in its name.
    pub fn uses(&self, store: &Store) -> Vec<(At, &'a Expr)> {
        let is_written = |expr: &Expr| self.stores.iter().any(|it| unsubscripted(it.target).range() == expr.range());
        let is_counted = |at: At, expr: &Expr| {
            self.calls(at..at + 1, "len").any(|(_, call)| call.arguments.range().contains_range(expr.range()))
        };
        let named = self
            .exprs(self.all())
            .filter(|(_, expr)| matches!(expr, Expr::Name(_) | Expr::Attribute(_)) && key(expr) == key(store.target));
        named.filter(|&(at, expr)| !is_written(expr) && !is_counted(at, expr)).collect()
    }

    pub fn is_used(&self, store: &Store) -> bool {
        self.is_carried(store) || !self.uses(store).is_empty()
    }

    /// A statement that keeps a store's container to some length: a slice of itself, or a change that depends on `len`.
    pub fn trim(&self, store: &Store) -> Option<At> {
        let is_it = |expr: &Expr| key(expr) == key(store.target);
        let changes = |at: At| match self.places[at].stmt {
            Stmt::Delete(deletion) => deletion.targets.iter().any(is_it),
            _ => self.places[at]
                .exprs
                .iter()
                .filter_map(|expr| method(expr))
                .any(|(receiver, name)| is_it(receiver) && matches!(name, "append" | "clear" | "pop" | "popleft")),
        };
        self.all().find(|&at| match self.places[at].stmt {
            Stmt::Assign(assign) => {
                let sliced = assign.value.as_subscript_expr().is_some_and(|it| it.slice.is_slice_expr());
                sliced && is_it(&assign.value) && assign.targets.iter().any(is_it)
            }
            Stmt::If(_) | Stmt::While(_) => {
                self.calls(at..at + 1, "len").any(|(_, call)| call.arguments.args.iter().any(is_it))
                    && self.within(at).any(changes)
            }
            _ => false,
        })
    }

    /// Whether some lines call the function that a line is in, at once or through others.
    pub fn calls_into(&self, lines: RangeInclusive<u32>, line: u32) -> bool {
        let mut reached: Vec<At> = self.all().filter(|&at| lines.contains(&self.line(at))).collect();
        let (mut next, mut functions) = (0, Vec::new());
        while let Some(&at) = reached.get(next) {
            for function in self.places[at].exprs.iter().filter_map(|expr| self.callee(expr)) {
                if !functions.contains(&function) {
                    functions.push(function);
                    reached.extend(self.within(function));
                }
            }
            next += 1;
        }
        functions.into_iter().any(|function| self.covers(function, line))
    }

    /// The statement on a line that runs a backward pass, or else the last one there.
    pub fn backward_at(&self, line: u32) -> Option<At> {
        let runs_one = |&at: &At| self.covers(at, line) && self.backward_calls(at..at + 1).next().is_some();
        self.all().rfind(runs_one).or(self.at_line(line))
    }

    /// The reads of variables that a statement depends on within its block or loop, nearest first.
    pub fn slice(&self, at: At) -> Vec<(At, &'a Expr)> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![at], vec![at]);
        while let Some(at) = pending.pop() {
            let is_callee = |name: &Expr| {
                self.places[at]
                    .exprs
                    .iter()
                    .filter_map(|it| it.as_call_expr())
                    .any(|call| call.func.range() == name.range())
            };
            let names = self.places[at].exprs.iter().filter(|it| it.as_name_expr().is_some_and(|it| it.ctx.is_load()));
            for &name in names.filter(|name| !is_callee(name)) {
                let Some(source) = self.source(at, self.text(name)) else { continue };
                found.push((at, name));
                if !seen.contains(&source.at) {
                    seen.push(source.at);
                    pending.push(source.at);
                }
            }
        }
        found.sort_by_key(|&(at, _)| std::cmp::Reverse(at));
        found
    }

    /// Whether a statement is `earlier`, or reads what that made, at once or by way of others.
    pub fn depends_on(&self, at: At, earlier: At) -> bool {
        let comes_from_it =
            |&(place, name): &(At, &Expr)| self.source(place, self.text(name)).is_some_and(|it| it.at == earlier);
        at == earlier || self.slice(at).iter().any(comes_from_it)
    }

    /// The statement that calls `backward()` on a variable, or on arithmetic with it.
    pub fn backward_on(&self, at: At, text: &str) -> Option<(At, &'a Expr)> {
        self.exprs(self.scope(at)).find_map(|(at, expr)| {
            let (receiver, _) = method(expr).filter(|(_, name)| *name == "backward")?;
            leaves(receiver).iter().any(|leaf| self.text(*leaf) == text).then_some((at, receiver))
        })
    }
}
