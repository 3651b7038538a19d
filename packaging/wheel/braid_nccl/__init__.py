"""Braid, a multi-stream TCP transport, as an NCCL net plugin. Importing this module changes nothing."""

import ctypes
import os
import shlex
import subprocess
from pathlib import Path

__all__ = ["HOME", "enable"]

HOME = Path(__file__).resolve().parent / "tree"
"""The install tree, with the plugin in lib/ and the manual in docs/."""


def enable() -> None:
    """Makes NCCL use Braid in this process and in those that it starts, by setting what `braid env` prints.

    Call it before the first communicator is made, and after any change to BRAID_REDUCERS. It raises OSError, and
    changes nothing, if Braid cannot run here.
    """
    command = subprocess.run([HOME / "bin" / "braid", "env"], stdin=subprocess.DEVNULL, capture_output=True)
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
