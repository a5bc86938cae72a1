# The parts of `./dev test`, quickest first.

CHECKS=(rustfmt ruff mypy oxlint tsc rust browser clippy)
# For a build that shares its dependencies with the release build.
UNOPTIMISED=profile.release.package.memgrad.opt-level=0

# Tests and installs leave a core idle much of the time. If the check $1 is still to come, this builds for it meanwhile,
# by running the other arguments. The check itself reports any failure.
ahead_of() {
    [[ " $ASKED " == *" $1 "* ]] || return 0
    "${@:2}" >/dev/null 2>&1 &
}

check_rustfmt() {
    need_rust_linters
    cargo fmt --check
    ahead_of rust ./dev build cli
}

check_ruff() {
    need_python_tools
    "$VENV/bin/ruff" check
}

check_mypy() {
    need_python_tools
    "$VENV/bin/mypy"
    # The probe runs on real PyTorch, so it is checked apart from ours.
    "$VENV/bin/mypy" --config-file= --cache-dir target/mypy-probe --disallow-untyped-defs src/explain/recording/memgrad_probe.py
}

check_oxlint() {
    need_node
    oxlint --deny-warnings www/js tests/browser scripts bench
}

check_tsc() {
    need_node
    tsc
}

check_rust() {
    need_adapter
    wait
    need_rust
    need_packages
    local tests
    tests=$(cargo test --release --locked --test engine --no-run --message-format json-render-diagnostics |
        sed -n 's|.*"executable":"\([^"]*/engine-[^"/]*\)".*|\1|p')
    # The unit tests need a build of the whole library of their own, and are too small to gain from optimising it.
    cargo test --release --locked --lib --config "$UNOPTIMISED"
    # Cargo would wait for the site's build, which has the same folder.
    ahead_of browser ./dev build site
    "$tests"
}

# The tests compare the page with the command, so both are built.
check_browser() {
    need_chromium
    need_firefox
    wait
    build cli
    build site
    ahead_of clippy nice ./dev test clippy
    node --test --test-concurrency=2 --test-reporter=spec tests/browser/*.test.js
}

# The page and its engine compile natively too, so one pass checks everything. The release profile lets it reuse
# the build scripts and macros that the tests have built.
check_clippy() {
    need_rust_linters
    cargo clippy --release --locked --all-targets --all-features -- -D warnings
}

run_checks() {
    local check started
    for check in "$@"; do
        if [ "$check" = lint ]; then
            run_checks rustfmt ruff mypy oxlint tsc clippy
            continue
        fi
        declare -F "check_$check" >/dev/null || fail "There is no check called '$check'. See ./dev help."
        say "$check"
        started=$SECONDS
        "check_$check"
        say "$check passed in $((SECONDS - started)) s"
    done
}
