"""The rules by example, and their fairness."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.core import game as game_lib
from opre.environments.grid import rules
from tests.oracles import grid_states

_NORTH, _EAST, _SOUTH, _WEST = range(4)
_WAIT, _FORWARD, _TAG = 0, 1, 7
_ROCKY, _PAPERY, _SHARP = (7, 1, 1), (1, 7, 1), (1, 1, 7)
_EMPTY = ["." * 9] * 9
_TRIALS = 6000


def _open_floor(name, position, facing, inventory=None, **settings):
  settings = {"map": _EMPTY, "scattered_sites": 0} | settings
  return grid_states.staged(name, position, facing, inventory, **settings)


def _duel(name, inventory, **settings):
  """Two players, face to face."""
  position, facing = [(4, 3), (4, 5)], [_EAST, _WEST]
  return _open_floor(name, position, facing, inventory, **settings)


def _statistic(frame, name):
  return frame.statistics[..., rules.STATISTICS.index(name)]


class RulesTest(parameterized.TestCase):
  @parameterized.product(
    [
      # (1, 7, 1) M (7, 1, 1) = 100 (48 - 6 - 6), over 9 * 9 or over 51.
      dict(name="rws", norm="l1", payoff=3600 / 81),
      dict(name="rws", norm="l2", payoff=3600 / 51),
      dict(name="rws_lab2d", norm="l1", payoff=36 / 81),
    ],
    actions=[(_TAG, _WAIT), (_WAIT, _TAG), (_TAG, _TAG)],
  )
  def test_a_hit_pays_once_whoever_tags(self, name, norm, payoff, actions):
    frame = grid_states.step(_duel(name, [_PAPERY, _ROCKY], norm=norm), actions)
    np.testing.assert_allclose(frame.reward, [[payoff, -payoff]], rtol=1e-6)
    np.testing.assert_array_equal(frame.step_type, game_lib.LAST)
    np.testing.assert_array_equal(frame.discount, 0)
    np.testing.assert_array_equal(_statistic(frame, "victories"), [[1, 0]])

  def test_each_side_is_the_row_player_of_any_matrix(self):
    dilemma = [[3, 0, 0], [5, 1, 0], [0, 0, 0]]
    games = _duel("rws", [(2, 0, 0), (1, 1, 0)], payoff=dilemma)
    frame = grid_states.step(games, [_TAG, _WAIT])
    np.testing.assert_array_equal(frame.reward, [[1.5, 4]])

  def test_an_antisymmetric_matrix_pays_exact_opposites(self):
    payoff = [[0, -0.1, 0.7], [0.1, 0, -1 / 3], [-0.7, 1 / 3, 0]]
    games = _duel("arena", None, payoff=payoff, norm="l2", num_games=500)
    inventory = np.random.default_rng(0).integers(1, 30, (500, 2, 3))
    inventory[:100, 0] = inventory[:100, 1]
    grid_states.arrange(games, [(4, 3), (4, 5)], [_EAST, _WEST], inventory)
    reward = grid_states.step(games, [_TAG, _WAIT]).reward
    np.testing.assert_array_equal(reward[:, 0], -reward[:, 1])
    self.assertFalse(reward[:100].any())
    self.assertGreater(np.count_nonzero(reward[100:, 0]), 390)

  @parameterized.parameters(
    ("rws", 500, 0), ("rws_lab2d", 1000, 0), ("arena", 1000, 1)
  )
  def test_time_limit(self, name, limit, discount):
    env = environments.load(name, seed=0)
    steps = [env.reset()]
    while not steps[-1].last():
      steps.append(env.step(np.zeros(env.action_spec().shape, int)))
    self.assertLen(steps, limit + 1)
    self.assertEqual(steps[-1].discount, discount)
    self.assertFalse(steps[-1].reward.any())

  def test_the_view_is_one_left_two_right_and_three_ahead(self):
    floor = ["r...p", ".....", ".....", "..s..", "....."]
    games = grid_states.staged("rws", [(3, 1), (1, 2)], [0, _WEST], map=floor)
    frame = grid_states.step(games, [_WAIT, _WAIT])
    self.assertEqual(
      frame.observation["view"][0].tolist(),
      [
        [[2, 0, 0, 0], [0, 0, 8, 0], [0, 0, 0, 0], [0, 0, 4, 0]],
        [[1, 1, 1, 1], [0, 0, 2, 1], [0, 0, 0, 1], [0, 0, 0, 1]],
      ],
    )
    np.testing.assert_array_equal(_statistic(frame, "scouted"), [[1, 0]])

  def test_an_arena_loser_is_out_for_50_steps(self):
    games = _duel("arena", [_PAPERY, _ROCKY])
    frame = grid_states.step(games, [_WAIT, _TAG])
    np.testing.assert_array_equal(frame.step_type, game_lib.MID)
    np.testing.assert_array_equal(frame.observation["inventory"], 1)
    grid_states.arrange(games, [(4, 3), (4, 5)], [_EAST, _WEST])
    self.assertIn(rules.Cell.FROZEN, games.scene().view[0])
    for _ in range(50):
      frame = grid_states.step(games, [_TAG, _FORWARD])
    self.assertEqual(games.scene().position.tolist(), [[4, 3], [4, 5]])
    np.testing.assert_array_equal(_statistic(frame, "confrontations"), 1)
    frame = grid_states.step(games, [_TAG, _FORWARD])
    np.testing.assert_array_equal(_statistic(frame, "confrontations"), 2)
    scene = games.scene()  # That hit was a tie, which has no loser.
    self.assertEqual(scene.position.tolist(), [[4, 3], [4, 4]])
    self.assertFalse(scene.frozen.any())

  @parameterized.product(name=["rws", "rws_lab2d"], turns=[1, 2, 3])
  def test_turning_the_world_changes_no_view_or_tag(self, name, turns):
    rng = np.random.default_rng(turns)
    floor = rng.choice(list("....#rps"), (5, 7))
    free = np.argwhere(floor == ".")
    hits = 0
    for _ in range(40):
      position = rng.choice(free, 2, replace=False)
      facing = rng.integers(4, size=2)
      seats = np.zeros(floor.shape, int)
      seats[tuple(position.T)] = [1, 2]
      frames = []
      for k in (0, turns):  # `rot90` turns to the left.
        games = grid_states.staged(
          name,
          [np.argwhere(np.rot90(seats, k) == seat)[0] for seat in (1, 2)],
          (facing - k) % 4,
          map=["".join(row) for row in np.rot90(floor, k)],
        )
        frames.append(grid_states.step(games, [_TAG, _WAIT]))
      np.testing.assert_equal(frames[0], frames[1])
      hits += frames[0].step_type[0, 0] == game_lib.LAST
    self.assertBetween(hits, 1, 39)


class ChanceTest(parameterized.TestCase):
  def assert_shares(self, outcomes, expected):
    """`outcomes` is bool [trials, n]. Allows four standard errors."""
    expected = np.broadcast_to(expected, outcomes.shape[1:])
    error = np.sqrt(expected * (1 - expected) / len(outcomes))
    shares = outcomes.mean(axis=0)
    self.assertTrue((abs(shares - expected) <= 4 * error).all(), shares)

  @parameterized.parameters(2, 3, 4)
  def test_a_contested_resource_goes_to_one_player_evenly(self, players):
    position = [(2, 1), (1, 0), (0, 1), (1, 2)][:players]
    games = grid_states.staged(
      "rws", position, range(players), num_games=_TRIALS, map=".../.r./..."
    )
    frame = grid_states.step(games, [_FORWARD] * players)
    gained = frame.observation["inventory"][..., 0] - 1
    np.testing.assert_array_equal(gained.sum(axis=1), 1)
    self.assert_shares(gained, 1 / players)

  def test_a_three_way_tag_is_one_hit_between_any_two(self):
    # Each player has the next one, and no other, in its tag area.
    games = _open_floor(
      "arena",
      [(4, 4), (3, 6), (6, 5)],
      [_EAST, _SOUTH, _NORTH],
      [_ROCKY, _PAPERY, _SHARP],
      num_games=_TRIALS,
    )
    frame = grid_states.step(games, [_TAG] * 3)
    engaged = _statistic(frame, "confrontations")
    np.testing.assert_array_equal(engaged.sum(axis=1), 2)
    np.testing.assert_array_equal(frame.reward.sum(axis=1), 0)
    self.assert_shares(engaged, 2 / 3)
    self.assert_shares(frame.reward > 0, 1 / 3)

  def test_a_tag_takes_the_nearest_and_splits_ties(self):
    position = [(4, 4), (3, 3), (3, 5), (2, 4)]
    games = _open_floor("arena", position, [0] * 4, num_games=_TRIALS)
    frame = grid_states.step(games, [_TAG, _WAIT, _WAIT, _WAIT])
    self.assert_shares(_statistic(frame, "confrontations"), [1, 0.5, 0.5, 0])

  def test_starts_and_random_sites_are_uniform(self):
    games = environments.make("rws", map="?../r..").batch(1500, seed=0)
    grid_states.step(games, [0, 0], restart=True)
    scenes = [games.scene(g) for g in range(games.num_games)]
    cells = np.array([scene.position @ [3, 1] for scene in scenes])
    self.assert_shares(cells[..., None] == [1, 2, 4, 5], 1 / 4)
    facing = np.array([scene.facing for scene in scenes])
    self.assert_shares(facing[..., None] == range(4), 1 / 4)
    kinds = np.array([scene.cells[0, 0] for scene in scenes])
    self.assert_shares(kinds[:, None] == [2, 3, 4], 1 / 3)

  def test_a_loser_lands_on_any_free_cell(self):
    games = grid_states.staged(
      "rws",
      [(0, 0), (0, 1)],
      [_EAST, _WEST],
      [_PAPERY, _ROCKY],
      num_games=1500,
      map="@@r/.#.",
      hit_ends_episode=False,
    )
    grid_states.step(games, [_TAG, _WAIT])
    cells = np.array([games.scene(g).position[1] for g in range(1500)]) @ [3, 1]
    self.assert_shares(cells[:, None] == [1, 3, 5], 1 / 3)

  def test_each_empty_site_regrows_with_its_probability(self):
    games = grid_states.staged(
      "rws", [(3, 1)], [0], num_games=_TRIALS, map=["r???"] * 3 + ["#.##"],
      regrow_probability=0.005,
    )  # fmt: skip
    grid_states.arrange(games, [(3, 1)], [0], cells=0)
    for _ in range(100):
      frame = grid_states.step(games, [_WAIT])
    sites = frame.observation["view"][:, 0, :3]
    grown = 1 - 0.995**100
    self.assert_shares(sites[..., 0] == rules.Cell.ROCK, grown)
    self.assert_shares(sites[..., 1:, None] == [2, 3, 4], grown / 3)

  def test_random_play_in_rws(self):
    games = environments.make("rws").batch(_TRIALS, seed=0)
    rng = np.random.default_rng(0)
    frame = grid_states.step(games, [0, 0], restart=True)
    lengths, returns = np.zeros(_TRIALS), np.zeros((_TRIALS, 2))
    for _ in range(500):  # Each game plays one episode, however long.
      actions = rng.integers(8, size=(_TRIALS, 2))
      frame = games.advance(actions, np.zeros(_TRIALS, bool))
      lengths += frame.step_type[:, 0] != game_lib.IDLE
      returns += frame.reward
    # The figures are from a separate prototype of the rules.
    tagged = _statistic(frame, "confrontations")[:, 0]
    self.assertAlmostEqual(tagged.mean(), 0.67, delta=0.025)
    self.assertAlmostEqual(lengths.mean(), 285, delta=10)
    collected = frame.statistics[..., :3].mean(axis=(0, 1))
    np.testing.assert_allclose(collected, 1.95, atol=0.1)
    np.testing.assert_array_equal(returns.sum(axis=1), 0)
    self.assert_shares(returns[returns[:, 0] != 0] > 0, 0.5)


if __name__ == "__main__":
  absltest.main()
