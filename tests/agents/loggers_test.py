"""What a member's many updates become in its metrics."""

import pathlib
import tempfile

from absl.testing import absltest
from tensorboard.backend.event_processing import event_file_loader

from opre.agents import loggers
from opre.runs import folder
from opre.runs import records


def _update(number, episodes=0, **figures):
  counts = {"steps": 10 * number, "updates": number, "episodes": episodes}
  return counts | figures


class LoggersTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    path = self.enter_context(tempfile.TemporaryDirectory())
    self.member = folder.Member(pathlib.Path(path))

  def log(self, *updates):
    logger = loggers.for_member(self.member, period=1e6)
    for update in updates:
      logger.write(update)
    logger.flush()
    logger.close()
    return records.read(self.member.metrics)

  def test_returns_are_means_over_episodes_and_losses_over_updates(self):
    first, second = self.log(
      _update(1, 9, episode_return=99.0, kl=9.0),
      _update(2, 1, episode_return=8.0, kl=1.0),
      _update(3, kl=2.0),
      _update(4, 3, episode_return=-4.0, kl=6.0),
    )
    self.assertEqual((first["steps"], first["kl"]), (10, 9))
    expected = {"steps": 40, "episodes": 4, "episode_return": -1, "kl": 3}
    self.assertEqual({name: second[name] for name in expected}, expected)
    (path,) = self.member.events.iterdir()
    shown = [
      (event.step, value.simple_value)
      for event in event_file_loader.LegacyEventFileLoader(str(path)).Load()
      for value in event.summary.value
      if value.tag == "train/kl"
    ]
    self.assertEqual(shown, [(10, 9), (40, 3)])

  def test_a_resumed_member_goes_on_from_its_last_line(self):
    records.append(self.member.metrics, _update(1, seconds=500.0))
    self.assertLen(self.log(_update(1)), 1)
    _, line = self.log(_update(2))
    self.assertEqual(line["steps"], 20)
    self.assertGreater(line["seconds"], 500)
    self.assertNotIn("episode_return", line)


if __name__ == "__main__":
  absltest.main()
