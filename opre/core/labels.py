"""What a score or table was measured on: the one label, as data and as text."""

from collections.abc import Iterable, Mapping, Sequence
import dataclasses
import itertools
import json
from typing import Any

from opre.core import game
from opre.core import policy
from opre.core import seeding
from opre.core import settings
from opre.core import world

_MAX_LISTED = 4  # The steps of more players are given as a range.
_MAX_VALUE = 80


@settings.frozen
class Entrant:
  """A player as it played.

  Attributes:
    name: As results give it.
    source: A shipped set and its version, or else a path or a reference.
    steps: The steps that its weights learned from, if it has weights.
    fingerprint: A digest of those weights.
    trained_with: The rules of its training that differ from those played. None
      stands for an argument that the game was not given.
    sees_world: Whether it reads a global view, as opre 0.1.0 trained it to.
  """

  name: str
  source: str
  steps: int | None = None
  fingerprint: str | None = None
  trained_with: dict[str, Any] = dataclasses.field(default_factory=dict)
  sees_world: bool = False


@settings.frozen
class Label:
  """The conditions of a measurement. `settings.to_json` gives its stored form.

  Attributes:
    game: The game's name.
    rules_version: The version of its rules.
    changed_rules: Those that differ from the stock rules.
    players: Who was measured.
    opponents: Whom they met, unless it was each other.
  """

  game: str
  rules_version: int
  changed_rules: dict[str, Any]
  players: list[Entrant]
  opponents: list[Entrant]

  def lines(self) -> list[str]:
    """Returns a heading, in which no name can control a terminal."""
    rules = "stock rules"
    if self.changed_rules:
      rules = f"changed to {_rules(self.changed_rules)}"
    lines = [f"Game: {self.game} rules v{self.rules_version}, {rules}"]
    lines += [f"Player: {text}" for text in _groups(self.players)]
    lines += [f"Opponents: {text}" for text in _groups(self.opponents)]
    return [line if line.isprintable() else repr(line) for line in lines]

  def text(self) -> str:
    return "\n".join(self.lines())


def make(
  spec: game.GameSpec,
  players: Iterable[policy.Player] = (),
  opponents: Iterable[policy.Player] = (),
) -> Label:
  """Returns the label of what `players` score against `opponents`."""
  return Label(
    game=spec.name,
    rules_version=spec.rules_version,
    changed_rules=differing(spec.rules, spec.stock_rules),
    players=[_entrant(player) for player in players],
    opponents=[_entrant(player) for player in opponents],
  )


def sentences(label: Label | None) -> str:
  """Returns a label as the rest of a paragraph."""
  return "".join(f" {line}." for line in label.lines()) if label else ""


def differing(
  rules: Mapping[str, Any], others: Mapping[str, Any]
) -> dict[str, Any]:
  """Returns the values in `rules` that `others` does not share."""
  return {
    name: rules.get(name)
    for name in {**rules, **others}
    if (name in rules, rules.get(name)) != (name in others, others.get(name))
  }


def _entrant(player: policy.Player) -> Entrant:
  info = player.info
  return Entrant(
    name=player.name,
    source=info.get("source", player.name),
    steps=info.get("steps"),
    fingerprint=info.get("fingerprint"),
    trained_with=info.get("trained_with", {}),
    sees_world=info.get(world.SEES, False),
  )


def _groups(entrants: Sequence[Entrant]) -> Iterable[str]:
  """Describes at once the neighbours that share a source and a training."""
  for (source, trained, sees_world), group in itertools.groupby(
    entrants, lambda each: (each.source, each.trained_with, each.sees_world)
  ):
    members = list(group)
    text = members[0].name
    if len(members) > 1:
      text = f"{len(members)} players of {source}"
    elif not text.startswith(source.removeprefix("./")):
      text += f" of {source}"
    steps = [each.steps for each in members if each.steps is not None]
    if len(steps) > _MAX_LISTED:
      text += f", at {min(steps):,} to {max(steps):,} steps"
    elif steps:
      text += f", at {' and '.join(f'{each:,}' for each in steps)} steps"
    if sees_world:
      text += ", seeing the WORLD. observations, as opre 0.1.0 trained it"
    yield text + (f", trained with {_rules(trained)}" if trained else "")


def _rules(rules: Mapping[str, Any]) -> str:
  return ", ".join(f"{name}={_value(value)}" for name, value in rules.items())


def _value(value: Any) -> str:
  """A long value, such as a map, is cut, and told from others by a digest."""
  text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
  if len(text) > _MAX_VALUE:
    return f"{text[:24]}... (#{seeding.derive(0, text) % 16**6:06x})"
  return "(unset)" if value is None else text
