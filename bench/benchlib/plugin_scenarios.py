"""The scenarios of `compare`, which run through NCCL's plugin interface."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from . import gradients, plugin_workloads
from .contenders import Contender, tuned
from .netlab import DEFAULT_LINK, link_gb_per_s
from .plugin_workloads import Bandwidth, Lockstep
from .scenario import STARTS, Scenario, no_peers, socket_as_in_clouds, socket_on_its_defaults
from .targets import Target, against_variant, at_most, faster_than, share_of, worst_share_of, worst_start_against

SIXTEEN_SOCKETS = "1x16"


def sixteen_sockets(peer: Contender) -> list[Contender]:
    return tuned(peer, [(1, 16)])[-1:]


def for_shaped_links(peer: Contender) -> list[Contender]:
    """The default, 16 sockets, the most sockets, and the most sockets with smaller pieces."""
    found = tuned(peer, [(1, 16), (1, 64 if peer.network == "Socket" else 32)])
    if len(found) == 1:
        return found
    pieces = {"NCCL_SOCKET_MIN_TASKSIZE": "8192", "NCCL_DYNAMIC_CHUNK_SIZE": "16384"}
    return [*found, replace(found[-1], tuning=f"{found[-1].tuning} fine", variables={**found[-1].variables, **pieces})]


def for_loopback(peer: Contender) -> list[Contender]:
    return tuned(peer, [(1, 1), (2, 1), (1, 4), (2, 16), (2, 32)])


def for_latency(peer: Contender) -> list[Contender]:
    """NCCL's Socket sends 8 bytes on its control socket, whatever the tuning."""
    if peer.network != "FastSocket":
        return [peer]
    one = tuned(peer, [(1, 1)])[-1]
    return [peer, replace(one, tuning="inline", variables={**one.variables, "NCCL_INLINE_THRESHOLD": "2048"})]


def for_many_links(peer: Contender) -> list[Contender]:
    """On a small machine Fast Socket's default dials 4,000 times a link, which here would take too long."""
    return tuned(peer, [(1, 1), (1, 8)])[1:] if peer.network == "FastSocket" else tuned(peer, [(1, 8)])


def uneven_targets(rate: str = DEFAULT_LINK) -> list[Target]:
    return [
        share_of(link_gb_per_s(rate), 0.9),
        at_most("streams", 24, "{} streams a link", worst_run=True),
        faster_than(2, "the peers at 16 sockets", lambda peer: peer.tuning == SIXTEEN_SOCKETS),
    ]


def shaped() -> Iterator[Scenario]:
    for profile, words in (("capped", "Capped flows"), ("uneven", "One flow in four slow")):
        for links in (1, 2):
            for size in ("128K", "512K", "1M"):
                uneven = profile == "uneven"
                searched = size == "512K" and (uneven or links == 2)
                yield Scenario(
                    f"{profile}-{links}-{size}",
                    f"{words}, {'one link' if links == 1 else 'two links'}, {size[:-1]} {size[-1]}iB",
                    Bandwidth(profile, size, links),
                    uneven_targets() if uneven else [share_of(link_gb_per_s(), 0.95)],
                    for_shaped_links if searched else sixteen_sockets if uneven else no_peers,
                )
    thirds = {"LAB_LINK": "1gbit", "LAB_FLOW": "150mbit", "LAB_SLOW": "10mbit", "LAB_EVERY": "3"}
    for name, title, size, variables in (
        ("2mbit-128K", "Slow flows of 2 Mbit/s, one link, 128 KiB", "128K", {"LAB_SLOW": "2mbit"}),
        ("2mbit-512K", "Slow flows of 2 Mbit/s, one link, 512 KiB", "512K", {"LAB_SLOW": "2mbit"}),
        ("thirds", "1 Gbit/s, flows of 150 Mbit/s, one in three 10, 512 KiB", "512K", thirds),
    ):
        workload = Bandwidth("uneven", size, lab_variables=variables)
        targets = uneven_targets(variables.get("LAB_LINK", DEFAULT_LINK))
        yield Scenario(f"uneven-{name}", title, workload, targets, sixteen_sockets)
    yield Scenario(
        "capped-low",
        "Flows of 50 Mbit/s, one link, 512 KiB",
        Bandwidth("capped", lab_variables={"LAB_FLOW": "50mbit"}),
        [share_of(link_gb_per_s(), 0.95)],
        for_shaped_links,
        warm_up_s=2,
    )


