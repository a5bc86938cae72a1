#!/usr/bin/env bash
# Builds the page's engine and its downloads into the folder $1. Further arguments go to Cargo.
# It is not left to Trunk, which would run wasm-bindgen over this large module at every build of the page.
set -euo pipefail
out=$1
work=target/engine
module=${CARGO_TARGET_DIR:-target}/wasm32-unknown-unknown/wasm/memgrad.wasm
mkdir -p "$work"

# Only a build for speed vectorises loops, and most of the size that it adds comes from inlining.
generated=$(cargo rustc --profile wasm --target wasm32-unknown-unknown --locked --no-default-features --features worker \
    --lib --crate-type cdylib --message-format json-render-diagnostics "${@:2}" \
    -- -C llvm-args=-inline-threshold=25 -C link-arg="--Map=${module%.wasm}.map" |
    sed -n 's|.*"out_dir":"\([^"]*/memgrad-[^"/]*/out\)".*|\1|p')
cp "$generated/rare.frozen" "$out/library.bin"
rm -rf "$out/bundles" && mkdir "$out/bundles"
cut -f2 "$generated/bundles.txt" | uniq | xargs -I {} cp "$generated/bundles/{}" "$out/bundles/"

if [ "$module" -nt "$out/engine.xz" ]; then
    python3 scripts/tables.py "$module" "${module%.wasm}.map" "$work/engine.wasm" "$out/tables.bin"
    wasm-bindgen --target web --no-typescript --remove-name-section --out-dir "$work" "$work/engine.wasm"
    python3 -c 'import lzma, sys
filters = [{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 24, "lc": 4, "pb": 0, "nice_len": 128}]
sys.stdout.buffer.write(lzma.compress(sys.stdin.buffer.read(), check=lzma.CHECK_CRC32, filters=filters))' \
        <"$work/engine_bg.wasm" >"$work/engine.xz"
    mv "$work/engine.xz" "$out"
fi
