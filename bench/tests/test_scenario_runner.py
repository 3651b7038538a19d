"""The order of runs, and what happens when one fails or time runs out."""

import contextlib
import io
import tempfile
import unittest
from pathlib import Path

from benchlib import contenders, result_files, scenario_runner
from benchlib.contenders import Contender
from benchlib.processes import JobError
from benchlib.scenario import Scenario, socket_on_its_defaults


class RunnerTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder, self.runs, self.failing = Path(folder.name), [], set()
        for tree in ("new", "old"):
            (self.folder / tree / "lib").mkdir(parents=True)
            (self.folder / tree / "lib/libnccl-net-braid.so").touch()

    def workload(self, _timing, who):
        self.runs.append(contenders.install_tree(who).name if who.plugin else who.network)
        if self.runs[-1] in self.failing:
            raise JobError("it broke")
        return {"value": 1}

    def main(self, *words, budget_s=1000):
        parser = contenders.parser_with_tree(None)
        contenders.add_braid_arguments(parser)
        scenario_runner.add_arguments(parser)
        arguments = parser.parse_args([*words, f"--tree={self.folder}/new", f"--out={self.folder}"])
        scenarios = [Scenario(name, name, self.workload, [], socket_on_its_defaults, rounds=2) for name in "abc"]
        with contextlib.redirect_stdout(io.StringIO()):
            return scenario_runner.Runner("test", scenarios, [Contender("Socket", None)], arguments, budget_s).main()

    def test_the_baseline_takes_its_turn_in_every_round(self):
        self.assertEqual(self.main("a", f"--baseline={self.folder}/old"), 0)
        self.assertEqual(self.runs, ["new", "old", "Socket", "Socket", "old", "new"])

    def test_a_contender_that_never_works_is_tried_twice(self):
        self.failing = {"new"}
        self.assertEqual(self.main("--quick"), 1)
        self.assertEqual(self.runs, ["new", "Socket", "new", "Socket", "Socket"])

    def test_a_failing_peer_is_no_error(self):
        self.failing = {"Socket"}
        self.assertEqual(self.main("a"), 0)
        self.assertEqual(result_files.load(self.folder, "test")["a"].failures, ["Socket: it broke"])

    def test_nothing_starts_once_the_budget_is_spent(self):
        self.main(budget_s=-1)
        self.assertEqual(self.runs, [])

    def test_an_update_keeps_the_other_scenarios(self):
        self.main("c")
        self.main("a", "--update")
        self.assertEqual(list(result_files.load(self.folder, "test")), ["a", "c"])
