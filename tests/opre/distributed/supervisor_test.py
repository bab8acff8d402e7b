"""Supervision, with cheap workers in real processes."""

import contextlib
import dataclasses
import os
import signal
import sys
import time
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import psutil

from opre.core import errors
from opre.distributed import local
from opre.distributed import native_log
from opre.distributed import supervisor
from tests.launchers import launches
from tests.opre.distributed import toys

_IMPATIENT = {"OPRE_PATIENCE_SECONDS": "6"}
_KILLED_IN_IMPORTS = """
import os, pathlib, signal
log = pathlib.Path(__file__).with_name("masks")
blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
with log.open("a") as file:
  print(signal.SIGINT in blocked, file=file)
if len(log.read_text().split()) == 1:
  os.kill(os.getpid(), signal.SIGKILL)
"""


@absltest.skipUnless(sys.platform == "linux", "Only Linux has Reverb.")
class SupervisorTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = launches.temporary_folder(self)
    self.monitor = toys.Monitor()
    self.enter_context(mock.patch.dict(os.environ, _IMPATIENT))

  def _pids(self, name):
    path = self.folder / name
    return [int(n) for n in path.read_text().split()] if path.exists() else []

  def _launch(self, **scripts):
    try:
      local.launch(toys.build(self.folder, **scripts), self.monitor)
    finally:
      for name in scripts:
        self.assertEmpty(list(filter(psutil.pid_exists, self._pids(name))))

  def _command(self, *scripts):
    launch = launches.Launch(self, scripts, self.folder, toys.__name__)
    for script in scripts:
      name = script.partition("=")[0]
      launch.wait_until(lambda name=name: self._pids(name), name)
    return launch

  @parameterized.parameters(
    ("raise", r"(?s)learner 0 failed: ZeroDivisionError.*Traceback.*toys\.py"),
    ("kill", "learner 0 failed: it was killed"),
    ("crash", r"learner 0 failed: .*\(Aborted\)\. See .*native\.log"),
    ("pause", "learner 0 is paused or deadlocked"),
  )
  def test_a_learner_ends_the_run_by_name(self, act, message):
    with self.assertRaisesRegex(errors.RunError, message):
      self._launch(learner_0=[act])

  def test_a_deadlock_leaves_its_stack_and_the_others_save(self):
    with self.assertRaisesRegex(errors.RunError, "learner 1 is paused or dead"):
      self._launch(learner_0=[""], learner_1=["deadlock"], actor_0=[""])
    self.assertRegex((self.folder / "native.log").read_text(), "toys.*in step")
    self.assertTrue((self.folder / "learner_0.closed").exists())
    self.assertFalse((self.folder / "learner_1.closed").exists())

  def test_a_slow_learner_is_left_alone_and_a_stuck_actor_is_not(self):
    self._launch(
      learner_0=["crawl finish_after_actor"], actor_0=["pause", "done"]
    )
    (note,) = self.monitor.notes
    self.assertRegex(note, "actor 0 is paused.*Restarting")

  def test_kills_are_survived_without_limit_if_work_is_done_between(self):
    self._launch(
      learner_0=["finish_after_actor"],
      actor_0=["work kill"] * 6 + ["done"],
      evaluator=["kill", "finish"],
    )
    self.assertLen(self._pids("actor_0"), 7)
    self.assertLen(self._pids("evaluator"), 2)

  def test_an_actor_that_keeps_raising_ends_the_run_in_two_lines(self):
    with self.assertRaises(errors.RunError) as raised:
      self._launch(learner_0=[""], actor_0=["work raise"])
    first, _ = str(raised.exception).splitlines()
    self.assertRegex(first, r"actor 0 .*toys.py, line \d+, in step raised Zero")
    self.assertLen(self._pids("actor_0"), 4)
    self.assertTrue((self.folder / "learner_0.closed").exists())

  def test_a_mistake_is_not_retried(self):
    with self.assertRaisesRegex(errors.UserError, "^a toy's mistake$"):
      self._launch(learner_0=[""], actor_0=["mistake"])
    self.assertLen(self._pids("actor_0"), 1)

  def test_stopping_does_not_wait_for_a_learner_that_is_being_built(self):
    self.monitor.tick = lambda: bool(self._pids("learner_0"))
    self._launch(learner_0=["build_for_ever"])
    self.assertEmpty(self.monitor.notes)

  def test_a_suspended_job_goes_on_and_saves_on_hang_up(self):
    launch = self._command("learner_0=", "actor_0=")
    launch.signal_group(signal.SIGSTOP)
    time.sleep(8)
    launch.process.send_signal(signal.SIGCONT)  # The launcher wakes first.
    time.sleep(1)
    launch.signal_group(signal.SIGCONT)
    launch.signal_group(signal.SIGHUP)
    self.assertEqual(launch.finish(), 0, launch.output)
    self.assertEqual(launch.output, "notes: []\n")
    self.assertTrue((self.folder / "learner_0.closed").exists())

  def test_even_stuck_nodes_die_with_a_killed_launcher(self):
    launch = self._command("learner_0=deadlock", "actor_0=pause", "evaluator=")
    self.assertGreaterEqual(len(launch.processes()), 5)
    launch.process.kill()
    self.assertEqual(launch.finish(), -signal.SIGKILL)

  def test_a_fork_server_killed_in_its_imports_is_replaced_by_its_like(self):
    (self.folder / "killed.py").write_text(_KILLED_IN_IMPORTS)
    self.enter_context(
      mock.patch.object(sys, "path", [*sys.path, str(self.folder)])
    )
    program = toys.build(self.folder, learner_0=["finish"])
    local.launch(
      dataclasses.replace(program, preload=("killed",)), self.monitor
    )
    self.assertEqual((self.folder / "masks").read_text().split(), ["True"] * 2)

  @parameterized.parameters("alive", "worked")
  def test_only_a_run_without_work_gives_up_on_a_machine(self, learner_says):
    self.enter_context(mock.patch.object(supervisor, "_QUEUED_PATIENCES", 0.05))
    learner = mock.Mock()
    learner.receive.side_effect = lambda: [
      ("closed", None) if learner.stop.called else ("ready", b"here"),
      (learner_says, None),
    ]
    actor = mock.Mock(receive=lambda: [("queued", None)])
    self.monitor.tick = lambda: learner.receive.call_count > 10
    with (
      self.assertRaisesRegex(errors.RunError, "No machine .* for actor 0")
      if learner_says == "alive"
      else contextlib.nullcontext()
    ):
      supervisor.run(
        toys.build(self.folder, learner_0=[], actor_0=[]),
        self.monitor,
        lambda job: learner if job.role == "learner" else actor,
      )
    learner.stop.assert_called_once()

  def test_the_native_log_keeps_its_end_and_its_writers(self):
    path = self.folder / "native.log"
    with native_log.to(path):
      os.write(2, b"noise\n" * 200_000 + b"latest\n")
      native_log.trim(path)
      os.write(2, b"later\n")
    self.assertLess(path.stat().st_size, 200_000)
    lines = path.read_text().splitlines()
    self.assertEqual(lines[-2:], ["latest", "later"])
    self.assertEqual(set(lines[:-2]), {"noise"})


if __name__ == "__main__":
  absltest.main()
