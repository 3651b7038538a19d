"""Braid, a multi-stream TCP transport, as an NCCL net plugin. Importing this module changes nothing."""

import ctypes
import os
from pathlib import Path

__all__ = ["HOME", "enable"]

HOME = Path(__file__).resolve().parent / "tree"
"""The install tree, with the plugin in lib/ and the manual in docs/."""


def enable() -> None:
    """Makes NCCL use Braid in this process and in those that it starts, as `braid env` does for a shell.

    Call it before the first communicator is made. It starts no JVM; NCCL's first use of the plugin does.
    """
    libraries = str(HOME / "lib")
    if ":" in libraries or ";" in libraries:
        raise OSError(f"LD_LIBRARY_PATH cannot hold {libraries}: install Braid in a path with no ':' or ';'")
    # The loader has read LD_LIBRARY_PATH already, but it finds a loaded library by its name. This one answers to
    # NCCL's default name, which NCCL 2.28 and 2.29 fall back on, and loads the plugin under the name given below.
    ctypes.CDLL(os.path.join(libraries, "libnccl-net.so"))
    inherited = os.environ.get("LD_LIBRARY_PATH")
    others = [folder for folder in inherited.split(":") if folder != libraries] if inherited else []
    os.environ.update(
        NCCL_NET="Braid",
        NCCL_NET_PLUGIN="braid",
        NCCL_NET_PLUGIN_REF_COUNT="1",
        LD_LIBRARY_PATH=":".join([libraries, *others]),
    )
