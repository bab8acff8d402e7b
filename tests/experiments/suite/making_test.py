"""A script pays what it says, and a workshop trains by its recipes."""

import dataclasses

from absl.testing import absltest
import numpy as np

from opre import environments
from opre.agents import players
from opre.core import errors
from opre.environments.grid import rules
from opre.experiments.suite import making
from opre.experiments.suite import recipes
from opre.experiments.suite import scripts
from opre.play import episodes
from opre.runs import records
from tests.launchers import launches

_GAME = environments.make("rws")
_TINY = {
  "preset": "smoke",
  "agent": "baseline",
  "population_size": 1,
  "num_steps": 1000,
  "evaluation.episodes": 0,
  "opponents": "random",
}


def _earned(script, names):
  """Returns what each seat learns from, its pick-ups and its hits."""
  game = script.wrap(_GAME)
  pair = players.load(names, game.spec)
  played = episodes.play(game, pair, np.tile([0, 1], (60, 1)), seed=0)
  hits = played.statistics[..., rules.STATISTICS.index("confrontations")]
  total = played.returns + played.statistics[..., -1]
  return total, played.statistics[..., :3], hits


class ScriptTest(absltest.TestCase):
  def test_it_pays_for_the_plan_and_not_for_winning(self):
    script = scripts.Script(plan=(("rock", 3),), ready_hit=80)
    total, taken, hits = _earned(script, "suite/hunters/rock,holdout/paper_0")
    planned = np.minimum(taken[..., 0], 3)
    is_ready = planned == 3
    self.assertTrue((is_ready * hits).any() and (~is_ready * hits).any())
    unplanned = taken.sum(axis=2) - planned
    np.testing.assert_allclose(
      total, 10 * planned - 5 * unplanned + 80 * is_ready * hits, atol=1e-3
    )

  def test_it_charges_for_tags_and_for_a_hit_before_the_plan_is_done(self):
    script = scripts.Script(
      plan=(("rock", 99),), planned=0, unplanned=0, early_hit=-7, tag=-1
    )
    game = script.wrap(_GAME)
    pair = players.load("suite/hunters/rock,random", game.spec)
    played = episodes.play(game, pair, np.tile([0, 1], (20, 1)), seed=0)
    *counts, pay = np.moveaxis(played.statistics, -1, 0)
    of = dict(zip(rules.STATISTICS, counts, strict=True))
    self.assertTrue(of["confrontations"].any())
    np.testing.assert_allclose(
      played.returns + pay, -7 * of["confrontations"] - of["tags"], atol=1e-3
    )

  def test_a_later_stages_resource_earns_nothing_early(self):
    script = scripts.Script(plan=(("paper", 99), ("rock", 1)))
    total, taken, _ = _earned(script, "holdout/rock_0,random")
    np.testing.assert_allclose(total, taken @ [0, 10, -5], atol=1e-3)

  def test_cover_pays_hiders_more_than_collectors(self):
    script = scripts.Script(
      plan=(("rock", 6),), planned=0, unplanned=0, cover=1
    )
    total, _, _ = _earned(script, "suite/hiders/rock,holdout/rock_0")
    self.assertGreater(total[:, 0].mean(), 3 * total[:, 1].mean())


class WorkshopTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    script = scripts.Script(plan=(("rock", 1),))
    self.first = recipes.Recipe(name="starts/a", settings=_TINY, script=script)
    second = recipes.Recipe(
      name="suite/x/b", settings=_TINY | {"init": "starts/a"}
    )
    other = recipes.Recipe(name="suite/y/c", settings=_TINY)
    self.shop = making.Workshop(
      "rws", 7, [self.first, second, other], launches.temporary_folder(self)
    )

  def test_a_set_needs_what_its_players_start_from(self):
    needed = [each.name for each in self.shop.needs("suite/x")]
    self.assertEqual(needed, ["starts/a", "suite/x/b"])
    with self.assertRaisesRegex(errors.UserError, "suite/z"):
      self.shop.needs("suite/z")

  def test_it_trains_once_and_refuses_another_script(self):
    self.shop.make(self.first)
    (made,) = players.load(self.shop.located("starts"), _GAME.spec)
    self.assertEqual(made.info["version"], 7)
    self.assertEqual(made.info["recipe"]["script"]["plan"], [["rock", 1]])
    metrics = self.shop.path / "runs/starts/a/members/0/metrics.jsonl"
    lines = records.read(metrics)
    self.shop.make(self.first)
    self.assertEqual(records.read(metrics), lines)
    changed = scripts.Script(plan=(("paper", 1),))
    with self.assertRaisesRegex(errors.UserError, "plan changed"):
      self.shop.make(dataclasses.replace(self.first, script=changed))

  def test_a_player_that_the_history_lacks_is_refused_by_name(self):
    kept = recipes.Kept(name="starts/k", commit="14b9ff2", path="no/such.npz")
    with self.assertRaisesRegex(errors.UserError, "no/such.npz comes from"):
      self.shop.make(kept)


if __name__ == "__main__":
  absltest.main()
