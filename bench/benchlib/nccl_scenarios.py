"""The scenarios of `nccl-compare`: real NCCL with one process for each rank, timed from the first operation."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .contenders import Contender, nccl_variables, tuned
from .nccl_programs import QUIET, SOURCES, build
from .netlab import DEFAULT_LINK, Lab, link_gb_per_s
from .processes import Job, JobError
from .scenario import Scenario, Timing, socket_as_in_clouds, socket_on_its_defaults
from .scenario_outcome import Sample, operation_times
from .targets import against_variant, faster_than, no_more_cpu_than, share_of, worst_start_against

# What tells a process how many ranks share its node.
LAUNCHER_VARIABLE = re.compile(r"BRAID_LOCAL_SIZE|LOCAL_WORLD_SIZE|MPI_LOCALNRANKS|OMPI_COMM_WORLD_\w+|SLURM_\w+")
# Otherwise the first operation would include NCCL's own allocating and connecting.
CONNECT_AT_INIT = {"NCCL_RUNTIME_CONNECT": "0"}
PYTORCH_START_S = 30
# Whatever adapts is judged by the worst of so many starts.
STARTS = 8
STEP_WORDS = {
    "ddp": "DDP under bfloat16 autocast",
    "fsdp": "FSDP in bfloat16",
    "float32": "DDP in float32",
    "accumulate": "DDP under autocast and four batches' gradients",
}


@dataclass(frozen=True)
class Setup:
    build_folder: Path
    nccl: Path
    timeout_s: float

    def run(
        self, program: Callable[[str, int], list[str]], ranks: int, who: Contender, lab: Lab | None, shares_cores: bool
    ) -> list[str]:
        """What each rank printed. `program` gives a rank's command, from the file where the ranks meet."""
        variables = {**QUIET, **CONNECT_AT_INIT, **os.environ, **nccl_variables(who)}
        variables["NCCL_SOCKET_IFNAME"] = "lab0" if lab else "lo"
        unset = [f"--unset={name}" for name in os.environ if LAUNCHER_VARIABLE.fullmatch(name)]
        with tempfile.TemporaryDirectory() as folder, Job() as job:
            for rank in range(ranks):
                prefix = [*(lab.on(rank) if lab else ()), *([] if shares_cores else _own_cores(rank, ranks))]
                command = [*prefix, "env", *unset, *program(f"{folder}/shared", rank)]
                job.start(command, {**variables, "NCCL_HOSTID": f"host-{rank}"})
            try:
                job.wait(self.timeout_s)
            except JobError as error:
                # NCCL's warnings go to standard output.
                logs = "".join(f"\n  rank {rank}: {job.output(rank).strip()[-600:]}" for rank in range(ranks))
                raise JobError(f"{error}{logs}") from None
            return [job.output(rank) for rank in range(ranks)]


def _own_cores(rank: int, ranks: int) -> list[str]:
    """What to put before a rank's command. A rank needs at least a core for NCCL's proxy and one to wait on."""
    cores = sorted(os.sched_getaffinity(0))
    each = len(cores) // ranks
    return ["taskset", "-c", ",".join(map(str, cores[rank * each : (rank + 1) * each]))] if each >= 2 else []


@dataclass(frozen=True)
class Allreduce:
    """With no `profile`, on loopback. The value is what one rank of a ring sends, which nccl-tests calls busbw."""

    setup: Setup
    profile: str | None
    ranks: int
    mib: int
    rate: str = DEFAULT_LINK
    shares_cores: bool = False
    data: str = "noise"

    def __call__(self, timing: Timing, who: Contender) -> Sample:
        variables = {"LAB_HOSTS": str(self.ranks), "LAB_LINK": self.rate}
        with contextlib.ExitStack() as stack:
            lab = stack.enter_context(Lab(self.profile, variables)) if self.profile else None
            outputs = self._run(timing, who, lab)
            counts = {"dials": lab.dials(), "retransmissions": lab.retransmissions()} if lab else {}
        seconds = [_numbers(output, "operations") for output in outputs]
        sent_gb = len(seconds[0]) * (self.mib << 20) * 2 * (self.ranks - 1) / self.ranks / 1e9
        sample = {"value": sent_gb / max(sum(each) for each in seconds)}
        if lab:
            sample["percent_of_link"] = 100 * sample["value"] / link_gb_per_s(self.rate)
        sample |= operation_times(_slowest(outputs))
        sample["cpu_seconds_per_gb"] = sum(_numbers(output, "cpu")[0] for output in outputs) / self.ranks / sent_gb
        return sample | counts

    def seconds(self, timing: Timing, who: Contender, lab: Lab) -> list[float]:
        """The slowest rank's time for each operation, on the first hosts of a lab that is up already."""
        return _slowest(self._run(timing, who, lab))

    def _run(self, timing: Timing, who: Contender, lab: Lab | None) -> list[str]:
        program = [build("timed_rank", self.setup.build_folder), str(self.setup.nccl.absolute())]

        def command(file: str, rank: int) -> list[str]:
            return [*program, file, *map(str, (rank, self.ranks, timing.seconds, self.mib << 20, self.data))]

        setup = replace(self.setup, timeout_s=self.setup.timeout_s + timing.seconds)
        return setup.run(command, self.ranks, who, lab, self.shares_cores)


