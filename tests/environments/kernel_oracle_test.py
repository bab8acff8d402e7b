"""The kernel against the plain model, over settings and actions."""

import collections

from absl.testing import absltest
from absl.testing import parameterized
import hypothesis
from hypothesis import strategies as st
import numpy as np

from opre import environments
from opre.core import errors
from opre.core import game as game_lib
from tests.oracles import grid_rules


def _triples(elements):
  return st.tuples(elements, elements, elements)


@st.composite
def _maps(draw):
  cells = st.sampled_from(draw(st.sampled_from(["....#rps?", "..@@@#rps?"])))
  width = draw(st.integers(1, 6))
  row = st.lists(cells, min_size=width, max_size=width).map("".join)
  return draw(st.lists(row, min_size=2, max_size=5))


_SETTINGS = st.fixed_dictionaries(
  {
    "map": _maps(),
    "num_players": st.sampled_from([2, 3, 4, 1]),
    "scattered_sites": st.integers(0, 2),
    "regrow_probability": st.sampled_from([0, 0.3, 1]),
    "initial_inventory": _triples(st.integers(0, 3)),
    "norm": st.sampled_from(["l1", "l2"]),
    "hit_ends_episode": st.booleans(),
    "freeze_steps": st.integers(0, 4),
    "max_steps": st.sampled_from([30, 7, 1]),
    "cut_off": st.booleans(),
    "view_ahead": st.integers(0, 4),
    "view_behind": st.integers(0, 2),
    "view_left": st.integers(0, 3),
    "view_right": st.integers(0, 3),
    "tag_ahead": st.integers(1, 4),
    "tag_side": st.integers(0, 3),
    "tag_shape": st.sampled_from(["box", "beam"]),
    "tag_cooldown": st.integers(0, 3),
  },
  optional={"payoff": _triples(_triples(st.integers(-9, 9)))},
)


class KernelOracleTest(parameterized.TestCase):
  def _compare(self, game, seed, num_steps):
    """Plays game 1 of two beside the model, and counts what happened."""
    games = game.batch(2, seed)
    rng = np.random.default_rng(seed)
    rules, seats = games.spec.rules, games.spec.num_players
    counts = collections.Counter()
    restart = np.ones(2, bool)
    for _ in range(num_steps):
      actions = rng.choice([*range(8), 1, 1, 7], size=(2, seats))
      frame = games.advance(actions, restart)
      scene = games.scene(1)
      if restart[1]:
        model = grid_rules.Model(rules, scene)
        step_type = game_lib.FIRST
        self.assertFalse(frame.reward[1].any())
      else:
        model.follow(actions[1].tolist(), scene, frame.reward[1].tolist())
        step_type = game_lib.LAST if model.over else game_lib.MID
      for seat, player in enumerate(model.players):
        self.assertEqual(frame.step_type[1, seat], step_type)
        self.assertEqual(frame.discount[1, seat], model.discount)
        view, inventory = (v[1, seat] for v in frame.observation.values())
        self.assertEqual(view.tolist(), model.view(player))
        self.assertEqual(scene.view[seat].tolist(), model.view(player))
        self.assertEqual(inventory.tolist(), player.inventory)
        statistics = frame.statistics[1, seat].tolist()
        self.assertEqual(statistics, model.statistics(player))
        counts["hits"] += player.engaged
        counts["losers"] += player.lost
      restart = frame.step_type[:, 0] == game_lib.LAST
    return counts

  def test_any_rules(self):
    counts = collections.Counter()

    @hypothesis.settings(
      max_examples=100,
      derandomize=True,
      database=None,
      deadline=None,
      suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(_SETTINGS, st.integers(0, 2**32))
    def check(settings, seed):
      try:
        game = environments.make("rws", **settings)
      except errors.UserError as error:
        self.assertRegex(str(error), "too small|too few")
        hypothesis.reject()
      counts.update(self._compare(game, seed, 50))

    check()
    self.assertGreater(counts["hits"], 200)
    self.assertGreater(counts["losers"], 20)

  @parameterized.parameters(*environments.NAMES)
  def test_built_in_rules(self, name):
    counts = self._compare(environments.make(name), seed=0, num_steps=1100)
    self.assertGreater(counts["hits"], 0)

  @parameterized.parameters((0, 0), (1, 3), (3, 2))
  def test_any_view_of_four_by_four(self, ahead, left):
    game = environments.make(
      "arena",
      map=["......."] * 6,
      num_players=3,
      scattered_sites=8,
      freeze_steps=2,
      view_ahead=ahead,
      view_behind=3 - ahead,
      view_left=left,
      view_right=3 - left,
    )
    self.assertGreater(self._compare(game, seed=0, num_steps=100)["hits"], 0)


if __name__ == "__main__":
  absltest.main()
