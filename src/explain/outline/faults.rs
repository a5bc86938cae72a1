//! What the text says about a backward pass that failed.

use std::ops::Range;

use ruff_python_ast::Expr;

use super::{At, How, Outline, Store, key, method, root};
use crate::tensor::ledger::Fault;

impl<'a> Outline<'a> {
    /// The variables through which two backward passes may reach the same nodes, likeliest first, each with a place that reads it.
    pub fn shared_between(&self, fault: &Fault) -> Vec<(At, &'a Expr)> {
        let (Some(first), Some(second)) = (self.backward_at(fault.spoiled_on), self.backward_at(fault.line)) else {
            return Vec::new();
        };
        let later = self.slice(second);
        let source = |at, name| self.source(at, self.text(name)).map(|store| store.at);
        let mut shared = self.slice(first);
        shared.retain(|&(at, name)| {
            later.iter().any(|&(other, read)| {
                other != at && self.text(read) == self.text(name) && source(other, read) == source(at, name)
            })
        });
        let made_it = |at, name| source(at, name).is_some_and(|from| self.covers(from, fault.made_on));
        shared.sort_by_key(|&(at, name)| std::cmp::Reverse((made_it(at, name), source(at, name))));
        shared
    }

    /// The stores that carry a tensor from one step into the backward of the next, by their places in `stores`.
    pub fn carried_into(&self, fault: &Fault) -> Vec<usize> {
        let Some(backward) = self.backward_at(fault.line) else { return Vec::new() };
        let read = self.slice(backward);
        let feeds =
            |store: &Store| !store.target.is_name_expr() || read.iter().any(|(_, name)| key(name) == key(store.target));
        let carried = self
            .stores
            .iter()
            .enumerate()
            .filter(|(_, it)| self.is_carried(it) && feeds(it) && !self.stored(it).is_empty());
        let mut carried: Vec<_> = carried.collect();
        carried.sort_by_key(|(_, store)| (!self.is_state(store), !self.covers(store.at, fault.made_on)));
        carried.into_iter().map(|(index, _)| index).collect()
    }

    /// The loop around a backward pass, or else its function.
    fn step_around(&self, backward: At) -> Range<At> {
        self.loop_around(backward).map_or(self.scope(backward), |round| self.within(round))
    }

    /// How a step spells a store's container, where it reads that before its backward.
    pub fn read_before(&self, backward: At, store: &Store) -> Option<&'a str> {
        let earlier = self.step_around(backward).start..=backward;
        self.uses(store).into_iter().find(|(at, _)| earlier.contains(at)).map(|(_, read)| self.text(read))
    }

    /// The assignment, outside the step, that made the graph which every step's backward walks.
    pub fn made_once(&self, fault: &Fault) -> Option<&Store<'a>> {
        let is_repeated = fault.line == fault.spoiled_on && !fault.overwritten;
        let step = self.step_around(self.backward_at(fault.line).filter(|_| is_repeated)?);
        self.stores.iter().rfind(|store| {
            let line = self.line(store.at);
            store.how == How::Assigns
                && !step.contains(&store.at)
                && (self.covers(store.at, fault.made_on) || self.calls_into(line..=line, fault.made_on))
                && self.reads(step.clone(), self.text(store.target)).next().is_some()
        })
    }

    /// Whether there is an optimizer, and a statement's value comes from nothing that one is given.
    pub fn is_untrained(&self, at: At) -> bool {
        let names = |at: At| {
            let places =
                self.slice(at).into_iter().filter_map(|(at, name)| self.source(at, self.text(name))).map(|it| it.at);
            places
                .chain([at])
                .flat_map(|at| self.exprs(at..at + 1))
                .filter(|(_, expr)| expr.is_name_expr())
                .map(|(_, name)| self.text(name))
                .collect::<Vec<_>>()
        };
        let steps = self.calls(self.all(), "step").filter_map(|(_, call)| key(&call.func.as_attribute_expr()?.value));
        let optimizers: Vec<&str> = steps.collect();
        let made = self.stores.iter().filter(|store| key(store.target).is_some_and(|name| optimizers.contains(&name)));
        let given = made.flat_map(|store| self.exprs(store.at..store.at + 1)).filter_map(|(_, expr)| root(expr));
        let owners = self
            .exprs(self.all())
            .filter_map(|(_, expr)| method(expr))
            .filter(|(_, name)| name.ends_with("parameters"));
        let mut trained = given.chain(owners.filter_map(|(owner, _)| root(owner)));
        let sources = names(at);
        let is_variable = |name: &str| self.stores.iter().any(|store| root(store.target) == Some(name));
        let has_leaves = |name: &str| {
            self.stores.iter().any(|store| {
                key(store.target) == Some(name)
                    && store.values.iter().any(|value| {
                        ["requires_grad=", "requires_grad_()", "Parameter"]
                            .iter()
                            .any(|word| self.text(*value).contains(word))
                    })
            })
        };
        !optimizers.is_empty()
            && !trained.any(|name| is_variable(name) && sources.contains(&name))
            && !sources.iter().any(|name| has_leaves(name))
    }

    /// The optimizer that takes a step on a line.
    pub fn update_on(&self, line: u32) -> Option<&'a str> {
        let calls = self.calls(self.all(), "step").filter(|&(at, _)| self.line(at) == line);
        calls.filter_map(|(_, call)| Some(self.text(&*call.func.as_attribute_expr()?.value))).next()
    }

    /// The lists that a step reads before its backward and that no step starts anew, each with how it is spelled there.
    pub fn never_emptied(&self, fault: &Fault) -> Vec<(&Store<'a>, &'a str)> {
        let Some(backward) = self.backward_at(fault.line).filter(|_| fault.from_earlier_step) else {
            return Vec::new();
        };
        let step = self.step_around(backward);
        let filled = self.stores.iter().filter(|store| store.how == How::Adds && !self.stored(store).is_empty());
        let lists = filled.filter_map(|store| {
            let name = self.read_before(backward, store)?;
            let is_emptied = |&(at, _): &(At, &Expr)| {
                self.places[at].stmt.is_delete_stmt() || self.calls(at..at + 1, "clear").next().is_some()
            };
            let is_new = self.bindings(backward, name).any(|other| step.contains(&other.at));
            (!is_new && !self.uses(store).iter().any(is_emptied)).then_some((store, name))
        });
        lists.collect()
    }
}
