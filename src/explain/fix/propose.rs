//! The edits that are worth trying for each kind of finding, smallest first.

use ruff_python_ast::{Expr, Operator, Stmt};

use super::edit::{Proposal, replace};
use super::piles;
use crate::explain::outline::{At, How, Outline, Store, called, key, method};
use crate::explain::record::Record;
use crate::explain::verdict::{Case, Cause};
use crate::tensor::ledger::Fault;
use crate::trace::FindingKind;

impl Outline<'_> {
    /// `del` after the last statement, of the block that binds a variable, to mention it.
    fn deleted(&self, store: &Store) -> Option<Proposal> {
        let (name, function) = (self.text(store.target), self.places[store.at].function);
        let mentions = self.mentions(self.scope(store.at), name).map(|(at, _)| at);
        let (own, elsewhere): (Vec<At>, Vec<At>) = mentions.partition(|&at| self.places[at].function == function);
        // Another function that reads the variable may be called on a path that this run did not take.
        let is_its_own = |&at: &At| {
            self.definition(at).is_some_and(|it| it.parameters.includes(name))
                || self.bindings(at, name).next().is_some()
        };
        let round = self.loop_around(store.at);
        let mut blocks = self.outwards(store.at).take_while(|&at| Some(at) != round);
        let after = blocks.find_map(|at| self.beside(at, *own.last()?)).or_else(|| {
            // If the variable is bound anew after its block, the block's last value is not needed.
            let later = *own.iter().find(|&&at| at > store.at && self.beside(store.at, at).is_none())?;
            let rebinds = self.bindings(later, name).any(|it| it.at == later)
                && self.reads(later..later + 1, name).next().is_none();
            own.iter().rev().find_map(|&at| self.beside(store.at, at)).filter(|_| rebinds)
        })?;
        let is_return = self.places[after].stmt.is_return_stmt();
        self.follow(after, &format!("del {name}")).filter(|_| elsewhere.iter().all(is_its_own) && !is_return)
    }

    fn loaded_on_host(&self, at: At) -> Option<Proposal> {
        let (_, call) = self.calls(at..at + 1, "load").next()?;
        match call.arguments.args.get(1) {
            Some(location) => Some(Proposal::new("load to `\"cpu\"`", self.line(at), [replace(location, "\"cpu\"")])),
            None => self.with_keyword(call, "map_location", "\"cpu\""),
        }
    }

    /// An attribute that only its own method reads becomes a local variable.
    fn made_local(&self, store: &Store) -> Option<Proposal> {
        let (scope, text, name) = (self.scope(store.at), self.text(store.target), key(store.target)?);
        store.target.as_attribute_expr()?;
        let is_needed = self
            .uses(store)
            .iter()
            .any(|&(at, used)| used.is_attribute_expr() && (!scope.contains(&at) || at <= store.at));
        let is_copy = self.text(*store.values.first()?) == name;
        if is_needed || (!is_copy && self.mentions(scope.clone(), name).next().is_some()) {
            return None;
        }
        let action = format!("make `{text}` a local variable");
        let renamed = self
            .mentions(scope, text)
            .filter(|&(at, _)| !is_copy || at != store.at)
            .map(|(_, expr)| replace(expr, name));
        Some(Proposal::new(action, self.line(store.at), renamed.chain(self.remove(store.at).filter(|_| is_copy))))
    }

    /// One backward on a sum of losses becomes a backward on each.
    fn early_backward(&self, store: &Store) -> Option<Proposal> {
        let name = self.text(store.target);
        let (late, receiver) = self.backward_on(store.at, name)?;
        let term = match (store.how, *store.values.first()?) {
            (How::Augments, term) => term,
            (_, Expr::BinOp(sum)) if sum.op == Operator::Add && self.text(&*sum.left) == name => &sum.right,
            _ => return None,
        };
        // Only scaling commutes with the sum.
        let scale = match receiver {
            Expr::Name(_) if self.bindings(late, name).all(|other| !(store.at + 1..late).contains(&other.at)) => "",
            Expr::BinOp(scaled) if matches!(scaled.op, Operator::Div | Operator::Mult) => {
                self.text(receiver).strip_prefix(name)?
            }
            _ => return None,
        };
        let (part, binding) = match term {
            Expr::Name(_) => (self.text(term), None),
            _ => ("batch_loss", Some(self.before(store.at, &format!("batch_loss = {}", self.text(term)))?)),
        };
        let call = if scale.is_empty() { format!("{part}.backward()") } else { format!("({part}{scale}).backward()") };
        let mut edits: Vec<_> = binding.into_iter().collect();
        edits.extend([self.before(store.at, &call)?, replace(term, format!("{part}.detach()")), self.remove(late)?]);
        // A `zero_grad()` just before the old backward would now wipe what the new ones have added up.
        if let Some((wipe, call)) = self.calls(store.at..late, "zero_grad").next() {
            let (step, _) = self.calls(late..self.scope(late).end, "step").next()?;
            edits.extend([self.remove(wipe)?, self.after(step, self.text(call))?]);
        }
        Some(Proposal::new("call `backward()` for each batch", self.line(store.at), edits))
    }

    /// Ways to make a new tensor where a line changes one in place.
    fn out_of_place(&self, fault: &Fault) -> Vec<Proposal> {
        let Some(at) = self.at_line(fault.spoiled_on) else { return Vec::new() };
        let (stmt, line) = (self.places[at].stmt, self.line(at));
        let mut found = Vec::new();
        if let Stmt::AugAssign(assign) = stmt
            && !assign.target.is_subscript_expr()
        {
            let (target, value) = (self.text(&*assign.target), self.text(&*assign.value));
            let value = if matches!(*assign.value, Expr::BinOp(_) | Expr::If(_)) {
                format!("({value})")
            } else {
                value.to_owned()
            };
            found.push(Proposal::new(
                "make a new tensor",
                line,
                [replace(stmt, format!("{target} = {target} {} {value}", assign.op.as_str()))],
            ));
        }
        // A parameter's copy would take the update that was meant for it.
        for name in self.stores.iter().filter(|it| it.at == at && self.piles_up(it)).map(|it| self.holder(it)) {
            let copy = self
                .before(at, &format!("{name} = {name}.clone()"))
                .filter(|_| self.source(at, name).is_none_or(|it| it.how != How::Iterates));
            found.extend(copy.map(|edit| Proposal::new(format!("add `{name} = {name}.clone()` before"), line, [edit])));
        }
        let options = |places| {
            Proposal::all(
                self.exprs(places).filter_map(|(_, expr)| self.without_keyword(expr.as_call_expr()?, "inplace")),
            )
        };
        found.extend(options(at..at + 1).into_iter().chain(options(self.all())));
        found
    }

    /// Empties the lists that a step's loss is made from, once it has been used.
    fn emptied(&self, fault: &Fault) -> Option<Proposal> {
        let mut names: Vec<&str> = self.never_emptied(fault).into_iter().map(|(_, name)| name).collect();
        names.sort_unstable();
        names.dedup();
        let last = self.last_beside(self.backward_at(fault.line)?);
        Proposal::all(names.iter().filter_map(|name| self.follow(last, &format!("{name}.clear()"))))
    }

    /// Starts a sum of losses from zero in each step.
    fn restarted(&self, store: &Store, fault: &Fault) -> Option<Proposal> {
        let (backward, name) = (self.backward_at(fault.line)?, self.text(store.target));
        if store.how == How::Augments && self.places[store.at].function != self.places[backward].function {
            // A model sums a term of the loss, and the step reads it from outside.
            return self.follow(self.last_beside(backward), &format!("{} = 0", self.read_before(backward, store)?));
        }
        let start = self.beside(backward, store.at).filter(|&at| at != store.at && !self.is_state(store))?;
        let zero = self.source(start, name)?.values.first().filter(|value| value.is_number_literal_expr())?;
        let statement = format!("{name} = {}", self.text(*zero));
        Some(Proposal::new(format!("add `{statement}` before"), self.line(start), [self.before(start, &statement)?]))
    }

    /// Moves an assignment from before a loop to the start of its body.
    fn recomputed(&self, line: u32, round: At) -> Option<Proposal> {
        let at = self.at_line(line).filter(|&at| at < round && self.places[at].stmt.is_assign_stmt())?;
        let draws = self.exprs(at..at + 1).filter_map(|(_, expr)| called(expr)).any(|name| name.starts_with("rand"));
        let text = Some(self.text(self.places[at].stmt)).filter(|text| !draws && !text.contains('\n'))?;
        Some(Proposal::new(
            "move into the loop the assignment",
            line,
            [self.remove(at)?, self.before(round + 1, text)?],
        ))
    }

    /// An optimizer that updates all parameters at once takes a temporary as large as all of them.
    fn stepwise(&self, line: u32) -> Option<Proposal> {
        self.update_on(line)?;
        let made = ["Adam", "AdamW", "RMSprop", "Adagrad", "Adadelta"]
            .into_iter()
            .flat_map(|name| self.calls(self.all(), name));
        Proposal::all(made.filter_map(|(_, call)| self.with_keyword(call, "foreach", "False")))
    }

    fn for_fault(&self, fault: &Fault) -> Vec<Proposal> {
        let carried: Vec<&Store> = self.carried_into(fault).iter().map(|&index| &self.stores[index]).collect();
        if let Some(first) = carried.first().filter(|_| fault.from_earlier_step) {
            let together: Vec<&Store> =
                carried.iter().copied().filter(|store| store.at.abs_diff(first.at) <= 1).collect();
            return self.restarted(first, fault).into_iter().chain(self.detached_state(&together)).collect();
        }
        if fault.overwritten {
            return self.out_of_place(fault);
        }
        let (Some(first), Some(second)) = (self.backward_at(fault.spoiled_on), self.backward_at(fault.line)) else {
            return Vec::new();
        };
        // Retaining a graph from before the loop would train on what the first weights gave, for ever.
        let round = self.loop_around(second);
        let updates = self.calls(round.map_or(self.all(), |round| self.within(round)), "step").next().is_some();
        if updates && first == second {
            let once = self.made_once(fault);
            let constant = once
                .filter(|store| self.is_untrained(store.at))
                .and_then(|it| self.suffix(it.values.first()?, ".detach()"));
            let line = once.map_or(fault.made_on, |store| self.line(store.at));
            return constant.into_iter().chain(round.and_then(|round| self.recomputed(line, round))).collect();
        }
        let retained = self
            .backward_calls(first..first + 1)
            .filter_map(|(_, call)| self.with_keyword(call, "retain_graph", "True"));
        // Detaching leaves training as it was only if the first pass's gradients are wiped before they are used.
        let is_wiped = self.calls(first..second, "zero_grad").next().is_some();
        let shared = self.shared_between(fault).into_iter().filter(|_| is_wiped).take(3);
        shared.filter_map(|(_, name)| self.suffix(name, ".detach()")).chain(retained).collect()
    }

    fn for_exception(&self, at: At, message: &str) -> Vec<Proposal> {
        let converted =
            self.places[at].exprs.iter().filter_map(|expr| method(expr)).filter(|(_, name)| *name == "numpy");
        let each = |suffix| Proposal::all(converted.clone().filter_map(|(tensor, _)| self.suffix(tensor, suffix)));
        if message.contains("numpy") {
            [".cpu()", ".detach()", ".detach().cpu()"].into_iter().filter_map(each).collect()
        } else if message.contains("leaf Variable that requires grad") {
            self.without_grad(at).into_iter().collect()
        } else {
            Vec::new()
        }
    }

    fn expandable(&self) -> Option<Proposal> {
        let ((os, import), first) = (self.module("os")?, self.first_import()?);
        let imports_it = |&at: &At| {
            self.places[at].stmt.as_import_stmt().is_some_and(|it| it.names.iter().any(|it| it.name.as_str() == "os"))
        };
        let line = format!("{os}.environ[\"PYTORCH_CUDA_ALLOC_CONF\"] = \"expandable_segments:True\"");
        let place = self.all().find(imports_it).filter(|_| import.is_none());
        let edit = place.map_or_else(|| self.before(first, &line), |at| self.after(at, &line))?;
        Some(Proposal::new(
            "turn on `expandable_segments`",
            self.line(place.unwrap_or(first)),
            import.into_iter().chain([edit]),
        ))
    }
}

