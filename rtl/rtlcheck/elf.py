"""Turns an ELF executable into the contents of the harness's RAM."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from pathlib import Path

from . import ToolError

RAM_BASE = 0x8000_0000
RAM_SIZE = 16 << 20


@dataclass(frozen=True)
class Image:
    ram: bytes  # from RAM_BASE up to the last initialised byte
    entry: int
    tohost: int | None


def find_symbol(elf: bytes, wanted: bytes) -> int | None:
    """Return the address of a defined symbol, if the file has one by that name."""
    (table,) = struct.unpack_from("<I", elf, 32)
    stride, count = struct.unpack_from("<2H", elf, 46)
    sections = [struct.unpack_from("<10I", elf, table + i * stride) for i in range(count)]
    for _, kind, _, _, offset, size, link, *_ in sections:
        if kind != 2:  # SHT_SYMTAB
            continue
        names = sections[link][4]
        for name, value, section in struct.iter_unpack("<II6xH", elf[offset : offset + size]):
            if section and elf.startswith(wanted + b"\0", names + name):
                return int(value)
    return None


def parse_elf(elf: bytes) -> Image:
    if elf[:6] != b"\x7fELF\x01\x01" or struct.unpack_from("<2H", elf, 16) != (2, 243):
        raise ToolError("not a little-endian RV32 ELF executable")
    entry, table = struct.unpack_from("<2I", elf, 24)
    stride, count = struct.unpack_from("<2H", elf, 42)
    if entry % 2 or not RAM_BASE <= entry < RAM_BASE + RAM_SIZE:
        raise ToolError(f"entry point {entry:#x} is odd or outside RAM")
    image = bytearray()
    for i in range(count):
        kind, offset, _, address, size, span = struct.unpack_from("<6I", elf, table + i * stride)
        if kind != 1 or span == 0:  # PT_LOAD
            continue
        data = elf[offset : offset + size]
        if len(data) != size:
            raise ToolError("truncated ELF file")
        start = address - RAM_BASE
        if offset == 0 and start < 0 < start + size:
            # `ld -Ttext` maps the file headers just below the first section.
            data, span, start = data[-start:], span + start, 0
        if start < 0 or start + max(span, len(data)) > RAM_SIZE:
            raise ToolError(f"segment at {address:#x} does not fit in RAM")
        image.extend(bytes(max(0, start + len(data) - len(image))))
        image[start : start + len(data)] = data
    return Image(bytes(image), entry, find_symbol(elf, b"tohost"))


def load_image(path: Path) -> Image:
    try:
        return parse_elf(path.read_bytes())
    except (struct.error, IndexError):
        raise ToolError(f"{path}: malformed ELF file") from None
    except ToolError as error:
        raise ToolError(f"{path}: {error}") from None
