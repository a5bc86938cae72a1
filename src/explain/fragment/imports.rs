//! The modules that a file imports, from its text alone.

use std::collections::{BTreeMap, BTreeSet};

use ruff_python_ast::Stmt;
use ruff_python_ast::statement_visitor::{self, StatementVisitor};

use crate::python;
use crate::trace::Settings;

/// Whether `import name` finds something. Only its first part is asked about.
pub fn exists(name: &str, files: &BTreeMap<String, String>) -> bool {
    let top = name.split('.').next().unwrap_or(name);
    python::provides(top)
        || files.keys().any(|path| path.strip_prefix(top).is_some_and(|rest| rest == ".py" || rest.starts_with('/')))
}

struct Imports<'a> {
    /// The folders that lead to the file.
    package: Vec<&'a str>,
    /// Each is the parts of a name that may be a module's.
    found: Vec<Vec<&'a str>>,
}

impl<'a> StatementVisitor<'a> for Imports<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Import(import) => self.found.extend(import.names.iter().map(|alias| alias.name.split('.').collect())),
            Stmt::ImportFrom(import) if import.level as usize <= self.package.len() => {
                let kept = if import.level == 0 { 0 } else { self.package.len() + 1 - import.level as usize };
                let mut module = self.package[..kept].to_vec();
                module.extend(import.module.iter().flat_map(|name| name.split('.')));
                self.found.extend(import.names.iter().map(|alias| [&module[..], &[alias.name.as_str()]].concat()));
            }
            _ => statement_visitor::walk_stmt(self, stmt),
        }
    }
}

/// The paths at which the modules that a file imports may be. They are made of identifiers, so none leaves the folder.
fn candidates(path: &str, text: &str) -> Vec<String> {
    let Ok(parsed) = ruff_python_parser::parse_module(text) else { return Vec::new() };
    let mut imports = Imports { package: path.split('/').collect(), found: Vec::new() };
    imports.package.pop();
    imports.visit_body(&parsed.syntax().body);
    let local = imports.found.iter().filter(|parts| !python::provides(parts[0]));
    let stems = local.flat_map(|parts| (1..=parts.len()).map(|length| parts[..length].join("/")));
    stems
        .filter(|stem| !stem.ends_with('*'))
        .flat_map(|stem| [format!("{stem}/__init__.py"), format!("{stem}.py")])
        .collect()
}

/// Adds the files that a script imports, directly or not. `read` gives the text at a relative path, if there is a file.
pub fn local_files(
    script: &str,
    settings: &mut Settings,
    mut read: impl FnMut(&str) -> Result<Option<String>, String>,
) -> Result<(), String> {
    let (mut wanted, mut asked) = (candidates("", script), BTreeSet::new());
    while let Some(path) = wanted.pop() {
        if asked.insert(path.clone())
            && let Some(text) = read(&path)?
        {
            wanted.extend(candidates(&path, &text));
            settings.add_file(&path, text)?;
        }
    }
    Ok(())
}
