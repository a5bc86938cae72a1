//! What forums, chats and consoles put around code. Each function tells whether it changed anything.

use super::lexer::{self, Class, Lexer, Start, comment_out, indentation, is_code};

const PYTHON: [&str; 9] = ["", "python", "python3", "py", "py3", "pycon", "ipython", "ipython3", "pytorch"];

/// The lines that pass the test, outside strings: a docstring may hold fences and prompts of its own.
fn lines_where(lines: &[String], test: impl Fn(&str) -> bool) -> Vec<usize> {
    let starts = lexer::starts(lines);
    (0..lines.len()).filter(|&at| starts[at] != Start::InString && test(lines[at].trim())).collect()
}

/// Keeps the Python blocks of Markdown.
pub fn fences(lines: &mut [String]) -> bool {
    let fences = lines_where(lines, |line| line.starts_with("```") || line.starts_with("~~~"));
    let Some(&first) = fences.first() else { return false };
    if fences.len() == 1 && !lines[first + 1..].iter().any(|line| is_code(line)) {
        // The selection began inside the block.
        lines[first].clear();
        return true;
    }
    let mut done = 0;
    for pair in fences.chunks(2) {
        let (open, close) = (pair[0], pair.get(1).copied().unwrap_or(lines.len()));
        let language = lines[open].trim().trim_matches(['`', '~', '{', '}', ' ', '.']).to_lowercase();
        pair.iter().for_each(|&fence| lines[fence].clear());
        lines[done..open].iter_mut().for_each(comment_out);
        let block = &mut lines[open + 1..close];
        if PYTHON.contains(&language.split_whitespace().next().unwrap_or("")) && !is_output(block) {
            prompts(block);
            report(block);
            dedent(block);
        } else {
            block.iter_mut().for_each(comment_out);
        }
        done = close;
    }
    lines[done..].iter_mut().for_each(comment_out);
    true
}

/// Whether a block with no language is what a program printed: it starts with an error, or nothing in it looks like code.
fn is_output(block: &[String]) -> bool {
    let is_statement = |line: &String| line.contains(['(', '=']) || line.contains("import ");
    block.iter().find(|line| is_code(line)).is_some_and(|first| starts_report(first.trim()))
        || !block.iter().any(is_statement)
}

/// What follows `NAME[n]:`, as IPython and Jupyter number their cells.
fn after_label<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let (number, rest) = line.strip_prefix(name)?.trim_start().strip_prefix('[')?.split_once("]:")?;
    number.chars().all(|character| character.is_ascii_digit() || " *".contains(character)).then_some(rest)
}

fn after_prompt(line: &str) -> Option<&str> {
    line.strip_prefix(">>>").or_else(|| after_label(line, "In "))
}

/// Keeps what was typed in a console, and sets aside what it answered.
pub fn prompts(lines: &mut [String]) -> bool {
    let prompted = lines_where(lines, |line| after_prompt(line).is_some());
    if prompted.is_empty() {
        return false;
    }
    // A Jupyter page has each label on a line of its own, with the cell below it.
    let labels_only = prompted.iter().all(|&at| after_label(lines[at].trim(), "In ") == Some(""));
    let mut in_cell = false;
    for line in lines {
        let text = line.trim_start();
        in_cell = labels_only && (after_prompt(text).is_some() || (in_cell && after_label(text, "Out").is_none()));
        match after_prompt(text).or_else(|| text.strip_prefix("...:").or(text.strip_prefix("...")).filter(|_| !in_cell))
        {
            Some(typed) => *line = typed.strip_prefix(' ').unwrap_or(typed).to_owned(),
            None if in_cell => {}
            None => comment_out(line),
        }
    }
    true
}

fn starts_report(line: &str) -> bool {
    let names_error = line.split_once("Error: ").is_some_and(|(kind, _)| !kind.contains([' ', '"', '\'', '#']));
    let is_header = line.ends_with("Traceback (most recent call last)") || line == "Traceback (most recent call last):";
    is_code(line) && (is_header || line.starts_with("--------") || (names_error && line.contains("out of memory")))
}

/// Sets aside the traceback that follows a script.
pub fn report(lines: &mut [String]) -> bool {
    let Some(&start) = lines_where(lines, starts_report).first() else { return false };
    let is_script = |line: &String| {
        let line = line.trim();
        line.starts_with("import ")
            || (line.ends_with(':') && ["for ", "def ", "while "].iter().any(|it| line.starts_with(it)))
    };
    let is_error = lines[start..].iter().any(|line| line.contains("Error"));
    let follows_script = is_error && lines[..start].iter().any(is_script);
    if follows_script {
        lines[start..].iter_mut().for_each(comment_out);
    }
    follows_script
}

/// Takes away the indentation that all statements share.
pub fn dedent(lines: &mut [String]) -> bool {
    let starts = lexer::starts(lines);
    let statements: Vec<usize> =
        (0..lines.len()).filter(|&at| starts[at] == Start::Statement && is_code(&lines[at])).collect();
    let Some(&first) = statements.first() else { return false };
    // A selection that begins at the first word leaves that line's indentation behind.
    let lost_its_own = statements.get(1).is_some_and(|&second| {
        indentation(&lines[first]).is_empty()
            && !indentation(&lines[second]).is_empty()
            && !opens_block(&lines[first..second])
    });
    let rest = &statements[usize::from(lost_its_own)..];
    let margin = indentation(&lines[rest[0]]).to_owned();
    if margin.is_empty() || !rest.iter().all(|&at| lines[at].starts_with(&margin)) {
        return false;
    }
    for line in lines.iter_mut().filter(|line| line.starts_with(&margin)) {
        line.drain(..margin.len());
    }
    true
}

fn opens_block(statement: &[String]) -> bool {
    let mut lexer = Lexer::default();
    let characters = statement.iter().flat_map(|line| lexer.line(line));
    let last = characters.filter(|(character, class)| *class != Class::Comment && !character.is_whitespace()).last();
    last == Some((':', Class::Code))
}
