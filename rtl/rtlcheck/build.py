"""Installs a core's pinned RTL and builds its simulator, both in a cache."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import ROOT, ToolError
from .cores import Core, Design

VERILATOR_FLAGS = (
    *("--cc", "--exe", "--build", "-j", "1", "--top-module", "soc", "-o", "sim"),
    *("-O3", "--no-timing", "--timescale", "1ns/1ps"),
    *("--x-assign", "0", "--x-initial", "0"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-BLKANDNBLK"),
    *("-MAKEFLAGS", "OPT_FAST=-O2"),
)


def cache_dir() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base).resolve() / "rtl-cycles"


@contextmanager
def scratch_dir(key: str) -> Iterator[Path]:
    """Take a lock and lend a directory in the cache, so results can be moved in atomically."""
    cache = cache_dir()
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{key}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with tempfile.TemporaryDirectory(dir=cache, prefix="tmp-") as scratch:
            yield Path(scratch)


def run_step(title: str, command: Sequence[str | Path]) -> None:
    """Run a setup command, showing its output only if it fails."""
    print(f"{title}...", file=sys.stderr)
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode:
        print(*result.stdout.splitlines()[-40:], sep="\n", file=sys.stderr)
        raise ToolError(f"{title} failed")


def install_rtl(design: Design) -> Path:
    target = cache_dir() / f"{design.package}-{design.version}"
    with scratch_dir(design.package) as scratch:
        if not target.exists():
            pin = f"{design.package}=={design.version}"
            pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
            run_step(f"installing {pin}", [*pip, "--target", scratch / "pip", pin])
            (scratch / "pip" / design.package.replace("-", "_")).rename(target)
    return target / design.root


def simulator(core: Core) -> Path:
    """Return the core's simulator, building it unless the cache has a current one."""
    design, parameters = core.design, core.parameters
    names = ("platform_pkg.sv", "obi_port.sv", design.wrapper, "main.cpp")
    sources = [ROOT / "rtl/harness" / name for name in names]
    digest = hashlib.sha256(repr((design, parameters, VERILATOR_FLAGS)).encode())
    for source in sources:
        digest.update(source.read_bytes())
    binary = cache_dir() / f"sim-{core.name}-{digest.hexdigest()[:12]}"
    if binary.exists():
        return binary

    verilator = shutil.which(os.environ.get("VERILATOR", "verilator"))
    if verilator is None:
        raise ToolError("Verilator not found\nhelp: install version 5, or set $VERILATOR")
    with scratch_dir(core.name) as scratch:
        if binary.exists():  # another process built it while this one waited
            return binary
        rtl = install_rtl(design)
        command: list[str | Path] = [verilator, *VERILATOR_FLAGS, "--Mdir", scratch / "obj"]
        command += [f"-G{parameter}" for parameter in parameters]
        command += [f"-D{define}" for define in design.defines]
        command += [f"-I{rtl / directory}" for directory in design.search_dirs]
        command += [rtl / name for name in design.files]
        # Make cannot handle spaces in paths, so compile copies kept in the cache.
        command += [shutil.copy(source, scratch) for source in sources]
        run_step(f"building {core.name}", command)
        (scratch / "obj" / "sim").rename(binary)
    return binary
