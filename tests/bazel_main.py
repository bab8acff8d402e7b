"""Runs one test file for Bazel, in the active virtual environment.

It works in the real checkout and not in the target's tree of links, so that all
targets share one set of compiled numba kernels. A module that is missing from
the target's `deps` would still load there, so that is checked at the end.
"""

import os
import pathlib
import sys

import pytest


def _undeclared(root, declared):
  """Returns our loaded files that are not among the target's."""
  files = [
    pathlib.Path(module.__file__).resolve()
    for name, module in list(sys.modules.items())
    if name.startswith(("opre.", "tests."))
    and getattr(module, "__file__", None)
  ]
  ours = [file.relative_to(root) for file in files if file.is_relative_to(root)]
  return sorted(str(file) for file in ours if not (declared / file).exists())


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
  status = pytest.main(["-n0", "-p", "no:cacheprovider", *sys.argv[1:]])
  if missing := _undeclared(root, pathlib.Path(runfiles, "opre")):
    sys.exit(
      f"The test loaded {', '.join(missing)}, in a way that bazel/imports.py "
      "cannot read. Import them by name, or Bazel will keep a stale result."
    )
  sys.exit(status)
