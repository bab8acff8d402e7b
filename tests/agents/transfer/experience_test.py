"""What the loop hands to an agent, and what Rainbow keeps of it."""

from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents.transfer import loop as loop_lib
from opre.agents.transfer import replay
from opre.agents.transfer import transitions
from opre.core import game
from opre.core import transfer_config


class _Scripted:
  """Goes right, then further left, then right again."""

  def __init__(self):
    self.rewards = []

  def step(self, row, learn):
    self.rewards.append(row.reward[0])
    turn = len(self.rewards) % 13
    return np.full(len(row.reward), 1 if 2 < turn < 10 else 2, np.int32)


class LoopTest(parameterized.TestCase):
  def test_shaping_is_learned_from_and_never_scored(self):
    played = {}
    for shaped in (False, True):
      games = environments.make("platformer", max_steps=12).batch(1, seed=0)
      agent = _Scripted()
      loop = loop_lib.Loop(games, agent, reward_scale=0.5, shaped=shaped)
      for _ in range(26):
        loop.step()
      played[shaped] = loop.episodes, np.reshape(agent.rewards, (2, 13))
    (episodes, plain), (scored, shaped) = played.values()
    self.assertEqual(episodes, scored)
    self.assertEqual([(e.began, e.length) for e in scored], [(0, 12), (12, 12)])
    returns = [episode.total_return for episode in scored]
    self.assertLess(max(returns), 0)
    np.testing.assert_allclose(2 * plain.sum(axis=1), returns, rtol=1e-5)
    best = np.maximum.accumulate(plain.cumsum(axis=1), axis=1)
    self.assertGreater(best[:, -1].min(), 0)
    np.testing.assert_allclose(shaped.cumsum(axis=1), best, rtol=1e-5)

  def test_episodes_under_way_are_played_out_and_no_more_begin(self):
    games = environments.make("platformer", max_steps=12).batch(3, seed=0)
    loop = loop_lib.Loop(games, _Scripted(), reward_scale=1, shaped=False)
    for _ in range(4):
      loop.step()
    loop.play_out()
    self.assertEqual([episode.length for episode in loop.episodes], [12] * 3)
    self.assertEqual(loop.steps, 12)

  def test_a_stuck_episode_is_given_up_and_scored_as_it_stands(self):
    def step(row, learn):
      rows.append(row)
      return np.array([2 if len(rows) < 4 else 1, 2], np.int32)

    games, rows = environments.make("platformer").batch(2, seed=0), []
    loop = loop_lib.Loop(games, mock.Mock(step=step), 1, False, patience=5)
    while not loop.episodes:
      loop.step()
    returns = np.cumsum([row.reward[0] for row in rows])
    (episode,) = loop.episodes  # The other game is still gaining.
    self.assertEqual(episode.length, returns.argmax() + 5)
    self.assertAlmostEqual(episode.total_return, returns[-1], places=2)
    self.assertLess(episode.total_return, returns.max())
    last = rows[-1]
    self.assertEqual((last.step_type[0], last.discount[0]), (game.LAST, 1))
    loop.play_out()
    self.assertLen(loop.episodes, 2)


class ReplayTest(parameterized.TestCase):
  @parameterized.parameters(0, 1)
  def test_transitions_stop_at_the_end_of_an_episode(self, last):
    kinds = [game.FIRST, game.MID, game.MID, game.LAST, game.FIRST, game.MID]
    window, found = transitions.Window(n_step=2, discount=0.5), []
    for t, kind in enumerate(kinds):
      values = (kind, 10.0**t, last if kind == game.LAST else 1, t, 0)
      row = loop_lib.TimeStep(*(np.array([value]) for value in values))
      if made := window.add(row, np.array([t])):
        found.append(np.ravel(made).tolist())
    self.assertEqual(
      found,
      [
        [0, 0, 10 + 100 / 2, 1 / 4, 2],
        [1, 1, 100 + 1000 / 2, last / 4, 3],
        [2, 2, 1000, last / 2, 3],
      ],
    )

  def test_samples_follow_priorities_and_come_back_whole(self):
    rng = np.random.default_rng(0)
    buffer = replay.Replay(transfer_config.Rainbow(buffer=2), (3,))
    index = np.arange(3)
    pixels = np.arange(9, dtype=np.uint8).reshape(3, 3)
    buffer.add(
      transitions.Transitions(pixels, index, -index, index / 4, pixels + 9)
    )
    batch, keys, weights = buffer.sample(50, rng)
    self.assertEqual(set(batch.action), {1, 2})  # The oldest has gone.
    np.testing.assert_array_equal(batch.next_pixels, pixels[batch.action] + 9)
    np.testing.assert_array_equal(batch.reward, -4 * batch.discount)
    np.testing.assert_array_equal(weights, 1)

    buffer.prioritise(keys, np.where(batch.action == 1, 1.0, 16.0))
    batch, _, weights = buffer.sample(1500, rng)  # 4 to 1, since alpha is 0.5.
    self.assertAlmostEqual((batch.action == 2).mean(), 0.8, delta=0.06)
    expected = np.where(batch.action == 2, 4**-0.4, 1)
    np.testing.assert_allclose(weights, expected, rtol=1e-5)


if __name__ == "__main__":
  absltest.main()
