"""The trained players inside the package: `trained/<game>/<set>/<name>.npz`.

A set may lie inside another, as `suite/scouts` does.
"""

import pathlib

_ROOT = pathlib.Path(__file__).parent / "trained"


def folder(game: str) -> pathlib.Path | None:
  """Returns where a game's shipped players are, if it has any."""
  return next((each for each in _ROOT.glob("*") if each.name == game), None)


def paths(game: str) -> dict[str, pathlib.Path]:
  """Returns a game's shipped players by name, such as `holdout/rock_0`."""
  if not (root := folder(game)):
    return {}
  return {
    path.relative_to(root).with_suffix("").as_posix(): path
    for path in sorted(root.glob("*/**/*.npz"))
  }


def holds(path: pathlib.Path) -> bool:
  return path.resolve().is_relative_to(_ROOT.resolve())


def set_of(path: pathlib.Path) -> str:
  """Returns the innermost set of a file that the package `holds`."""
  return "/".join(path.resolve().relative_to(_ROOT.resolve()).parts[1:-1])


def sets(game: str) -> dict[str, list[str]]:
  """Returns the names in each of a game's sets.

  `pure` is `holdout` without the players that had no pseudo-rewards. It is also
  the suite's family of collectors, and `validation` is that family's twin.
  """
  found: dict[str, list[str]] = {}
  for name in paths(game):
    for group in reversed(pathlib.PurePosixPath(name).parents[:-1]):
      found.setdefault(str(group), []).append(name)
  if "holdout" in found:
    found["pure"] = [n for n in found["holdout"] if "/free_" not in n]
  for side, collectors in (("suite", "pure"), ("twins", "validation")):
    if collectors in found:
      found[f"{side}/collectors"] = found[collectors]
    if side in found:
      found[side] = found[collectors] + found[side]
  return found