@dataclass(frozen=True)
class TrainingStep:
    """The mean seconds of a whole step of a small transformer in PyTorch, on a healthy switch."""

    setup: Setup
    kind: str
    ranks: int
    rate: str

    def __call__(self, timing: Timing, who: Contender) -> Sample:
        def command(file: str, rank: int) -> list[str]:
            arguments = (SOURCES / "training_step.py", self.kind, file, rank, self.ranks, timing.seconds)
            return [sys.executable, *map(str, arguments)]

        with Lab.switch(self.ranks, self.rate) as lab:
            setup = replace(self.setup, timeout_s=self.setup.timeout_s + PYTORCH_START_S + timing.seconds)
            outputs = setup.run(command, self.ranks, who, lab, shares_cores=False)
            dials = lab.dials()
        seconds = _slowest(outputs)
        sample = {"value": statistics.mean(seconds), **operation_times(seconds)}
        return sample | {"loss": _numbers(outputs[0], "loss")[0], "dials": dials}


def _slowest(outputs: Sequence[str]) -> list[float]:
    return [max(each) for each in zip(*(_numbers(output, "operations") for output in outputs))]


def _numbers(output: str, label: str) -> list[float]:
    line = re.search(rf"^{label}((?: [0-9.]+)+)$", output, re.MULTILINE)
    if not line:
        raise JobError(f"a rank printed no line '{label}': {output[-500:]}")
    return [float(word) for word in line[1].split()]


def socket_with_2_threads_of_8(peer: Contender) -> list[Contender]:
    return tuned(peer, [(2, 8)])[1:] if peer.network == "Socket" else []


def scenarios(setup: Setup) -> list[Scenario]:
    def against_socket(name: str, title: str, workload: Allreduce, wanted: float) -> Scenario:
        targets, caption = [faster_than(wanted, "NCCL's Socket")], f"real NCCL, {workload.mib} MiB, from the start"
        tunings = socket_on_its_defaults
        return Scenario(name, title, workload, targets, tunings, rounds=STARTS, seconds=1.5, caption=caption)

    return [
        Scenario(
            "first-uneven",
            "4 hosts at 2 Gbit/s, flows capped at 250, one in four at 25",
            Allreduce(setup, "uneven", 4, 25),
            [worst_start_against(0.9, "16-streams")],
            lambda peer: socket_as_in_clouds(peer)[1:],
            variants=[("16-streams", {"BRAID_STREAMS": "16"})],
            rounds=STARTS,
            seconds=3,
            repeats_peers=False,
            caption="real NCCL, 25 MiB, the first 3 s",
        ),
        *(
            Scenario(
                f"step-{kind}-{gbit}G-{hosts}",
                f"Healthy switch at {gbit} Gbit/s, {hosts} hosts, a training step with {STEP_WORDS[kind]}",
                TrainingStep(setup, kind, hosts, f"{gbit}gbit"),
                [faster_than(wanted, "NCCL's Socket")],
                socket_on_its_defaults,
                unit="s",
                rounds=STARTS,
                seconds=3,
            )
            for kind, gbit, hosts, wanted in (
                ("ddp", 1, 4, 1.8),
                ("fsdp", 1, 4, 1.3),
                ("float32", 1, 4, 1.1),
                ("accumulate", 1, 4, 1.1),
                ("ddp", 1, 8, 1.1),
                ("ddp", 3, 2, 1.6),
                ("ddp", 10, 2, 0.98),
            )
        ),
        *(
            Scenario(
                f"gradients-{gbit}G",
                f"Healthy switch at {gbit} Gbit/s, 2 hosts, 128 MiB of float32 sums of bfloat16 gradients",
                Allreduce(setup, "switch", 2, 128, f"{gbit}gbit", data="gradients"),
                [faster_than(wanted, "NCCL's Socket"), against_variant(0.98, "off")],
                socket_on_its_defaults,
                variants=[("off", {"BRAID_COMPRESSION": "off"})],
                rounds=STARTS,
                seconds=1.5,
            )
            for gbit, wanted in ((3, 1.6), (10, 1.25), (25, 0.98))
        ),
        *(
            against_socket(
                f"switch-{gbit}G-{hosts}-{mib}M",
                f"Healthy switch at {gbit} Gbit/s, {hosts} hosts, {mib} MiB",
                Allreduce(setup, "switch", hosts, mib, f"{gbit}gbit"),
                0.99,
            )
            for gbit, hosts, mib in itertools.product((3, 10), (2, 4), (25, 128))
        ),
        *(
            against_socket(
                f"shared-cores-{name}",
                f"4 ranks that share all cores, with no launcher's variable, {words}, 25 MiB",
                Allreduce(setup, profile, 4, 25, "10gbit", shares_cores=True),
                0.95,
            )
            for name, profile, words in (("loopback", None, "loopback"), ("switch", "switch", "10 Gbit/s switch"))
        ),
        Scenario(
            "capped-cpu",
            "CPU on a full link of capped flows, 2 hosts, 32 MiB",
            Allreduce(setup, "capped", 2, 32),
            [share_of(link_gb_per_s(), 0.9), no_more_cpu_than("Socket with 2 threads of 8 sockets")],
            socket_with_2_threads_of_8,
            seconds=4,
        ),
    ]
