//! The `memgrad` command.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use memgrad::python::{self, Script};
use memgrad::trace::Stream;

#[derive(Parser)]
enum Command {
    Run {
        script: PathBuf,
        #[arg(last = true)]
        args: Vec<String>,
    },
}

struct Unobserved;

impl python::Observer for Unobserved {
    fn instrument(
        &mut self,
        _: &mut ruff_python_ast::ModModule,
        _: &rustpython_vm::VirtualMachine,
    ) -> rustpython_vm::PyResult<()> {
        Ok(())
    }

    fn ended(&mut self, _: &rustpython_vm::VirtualMachine) {
        python::torch::reset();
    }
}

fn main() -> ExitCode {
    let Command::Run { script, args } = Command::parse();
    let text = std::fs::read_to_string(&script).expect("the script is readable");
    let script = Script::new(&script.file_name().unwrap_or_default().to_string_lossy(), &text);
    let print = |stream, text: String| {
        let _ = match stream {
            Stream::Stdout => std::io::stdout().write_all(text.as_bytes()),
            Stream::Stderr => std::io::stderr().write_all(text.as_bytes()),
        };
    };
    memgrad::tensor::session::start(memgrad::tensor::session::Options {
        settings: memgrad::trace::Settings { gpu: memgrad::trace::GpuModel::H100, ..Default::default() },
        computer: Some(memgrad::compute::Computer::cpu()),
        plan: Default::default(),
        budget: 1 << 32,
        line: python::frames::current_line,
        environment: python::environment_variable,
        emit: Box::new(drop),
    });
    let ending = python::run(&script, &args, Box::new(print), &mut Unobserved);
    if let Some(failure) = ending.failure {
        eprint!("{}", failure.traceback);
    }
    ExitCode::from(ending.exit_code)
}
