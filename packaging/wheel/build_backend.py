"""What pip calls to install Braid from its sources (PEP 517). It needs nothing but Python's own library."""

import shutil
import subprocess
import sys
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    if sys.platform != "linux":
        sys.exit(f"braid: the wheel holds an NCCL plugin, which needs Linux, and this is {sys.platform}")
    if subprocess.call(["packaging/check-tools"]) != 0:
        sys.exit("braid: install what is named above, or use a wheel that packaging/release has built elsewhere")
    if subprocess.call(["mvn", "-B", "-q", "-pl", "cli", "-am", "package", "-DskipTests"]) != 0:
        sys.exit("braid: the build failed; docs/install.md says what it needs, and how to build without a network")
    (wheel,) = Path("target").glob("braid_nccl-*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name


class UnsupportedOperation(Exception):
    """Tells the caller to build the wheel straight from the checkout."""


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Braid has no source package: build the wheel, or install from the git repository")
