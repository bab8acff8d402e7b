"""Every way to name a player, and every way to get one wrong."""

import contextlib
import dataclasses
import json
import os
import pathlib
import random
import re
import shutil
import subprocess
import sys
import tempfile
from unittest import mock
import zipfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents import players
from opre.agents import shipped
from opre.core import errors
from opre.core import settings
from opre.play import episodes
from opre.runs import archives
from opre.runs import snapshots

_FIXTURES = pathlib.Path(__file__).absolute().parents[1] / "fixtures"
_SNAPSHOT = _FIXTURES / "snapshot_v1.npz"
_GAME = environments.make("rws", max_steps=3)
_SHIPPED = ["holdout/free_0", "holdout/rock_0", "validation/paper_0"]

_MODULE = """
import numpy as np

class Policy:
  def __init__(self, spec, checkpoint=None, result=None, **arguments):
    self.action = np.load(checkpoint) if checkpoint else 0
    self.result, self.arguments = result, arguments

  def initial_state(self, num_seats):
    return ()

  def step(self, observation, first, state, rng):
    actions = np.full(len(first), self.action)
    return eval(self.result) if self.result else (actions, state)

def stepless(spec):
  return type("Stepless", (), {"initial_state": id})()
"""


def _load(text):
  return players.load(str(text), _GAME.spec)


def _names(text):
  return [player.name for player in _load(text)]


def _play(text):
  return episodes.against(_GAME, *_load(text), _load("random"), 2, seed=0)


class _Case(parameterized.TestCase):
  """Works in a folder that holds a run, a snapshot and a user's module."""

  def setUp(self):
    super().setUp()
    self.path = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    self.addCleanup(os.chdir, os.getcwd())
    os.chdir(self.path)
    shutil.copytree(_FIXTURES / "run_v1", "run", copy_function=shutil.copyfile)
    self.copy("a.npz", *(f"trained/rws/{name}.npz" for name in _SHIPPED))
    pathlib.Path("mine.py").write_text(_MODULE)
    self.addCleanup(sys.modules.pop, "mine", None)
    path = [str(self.path), *sys.path]
    self.enter_context(mock.patch.object(sys, "path", path))
    root = self.path / "trained"
    self.enter_context(mock.patch.object(shipped, "_ROOT", root))

  def copy(self, *names):
    for name in names:
      pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
      shutil.copyfile(_SNAPSHOT, name)

  def rewrite(self, version=1, weights=None, **changes):
    """Writes `bad.npz`: the snapshot with changes, which nothing checks."""
    snapshot = snapshots.load(_SNAPSHOT)
    header = settings.to_json(snapshot.header) | changes
    weights = {**snapshot.weights, **(weights or {})}
    weights = {name: w for name, w in weights.items() if w is not None}
    archives.save("bad.npz", "snapshot", version, header, weights)

  def assert_refused(self, text, *parts, call=_load):
    with self.assertRaises(errors.UserError) as raised:
      call(text)
    self.assertContainsInOrder(parts, str(raised.exception))


