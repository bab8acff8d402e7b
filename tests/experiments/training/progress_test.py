"""The pace that a run prints."""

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
  def log(self, *steps):
    for index, count in enumerate(steps):
      path = self.folder.member(index).metrics
      path.parent.mkdir(parents=True, exist_ok=True)
      path.write_text(json.dumps({"steps": count}) + "\n")

  @parameterized.named_parameters(
    ("new", [(0, 0), (10, 0), (10, 10), (6010, 6010)], "200"),
    ("resumed", [(50, 50), (50, 50), (60, 60), (6060, 6060)], "200"),
    ("one_finished", [(9000, 50), (9000, 50), (9000, 60), (9000, 6060)], "100"),
  )
  def test_start_up_is_no_part_of_the_pace(self, lines, rate):
    path = self.enter_context(tempfile.TemporaryDirectory())
    self.folder = folder_lib.Folder(pathlib.Path(path))
    clock = self.enter_context(mock.patch.object(progress, "time")).monotonic
    clock.return_value, printed = 0, io.StringIO()
    self.log(*lines[0])
    self.enter_context(contextlib.redirect_stdout(printed))
    self.enter_context(narration.on())
    run = config.Run(population_size=2, num_steps=9000)
    display = progress.Display(run, self.folder)
    for steps in lines[1:]:
      clock.return_value += 60
      self.log(*steps)
      display.update()
    paces = [line.split(" | ")[1] for line in printed.getvalue().splitlines()]
    self.assertEqual(paces[:2], ["starting"] * 2)
    self.assertStartsWith(paces[2], f"{rate} steps/s")


if __name__ == "__main__":
  absltest.main()
