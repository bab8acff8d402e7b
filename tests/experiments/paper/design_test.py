"""The settings with which each tier's jobs train."""

import dataclasses
import operator
import pathlib

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import presets
from opre.core import settings
from opre.experiments.paper import design
from opre.experiments.paper import plan
from opre.experiments.paper import tiers


def _runs(tier, experiment, preset="laptop", game="rws", user=None):
  chosen = design.Design(preset, tiers.Tier(tier))
  planned = plan.Plan(pathlib.Path(), chosen, 100, user or {})
  jobs = planned.jobs([experiment], [game])
  return [plan.run_of(job.calls[0]) for job in jobs]


def _with_codes(*arguments):
  return {
    run.agent: run.network.episode_codes
    for run in _runs(*arguments)
    if run.network.episode_codes
  }


class DesignTest(parameterized.TestCase):
  def test_flat_agents_get_a_code_for_each_option_that_opre_can_hold(self):
    self.assertEqual(
      _with_codes("departures", "generalise"), {"baseline": 3, "baseline_cc": 3}
    )
    self.assertEqual(
      _with_codes("departures", "ablations"),
      {"baseline_aux": 3, "baseline_cc_fact": 3},
    )

  def test_they_get_none_where_no_option_is_held(self):
    self.assertEmpty(_with_codes("departures", "exploit"))
    self.assertEmpty(_with_codes("discovery", "generalise"))

  @parameterized.product(tier=list(tiers.Tier), game=design.GAMES)
  def test_the_main_agents_differ_only_in_their_losses(self, tier, game):
    for experiment in ("generalise", "exploit"):
      alike = {
        (
          dataclasses.replace(run.network, episode_codes=0),
          *(run.learner, run.acting, run.num_steps, run.population_size),
        )
        for run in _runs(tier, experiment, game=game)
      }
      is_absent = (tier, experiment) == ("discovery", "exploit")
      self.assertLen(alike, 0 if is_absent else 1)

  @parameterized.parameters(*tiers.Tier)
  def test_populations_are_large_enough_to_be_diverse(self, tier):
    for game in design.GAMES:
      runs = _runs(tier, "generalise", game=game)
      self.assertGreaterEqual(min(run.population_size for run in runs), 3)
      self.assertEqual(
        {r.recipe == "discovery" for r in runs}, {tier == "discovery"}
      )

  @parameterized.product(
    preset=("laptop", "paper"),
    experiment=("generalise", "exploit", "ablations"),
  )
  def test_the_first_tier_has_no_departure(self, preset, experiment):
    for run in _runs("no_departures", experiment, preset):
      self.assertEqual(settings.updated(run, presets.NO_DEPARTURES), run)
      self.assertFalse(run.loss.behaviour_value)
      self.assertEqual(run.loss.kl_p, run.loss.kl_q)
      self.assertGreater(run.loss.option_entropy, run.loss.kl_q)

  def test_the_ablations_have_the_loss_weights_of_opre(self):
    opre, *_ = _runs("departures", "generalise")
    losses = {run.loss for run in _runs("departures", "ablations")}
    self.assertEqual(losses, {opre.loss})

  def test_a_users_setting_overrides_what_was_tuned(self):
    for experiment in ("generalise", "exploit"):
      runs = _runs("departures", experiment, user={"loss.entropy": 0.25})
      self.assertEqual(
        set(map(operator.attrgetter("loss.entropy"), runs)), {0.25}
      )

  def test_the_papers_exploiters_get_none_of_the_laptops_tuning(self):
    runs = _runs("no_departures", "exploit", "paper")
    self.assertEqual({run.loss for run in runs}, {presets.start("paper").loss})


if __name__ == "__main__":
  absltest.main()
