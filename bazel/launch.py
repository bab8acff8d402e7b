"""Runs a launcher of the checkout, from the folder of `bazel run`'s user."""

import os
import pathlib
import sys

if __name__ == "__main__":
  launcher = pathlib.Path(__file__).resolve().parents[1] / sys.argv[1]
  os.environ.pop("PYTHONSAFEPATH", None)
  paths = os.environ["PYTHONPATH"].split(os.pathsep)
  users = [path for path in paths if ".runfiles" not in path]
  os.environ["PYTHONPATH"] = os.pathsep.join(users)
  os.chdir(os.environ["BUILD_WORKING_DIRECTORY"])
  os.execv(sys.executable, [sys.executable, str(launcher), *sys.argv[2:]])
