"""Compiled code is kept for as long as its sources stand, and no longer."""

import importlib
import os
import pathlib
import subprocess
import sys
import tempfile

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import jit
from tests import manual

_FILES = {
  "constants": "SIZE = 1",
  "callee": """
from opre import constants
from opre.core import jit

@jit.cached(inline="always")
def size():
  return constants.SIZE
""",
  "caller": """
from opre import callee
from opre.core import jit

@jit.cached
def double():
  return 2 * callee.size()
""",
}
_MAIN = """
import sys, opre
opre.__path__.append(sys.argv[1])
from opre import caller
print(caller.double(), sum(caller.double.stats.cache_hits.values()))
"""


class JitTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(
      self.enter_context(tempfile.TemporaryDirectory())
    )
    for name, code in _FILES.items():
      (self.folder / f"{name}.py").write_text(code)

  def result_and_hits(self, **variables):
    output = subprocess.check_output(
      [sys.executable, "-B", "-c", _MAIN, self.folder],
      cwd=manual.ROOT,
      env=os.environ | {"NUMBA_CACHE_DIR": ""} | variables,
    )
    return [*map(int, output.split())]

  def test_an_edit_two_imports_away_takes_effect(self):
    self.assertEqual(self.result_and_hits(), [2, 0])
    self.assertEqual(self.result_and_hits(), [2, 1])
    (self.folder / "constants.py").write_text("SIZE = 3")
    self.assertEqual(self.result_and_hits(), [6, 0])

  def test_it_runs_where_nothing_can_be_written(self):
    (self.folder / "__pycache__").touch()  # A file stops even root.
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    self.assertEqual(self.result_and_hits(**nowhere), [2, 0])

  @parameterized.parameters(
    ("environments.platformer.games", "physics.py"),
    ("networks.cpu.lstm", "tiles.py"),
    ("environments.grid.kernel", "rules.py"),
  )
  def test_our_kernels_follow_what_they_are_made_from(self, name, source):
    found = jit.sources(importlib.import_module(f"opre.{name}"))
    self.assertIn(source, [path.name for path in found])

  def test_nothing_else_asks_numba_to_cache(self):
    asking = [
      path.name
      for folder in ("opre", "agents", "environments", "launchers")
      for path in (manual.ROOT / folder).rglob("*.py")
      if "cache=True" in path.read_text()
    ]
    self.assertEqual(asking, ["jit.py"])


if __name__ == "__main__":
  absltest.main()
