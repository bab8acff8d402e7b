"""The meter on files that a test writes, and on real processes."""

import contextlib
import json
import os
import pathlib
import sys
import tempfile
import unittest
from unittest import mock

from absl.testing import absltest
import psutil

from opre.core import errors
from opre.experiments.benchmarks import meter as meter_lib
from opre.experiments.benchmarks import processes

# Its children do all the work: one that stays, and one after another that end.
_FAMILY = """
import json, os, time
def work():
  while time.process_time() < 0.1:
    pass
if not os.fork():
  work()
  open("worked", "w").close()
  time.sleep(600)
for _ in range(3):
  if not (pid := os.fork()):
    work()
    os._exit(0)
  os.waitpid(pid, 0)
while not os.path.exists("worked"):
  time.sleep(0.01)
with open("lines", "w") as file:
  print(json.dumps({"cores": list(os.sched_getaffinity(0))}), file=file)
time.sleep(600)
"""
_NODE = """
import os, time
if not os.fork() and not os.fork():
  print("{}", file=open("lines", "w"), flush=True)
time.sleep(600)
"""


class _Script:
  """Stands for a tree, a clock and two learners. Each sleep is one update.

  Start-up costs 100 CPU-seconds. An update of 10 steps costs a learner 1, and
  the actor spends 4 before each round of four updates.
  """

  exit_code = None
  started = now = 0.0

  def __init__(self, folder):
    self.paths = [folder / "a", folder / "b"]
    self._updates = 0
    self._cpu = {1: 100.0, 2: 0.0, 3: 0.0}

  def monotonic(self):
    return self.now

  def sleep(self, _):
    acting = 4 * (self._updates % 4 == 0)
    self._cpu[2] += acting
    self._cpu[3] += 1
    self.now += 2 * (1 + acting)
    rounds, learner = divmod(self._updates, 2)
    self._updates += 1
    line = {"steps": 10 * (rounds + 1), "updates": rounds + 1}
    line |= {"policy_lag": rounds, "acting_share": 0.5}
    with self.paths[learner].open("a") as file:
      print(json.dumps(line), file=file)

  def cpu_seconds(self):
    return dict(self._cpu)

  @contextlib.contextmanager
  def paused(self):
    yield
    self.now += 1000

  def pss_bytes(self):
    return 2e9

  def roles(self):
    return {1: "launcher", 2: "actors", 3: "learners"}


class MeterTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(
      self.enter_context(tempfile.TemporaryDirectory())
    )

  def _scripted(self):
    script = _Script(self.folder)
    self.enter_context(mock.patch.object(meter_lib, "time", script))
    return meter_lib.Meter(script, script.paths, cycle=4)

  def test_start_up_lasts_until_every_learner_has_updated(self):
    self.assertEqual(
      self._scripted().start_up(),
      {"start_up_seconds": 12, "start_up_cpu_seconds": 106},
    )

  def test_windows_are_whole_cycles_without_the_start_up(self):
    meter = self._scripted()
    meter.start_up()
    windows = meter.windows(2, seconds=21)  # A cycle takes 16.
    for window, lag in zip(windows, (5, 9), strict=True):
      del window["other_cores"]
      self.assertEqual(
        window,
        {
          "steps": 80,
          "seconds": 32,
          "cpu_seconds": 16,
          "steps_per_cpu_second": 5,
          "steps_per_second": 2.5,
          "memory_gb": 2,
          "policy_lag": lag,
          "acting_share": 0.5,
          "cpu_share_learners": 0.5,
          "cpu_share_actors": 0.5,
          "cpu_share_evaluator": 0,
          "cpu_share_launcher": 0,
        },
      )

  def test_turns_leave_out_the_pauses(self):
    turns = self._scripted().turns(steps=50, first={"once": 1})
    windows = [next(turns), next(turns)]
    self.assertEqual([window.get("once") for window in windows], [1, None])
    for window in windows:
      figures = [window[name] for name in ("steps", "seconds", "cpu_seconds")]
      self.assertEqual(figures, [80, 32, 16])

  def test_the_first_reading_follows_the_warm_up(self):
    meter = self._scripted()
    meter.warm_up(cycles=3)
    self.assertEqual(meter.read().steps, 3 * 40)

  def test_half_a_line_is_left_for_later(self):
    path = self.folder / "lines"
    meter = meter_lib.Meter(_Script(self.folder), [path])
    for text, steps in (('{"steps": 1}\n{"ste', 1), ('ps": 2}\n', 2)):
      with path.open("a") as file:
        file.write(text)
      meter.wait(lambda: True)
      self.assertEqual(meter.total("steps"), steps)

  def _tree(self, code):
    core = max(os.sched_getaffinity(0))
    command = [sys.executable, "-S", "-c", code]
    return processes.Tree(command, [core], self.folder, {})

  @unittest.skipUnless(sys.platform == "linux", "Cores are pinned on Linux.")
  def test_a_tree_is_pinned_counted_whole_and_ended_whole(self):
    with self._tree(_FAMILY) as tree:
      meter = meter_lib.Meter(tree, [self.folder / "lines"])
      # Four children burn 0.1 CPU-seconds each, counted in ticks of 0.01.
      self.assertGreater(meter.start_up()["start_up_cpu_seconds"], 0.33)
      self.assertEqual(meter.lines, [{"cores": [max(os.sched_getaffinity(0))]}])
      self.assertGreater(tree.pss_bytes(), 1e6)
      family = [psutil.Process(pid) for pid in tree.cpu_seconds()]
    self.assertLen(family, 2)
    _, left = psutil.wait_procs(family, timeout=10)
    self.assertContainsSubset([p.status() for p in left], ["zombie"])

  @unittest.skipUnless(sys.platform == "linux", "Cores are pinned on Linux.")
  def test_a_pause_stops_a_command_and_its_nodes_but_not_their_server(self):
    with self._tree(_NODE) as tree:
      meter = meter_lib.Meter(tree, [self.folder / "lines"])
      meter.start_up()
      root, server, node = map(psutil.Process, tree.cpu_seconds())

      def stopped():
        return [x for x in (root, server, node) if x.status() == "stopped"]

      with tree.paused():
        meter.wait(lambda: len(stopped()) >= 2)
        self.assertEqual(stopped(), [root, node])
      self.assertEmpty(stopped())

  @unittest.skipUnless(sys.platform == "linux", "Cores are pinned on Linux.")
  def test_a_workload_that_ends_says_why(self):
    with (
      self._tree("print('noise'); raise ValueError('the reason')") as tree,
      self.assertRaisesRegex(errors.RunError, "code 1: ValueError: the reason"),
    ):
      meter_lib.Meter(tree, [self.folder / "lines"]).start_up()

  @unittest.skipUnless(sys.platform == "linux", "Cores are pinned on Linux.")
  def test_a_workload_that_stalls_is_given_up(self):
    with (
      mock.patch.object(meter_lib, "_PATIENCE_SECONDS", 0),
      self._tree("import time; time.sleep(600)") as tree,
      self.assertRaisesRegex(errors.RunError, "no progress"),
    ):
      meter_lib.Meter(tree, [self.folder / "lines"]).start_up()


if __name__ == "__main__":
  absltest.main()
