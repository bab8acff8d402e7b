"""Evaluation plays exactly the episodes that it was asked for."""

import collections
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.play import episodes
from opre.play import loop
from tests.agents import tracing

_SIGNED = [policy.Player(str(n), tracing.Constant(action=n)) for n in range(5)]


def _lineup(episode):
  return tuple(actions[0] for actions in episode.actions)


class _Counter:
  """Takes action t on step t, which it counts in its state."""

  def __init__(self, advances):
    self.advances = advances
    self.sizes = set()

  def initial_state(self, num_seats):
    return (np.zeros(num_seats, int),)

  def step(self, observation, first, state, rng):
    self.sizes.add(len(first))
    t = np.where(first, 0, state[0] + 1)
    return t % tracing.NUM_ACTIONS, (t,)

  def advance(self, observation, first, rows, state, rng):
    actions, (state[0][rows],) = self.step({}, first, (state[0][rows],), rng)
    return actions


class EpisodesTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    # Fewer games than episodes, so that games and seats are used again.
    self.enter_context(mock.patch.object(episodes, "_MAX_GAMES", 12))

  @parameterized.product(num_players=[1, 2, 5], is_sorted=[False, True])
  def test_each_lineup_is_played_once_to_its_end(self, num_players, is_sorted):
    game = tracing.Game(num_players)
    lineups = np.random.default_rng(0).choice([0, 1, 4], (60, num_players))
    lineups = np.sort(lineups, axis=0) if is_sorted else lineups
    found = episodes.play(game, _SIGNED, lineups, seed=0)
    self.assertTrue(all(e.is_over for e in game.ledger.values()))
    self.assertCountEqual(
      zip(
        map(tuple, lineups.tolist()),
        found.returns.tolist(),
        found.lengths.tolist(),
        found.statistics.tolist(),
        strict=True,
      ),
      [
        (_lineup(e), e.rewards.sum(0).tolist(), e.t, e.statistics(e.t).tolist())
        for e in game.ledger.values()
      ],
    )

  @parameterized.parameters(2, 5)
  def test_seats_and_opponents_are_balanced(self, num_players):
    game = tracing.Game(num_players)
    found = episodes.against(game, _SIGNED[0], _SIGNED[1:], 39, seed=0)
    counts, returns = collections.Counter(), []
    for episode in game.ledger.values():
      lineup = _lineup(episode)
      self.assertEqual(sorted(lineup), [0] + [max(lineup)] * (num_players - 1))
      counts[max(lineup), lineup.index(0)] += 1
      returns.append(
        (max(lineup) - 1, episode.rewards[:, lineup.index(0)].sum())
      )
    self.assertEqual(
      list(counts.values()), [10 // num_players] * 4 * num_players
    )
    self.assertCountEqual(zip(*found[:2], strict=True), returns)

  @parameterized.parameters(False, True)
  def test_state_stays_with_its_seat(self, advances):
    game, counter = tracing.Game(3), _Counter(advances)
    episodes.play(game, [policy.Player("", counter)], np.zeros((50, 3), int), 0)
    for episode in game.ledger.values():
      self.assertEqual(
        episode.actions, [list(range(n)) for n in episode.lengths]
      )
    self.assertEqual(len(counter.sizes) > 1, advances)

  def test_a_seed_fixes_the_games_and_the_players(self):
    def played(seed):
      game = tracing.Game()
      player = policy.Player("", policy.RandomPolicy(game.spec))
      found = episodes.against(game, player, [player], 20, seed)
      return found.returns.tolist(), [e.actions for e in game.ledger.values()]

    self.assertEqual(played(1), played(1))
    self.assertNotEqual(played(1)[0], played(2)[0])

  @parameterized.parameters(([[0]],), ([[0, 5]],), ([[-1, 0]],), ([0, 1],))
  def test_bad_lineups(self, lineups):
    with self.assertRaisesRegex(ValueError, "lineups"):
      episodes.play(tracing.Game(), _SIGNED, lineups, 0)

  def test_a_masked_action_is_refused_only_from_a_seat_that_acts(self):
    spec = game_lib.GameSpec("masked", 2, 3, {})
    mask = np.tile([[True, False, True], [False, True, False]], (50, 1))
    acting = np.full(100, game_lib.MID)

    def act(player, step_type):
      observation, rng = {game_lib.ACTION_MASK: mask}, np.random.default_rng(0)
      return loop.PolicySeats(player, 100).act(observation, step_type, 3, rng)

    actions = act(policy.Player("", policy.RandomPolicy(spec)), acting)
    self.assertEqual((set(actions[::2]), set(actions[1::2])), ({0, 2}, {1}))
    act(_SIGNED[1], np.tile([game_lib.LAST, game_lib.MID], 50))
    with self.assertRaisesRegex(errors.UserError, "Player '1'.*forbids"):
      act(_SIGNED[1], acting)


if __name__ == "__main__":
  absltest.main()
