"""Runs one test file for Bazel, in the active virtual environment.

It works in the real checkout and not in the target's tree of links, so that all
targets share one set of compiled numba kernels.
"""

import os
import pathlib
import sys

import pytest

if __name__ == "__main__":
  root = pathlib.Path(__file__).resolve().parents[1]
  runfiles = os.environ["TEST_SRCDIR"]
  sys.path[:] = [
    path
    for path in sys.path
    if not path.startswith(runfiles) and path != str(root / "tests")
  ]
  os.environ.pop("PYTHONPATH", None)
  os.environ.pop("PYTHONSAFEPATH", None)
  os.chdir(root)
  sys.exit(pytest.main(["-n0", "-p", "no:cacheprovider", *sys.argv[1:]]))
