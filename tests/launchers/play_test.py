"""`opre play`, by key presses in a pseudo-terminal and as a recorder."""

import contextlib
import io
import os
import pathlib
import pty
import re
import select
import subprocess
import sys
import tempfile
import termios
import time

from absl.testing import absltest
from absl.testing import parameterized
from PIL import Image

from opre.launchers import command
from opre.launchers import play

# Runs the command, and fails if that loaded TensorFlow.
_SCRIPT = """
import sys
from opre.launchers import cli
try:
  cli.main()
finally:
  assert "tensorflow" not in sys.modules
"""
_STILL = """
class Still:
  def __init__(self, spec): pass
  def initial_state(self, num_seats): return ()
  def step(self, observation, first, state, rng): return [0], state
"""
_UP, _LEFT = "\x1bOA", "\x1bOD"


class _Session:
  """The command in a terminal of its own."""

  def __init__(self, folder, arguments, term="xterm"):
    self._master, self._slave = pty.openpty()
    termios.tcsetwinsize(self._slave, (24, 80))
    self._modes = termios.tcgetattr(self._slave)
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    self._process = subprocess.Popen(
      [sys.executable, "-c", _SCRIPT, "play", *arguments],
      stdin=self._slave,
      stdout=self._slave,
      stderr=self._slave,
      cwd=folder,
      env=os.environ | {"TERM": term, "PYTHONPATH": paths},
    )
    self.screen = ""

  def expect(self, pattern):
    """Reads on until `pattern` is among what is newly printed."""
    start, deadline = len(self.screen), time.monotonic() + 120
    while not (found := re.search(pattern, self.screen[start:], re.DOTALL)):
      running = self._process.poll() is None and time.monotonic() < deadline
      if select.select([self._master], [], [], 0.1)[0]:
        self.screen += os.read(self._master, 65536).decode()
      elif not running:
        raise AssertionError(f"No {pattern!r} in {self.screen!r}")
    return found

  def press(self, keys):
    os.write(self._master, keys.encode())

  def finish(self):
    """Returns the exit status, and whether the terminal was restored."""
    status = self._process.wait(60)
    return status, termios.tcgetattr(self._slave) == self._modes

  def close(self):
    self._process.kill()
    self._process.wait()
    os.close(self._master)
    os.close(self._slave)


class PlayTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(
      self.enter_context(tempfile.TemporaryDirectory())
    )

  def _session(self, *arguments, **options):
    session = _Session(self.folder, arguments, **options)
    return self.enter_context(contextlib.closing(session))

  def _run(self, *arguments):
    printed = io.StringIO()
    with (
      contextlib.chdir(self.folder),
      contextlib.redirect_stdout(printed),
      contextlib.redirect_stderr(printed),
      self.assertRaises(SystemExit) as stop,
    ):
      command.run("play", "", play.FLAGS, play.main, arguments)
    return stop.exception.code, printed.getvalue()

  def test_a_person_collects_tags_and_is_recorded(self):
    (self.folder / "still.py").write_text(_STILL)
    # Any step from a start collects a rock, or meets the opponent or a wall.
    session = self._session(
      "--player=keyboard",
      "--opponents=still:Still",
      "--output=mine.gif",
      "--seed=0",
      "--set=game.map=r@@r",
      "--set=game.initial_inventory=[0,0,1]",
    )
    session.expect("q quit")
    self.assertNotIn("still:Still", session.screen)
    session.press("m")
    session.expect("still:Still")
    # Seat 0 steps forth and back in each direction, then tags in each.
    session.press(f"x.{_UP}S{_LEFT}" + f"ws{_LEFT}" * 3 + f" {_LEFT}" * 4)
    session.expect("Episode over.*q quit")
    session.press("q")
    # (1, 0, 1) against (0, 0, 1) pays 100 / 2.
    steps = session.expect(r"step (\d+): you \+50, still:Still -50.*Wrote")[1]
    self.assertEqual(session.finish(), (0, True))
    with Image.open(self.folder / "mine.gif") as gif:
      self.assertEqual(gif.n_frames, int(steps) + 1)

  def test_watching_needs_no_keys_and_offers_another_episode(self):
    session = self._session(
      "--game=arena",
      "--player=random",
      "--speed=50",
      "--set=game.max_steps=3",
      "--seed=1",  # A hit in the last step would change the message.
    )
    for key in "nq":
      session.expect("Time ran out.*next episode")
      session.press(key)
    session.expect("Ended at step 3.*Ended at step 3")
    self.assertEqual(session.finish(), (0, True))

  def test_a_terminal_that_cannot_draw_is_named(self):
    session = self._session(term="dumb")
    session.expect("Error: Cannot draw on a terminal of type 'dumb'")
    self.assertEqual(session.finish(), (2, True))

  def test_a_seed_repeats_a_recording(self):
    recorded = []
    for seed in (1, 1, 2):
      status, printed = self._run(
        "--output=new/a.GIF",
        "--opponents=self",
        "--set=game.max_steps=4",
        f"--seed={seed}",
      )
      self.assertEqual(status, 0, printed)
      recorded.append((self.folder / "new/a.GIF").read_bytes())
    self.assertEqual(recorded[0], recorded[1])
    self.assertNotEqual(recorded[0], recorded[2])

  @parameterized.parameters(
    ([], "needs a terminal"),
    (["--output=a.mp4"], "must name a .gif"),
    (["--output=file/a.gif"], "Not a directory"),
    (["--output=a.gif", "--player=nobody"], "Unknown rws player"),
    (["--output=a.gif", "--set=game.max_steps=99999"], "holds at most"),
    (["--speed=nan"], "--speed must be"),
    (["--opponents=self"], "needs a --player"),
    (["--set=game.map=.../."], "ragged"),
    (["--game=tests.environments.external.samples:Knockout"], "built-in games"),
  )
  def test_a_mistake_gets_a_message(self, arguments, message):
    (self.folder / "file").touch()
    status, printed = self._run(*arguments)
    self.assertEqual(status, 2)
    self.assertIn(message, printed)
    self.assertEqual(os.listdir(self.folder), ["file"])


if __name__ == "__main__":
  absltest.main()
