"""Exact scores, and our players as OpenSpiel's policies."""

import collections
import functools
import json

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import pytest

import opre
from opre import environments
from opre.agents import behaviour
from opre.agents import players
from opre.agents import table
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.experiments.evaluation import exact
from opre.launchers import evaluate
from opre.play import episodes
from tests import manual
from tests.agents import rigs
from tests.agents import tiny
from tests.launchers import in_process
from tests.launchers import launches

exploitability = pytest.importorskip(
  "open_spiel.python.algorithms.exploitability"
)

_KUHN = "openspiel:kuhn_poker"


def _player(game, codes=0, **acting):
  """Returns a network of random weights, whose memory and options matter."""
  run = tiny.run(population_size=1, network={"episode_codes": codes})
  rig = rigs.Rig(run, game)
  weights = rig.weights[0] | {"eta/w": 4 * rig.weights[0]["eta/w"]}
  forward = players.make_forward(table.get("opre"), rig.architecture, weights)
  return policy.Player("network", behaviour.Behaviour(forward, **acting))


@functools.cache
def _kuhn():
  return environments.make(_KUHN)


class Mute:
  def initial_state(self, num_seats):
    return ()

  def step(self, observation, first, state, rng):
    return np.zeros(len(first), int), state


class Changed(policy.RandomPolicy):
  step = Mute.step


class Stating(Mute):
  def __init__(self, row):
    self._row = row

  def action_probabilities(self, observations, actions):
    return np.tile(self._row, (actions.shape[1], 1))


class NashConvTest(parameterized.TestCase):
  @parameterized.parameters(("kuhn", "0.9167"), ("leduc", "4.7472"))
  def test_uniform_play_has_the_known_figure(self, name, figure):
    path = launches.temporary_folder(self) / "score.json"
    status, printed = in_process.run(
      evaluate,
      *(f"--game=openspiel:{name}_poker", "--player=random", "--exact"),
      *("--episodes=2", f"--output={path}"),
    )
    self.assertEqual(status, 0, printed)
    self.assertRegex(printed, rf"\nrandom +{figure}\n")
    self.assertEqual(f"{json.loads(path.read_text())['nash_conv']:.4f}", figure)

  def test_the_manuals_examples(self):
    names = {}
    for block in manual.blocks("docs/equilibrium.md"):
      run = str(manual.ROOT / "tests/fixtures/kuhn_v2")
      exec(block.replace("runs/kuhn", run), names)
    # Against a player who always bets, the best reply calls with a king (+2),
    # calls with a queen (0) and folds a jack (-1): a third from each seat.
    self.assertAlmostEqual(names["score"].nash_conv, 2 / 3)
    self.assertAlmostEqual(
      names["gap"],
      opre.evaluate(run, game=_KUHN, episodes=2, exact=True).nash_conv,
    )

  @parameterized.parameters(
    ("kuhn_poker", {"players": 3}),
    ("goofspiel", {"num_cards": 3, "imp_info": True}),
  )
  def test_it_is_what_openspiel_finds_for_the_exported_policy(
    self, name, rules
  ):
    game = environments.make(f"openspiel:{name}", **rules)
    player = _player(game)
    theirs = opre.openspiel_policy(player, game=game)
    self.assertAlmostEqual(
      exact.Judge(game.spec).nash_conv(player),
      exploitability.nash_conv(theirs.game, theirs),
      places=5,
    )

  @parameterized.parameters(
    ({},), ({"option": 1},), ({"random_option": True, "codes": 2},)
  )
  def test_the_exported_policy_is_how_it_plays(self, acting):
    player, count = _player(_kuhn(), **acting), 10_000
    theirs = opre.openspiel_policy(player, game=_kuhn())
    seen = collections.Counter()

    def watch(loop, step):
      for g in step.finished.episode_id if step.finished else ():
        seen[tuple(loop.games.walker.state(g).history())] += 1

    for seed in range(count // 250):  # So that each episode has its own game.
      episodes.play(_kuhn(), [player], np.zeros((250, 2), int), seed, watch)
    self.assertEqual(seen.total(), count)
    for history, times in seen.items():
      state, chance = theirs.game.new_initial_state(), 1 / 6
      for action in history:
        if state.is_player_node():
          chance *= theirs.action_probabilities(state)[action]
        state.apply_action(action)
      self.assertAlmostEqual(
        times, count * chance, delta=1 + 4 * np.sqrt(count * chance)
      )

  @parameterized.parameters(
    ("rws", "random", "only OpenSpiel's games"),
    ("openspiel:connect_four", "random", "more than .* histories"),
    (_KUHN, Mute(), "only gives actions"),
    (_KUHN, Changed, "a `step` of its own"),
    (_KUHN, Stating([0.5, 0.6]), "must sum to 1"),
    (_KUHN, Stating([1.0]), "numbers of shape"),
    ("openspiel:leduc_poker", Stating([1.0, 0, 0]), game_lib.ACTION_MASK),
  )
  def test_what_has_no_exact_score_is_refused(self, game, player, message):
    with self.assertRaisesRegex(errors.UserError, message):
      opre.evaluate(player, "random", game=game, episodes=2, exact=True)

  def test_a_held_option_is_refused(self):
    held = _player(_kuhn(), hold_option=True)
    with self.assertRaisesRegex(errors.UserError, "hold_option=false"):
      exact.Judge(_kuhn().spec).nash_conv(held)

  def test_several_players_are_not_one_policy(self):
    both = ["random", _player(_kuhn())]
    with self.assertRaisesRegex(errors.UserError, "2 players. Name one"):
      opre.openspiel_policy(both, game=_KUHN)


if __name__ == "__main__":
  absltest.main()
