"""The peers, each in a Python environment of its own."""

import hashlib
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

import opre
from opre.core import errors
from opre.runs import files

# What our games import. TensorFlow is not among it.
_GAME = ("dm-env", "dm-tree", "numba", "numpy==1.26.4", "pillow", "pydantic")
REQUIREMENTS = {
  "dmlab2d": ("dmlab2d==1.0.0", "numpy==1.26.4"),
  "sample_factory": ("sample-factory==2.1.1", "torch==2.13.0", *_GAME),
  "sb3_contrib": ("sb3-contrib==2.9.2", "torch==2.13.0", *_GAME),
  "nfsp": ("open-spiel==2.0.2", "torch==2.13.0", "dm-tree", "numpy==1.26.4"),
  "pufferlib": (
    # What its build and its trainer import. It lists much else.
    *(
      "gym==0.23.0",
      "gymnasium==0.29.1",
      "psutil",
      "pyro-ppl",
      "rich-argparse",
    ),
    *("setuptools", "torch==2.13.0", "wheel", *_GAME),
    "pufferlib==3.0.0",
  ),
}
# PufferLib has no wheel, and its setup.py downloads libraries from GitHub for
# its games. NO_OCEAN leaves those out, but leaves a name undefined too. Python
# runs this first, to define it, and to have the build for a CPU.
_PUFFERLIB_SITE = """
import builtins, shutil
builtins.c_extension_paths = []
which = shutil.which
shutil.which = lambda x, *a, **k: None if x == "nvcc" else which(x, *a, **k)
"""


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
    self._run([sys.executable, "-m", "venv", str(self._path)])
    pip = [self.python, "-m", "pip", "install", "-q"]
    if self.name == "pufferlib":
      *needs, source = REQUIREMENTS[self.name]
      self._run([*pip, *needs])
      with tempfile.TemporaryDirectory() as site:
        pathlib.Path(site, "sitecustomize.py").write_text(_PUFFERLIB_SITE)
        self._run(
          [*pip, "--no-deps", "--no-build-isolation", source],
          PYTHONPATH=site,
          NO_OCEAN="1",
        )
    else:
      self._run([*pip, *REQUIREMENTS[self.name]])
    self._receipt.write_text(self._wanted)

  def _run(self, command: list[str], **variables: str) -> None:
    done = subprocess.run(
      command,
      env=os.environ | {"PYTHONPATH": ""} | variables,
      stdout=subprocess.PIPE,
      stderr=subprocess.STDOUT,
      text=True,
    )
    if done.returncode:
      last = " ".join(done.stdout.strip().splitlines()[-2:])
      raise errors.RunError(f"Could not install {self.name}: {last}")

  def variables(self) -> dict[str, str]:
    """Returns the variables under which it imports `opre`, and stays offline.

    The package is reached through a link, because the folder around it may hold
    all our dependencies. The link lasts, for numba keeps kernels by their path.
    """
    cache, package = self._path / "cache", pathlib.Path(opre.__file__).parent
    link = cache / hashlib.sha256(bytes(package)).hexdigest()[:12] / "opre"
    if not link.is_symlink():
      link.parent.mkdir(parents=True, exist_ok=True)
      link.symlink_to(package)
    return {
      "PYTHONPATH": str(link.parent),
      "NUMBA_CACHE_DIR": str(cache),
      "TMPDIR": str(cache),
      "OMP_NUM_THREADS": "1",
      "WANDB_MODE": "disabled",
      "HF_HUB_OFFLINE": "1",
    }
