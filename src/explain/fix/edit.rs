//! Small edits to a script's text.

use std::ops::Range;

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;
use similar::{Algorithm, ChangeTag};

use crate::explain::outline::{At, Outline, keyword, method};
use crate::explain::verdict::list;
use crate::trace::DiffLine;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    range: Range<usize>,
    text: String,
}

/// Edits that go together.
#[derive(Clone, Debug, Default)]
pub struct Proposal {
    /// What each does, as in "add `.item()`", with its line.
    pub actions: Vec<(String, u32)>,
    edits: Vec<Edit>,
}

impl Proposal {
    pub fn new(action: impl Into<String>, line: u32, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { actions: vec![(action.into(), line)], edits: edits.into_iter().collect() }
    }

    pub fn and(mut self, other: Proposal) -> Self {
        self.actions.extend(other.actions);
        self.edits.extend(other.edits);
        self
    }

    pub fn with(mut self, edit: Edit) -> Self {
        self.edits.push(edit);
        self
    }

    /// All of them at once, if there are any.
    pub fn all(parts: impl IntoIterator<Item = Proposal>) -> Option<Self> {
        parts.into_iter().reduce(Self::and)
    }

    /// `None` if two edits overlap.
    pub fn apply(&self, text: &str) -> Option<String> {
        let mut edits = self.edits.clone();
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        edits.dedup();
        let (mut edited, mut done) = (String::new(), 0);
        for Edit { range, text: new } in edits {
            edited += text.get(done..range.start)?;
            edited += &new;
            done = range.end;
        }
        Some(edited + &text[done..])
    }
}

/// As in "Add `.detach()` on lines 25 and 26".
pub fn title(actions: &[(String, u32)]) -> String {
    let mut groups: Vec<(&str, Vec<u32>)> = Vec::new();
    for (action, line) in actions {
        match groups.iter_mut().find(|(known, _)| known == action) {
            Some((_, lines)) => lines.push(*line),
            None => groups.push((action, vec![*line])),
        }
    }
    let phrase = |(action, mut lines): (&str, Vec<u32>)| {
        lines.sort_unstable();
        lines.dedup();
        let lines: Vec<String> = lines.iter().map(u32::to_string).collect();
        let preposition = if action.ends_with(" after") || action.ends_with(" before") { "" } else { " on" };
        format!("{action}{preposition} line{} {}", if lines.len() > 1 { "s" } else { "" }, list(&lines))
    };
    let mut title = groups.into_iter().map(phrase).collect::<Vec<_>>().join(", and ");
    title.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    title
}

pub fn diff(before: &str, after: &str) -> Vec<DiffLine> {
    let (old, new): (Vec<&str>, Vec<&str>) = (before.lines().collect(), after.lines().collect());
    let operations = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    let changes = operations.iter().flat_map(|operation| operation.iter_changes(&old, &new));
    let line = |change: similar::Change<&str>| {
        let index = change.new_index().or(change.old_index()).unwrap_or(0);
        DiffLine { added: change.tag() == ChangeTag::Insert, line: index as u32 + 1, text: change.value().to_owned() }
    };
    changes.filter(|change| change.tag() != ChangeTag::Equal).map(line).collect()
}

pub fn replace(node: &impl Ranged, text: impl Into<String>) -> Edit {
    Edit { range: node.range().into(), text: text.into() }
}

fn insert(offset: usize, text: impl Into<String>) -> Edit {
    Edit { range: offset..offset, text: text.into() }
}