pub fn propose<'a>(outline: &'a Outline<'a>, record: &'a Record, case: &Case) -> Vec<Proposal> {
    let (stores, place) = (&outline.stores, outline.at_line(case.finding.line));
    let suffixed = |index: usize, suffix| {
        Proposal::all(outline.stored(&stores[index]).into_iter().filter_map(|(_, leaf)| outline.suffix(leaf, suffix)))
    };
    match &case.cause {
        Cause::Pile(pile) => piles::propose(outline, &record.toggles, pile, case.finding.line),
        Cause::Leftover { store, others, .. } => {
            let deleted = [store].into_iter().chain(others).map(|&index| outline.deleted(&stores[index]));
            let deleted = deleted.collect::<Option<Vec<_>>>().and_then(Proposal::all);
            outline.loaded_on_host(stores[*store].at).into_iter().chain(deleted).collect()
        }
        Cause::Attribute(index) => {
            // Detaching suits only a result that is kept to be looked at later.
            let store = &stores[*index];
            let is_final =
                outline.reads(store.at..outline.scope(store.at).end, outline.text(store.target)).next().is_none();
            let moved =
                [".detach()", ".detach().cpu()"].into_iter().filter(|_| is_final).filter_map(|it| suffixed(*index, it));
            outline.made_local(store).into_iter().chain(moved).collect()
        }
        Cause::View(store) => suffixed(*store, ".clone()").into_iter().collect(),
        Cause::UnusedGraph(at) => {
            let store = stores.iter().find(|store| Some(store.at) == place && store.how != How::Iterates);
            let single = place.and_then(|at| outline.without_grad(at));
            outline.function_without_grad(*at).into_iter().chain(outline.no_grad(*at, store)).chain(single).collect()
        }
        Cause::RetainedGraph => outline.without_option("retain_graph").into_iter().collect(),
        Cause::LateBackward(store) => outline.early_backward(&stores[*store]).into_iter().collect(),
        Cause::Fault(fault) => outline.emptied(fault).into_iter().chain(outline.for_fault(fault)).collect(),
        Cause::OutOfMemory { fragmented } => place
            .and_then(|at| outline.loaded_on_host(at))
            .into_iter()
            .chain(outline.stepwise(case.finding.line).filter(|_| case.finding.kind == FindingKind::Peak))
            .chain(outline.expandable().filter(|_| *fragmented))
            .collect(),
        Cause::Exception => {
            place.zip(record.failure()).map_or(Vec::new(), |(at, it)| outline.for_exception(at, &it.message))
        }
    }
}
