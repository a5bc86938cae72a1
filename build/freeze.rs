//! Compiles the Python library to bytecode, so that a run needs no files and parses only the script.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use rustpython_compiler::{CompileOpts, Mode};
use rustpython_compiler_core::frozen::{FrozenCodeObject, FrozenLib, FrozenModule};

const OURS: &str = "src/python/lib";

/// The part of the standard library that most scripts use. A package's submodules are named one by one.
const STANDARD: &str = "
    __future__ _ast_unparse _collections_abc _colorize _compat_pickle _opcode_metadata _py_warnings _pydatetime
    _pydecimal _pylong _strptime _weakrefset abc annotationlib argparse ast base64 bisect calendar codeop
    collections contextlib contextvars copy csv dataclasses datetime decimal difflib dis encodings
    encodings.aliases encodings.ascii encodings.cp1252 encodings.latin_1 encodings.raw_unicode_escape
    encodings.unicode_escape encodings.utf_16 encodings.utf_8 encodings.utf_8_sig enum fnmatch fractions functools
    genericpath gettext glob hashlib heapq importlib importlib._abc importlib.machinery importlib.util inspect io
    json json.decoder json.encoder json.scanner keyword linecache locale logging ntpath numbers opcode operator os
    pathlib pathlib._os pickle posixpath pprint queue random re re._casefix re._compiler re._constants re._parser
    reprlib shutil stat statistics string struct tempfile textwrap threading timeit token tokenize traceback types
    typing warnings weakref";

/// What the page's engine has inside it: torch, and what an ordinary training loop makes it import.
const CORE: &str = "
    __future__ _collections_abc _sandbox _thread _weakrefset abc collections copy encodings errno functools keyword
    operator posix reprlib time torch types weakref";

/// The parts of torch that are left out of the core, since few scripts on the page use them.
const RARE_TORCH: &str = "
    _distance _dynamo _foreach _functorch _inductor _inert _statistics ao compiler cuda.streams distributed
    distributions fft func fx hub jit linalg multiprocessing nn._bags nn._bilinear nn._sampling nn.modules.lazy
    nn.parallel nn.utils._weight_norm nn.utils.fusion nn.utils.parametrizations nn.utils.parametrize onnx ops
    optim._adam_variants optim.lbfgs optim.swa_utils profiler special testing";

#[derive(Hash)]
struct Source {
    module: String,
    /// The file's name in tracebacks.
    label: String,
    text: String,
    package: bool,
    /// 2 leaves out docstrings and assertions.
    optimize: u8,
}

/// Gives the modules' names.
pub fn all(out: &Path, cache: &Path) -> Vec<String> {
    println!("cargo::rerun-if-changed={OURS}");
    let mut sources: Vec<Source> = STANDARD.split_whitespace().map(standard).collect();
    ours(Path::new(OURS), &mut sources);
    sources.sort_by(|a, b| a.module.cmp(&b.module));

    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            let work = || {
                while let Some(source) = sources.get(next.fetch_add(1, Ordering::Relaxed)) {
                    compile(source, cache);
                }
            };
            // The compiler recurses, with large frames when it is built without optimization.
            thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work).expect("a thread starts");
        }
    });

    let (core, rare): (Vec<&Source>, _) = sources.iter().partition(|source| source.core());
    for (name, part) in [("core.frozen", &core), ("rare.frozen", &rare)] {
        let library = FrozenLib::encode(part.iter().map(|source| {
            let bytes = fs::read(cached(source, cache)).unwrap();
            (source.module.as_str(), FrozenModule { code: FrozenCodeObject { bytes }, package: source.package })
        }));
        fs::write(out.join(name), library.bytes).unwrap();
    }
    let names = Vec::from_iter(rare.iter().map(|source| source.module.as_str()));
    fs::write(out.join("rare.txt"), names.join("\n")).unwrap();
    sources.into_iter().map(|source| source.module).collect()
}

impl Source {
    fn core(&self) -> bool {
        CORE.split_whitespace().any(|package| self.module.split('.').next() == Some(package))
            && RARE_TORCH
                .split_whitespace()
                .all(|part| !format!("{}.", self.module).starts_with(&format!("torch.{part}.")))
    }
}

/// An LZ4 block that holds its bytes as they are. A server's gzip then packs them twice as tightly.
fn stored(bytes: &[u8]) -> Vec<u8> {
    let beyond = bytes.len() - 15;
    [&(bytes.len() as u32).to_le_bytes()[..], &[0xf0], &vec![255; beyond / 255], &[(beyond % 255) as u8], bytes]
        .concat()
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn standard(module: &str) -> Source {
    let stem = Path::new(rustpython_pylib::LIB_PATH).join(module.replace('.', "/"));
    let package = stem.is_dir();
    let text = read(&if package { stem.join("__init__.py") } else { stem.with_extension("py") });
    Source { module: module.to_owned(), label: format!("<frozen {module}>"), text, package, optimize: 2 }
}

fn ours(folder: &Path, sources: &mut Vec<Source>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            ours(&path, sources);
        } else if path.extension().is_some_and(|extension| extension == "py") {
            let label = path.strip_prefix(OURS).unwrap().to_string_lossy().replace('\\', "/");
            let (module, package) = super::module_name::module_name(&label);
            sources.push(Source { module, package, label, text: read(&path), optimize: 0 });
        }
    }
}

/// Named by a hash of everything that the bytecode depends on. The library's path holds the compiler's version.
fn cached(source: &Source, cache: &Path) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (source, source.core(), rustpython_pylib::LIB_PATH, include_str!("freeze.rs")).hash(&mut hasher);
    cache.join(format!("{}.{:016x}", source.module, hasher.finish()))
}

fn compile(source: &Source, cache: &Path) {
    let path = cached(source, cache);
    if !path.exists() {
        let options = CompileOpts { optimize: source.optimize, debug_ranges: false, ..CompileOpts::default() };
        let code = rustpython_compiler::compile(&source.text, Mode::Exec, &source.label, options)
            .unwrap_or_else(|error| panic!("{}:{}: {error}", source.label, error.python_location().0));
        // Renamed into place, so that an interrupted build leaves no half-written entry.
        let partial = path.with_extension("partial");
        let mut marshalled = Vec::new();
        rustpython_compiler_core::marshal::serialize_code(&mut marshalled, &code);
        let block = if source.core() { stored(&marshalled) } else { FrozenCodeObject::encode(&code).bytes };
        fs::write(&partial, block).unwrap();
        fs::rename(partial, path).unwrap();
    }
}
