"""Fits players with different observations or actions to one network."""

from collections.abc import Mapping, Sequence
import re
from typing import Any

from opre.core import errors
from opre.environments.external import leaves
from opre.environments.external import sources

# An array's place in a nest, its declared spec, and the players that have it.
Found = tuple[leaves.Path, Any, list[int]]


def are_unequal(players: Sequence[sources.Player]) -> bool:
  return not all(players[0].is_like(player) for player in players)


def names(source: sources.Source) -> tuple[str, ...]:
  """Returns `game.GameSpec.roles`. `adversary_0` has the role `adversary`.

  Where that would not tell unlike players apart, each is a role of its own, as
  each is in a turn-based game whose players are merely numbered.
  """
  players = source.players
  stems = [re.sub(r"(?<=[^\W\d_])[_ -]?\d+$", "", x.name) for x in players]
  by_stem = dict(zip(stems, players, strict=True))
  if len(by_stem) > 1 and all(
    by_stem[stem].is_like(x) for stem, x in zip(stems, players, strict=True)
  ):
    return tuple(stems)
  if len(players) > 1 and (source.turn_based or are_unequal(players)):
    return tuple(player.name for player in players)
  return ()


def arrays(
  nests: Sequence[Any], roles: Sequence[str], *root: str
) -> dict[str, Found]:
  """Names the arrays in each player's nest of specs, found under `root`.

  One whose spec differs between roles becomes `NAME.ROLE` for each of them.
  """
  by_name: dict[str, dict[int, tuple[leaves.Path, Any]]] = {}
  for player, nest in enumerate(nests):
    for path, spec in leaves.flatten(nest):
      owners = by_name.setdefault(name := leaves.join(path or root), {})
      _check_new(player, owners, name)
      owners[player] = (*root, *path), spec
  found: dict[str, Found] = {}
  for name, owners in by_name.items():
    first = next(iter(owners.values()))
    is_shared = all(each == first for each in owners.values())
    groups: dict[str, list[int]] = {}
    for player in owners:
      key = name if is_shared else f"{name}.{roles[player]}"
      groups.setdefault(key, []).append(player)
    for key, players in groups.items():
      _check_new(key, found, key)
      found[key] = (*owners[players[0]], players)
  return found


def _check_new(key: Any, taken: Mapping[Any, Any], name: str) -> None:
  if key in taken:
    raise errors.UserError(
      f"Two observations flatten to the name {name!r}. Rename one."
    )
