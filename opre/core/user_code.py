"""Finds the source of a user's module and of their modules that it imports.

Nothing is imported, so an import inside a function counts too, and the answer
does not depend on what a process has done so far.
"""

import ast
from collections.abc import Iterable, Iterator
import contextlib
from importlib import machinery
from importlib import util
import pathlib
import pkgutil
import sys
from typing import NamedTuple

_INSTALLED = {"site-packages", "dist-packages"}
_BY_NAME = {"import_module", "__import__", "spec_from_file_location"}


class Module(NamedTuple):
  """One module.

  Attributes:
    name: As it is imported.
    folder: Where its file is.
    code: Without comments and layout; None if it has no file to read.
    strings: Its constants, but for the names of files that it opens to write.
  """

  name: str
  folder: pathlib.Path
  code: bytes | None
  strings: list[str]


def exists(name: str) -> bool:
  return _find(name) is not None


def modules(names: Iterable[str]) -> Iterator[Module]:
  """Yields the named modules, and all that they import but for libraries."""
  named = set(names)
  packages = {name.partition(".")[0] for name in named}
  waiting, seen = sorted(named), set()
  while waiting:
    name = waiting.pop()
    if not name or name in seen:
      continue
    seen.add(name)
    package = name.partition(".")[0]
    if package not in packages and _is_library(package):
      continue
    waiting.append(name.rpartition(".")[0])
    spec = _find(name)
    if spec and spec.has_location and spec.origin:
      module, imported = _read(name, pathlib.Path(spec.origin))
      waiting += imported
      yield module
    elif name in named:
      yield Module(name, pathlib.Path(), None, [])


def _find(name: str) -> machinery.ModuleSpec | None:
  package, *parts = name.split(".")
  try:
    spec = util.find_spec(package)
  except (ImportError, ValueError):  # It was made in memory.
    return None
  for part in parts:
    folders = list(spec.submodule_search_locations or []) if spec else []
    spec = machinery.PathFinder.find_spec(part, folders)
  return spec


def _is_library(package: str) -> bool:
  """One that was installed from a folder or a repository is the user's."""
  if package == "opre" or package in sys.stdlib_module_names:
    return True
  if not (spec := _find(package)):
    return True
  places = [*(spec.submodule_search_locations or []), spec.origin or ""]
  home = pathlib.Path(places[0]).parent
  return home.name in _INSTALLED and not any(
    home.glob(f"{package}-*.dist-info/direct_url.json")
  )


def _read(name: str, path: pathlib.Path) -> tuple[Module, list[str]]:
  """Returns a module, and the names that it may import."""
  try:
    code = path.read_bytes()
  except OSError:
    return Module(name, path.parent, None, []), []
  try:
    tree = ast.parse(code)
  except (SyntaxError, ValueError):  # It is compiled.
    return Module(name, path.parent, code, []), []
  package = name if path.stem == "__init__" else name.rpartition(".")[0]
  imported, strings, words, written = [], set(), set(), set()
  for node in ast.walk(tree):
    if isinstance(node, ast.Import):
      imported += [each.name for each in node.names]
    elif isinstance(node, ast.ImportFrom):
      with contextlib.suppress(ImportError):
        relative = "." * node.level + (node.module or "")
        base = util.resolve_name(relative, package)
        imported += [f"{base}.{each.name}" for each in node.names]
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
      strings.add(node.value)
    elif isinstance(node, ast.Name | ast.Attribute):
      words.add(node.id if isinstance(node, ast.Name) else node.attr)
    elif isinstance(node, ast.Call) and _opens_to_write(node):
      written.add(getattr(node.args[0], "value", None))
  if words & _BY_NAME:  # It could be any that it spells, or that is beside it.
    imported += [text for text in strings if text.split(".")[0].isidentifier()]
    prefix = f"{package}." if package else ""
    imported += [m.name for m in pkgutil.iter_modules([path.parent], prefix)]
  code = ast.unparse(tree).encode(errors="backslashreplace")
  return Module(name, path.parent, code, sorted(strings - written)), imported


def _opens_to_write(call: ast.Call) -> bool:
  is_open = isinstance(call.func, ast.Name) and call.func.id == "open"
  mode = getattr(call.args[1], "value", "") if call.args[1:] else ""
  return is_open and str(mode).startswith(("w", "a", "x"))
