"""Faults in real learners and actors. The launches share one fork server."""

from concurrent import futures
import contextlib
import dataclasses
import functools
import io
import json
import os
import socket
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import psutil

from opre.core import cpu_count
from opre.core import errors
from opre.core import narration
from opre.distributed import local
from opre.experiments.training import graph
from opre.experiments.training import trainer
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from tests.experiments.training import faults
from tests.launchers import launches


@absltest.skipUnless(graph.has_reverb(), "It needs Reverb.")
class FaultsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.cues = launches.temporary_folder(self)
    self.folder = folder_lib.Folder(self.cues / "run")
    self.output = self.enter_context(contextlib.redirect_stdout(io.StringIO()))
    self.pool = self.enter_context(futures.ThreadPoolExecutor(1))
    self.enter_context(mock.patch.dict(os.environ, OPRE_PATIENCE_SECONDS="15"))
    self.is_over, launch = False, local.launch

    def wrapped(node):
      build = functools.partial(faults.build, node.build, self.cues, node.name)
      return dataclasses.replace(node, build=build)

    def launch_wrapped(program, monitor):
      tick = monitor.tick
      monitor.tick = lambda: tick() or self.is_over
      nodes = tuple(map(wrapped, program.nodes))
      launch(dataclasses.replace(program, nodes=nodes), monitor)

    self.enter_context(mock.patch.object(local, "launch", launch_wrapped))
    self.addCleanup(lambda: setattr(self, "is_over", True))

  def _start(self, size, *arguments):
    self.size = size
    size = f"--population_size={size}"
    run = launches.settings(*launches.ENDLESS, size, *arguments)
    train = narration.on()(trainer.train)
    self.training = self.pool.submit(train, run, self.folder)

  def _saved(self):
    return launches.saved_steps(self.folder, self.size)

  def _wait_until(self, condition, what):
    launches.wait_until(lambda: self.training.done() or condition(), what)
    if self.training.done():
      self.fail(f"It ended before {what}: {self.training.exception()}")

  def _wait_for_progress(self):
    before = self._saved()
    self._wait_until(
      lambda: all(map(int.__gt__, self._saved(), before)), "progress"
    )

  def _facts(self, name):
    lines = (self.cues / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]

  def _cue(self, name, fault):
    (self.cues / "next").write_text(fault)
    (self.cues / "next").rename(self.cues / name)

  def test_placement_a_killed_actor_a_killed_learner_and_an_extension(self):
    with socket.socket() as unused:
      unused.bind(("127.0.0.1", 0))
      dead = f"http://127.0.0.1:{unused.getsockname()[1]}"
      os.environ.update(http_proxy=dead, https_proxy=dead, no_proxy="")
      os.environ["CUDA_VISIBLE_DEVICES"] = "0,1"
      self._start(2)
      self._wait_for_progress()
    (first,), (second,) = self._facts("learner 0"), self._facts("learner 1")
    (actor,) = self._facts("actor 0")
    self.assertEqual(first["devices"], ["device:CPU:0"])
    self.assertEqual(second["devices"], ["device:CPU:1"])
    self.assertEqual([first["cuda"], actor["cuda"]], ["0,1", ""])
    self.assertEqual([first["listens_on"], actor["listens_on"]], [["lo"], []])
    self.assertBetween(first["threads"], 1, max(1, cpu_count.available() // 3))

    psutil.Process(actor["pid"]).kill()
    self._wait_until(lambda: len(self._facts("actor 0")) == 2, "a new actor")
    for _ in range(2):
      self._wait_for_progress()
    self.assertIn("actor 0 failed: it was killed", self.output.getvalue())

    psutil.Process(second["pid"]).kill()
    with self.assertRaisesRegex(errors.RunError, "learner 1 failed"):
      self.training.result(launches.TIMEOUT)
    self.assertFalse(psutil.pid_exists(first["pid"]))
    saved = self._saved()
    self.assertEqual(self.folder.member(0).snapshot_steps()[-1], saved[0])

    # Member 0 is given a lead, and must not hold up member 1 when it finishes.
    state = checkpoints.load(self.folder.member(0))
    goal = max(saved) + 5000
    checkpoints.save(
      self.folder.member(0), state | {"steps": np.array(goal - 1)}
    )
    leftover = self.folder.member(1).path / "snapshots/.1.npz.partial"
    leftover.write_text("half")
    self._start(2, f"--num_steps={goal}")
    self.training.result(launches.TIMEOUT)
    self.assertIn(f"Resuming from {saved[1]:,} steps", self.output.getvalue())
    self.assertGreaterEqual(min(self._saved()), goal)
    self.assertLess(self._saved()[0], goal + 16 * 32)  # One batch, at most.
    self.assertLen({facts["seed"] for facts in self._facts("actor 0")}, 3)
    self.assertFalse(leftover.exists())
    launches.check_metrics(self, self.folder)

    self._start(2, f"--num_steps={goal}")
    self.training.result(launches.TIMEOUT)
    self.assertIn("has already trained", self.output.getvalue())
    self.assertLen(self._facts("learner 0"), 2)

  @parameterized.parameters(
    ("nan", errors.RunError, "learner 0 failed: .* not finite"),
    ("full_events", errors.UserError, "learner 0 cannot write.*No space left"),
    ("full_checkpoint", errors.UserError, "checkpoint.npz: No space left"),
    ("deadlock", errors.RunError, "learner 0 is paused or deadlocked"),
  )
  def test_the_checkpoint_outlives(self, fault, kind, message):
    self._start(1)
    self._wait_for_progress()
    (before,) = self._saved()
    self._cue("learner 0", fault)
    with self.assertRaisesRegex(kind, message):
      self.training.result(launches.TIMEOUT)
    state = checkpoints.load(self.folder.member(0))
    self.assertGreaterEqual(state["steps"], before)
    self.assertTrue(all(np.isfinite(array).all() for array in state.values()))
    for name in ("learner 0", "actor 0"):
      self.assertFalse(psutil.pid_exists(self._facts(name)[-1]["pid"]))


if __name__ == "__main__":
  absltest.main()
