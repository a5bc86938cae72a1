"""Packs a WebAssembly module as `www/js/engine/unpack.ts` reads it. usage: pack.py MODULE PACKED"""

import lzma
import sys
from pathlib import Path

# Nothing in a module is aligned, which these two settings say.
FILTERS = [{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 24, "nice_len": 128, "lc": 4, "pb": 0}]

module, packed = map(Path, sys.argv[1:])
packed.write_bytes(lzma.compress(module.read_bytes(), check=lzma.CHECK_CRC32, filters=FILTERS))
