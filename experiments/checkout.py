"""Which commit of opre is running."""

import pathlib
import subprocess


def commit() -> str | None:
  """Returns the checkout's commit, or None for an installed package."""
  root = pathlib.Path(__file__).resolve().parents[1]
  if not (root / ".git").exists():
    return None
  describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
  try:
    return subprocess.check_output(describe, cwd=root, text=True).strip()
  except (OSError, subprocess.CalledProcessError):
    return None
