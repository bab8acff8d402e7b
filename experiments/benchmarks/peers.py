"""The peers, each in a Python environment of its own."""

import os
import pathlib
import shutil
import subprocess
import sys

import opre
from opre.core import errors
from opre.runs import files

# What our games import. TensorFlow is not among it.
_GAME = ("dm-env", "dm-tree", "numba", "numpy==1.26.4", "pillow", "pydantic")
REQUIREMENTS = {
  "dmlab2d": ("dmlab2d==1.0.0", "numpy==1.26.4"),
  "sample_factory": ("sample-factory==2.1.1", "torch==2.13.0", *_GAME),
  "sb3_contrib": ("sb3-contrib==2.9.2", "torch==2.13.0", *_GAME),
}


class Peer:
  """One peer's environment, which may not be installed."""

  def __init__(self, cache: pathlib.Path, name: str):
    self.name = name
    self._path = cache.absolute() / name
    self.python = str(self._path / "bin" / "python")
    # Marks the folder as ours, and is empty until an install is complete.
    self._receipt = self._path / "installed.txt"
    self._wanted = "\n".join(REQUIREMENTS[name])

  @property
  def is_installed(self) -> bool:
    return (
      os.path.exists(self.python)
      and self._receipt.is_file()
      and self._receipt.read_text() == self._wanted
    )

  def install(self) -> None:
    """Installs with pip, from wherever the user has pointed pip."""
    if self._path.exists() and not self._receipt.is_file():
      raise errors.UserError(
        f"{self._path} was not installed by opre, and was left alone. "
        "Choose another --peers_dir."
      )
    shutil.rmtree(self._path, ignore_errors=True)
    files.write(self._receipt, "")
    for command in (
      [sys.executable, "-m", "venv", str(self._path)],
      [self.python, "-m", "pip", "install", "-q", *REQUIREMENTS[self.name]],
    ):
      done = subprocess.run(
        command,
        env=os.environ | {"PYTHONPATH": ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
      )
      if done.returncode:
        last = " ".join(done.stdout.strip().splitlines()[-2:])
        raise errors.RunError(f"Could not install {self.name}: {last}")
    self._receipt.write_text(self._wanted)

  def variables(self, scratch: pathlib.Path) -> dict[str, str]:
    """Returns the variables under which it imports `opre`, and stays offline.

    The package is reached through a link, because the folder around it may hold
    all our dependencies.
    """
    link = scratch / "path" / "opre"
    link.parent.mkdir()
    link.symlink_to(pathlib.Path(opre.__file__).parent)
    cache = self._path / "cache"
    cache.mkdir(exist_ok=True)
    return {
      "PYTHONPATH": str(link.parent),
      "NUMBA_CACHE_DIR": str(cache),
      "TMPDIR": str(cache),
      "OMP_NUM_THREADS": "1",
      # glibc keeps freed arrays for the next update, as it does for our nodes.
      "MALLOC_MMAP_THRESHOLD_": str(2**25),
      "MALLOC_TRIM_THRESHOLD_": str(2**28),
      "WANDB_MODE": "disabled",
      "HF_HUB_OFFLINE": "1",
    }
