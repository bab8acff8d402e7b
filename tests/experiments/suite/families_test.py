"""Each family of the shipped suite, and its twin, does what its name says."""

import functools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents import players
from opre.agents import shipped
from opre.core import settings
from opre.environments.grid import rules
from opre.experiments.suite import families
from opre.experiments.suite import recipes
from opre.play import episodes

_GAME = environments.make("rws")
_COLLECTORS = ",".join(f"validation/{kind}_0" for kind in rules.RESOURCES)


@functools.cache
def _load(names):
  return players.load(names, _GAME.spec)


def _play(player, against=_COLLECTORS, count=120):
  return episodes.against(_GAME, player, _load(against), count, 0)


def _own(player):
  return rules.RESOURCES.index(player.name.rpartition("/")[2].split("_")[0])


def _first_pick_ups(player, *counts):
  """Returns the mean of what it has collected, when that is so much in all."""
  games = _GAME.batch(60, seed=0)
  state, rng = player.policy.initial_state(60), np.random.default_rng(0)
  actions, held = np.zeros((60, 2), np.int32), {n: {} for n in counts}
  for step in range(400):  # Its opponent waits.
    first = np.full(60, step == 0)
    frame = games.advance(actions, first)
    seen = {name: x[:, 0] for name, x in frame.observation.items()}
    actions[:, 0], state = player.policy.step(seen, first, state, rng)
    for index, taken in enumerate(seen["inventory"] - 1):
      held.get(taken.sum(), {})[index] = taken
  return [np.mean(list(each.values()), axis=0) for each in held.values()]


def _counted(results, name):
  return results.statistics[:, rules.STATISTICS.index(name)]


@parameterized.parameters(*families.Side)
class FamiliesTest(parameterized.TestCase):
  def test_collectors_take_their_resource_whoever_they_meet(self, side):
    for player in _load(side.family("collectors"))[::4]:
      met = _play(player, count=36)
      for opponent in range(3):
        taken = met.statistics[met.opponent == opponent, :3].sum(axis=0)
        self.assertGreater(taken[_own(player)] / taken.sum(), 0.75, player.name)

  def test_scouts_collect_what_beats_each_opponent(self, side):
    for player in _load(side.family("scouts")):
      met = _play(player)
      for opponent in range(3):
        taken = met.statistics[met.opponent == opponent, :3].sum(axis=0)
        counter = taken[(opponent + 1) % 3] / taken.sum()
        self.assertGreater(counter, 0.5, player.name)

  def test_feinters_begin_with_one_resource_and_end_with_another(self, side):
    for player in _load(side.family("feinters")):
      own, early, late = _own(player), *_first_pick_ups(player, 3, 9)
      self.assertGreater(early[(own + 1) % 3], 2, player.name)
      self.assertGreater(late[own], 4.5, player.name)
      self.assertEqual(late.argmax(), own, player.name)

  def test_hunters_tag_early_and_with_little(self, side):
    collector = _play(_load("holdout/rock_0")[0], count=60)
    for player in _load(side.family("hunters")):
      met = _play(player, count=60)
      self.assertLess(met.lengths.mean(), 0.6 * collector.lengths.mean())
      self.assertGreater(_counted(met, "confrontations").mean(), 0.8)
      self.assertBetween(met.statistics[:, _own(player)].mean(), 2, 6)

  def test_hiders_are_harder_to_find_than_collectors(self, side):
    def found(family):
      seeker = _load("twins/hunters/rock")[0]
      met = _play(seeker, side.family(family), 180)
      return _counted(met, "confrontations").mean()

    self.assertLess(found("hiders"), 0.7 * found("collectors"))

  def test_self_play_has_four_agents_that_never_met_a_collector(self, side):
    family = _load(side.family("self_play"))
    self.assertLen({player.info["agent"] for player in family}, 4)
    self.assertGreater(np.mean([_play(p).returns for p in family]), 12)
    for player in family:
      self.assertNotIn("opponents", player.info["recipe"].get("settings", {}))
      self.assertNotIn("exploit", player.info["recipe"].get("path", ""))


class SetsTest(absltest.TestCase):
  def test_the_shipped_players_are_those_of_the_recipes(self):
    made = _load("suite,twins,responses")
    self.assertEqual(
      {p.name: p.info["recipe"] for p in made if "recipe" in p.info},
      {
        each.name: settings.to_json(each)
        for each in recipes.RECIPES["rws"]
        if not each.name.startswith("starts/")
      },
    )

  def test_no_twin_shares_its_random_stream_with_the_suite(self):
    suite, twins = (
      {(p.info["agent"], p.info["seed"], p.info["member"]) for p in _load(side)}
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
