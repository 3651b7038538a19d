"""The scenarios of `collectives` with several ranks on each of three hosts, which a slow and healthy switch joins."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path

from .collective_programs import BUILD, build_java, jars, start_java
from .contenders import BRAID, Contender, install_tree
from .netlab import Lab, link_gb_per_s
from .processes import Job
from .reduction_servers import Servers
from .scenario import Scenario, Timing
from .scenario_outcome import Sample
from .targets import faster_than, share_of

HOSTS, SERVERS = 3, 3
# Low enough that two cores can serve twelve ranks.
RATE = "200mbit"
SIZE_BYTES = 16 << 20
TIMEOUT_S = 120


@dataclass(frozen=True)
class Allreduce:
    """The GB/s of an allreduce, counting its size once. Ranks are numbered host by host, or else `across` them."""

    java: str
    ranks_on_a_host: int
    across: bool = False
    with_servers: bool = False

    def __call__(self, timing: Timing, who: Contender) -> Sample:
        if who.network == BRAID:
            return self.run(timing, install_tree(who), who)
        reference = replace(self, with_servers=False) if self.with_servers else replace(self, ranks_on_a_host=1)
        return reference.run(timing, timing.tree, who)

    def run(self, timing: Timing, tree: Path, who: Contender) -> Sample:
        ranks = HOSTS * self.ranks_on_a_host
        build_java("WarmAllreduce", jars(tree))
        command = [self.java, "-XX:+UseSerialGC", "-cp", f"{BUILD}:{jars(tree)}", "WarmAllreduce", "direct"]
        hosts = [rank % HOSTS if self.across else rank // self.ranks_on_a_host for rank in range(ranks)]
        with contextlib.ExitStack() as stack:
            lab = stack.enter_context(Lab.switch(HOSTS + SERVERS * self.with_servers, RATE))
            named = stack.enter_context(Servers(tree, SERVERS, lab)).variables if self.with_servers else {}
            job = stack.enter_context(Job())
            arguments = [str(timing.seconds), str(SIZE_BYTES)]
            start_java(job, [*command, *arguments], lab, {**named, **who.variables}, ranks, hosts)
            job.wait(TIMEOUT_S)
            seconds = float(job.output().split()[1])
        return {"value": SIZE_BYTES / seconds / 1e9, "ms": 1e3 * seconds}


def scenarios(java: str) -> list[Scenario]:
    ring_limit = link_gb_per_s(RATE) * HOSTS / (2 * (HOSTS - 1))
    alone = Scenario(
        "hosts-1",
        f"16 MiB allreduce at {RATE}, 3 hosts of 1 rank",
        Allreduce(java, 1),
        [share_of(ring_limit, 0.9)],
        rounds=1,
        seconds=0.5,
    )

    def shared(suffix: str, words: str, workload: Allreduce) -> Scenario:
        wanted, reference = (1.2, "the ring") if workload.with_servers else (0.92, "one rank a host")
        return replace(
            alone,
            name=f"hosts-{workload.ranks_on_a_host}-{suffix}",
            title=f"16 MiB allreduce at {RATE}, 3 hosts of {workload.ranks_on_a_host} ranks, {words}",
            workload=workload,
            targets=[faster_than(wanted, reference)],
            references=[Contender(reference, None)],
        )

    found = [alone]
    for ranks in (2, 4):
        found += [
            shared("ring", "numbered host by host", Allreduce(java, ranks)),
            shared("across", "numbered across the hosts", Allreduce(java, ranks, across=True)),
            shared("servers", "with 3 reduction servers", Allreduce(java, ranks, with_servers=True)),
        ]
    return found
