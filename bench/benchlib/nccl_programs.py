"""Builds the C programs that run under real NCCL."""

from __future__ import annotations

import functools
import shutil
import subprocess
from pathlib import Path

from .contenders import ROOT

SOURCES = ROOT / "bench/programs/nccl"
# NCCL's monitoring would open connections of its own.
QUIET = {"NCCL_DEBUG": "WARN", "NCCL_RAS_ENABLE": "0"}


@functools.cache
def build(name: str, folder: Path) -> str:
    """Returns the program's path. It is built once in each run, so that none is left from older sources."""
    program = folder / name
    compiler = shutil.which("cc") or shutil.which("gcc")
    flags = ["-D_GNU_SOURCE", "-O2", "-fPIC", "-Wall", "-Wextra", "-pthread", "-ldl"]
    sources = [SOURCES / f"{name}.c", SOURCES / "rank.c"]
    if not compiler or subprocess.call([compiler, *sources, "-o", program, *flags]) != 0:
        raise SystemExit(f"cannot build {sources[0]}: install gcc and the C library's headers")
    return str(program)
