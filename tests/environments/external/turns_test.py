"""Turn-based games, through the play loop and from a single seat."""

import collections
import re
import sys
import types
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.core import config
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.experiments.evaluation import evaluate_player
from opre.experiments.training import listing
from opre.play import episodes
from tests import manual
from tests.environments.external import relay


class Unbatched(relay.Alternating):
  def initial_state(self, num_seats):
    return 0

  def step(self, observation, first, state, rng):
    return observation["action_mask"].argmax(axis=1), state + 1


class Joining(relay.Relay):
  """Each runner is among the `agents` only once it is to move."""

  def reset(self, seed=None, options=None):
    super().reset(seed)
    self.agents = [self.agent_selection]

  def step(self, action):
    present, self.agents = self.agents, list(self.possible_agents)
    if action is None:
      self.agents = [each for each in present if each != self.agent_selection]
      self.agent_selection = next(iter(self.agents), None)
    else:
      super().step(action)
      self.agents = sorted({*present, self.agent_selection})


class Lingering(relay.Relay):
  def _was_dead_step(self, action):
    pass


class _Case(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.game = environments.make(relay.NAME)
    relay.LEDGER.clear()

  def assert_alternates(self, episode, seat):
    taken = [episode.actions[move] for move in episode.turns(seat)]
    self.assertEqual(taken, relay.Alternating.actions(episode, seat))


class LoopTest(_Case):
  def _play(self, acts, watch=None, game=None):
    players, lineups = [policy.Player("mine", acts)], np.zeros((60, 3), int)
    return episodes.play(game or self.game, players, lineups, 0, watch)

  def test_returns_and_lengths_are_the_games_own(self):
    played, kept = self._play(relay.Alternating()), relay.LEDGER.values()
    self.assertCountEqual(
      zip(played.returns.tolist(), played.lengths, strict=True),
      [(each.pay.sum(axis=0).tolist(), len(each.movers)) for each in kept],
    )

  def test_a_users_state_moves_on_only_on_its_own_turns(self):
    self._play(relay.Alternating())
    for episode in relay.LEDGER.values():
      for seat in range(3):
        self.assert_alternates(episode, seat)

  def test_a_state_with_no_seat_axis_is_refused(self):
    with self.assertRaisesRegex(errors.UserError, "'mine'.* row for each seat"):
      self._play(Unbatched())

  def test_a_player_that_joins_late_or_never_has_one_last_step(self):
    kinds = collections.defaultdict(list)

    def watch(_, step):
      for (g, p), kind in np.ndenumerate(step.frame.step_type):
        if kind != game_lib.IDLE:
          kinds[g, p].append(kind)

    game = environments.make(f"{__name__}:Joining")
    relay.LEDGER.clear()
    self._play(relay.Alternating(), watch, game)
    expected = [
      [game_lib.MID if turn else game_lib.FIRST for turn in range(len(turns))]
      + [game_lib.LAST]
      for episode in relay.LEDGER.values()
      for turns in map(episode.turns, range(3))
    ]
    self.assertCountEqual(kinds.values(), expected)
    self.assertIn([game_lib.LAST], expected)

  def test_a_player_that_does_not_leave_is_refused(self):
    with self.assertRaisesRegex(errors.UserError, "has a turn again"):
      environments.make(f"{__name__}:Lingering")

  @parameterized.parameters(environments.load, environments.pettingzoo_env)
  def test_forms_in_which_all_act_at_once_are_refused(self, form):
    with self.assertRaisesRegex(errors.UserError, "in turns.*single_seat_env"):
      form(relay.NAME)


class SingleSeatTest(_Case):
  @parameterized.parameters(1, 2)
  def test_a_step_runs_from_one_own_turn_to_the_next(self, num_opponents):
    opponents = [relay.Alternating() for _ in range(num_opponents)]
    envs = environments.gymnasium_vector_env(relay.NAME, opponents, num_envs=5)
    seen, _ = envs.reset(seed=0)
    shown, paid = collections.defaultdict(list), collections.Counter()
    over, finished = np.zeros(5, bool), {}
    for _ in range(60):
      traces = seen["trace"].tolist()
      seen, rewards, ended, cut, _ = envs.step(seen["action_mask"].argmax(1))
      for g, (seed, seat, move) in enumerate(traces):
        if not over[g]:
          shown[seed, seat].append(move)
          paid[seed, seat] += rewards[g]
          if ended[g] or cut[g]:
            finished[seed, seat] = cut[g]
      over = ended | cut
    self.assertGreater(len(finished), 50)
    self.assertEqual({seat for _, seat in finished}, {0, 1, 2})
    for (seed, seat), is_cut in finished.items():
      episode = relay.LEDGER[seed]
      self.assertEqual(shown[seed, seat], episode.turns(seat))
      self.assertEqual(paid[seed, seat], episode.pay[:, seat].sum())
      self.assertEqual(is_cut, episode.is_cut)
      for other in {0, 1, 2} - {seat}:
        self.assert_alternates(episode, other)

  def test_a_seat_that_never_moves_is_passed_over(self):
    reset = relay.Relay.reset

    def only_the_first(env, seed):
      reset(env, seed)
      env._episode.movers[:] = [0] * len(env._episode.movers)
      env.agent_selection = "runner_0"

    with mock.patch.object(relay.Relay, "reset", only_the_first):
      env = environments.single_seat_env(relay.NAME, seed=0)
      for _ in range(3):
        self.assertEqual(env.reset().observation["trace"][1], 0)
        env.step(1)


class ManualTest(absltest.TestCase):
  def test_the_game_is_listed_and_scored_as_the_page_says(self):
    page = (manual.ROOT / "docs/own_games.md").read_text()
    sys.modules["bluff"] = module = types.ModuleType("bluff")
    self.addCleanup(sys.modules.pop, "bluff")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], vars(module))
    game = environments.make("bluff:Bluff", stake=2)
    lines = listing.lines(config.Run(game=game.spec.name), game.spec)
    self.assertIn("\n".join(lines), page)
    # A fold loses 1, and a bet wins 1 if it is not called, and otherwise 0.
    roles = evaluate_player.evaluate("random", game=game, episodes=2000).by_role
    self.assertAlmostEqual(roles["bettor"].mean_return, -0.25, delta=0.15)
    self.assertAlmostEqual(roles["caller"].mean_return, 0.25, delta=0.15)


if __name__ == "__main__":
  absltest.main()
