"""Ctrl-C and a closed pipe, in processes of their own."""

import json
import os
import sys

from absl.testing import absltest
from absl.testing import parameterized

from tests.launchers import launches

# Stands in for a slow import. Like a compiled module, it hides the cause.
_INTERRUPTED = """
import signal
try:
  signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
  pass
raise ImportError("could not import")
"""
_BY_PATH = """
import os, sys
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""
_EVALUATE = ("--player=random", "--opponents=random", "--episodes=2")


class InterruptionsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.path = launches.temporary_folder(self)

  @parameterized.parameters(
    ("numpy", "opre.launchers.cli", "evaluate"),
    ("numpy", "by_path", str(launches.ROOT / "opre/launchers/evaluate.py")),
    ("threadpoolctl", "opre.launchers.cli", "evaluate"),
  )
  def test_ctrl_c_during_an_import(self, slow, module, first):
    (self.path / f"{slow}.py").write_text(_INTERRUPTED)
    (self.path / "by_path.py").write_text(_BY_PATH)
    path = os.pathsep.join([str(self.path), *map(os.path.abspath, sys.path)])
    launch = launches.Launch(
      self, [first, *_EVALUATE], self.path, module, {"PYTHONPATH": path}
    )
    self.assertEqual((launch.finish(), launch.output), (130, "Interrupted.\n"))

  def test_a_command_whose_reader_has_left_still_writes_its_file(self):
    reading, writing = os.pipe()
    os.close(reading)
    self.addCleanup(os.close, writing)
    arguments = ["evaluate", *_EVALUATE, "--output=s.json"]
    launch = launches.Launch(self, arguments, self.path, stdout=writing)
    self.assertEqual((launch.finish(), launch.output), (0, ""))
    score = json.loads((self.path / "s.json").read_text())
    self.assertEqual(score["episodes"], 2)


if __name__ == "__main__":
  absltest.main()
