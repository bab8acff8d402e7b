"""The package installs and runs from a tree that has no symbolic links."""

import pathlib
import shutil
import subprocess
import sys
import tempfile
import zipfile

from absl.testing import absltest
from absl.testing import parameterized

from tests import manual

_BESIDE = ("agents", "environments", "experiments", "launchers")
_LINKS = ("kept", "text", "absent")


def _files(tree):
  """Returns every file of the source folders, by its path once installed."""
  found = set()
  for folder in ("opre", *_BESIDE):
    for path in (tree / folder).rglob("*"):
      if path.is_file():
        name = path.relative_to(tree).as_posix()
        found.add("opre/" + name.removeprefix("opre/"))
  return found


class PackagingTest(parameterized.TestCase):
  def _copy(self, links):
    """Returns a copy of the checkout, and the files that it should install."""
    tree = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
      shutil.copy(manual.ROOT / name, tree)
    for folder in ("opre", *_BESIDE):
      ignored = shutil.ignore_patterns("__pycache__", ".*")
      shutil.copytree(manual.ROOT / folder, tree / folder, True, ignored)
    for folder in _BESIDE:
      (tree / "opre" / folder).unlink(missing_ok=True)
    files = _files(tree)
    for folder in _BESIDE:
      if links == "kept":
        (tree / "opre" / folder).symlink_to(f"../{folder}")
      elif links == "text":
        (tree / "opre" / folder).write_text(f"../{folder}")
    return tree, files

  @parameterized.parameters(*_LINKS)
  def test_the_wheel_holds_every_module_and_data_file_once(self, links):
    tree, files = self._copy(links)
    code = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-B", "-c", code], cwd=tree, check=True)
    (path,) = tree.glob("dist/*.whl")
    with zipfile.ZipFile(path) as wheel:
      names = [name for name in wheel.namelist() if ".dist-info/" not in name]
    self.assertCountEqual(names, files)
    self.assertContainsSubset(
      ["opre/agents/trained/rws/pretrained/opre.npz", "opre/reports/page.html"],
      names,
    )

  @parameterized.parameters(*_LINKS)
  def test_a_checkout_finds_its_own_packages(self, links):
    tree, _ = self._copy(links)
    code = (
      "import importlib.util, sys\n"
      "for name in sys.argv[1:]:\n"
      "  print(importlib.util.find_spec(f'opre.{name}').origin)"
    )
    # Without site-packages, so that an installed copy cannot stand in.
    printed = subprocess.check_output(
      [sys.executable, "-ES", "-c", code, *_BESIDE], cwd=tree, text=True
    )
    self.assertEqual(
      [pathlib.Path(line).resolve() for line in printed.splitlines()],
      [tree.resolve() / folder / "__init__.py" for folder in _BESIDE],
    )


if __name__ == "__main__":
  absltest.main()
