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


def check_enables_as_the_shell_does() -> None:
    script = 'eval "$(braid env)" && exec python -c "import json, os; print(json.dumps(dict(os.environ)))"'
    in_shell = json.loads(subprocess.check_output(["sh", "-c", script]))
    braid_nccl.enable()
    braid_nccl.enable()
    assert dict(os.environ, PWD="") == dict(in_shell, PWD=""), (os.environ, in_shell)


def has_tuner(library: str) -> bool:
    dlsym = ctypes.CDLL(None).dlsym
    dlsym.restype = ctypes.c_void_p
    return dlsym(ctypes.c_void_p(ctypes.CDLL(library)._handle), b"ncclTunerPlugin_v4") is not None


LOGGER = Logger(lambda: None)
os.environ.update(NCCL_SOCKET_IFNAME="lo", LD_LIBRARY_PATH="/opt/a user's $libraries", BRAID_JAVA_HOME="/nonexistent")
try:
    braid_nccl.enable()
except OSError as error:
    assert "BRAID_JAVA_HOME" in str(error), error
assert "NCCL_NET" not in os.environ
del os.environ["BRAID_JAVA_HOME"]

check_enables_as_the_shell_does()
assert "NCCL_COLLNET_ENABLE" not in os.environ

# The second is what NCCL 2.28 opens once it has forgotten NCCL_NET_PLUGIN.
names = (f"libnccl-net-{os.environ['NCCL_NET_PLUGIN']}.so", "libnccl-net.so")
for name in names:
    assert not has_tuner(name), name
    check_loads(name)
    subprocess.run([braid_nccl.HOME / "libexec/braid-plugin-driver", "start", "--plugin", name], check=True)

os.environ["BRAID_REDUCERS"] = "127.0.0.1:9400"
check_enables_as_the_shell_does()
assert os.environ["NCCL_COLLNET_ENABLE"] == "1" and all(has_tuner(name) for name in names)

bill = json.loads((braid_nccl.HOME / "braid.cdx.json").read_text())
assert {"boringssl", "apr"} <= {part["name"] for jar in bill["components"] for part in jar.get("components", [])}
print("the wheel works")
