//! Puts the guessed definitions, and calls of the functions that nothing calls, into the script.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use super::Survey;
use super::guess::{Definition, Guesser, Rank, is_model, required};
use super::shapes::Shapes;
use super::uses::{Uses, callee, path};
use super::vocabulary::{self, Words};
use crate::trace::Fragment;

/// What the guessed code may itself need.
const OWN_IMPORTS: [&str; 7] = ["torch", "nn", "F", "DataLoader", "TensorDataset", "SimpleNamespace", "defaultdict"];

fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    let words = code.split(|character: char| !character.is_alphanumeric() && !"_.\"".contains(character));
    words.filter_map(|word| word.split('.').next())
}

fn made_up_text(path: &str) -> String {
    let folder = path.rsplit_once('/').filter(|(folder, _)| !folder.is_empty());
    let folder =
        folder.map(|(folder, _)| format!("import os\nos.makedirs({folder:?}, exist_ok=True)\n")).unwrap_or_default();
    format!(
        "{folder}with open({path:?}, \"w\") as made_up:\n    made_up.write(\"Quick zebras vex the jumpy wolf, and fog hides them.\\n\" * 400)"
    )
}

/// Whether a statement only declares something, so that a definition may wait until after it.
fn declares(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::FunctionDef(_) | Stmt::ClassDef(_) | Stmt::Import(_) | Stmt::ImportFrom(_))
        || stmt.as_assign_stmt().is_some_and(|assign| assign.value.is_literal_expr())
}