impl Outline<'_> {
    /// The statements that `;` joins to one, on its first line or its last.
    fn joined(&self, at: At) -> [At; 2] {
        let is_beside = |&other: &At| std::ptr::eq(self.places[other].block, self.places[at].block);
        let last_line = self.script.line_at(self.places[at].stmt.end().to_usize());
        let first = self.all().filter(is_beside).find(|&other| self.covers(other, self.line(at)));
        let last = self.all().filter(is_beside).rfind(|&other| self.covers(other, last_line));
        [first, last].map(|other| other.unwrap_or(at))
    }

    /// The whole lines of a statement, without the last line feed, and its indentation. `None` if it shares a line.
    fn own_lines(&self, at: At) -> Option<(Range<usize>, &str)> {
        self.lines_of([at, at])
    }

    fn lines_of(&self, [first, last]: [At; 2]) -> Option<(Range<usize>, &str)> {
        let text = self.script.text();
        let range = self.places[first].stmt.start().to_usize()..self.places[last].stmt.end().to_usize();
        let start = text[..range.start].rfind('\n').map_or(0, |feed| feed + 1);
        let end = text[range.end..].find('\n').map_or(text.len(), |feed| range.end + feed);
        let (indent, rest) = (&text[start..range.start], text[range.end..end].trim_start());
        (indent.trim().is_empty() && (rest.is_empty() || rest.starts_with('#'))).then_some((start..end, indent))
    }

    pub fn before(&self, at: At, statement: &str) -> Option<Edit> {
        let (lines, indent) =
            Some(self.joined(at)).filter(|[first, _]| *first == at).and_then(|it| self.lines_of(it))?;
        Some(insert(lines.start, format!("{indent}{statement}\n")))
    }

    pub fn after(&self, at: At, statement: &str) -> Option<Edit> {
        let (lines, indent) = Some(self.joined(at)).filter(|[_, last]| *last == at).and_then(|it| self.lines_of(it))?;
        Some(insert(lines.end, format!("\n{indent}{statement}")))
    }

    /// Adds a statement after another, or before it if that one leaves its block.
    pub fn follow(&self, at: At, statement: &str) -> Option<Proposal> {
        let stmt = self.places[at].stmt;
        if matches!(stmt, Stmt::Return(_) | Stmt::Break(_) | Stmt::Continue(_) | Stmt::Raise(_)) {
            return Some(Proposal::new(
                format!("add `{statement}` before"),
                self.line(at),
                [self.before(at, statement)?],
            ));
        }
        let line = self.script.line_at(stmt.end().to_usize());
        Some(Proposal::new(format!("add `{statement}` after"), line, [self.after(at, statement)?]))
    }

    /// The last statement of the block that a statement is in.
    pub fn last_beside(&self, at: At) -> At {
        self.all().rfind(|&other| std::ptr::eq(self.places[other].block, self.places[at].block)).unwrap_or(at)
    }

    pub fn remove(&self, at: At) -> Option<Edit> {
        let (lines, _) = self.own_lines(at).filter(|_| self.places[at].block.len() > 1)?;
        Some(Edit { range: lines.start..self.script.text().len().min(lines.end + 1), text: String::new() })
    }

    /// The name that a module goes by, and the import to add if the script has none.
    pub fn module(&self, name: &str) -> Option<(String, Option<Edit>)> {
        let top = || self.all().filter(|&at| self.places[at].parent.is_none());
        let mut aliases = top().filter_map(|at| self.places[at].stmt.as_import_stmt()).flat_map(|import| &import.names);
        let bound = aliases.find_map(|alias| match &alias.asname {
            Some(short) => (alias.name.as_str() == name).then(|| short.to_string()),
            None => (alias.name.split('.').next() == Some(name)).then(|| name.to_owned()),
        });
        match bound {
            Some(bound) => Some((bound, None)),
            None => Some((name.to_owned(), Some(self.before(self.first_import()?, &format!("import {name}"))?))),
        }
    }

    pub fn first_import(&self) -> Option<At> {
        self.all().find(|&at| match self.places[at].stmt {
            _ if self.places[at].parent.is_some() => false,
            Stmt::ImportFrom(import) => import.module.as_ref().is_none_or(|module| module.as_str() != "__future__"),
            stmt => stmt.is_import_stmt(),
        })
    }

    /// Puts a statement under `with torch.no_grad():`.
    pub fn without_grad(&self, at: At) -> Option<Proposal> {
        let ((lines, indent), (torch, import)) = (self.own_lines(at)?, self.module("torch")?);
        let text = &self.script.text()[lines.clone()];
        // Indenting would change a string that spans lines.
        let is_string = |expr: &Expr| expr.is_string_literal_expr() || expr.is_f_string_expr();
        let spans_lines = |text: &str| text.contains('\n') && (text.contains("\"\"\"") || text.contains("'''"));
        if self.exprs(self.within(at)).any(|(_, expr)| is_string(expr) && spans_lines(self.text(expr))) {
            return None;
        }
        let unit =
            self.all().filter_map(|at| self.own_lines(at)).map(|it| it.1).find(|it| !it.is_empty()).unwrap_or("    ");
        let body: Vec<String> =
            text.split('\n').map(|line| format!("{}{line}", if line.is_empty() { "" } else { unit })).collect();
        let edit = Edit { range: lines, text: format!("{indent}with {torch}.no_grad():\n{}", body.join("\n")) };
        Some(Proposal::new("add `with torch.no_grad():` before", self.line(at), import.into_iter().chain([edit])))
    }

    /// Puts `@torch.no_grad()` on the function around a statement, unless that runs backward or is a model's `forward`.
    pub fn function_without_grad(&self, at: At) -> Option<Proposal> {
        let (function, definition) = (self.places[at].function?, self.definition(at)?);
        let is_candidate = self.backward_calls(self.within(function)).next().is_none()
            && !matches!(definition.name.as_str(), "forward" | "main")
            && definition.decorator_list.is_empty();
        let (torch, import) = self.module("torch").filter(|_| is_candidate)?;
        let edit = self.before(function, &format!("@{torch}.no_grad()"))?;
        Some(Proposal::new("add `@torch.no_grad()` before", self.line(function), import.into_iter().chain([edit])))
    }

    /// Calls methods on an expression. `.item()` takes the place of a `.detach()`, and what is there is not repeated.
    pub fn suffix(&self, expr: &Expr, suffix: &str) -> Option<Proposal> {
        let (line, end) = (self.script.line_at(expr.end().to_usize()), expr.end().to_usize());
        let text = self.text(expr);
        if let (Some((_, "detach")), ".item()", Some(rest)) = (method(expr), suffix, text.strip_suffix(".detach()")) {
            return Some(Proposal::new(
                "change `.detach()` to `.item()`",
                line,
                [replace(expr, format!("{rest}.item()"))],
            ));
        }
        let calls =
            suffix.split_inclusive(')').filter(|call| !text.ends_with(call) && !text.contains(&format!("{call}.")));
        let suffix: String = calls.collect();
        let edits = match expr {
            _ if suffix.is_empty() => return None,
            Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_) | Expr::Call(_) => vec![insert(end, &suffix)],
            _ => vec![insert(expr.start().to_usize(), "("), insert(end, format!("){suffix}"))],
        };
        Some(Proposal::new(format!("add `{suffix}`"), line, edits))
    }

    /// Gives a call a keyword argument, in place of any that it has by that name.
    pub fn with_keyword(&self, call: &ast::ExprCall, name: &str, value: &str) -> Option<Proposal> {
        let last = call.arguments.keywords.last().map(Ranged::end).or(call.arguments.args.last().map(Ranged::end));
        let edit = match (keyword(call, name), last) {
            (Some(given), _) => (self.text(&given.value) != value).then(|| replace(&given.value, value))?,
            (None, Some(last)) => insert(last.to_usize(), format!(", {name}={value}")),
            (None, None) => insert(call.end().to_usize() - 1, format!("{name}={value}")),
        };
        Some(Proposal::new(format!("pass `{name}={value}`"), self.line_of(call), [edit]))
    }

    pub fn without_keyword(&self, call: &ast::ExprCall, name: &str) -> Option<Proposal> {
        let given = keyword(call, name)?;
        let others =
            call.arguments.args.iter().map(Ranged::range).chain(call.arguments.keywords.iter().map(Ranged::range));
        let (before, after): (Vec<_>, Vec<_>) =
            others.filter(|it| *it != given.range).partition(|it| it.start() < given.start());
        let range = match (before.last(), after.first()) {
            (Some(previous), _) => previous.end().to_usize()..given.end().to_usize(),
            (None, Some(next)) => given.start().to_usize()..next.start().to_usize(),
            (None, None) => call.arguments.start().to_usize() + 1..call.end().to_usize() - 1,
        };
        Some(Proposal::new(
            format!("drop `{}`", self.text(given)),
            self.line_of(given),
            [Edit { range, text: String::new() }],
        ))
    }

    /// Drops an option from every backward pass that has it.
    pub fn without_option(&self, option: &str) -> Option<Proposal> {
        Proposal::all(self.backward_with(option).filter_map(|(_, call)| self.without_keyword(call, option)))
    }
}
