"""The trained players inside the package: `trained/<game>/<set>/<name>.npz`."""

import pathlib

_ROOT = pathlib.Path(__file__).parent / "trained"


def paths(game: str) -> dict[str, pathlib.Path]:
  """Returns a game's shipped players by name, such as `holdout/rock_0`."""
  return {
    f"{path.parent.name}/{path.stem}": path
    for path in sorted(_ROOT.glob("*/*/*.npz"))
    if path.parent.parent.name == game
  }


def holds(path: pathlib.Path) -> bool:
  return path.resolve().is_relative_to(_ROOT.resolve())


def sets(game: str) -> dict[str, list[str]]:
  """Returns the names in each of a game's sets.

  `pure` is `holdout` without the players that had no pseudo-rewards.
  """
  found: dict[str, list[str]] = {}
  for name in paths(game):
    found.setdefault(name.partition("/")[0], []).append(name)
  if "holdout" in found:
    found["pure"] = [n for n in found["holdout"] if "/free_" not in n]
  return found
