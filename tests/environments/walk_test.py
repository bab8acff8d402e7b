"""Each of OpenSpiel's games and PettingZoo's classics plays, or says why."""

import importlib
import importlib.util
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import pytest

from opre import environments
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.environments import openspiel
from opre.play import episodes

pyspiel = pytest.importorskip("pyspiel")

_EPISODES = 3
_NO_TENSOR, _MEAN_FIELD = "nothing to read", "mean-field"
_IN_PYTHON = ("python_", "chat_game")  # Registered only once they are imported.
_OWN = [
  kind
  for kind in pyspiel.registered_games()
  if kind.default_loadable and not kind.short_name.startswith(_IN_PYTHON)
]
_CLASSICS = (
  "chess_v6",
  "connect_four_v3",
  "go_v6",
  "hanabi_v5",
  "leduc_holdem_v4",
  "rps_v2",
  "texas_holdem_no_limit_v6",
  "texas_holdem_v4",
  "tictactoe_v3",
)


def _play(game, watch=None):
  player = policy.Player("random", policy.RandomPolicy(game.spec))
  lineups = np.zeros((_EPISODES, game.spec.num_players), int)
  return episodes.play(game, [player], lineups, seed=0, watch=watch)


class OpenSpielTest(parameterized.TestCase):
  def _walk(self, game, kind):
    tensor, ends, steps = "observation", [], iter(range(8))
    if kind.provides_information_state_tensor:
      tensor = "information_state"

    def watch(loop, step):
      frame, walker = step.frame, loop.games.walker
      if step.finished:  # There is a game for each episode, in order.
        ends.extend((g, walker.state(g)) for g in step.finished.episode_id)
      if next(steps, None) is not None:
        for g, p in np.argwhere(frame.step_type <= game_lib.MID).tolist():
          state, seen = walker.state(g), frame.observation
          own = getattr(state, f"{tensor}_tensor")(p)
          np.testing.assert_array_equal(seen[tensor][g, p], own)
          legal = seen[game_lib.ACTION_MASK][g, p].nonzero()[0]
          self.assertCountEqual(legal, state.legal_actions(p))

    played = _play(game, watch)
    self.assertLen(ends, _EPISODES)
    for g, state in ends:
      self.assertTrue(state.is_terminal())
      np.testing.assert_allclose(played.returns[g], state.returns(), 1e-5, 1e-5)

  def test_each_plays_with_its_own_returns_or_is_refused_with_its_cause(self):
    refused = {}
    for kind in _OWN:
      name = kind.short_name
      with self.subTest(name):
        try:
          game = environments.make(f"openspiel:{name}")
        except errors.UserError as error:
          refused[name] = str(error)
          self.assertRegex(
            str(error),
            f"^Game openspiel:{name}: .*({_NO_TENSOR}|{_MEAN_FIELD}|Shape)",
          )
        else:
          self._walk(game, kind)
    self.assertGreaterEqual(len(_OWN) - len(refused), 50, refused)

  def test_a_game_that_is_written_in_python(self):
    game = environments.make("openspiel:python_kuhn_poker")
    self._walk(game, openspiel.load(game.spec).get_type())


@absltest.skipUnless(importlib.util.find_spec("rlcard"), "needs the classics")
class ClassicsTest(parameterized.TestCase):
  @parameterized.parameters(*_CLASSICS)
  def test_returns_are_the_sums_of_the_games_own_rewards(self, name):
    arguments = {"board_size": 7} if name == "go_v6" else {}
    module = importlib.import_module(f"pettingzoo.classic.{name}")
    game = environments.make(f"{module.__name__}:env", **arguments)
    make, totals = module.env, []

    def counting(**arguments):
      env = make(**arguments)
      step, total = env.step, dict.fromkeys(env.possible_agents, 0.0)

      def counted(action):
        step(action)
        for agent, reward in env.rewards.items():
          total[agent] += reward

      env.step = counted
      totals.append(total)
      return env

    with mock.patch.object(module, "env", counting):
      played = _play(game)
    expected = [list(total.values()) for total in totals]
    np.testing.assert_allclose(played.returns, expected, 1e-6)
    self.assertTrue(played.lengths.all())


if __name__ == "__main__":
  absltest.main()
