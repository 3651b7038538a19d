"""Braid, a multi-stream TCP transport, as an NCCL net plugin. Importing this module changes nothing."""

import contextlib
import ctypes
import os
import shlex
import subprocess
from pathlib import Path

__all__ = ["HOME", "enable"]

HOME = Path(__file__).resolve().parent / "tree"
"""The install tree, with the plugin in lib/ and the manual in docs/."""

_PROGRAMS = ("bin/braid", "runtime/bin/java", "runtime/lib/jspawnhelper", "libexec/braid-plugin-driver")


def _command() -> Path:
    """Gives back the executable bits that zipfile and some job shippers drop."""
    programs = [HOME / name for name in _PROGRAMS if (HOME / name).exists()]
    for program in programs:
        if not os.access(program, os.X_OK):
            with contextlib.suppress(OSError):
                program.chmod(program.stat().st_mode | 0o111)
    if stuck := [str(program) for program in programs if not os.access(program, os.X_OK)]:
        raise OSError(
            f"Braid's programs are not executable: run `chmod +x {shlex.join(stuck)}` as their owner,"
            " or move the package off a file system that is mounted with noexec"
        )
    return HOME / "bin" / "braid"


def enable() -> None:
    """Makes NCCL use Braid in this process and in those that it starts, by setting what `braid env` prints.

    Call it before the first communicator is made, and after any change to BRAID_REDUCERS. It raises OSError, and
    changes nothing, if Braid cannot run here.
    """
    command = subprocess.run([_command(), "env"], stdin=subprocess.DEVNULL, capture_output=True)
    if command.returncode != 0:
        raise OSError(f"`braid env` ended with status {command.returncode}: {os.fsdecode(command.stderr).strip()}")
    # The loader has read LD_LIBRARY_PATH already, but it finds a loaded library by its name. This one answers to
    # NCCL's default name, which NCCL 2.28 and 2.29 fall back on, and loads the plugin under its own name too.
    ctypes.CDLL(str(HOME / "lib" / "libnccl-net.so"))
    words = shlex.split(os.fsdecode(command.stdout))
    for export, assignment in zip(words, words[1:]):
        if export == "export":
            name, _, value = assignment.partition("=")
            os.environ[name] = value
