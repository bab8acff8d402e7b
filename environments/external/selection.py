"""The settings that say which observations are seen, concealed or dropped."""

from collections.abc import Collection, Mapping
import fnmatch
from typing import Any

from opre.core import errors
from opre.core import game
from opre.core import world

OBSERVED, CONCEALED, DROPPED = FATES = ("observed", "concealed", "dropped")
_GROUP = world.SETTINGS.removesuffix(".")

Selection = Mapping[str, list[str]]  # The names or patterns for each fate.


def split(
  arguments: Mapping[str, Any], parameters: Collection[str]
) -> tuple[Selection, dict[str, Any]]:
  """Returns these settings, and the arguments that are the game's own.

  Args:
    arguments: All that was set under `game.`.
    parameters: Those of the game's function. One named `observations` gets its
      argument, unless that is a table of these settings.
  """
  own, given = dict(arguments), {}
  if isinstance(table := own.get(_GROUP), Mapping) and (
    _GROUP not in parameters or table.keys() & FATES
  ):
    given = dict(own.pop(_GROUP))
  for name in arguments:
    if name.startswith(world.SETTINGS):
      given[name.removeprefix(world.SETTINGS)] = own.pop(name)
  for fate in given.keys() - FATES:
    known = [_setting(each) for each in FATES]
    raise errors.unknown("setting", _setting(fate), known)
  return {f: _patterns(f, given[f]) for f in FATES if f in given}, own


def rules(selection: Selection) -> dict[str, list[str]]:
  """Returns the settings as `game.GameSpec.rules` holds them."""
  return {world.SETTINGS + fate: names for fate, names in selection.items()}


def fates(selection: Selection, names: Collection[str]) -> dict[str, str]:
  """Returns one of `FATES` for each of a game's observations."""
  for fate, patterns in selection.items():
    for pattern in patterns:
      if pattern in (game.ACTION_MASK, game.ROLE):
        if fate != OBSERVED:
          raise errors.UserError(
            f"{_setting(fate)} names {pattern!r}, which a policy needs in order"
            " to act. Leave it out."
          )
      elif not any(_closeness(pattern, name) for name in names):
        raise errors.unknown(
          f"observation in {_setting(fate)}:", pattern, names
        )
  found = {name: _fate(selection, name) for name in names}
  if selection and OBSERVED not in found.values():
    raise errors.UserError(
      "These settings leave a policy nothing to observe. Put one or more of"
      f" {', '.join(names)} in {_setting(OBSERVED)}."
    )
  return found


def _fate(selection: Selection, name: str) -> str:
  closeness = {
    fate: max((_closeness(pattern, name) for pattern in patterns), default=0)
    for fate, patterns in selection.items()
  }
  if not (best := max(closeness.values(), default=0)):
    if world.is_privileged(name):
      return CONCEALED
    return DROPPED if OBSERVED in selection else OBSERVED
  first, *others = (fate for fate in closeness if closeness[fate] == best)
  if others:
    raise errors.UserError(
      f"{name!r} is in both {_setting(first)} and {_setting(others[0])}. Keep"
      " it in one."
    )
  return first


def _closeness(pattern: str, name: str) -> int:
  """0 for no match. A name beats its group, and a group beats a pattern."""
  if f"{name}.".startswith(f"{pattern}."):
    return 2 + len(pattern)
  return int(fnmatch.fnmatchcase(name, pattern))


def _patterns(fate: str, value: Any) -> list[str]:
  if isinstance(value, str):  # As `a,b`, or `[a,b]` once a shell has had it.
    value = [x for x in value.strip().strip("[]").split(",") if x.strip()]
  if not isinstance(value, list | tuple) or not all(
    isinstance(each, str) for each in value
  ):
    raise errors.UserError(
      f'{_setting(fate)} takes a list of names, such as ["RGB"], not'
      f" {value!r:.60}."
    )
  return [each.strip() for each in value]


def _setting(fate: str) -> str:
  return f"game.{world.SETTINGS}{fate}"