def first_seconds() -> Iterator[Scenario]:
    caps = {"LAB_FLOW": "100mbit", "LAB_SLOW": "10mbit"}
    link = link_gb_per_s("800mbit")
    for profile, words, targets in (
        ("capped", "flows capped at 100", [worst_share_of(link, 0.9)]),
        ("uneven", "flows capped at 100, one in four at 10", [worst_share_of(link, 0.75), share_of(link, 0.85)]),
        ("policed", "flows policed at 100", [worst_start_against(0.9, "2x8")]),
    ):
        yield Scenario(
            f"first-{profile}",
            f"Ring of 3 hosts at 800 Mbit/s, {words}",
            Lockstep("ring", 3, "800mbit", profile, caps),
            targets,
            socket_as_in_clouds,
            rounds=STARTS,
            seconds=2,
            repeats_peers=False,
            caption="the first 200 MB",
        )
    yield Scenario(
        "first-fanin",
        "3 workers to 3 servers at 800 Mbit/s, flows capped at 150",
        Lockstep("fanin", 6, "800mbit", "capped", {"LAB_FLOW": "150mbit"}),
        [worst_start_against(0.9, "2x8")],
        socket_as_in_clouds,
        rounds=STARTS,
        seconds=3,
        repeats_peers=False,
        caption="the first 3 s",
    )
    yield Scenario(
        "first-bursts",
        "Two links that stop and go, one flow in four slow, from 1 s to 4 s",
        plugin_workloads.bursts,
        [worst_share_of(link_gb_per_s(), 0.93)],
        rounds=STARTS,
        seconds=4,
    )


def healthy_switch() -> Iterator[Scenario]:
    # At 10 Gbit/s a small machine's cores are the limit, so the comparison is one of CPU time.
    for name, rate, words in (
        ("400M", "400mbit", "400 Mbit/s"),
        ("1G", "1gbit", "1 Gbit/s"),
        ("3G", "3gbit", "3 Gbit/s"),
        ("10G", "10gbit", "10 Gbit/s"),
    ):
        for label, title, workload, wanted in (
            (f"ring-{name}-2", "lock-step ring of 2 hosts", Lockstep("ring", 2, rate), 0.98),
            (f"ring-{name}-4", "lock-step ring of 4 hosts", Lockstep("ring", 4, rate), 0.98),
            (f"fanin-{name}", "3 workers to 3 servers", Lockstep("fanin", 6, rate), 0.95),
        ):
            yield Scenario(
                f"switch-{label}",
                f"Healthy switch at {words}, {title}",
                workload,
                [faster_than(wanted, "NCCL's Socket")],
                socket_on_its_defaults,
                rounds=STARTS,
                seconds=3,
                caption="25 MiB, from the first operation",
            )


def compression() -> Iterator[Scenario]:
    def ring(name: str, title: str, workload: Lockstep, target: Target) -> Scenario:
        variants = [("off", {"BRAID_COMPRESSION": "off"})]
        tunings = socket_on_its_defaults if workload.profile == "switch" else no_peers
        return Scenario(f"compress-{name}", title, workload, [target], tunings, variants=variants, rounds=7, seconds=3)

    for data, wanted in (("autocast", 1.9), ("bfloat16", 1.4), ("float32", 1.15)):
        title = f"Ring of 3 hosts at 700 Mbit/s, {gradients.WORDS[data]}"
        yield ring(data, title, Lockstep("ring", 3, "700mbit", data=data), faster_than(wanted, "NCCL's Socket"))
    caps = {"LAB_FLOW": "100mbit", "LAB_SLOW": "10mbit"}
    for profile in ("capped", "uneven"):
        workload = Lockstep("ring", 3, "800mbit", profile, caps, data="autocast")
        yield ring(profile, f"Ring of 3 hosts, {profile}, autocast", workload, against_variant(1.5, "off"))
    yield ring(
        "noise", "Ring of 3 hosts at 1 Gbit/s, noise", Lockstep("ring", 3, "1gbit"), against_variant(0.98, "off")
    )
    # On a small machine these run out of cores.
    for gbit, hosts in ((3, 2), (3, 4), (10, 2), (10, 4)):
        workload = Lockstep("ring", hosts, f"{gbit}gbit", data="autocast")
        title = f"Ring of {hosts} hosts at {gbit} Gbit/s, autocast"
        yield ring(f"{gbit}G-{hosts}", title, workload, against_variant(0.98, "off"))


def many_ranks() -> Iterator[Scenario]:
    targets = [faster_than(1, "the best peer"), worst_start_against(1, "1x8", "slowest_link_gb_per_s")]
    # The ring changes hosts at every hop, so all of its links cross the shaped one.
    for name, title, workload in (
        ("ring", "Ring, 8 processes a side, 512 KiB", Bandwidth("uneven", pattern="ring", hosts=(0, 1) * 8)),
        (
            "alltoall",
            "All-to-all, 8 processes a side, 128 KiB",
            Bandwidth("uneven", "128K", pattern="across", hosts=(0,) * 8 + (1,) * 8),
        ),
    ):
        yield Scenario(name, title, workload, targets, for_many_links, rounds=STARTS, warm_up_s=2, seconds=2)


