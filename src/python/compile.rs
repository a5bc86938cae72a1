//! Compiles a file, with an observer's calls in it.
//!
//! RustPython's compiler takes time quadratic in a module's functions and classes. So a file with very many is compiled in
//! parts, which run one after another in the same namespace.

use std::ops::Range;
use std::rc::Rc;

use ruff_python_ast::token::{TokenKind, Tokens};
use ruff_python_ast::{Mod, ModModule, Stmt};
use ruff_text_size::Ranged;
use rustpython_vm::bytecode::CodeObject;
use rustpython_vm::compiler::core::{SourceFile, SourceFileBuilder};
use rustpython_vm::compiler::{Mode, codegen, pre_parse_source_error, too_deeply_nested_error};
use rustpython_vm::{PyResult, VirtualMachine};

use super::{Script, imports};

/// May add calls to the syntax tree of one of the user's files.
pub type Instrument = Rc<dyn Fn(&mut ModModule, &Script)>;

const DEFINITIONS_IN_A_PART: usize = 128;

/// The places of the statements that start the parts after the first.
fn cuts(body: &[Stmt]) -> Vec<usize> {
    let definitions = (0..body.len()).filter(|&at| body[at].is_function_def_stmt() || body[at].is_class_def_stmt());
    definitions.step_by(DEFINITIONS_IN_A_PART).skip(1).collect()
}

/// RustPython looks for some errors in the bare text, and takes the `for` in `f(a=1  # for b` to start a generator.
fn without_comments(text: &str, tokens: &Tokens) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for comment in tokens.iter().filter(|token| token.kind() == TokenKind::Comment) {
        bytes[Range::<usize>::from(comment.range())].fill(b' ');
    }
    String::from_utf8(bytes).expect("a comment has whole characters")
}

/// Compiling the text gives Python's own errors and warnings. `code` has its offsets, and `cuts` are some of them.
fn check(script: &Script, code: &str, cuts: impl Iterator<Item = usize>, vm: &VirtualMachine) -> PyResult<()> {
    let mut start = 0;
    for end in cuts.chain([code.len()]) {
        let part = |text: &str| "\n".repeat(script.line_at(start) as usize - 1) + &text[start..end];
        let compiled = vm.compile(&part(code), Mode::Exec, script.name());
        compiled.map_err(|error| error.into_pyexception(vm, Some(&part(script.text()))))?;
        start = end;
    }
    Ok(())
}

/// A tree whose depth is bounded, so that it can be walked by recursion. The text comes without its comments.
fn parse(script: &Script, vm: &VirtualMachine) -> PyResult<(SourceFile, ModModule, String)> {
    let file = SourceFileBuilder::new(script.name(), script.text()).finish();
    let parsed = pre_parse_source_error(&file).ok().and_then(|()| ruff_python_parser::parse_module(script.text()).ok());
    let code = parsed.as_ref().map(|parsed| without_comments(script.text(), parsed.tokens()));
    let tree = parsed.map(|parsed| Mod::Module(parsed.into_syntax()));
    let tree = tree.filter(|tree| too_deeply_nested_error(tree, &file, vm.compile_opts().recursion_limit).is_ok());
    match tree.and_then(Mod::module).zip(code) {
        Some((module, code)) => Ok((file, module, code)),
        None => check(script, script.text(), std::iter::empty(), vm)
            .and(Err(vm.new_value_error("the file can't be parsed"))),
    }
}

pub(super) fn users(script: &Script, instrument: &Instrument, vm: &VirtualMachine) -> PyResult<Vec<CodeObject>> {
    let (file, mut module, code) = parse(script, vm)?;
    check(script, &code, cuts(&module.body).into_iter().map(|at| module.body[at].start().to_usize()), vm)?;
    instrument(&mut module, script);
    generate(file, module, vm)
}

pub(super) fn package(script: &Script, vm: &VirtualMachine) -> PyResult<Vec<CodeObject>> {
    let (file, module, _) = parse(script, vm)?;
    generate(file, module, vm)
}

fn generate(file: SourceFile, mut module: ModModule, vm: &VirtualMachine) -> PyResult<Vec<CodeObject>> {
    imports::soften(&mut module.body);
    let mut body = std::mem::take(&mut module.body);
    let futures = Vec::from_iter(body.iter().filter(|stmt| imports::is_future(stmt)).cloned());
    let later = cuts(&body).into_iter().rev().map(|at| futures.iter().cloned().chain(body.split_off(at)).collect());
    let mut bodies = Vec::from_iter(later);
    bodies.push(body);
    let compile = |body| {
        let part = Mod::Module(ModModule { body, ..module.clone() });
        let code = codegen::compile::compile_top(part, file.clone(), Mode::Exec, vm.compile_opts());
        code.map_err(|error| vm.new_syntax_error(&error.into(), Some(file.source_text())))
    };
    bodies.into_iter().rev().map(compile).collect()
}
