"""Checks that the lock has what each platform needs to train, on Python 3.11.

uv plans each installation from wheels alone, and downloads nothing.

    python tools/platforms.py
"""

import os
import pathlib
import re
import subprocess
import sys
import tempfile
import tomllib
from typing import Any

_ROOT = pathlib.Path(__file__).parents[1]
# uv's name for each platform, and what the names of its wheels hold.
_PLATFORMS = {
  "x86_64-manylinux_2_35": r"manylinux.*x86_64",
  "aarch64-manylinux_2_35": r"manylinux.*aarch64",
  "aarch64-apple-darwin": r"macosx.*arm64",
  "x86_64-apple-darwin": r"macosx.*x86_64",
  "x86_64-pc-windows-msvc": r"win_amd64",
}
_PURE_PYTHON = ("opre", "dm-acme", "gym", "rlcard")  # They need no wheel.
_STUB_BYTES = 10**6  # On some platforms, `tensorflow` only names another wheel.
_PUBLIC = {"pypi.org", "files.pythonhosted.org"}


def _planned(platform: str) -> set[tuple[str, str]]:
  """Returns the name and version of all that `uv run` would install."""
  command = ["uv", "sync", "--frozen", "--dry-run", "--no-build", "--no-cache"]
  command += [f"--python={sys.executable}", f"--python-platform={platform}"]
  command += [f"--no-install-package={name}" for name in _PURE_PYTHON]
  with tempfile.TemporaryDirectory() as empty:
    variables = {"UV_PROJECT_ENVIRONMENT": empty, "NO_COLOR": "1"}
    done = subprocess.run(
      command,
      cwd=_ROOT,
      env=os.environ | variables,
      capture_output=True,
      text=True,
    )
  if done.returncode:
    raise LookupError(done.stderr.strip())
  return set(re.findall(r"^ \+ (\S+)==(\S+)", done.stderr, re.M))


def _check(platform: str, packages: list[dict[str, Any]]) -> str:
  planned = _planned(platform)
  for package in packages:
    name = package["name"]
    is_tensorflow = re.fullmatch(r"tensorflow(-intel|-cpu-aws)?", name)
    if is_tensorflow and (name, package["version"]) in planned:
      for wheel in package["wheels"]:
        fits = re.search(_PLATFORMS[platform], wheel["url"])
        if fits and wheel["size"] > _STUB_BYTES:
          size = wheel["size"] / 1e6
          return f"{len(planned)} wheels, with {name} of {size:.0f} MB."
  raise LookupError("It would get no TensorFlow, or only a stub.")


def main() -> None:
  text = (_ROOT / "uv.lock").read_text(encoding="utf-8")
  if private := set(re.findall(r'"\w+://([^/"]*)', text)) - _PUBLIC:
    sys.exit(f"uv.lock names {len(private)} hosts that are not public.")
  packages, failed = tomllib.loads(text)["package"], []
  for platform in _PLATFORMS:
    try:
      print(f"{platform}: {_check(platform, packages)}")
    except LookupError as error:
      print(f"{platform}: {error}")
      failed.append(platform)
  if failed:
    sys.exit(f"The lock does not install on {', '.join(failed)}.")


if __name__ == "__main__":
  main()
