"""Made-up measurements that follow the paper, and ones that reverse it."""

from absl.testing import absltest

from opre.analysis import verdicts
from opre.experiments.paper import claims
from opre.experiments.paper import design
from opre.experiments.paper import measurements


def _measured(means, spread=0.1):
  """`means` gives, for each (experiment, quantity), one for each agent."""
  found = []
  for (experiment, quantity), row in means.items():
    agents = design.ABLATIONS if experiment == "ablations" else design.MAIN
    offsets = [0] if quantity in ("nash_weight", "resources") else [-1, 0, 1]
    found += [
      measurements.Measurement(
        game, experiment, agent, quantity, [mean + spread * o for o in offsets]
      )
      for game in design.GAMES
      for agent, mean in zip(agents, row, strict=False)
    ]
  return found


_PAPER = {
  ("exploit", "mean_return"): (40, 60, 45, 42),
  ("generalise", "mean_return"): (20, 10, 1, 1),
  ("generalise", "victories"): (8, 7, 5, 5),
  ("ablations", "mean_return"): (5, 4, 3, 2),
  ("tournament", "payoff"): (4, 2, -3, -3),
  ("tournament", "diversity"): (3, 2, 0, 0),
  ("tournament", "nash_weight"): (0.7, 0.25, 0.05, 0),
  ("options", "resources"): (3,),
}
_REVERSED = {
  ("exploit", "mean_return"): (-5, 10, 30, 40),
  ("generalise", "mean_return"): (1, 10, 20, 1),
  ("generalise", "victories"): (5, 7, 4, 8),
  ("ablations", "mean_return"): (0, 0, 0, 5),
  ("tournament", "payoff"): (2, 4, -3, -3),
  ("tournament", "diversity"): (2, 0, 0, 3),
  ("tournament", "nash_weight"): (0.2, 0.2, 0.6, 0),
  ("options", "resources"): (2,),
}


def _verdicts(measured):
  return {finding.verdict for finding in claims.judge(measured)}


class ClaimsTest(absltest.TestCase):
  def test_the_papers_pattern_reproduces_every_claim(self):
    self.assertEqual(_verdicts(_measured(_PAPER)), {verdicts.REPRODUCED})

  def test_every_claim_can_fail(self):
    self.assertEqual(_verdicts(_measured(_REVERSED)), {verdicts.NOT_REPRODUCED})

  def test_noisy_runs_decide_nothing(self):
    findings = claims.judge(_measured(_PAPER, spread=30))
    decided = [f.section for f in findings if f.verdict != verdicts.UNDECIDED]
    self.assertEqual(decided, ["5.5", "5.6"])  # These two have no interval.

  def test_a_missing_agent_leaves_its_claims_unjudged(self):
    measured = [m for m in _measured(_PAPER) if m.agent != "pure_mix"]
    left = [f for f in claims.judge(measured) if f.verdict == claims.NOT_RUN]
    self.assertEqual([finding.section for finding in left], ["5.4"])

  def test_a_tier_is_judged_on_only_the_claims_that_it_can_test(self):
    measured = [m for m in _measured(_PAPER) if m.experiment != "exploit"]
    experiments = set(design.EXPERIMENTS) - {"exploit"}
    self.assertEqual(
      list(claims.judge(measured, experiments)),
      [f for f in claims.judge(measured) if f.verdict != claims.NOT_RUN],
    )

  def test_a_verdicts_budget_is_the_least_behind_it(self):
    measured = [
      m._replace(steps=5 if m.experiment == "generalise" else 9)
      for m in _measured(_PAPER)
    ]
    self.assertEqual(
      {(f.section, f.steps) for f in claims.judge(measured)},
      {("5.2", 9), ("5.3", 5), ("5.4", 5), ("5.5", 9), ("5.6", 9)},
    )


if __name__ == "__main__":
  absltest.main()
