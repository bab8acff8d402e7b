"""The benchmark command, without any peer. Nothing here judges a speed."""

import contextlib
import io
import itertools
import json
import os
import pathlib
import sys
import tempfile
import unittest
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from opre import environments
from opre.core import errors
from opre.core import presets
from opre.experiments.benchmarks import api
from opre.experiments.benchmarks import launches
from opre.experiments.benchmarks import parts
from opre.experiments.benchmarks import processes
from opre.experiments.training import graph
from opre.launchers import benchmark
from opre.launchers import command
from opre.runs import folder as folder_lib

_SAMPLE = [{"steps_per_cpu_second": 7.0}]


@unittest.skipUnless(sys.platform == "linux", "Cores are pinned on Linux.")
class BenchmarkTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(
      self.enter_context(tempfile.TemporaryDirectory())
    )
    self.output = self.folder / "out"

  def _run(self, *flags):
    argv = [f"--output={self.output}", f"--peers_dir={self.folder}", *flags]
    printed = io.StringIO()
    with (
      contextlib.redirect_stdout(printed),
      contextlib.redirect_stderr(printed),
      self.assertRaises(SystemExit) as ended,
    ):
      command.run("benchmark", "", benchmark.FLAGS, benchmark.main, argv)
    return ended.exception.code, printed.getvalue()

  def _stored(self):
    return json.loads((self.output / "benchmark.json").read_text())

  def _training(self, *outcomes):
    return mock.patch.object(parts.Plan, "_train", side_effect=outcomes)

  def test_a_game_is_measured_and_its_peer_is_missing(self):
    with mock.patch.object(environments, "NAMES", ("rws",)):
      code, printed = self._run("--only=Games,", "--repeats=1", "--seconds=2")
    self.assertEqual(code, 0, printed)
    stored = self._stored()
    self.assertCountEqual(stored["jobs"], ["rws batched", "rws single"])
    steps = stored["jobs"]["rws batched"]["steps"]["median"]
    self.assertTrue(steps and steps % parts.NUM_GAMES == 0)
    self.assertRegex(stored["problems"]["dmlab2d"], "missing.*--install_peers")
    self.assertEqual(stored["table"][0]["verdict"], "not judged")
    self.assertIn((self.output / "benchmark.md").read_text(), printed)
    self.assertEqual(list(self.folder.iterdir()), [self.output])

  @unittest.skipUnless(graph.has_reverb(), "Needs the local launch.")
  def test_a_real_run_is_counted_from_its_metrics_and_split_by_process(self):
    launcher = launches.Launcher(api.pinned_cores(), self.folder)
    changes = {"preset": "smoke", "agent": "baseline", "population_size": 1}
    changes |= {"game.max_steps": 40, "evaluation.opponents": "random"}
    with launcher.population(changes, 1) as population:
      meter = population.meter
      meter.start_up()
      population.settle()
      (window,) = meter.windows(1, 0.5)
      self.assertEqual(population.folder.config(), population.run)
      nodes = meter.tree.roles().values()
      self.assertCountEqual(nodes, ["learners", "actors", "evaluator"])
    self.assertEqual(meter.tree.exit_code, 128 + 15)
    self.assertBetween(window["steps"], 1, meter.lines[-1]["steps"] - 1)
    self.assertGreater(window["acting_share"], 0.8)
    shares = [window[f"cpu_share_{role}"] for role in processes.ROLES]
    self.assertAlmostEqual(sum(shares), 1)

  def test_repeats_take_turns_in_an_order_that_reverses(self):
    plan = parts.Plan(launches.Launcher([0], self.folder), 3, 1)
    names = [name for name, _ in plan.training()]
    self.assertLen(set(names[:5]), 5)
    self.assertEqual(names, names[:5] + names[:5][::-1] + names[:5])

  @parameterized.parameters((None, 0, 4), (3, 130, 2))
  def test_each_rival_starts_once_and_always_ends(self, stop, code, samples):
    events, turn = [], itertools.count(1)

    def launch(_, cores):
      events.append(f"start {cores}")
      try:
        while next(turn) != stop:
          yield _SAMPLE[0]
        raise KeyboardInterrupt
      finally:
        events.append(f"end {cores}")

    with mock.patch.object(parts.Plan, "_default", launch):
      self.assertEqual(self._run("--only=default", "--repeats=2")[0], code)
    self.assertEqual(events, ["start 1", "start 2", "end 2", "end 1"])
    rates = [x["steps_per_cpu_second"] for x in self._stored()["jobs"].values()]
    self.assertEqual(sum(len(rate["samples"]) for rate in rates), samples)

  def test_the_default_run_differs_only_in_when_discovery_ends(self):
    run, default = launches.run_of(parts._DEFAULT), presets.start("laptop")
    self.assertEqual(run.recipe, "discovery")
    (changed,) = folder_lib.differences(default, run)
    self.assertStartsWith(changed, "discovery.max_share")

  def test_a_learner_is_measured_alone_and_its_device_named(self):
    with (
      mock.patch.object(parts, "NETWORKS", ("smoke",)),
      mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES=""),
    ):
      code, printed = self._run("--only=learner", "--repeats=1", "--seconds=1")
    self.assertEqual(code, 0, printed)
    self.assertIn("the `smoke` learner alone, on the CPU, steps per", printed)
    stored = self._stored()
    self.assertEqual(stored["devices"], {"smoke learner": "CPU"})
    self.assertGreater(stored["jobs"]["smoke learner"]["steps"]["median"], 0)

  def test_what_was_measured_survives_an_interrupt(self):
    with self._training(_SAMPLE, KeyboardInterrupt):
      self.assertEqual(self._run("--only=members")[0], 130)
    self.assertEqual(list(self._stored()["jobs"]), ["1 member"])

  def test_a_failure_is_reported_and_the_rest_goes_on(self):
    with self._training(errors.RunError("the reason"), _SAMPLE):
      code, printed = self._run("--only=members")
    self.assertEqual(code, 1)
    self.assertIn("could not be measured: 1 member", printed)
    stored = self._stored()
    self.assertEqual(stored["problems"], {"1 member": "failed: the reason"})
    self.assertEqual(list(stored["jobs"]), ["6 members"])

  def test_two_cores_are_not_measured_on_one(self):
    launcher = launches.Launcher([0], self.folder)
    with self.assertRaisesRegex(launches.UnavailableError, "2 cores"):
      self.enter_context(launcher.population({}, 2))

  def test_an_earlier_result_is_kept(self):
    self.output.mkdir()
    (self.output / "benchmark.json").write_text("1")
    code, printed = self._run()
    self.assertEqual((code, self._stored()), (2, 1))
    self.assertIn("another --output", printed)

  @parameterized.parameters(
    ("--only=trainig", "Did you mean 'training'"),
    ("--repeats=0", "repeats"),
    ("--seconds=1e9", "seconds"),
    ("--seconds=nan", "seconds"),
    ("--output=/dev/null/x", "Cannot write"),
  )
  def test_bad_flags(self, flag, message):
    code, printed = self._run(flag)
    self.assertEqual(code, 2)
    self.assertIn(message, printed)
    self.assertFalse(self.output.exists())


if __name__ == "__main__":
  absltest.main()
