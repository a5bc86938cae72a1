#!/usr/bin/env bash
# Builds the page's engine and its downloads into the folder $1. Without one, it only compiles.
# It is not left to Trunk, which would run wasm-bindgen over this large module at every build of the page.
set -euo pipefail
work=target/engine
module=${CARGO_TARGET_DIR:-target}/wasm32-unknown-unknown/release/memgrad.wasm
mkdir -p "$work" "$(dirname "$module")"

# Most of the size that a build for speed adds comes from inlining.
generated=$(cargo rustc --release --config scripts/engine.toml --target wasm32-unknown-unknown --locked \
    --no-default-features --features worker --lib --crate-type cdylib --message-format json-render-diagnostics \
    -- -C llvm-args=-inline-threshold=25 -C link-arg="--Map=${module%.wasm}.map" |
    sed -n 's|.*"out_dir":"\([^"]*/memgrad-[^"/]*/out\)".*|\1|p')
[ $# -gt 0 ] || exit 0

out=$1
cp "$generated/rare.frozen" "$out/library.bin"
rm -rf "$out/bundles" && mkdir "$out/bundles"
cut -f2 "$generated/bundles.txt" | uniq | xargs -I {} cp "$generated/bundles/{}" "$out/bundles/"
if [ "$module" -nt "$out/engine.xz" ]; then
    python3 scripts/tables.py "$module" "${module%.wasm}.map" "$work/engine.wasm" "$out/tables.bin"
    wasm-bindgen --target web --no-typescript --remove-name-section --out-dir "$work" "$work/engine.wasm"
    python3 scripts/pack.py "$work/engine_bg.wasm" "$out/engine.xz"
fi
