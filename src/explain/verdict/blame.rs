//! Finds the statement through which memory flows into its holder.

use ruff_python_ast::Expr;

use super::{Evidence, Piled};
use crate::explain::outline::{How, Store, is_plain, key, method, root, unsubscripted};
use crate::trace::{Band, Holder, HolderKind, Hop, Inspection, Path};

pub struct Blame {
    /// Places in the outline's stores, likeliest first.
    pub stores: Vec<usize>,
    pub line: u32,
    pub holder: String,
    pub identity: String,
}

/// The names on a path, from the outside in. Those past the first node count only in a custom function's `ctx`.
pub fn names(path: &Path) -> Vec<&str> {
    let named = path.hops.iter().filter_map(|hop| match hop {
        Hop::Variable(name) | Hop::Attribute(name) => Some(name.as_str()),
        Hop::Item(key) => key.strip_prefix('"')?.strip_suffix('"'),
        _ => None,
    });
    named.collect()
}

/// The part of a path that the script's own objects make up: before any graph, and before a traceback's frames.
fn own_names(holder: &Holder, path: &Path) -> Vec<String> {
    let is_foreign = |hop: &Hop| matches!(hop, Hop::Node { .. }) || is_traceback(hop);
    let in_cycle = matches!(holder.kind, HolderKind::Cycle | HolderKind::GraphCycle);
    let hops = path.hops.iter().take_while(|hop| in_cycle || !is_foreign(hop)).cloned().collect();
    names(&Path { hops, text: String::new(), storages: Vec::new(), ..*path }).into_iter().map(str::to_owned).collect()
}

pub fn is_traceback(hop: &Hop) -> bool {
    matches!(hop, Hop::Attribute(name) | Hop::Object(name) if name.contains("traceback") || name.starts_with("tb_"))
}

pub fn first_node_line(path: &Path) -> Option<u32> {
    path.hops.iter().find_map(|hop| if let Hop::Node { line, .. } = hop { Some(*line) } else { None })
}

pub fn through_graph(path: &Path) -> bool {
    first_node_line(path).is_some()
}

/// Whether it leads to gradients, or to the state of one optimizer. Those come late if a layer is unfrozen late, but
/// they can't outgrow the parameters.
pub fn follows_parameters(path: &Path) -> bool {
    let state = path
        .hops
        .windows(2)
        .position(|pair| matches!(pair, [Hop::Attribute(name), Hop::Item(key)] if name == "state" && key == "param"));
    let is_collected =
        |state: usize| path.hops[..state].iter().any(|hop| !matches!(hop, Hop::Variable(_) | Hop::Attribute(_)));
    path.band == Some(Band::Gradients) || state.is_some_and(|state| !is_collected(state))
}

/// Whether its tensors show at most half of the memory that they keep, and not just by rounding to blocks.
pub fn is_view(path: &Path) -> bool {
    let bytes = path.cost.device_bytes + path.cost.host_bytes;
    !through_graph(path) && bytes > 512 * path.count && path.visible_bytes * 2 <= bytes - 512 * path.count
}

/// What a holder's paths lead to, going by the costliest.
pub fn piled(holder: &Holder, paths: &[&Path]) -> Piled {
    let bytes = |wanted: &dyn Fn(&Path) -> bool| -> u64 {
        paths.iter().filter(|path| wanted(path)).map(|path| path.cost.device_bytes + path.cost.host_bytes).sum()
    };
    let large = |path: &Path| path.cost.device_bytes + path.cost.host_bytes > 512 * path.count;
    let (saved, direct) = (bytes(&through_graph), bytes(&|path| !through_graph(path) && large(path)));
    // A few saved scalars a step, such as a weight on the loss, leave a graph as good as empty.
    let saved_blocks: u64 = paths
        .iter()
        .filter(|path| through_graph(path) && path.cost.device_bytes > 0)
        .map(|path| path.count / u64::from(path.steps.max(1)))
        .sum();
    let has_saved = bytes(&|path| through_graph(path) && large(path)) > 0 || saved_blocks > 2;
    match holder.kind {
        HolderKind::Cycle => Piled::Cycle,
        HolderKind::GraphCycle => Piled::GraphCycle,
        _ if paths.iter().any(|path| path.hops.iter().any(is_traceback)) => Piled::Exceptions,
        _ if has_saved && saved * 4 >= direct => Piled::Graphs,
        _ if direct > 0 && bytes(&is_view) * 2 > direct => Piled::Views,
        _ if direct == 0 && paths.iter().any(|path| through_graph(path)) => Piled::Nodes,
        _ => Piled::Tensors,
    }
}

