"""A user's folder, in which commands run in this process and train at once.

Everything around the learners is real: checks, locks, records and scoring. In
their place, each member becomes the best fixed action against its opponents.
"""

import contextlib
import importlib
import json
import pathlib
import shutil
import sys
import tempfile
from unittest import mock

from absl.testing import parameterized
import numpy as np

from opre.agents import players
from opre.core import architecture
from opre.core import config
from opre.core import policy
from opre.distributed import inline
from opre.experiments.evaluation import scoring
from opre.experiments.training import graph
from opre.runs import snapshots
from tests import manual
from tests.launchers import hands
from tests.launchers import in_process

FIXTURES = manual.ROOT / "tests/fixtures"
GAME = "--game=my_toys:Game"
ROCK, TOLD = "my_toys:Rock", "my_toys:Told,move=move.txt"
TRAINING = (
  GAME,
  "--agent=baseline",
  "--preset=smoke",
  "--launch=inline",
  "--population_size=1",
  "--num_steps=1000",
  "--set=evaluation.episodes=0",
)


def save_player(path, spec, action, steps=0, agent="baseline"):
  """Saves a tiny network that always takes `action`."""
  inputs = architecture.inputs(spec.observation)
  width = sum(item.size * (item.depth or 1) for item in inputs)
  shapes = {
    "torso/linear_0/w": (width, 1),
    "torso/linear_0/b": 1,
    "core/w_i": (1, 4),
    "core/w_h": (1, 4),
    "core/b": 4,
    "eta/w": (1, spec.num_actions),
    "eta/b": spec.num_actions,
  }
  weights = {name: np.zeros(each, np.float32) for name, each in shapes.items()}
  weights["eta/b"][action] = 50
  header = snapshots.Header(
    agent=agent,
    heads=architecture.Heads(),
    network=config.Network(
      torso=(1,), lstm=1, previous_action=False, shares=False
    ),
    game=spec.name,
    rules=dict(spec.rules),
    rules_version=spec.rules_version,
    interface=snapshots.interface(spec),
    steps=steps,
    origin={},
  )
  snapshots.save(path, snapshots.Snapshot(header, weights))


def contents(folder="."):
  """Returns every file but locks and logs, which hold nothing of a user's."""
  return {
    path: path.read_bytes()
    for path in pathlib.Path(folder).rglob("*")
    if path.is_file() and not path.name.endswith((".lock", "native.log"))
  }


def write(path, text):
  pathlib.Path(path).write_text(str(text))


def read(path):
  return json.loads(pathlib.Path(path).read_bytes())


def edit(**constants):
  """Writes `my_toys.py`, with other values for some of its constants."""
  code = (FIXTURES / "toys_v2.py").read_text()
  write(
    "my_toys.py", code + "".join(f"{k} = {v}\n" for k, v in constants.items())
  )


class TestCase(parameterized.TestCase):
  """Runs each test in a new folder with `my_toys.py` and `move.txt`."""

  def setUp(self):
    super().setUp()
    self.self_play_action = 0
    self.enter_context(mock.patch.object(sys, "dont_write_bytecode", True))
    self.enter_context(mock.patch.object(graph, "build", self._train))
    self.enter_context(mock.patch.object(inline, "launch"))
    self.enter_context(self.new_folder())

  @contextlib.contextmanager
  def new_folder(self):
    with (
      tempfile.TemporaryDirectory() as folder,
      contextlib.chdir(folder),
      mock.patch.object(sys, "path", [folder, *sys.path]),
      mock.patch.dict(sys.path_importer_cache),
    ):
      edit()
      write("move.txt", 0)
      yield

  def attempt(self, name, *arguments):
    """Returns the status and the output, with the user's code read afresh."""
    sys.modules.pop("my_toys", None)
    importlib.invalidate_caches()
    module = importlib.import_module(f"opre.launchers.{name}")
    return in_process.run(module, *arguments)

  def opre(self, name, *arguments, status=0):
    found, printed = self.attempt(name, *arguments)
    self.assertEqual(found, status, printed)
    return printed

  def refused(self, *arguments):
    """Returns the message of a command that must stop and change nothing."""
    before = contents()
    printed = self.opre(*arguments, status=2)
    self.assertEqual(contents(), before)
    return printed

  def idle(self, *arguments):
    """Returns the output of a command that must have nothing to do."""
    before = contents()
    printed = self.opre(*arguments)
    self.assertEqual(contents(), before)
    return printed

  def copy(self, fixture, target="out"):
    shutil.copytree(FIXTURES / fixture, target, dirs_exist_ok=True)

  def _train(self, run, game, folder):
    def earned(action):
      fixed = policy.Player("fixed", hands.Hand(game.spec, action))
      opponents = players.load(run.opponents, game.spec)
      return scoring.score(game, [fixed], opponents, 2, 0)["mean_return"]

    action = self.self_play_action
    if run.opponents != "self":
      action = max(range(3), key=earned)
    for member in folder.members():
      path = member.snapshot(run.num_steps)
      save_player(path, game.spec, action, run.num_steps, run.agent)
    return mock.Mock(log=folder.path / "native.log")
