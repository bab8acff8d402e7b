"""Each family of the shipped suite, and its twin, does what its name says."""

import functools
import itertools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import pydantic

from opre import environments
from opre.agents import players
from opre.agents import shipped
from opre.core import settings
from opre.environments.grid import rules
from opre.experiments.suite import families
from opre.experiments.suite import recipes
from opre.play import episodes

_COLLECTORS = ",".join(f"validation/{kind}_0" for kind in rules.RESOURCES)
_game = functools.cache(environments.make)


@functools.cache
def _load(game, names):
  return players.load(names, _game(game).spec)


def _play(game, player, against=_COLLECTORS, count=120):
  """An episode of `arena` is as long as several of `rws`."""
  count //= 4 if game == "arena" else 1
  return episodes.against(_game(game), player, _load(game, against), count, 0)


def _own(player):
  return rules.RESOURCES.index(player.name.rpartition("/")[2].split("_")[0])


def _first_pick_ups(game, player, *counts):
  """Returns the mean of what it has collected, when that is so much in all."""
  games = _game(game).batch(60, seed=0)
  state, rng = player.policy.initial_state(60), np.random.default_rng(0)
  actions = np.zeros((60, games.spec.num_players), np.int32)
  held = {n: {} for n in counts}
  for step in range(400):  # Its opponents wait.
    first = np.full(60, step == 0)
    frame = games.advance(actions, first)
    seen = {name: x[:, 0] for name, x in frame.observation.items()}
    actions[:, 0], state = player.policy.step(seen, first, state, rng)
    for index, taken in enumerate(seen["inventory"] - 1):
      held.get(taken.sum(), {}).setdefault(index, taken)
  return [np.mean(list(each.values()), axis=0) for each in held.values()]


def _counted(results, name):
  return results.statistics[:, rules.STATISTICS.index(name)]


@parameterized.parameters(*itertools.product(recipes.RECIPES, families.Side))
class FamiliesTest(parameterized.TestCase):
  def test_collectors_take_their_resource_whoever_they_meet(self, game, side):
    for player in _load(game, side.family("collectors"))[::4]:
      met = _play(game, player, count=36)
      # Four copies of its own kind leave little of that resource on `arena`.
      least = {"rws": 0.75, "arena": 0.65}[game]
      for opponent in range(3):
        taken = met.statistics[met.opponent == opponent, :3].sum(axis=0)
        self.assertGreater(
          taken[_own(player)] / taken.sum(), least, player.name
        )

  def test_scouts_collect_what_beats_each_opponent(self, game, side):
    for player in _load(game, side.family("scouts")):
      met = _play(game, player)
      for opponent in range(3):
        taken = met.statistics[met.opponent == opponent, :3].sum(axis=0)
        counter = taken[(opponent + 1) % 3] / taken.sum()
        self.assertGreater(counter, 0.5, player.name)

  def test_feinters_begin_with_one_resource_and_end_with_another(
    self, game, side
  ):
    for player in _load(game, side.family("feinters")):
      whole = {"rws": 9, "arena": 12}[game]
      own, early, late = _own(player), *_first_pick_ups(game, player, 3, whole)
      self.assertGreater(early[(own + 1) % 3], 1.8, player.name)
      self.assertGreater(late[own], 4.5, player.name)
      self.assertEqual(late.argmax(), own, player.name)

  def test_hunters_tag_early_and_with_little(self, game, side):
    def hits_a_step(met):
      return _counted(met, "confrontations").sum() / met.lengths.sum()

    collector = _play(game, _load(game, "holdout/rock_0")[0], count=60)
    for player in _load(game, side.family("hunters")):
      met = _play(game, player, count=60)
      hits = _counted(met, "confrontations").mean()
      self.assertGreater(hits_a_step(met), 3 * hits_a_step(collector))
      self.assertGreater(hits, 0.8)
      self.assertBetween(met.statistics[:, _own(player)].mean() / hits, 2, 6)

  def test_hiders_are_harder_to_find_than_collectors(self, game, side):
    def found(family):
      seeker = _load(game, "twins/hunters/rock")[0]
      met = _play(game, seeker, side.family(family), 180)
      return _counted(met, "confrontations").mean()

    self.assertLess(found("hiders"), 0.7 * found("collectors"))

  def test_self_play_has_several_agents_that_never_met_a_collector(
    self, game, side
  ):
    family = _load(game, side.family("self_play"))
    agents, least = {"rws": (4, 12), "arena": (3, 40)}[game]
    self.assertLen({player.info["agent"] for player in family}, agents)
    self.assertGreater(np.mean([_play(game, p).returns for p in family]), least)
    for player in family:
      self.assertNotIn("opponents", player.info["recipe"].get("settings", {}))
      self.assertNotIn("exploit", player.info["recipe"].get("path", ""))


class SetsTest(parameterized.TestCase):
  @parameterized.parameters(*recipes.RECIPES)
  def test_the_shipped_players_are_those_of_the_recipes(self, game):
    wanted = {
      each.name: each
      for each in recipes.RECIPES[game]
      if not each.name.startswith("starts/")
    }
    made = {
      player.name: player.info["recipe"]
      for player in _load(game, "suite,twins,responses")
      if "recipe" in player.info
    }
    self.assertCountEqual(made, wanted)
    for name, recipe in wanted.items():
      stored = pydantic.TypeAdapter(type(recipe)).validate_python(made[name])
      self.assertEqual(settings.to_json(stored), settings.to_json(recipe))

  @parameterized.parameters(*recipes.RECIPES)
  def test_no_twin_shares_its_random_stream_with_the_suite(self, game):
    suite, twins = (
      {
        (p.info["agent"], p.info["seed"], p.info["member"])
        for p in _load(game, side)
      }
      for side in families.Side
    )
    self.assertNoCommonElements(suite, twins)

  def test_the_new_weights_are_under_10_mb(self):
    paths = [
      path
      for game in environments.NAMES
      for name, path in shipped.paths(game).items()
      if name.startswith(("suite/", "twins/", "responses/"))
    ]
    self.assertBetween(sum(path.stat().st_size for path in paths), 1e6, 1e7)


if __name__ == "__main__":
  absltest.main()
