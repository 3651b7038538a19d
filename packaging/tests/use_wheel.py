"""Runs where the wheel is installed, and looks for the plugin as NCCL does."""

import ctypes
import json
import os
import subprocess

import braid_nccl

Logger = ctypes.CFUNCTYPE(None)
Call = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)


class NetV8(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("init", Call), ("devices", Call)]


def check_loads(library: str) -> None:
    net = NetV8.in_dll(ctypes.CDLL(library), "ncclNetPlugin_v8")
    count = ctypes.c_int()
    assert net.name == b"Braid" and net.init(ctypes.cast(LOGGER, ctypes.c_void_p)) == 0, library
    assert net.devices(ctypes.byref(count)) == 0 and count.value == 1, library


LOGGER = Logger(lambda: None)
os.environ.update(NCCL_SOCKET_IFNAME="lo", LD_LIBRARY_PATH="/opt/other")
before = dict(os.environ)
braid_nccl.enable()
braid_nccl.enable()

changed = {f"export {name}={value}" for name, value in os.environ.items() if before.get(name) != value}
printed = subprocess.check_output(["braid", "env"], env=before, text=True)
assert changed == set(printed.replace("'", "").splitlines()), (changed, printed)

# The second is what NCCL 2.28 opens once it has forgotten NCCL_NET_PLUGIN.
for name in (f"libnccl-net-{os.environ['NCCL_NET_PLUGIN']}.so", "libnccl-net.so"):
    check_loads(name)
    subprocess.run([braid_nccl.HOME / "libexec/braid-plugin-driver", "start", "--plugin", name], check=True)

assert json.loads((braid_nccl.HOME / "braid.cdx.json").read_text())["bomFormat"] == "CycloneDX"
print("the wheel works")
