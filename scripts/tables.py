"""Moves tables that few scripts use out of the engine's module: Unicode's names, time zones, the East Asian
encodings, and the roots for multiplying huge integers.

RustPython has no feature that leaves them out. They are zeroed in place, and each function that reads them first calls
`needTables`, which asks for their download. That is a module of its own, with nothing in it but their bytes and addresses.

usage: tables.py MODULE LINKER_MAP SLIM_MODULE TABLES
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each matches the linker's rows for some tables, and for all functions that refer to them.
RARE = re.compile(
    r"/libunicode_names2-"
    r"|/libjiff_tzdb-"
    r"|/librustpython_common-.*9encodings3cjk"
    r"| 4b240 +\S*/libmalachite_nz-|/libmalachite_nz-.*(19limbs_square_to_out|23mpn_mul_default_mpn_ctx)"
)
ROW = re.compile(r" *(\S+) +(\S+) +(\S+) {9}(\S.*)")
HEADER = b"\0asm\1\0\0\0"
IMPORTS, EXPORTS, CODE, DATA = 2, 7, 10, 11
CALL = b"\x10"


def number(value: int) -> bytes:
    """LEB128, which reads the same signed and unsigned."""
    return bytes([value]) if value < 0x40 else bytes([value & 0x7F | 0x80]) + number(value >> 7)


def read_number(module: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    if module[at] < 0x80:
        return module[at], at + 1
    rest, end = read_number(module, at + 1)
    return module[at] & 0x7F | rest << 7, end


def sized(contents: bytes) -> bytes:
    return number(len(contents)) + contents


def section(kind: int, entries: list[bytes]) -> bytes:
    return bytes([kind]) + sized(number(len(entries)) + b"".join(entries))


def sections(module: bytes) -> Iterator[tuple[int, int, int, int]]:
    """Each one's kind, its start, the start of its contents, and its end."""
    start = len(HEADER)
    while start < len(module):
        size, contents = read_number(module, start + 1)
        yield module[start], start, contents, contents + size
        start = contents + size


def guarded(body: bytes, guard: int) -> bytes:
    groups, at = read_number(body, 0)
    for _ in range(groups):
        at = read_number(body, at)[1] + 1
    return body[:at] + CALL + number(guard) + body[at:]


def split(module: bytes, linker_map: str) -> tuple[bytes, bytes]:
    found = {kind: places for kind, *places in sections(module)}
    # The map's offsets leave out the section's own header.
    shift = {kind: contents - start for kind, (start, contents, _) in found.items()}
    slim, functions, tables = bytearray(module), set(), []
    for row in map(ROW.fullmatch, filter(RARE.search, linker_map.splitlines())):
        if row and row[1] == "-":
            functions.add(int(row[2], 16) + shift[CODE])
        elif row and ".rodata" in row[4]:
            address, offset, size = int(row[1], 16), int(row[2], 16) + shift[DATA], int(row[3], 16)
            tables.append(b"\0\x41" + number(address) + b"\x0b" + sized(module[offset : offset + size]))
            slim[offset : offset + size] = bytes(size)

    export = sized(b"needTables") + b"\0"
    guard, _ = read_number(module, module.index(export, *found[EXPORTS][1:]) + len(export))
    start, contents, end = found[CODE]
    bodies, (_, at) = [], read_number(module, contents)
    while at < end:
        size, first = read_number(module, at)
        body = module[first : first + size]
        bodies.append(sized(guarded(body, guard) if at in functions else body))
        functions.discard(at)
        at = first + size
    if functions or not tables:
        sys.exit("The linker's map does not fit the engine's module.")
    slim[start:end] = section(CODE, bodies)
    memory = sized(b"engine") + sized(b"memory") + b"\2\0\0"
    return bytes(slim), HEADER + section(IMPORTS, [memory]) + section(DATA, tables)


if __name__ == "__main__":
    module, linker_map, *outputs = map(Path, sys.argv[1:])
    for output, contents in zip(outputs, split(module.read_bytes(), linker_map.read_text()), strict=True):
        output.write_bytes(contents)
