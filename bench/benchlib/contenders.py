"""Who is measured: Braid, its variants, and other NCCL networks in their tunings."""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
BRAID = "Braid"
# The tuning that stands for another build of Braid.
BASELINE = "baseline"


@dataclass(frozen=True)
class Contender:
    """`network` is the name that NCCL knows it by. `plugin` is None for what is no plugin, such as NCCL's own."""

    network: str
    plugin: Path | None
    tuning: str = "default"
    variables: Mapping[str, str] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return self.network if self.tuning == "default" else f"{self.network} {self.tuning}"


def tuned(peer: Contender, shapes: Sequence[tuple[int, int]]) -> list[Contender]:
    """A peer on its defaults and with each (threads, sockets per thread) that it allows, named like `2x8`."""
    most_sockets = {"Socket": 64, "FastSocket": 32}.get(peer.network, 0)
    # Fast Socket obeys the counts only without flow placement; NCCL's Socket ignores that variable.
    return [peer] + [
        Contender(
            peer.network,
            peer.plugin,
            f"{threads}x{each}",
            {
                "NCCL_SOCKET_NTHREADS": str(threads),
                "NCCL_NSOCKS_PERTHREAD": str(each),
                "NCCL_FLOW_PLACEMENT_ENABLE": "0",
            },
        )
        for threads, each in shapes
        if threads * each <= most_sockets
    ]


def plugin(text: str) -> Contender:
    """The plugin at a path, under the name that it gives itself."""
    path = Path(text).absolute()
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot load the plugin: {error}") from error
    for version in range(12, 5, -1):
        if hasattr(library, f"ncclNetPlugin_v{version}"):
            name = ctypes.c_char_p.in_dll(library, f"ncclNetPlugin_v{version}").value or b"unnamed"
            return Contender(name.decode(errors="replace"), path)
    raise argparse.ArgumentTypeError(f"{path} is no NCCL net plugin: it exports none of ncclNetPlugin_v6 to _v12")


def variant(text: str) -> tuple[str, dict[str, str]]:
    """Reads NAME:VAR=VALUE,VAR=VALUE. A comma that no VAR= follows belongs to the value."""
    name, _, rest = text.partition(":")
    assignments = [part.partition("=") for part in re.split(r",(?=[A-Z_][A-Z0-9_]*=)", rest)]
    if name in ("", "default", BASELINE) or not all(
        re.fullmatch(r"[A-Z_][A-Z0-9_]*=", key + sign) for key, sign, _ in assignments
    ):
        raise argparse.ArgumentTypeError(f"'{text}' is no variant: write it like two:BRAID_THREADS=2,BRAID_SPIN=0")
    return name, {key: value for key, _, value in assignments}


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"{text} is out of range: give a number above 0 and below a million")
    return float(text)


def count(text: str) -> int:
    return int(positive(str(int(text))))


def parser_with_tree(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tree", type=Path, default=ROOT / "target/braid", help="Braid's install tree (target/braid)")
    return parser


def add_plugin_argument(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--plugin", type=plugin, action="append", default=[], metavar="PATH", help="a peer; may be repeated")


def add_braid_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--variant", type=variant, action="append", default=[], metavar="NAME:VAR=VALUE,...", help="another Braid")
    add("--baseline", type=Path, metavar="TREE", help="the install tree of another build, to compare this one with")


def install_tree(braid: Contender) -> Path:
    assert braid.plugin
    return braid.plugin.parent.parent


def braid_plugin(tree: Path) -> Path:
    path = tree.absolute() / "lib/libnccl-net-braid.so"
    if not path.exists():
        raise SystemExit(f"there is no {path}: run `mvn package -DskipTests`, or name another install tree")
    return path


def braids(
    tree: Path, variants: Sequence[tuple[str, Mapping[str, str]]] = (), baseline: Path | None = None
) -> list[Contender]:
    """Braid on its defaults, then its variants, then the other build."""
    path = braid_plugin(tree)
    found = [Contender(BRAID, path), *(Contender(BRAID, path, name, variables) for name, variables in variants)]
    return [*found, Contender(BRAID, braid_plugin(baseline), BASELINE)] if baseline else found


@contextlib.contextmanager
def tls_variables(tree: Path) -> Iterator[dict[str, str]]:
    """The settings of a certificate that lasts for the block."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([str(tree / "bin/braid"), "cert", folder], check=True, stdout=subprocess.DEVNULL)
        certificate = f"{folder}/tls.crt"
        yield {"BRAID_TLS_CERT": certificate, "BRAID_TLS_KEY": f"{folder}/tls.key", "BRAID_TLS_CA": certificate}


def nccl_variables(contender: Contender) -> dict[str, str]:
    """Makes real NCCL take this contender or fail."""
    return {"NCCL_NET": contender.network, "NCCL_NET_PLUGIN": str(contender.plugin or "none"), **contender.variables}
