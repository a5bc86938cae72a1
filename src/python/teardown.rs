//! Frees what RustPython's own finalization leaves behind.
//!
//! Its collector can't see the cycle between a class and the descriptors of its `__slots__`. Such a class keeps its
//! methods, and they keep their modules: megabytes a pass, for a script that imports `typing` or `re`.

use rustpython_vm::builtins::{PyDict, PyFunction, PyStr, PyType};
use rustpython_vm::gc_state::{current_owner, gc_state};
use rustpython_vm::{Interpreter, Py};

pub fn finalize(interpreter: Interpreter) {
    let owner = interpreter.enter(|_| current_owner());
    interpreter.finalize(None);
    // Native classes outlive interpreters, so only what Python code defined is emptied.
    for survivor in gc_state().get_objects(None, owner) {
        if let Some(class) = survivor.downcast_ref::<PyType>() {
            if let Some(namespace) = class.attributes.as_dict().filter(|namespace| from_class_statement(namespace)) {
                class.modified();
                namespace.clear();
            }
        } else if survivor.downcastable::<PyFunction>() {
            let held = survivor.gc_get_referents();
            held.iter().filter_map(|held| held.downcast_ref::<PyDict>()).for_each(|dict| dict.clear());
        }
    }
}

/// Goes through the keys, because a look-up needs a running interpreter.
fn from_class_statement(namespace: &Py<PyDict>) -> bool {
    namespace
        .into_iter()
        .any(|(key, _)| key.downcast_ref::<PyStr>().is_some_and(|key| key.as_bytes() == b"__firstlineno__"))
}
