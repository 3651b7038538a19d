"""The scenarios of `compare` that measure what TLS costs. Braid and its variants run with a new certificate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .contenders import BRAID, ROOT, Contender, braid_plugin, tls_variables
from .plugin_scenarios import SCENARIOS as PLAIN_SCENARIOS
from .processes import Job, two_cores
from .scenario import Scenario, Timing, Workload, no_peers, select
from .scenario_outcome import Sample
from .targets import faster_than

IN_CLEAR = Contender("Braid in clear", None)
ONE_STREAM = Contender("one TLS stream", None)


@dataclass(frozen=True)
class Encrypted:
    plain: Workload

    def __call__(self, timing: Timing, who: Contender) -> Sample:
        if who == IN_CLEAR:
            return self.plain(timing, Contender(BRAID, braid_plugin(timing.tree)))
        with tls_variables(timing.tree) as tls:
            if who == ONE_STREAM:
                return one_stream(timing, tls["BRAID_TLS_CERT"], tls["BRAID_TLS_KEY"])
            return self.plain(timing, replace(who, variables={**tls, **who.variables}))


def one_stream(timing: Timing, certificate: str, key: str) -> Sample:
    """Java compiles the program as it starts it, so the JIT is limited as in the plugin to leave it the cores."""
    java = ["java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{timing.tree}/lib/braid/*"]
    java += ["--add-exports", "java.base/sun.nio.ch=ALL-UNNAMED"]
    arguments = [certificate, key, str(timing.warm_up_s), str(timing.seconds)]
    with Job() as job:
        job.start([*two_cores(), *java, str(ROOT / "bench/programs/TlsStream.java"), *arguments])
        job.wait(timing.timeout_s())
        return {"value": float(job.output().split()[-1])}


def encrypted(name: str, plain_name: str, references: Sequence[Contender], wanted: float = 0) -> Scenario:
    """The target is against the first of the references. With none, it is that of the plain scenario."""
    [plain] = select(PLAIN_SCENARIOS, [plain_name])
    targets = [faster_than(wanted, str(first), first.__eq__) for first in references[:1]]
    return replace(
        plain,
        name=f"tls-{name}",
        title=f"{plain.title}, with TLS",
        workload=Encrypted(plain.workload),
        targets=targets or plain.targets,
        tunings=no_peers,
        references=references,
        repeats_peers=True,
        iperf_rounds=0,
    )


def scenarios() -> Iterator[Scenario]:
    yield encrypted("capped", "capped-2-512K", [IN_CLEAR], 0.95)
    yield encrypted("uneven", "uneven-2-512K", [IN_CLEAR], 0.95)
    yield encrypted("switch-2", "switch-ring-1G-2", [IN_CLEAR], 0.95)
    yield encrypted("switch-4", "switch-ring-1G-4", [IN_CLEAR], 0.95)
    yield encrypted("loopback", "loopback", [ONE_STREAM, IN_CLEAR], 0.8)
    # A round trip may take 1.3 times as long.
    yield encrypted("pingpong", "pingpong", [IN_CLEAR], 0.77)
    yield encrypted("steady", "steady", [])
