"""Runs scenarios in paired rounds, prints each run as it ends, and saves the results after each scenario."""

from __future__ import annotations

import argparse
import math
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from . import contenders, cpu_steal, report, result_files
from .contenders import BRAID, ROOT, Contender
from .formatting import table
from .netlab import LabError
from .processes import JobError
from .scenario import Scenario, Timing, select
from .scenario_outcome import IPERF, Outcome
from .stats import alternate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenarios", nargs="*", metavar="SCENARIO", help="a name from --list, or its beginning")
    add("--list", action="store_true", help="name the scenarios and stop")
    add("--quick", action="store_true", help="one round, and no iperf3")
    add("--rounds", type=contenders.count, help="instead of each scenario's own")
    add("--warmup", type=contenders.positive, help="seconds, likewise, where a scenario has a warm-up")
    add("--seconds", type=contenders.positive, help="measured in each run, likewise")
    add("--out", type=Path, default=ROOT / "target/bench", help="for the results and the chart (target/bench)")
    add("--update", action="store_true", help="keep the other scenarios of the results that are already there")


class Runner:
    """`name` is that of the result files. No run starts after `budget_s`."""

    def __init__(
        self,
        name: str,
        scenarios: Sequence[Scenario],
        peers: Sequence[Contender],
        arguments: argparse.Namespace,
        budget_s: float = math.inf,
    ) -> None:
        self.name, self.scenarios, self.peers, self.arguments = name, scenarios, peers, arguments
        self.started = time.monotonic()
        self.deadline = self.started + budget_s
        self.failures: Counter[Contender] = Counter()
        self.has_worked: set[Contender] = set()

    def main(self) -> int:
        """Runs what the command line asks for, and returns the exit status."""
        arguments = self.arguments
        try:
            chosen = select(self.scenarios, arguments.scenarios or [""])
        except ValueError as error:
            raise SystemExit(str(error)) from None
        if arguments.list:
            print(table(["Scenario", "What it measures"], [(each.name, each.title) for each in chosen]))
            return 0
        saved = result_files.load(arguments.out, self.name) if arguments.update else {}
        measured = []
        for scenario in chosen:
            if time.monotonic() > self.deadline:
                print(f"{scenario.name} was not run: --budget is spent")
                continue
            saved[scenario.name] = outcome = self.run_scenario(scenario)
            measured.append((scenario, outcome))
            for who in report.judged(scenario, outcome):
                print(f"{scenario.name:20} {who!s:21} => {report.verdict(scenario, outcome, who)}", flush=True)
            everything = [(each, saved[each.name]) for each in self.scenarios if each.name in saved]
            result_files.save(arguments.out, self.name, everything)
        print(
            f"\n{report.overview(measured)}\n\n{time.monotonic() - self.started:.0f} s; the rest is in {arguments.out}"
        )
        # A missed target is a finding, and so is a peer that fails. Only a run of Braid that fails is an error.
        return int(any(who.network == BRAID for who in self.failures))

    def run_scenario(self, scenario: Scenario) -> Outcome:
        arguments, outcome = self.arguments, Outcome(scenario.lower_is_better)
        rounds = arguments.rounds or (1 if arguments.quick else scenario.rounds)
        search_rounds = min(scenario.search_rounds, rounds)
        braids = contenders.braids(arguments.tree, [*scenario.variants, *arguments.variant], arguments.baseline)
        tunings = [*scenario.references, *(tuning for peer in self.peers for tuning in scenario.tunings(peer))]
        for index, who in alternate(braids + tunings, search_rounds):
            self.run_once(scenario, outcome, index, who)
        remaining = outcome.braids() + (outcome.best_tunings() if scenario.repeats_peers else [])
        for index, who in alternate(remaining, rounds, search_rounds):
            self.run_once(scenario, outcome, index, who)
        for index in range(0 if arguments.quick else min(rounds, scenario.iperf_rounds)):
            self.run_once(scenario, outcome, index, IPERF)
        return outcome

    def run_once(self, scenario: Scenario, outcome: Outcome, index: int, who: Contender) -> None:
        arguments = self.arguments
        timing = Timing(arguments.tree, arguments.warmup or scenario.warm_up_s, arguments.seconds or scenario.seconds)
        if time.monotonic() > self.deadline:
            line = "not run: --budget is spent"
        elif self.failures[who] >= 2 and who not in self.has_worked:
            # Each further failure could cost a whole timeout.
            line = "not run: it has failed twice and never worked"
            outcome.failures.append(f"{who}: {line}")
        else:
            try:
                sample = cpu_steal.undisturbed(lambda: scenario.workload(timing, who))
                outcome.samples.setdefault(who, []).append({**sample, "round": index})
                self.has_worked.add(who)
                line = report.sample_line(scenario, sample)
            except (JobError, LabError) as error:
                self.failures[who] += 1
                outcome.failures.append(f"{who}: {error}")
                line = f"{'FAILED' if who.network == BRAID else 'failed'}: {error}"
        print(f"{scenario.name:20} {who!s:21} {line}", flush=True)
