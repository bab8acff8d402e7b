"""`opre tournament`, as users run it."""

import contextlib
import io
import json
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import time

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import psutil

from opre import environments
from opre.analysis import results
from opre.core import architecture
from opre.core import config
from opre.launchers import command
from opre.launchers import tournament
from opre.runs import snapshots
from tests.launchers import launches

_HAND = "tests.launchers.hands:Hand"
_SHORT = "--set=game.max_steps=20"
_TWO = f"--players=random,{_HAND}"


def _save_snapshot(path, agent, seed):
  """Saves a tiny flat network with random weights."""
  spec = environments.make("rws").spec
  sizes = config.Network(
    torso=(4,), lstm=2, previous_action=False, shares=False
  )
  width = sum(
    item.size * (item.depth or 1)
    for item in architecture.inputs(spec.observation)
  )
  shapes = {"torso/linear_0/w": (width, 4), "torso/linear_0/b": 4, "core/b": 8}
  shapes |= {
    "core/w_i": (4, 8),
    "core/w_h": (2, 8),
    "eta/w": (2, 8),
    "eta/b": 8,
  }
  rng = np.random.default_rng(seed)
  weights = {
    name: rng.random(each, np.float32) for name, each in shapes.items()
  }
  header = snapshots.Header(
    agent=agent,
    heads=architecture.Heads(),
    network=sizes,
    game=spec.name,
    rules=dict(spec.rules),
    rules_version=spec.rules_version,
    interface=snapshots.interface(spec),
    steps=0,
    origin={},
  )
  snapshots.save(path, snapshots.Snapshot(header, weights))


def _wait_until(condition):
  deadline = time.monotonic() + 120
  while not condition():
    assert time.monotonic() < deadline
    time.sleep(0.05)


def _is_gone(process):
  with contextlib.suppress(psutil.NoSuchProcess):
    return process.status() == psutil.STATUS_ZOMBIE
  return True


class TournamentTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(
      self.enter_context(tempfile.TemporaryDirectory())
    )
    self.paths = [*map(os.path.abspath, sys.path)]
    self.enter_context(contextlib.chdir(self.folder))
    pathlib.Path("table.csv").write_text(
      ",=1+1,rock,paper,scissors\n=1+1,,0,-1,1\nrock,0,,-1,1\n"
      "paper,1,1,,-1\nscissors,-1,-1,1,\n"
    )

  def call(self, *arguments, status=0):
    output = io.StringIO()
    with (
      contextlib.redirect_stdout(output),
      contextlib.redirect_stderr(output),
      self.assertRaises(SystemExit) as stop,
    ):
      command.run(
        "tournament", "", tournament.FLAGS, tournament.main, arguments
      )
    self.assertEqual(stop.exception.code, status, output.getvalue())
    return output.getvalue()

  def start(self, *arguments):
    """Runs the command by its path, where TensorFlow cannot be imported."""
    pathlib.Path("tensorflow.py").write_text("raise SystemExit('TensorFlow')")
    paths = os.pathsep.join([str(self.folder), *self.paths])
    launches.let_children_hear_signals()
    process = subprocess.Popen(
      [sys.executable, tournament.__file__, *arguments],
      env=os.environ | {"PYTHONPATH": paths},
      stdout=subprocess.PIPE,
      stderr=subprocess.STDOUT,
      text=True,
    )
    self.enter_context(process)
    self.addCleanup(process.kill)
    return process

  def test_table_without_tensorflow(self):
    process = self.start("--payoffs=table.csv", "--output=out")
    self.assertIn("Effective diversity: 0.333", process.communicate()[0])
    stored = json.loads(pathlib.Path("out/nash.json").read_text())
    self.assertAlmostEqual(stored["weights"]["=1+1"], 1 / 6)
    self.assertAlmostEqual(stored["effective_diversity"], 1 / 3)
    self.call("--payoffs=out/payoffs.csv", "--output=again")
    self.assertEqual(results.read("again").summary.weights, stored["weights"])

  def test_snapshots_on_workers_without_tensorflow(self):
    names = ["p/0.npz", "p/1.npz", "q/0.npz"]
    for seed, name in enumerate(names):
      _save_snapshot(name, "baseline" if seed < 2 else "other", seed)
    flags = [f"--players={','.join(names)},random", _SHORT, "--bootstrap=5"]
    process = self.start(*flags, "--workers=2", "--output=two")
    self.assertIn("Played 1,200 games", process.communicate()[0])
    self.call(*flags, "--workers=1", "--output=one")
    summary = results.read("two").summary
    self.assertEqual(summary, results.read("one").summary)
    self.assertEqual(
      summary.architectures.names, ["baseline", "other", "random"]
    )
    self.assertEqual(
      [(p.name, p.size) for p in summary.populations], [("p", 2)]
    )
    _save_snapshot("q/0.npz", "other", seed=9)
    output = self.call(*flags, "--workers=1", "--output=one")
    self.assertRegex(output, "weights of q/0.npz changed.\n.*3 of 6 pairs")

  @parameterized.parameters(signal.SIGKILL, signal.SIGINT)
  def test_a_signal_leaves_no_worker_and_loses_no_finished_job(self, number):
    pathlib.Path("gate").touch()
    flags = [
      f"{_TWO},{_HAND},gate=gate",
      _SHORT,
      "--episodes=300",
      "--output=o",
    ]
    process = self.start(*flags, "--workers=2")
    _wait_until(lambda: len(list(self.folder.glob("gate.*"))) == 2)
    self.assertIn("Another tournament", self.call(*flags, status=2))
    children = psutil.Process(process.pid).children()
    process.send_signal(number)
    _wait_until(lambda: all(map(_is_gone, children)))
    self.assertNotIn("Traceback", process.communicate()[0])
    os.remove("gate")
    self.assertRegex(
      self.call(*flags, "--workers=1"), "Resuming.* 2 of 3 pairs"
    )

  def test_a_workers_error_reaches_the_user(self):
    process = self.start(f"{_TWO},{_HAND},low=99", _SHORT, "--workers=2")
    self.assertRegex(process.communicate()[0], r"Error: .*action 99.*\n\Z")
    self.assertEqual(process.returncode, 2)

  def test_arena_and_the_default_folder(self):
    self.call(_TWO, "--game=arena", _SHORT, "--episodes=3")
    source = results.read("runs/tournament-arena-0").summary.source
    self.assertEqual(
      (source["episodes"], source["rules"]["max_steps"]), (4, 20)
    )
    refusal = self.call(_TWO, "--game=arena", status=2)
    self.assertIn("game.max_steps changed from 20 to 1000", refusal)

  def test_spares_the_users_files(self):
    os.rename("table.csv", "payoffs.csv")
    self.assertIn("would replace", self.call(_TWO, "--output=.", status=2))
    self.call("--payoffs=payoffs.csv", "--output=out")
    refusal = self.call("--payoffs=out/payoffs.csv", "--output=out", status=2)
    self.assertIn("would replace", refusal)

  @parameterized.parameters(
    ("", "either"),
    ("--players=random --payoffs=table.csv", "either"),
    ("--players=random", "2 to 1,000 players"),
    ("--payoffs=table.csv --episodes=5", "--episodes does nothing"),
    ("--payoffs=missing.csv", "Cannot read"),
    ("--payoffs=table.csv --output=table.csv", "Cannot write"),
    (f"{_TWO} --set=game.num_players=1", "one player"),
  )
  def test_refuses(self, arguments, message):
    self.assertIn(message, self.call(*arguments.split(), status=2))


if __name__ == "__main__":
  absltest.main()
