"""What the fingerprint of a user's code and files does and does not follow."""

import contextlib
import importlib
import os
import pathlib
import sys
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import fingerprints
from opre.runs import reuse

_FILES = {
  "mine/__init__.py": "",
  "mine/bot.py": """
import pathlib
import numpy
from opre.core import policy
from . import near
from space.inner.deep import THING

def Bot(spec):
  import late
  open("trace.txt", "a")
  return open("fixed.txt"), pathlib.Path(__file__).with_name("beside.txt")
""",
  "mine/near.py": "import importlib\nimportlib.import_module('plug' + 'in')",
  "mine/plugin.py": "",
  "mine/beside.txt": "",
  "space/inner/deep.py": "THING = 1",
  "late.py": "",
  "named.py": "",
  "unrelated.py": "",
  "fixed.txt": "",
  "trace.txt": "",
  "given.txt": "",
  "folder/sub/weights": "",
  "ckpt-1.index": "",
  "shards/0.bin": "",
}
_ARGUMENTS = {
  "nested": {"paths": ["given.txt"]},
  "folder": "folder",
  "checkpoint": "ckpt-1",
  "pattern": "shards/*.bin",
  "inner": "named:thing",
  "word": "greedy",
}


def _write(name, text):
  path = pathlib.Path(name)
  path.parent.mkdir(parents=True, exist_ok=True)
  path.write_text(text)
  importlib.invalidate_caches()


class FingerprintsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(folder))
    self.enter_context(mock.patch.object(sys, "path", [folder, *sys.path]))
    for name, text in _FILES.items():
      _write(name, text)

  def stale_after(self, name, text):
    before = fingerprints.of_code("mine.bot:Bot", _ARGUMENTS)
    _write(name, _FILES.get(name, "") + text)
    now = fingerprints.of_code("mine.bot:Bot", _ARGUMENTS)
    return reuse.judge(before, now).stale

  @parameterized.parameters(
    ("mine/bot.py", "module mine.bot"),
    ("mine/__init__.py", "module mine"),
    ("mine/near.py", "module mine.near"),
    ("mine/plugin.py", "module mine.plugin"),
    ("space/inner/deep.py", "module space.inner.deep"),
    ("late.py", "module late"),
    ("named.py", "module named"),
    ("fixed.txt", "file fixed.txt"),
    ("mine/beside.txt", "file beside.txt"),
    ("given.txt", "file given.txt"),
    ("folder/sub/weights", "file folder"),
    ("folder/new", "file folder"),
    ("ckpt-1.index", "file ckpt-1"),
    ("shards/0.bin", "file shards/*.bin"),
  )
  def test_a_change_is_named(self, name, named):
    self.assertEqual(self.stale_after(name, "\nX = 2"), f"the {named} changed")

  @parameterized.parameters(
    ("mine/bot.py", "\n\n# A comment."),
    ("unrelated.py", "X = 2"),
    ("trace.txt", "It played."),
  )
  def test_what_cannot_matter_changes_nothing(self, name, text):
    self.assertEmpty(self.stale_after(name, text))

  def test_libraries_are_left_out_and_nothing_is_imported(self):
    found = " ".join(fingerprints.of_code("mine.bot:Bot"))
    self.assertNotRegex(found, "numpy|opre|pathlib")
    self.assertNotIn("mine", sys.modules)

  def test_what_cannot_be_read_is_unknown(self):
    os.mkfifo("pipe")
    arguments = {"a": "pipe", "b": "https://example.invalid/weights"}
    found = fingerprints.of_code("made_in_memory:Bot", arguments)
    self.assertLen(found, 3)
    for value in found.values():
      self.assertStartsWith(value, fingerprints.UNKNOWN)


if __name__ == "__main__":
  absltest.main()
