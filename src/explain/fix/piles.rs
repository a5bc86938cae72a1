//! Edits that may stop memory from piling up, smallest first.

use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;

use super::edit::{Proposal, replace};
use crate::explain::outline::{At, How, Outline, Store, called, key, method, root};
use crate::explain::verdict::{Pile, Piled};
use crate::trace::Toggle;

/// Beyond this many, leaves are only tried all together.
const SINGLE_LEAVES: usize = 3;

type Leaves<'a> = Vec<(At, &'a Expr)>;

/// What the run saw of the values that a script keeps.
struct Seen<'a> {
    outline: &'a Outline<'a>,
    toggles: &'a [Toggle],
    /// The line at fault.
    line: u32,
}

impl<'a> Seen<'a> {
    fn toggle(&self, at: At, leaf: &Expr) -> Option<&Toggle> {
        let text = self.outline.text(leaf);
        let is_it = |toggle: &Toggle| {
            text.strip_prefix(&toggle.value).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.toggles.iter().find(|toggle| self.outline.covers(at, toggle.line) && is_it(toggle))
    }

    /// The ways to choose among a store's leaves: where a caller passes them, those seen with a graph, all, and each.
    fn choices(&self, store: &Store<'a>) -> Vec<Leaves<'a>> {
        let all = self.outline.stored(store);
        let passed = all.iter().flat_map(|&(at, leaf)| self.outline.passed(at, leaf)).map(|(at, _, value)| (at, value));
        let passed: Leaves = passed.flat_map(|(at, value)| self.outline.parts(at, value, 2)).collect();
        let mut choices = Vec::new();
        for leaves in
            [passed.iter().copied().filter(|&(at, _)| self.outline.line(at) == self.line).collect(), passed, all]
        {
            choices.push(leaves.iter().copied().filter(|&(at, leaf)| self.toggle(at, leaf).is_some()).collect());
            choices.push(leaves.clone());
            choices.extend(leaves.iter().rev().take(SINGLE_LEAVES).map(|&leaf| vec![leaf]));
        }
        choices.retain(|leaves| !leaves.is_empty());
        choices
    }

    fn suffixed(&self, leaves: &Leaves, suffix: &str) -> Option<Proposal> {
        let is_large = |&(at, leaf): &(At, &Expr)| self.toggle(at, leaf).is_some_and(|toggle| toggle.item.is_none());
        if suffix == ".item()" && leaves.iter().all(is_large) {
            return None;
        }
        let fitting = |leaf| if suffix == ".item()" && is_large(leaf) { ".detach()" } else { suffix };
        Proposal::all(leaves.iter().filter_map(|leaf| self.outline.suffix(leaf.1, fitting(leaf))))
    }

    /// Each suffix on each choice of leaves, in a store and in its partners at once.
    fn cuts(&self, stores: &[&Store<'a>], suffixes: &[&str]) -> Vec<Proposal> {
        let others: Leaves =
            stores[1..].iter().flat_map(|store| self.choices(store).into_iter().next()).flatten().collect();
        let choices: Vec<Leaves> =
            self.choices(stores[0]).into_iter().map(|leaves| [leaves, others.clone()].concat()).collect();
        choices.iter().flat_map(|leaves| suffixes.iter().filter_map(|suffix| self.suffixed(leaves, suffix))).collect()
    }
}

impl Outline<'_> {
    /// Ways to cut the history of state that is carried from step to step.
    pub(super) fn detached_state(&self, stores: &[&Store]) -> Vec<Proposal> {
        let each =
            |edit: &dyn Fn(&Store) -> Option<Proposal>| Proposal::all(stores.iter().filter_map(|store| edit(store)));
        let where_read = each(&|store| {
            let reads = self.reads(store.at..store.at + 1, self.text(store.target));
            Proposal::all(reads.filter_map(|(_, read)| self.suffix(read, ".detach()")))
        });
        let at_end = |value: &dyn Fn(&str) -> String| {
            each(&|store| {
                let name = self.text(store.target);
                let trains = |&at: &At| self.is_loop(at) && self.backward_calls(self.within(at)).next().is_some();
                let round = self.outwards(store.at).find(trains).or(self.loop_around(store.at));
                let last = self.last_beside(round.map_or(store.at, |round| round + 1));
                // What a function returns may be the state itself, and that needs its graph.
                let returns_it =
                    self.places[last].stmt.is_return_stmt() && self.reads(last..last + 1, name).next().is_some();
                // So may what is read once the function has returned.
                let scope = self.scope(store.at);
                let feeds_loss = |&(at, _): &(At, &Expr)| {
                    let backward = self.backward_calls(at..self.scope(at).end).next();
                    !scope.contains(&at) && backward.is_some_and(|(backward, _)| self.depends_on(backward, at))
                };
                let is_read_later = round.is_none() && self.uses(store).iter().any(feeds_loss);
                self.follow(last, &format!("{name} = {}", value(name))).filter(|_| !returns_it && !is_read_later)
            })
        };
        let as_leaf = each(&|store| {
            self.suffix(store.values.first().filter(|_| store.how == How::Assigns)?, ".detach().requires_grad_()")
        });
        let detached = |name: &str| format!("{name}.detach()");
        let each_detached = |name: &str| format!("tuple(part.detach() for part in {name})");
        let (as_tensor, as_tuple) = (at_end(&detached), at_end(&each_detached));
        // Inside an unrolled sequence, cutting where the state is read would cut every time step from the one before.
        let is_unrolled = |store: &&Store| {
            self.loop_around(store.at).is_some_and(|at| {
                self.backward_calls(self.within(at)).next().is_none() && self.loop_around(at).is_some()
            })
        };
        let where_read = where_read.filter(|_| !stores.iter().any(is_unrolled));
        // State that an object carries often starts as `None`, and no loop is at hand to cut it at the end of.
        let on_entry = |value: &dyn Fn(&str) -> String| {
            each(&|store| {
                let name = self.text(store.target);
                let edit = self.before(store.at, &format!("{name} = None if {name} is None else {}", value(name)));
                let edit = edit.filter(|_| self.loop_around(store.at).is_none())?;
                Some(Proposal::new(format!("detach `{name}` before"), self.line(store.at), [edit]))
            })
        };
        let found: Vec<Proposal> =
            [where_read, as_tensor, as_tuple, on_entry(&detached), on_entry(&each_detached), as_leaf]
                .into_iter()
                .flatten()
                .collect();
        let unretained = self
            .without_option("retain_graph")
            .into_iter()
            .flat_map(|drop| found.iter().map(move |it| it.clone().and(drop.clone())));
        unretained.chain(found.clone()).collect()
    }

    /// Ways to run a loop that has no backward, or else the statement that made a store's value, without a graph.
    pub(super) fn no_grad(&self, place: At, store: Option<&Store>) -> Vec<Proposal> {
        let whole = Some(place).filter(|&at| self.backward_calls(self.within(at)).next().is_none());
        let sources = store
            .iter()
            .flat_map(|store| self.slice(store.at))
            .filter_map(|(at, name)| self.source(at, self.text(name)));
        let sources = sources.filter(|source| source.how != How::Iterates && source.at > place).map(|source| source.at);
        let single = sources.take(2).chain(store.map(|store| store.at));
        whole.into_iter().chain(single).filter_map(|at| self.without_grad(at)).collect()
    }

    /// `itertools.cycle(x)` becomes a generator that goes through `x` afresh in each lap.
    fn uncycled(&self, store: &Store) -> Option<Proposal> {
        let (at, call) = self.calls(store.at..store.at + 1, "cycle").next()?;
        let items = call.arguments.args.first()?;
        // An iterator that is already made would give nothing in its second lap, for ever.
        let made = self.source(at, self.text(items)).and_then(|source| source.values.first().copied());
        if !items.is_call_expr() && !items.is_generator_expr() && made.and_then(called) != Some("DataLoader") {
            return None;
        }
        let is_bare = items.as_generator_expr().is_some_and(|generator| !generator.parenthesized);
        let fresh = if is_bare { format!("({})", self.text(items)) } else { self.text(items).to_owned() };
        let (itertools, import) = self.module("itertools")?;
        let edit = replace(call, format!("(item for _ in {itertools}.count() for item in {fresh})"));
        Some(Proposal::new("repeat the data without `cycle`", self.line(at), import.into_iter().chain([edit])))
    }

    /// A list of which only the last item is ever read needs no more than that.
    fn only_newest(&self, store: &Store) -> Option<Proposal> {
        let Stmt::Expr(statement) = self.places[store.at].stmt else { return None };
        let uses = self.uses(store);
        let is_last =
            |&(at, list): &(At, &Expr)| self.mentions(at..at + 1, &format!("{}[-1]", self.text(list))).next().is_some();
        let is_counted = self
            .calls(self.all(), "len")
            .any(|(_, call)| call.arguments.args.first().and_then(key) == key(store.target));
        let applies =
            called(&statement.value) == Some("append") && !uses.is_empty() && uses.iter().all(is_last) && !is_counted;
        let text = format!("{}[:] = [{}]", self.text(store.target), self.text(*store.values.first()?));
        applies.then(|| Proposal::new("keep only the newest item", self.line(store.at), [replace(statement, text)]))
    }

    /// `ctx.name = output` becomes `ctx.save_for_backward(output)`.
    fn saved_properly(&self, store: &Store) -> Option<Proposal> {
        let class = self.within(self.places[self.places[store.at].function?].parent?);
        let (context, name) = (root(store.target)?, self.text(store.target));
        let is_context =
            self.function_name(store.at) == Some("forward") && context != "self" && store.target.is_attribute_expr();
        if !is_context || self.calls(class.clone(), "save_for_backward").next().is_some() {
            return None;
        }
        let save = replace(
            self.places[store.at].stmt,
            format!("{context}.save_for_backward({})", self.text(*store.values.first()?)),
        );
        let reads = self.reads(class, name).map(|(_, read)| replace(read, format!("{context}.saved_tensors[0]")));
        Some(Proposal::new("use `save_for_backward`", self.line(store.at), [save].into_iter().chain(reads)))
    }

    /// An inner function that calls itself holds itself, until its name is cleared.
    fn unlinked_closures(&self) -> Vec<Proposal> {
        let inner = self.all().filter(|&at| self.places[at].function.is_some());
        let recursive = inner.filter_map(|at| {
            let name = self.places[at].stmt.as_function_def_stmt()?.name.as_str();
            self.reads(self.within(at), name).next()?;
            let last = self.beside(at, self.reads(self.scope(at), name).next_back()?.0)?;
            let Stmt::Return(statement) = self.places[last].stmt else {
                return self.follow(last, &format!("{name} = None"));
            };
            let value = self.text(statement.value.as_deref()?);
            let edits =
                [self.before(last, &format!("result = {value}"))?, self.before(last, &format!("{name} = None"))?];
            let edits = edits.into_iter().chain([replace(statement, "return result")]);
            Some(Proposal::new(format!("add `{name} = None` before"), self.line(last), edits))
        });
        recursive.collect()
    }

    fn collected(&self, round: At) -> Option<Proposal> {
        let (gc, import) = self.module("gc").filter(|_| self.is_loop(round))?;
        let proposal = self.follow(self.last_beside(round + 1), &format!("{gc}.collect()"))?;
        Some(import.into_iter().fold(proposal, Proposal::with))
    }

    /// Ways to keep a `.grad` from holding a graph.
    fn uncreated_graph(&self) -> Vec<Proposal> {
        let Some((at, call)) = self.backward_with("create_graph").next() else { return Vec::new() };
        let scope = self.scope(at);
        // `loss.backward(create_graph=True)` and then `[p.grad for p in params]` is what `autograd.grad` gives at once.
        let direct = self.exprs(at..scope.end).find_map(|(_, expr)| {
            let list = expr
                .as_list_comp_expr()
                .filter(|list| list.elt.is_attribute_expr() && key(&list.elt) == Some("grad"))?;
            let ([clause], (torch, import)) = (&list.generators[..], self.module("torch")?) else { return None };
            let (loss, inputs) = (self.text(&*call.func.as_attribute_expr()?.value), self.text(&clause.iter));
            let inputs = if clause.iter.is_name_expr() { inputs.to_owned() } else { format!("list({inputs})") };
            let edits = [
                self.remove(at)?,
                replace(expr, format!("list({torch}.autograd.grad({loss}, {inputs}, create_graph=True))")),
            ];
            let is_simple = clause.ifs.is_empty() && self.calls(scope.clone(), "step").next().is_none();
            is_simple.then(|| {
                Proposal::new("use `torch.autograd.grad`", self.line_of(expr), edits.into_iter().chain(import))
            })
        });
        let models =
            self.exprs(scope.clone()).filter_map(|(_, expr)| method(expr)).filter(|(_, name)| *name == "parameters");
        let cleared = models
            .filter_map(|(model, _)| self.follow(self.last_beside(at), &format!("{}.zero_grad()", self.text(model))));
        self.without_keyword(call, "create_graph").into_iter().chain(direct).chain(cleared).collect()
    }

    /// Ways to keep a hook from capturing the tensor that it is on.
    fn uncaptured(&self) -> Vec<Proposal> {
        let hooks = self.calls(self.all(), "register_hook").filter_map(|(at, call)| {
            let (tensor, hook) = (&*call.func.as_attribute_expr()?.value, call.arguments.args.first()?);
            let defines = |&at: &At| {
                self.places[at].stmt.as_function_def_stmt().is_some_and(|it| it.name.as_str() == self.text(hook))
            };
            let (definition, name) = (self.scope(at).find(defines), self.text(tensor));
            let reads = self.reads(definition.map_or(at..at + 1, |at| self.within(at)), name);
            let captured = reads.filter(|(_, read)| definition.is_some() || hook.range().contains_range(read.range()));
            let copy = format!("{}_values", key(tensor)?);
            let edits = captured
                .map(|(_, read)| replace(read, &copy))
                .chain([self.before(at, &format!("{copy} = {name}.detach()"))?]);
            Some(Proposal::new(format!("give the hook `{name}.detach()`"), self.line(at), edits))
        });
        hooks.collect()
    }
}

pub fn propose<'a>(outline: &'a Outline<'a>, toggles: &'a [Toggle], pile: &Pile, line: u32) -> Vec<Proposal> {
    let (seen, round) = (Seen { outline, toggles, line }, outline.at_line(pile.loop_line));
    let has_graph = matches!(pile.what, Piled::Graphs | Piled::Nodes);
    let (copied, moved) =
        if pile.has_nodes { (".detach().clone()", ".detach().cpu()") } else { (".clone()", ".cpu()") };
    let forward = round.filter(|_| has_graph && !pile.trains);
    let mut found: Vec<Proposal> = forward.and_then(|at| outline.function_without_grad(at)).into_iter().collect();
    for (rank, &index) in pile.stores.iter().enumerate() {
        let store = &outline.stores[index];
        let partners = pile.partners.iter().filter(|_| rank == 0).map(|&index| &outline.stores[index]);
        let stores: Vec<&Store> = [store].into_iter().chain(partners).collect();
        match pile.what {
            Piled::Graphs | Piled::Nodes => {
                let is_state = outline.is_state(store);
                if is_state {
                    found.extend(outline.detached_state(&stores));
                }
                // A number can't take the place of a tensor that a model reads.
                let suffixes: &[&str] =
                    if is_state { &[".detach()"] } else { &[".item()", ".detach()", ".detach().cpu()"] };
                found.extend(seen.cuts(&stores, suffixes));
                if !is_state && outline.is_carried(store) {
                    found.extend(outline.detached_state(&stores));
                }
            }
            Piled::Views => found.extend(seen.cuts(&stores, &[".item()", copied, moved])),
            Piled::Tensors => {
                found.extend(outline.uncycled(store).into_iter().chain(outline.only_newest(store)));
                found.extend(seen.cuts(&stores, &[moved]));
            }
            Piled::Exceptions => {
                let errors = outline.stored(store).into_iter().filter(|&(at, leaf)| outline.is_exception(at, leaf));
                found.extend(Proposal::all(errors.map(|(at, error)| {
                    let text = format!("str({})", outline.text(error));
                    Proposal::new(format!("keep `{text}`"), outline.line(at), [replace(error, text)])
                })));
            }
            Piled::Cycle | Piled::GraphCycle => {
                if root(store.target) == Some("ctx") {
                    found.extend(outline.saved_properly(store).into_iter().chain(seen.cuts(&stores, &[".detach()"])));
                }
            }
        }
        if rank == 0 {
            found.extend(forward.iter().flat_map(|&at| outline.no_grad(at, Some(store))));
        }
    }
    match (pile.what, round) {
        (Piled::Graphs | Piled::Nodes, Some(at)) => {
            // What a comprehension builds has no name yet.
            let built = outline.places[at].exprs.iter().filter_map(|expr| match expr {
                Expr::ListComp(list) => Some((at, &*list.elt)),
                Expr::Generator(generator) => Some((at, &*generator.elt)),
                _ => None,
            });
            let built: Leaves = built.take(usize::from(pile.stores.is_empty())).collect();
            found.extend([".item()", ".detach()"].iter().filter_map(|suffix| seen.suffixed(&built, suffix)));
            found.extend(forward.iter().flat_map(|&at| outline.no_grad(at, None)));
            found.extend(["retain_graph", "create_graph"].iter().filter_map(|option| outline.without_option(option)));
        }
        (Piled::Cycle, _) => {
            found.extend(outline.unlinked_closures().into_iter().chain(round.and_then(|at| outline.collected(at))))
        }
        (Piled::GraphCycle, _) => found.extend(outline.uncreated_graph().into_iter().chain(outline.uncaptured())),
        _ => {}
    }
    found
}
