"""A test case in an empty folder, with a run that opre 0.1.0 trained."""

import contextlib
import pathlib
import shutil
import tempfile

from absl.testing import parameterized

from opre.core import settings
from opre.experiments import holdout
from opre.runs import folder as folder_lib
from tests.launchers import in_process

FIXTURES = pathlib.Path(__file__).absolute().parents[1] / "fixtures"
STEPS = 4150  # The run's last snapshot and its checkpoint. It asked for 4,000.


def state(folder="."):
  """Returns the content and time of change of every file under `folder`."""
  return {
    str(path): (path.read_bytes(), path.stat().st_mtime_ns)
    for path in pathlib.Path(folder).rglob("*")
    if path.is_file()
  }


def copy(source, target):
  shutil.copytree(FIXTURES / source, target, copy_function=shutil.copyfile)


class Case(parameterized.TestCase):
  """The run is in `run`. It has one member, and `game.max_steps` was 20."""

  def setUp(self):
    super().setUp()
    scratch = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(scratch))
    copy("run_v1_released", "run")
    self.folder = folder_lib.Folder("run")
    self.member = self.folder.member(0)

  def succeed(self, module, *arguments):
    status, printed = in_process.run(module, *arguments)
    self.assertEqual(status, 0, printed)
    return printed

  def assert_refused(self, message, module, *arguments):
    before = state()
    status, printed = in_process.run(module, *arguments)
    self.assertEqual(status, 2, printed)
    self.assertIn(message, printed)
    self.assertEqual(state(), before)

  def trained_set(self):
    """Returns the flags of a `holdout` of three that has only to export."""
    flags = ["--preset=smoke", "--pure=1", "--free=0", "--logdir=set_run"]
    run = holdout.run_of(preset="smoke", pure=1, free=0)
    folder = folder_lib.Folder("set_run")
    with folder.claim(settings.updated(run, {"num_steps": 4000})):
      for member in folder.members():
        copy("run_v1_released/members/0", member.path)
    return [*flags, "--num_steps=4000"]
