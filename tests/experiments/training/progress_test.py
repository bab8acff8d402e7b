"""The pace and the stages that a run prints."""

import contextlib
import io
import json
import pathlib
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import config
from opre.core import narration
from opre.experiments.training import progress
from opre.runs import folder as folder_lib


class ProgressTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    path = self.enter_context(tempfile.TemporaryDirectory())
    self.folder = folder_lib.Folder(pathlib.Path(path))
    time = self.enter_context(mock.patch.object(progress, "time"))
    self.clock = time.monotonic
    self.clock.return_value = 0
    self.printed = self.enter_context(contextlib.redirect_stdout(io.StringIO()))
    self.enter_context(narration.on())
    self.two = config.Run(population_size=2, num_steps=9000)

  def log(self, *steps, **more):
    for index, count in enumerate(steps):
      path = self.folder.member(index).metrics
      path.parent.mkdir(parents=True, exist_ok=True)
      path.write_text(json.dumps({"steps": count, **more}) + "\n")

  @parameterized.named_parameters(
    ("new", [(0, 0), (10, 0), (10, 10), (6010, 6010)], "200"),
    ("resumed", [(50, 50), (50, 50), (60, 60), (6060, 6060)], "200"),
    ("one_finished", [(9000, 50), (9000, 50), (9000, 60), (9000, 6060)], "100"),
  )
  def test_start_up_is_no_part_of_the_pace(self, lines, rate):
    self.log(*lines[0])
    display = progress.Display(self.two, self.folder)
    for steps in lines[1:]:
      self.clock.return_value += 60
      self.log(*steps)
      display.update()
    printed = self.printed.getvalue().splitlines()
    paces = [line.split(" | ")[1] for line in printed]
    self.assertEqual(paces[:2], ["starting"] * 2)
    self.assertStartsWith(paces[2], f"{rate} steps/s")

  def test_a_member_that_has_not_begun_has_no_stage(self):
    display = progress.Display(self.two, self.folder)
    self.log(10, stage=0)
    self.clock.return_value += 60
    display.update()
    self.assertIn("| discovering strategies |", self.printed.getvalue())


if __name__ == "__main__":
  absltest.main()