class FormsTest(_Case):
  @parameterized.parameters(
    ("random", ["random"]),
    (" random ,, a.npz,\n", ["random", "a.npz"]),
    ("holdout", _SHIPPED[:2]),
    ("pure,validation", _SHIPPED[1:]),
    ("holdout/rock_0", ["holdout/rock_0"]),
    ("run", ["run/members/0"]),
    ("run/members/0/", ["run/members/0"]),
    ("trained/rws/holdout", [f"trained/rws/{n}.npz" for n in _SHIPPED[:2]]),
    ("a.npz, option = 0,a.npz,option=1", ["a.npz,option=0", "a.npz,option=1"]),
    ("mine:Policy,random", ["mine:Policy", "random"]),
  )
  def test_names(self, text, expected):
    self.assertEqual(_names(text), expected)

  @parameterized.parameters("lr=0.1.npz", "mine:Policy", "best so far é.npz")
  def test_a_file_is_a_file_whatever_it_looks_like(self, name):
    self.copy(name)
    self.assertEqual(_load(f"random,{name}")[1].info["agent"], "opre")

  def test_a_lone_path_may_hold_a_comma(self):
    shutil.move("run", "lr=1,seed=2")
    self.assertEqual(_names("lr=1,seed=2"), ["lr=1,seed=2/members/0"])

  def test_home_is_expanded_in_the_middle_of_a_list(self):
    with mock.patch.dict(os.environ, HOME=str(self.path)):
      self.assertLen(_load("random,~/a.npz"), 2)

  def test_a_run_gives_the_latest_snapshot_of_every_member(self):
    config = pathlib.Path("run/config.json")
    values = json.loads(config.read_text())
    config.write_text(json.dumps(values | {"population_size": 2}))
    self.assert_refused("run", "run/members/1", "no snapshots")
    shutil.copytree("run/members/0", "run/members/1")
    (latest,) = _load("a.npz")
    self.assertGreater(latest.info["steps"], 0)
    expected = {**latest.info, "population": "run", "source": "run"}
    self.assertEqual([player.info for player in _load("run")], [expected] * 2)

  def test_arguments_and_the_header_choose_how_a_snapshot_acts(self):
    self.rewrite(hold_option=True)
    seats = np.ones(1, bool)
    observation = {
      name: item.generate_value()[None]
      for name, item in _GAME.spec.observation.items()
    }

    def holds(text):
      (player,) = _load(text)
      state, rng = player.policy.initial_state(1), np.random.default_rng(0)
      return player.policy.step(observation, seats, state, rng)[1].noise.any()

    self.assertFalse(holds("a.npz"))
    self.assertTrue(holds("a.npz,hold_option=True"))
    self.assertTrue(holds("a.npz,random_option=true"))
    self.assertTrue(holds("bad.npz"))
    self.assertFalse(holds("bad.npz,hold_option=false"))
    self.assertFalse(holds("bad.npz,option=2"))

  def test_a_users_class_is_given_its_checkpoint(self):
    np.save("best.npy", 5)
    (player,) = _load("mine:Policy,checkpoint=best.npy")
    taken = []
    episodes.play(
      _GAME, [player], [[0, 0]], 0, lambda _, row: taken.append(row.action)
    )
    np.testing.assert_array_equal(taken[:3], 5)

  def test_arguments_are_typed_and_may_hold_commas(self):
    player, _ = _load('mine:Policy,n=2,sizes=[8, 4],note="a,b",url=x=y,random')
    self.assertEqual(
      player.policy.arguments,
      {"n": 2, "sizes": [8, 4], "note": "a,b", "url": "x=y"},
    )

  def test_a_version_1_snapshot_gives_the_logits_that_sonnet_recorded(self):
    (player,) = _load(_SNAPSHOT)
    network = player.policy.forward
    state = network.initial_state(1)
    lines = (_FIXTURES / "snapshot_v1_logits.jsonl").read_text().splitlines()
    self.assertLen(lines, 2)
    for line in lines:
      step = {name: np.array(value) for name, value in json.loads(line).items()}
      before = step["previous_action"]
      logits, state = network(step, before, before < 0, state)
      np.testing.assert_allclose(logits.p, step["p"], atol=1e-5)
      np.testing.assert_allclose(logits.eta, step["eta"], atol=1e-5)

  def test_scoring_a_snapshot_imports_no_tensorflow(self):
    script = """
import sys
from opre import environments
from opre.agents import players
from opre.experiments.evaluation import scoring
game = environments.make("rws", max_steps=3)
both = players.load("a.npz,random", game.spec)
print(scoring.score(game, both[:1], both[1:], 4, 0)["episodes"])
print(*{"tensorflow", "sonnet", "acme", "reverb"} & sys.modules.keys())
"""
    paths = os.pathsep.join([str(_FIXTURES.parents[1]), *sys.path])
    output = subprocess.check_output(
      [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": paths}
    )
    self.assertEqual(output.split(), [b"4"])


class MistakesTest(_Case):
  @parameterized.parameters(
    (" , ", "Name a player", "random", "holdout"),
    ("~\0", "null character"),
    ("Random", "Did you mean 'random'"),
    ("holdout/rock_7", "holdout/rock_7", "holdout/rock_0"),
    ("holdout,pure", "holdout/rock_0", "twice"),
    ("random,option=1", "takes no arguments"),
    ("option=1", "Unknown", "option=1"),
    ("a.npz,optoin=1", "optoin", "Did you mean 'option'"),
    ("a.npz,option=3", "a.npz", "no option 3"),
    ("a.npz,option=-1", "a.npz", "no option -1"),
    ("a.npz,option=rock", "rock", "option"),
    ("a.npz,agent=nobody", "nobody", "opre"),
    ("gone.npz", "no snapshot at gone.npz"),
    ("mine.py", "mine.py", "not a snapshot"),
    ("trained", "trained has no snapshots"),
    ("run/members/0/checkpoint.npz", "is a checkpoint, not a snapshot"),
    ("yours:Policy", "Cannot import 'yours'"),
    ("mine:policy", "Did you mean 'Policy'"),
    ("mine:Policy,checkpoint=gone.npy", "mine:Policy", "gone.npy"),
    ("mine:stepless", "mine:stepless", "no step method"),
  )
  def test_names(self, text, *parts):
    self.assert_refused(text, *parts)

  @parameterized.parameters(
    ("(actions + 8, state)", "action 8 is out of range"),
    ("(actions - 1, state)", "action -1 is out of range"),
    ("(actions * 1.0, state)", "integers"),
    ("(None, state)", "integers"),
    ("(actions[:, None], state)", "shape"),
    ("(0, state)", "shape"),
    ("([0, [1]], state)", "shape"),
    ("actions", "must return (actions, state)"),
  )
  def test_bad_actions(self, result, problem):
    text = f'mine:Policy,result="{result}"'
    self.assert_refused(text, "mine:Policy", problem, call=_play)

  @parameterized.parameters(
    ({"version": 2}, "version 2", "Upgrade"),
    ({"game": "arena"}, "trained on arena", "--game=arena"),
    ({"interface": "pixels"}, "pixels", "view [4, 4]"),
    ({"steps": "many"}, "damaged header"),
    ({"weights": {"p/w": None}}, "p/w"),
    ({"weights": {"p/b": np.zeros(9, np.float32)}}, "p/b"),
    ({"weights": {"p/b": np.zeros(3)}}, "p/b", "float32"),
    ({"weights": {"p/b": np.float32([0, np.nan, 0])}}, "p/b", "finite"),
  )
  def test_snapshots(self, changes, *parts):
    self.rewrite(**changes)
    self.assert_refused("bad.npz", "bad.npz", *parts)

  def test_a_snapshot_does_not_play_under_rules_that_change_its_view(self):
    spec = environments.make("rws", view_ahead=5).spec
    with self.assertRaisesRegex(errors.UserError, "a.npz.*rules"):
      players.load("a.npz", spec)

  def test_a_truncated_snapshot(self):
    data = _SNAPSHOT.read_bytes()
    for size in (0, 3, len(data) // 2, len(data) - 1):
      pathlib.Path("bad.npz").write_bytes(data[:size])
      self.assert_refused("bad.npz", "bad.npz", "truncated")

  def test_loading_runs_no_pickle_and_imports_no_module(self):
    class Marker:
      def __reduce__(self):
        return os.mkdir, ("unpickled",)

    with zipfile.ZipFile("a.npz", "a") as file, file.open("x.npy", "w") as x:
      np.save(x, np.array([Marker()]), allow_pickle=True)
    self.assert_refused("a.npz", "a.npz")
    self.assertFalse(os.path.exists("unpickled"))
    self.rewrite(agent="mine:Policy", own_network=True)
    self.assert_refused("bad.npz", "bad.npz,agent=mine:Policy")
    self.assertNotIn("mine", sys.modules)


_PIECES = [
  *("random", "a.npz", "run", "pure", "holdout/", "mine:Policy", "mine:"),
  *("option", "hold_option", "agent", "spec", "self", "path", "name", "opre"),
  *(",", ",", ",", "=", "=", " ", "\n", "[", "]", '"', "~", ".", ".npz", "\0"),
  *("1", "-1", "1e999", "nan", "true", "9" * 5000, "é", "\udc80"),
]
_JUNK = [None, True, -1, 0, 2, 10**30, 0.5, "", "x", [], [[]], [0], {}, {"": 1}]


class FuzzTest(_Case):
  """Any input gives players that play, or a `UserError`."""

  def test_lists(self):
    rng, loaded = random.Random(0), 0
    for _ in range(600):
      text = rng.choice(["", "a.npz,", "a.npz,option=", "mine:Policy,"])
      text += "".join(rng.choices(_PIECES, k=rng.randint(0, 5)))
      with contextlib.suppress(errors.UserError):
        names = _names(text)
        self.assertLen(set(names), len(names))
        loaded += 1
    self.assertGreater(loaded, 40)

  def test_damaged_bytes_never_load_as_other_weights(self):
    rng, data = random.Random(0), _SNAPSHOT.read_bytes()
    (whole,) = _load("a.npz")
    headers = [found.start() for found in re.finditer(b"PK", data)]
    for _ in range(200):
      damaged = bytearray(data)
      at = rng.choice([rng.randrange(len(data)), rng.choice(headers)])
      damaged[min(at + rng.randrange(46), len(data) - 1)] = rng.randrange(256)
      pathlib.Path("a.npz").write_bytes(damaged)
      with contextlib.suppress(errors.UserError):
        self.assertEqual(_load("a.npz")[0].info, whole.info)

  def test_headers(self):
    rng = random.Random(0)
    header = dataclasses.asdict(snapshots.load(_SNAPSHOT).header)
    for _ in range(120):
      name, junk = rng.choice([*header, "network", "heads"]), rng.choice(_JUNK)
      if isinstance(header[name], dict) and rng.random() < 0.8:
        junk = header[name] | {rng.choice([*header[name], "x"]): junk}
      self.rewrite(**{name: junk})
      try:
        self.assertLen(_play("bad.npz").returns, 2)
      except errors.UserError as error:
        self.assertIn("bad.npz", str(error))


if __name__ == "__main__":
  absltest.main()
