"""The examples on the page of the Python interface run."""

import contextlib
import tempfile

from absl.testing import absltest

from tests import manual


class PythonTest(absltest.TestCase):
  def test_the_examples_run_one_after_another(self):
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(folder))
    names = {}
    for block in manual.blocks("docs/python.md"):
      exec(block, names)
    self.assertCountEqual(
      names["score"].by_opponent, ["random", "pretrained/opre"]
    )


if __name__ == "__main__":
  absltest.main()
