"""No size of population leaves games unfilled or a seat in two places."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.play import matchmaking
from tests.agents import tracing


class MatchmakingTest(parameterized.TestCase):
  @parameterized.product(
    [
      {"weights": [], "share": 0},
      {"weights": [1], "share": 1},
      {"weights": [1, 0, 1000], "share": 0.5},
    ],
    num_players=[1, 2, 5],
    seats=[5, 11, 200],
  )
  def test_games_keep_starting(self, weights, share, num_players, seats):
    rng, spec = np.random.default_rng(0), tracing.Game(num_players).spec
    matchmaker = matchmaking.Matchmaker(spec, seats, weights, share, rng)
    seating = matchmaker.seating
    pool = np.repeat(range(1 + len(weights)), [seats, *matchmaker.frozen_seats])
    busy, oldest = [], []
    for _ in range(100):
      seating.fill()
      (playing,) = np.nonzero(seating.seats[:, 0] >= 0)
      taken = seating.seats[playing]
      np.testing.assert_array_equal(pool[taken], seating.lineup[playing])
      places = playing[:, None] * num_players + np.arange(num_players)
      np.testing.assert_array_equal(seating.slot[taken], places)
      self.assertEqual(np.count_nonzero(seating.slot >= 0), taken.size)
      self.assertTrue((pool[taken] == 0).any(axis=1).all())
      busy.append(np.mean(seating.slot[:seats] >= 0))
      oldest.append(seating.episode_id.min())
      seating.release(playing[rng.random(len(playing)) < 0.3])
    self.assertGreater(oldest[-1], oldest[50])
    self.assertGreater(np.mean(busy[20:]), 0.9 if seats > 100 else 0.4)


if __name__ == "__main__":
  absltest.main()
