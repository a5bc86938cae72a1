//! Suspects a graph that no backward needs.

use ruff_python_ast::{Expr, Stmt};

use super::held::{Sighting, bytes_in};
use super::{Case, Cause, Evidence, blame};
use crate::explain::outline::{At, Outline, Store, method, root};
use crate::explain::record::allocated;
use crate::trace::{Band, Holder, Inspection, Moment, Name, StepKind};

// A run that ends early can't show that `no_grad` left its gradients alone, so in a loop that trains, the text must.
impl<'a> Outline<'a> {
    /// Whether a statement comes after every backward of its loop, and hands nothing on to the next iteration.
    fn follows_training(&self, at: At) -> bool {
        let Some(round) = self.loop_around(at) else { return false };
        let last = self.backward_calls(self.within(round)).map(|(backward, _)| backward).max();
        let is_read_earlier = |store: &Store| self.reads(round..at, self.holder(store)).next().is_some();
        last.is_some_and(|last| last < at)
            && !self.stores.iter().any(|store| {
                self.within(round).contains(&store.at) && is_read_earlier(store) && self.depends_on(store.at, at)
            })
    }

    /// The variables that a statement calls, as it would a model.
    pub(super) fn models_in(&self, at: At) -> impl Iterator<Item = &'a Expr> {
        let callees = self.places[at].exprs.iter().filter_map(|expr| expr.as_call_expr()).map(|call| &*call.func);
        callees.filter(move |callee| self.stores.iter().any(|store| self.text(store.target) == self.text(*callee)))
    }

    /// Whether a statement only runs a model that is given to no optimizer, on data that no model made.
    fn runs_untrained(&self, at: At) -> bool {
        let Stmt::Assign(assign) = self.places[at].stmt else { return false };
        let ([model], Some(call)) = (&self.models_in(at).collect::<Vec<_>>()[..], assign.value.as_call_expr()) else {
            return false;
        };
        let is_local = |input: &Expr| root(input).and_then(|name| self.source(at, name)).is_some();
        let makes_leaves = ["requires_grad", "Parameter"].iter().any(|word| self.script.text().contains(word));
        if makes_leaves || !call.arguments.args.iter().all(is_local) {
            return false;
        }
        let name = self.text(*model);
        let is_run = |(_, expr): &(At, &Expr)| {
            expr.as_call_expr().is_some_and(|call| self.text(&*call.func) == name)
                || method(expr).is_some_and(|(of, method)| {
                    self.text(of) == name && matches!(method, "cuda" | "eval" | "load_state_dict" | "to")
                })
        };
        let makes_data = |source: &Store| {
            self.models_in(source.at).next().is_none()
                && self.exprs(source.at..source.at + 1).all(|(_, expr)| self.callee(expr).is_none())
        };
        let mut sources = self.slice(at).into_iter().filter_map(|(place, read)| self.source(place, self.text(read)));
        self.reads(self.all(), name).count() == self.exprs(self.all()).filter(is_run).count() && sources.all(makes_data)
    }
}

impl Evidence<'_> {
    /// A graph at the peak that no backward needs: none follows, or the last one has been.
    pub(super) fn idle_graph(&self, seen: &Inspection, step: Option<(StepKind, u32)>) -> Option<Case> {
        let (outline, bands) = (self.outline, allocated(&seen.memory));
        let bytes = Some(bands[Band::Graph] + bands[Band::RetainedGraphs]).filter(|&bytes| bytes > 0)?;
        let in_graphs = |holder: &&Holder| bytes_in(holder, &[Band::Graph, Band::RetainedGraphs]);
        let named = seen
            .holders
            .iter()
            .filter(|holder| !holder.names.is_empty() && holder.paths.iter().any(blame::through_graph));
        let in_loop =
            |name: &Name| self.binding(name, None).filter(|(_, it)| outline.function_name(it.at) != Some("forward"));
        let named =
            named.filter(|holder| holder.names.iter().any(|name| in_loop(name).is_some())).max_by_key(in_graphs);
        let named = named.filter(|holder| in_graphs(holder) * 20 > bytes);
        let store =
            named.and_then(|holder| holder.names.iter().filter_map(in_loop).map(|it| it.1).min_by_key(|it| it.at));
        let sighting = Sighting { holder: named.or(seen.holders.first())?, seen, step };
        let name = store.map_or("the graph", |store| outline.holder(store));
        let subject = store.map_or("The forward pass".to_owned(), |_| format!("`{name}`"));
        let trains = step.is_some_and(|(kind, _)| kind == StepKind::Training);
        let failing = outline.at_line(seen.line).filter(|_| trains && seen.moment == Moment::OutOfMemory);
        let untrained = failing.filter(|&at| !outline.follows_training(at) && outline.runs_untrained(at));
        let aside = untrained.or(failing.filter(|&at| outline.follows_training(at)));
        if trains && aside.is_none() {
            let (at, _) = outline.backward_with("retain_graph").next()?;
            let message =
                format!("{subject} keeps its graph after the last backward that needs it: {}.", self.share(bytes));
            let why = "Backward frees each saved tensor as soon as it has used it, unless `retain_graph=True` says that another \
                       backward will follow. Then they all stay, through the next step's forward pass too.";
            let texts = [message, why.to_owned(), "Drop `retain_graph=True`.".to_owned()];
            return Some(sighting.case(Cause::RetainedGraph, outline.line(at), name, bytes, texts));
        }
        let looping = step.filter(|_| !trains).and_then(|(_, line)| outline.at_line(line));
        let place = looping.or(aside).or(store.map(|it| it.at)).or(outline.at_line(seen.line))?;
        if outline.function_name(place) == Some("forward") {
            return None;
        }
        let is_inside = |store: &&Store| outline.within(place).contains(&store.at);
        let first_call = outline.within(place).skip(1).find(|&at| {
            matches!(outline.places[at].stmt, Stmt::Assign(_) | Stmt::AugAssign(_) | Stmt::Expr(_))
                && seen.graph.nodes.iter().any(|node| outline.covers(at, node.line))
        });
        let line = outline.line(store.filter(is_inside).map(|it| it.at).or(first_call).unwrap_or(place));
        let message = format!(
            "{subject} keeps activations for a backward that {}: {}.",
            if untrained.is_some() { "trains nothing in that model" } else { "never comes" },
            self.share(bytes)
        );
        let why = "Autograd saves activations whenever a parameter that requires grad is used. `model.eval()` does not stop \
                   that; `torch.no_grad()` does. An output that is still alive keeps its whole graph while the next is built.";
        let texts = [message, why.to_owned(), "Run it under `torch.no_grad()`.".to_owned()];
        Some(sighting.case(Cause::UnusedGraph(place), line, name, bytes, texts))
    }
}