impl Survey<'_> {
    fn placement(&self) -> &'static str {
        let moves_data = |call: &&ast::ExprCall| {
            let receiver = call.func.as_attribute_expr().and_then(|method| path(&method.value));
            matches!(callee(call), "to" | "cuda")
                && receiver.is_some_and(|it| !is_model(&it, self.uses.get(&it)) && !it.contains("crit"))
        };
        let has_own_model = self.uses.all().any(|(path, usage)| {
            let is_instance = self.names.bound.get(path).is_some_and(|&at| self.body[at].is_assign_stmt());
            is_instance && is_model(path, usage) && self.undefined.iter().all(|(name, _)| *name != path)
        });
        let stays_on_cpu = has_own_model && !["cuda", "device"].iter().any(|word| self.script.text().contains(word));
        if stays_on_cpu || self.uses.calls.iter().any(moves_data) { "" } else { ", device=\"cuda\"" }
    }

    /// Several epochs of the functions that loop once, or many steps of those that don't loop.
    fn calls(&self, guesser: &mut Guesser) -> Vec<String> {
        let mut by_header: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for function in &self.uncalled {
            let text = &self.script.text()[function.range()];
            let has_loop = |word| text.lines().any(|line| line.trim_start().starts_with("for ") && line.contains(word));
            let (header, counter) = match (has_loop("epoch"), has_loop("")) {
                (true, _) => ("", ""),
                (_, true) => ("for epoch in range(4):", "epoch"),
                _ => ("for step in range(20):", "step"),
            };
            let arguments: Vec<&str> = required(function).collect();
            arguments.iter().filter(|name| **name != counter).for_each(|name| guesser.provide(name));
            let indent = if header.is_empty() { "" } else { "    " };
            by_header.entry(header).or_default().push(format!("{indent}{}({})", function.name, arguments.join(", ")));
        }
        let blocks = by_header
            .into_iter()
            .map(|(header, calls)| format!("{header}\n{}", calls.join("\n")).trim_start().to_owned());
        blocks.collect()
    }

    /// The code to put before each top-level statement. Most goes first; what needs the script's own names waits for them.
    fn place(&self, mut definitions: Vec<Definition>) -> BTreeMap<usize, Vec<Definition>> {
        let is_future =
            |stmt: &Stmt| stmt.as_import_from_stmt().is_some_and(|it| it.module.as_deref() == Some("__future__"));
        let top = self.body.iter().rposition(is_future).map_or(0, |at| at + 1);
        definitions.sort_by_key(|definition| definition.rank);
        let (mut places, mut placed) = (HashMap::new(), BTreeMap::from([(top, Vec::new())]));
        for definition in definitions {
            let own = |name| {
                self.names.bound.get(name).filter(|_| definition.rank >= Rank::Model && !OWN_IMPORTS.contains(&name))
            };
            let after = |name| places.get(name).copied().or_else(|| own(name).map(|at| at + 1));
            let value = definition.code.split_once(" = ").map_or("", |(_, value)| value);
            let mut at = identifiers(value).filter_map(after).max().unwrap_or(top);
            if at > top {
                at += self.body[at..].iter().take_while(|stmt| declares(stmt)).count();
            }
            let known = places.entry(definition.name.clone()).or_insert(at);
            *known = at.max(*known);
            placed.entry(at).or_default().push(definition);
        }
        placed
    }

    fn definitions(&self, shapes: &Shapes) -> (Vec<Definition>, Vec<String>) {
        let is_module =
            |class: &&ast::StmtClassDef| class.bases().iter().filter_map(path).any(|base| base.ends_with("Module"));
        let classes = self.body.iter().filter_map(Stmt::as_class_def_stmt).filter(is_module);
        let own_class = classes
            .rev()
            .find(|class| self.uses.get(&class.name).calls.is_empty() && !Words::of(&class.name).any("loss"));
        let (uses, names, placement) = (&self.uses, &self.names, self.placement());
        let (definitions, defined, traits, models, waiting) = Default::default();
        let mut guesser =
            Guesser { uses, names, shapes, own_class, placement, definitions, defined, traits, models, waiting };
        self.undefined.iter().for_each(|(name, _)| guesser.define(name));
        let calls = self.calls(&mut guesser);
        guesser.finish();
        let mut definitions = guesser.definitions;
        definitions.extend(self.text_file.iter().map(|file| Definition {
            rank: Rank::Class,
            name: String::new(),
            code: made_up_text(&file.name),
        }));
        let is_used = |name: &str| {
            definitions.iter().any(|it| it.rank != Rank::Import && identifiers(&it.code).any(|used| used == name))
        };
        let needed: Vec<&str> =
            OWN_IMPORTS.into_iter().filter(|name| is_used(name) && !guesser.defined.contains(*name)).collect();
        let import = |name: &str| {
            Some(Definition { rank: Rank::Import, name: name.to_owned(), code: vocabulary::import(name)? })
        };
        definitions.extend(needed.into_iter().filter_map(import));
        definitions
            .sort_by_key(|it| (it.rank == Rank::Import).then(|| (!it.code.starts_with("import"), it.code.clone())));
        (definitions, calls)
    }

    /// The script with stand-ins of these shapes, and the lines that they take.
    pub(super) fn completed(&self, shapes: &Shapes) -> (String, Vec<Range<u32>>) {
        let (definitions, calls) = self.definitions(shapes);
        let mut lines: Vec<String> = self.script.text().lines().map(str::to_owned).collect();
        let index = |offset: ruff_text_size::TextSize| self.script.line_at(offset.to_usize()) as usize - 1;
        for (range, _) in &self.names.broken {
            for (nth, line) in lines[index(range.start())..=index(range.end())].iter_mut().enumerate() {
                let margin = line.len() - line.trim_start().len();
                line.insert_str(margin, if nth == 0 && margin > 0 { "pass  # " } else { "# " });
            }
        }

        let mut blocks: BTreeMap<usize, String> = BTreeMap::new();
        for (at, definitions) in self.place(definitions) {
            let mut block = if blocks.is_empty() { Fragment::LABEL } else { "\n# More stand-ins." }.to_owned();
            for (nth, definition) in definitions.iter().enumerate() {
                let follows = definitions[..nth].last().map(|previous| previous.rank);
                let is_apart = follows
                    .is_some_and(|rank| rank <= Rank::Class && (rank, definition.rank) != (Rank::Import, Rank::Import));
                block += &format!("{}\n{}", if is_apart { "\n" } else { "" }, definition.code);
            }
            let line = at.checked_sub(1).map_or(0, |before| index(self.body[before].end()) + 1);
            *blocks.entry(line).or_default() += &format!("{block}\n# End of the stand-ins.\n\n");
        }
        if !calls.is_empty() {
            *blocks.entry(lines.len()).or_default() +=
                &format!("\n# A stand-in for the code that calls yours.\n{}\n", calls.join("\n"));
        }

        let (mut source, mut inserted, mut next) = (String::new(), Vec::new(), 1);
        for at in 0..=lines.len() {
            if let Some(block) = blocks.get(&at) {
                source += block;
                inserted.push(next..next + block.matches('\n').count() as u32);
                next = inserted[inserted.len() - 1].end;
            }
            source.extend(lines.get(at).map(|line| format!("{line}\n")));
            next += 1;
        }
        (source, inserted)
    }
}

/// Whether a function trains or evaluates.
pub fn runs_a_model(function: &ast::StmtFunctionDef) -> bool {
    let uses = Uses::of(&function.body);
    let is_model_call = |call: &&ast::ExprCall| {
        let is_made_here =
            matches!(&*call.func, Expr::Name(name) if name.id.starts_with(char::is_uppercase) && name.id.len() > 1);
        callee(call) == "backward"
            || (!is_made_here && path(&call.func).is_some_and(|path| is_model(&path, uses.get(&path))))
    };
    let is_named = Words::of(&function.name).hold("train valid eval test fit main");
    uses.calls.iter().any(is_model_call) || (is_named && !uses.calls.is_empty())
}
