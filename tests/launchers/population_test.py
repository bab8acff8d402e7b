"""`opre population` as a user runs it, in separate processes."""

import os
import pathlib
import pty
import select
import signal

from absl.testing import absltest

from opre.experiments.training import graph
from opre.runs import folder as folder_lib
from opre.runs import records
from tests.launchers import launches

_ENDLESS = ("population", *launches.ENDLESS, "--logdir=run")


@absltest.skipUnless(graph.has_reverb(), "It needs Reverb.")
class PopulationTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.cwd = launches.temporary_folder(self)
    self.folder = folder_lib.Folder(self.cwd / "run")

  def test_smoke_and_six_of_the_papers_members_finish_side_by_side(self):
    smoke = launches.Launch(self, ["population", "--preset=smoke"], self.cwd)
    paper = launches.Launch(
      self,
      [
        "population",
        "--preset=paper",
        "--population_size=6",
        "--num_steps=2000",
        "--set=evaluation.episodes=0",
        "--set=learner.xla=false",  # Six compilations would double the cost.
        "--logdir=run",
      ],
      self.cwd,
    )
    names = ("learner 0", "learner 1", "actor 0", "evaluator")
    for name in reversed(names):
      smoke.wait_until(lambda name=name: smoke.node(name), name)
    maps = pathlib.Path(f"/proc/{smoke.process.pid}/maps").read_text()
    self.assertNotIn("libtensorflow", maps)  # The launcher never loads it.
    self.assertEqual(smoke.finish(), 0, smoke.output)
    self.assertEqual(paper.finish(), 0, paper.output)

    self.assertGreaterEqual(min(launches.saved_steps(self.folder, 6)), 2000)
    folder = folder_lib.Folder(self.cwd / "runs/opre-rws-smoke-0")
    launches.check_metrics(self, folder)
    for member in folder.members():
      scored = [line["steps"] for line in records.read(member.evaluation)]
      self.assertEqual(scored, member.snapshot_steps())
      self.assertGreaterEqual(scored[-1], folder.config().num_steps)
      self.assertNotEmpty(list(member.events.glob("*tfevents*")))
    # Every line is one of ours, and plain.
    for line in smoke.output.splitlines():
      self.assertRegex(
        line,
        r"^(Training opre on rws|No validation set|\S+ of 20.0k steps \| |"
        r"Game: rws rules v1, |Opponents: 6 players of validation v1, |"
        r"Finished in|  member \d: |Metrics, |Next |  opre |  tensorboard )"
        r"[ -~]*$",
      )
    self.assertRegex(smoke.output, "Training opre .*, learning on CPU\n")
    self.assertIn("opre evaluate --player=runs/opre-rws-smoke-0/", smoke.output)

  def test_ctrl_c_on_a_terminal_and_then_a_schedulers_term(self):
    screen, terminal = pty.openpty()
    self.addCleanup(os.close, screen)
    env = {"TERM": "xterm", "COLUMNS": "100"}
    launch = launches.Launch(
      self, _ENDLESS, self.cwd, env=env, stdout=terminal, stderr=terminal
    )
    self.addCleanup(os.close, terminal)
    shown = bytearray()

    def read():
      while select.select([screen], [], [], 0)[0]:
        shown.extend(os.read(screen, 65536))
      return shown.decode(errors="replace")

    launch.wait_until(lambda: "steps/s" in read(), "a rate")
    self.assertRegex(read(), r"(?s)\x1b\[\?25l.*member.*training return.* left")
    second = launches.Launch(self, _ENDLESS, self.cwd)
    launches.wait_until(lambda: read() and second.process.poll(), "a refusal")
    self.assertEqual(second.finish(), 2)
    self.assertRegex(second.output, "^Error: Another run is using run.*\n$")

    launch.signal_group(signal.SIGINT)
    launches.wait_until(lambda: read() and launch.process.poll(), "the end")
    self.assertEqual(launch.finish(), 130)
    saved = self._check_saved(read())
    self.assertIn("\x1b[?25h", read())  # The cursor is back.
    self.assertNotRegex(read(), "(?i)traceback|tensorflow|reverb|warning")

    launch = launches.Launch(self, [*_ENDLESS, "--num_actors=2"], self.cwd)
    launch.wait_for_text(f"Resuming from {saved:,} steps")
    launch.wait_for_progress(self.folder, 2)
    launch.signal_group(signal.SIGTERM)
    self.assertEqual(launch.finish(), 143, launch.output)
    self.assertGreater(self._check_saved(launch.output), saved)

  def _check_saved(self, output):
    saved = launches.saved_steps(self.folder, 2)
    self.assertIn(f"Stopped and saved at {min(saved):,} steps", output)
    for member, steps in zip(self.folder.members(), saved, strict=True):
      self.assertEqual(records.last(member.metrics)["steps"], steps)
      self.assertEqual(member.snapshot_steps()[-1], steps)
    launches.check_metrics(self, self.folder)
    return min(saved)

  def test_ctrl_c_while_tensorflow_loads(self):
    launch = launches.Launch(self, _ENDLESS, self.cwd)
    launch.wait_until(lambda: len(launch.processes()) >= 3, "a fork server")
    launch.signal_group(signal.SIGINT)
    self.assertEqual(launch.finish(), 130)
    self.assertRegex(launch.output, "^(Training .*\n)?Stopped .*\n$")


if __name__ == "__main__":
  absltest.main()
