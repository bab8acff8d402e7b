"""What each arm changes in its preset."""

from absl.testing import absltest

from opre.experiments.paper import design


def _with_codes(preset, experiment):
  return {
    arm.name: arm.changes["network.episode_codes"]
    for arm in design.arms(preset, experiment, "rws")
    if arm.changes.get("network.episode_codes")
  }


class DesignTest(absltest.TestCase):
  def test_flat_agents_get_a_code_for_each_option_that_opre_can_hold(self):
    self.assertEqual(
      _with_codes("laptop", "generalise"), {"baseline": 3, "baseline_cc": 3}
    )
    self.assertEqual(
      _with_codes("laptop", "ablations"),
      {"baseline_aux": 3, "baseline_cc_fact": 3},
    )

  def test_they_get_none_where_no_option_is_held(self):
    self.assertEmpty(_with_codes("laptop", "exploit"))
    self.assertEmpty(_with_codes("paper", "generalise"))

  def test_exploiters_differ_only_in_their_loss_weights(self):
    first, *others = (
      {
        name: value
        for name, value in arm.changes.items()
        if name != "agent" and not name.startswith("loss.")
      }
      for arm in design.arms("laptop", "exploit", "rws")
    )
    self.assertEqual(others, [first] * 3)

  def test_the_papers_exploiters_get_none_of_the_laptops_tuning(self):
    arms = design.arms("paper", "exploit", "rws")
    self.assertEqual(
      {name for arm in arms for name in arm.changes},
      {"agent", "opponents", "population_size"},
    )


if __name__ == "__main__":
  absltest.main()
