"""What an option is said to do, from a line of metrics."""

from absl.testing import absltest

from opre.analysis import habits


class HabitsTest(absltest.TestCase):
  def test_a_rare_event_does_not_name_an_option(self):
    record = {
      "episode_rock": 8.0,
      "episode_victories": 0.003,
      "option_0_episodes": 80,
      "option_0_episode_rock": 20.0,
      "option_0_episode_victories": 0.0125,
      "option_1_episodes": 0,
    }
    self.assertEqual(habits.habits(record), ["rock 20", "unused"])


if __name__ == "__main__":
  absltest.main()
