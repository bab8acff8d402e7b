"""`opre.evaluate` and its fellows, given objects as a script would."""

import contextlib
import functools
import io
import os
import pathlib
import subprocess
import sys
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
from PIL import Image

import opre
from opre import environments
from opre.agents import players
from opre.core import errors
from tests.launchers import hands
from tests.launchers import known_options

_GAME = hands.Game()
_HAND = "tests.launchers.hands:Hand"

# It has no `__main__` guard, and the second tournament starts workers.
_SCRIPT = """
import sys
import opre
assert "numpy" not in sys.modules
from opre import environments

class Still:
  def initial_state(self, num_seats): return ()
  def step(self, observation, first, state, rng): return 0 * first, state

game = environments.make("rws", max_steps=2)
for first in (Still(), "holdout/rock_0"):
  names = [first, "random", "holdout/paper_0"]
  print(opre.tournament(names, game=game, episodes=300, workers=2).names[0])
assert not {"tensorflow", "pandas", "matplotlib", "absl"} & set(sys.modules)
"""


def _hand(action):
  return hands.Hand(_GAME.spec, action)


class CallsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.path = os.pathsep.join(map(os.path.abspath, sys.path))
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(folder))
    printed = io.StringIO()
    self.enter_context(contextlib.redirect_stdout(printed))
    self.addCleanup(lambda: self.assertEmpty(printed.getvalue()))

  def test_every_exported_call_loads(self):
    for name in opre.__all__:
      self.assertEqual(getattr(opre, name).__name__, name)
    self.assertFalse(hasattr(opre, "trian"))

  def test_a_script_needs_no_guard_and_leaves_no_file(self):
    pathlib.Path("script.py").write_text(_SCRIPT)
    result = subprocess.run(
      [sys.executable, "script.py"],
      env=os.environ | {"PYTHONPATH": self.path},
      capture_output=True,
      text=True,
      timeout=300,
    )
    self.assertEqual(result.stderr, "")
    self.assertEqual(result.stdout, "Still\nholdout/rock_0\n")
    self.assertEqual(os.listdir(), ["script.py"])

  def test_evaluate_takes_objects_classes_and_names(self):
    opponents = [hands.Hand, _hand(2), f"{_HAND},low=1"]
    score = opre.evaluate(_hand(1), opponents, game=_GAME, episodes=12)
    self.assertEqual(
      {name: each.mean_return for name, each in score.by_opponent.items()},
      {"Hand": 1, "Hand_2": -1, f"{_HAND},low=1": 0},
    )
    frame = score.to_pandas().set_index("opponent")
    self.assertEqual(frame.mean_return.tolist(), [1, -1, 0, 0])
    self.assertEqual(frame.episodes["overall"], 12)

  def test_tournament_of_objects(self):
    table = opre.tournament([_hand(k) for k in range(3)], game=_GAME)
    self.assertEqual(table.names, ("Hand", "Hand_2", "Hand_3"))
    np.testing.assert_equal(table.payoffs, [[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    np.testing.assert_allclose(table.nash, 1 / 3, atol=1e-6)
    self.assertEqual(table.to_pandas().loc["Hand_2", "Hand"], 1)
    self.assertCountEqual(table.ranking.to_pandas().name, table.names)
    self.assertIn("data:image/svg+xml", table.figures[0]._repr_html_())

  def test_an_objects_results_are_never_reused(self):
    game = environments.make("rws", max_steps=2)
    (loaded,) = players.load(_HAND, game.spec)
    play = functools.partial(
      opre.tournament, game=game, episodes=4, bootstrap=0, output="out"
    )
    for given in (loaded.policy, loaded):
      loaded.policy._range = (0, 1)
      play([given, "random"])
      loaded.policy._range = (99, 100)
      with self.assertRaisesRegex(errors.UserError, "action 99"):
        play([given, "random"])

  def test_results_in_a_game_object_are_never_reused(self):
    names = f"{_HAND},{_HAND},low=1"
    payoffs = [
      opre.tournament(names, game=hands.Game(n), output="out").payoffs[1, 0]
      for n in (2, 5)
    ]
    np.testing.assert_allclose(payoffs, [1, 2.5])

  def test_a_path_is_never_read_as_a_list_or_a_shipped_name(self):
    known_options.save(pathlib.Path("pure/a,b.npz"))
    (player,) = players.load(pathlib.Path("pure"), known_options.game().spec)
    self.assertEqual(player.name, "pure/a,b.npz")

  def test_analyse_a_class_and_report_it(self):
    (study,) = opre.analyse(
      known_options.Hands, _hand(1), game=_GAME, episodes=4, output="out"
    )
    frame = study.to_pandas().query("measure == 'return'")
    self.assertEqual(frame["mean"].tolist()[:3], [-1, 0, 1])
    report = opre.report([pathlib.Path("out")])
    self.assertEqual(report.figures, study.figures)
    self.assertIn(study.figures[0].data_url("svg"), report.path.read_text())

  def test_record_gives_the_file_that_it_writes(self):
    game = environments.make("rws", max_steps=3)
    made = opre.record(_hand(0), game=game, output=pathlib.Path("a.gif"))
    self.assertEqual(made.names, ["Hand", "random"])
    self.assertEqual(made.gif, pathlib.Path("a.gif").read_bytes())
    whole = opre.record(_hand(0), game=game, seed=0)  # No tag ends it early.
    self.assertEqual(Image.open(io.BytesIO(whole.gif)).n_frames, 4)
    self.assertEqual(
      opre.record(_hand(0), game=game, seed=made.seed).gif, made.gif
    )

  @parameterized.parameters(
    ("evaluate", {"player": 3}, "no initial_state method"),
    ("evaluate", {"player": []}, "Name a player"),
    ("evaluate", {"player": "random", "episodes": 0}, "whole number from 1"),
    ("evaluate", {"player": "random", "game": 3}, "A game is a name"),
    ("tournament", {"payoffs": "a.csv", "kind": "wins"}, "Unknown kind"),
    ("analyse", {"player": known_options.Hands(_GAME.spec)}, "Give its class"),
  )
  def test_refuses(self, call, arguments, message):
    with self.assertRaisesRegex(errors.UserError, message):
      getattr(opre, call)(**{"game": _GAME, **arguments})


if __name__ == "__main__":
  absltest.main()
