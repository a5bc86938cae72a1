#!/usr/bin/env bash
# Trunk's last hook: packs the page's module, and then lists the site for the service worker.
set -euo pipefail
mv "$TRUNK_STAGING_DIR/page_bg.wasm" target/engine/
python3 scripts/pack.py target/engine/page_bg.wasm "$TRUNK_STAGING_DIR/page.xz"
node scripts/offline.js "$TRUNK_STAGING_DIR"