impl Evidence<'_> {
    /// How likely a store is to be the one that feeds a path. `None` if it stores somewhere else.
    fn score(&self, store: &Store, holder: &Holder, path: &Path, own: &[String], seen: &Inspection) -> Option<i32> {
        let (outline, name) = (self.outline, key(store.target)?);
        let function = outline.function_name(store.at);
        let is_attribute = root(store.target) != Some(name);
        let variable = holder.names.iter().filter(|known| known.name == name && !is_attribute);
        // A function may add to a global, though it can't usually rebind one.
        let in_scope =
            variable.map(|known| known.function.as_deref()).map(|scope| scope == function || scope.is_none());
        // `out` the variable is not `.out` the attribute.
        let hop = if is_attribute { Hop::Attribute(name.to_owned()) } else { Hop::Variable(name.to_owned()) };
        let on_path = own.iter().rposition(|known| known == name).filter(|_| path.hops.contains(&hop));
        let mut score = match (in_scope.max(), on_path) {
            (_, Some(_)) if is_attribute => 12,
            (Some(true), _) => 8,
            (_, Some(place)) if place > 0 || holder.names.is_empty() => 8,
            (Some(false), _) => 2,
            _ if self.may_be_alias(store, holder, path, seen) => 0,
            _ => return None,
        };
        let covers = |line| outline.covers(store.at, line);
        let is_loop = store.how == How::Iterates;
        let subscript = store.target.as_subscript_expr().and_then(|it| it.slice.as_string_literal_expr());
        let clues = [
            (outline.piles_up(store), 10),
            (store.values.iter().all(|value| is_plain(value)), -14),
            (self.record.toggles.iter().any(|toggle| covers(toggle.line)) && !is_loop && through_graph(path), 3),
            (first_node_line(path).is_some_and(covers) && !is_loop, 3),
            (covers(path.line) && !is_loop, 2),
            (seen.statements.iter().any(|statement| covers(statement.line)), 2),
            (subscript.is_some_and(|key| own.iter().any(|hop| hop == key.value.to_str())), 4),
            (function == Some("__init__"), -4),
        ];
        score += clues.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum::<i32>();
        Some(score)
    }

    /// Whether a store may reach a pile under a name that is gone when the step ends, such as a helper's parameter.
    fn may_be_alias(&self, store: &Store, holder: &Holder, path: &Path, seen: &Inspection) -> bool {
        let (outline, container) = (self.outline, unsubscripted(store.target));
        let name = outline.text(container);
        let is_own = |other: &Holder| other.kind == HolderKind::Variable && other.names[0].name == name;
        let is_parameter = outline.definition(store.at).is_some_and(|it| it.parameters.includes(name));
        let is_borrowed =
            outline.source(store.at, name).is_some_and(|it| it.values.iter().all(|value| root(value).is_some()));
        path.steps >= 2
            && !holder.names.is_empty()
            && container.is_name_expr()
            && (store.how == How::Adds || store.target.is_subscript_expr())
            && (is_parameter || is_borrowed)
            && !seen.holders.iter().any(is_own)
            && seen.statements.iter().any(|statement| outline.covers(store.at, statement.line))
    }

    pub(super) fn blame(&self, holder: &Holder, path: &Path, seen: &Inspection, loop_line: u32) -> Blame {
        let (outline, own) = (self.outline, own_names(holder, path));
        let scored = outline.stores.iter().enumerate();
        let mut scored: Vec<(i32, usize)> =
            scored.filter_map(|(index, store)| Some((self.score(store, holder, path, &own, seen)?, index))).collect();
        scored.sort_by_key(|&(score, index)| (std::cmp::Reverse(score), index));
        let best = scored.first().map_or(0, |&(score, _)| score);
        let stores: Vec<usize> = scored.iter().take(3).filter(|(score, _)| score + 8 > best).map(|it| it.1).collect();

        if holder.kind == HolderKind::GraphCycle
            && let Some((line, name)) = self.graph_cycle(path)
        {
            return Blame { stores: Vec::new(), line, identity: name.clone(), holder: name };
        }
        let hooks = own.iter().any(|name| name.ends_with("_hooks"));
        let registers = |(_, expr): &(usize, &Expr)| {
            method(expr).is_some_and(|(_, name)| name.starts_with("register_") && name.ends_with("hook"))
        };
        let has_run = |at| seen.statements.iter().any(|statement| outline.covers(at, statement.line));
        if let Some((at, call)) = outline.exprs(outline.all()).filter(registers).find(|&(at, _)| hooks && has_run(at)) {
            let name = method(call).map_or("", |(module, _)| outline.text(module)).to_owned();
            return Blame { stores: Vec::new(), line: outline.line(at), identity: name.clone(), holder: name };
        }
        // What a comprehension has built so far is on its way into the variable that it is assigned to.
        let assigned = outline.stores.iter().position(|it| it.how == How::Assigns && outline.covers(it.at, loop_line));
        let stores = if holder.kind == HolderKind::Running { assigned.into_iter().collect() } else { stores };
        let Some(store) = stores.first().map(|&index| &outline.stores[index]) else {
            let line = match holder.kind {
                HolderKind::Running => loop_line,
                _ => first_node_line(path).unwrap_or(path.line),
            };
            let name = holder.names.first().map(|known| &known.name).or(own.first()).unwrap_or(&holder.label);
            return Blame { stores, line, holder: name.clone(), identity: name.clone() };
        };
        let (at, name) = self.caller(store, &own).unwrap_or((store.at, outline.holder(store)));
        let is_known =
            |name: &str| own.iter().chain(holder.names.iter().map(|known| &known.name)).any(|known| known == name);
        if !key(store.target).is_some_and(is_known) && !holder.names.is_empty() {
            let name = own.first().unwrap_or(&holder.names[0].name);
            let callers = outline.passed(store.at, unsubscripted(store.target));
            let at = callers.iter().find(|(.., given)| key(given).is_some_and(is_known)).map_or(at, |(at, ..)| *at);
            return Blame { stores, line: outline.line(at), holder: name.clone(), identity: name.clone() };
        }
        let identity = format!("{name} in {}", outline.function_name(at).unwrap_or_default());
        Blame { stores, line: outline.line(at), holder: name.to_owned(), identity }
    }

    /// A method that keeps its argument, such as a meter's `update`, serves many holders: the call is at fault.
    fn caller<'a>(&'a self, store: &Store<'a>, own: &[String]) -> Option<(usize, &'a str)> {
        let outline = self.outline;
        let arguments = outline.stored(store).into_iter().flat_map(|(at, leaf)| outline.passed(at, leaf));
        let mut receivers = arguments.filter_map(|(at, call, _)| Some((at, method(call)?.0)));
        let on_path = |receiver: &Expr| own.iter().any(|hop| key(receiver) == Some(hop));
        let (at, receiver) = receivers.find(|(_, receiver)| on_path(receiver))?;
        Some((at, Some(outline.text(receiver)).filter(|name| *name != "self").unwrap_or(outline.holder(store))))
    }

    /// The two ways to tie a graph to itself: a `.grad` with a history, and a hook that captures its own tensor.
    fn graph_cycle(&self, path: &Path) -> Option<(u32, String)> {
        let outline = self.outline;
        let mut backward =
            outline.backward_with("create_graph").filter(|(_, call)| key(&call.func) == Some("backward"));
        if let Some((at, _)) = backward.next() {
            let grad = outline
                .exprs(outline.scope(at))
                .find(|(_, expr)| expr.is_attribute_expr() && key(expr) == Some("grad"));
            return Some((outline.line(at), grad.map_or(".grad", |(_, expr)| outline.text(expr)).to_owned()));
        }
        let hooks = outline.calls(outline.all(), "register_hook");
        let (at, call) = hooks.min_by_key(|&(at, _)| outline.line(at).abs_diff(path.line))?;
        Some((outline.line(at), outline.text(&*call.func.as_attribute_expr()?.value).to_owned()))
    }
}
