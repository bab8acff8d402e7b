"""Runs a command on the manual's own policy, where TensorFlow cannot load."""

import os
import pathlib
import shlex
import subprocess
import sys

import numpy as np

from tests import manual

# Taken now, because tests change the working folder.
_PATH = os.pathsep.join(map(os.path.abspath, sys.path))


def run(page, *further):
  """Runs the page's command for `my_policy`, in the working folder."""
  (source,) = manual.blocks("docs/players.md")
  pathlib.Path("my_policy.py").write_text(source)
  pathlib.Path("tensorflow.py").write_text("raise SystemExit('imported')")
  np.save("best.npy", np.zeros((16, 8)))
  lines = "".join(manual.blocks(page, "sh")).splitlines()
  (command,) = (line for line in lines if "my_policy" in line)
  arguments = [*shlex.split(command, comments=True)[1:], *further]
  return subprocess.run(
    [sys.executable, "-m", "opre.launchers.cli", *arguments],
    env=os.environ | {"PYTHONPATH": _PATH},
    capture_output=True,
    text=True,
    timeout=300,
  )
