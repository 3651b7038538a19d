"""The arithmetic behind the published figures."""

import argparse
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from benchlib import cold_start_scenarios, contenders, cpu_steal, nccl_scenarios, report, result_files, targets
from benchlib.contenders import Contender
from benchlib.formatting import table
from benchlib.plugin_scenarios import SCENARIOS
from benchlib.scenario import select
from benchlib.scenario_outcome import IPERF, Outcome
from benchlib.stats import Summary, alternate, figure, summarize

BRAID = Contender("Braid", None)
SOCKET, WIDE = Contender("Socket", None), Contender("Socket", None, "1x16")


def outcome(values, lower_is_better=False):
    """None stands for a round in which that contender has no run."""
    samples = {
        who: [{"value": value, "round": index} for index, value in enumerate(runs) if value is not None]
        for who, runs in values.items()
    }
    return Outcome(lower_is_better, samples)


def scenario(name):
    return select(SCENARIOS, [name])[0]


def chart_texts(measured_by_command):
    with tempfile.TemporaryDirectory() as folder:
        for name, measured in measured_by_command.items():
            result_files.save(Path(folder), name, measured)
        return list(ElementTree.parse(Path(folder, "chart.svg")).getroot().itertext())


class StatisticsTest(unittest.TestCase):
    def test_spread_is_the_extremes_of_few_runs_and_the_quartiles_of_many(self):
        self.assertEqual(summarize([3, 1, 9]), Summary(3, 1, 9, 3, 1))
        self.assertEqual(summarize([1, 2, 3, 4, 100]), Summary(3, 2, 4, 5, 1))

    def test_figures_keep_three_digits(self):
        self.assertEqual([figure(x) for x in (0.24849, 2, 99.97, 12345.6)], ["0.248", "2.00", "100", "12346"])

    def test_the_order_turns_each_round(self):
        self.assertEqual("".join(who for _, who in alternate("abc", 3)), "abccbaabc")


class OutcomeTest(unittest.TestCase):
    def test_ratios_pair_runs_of_the_same_round(self):
        found = outcome({BRAID: [2, 100, 8], SOCKET: [1, None, 4]})
        self.assertEqual(found.speedup(BRAID, SOCKET), Summary(2, 2, 2, 2, 2))

    def test_a_lower_time_counts_as_faster(self):
        found = outcome({BRAID: [10], SOCKET: [20], WIDE: [40]}, lower_is_better=True)
        self.assertEqual(found.best_tunings(), [SOCKET])
        self.assertEqual(found.speedup(BRAID, SOCKET).median, 2)

    def test_neither_braid_nor_iperf_is_a_peer(self):
        self.assertEqual(outcome({BRAID: [9], IPERF: [9], SOCKET: [1], WIDE: [2]}).best_tunings(), [WIDE])

    def test_a_target_is_judged_against_the_strongest_peer(self):
        found = outcome({BRAID: [3], WIDE: [1], Contender("FastSocket", None): [4]})
        self.assertIs(targets.faster_than(1, "the best peer")(found, BRAID)[1], False)

    def test_a_target_without_its_peer_is_not_met(self):
        self.assertIsNone(targets.faster_than(1, "the best peer")(outcome({BRAID: [3]}), BRAID)[1])

    def test_a_target_can_be_about_another_figure_than_the_main_one(self):
        found = outcome({BRAID: [10], SOCKET: [20]}, lower_is_better=True)
        found.samples[BRAID][0] |= {"later": 8, "cpu_seconds_per_gb": 3}
        found.samples[SOCKET][0] |= {"later": 4, "cpu_seconds_per_gb": 2}
        slower = targets.faster_than(1, "it", key="later")(found, BRAID)
        self.assertEqual(slower, ("0.500 times it (at least 1), at worst 0.500", False))
        self.assertEqual(targets.no_more_cpu_than("it")(found, BRAID), ("1.50 times the CPU of it (at most 1)", False))

    def test_results_survive_json(self):
        found = outcome({BRAID: [1, 2], WIDE: [3]})
        self.assertEqual(Outcome.from_json(found.to_json()), found)


