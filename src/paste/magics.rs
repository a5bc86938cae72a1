//! IPython's commands, which are not Python.

use super::lexer::{Lexer, Start, indentation, is_code};

/// Magics that run the statement after them.
const RUNNERS: [&str; 4] = ["time", "timeit", "memit", "prun"];

/// Cell magics whose cell is Python that runs.
const PYTHON_CELLS: [&str; 5] = ["time", "timeit", "capture", "memit", "prun"];

/// Whether a notebook's cell is in another language, or is only written to a file.
pub fn is_foreign_cell(first_line: &str) -> bool {
    let magic = first_line.trim_start().strip_prefix("%%").and_then(|rest| rest.split_whitespace().next());
    magic.is_some_and(|magic| !PYTHON_CELLS.contains(&magic))
}

pub fn set_aside(lines: &mut [String]) -> bool {
    let (mut lexer, mut changed, mut continued) = (Lexer::default(), false, false);
    let margin = lines.iter().find(|line| is_code(line)).map_or(0, |line| indentation(line).len());
    for line in lines {
        let (indent, text) = (indentation(line), line.trim());
        let python = match lexer.start() {
            _ if continued => Some(String::new()),
            Start::Statement => translate(text),
            _ => None,
        };
        if let Some(python) = python {
            // It may be all that its block holds.
            let python = if python.is_empty() && indent.len() > margin && !continued { "pass" } else { &python };
            continued = python.len() <= "pass".len() && text.ends_with('\\');
            *line = match python {
                "" => format!("{indent}# {text}"),
                _ if text.ends_with(python) => format!("{indent}{python}"),
                _ => format!("{indent}{python}  # {text}"),
            };
            changed = true;
        }
        lexer.line(line);
    }
    changed
}

/// The Python that does what matters of a command, which is mostly nothing. `None` if it is no command.
fn translate(line: &str) -> Option<String> {
    let is_name = |text: &str| !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "_.".contains(it));
    if let Some(magic) = line.strip_prefix('%') {
        let (name, rest) = magic.split_once(' ').map_or((magic, ""), |(name, rest)| (name, rest.trim()));
        return Some(match (name, rest.split_once(['=', ' '])) {
            // The allocator reads its settings from the environment.
            ("env" | "set_env", Some((key, value))) => format!("import os; os.environ[{key:?}] = {:?}", value.trim()),
            _ if RUNNERS.contains(&name) => without_options(rest).to_owned(),
            _ => String::new(),
        });
    }
    if let Some((target, _)) = line.split_once("= !").filter(|(target, _)| is_name(target.trim())) {
        return Some(format!("{target}= []"));
    }
    let is_help = line.contains('?') && is_name(line.trim_matches('?'));
    let commands = ["!", "pip install ", "conda install ", "get_ipython().run_line_magic(", "get_ipython().system("];
    (is_help || commands.iter().any(|command| line.starts_with(command))).then(String::new)
}

/// Drops the options of `%timeit -n 10 -r3 f(x)`.
fn without_options(mut rest: &str) -> &str {
    while rest.starts_with('-') {
        rest = rest.trim_start_matches(|it: char| !it.is_whitespace()).trim_start();
        rest = rest.trim_start_matches(|it: char| it.is_ascii_digit()).trim_start();
    }
    rest
}
