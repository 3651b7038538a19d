"""Builds and starts the ranks of the Java, Open MPI and Gloo programs in programs/collectives."""

from __future__ import annotations

import functools
import secrets
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .contenders import ROOT
from .netlab import Lab
from .ports import free_port
from .processes import Job, JobError

SOURCES = ROOT / "bench/programs/collectives"
BUILD = ROOT / "target/collectives"
CXX_FLAGS = ("-std=c++17", "-O3", "-march=native", "-pthread", "-Wall", "-Wextra", "-Werror")


def jars(tree: Path) -> str:
    return f"{tree.absolute()}/lib/braid/*"


def _open_mpi(program: str) -> str:
    """Where Debian has MPICH too, the plain name may be either's."""
    return shutil.which(f"{program}.openmpi") or program


@functools.cache
def _compile_once(cure: str, *command: str | Path) -> None:
    BUILD.mkdir(parents=True, exist_ok=True)
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise JobError(f"{command[0]} failed: {cure}") from error


def build_java(name: str, class_path: str) -> None:
    flags = ("-proc:none", "--release", "17", "-cp", class_path, "-sourcepath", SOURCES)
    _compile_once("run mvn package -DskipTests first", "javac", *flags, "-d", BUILD, SOURCES / f"{name}.java")


def build_mpi(name: str) -> None:
    compiler = _open_mpi("mpicxx")
    _compile_once("install libopenmpi-dev", compiler, *CXX_FLAGS, "-o", BUILD / name, SOURCES / f"{name}.cc")


def build_gloo(name: str) -> None:
    _compile_once("install libgloo-dev", "g++", *CXX_FLAGS, "-o", BUILD / name, SOURCES / f"{name}.cc", "-lgloo")


def start_java(
    job: Job,
    command: Sequence[str],
    lab: Lab | None,
    variables: Mapping[str, str] | None = None,
    ranks: int = 2,
    hosts: Sequence[int] | None = None,
) -> None:
    """`hosts` has each rank's host in the lab. By default each has its own."""
    shared = {
        "BRAID_WORLD_SIZE": str(ranks),
        "BRAID_LOCAL_SIZE": str(ranks),
        "BRAID_RENDEZVOUS": f"{'10.213.0.1' if lab else '127.0.0.1'}:{free_port()}",
        "BRAID_JOB_SECRET": secrets.token_hex(16),
        "NCCL_SOCKET_IFNAME": "lab0" if lab else "lo",
        **(variables or {}),
    }
    for rank, host in enumerate(hosts or range(ranks)):
        job.start([*(lab.on(host) if lab else ()), *command], {**shared, "BRAID_RANK": str(rank)})


def start_mpi(job: Job, command: Sequence[str], lab: Lab | None) -> None:
    """Over TCP. On loopback, each rank has a core of its own."""
    interface = "lab0" if lab else "lo"
    settings = {"pml": "ob1", "btl": "tcp,self", "plm": "rsh" if lab else "isolated"}
    settings |= {"btl_tcp_if_include": interface, "oob_tcp_if_include": interface}
    launcher = [*(lab.on(0) if lab else ()), _open_mpi("mpirun"), "--allow-run-as-root", "-n", "2"]
    if lab:
        # Each host would bind its one rank to the same first core.
        launcher += ["--host", "10.213.0.1,10.213.0.2", "--bind-to", "none"]
        settings["plm_rsh_agent"] = str(SOURCES / "netlab-rsh")
    else:
        launcher += ["--host", "localhost:2", "--bind-to", "hwthread", "--use-hwthread-cpus"]
    variables = {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    variables["LAB_PEER"] = lab.on(1)[-1] if lab else ""
    job.start([*launcher, *command], variables)