def changing_long_and_multiple_links() -> Iterator[Scenario]:
    yield Scenario(
        "rates",
        "Rates change three times in mid-run",
        plugin_workloads.changing_rates,
        [share_of(100, 0.9, "the link a second after the worst change")],
        unit="% of the link",
    )
    yield Scenario(
        "tighten",
        "Flow caps tighten in mid-run from 250 to 50 Mbit/s",
        plugin_workloads.tightening_caps,
        [share_of(100, 0.9, "the link 3 s after the change")],
        unit="% of the link",
        warm_up_s=1.5,
    )
    far = {"LAB_RTT_MS": "20", "LAB_LINK": "400mbit", "LAB_FLOW": "100mbit"}
    for name, words, kib, in_flight in (("long", "4 MiB", 512, 8), ("long-window", "512 KiB", 128, 4)):
        limit_gb_per_s = min(link_gb_per_s(far["LAB_LINK"]), kib * 1024 * in_flight / 0.020 / 1e9)
        yield Scenario(
            name,
            f"20 ms round trip, 400 Mbit/s, {words} in flight",
            Bandwidth("capped", f"{kib}K", lab_variables=far, in_flight=in_flight),
            [share_of(limit_gb_per_s, 0.8, "what the rate and the bytes in flight allow")],
            sixteen_sockets,
            warm_up_s=2,
        )
    for name, first, second in (("equal", 1000, 1000), ("unequal", 1500, 300)):
        yield Scenario(
            f"interfaces-{name}",
            f"One link over interfaces of {first} and {second} Mbit/s",
            Bandwidth("capped", lab_variables={"LAB_LINK": f"{first}mbit", "LAB_LINK2": f"{second}mbit"}),
            [share_of(link_gb_per_s(f"{first + second}mbit"), 0.9, "both together")],
        )


def loopback() -> Iterator[Scenario]:
    paired = Scenario(
        "loopback",
        "Loopback, 2 cores, 512 KiB",
        Bandwidth(None),
        [faster_than(1, "the best peer")],
        for_loopback,
        rounds=15,
        search_rounds=2,
        warm_up_s=0.6,
        seconds=0.5,
    )
    yield paired
    yield replace(
        paired,
        name="pingpong",
        title="Loopback, 8-byte round trip",
        workload=plugin_workloads.ping_pong,
        targets=[faster_than(1, "NCCL's Socket", lambda peer: str(peer) == "Socket")],
        tunings=for_latency,
        unit="µs",
        search_rounds=1,
        seconds=0.3,
    )
    targets = [at_most("value", 0.6, "first message after {} s"), at_most("resident_mb", 100, "{} MB resident")]
    yield Scenario("start", "Plugin start", plugin_workloads.start, targets, unit="s", rounds=5)
    targets = [
        at_most("extra_threads", 0, "{} threads more than with 2 links"),
        at_most("value", 1, "{}% of a core"),
        at_most("descriptors_per_link", 1, "{} descriptors a link"),
    ]
    yield Scenario("idle", "256 idle links", plugin_workloads.idle, targets, unit="% of a core", rounds=1, seconds=5)
    # The smallest object has 16 bytes, so less than one a message is the work of timers and not of the polling path.
    targets = [at_most("value", 0, "{} collections"), at_most("bytes_per_message", 1, "{} bytes allocated a message")]
    yield Scenario(
        "steady",
        "Steady polling",
        plugin_workloads.steady,
        targets,
        unit="collections",
        rounds=1,
        warm_up_s=3,
        seconds=60,
    )


def with_streaming_details(scenario: Scenario) -> Scenario:
    """A shaped link gives iperf3, and a peer at 16 sockets, the same figure every time. Loopback does not."""
    if not isinstance(scenario.workload, Bandwidth):
        return scenario
    if not scenario.workload.profile:
        return replace(scenario, iperf_rounds=3)
    caption = "" if "LAB_LINK" in scenario.workload.lab_variables else "a 2 Gbit/s network"
    return replace(scenario, iperf_rounds=1, repeats_peers=scenario.tunings is not sixteen_sockets, caption=caption)


SCENARIOS = [
    with_streaming_details(scenario)
    for group in (
        first_seconds,
        shaped,
        healthy_switch,
        compression,
        loopback,
        many_ranks,
        changing_long_and_multiple_links,
    )
    for scenario in group()
]
