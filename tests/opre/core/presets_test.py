import operator
import re

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import config
from opre.core import presets
from opre.core import settings
from opre.core import values
from tests import manual


def _rows():
  page = (manual.ROOT / "docs/settings.md").read_text().partition("## Ref")[2]
  return re.findall(r"^\| `(\S+)` \| `(.*?)` \| `?(.*?)`? \| (.*)", page, re.M)


class PresetsTest(parameterized.TestCase):
  def test_the_manual_lists_every_setting(self):
    self.assertCountEqual(
      [row[0] for row in _rows()] + ["rules"], settings.names(config.Run())
    )

  @parameterized.parameters(("laptop", 1), ("paper", 2))
  def test_the_manual_gives_the_presets_values(self, preset, column):
    written = {row[0]: values.parse(row[column] or row[1]) for row in _rows()}
    self.assertEqual(
      settings.updated(config.Run(), written | {"preset": preset}),
      presets.start(preset),
    )

  @parameterized.parameters((True, 1), (False, 2))
  def test_the_manual_gives_the_other_uses_of_laptop(self, self_play, column):
    page = (manual.ROOT / "docs/settings.md").read_text().partition("## Ref")[0]
    rows = re.findall(r"^\| `(\S+)` \| `(.*?)` \| `(.*?)` \|$", page, re.M)
    written = {row[0]: values.parse(row[column]) for row in rows}
    self.assertEqual(
      settings.updated(presets.start("laptop"), written | {"recipe": "plain"}),
      presets.start("laptop", self_play, "plain"),
    )

  def test_the_manual_gives_the_equilibrium_recipe(self):
    page = (manual.ROOT / "docs/settings.md").read_text().partition("## Ref")[0]
    rows = re.findall(r"^\| `(\S+)` \| `([^`]*)` \|$", page, re.M)
    written = {name: values.parse(value) for name, value in rows}
    written["recipe"] = "equilibrium"
    self.assertEqual(
      settings.updated(presets.start("laptop"), written),
      presets.start("laptop", recipe="equilibrium"),
    )

  def test_no_departures_turns_off_all_that_the_manual_marks(self):
    marked = {row[0] for row in _rows() if "**departure" in row[3].lower()}
    self.assertNotEmpty(marked)
    plain = presets.start("laptop", recipe="plain")
    on = {name for name in marked if operator.attrgetter(name)(plain)}
    strict = presets.NO_DEPARTURES | presets.WEIGHTS_WITHOUT_DEPARTURES
    self.assertContainsSubset(on, strict)

  @parameterized.parameters(*presets.PRESETS)
  def test_frozen_opponents_leave_no_seat_to_the_past(self, preset):
    self.assertEqual(presets.start(preset, False).acting.past_share, 0)

  def test_paper_has_the_papers_sizes_and_no_departure(self):
    run = presets.start("paper")
    network = run.network
    self.assertEqual(
      (network.conv_channels, network.torso, network.lstm), (6, (64, 64), 128)
    )
    self.assertEqual((network.options, network.option_units), (16, 128))
    self.assertEqual(
      (run.learner.unroll_length, run.learner.batch_size), (100, 16)
    )
    self.assertEqual(run.loss.kl_p, run.loss.kl_q)
    departures = [
      network.hindsight_counts,
      network.critic_units,
      network.previous_action,
      network.shares,
      network.episode_codes,
      run.acting.hold_option,
      run.acting.past_share,
      run.acting.past_random_option,
      run.loss.trace_lambda != 1,
    ]
    self.assertFalse(any(departures), departures)


if __name__ == "__main__":
  absltest.main()
