//! Jupyter notebooks, in format 4.

use serde::Deserialize;

use super::lexer::comment_out;
use super::{MAX_SCRIPT_BYTES, Tidied, magics, tidy};

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    source: Source,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Source {
    Lines(Vec<String>),
    Whole(String),
}

pub fn looks_like_one(text: &str) -> bool {
    text.trim_start().starts_with('{') && text.contains("\"cell_type\"") && text.contains("\"nbformat\"")
}

/// The code cells in order, each under a comment with its place among all cells.
pub fn script(json: &str) -> Result<Tidied, String> {
    let notebook: Notebook =
        serde_json::from_str(json).map_err(|error| format!("this is not a Jupyter notebook of format 4: {error}"))?;
    let (mut cells, mut changes) = (Vec::new(), vec!["the notebook's code cells were joined"]);
    for (number, cell) in (1..).zip(notebook.cells).filter(|(_, cell)| cell.cell_type == "code") {
        let source = match cell.source {
            Source::Lines(lines) => lines.concat(),
            Source::Whole(text) => text,
        };
        let mut lines: Vec<String> = source.trim_end().lines().map(str::to_owned).collect();
        if lines.first().is_some_and(|first| magics::is_foreign_cell(first)) {
            lines.iter_mut().for_each(comment_out);
        }
        let tidied = tidy(&lines.join("\n"), true);
        let new: Vec<&str> = tidied.changes.into_iter().filter(|change| !changes.contains(change)).collect();
        changes.extend(new);
        cells.extend((!lines.is_empty()).then(|| format!("# %% Cell {number}\n{}\n", tidied.text)));
    }
    match cells.join("\n") {
        text if text.is_empty() => Err("this notebook has no code".to_owned()),
        text if text.len() > MAX_SCRIPT_BYTES => Err(format!(
            "this notebook's code is larger than {} MiB, the most that memgrad runs",
            MAX_SCRIPT_BYTES >> 20
        )),
        text => Ok(Tidied { text, changes }),
    }
}
