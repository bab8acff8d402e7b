"""The clone that opre runs from: its commit, and the files of its history."""

import io
import pathlib
import subprocess
import tarfile

from opre.core import errors

_ROOT = pathlib.Path(__file__).resolve().parents[1]


def commit() -> str | None:
  """Returns the checkout's commit, or None for an installed package."""
  if not (_ROOT / ".git").exists():
    return None
  describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
  try:
    return subprocess.check_output(describe, cwd=_ROOT, text=True).strip()
  except (OSError, subprocess.CalledProcessError):
    return None


def extract(revision: str, path: str, target: pathlib.Path) -> None:
  """Copies a file or a folder of an earlier commit to `target / path`."""
  archive = ["git", "archive", revision, "--", path]
  try:
    packed = subprocess.check_output(archive, cwd=_ROOT)
  except (OSError, subprocess.CalledProcessError) as error:
    raise errors.UserError(
      f"{path} comes from commit {revision}, and so needs git and a clone with "
      "the whole history."
    ) from error
  with tarfile.open(fileobj=io.BytesIO(packed)) as files:
    files.extractall(target, filter="data")