class OutputTest(unittest.TestCase):
    def test_a_miss_is_spelt_out(self):
        text = report.markdown([(scenario("capped-1-1M"), outcome({BRAID: [0.2]}))], "a machine")
        self.assertIn("MISSED: 80.0% of the link", text)

    def test_a_baseline_is_compared_within_rounds_and_is_no_peer(self):
        baseline = Contender("Braid", None, contenders.BASELINE)
        found = outcome({BRAID: [10, 30], baseline: [20, 60], SOCKET: [40, 120]}, lower_is_better=True)
        text = report.markdown([(scenario("pingpong"), found)], "a machine")
        self.assertIn("4.00 (4.00 to 4.00) times NCCL's Socket (at least 1), at worst 4.000; ", text)
        self.assertIn("; 2.00 (2.00 to 2.00) times as good", text)
        self.assertEqual(text.count("as the baseline"), 1)

    def test_one_chart_has_a_panel_for_each_charted_scenario_of_every_command(self):
        by_command = {
            result_files.PLUGIN: SCENARIOS,
            result_files.NCCL: nccl_scenarios.scenarios(nccl_scenarios.Setup(Path(), Path(), 1)),
            result_files.COLD_START: cold_start_scenarios.scenarios("java"),
        }
        found = outcome({BRAID: [2], SOCKET: [1]})
        texts = chart_texts({name: [(each, found) for each in scenarios] for name, scenarios in by_command.items()})
        self.assertEqual(texts.count("Braid, default"), len(result_files.CHARTED))

    def test_a_plugins_name_stays_text(self):
        found = outcome({BRAID: [2], Contender("<a&b>", None): [1]})
        self.assertIn("<a&b>, default", chart_texts({result_files.PLUGIN: [(scenario("loopback"), found)]}))
        self.assertIn("a\\|b c", table(["name"], [["a|b\nc"]]))


class StealTest(unittest.TestCase):
    def test_the_first_undisturbed_run_counts_even_if_it_is_the_worst(self):
        runs = iter(
            [{"value": 9, cpu_steal.STOLEN: 5}, {"value": 1, cpu_steal.STOLEN: 0}, {"value": 9, cpu_steal.STOLEN: 0}]
        )
        self.assertEqual(cpu_steal.undisturbed(lambda: next(runs))["value"], 1)

    def test_on_a_busy_host_the_least_disturbed_of_five_counts(self):
        runs = iter({"value": value, cpu_steal.STOLEN: stolen} for value, stolen in enumerate([7, 3, 9, 4, 8, 0]))
        self.assertEqual(cpu_steal.undisturbed(lambda: next(runs))["value"], 1)


class SelectionTest(unittest.TestCase):
    def test_a_whole_name_wins_over_a_beginning(self):
        self.assertEqual([each.name for each in select(SCENARIOS, ["long"])], ["long"])
        self.assertEqual([each.name for each in select(SCENARIOS, ["lon"])], ["long", "long-window"])
        with self.assertRaisesRegex(ValueError, "no scenario begins with 'x': there are first-capped, "):
            select(SCENARIOS, ["x"])


class ContendersTest(unittest.TestCase):
    def test_a_variants_value_may_hold_commas(self):
        self.assertEqual(
            contenders.variant("pin:BRAID_SEND_CPUS=1,2,BRAID_SPIN=0"),
            ("pin", {"BRAID_SEND_CPUS": "1,2", "BRAID_SPIN": "0"}),
        )

    def test_bad_variants_are_refused(self):
        for text in ("BRAID_SPIN=0", ":A=1", "name:", "name:A", "default:A=1", "baseline:A=1"):
            with self.subTest(text), self.assertRaises(argparse.ArgumentTypeError):
                contenders.variant(text)

    def test_tunings_stop_at_a_peers_most_sockets(self):
        found = contenders.tuned(Contender("FastSocket", None), [(2, 16), (2, 32)])
        self.assertEqual([who.tuning for who in found], ["default", "2x16"])
