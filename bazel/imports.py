"""Prints, as JSON, each module's Bazel target: what it is made of and imports.

Bazel runs this whenever a Python file changes, so no list is kept by hand. An
import counts wherever it stands, and so does a string that names a module, as
`importlib`, `python -m` and `module:name` take it.
"""

import ast
from collections.abc import Iterable, Iterator
import json
import pathlib
import re
import sys

Graph = dict[str, set[str]]

_NAME = r"(?:opre|tests)(?:\.\w+)+"
_NAMED = re.compile(rf"^({_NAME}\.?)$|\b({_NAME}):")
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import ([\w., ]+)", re.MULTILINE)


def _mentions(path: pathlib.Path) -> Iterator[str]:
  """Yields dotted names. One that ends in a dot stands for all below it."""
  for node in ast.walk(ast.parse(path.read_bytes(), path)):
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
      node.value.value = None  # A docstring imports nothing.
    text = ""
    if isinstance(node, ast.Import | ast.ImportFrom):
      text = ast.unparse(node)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
      text = node.value
    yield from map("".join, _NAMED.findall(text))
    for package, names in _IMPORT.findall(text):
      for name in re.findall(r"([\w.]+)(?: as \w+)?", names):
        yield f"{package}.{name}".strip(".")
    if path.parts[0] == "tests" and "docs/" in text:
      yield "tests.manual"


def _resolve(name: str, modules: Iterable[str]) -> list[str]:
  if name.endswith("."):
    return [each for each in modules if each.startswith(name)]
  return sorted(_packages(f"{name}.").intersection(modules))[-1:]


def _packages(name: str) -> set[str]:
  return {name[:i] for i, letter in enumerate(name) if letter == "."}


def _reached(graph: Graph, start: str) -> set[str]:
  found = [start]
  for each in found:
    found += graph[each].difference(found)
  return set(found)


def targets(files: dict[str, str]) -> dict[str, dict[str, object]]:
  """Returns `srcs`, `deps` and `packages` for modules, given their files.

  Bazel allows no cycle, so modules that import each other share their sources.
  `packages` are those whose `__init__.py` runs on the way and imports more.
  They too would make cycles, so only a test or a binary depends on them. `opre`
  is not among them, because it loads its calls lazily.
  """
  mentions = {name: set(_mentions(pathlib.Path(files[name]))) for name in files}
  graph = {
    name: {module for each in named for module in _resolve(each, files)}
    for name, named in mentions.items()
  }
  eager = {name for name in files if graph[name] and name != "opre"}
  loads = {name: graph[name] | _packages(name) & eager for name in files}
  reached = {name: _reached(graph, name) for name in files}
  found: dict[str, dict[str, object]] = {}
  for name in files:
    cycle = {each for each in reached[name] if name in reached[each]}
    sources = cycle.union(*map(_packages, cycle)) & files.keys()
    packages = set().union(*map(_packages, _reached(loads, name))) & eager
    found[name] = {
      "srcs": sorted(files[each] for each in sources),
      "deps": sorted(set().union(*(graph[each] for each in cycle)) - cycle),
      "packages": sorted(packages),
      "is_launcher": int("_checkout" in mentions[name]),
    }
  return found


if __name__ == "__main__":
  print(json.dumps(targets(json.loads(sys.argv[1]))))
