"""What each arm changes in its preset."""

from absl.testing import absltest

from opre.launchers.experiments import design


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


if __name__ == "__main__":
  absltest.main()
