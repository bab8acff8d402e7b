"""A trained player as plain arrays and JSON, which outlive the stack."""

from collections.abc import Mapping
import dataclasses
import hashlib
import os
from typing import Any

import numpy as np

from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import errors
from opre.core import game
from opre.core import labels
from opre.core import settings
from opre.runs import archives
from opre.runs import destinations

_KIND, _VERSION = "snapshot", 1


@settings.frozen
class Header:
  """What a snapshot says about its weights.

  Attributes:
    agent: The agent's name. A `package.module:name` here is never imported.
    own_network: Whether that agent brought a network of its own.
    heads: The network's outputs.
    network: The network's sizes.
    game: The game's name.
    rules: The game's settings.
    rules_version: The version of those rules.
    interface: The game's inputs and actions, from `interface`.
    steps: The steps learned from.
    hold_option: Whether it holds an option when it is scored.
    origin: How it was made: seed, member, and for shipped players the command.
  """

  agent: str
  own_network: bool = False
  heads: architecture_lib.Heads
  network: config.Network
  game: str
  rules: dict[str, Any]
  rules_version: int
  interface: str
  steps: int
  hold_option: bool = False
  origin: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Snapshot:
  header: Header
  weights: Mapping[str, np.ndarray]

  def fingerprint(self) -> str:
    """Returns a short digest of the weights."""
    digest = hashlib.sha256()
    for name in sorted(self.weights):
      digest.update(self.weights[name].tobytes())
    return digest.hexdigest()[:16]


def interface(spec: game.GameSpec) -> str:
  """Describes what two games must share for one network to play both."""
  parts = [
    f"{item.name} {list(item.shape)} {item.kind}"
    + (f" {item.low}..{item.low + item.depth - 1}" if item.depth else "")
    for item in architecture_lib.inputs(spec.observation)
  ]
  return "; ".join([*parts, f"{spec.num_actions} actions"])


def save(path: str | os.PathLike[str], snapshot: Snapshot) -> None:
  header = settings.to_json(snapshot.header)
  archives.save(path, _KIND, _VERSION, header, snapshot.weights)


KIND = destinations.Kind(_KIND, lambda path: bool(load(path)))


def export(path: str | os.PathLike[str], snapshot: Snapshot) -> None:
  """Saves to a place that a user names, over nothing but another export."""
  save(destinations.check(path, KIND), snapshot)


def load(
  path: str | os.PathLike[str], spec: game.GameSpec | None = None
) -> Snapshot:
  """Reads a snapshot and, given `spec`, checks that it plays that game."""
  values, weights = archives.load(path, _KIND, _VERSION)
  try:
    header = Header(**values)
  except (TypeError, ValueError) as error:
    raise errors.UserError(f"{path} has a damaged header.") from error
  for name, array in weights.items():
    if array.dtype != np.float32 or not np.isfinite(array).all():
      raise errors.UserError(f"{path}: {name} is not finite float32.")
  if spec is not None:
    _check_fit(path, header, as_trained(header, spec))
  return Snapshot(header, weights)


def as_trained(header: Header, spec: game.GameSpec) -> game.GameSpec:
  """Returns `spec`, or its exposed form if the weights read a global view."""
  if spec.exposed and header.interface == interface(spec.exposed):
    return spec.exposed
  return spec


def trained_with(header: Header, spec: game.GameSpec) -> dict[str, Any]:
  """Returns the rules of a snapshot's training that `spec` does not share."""
  rules = labels.differing(header.rules, spec.rules)
  if header.rules_version != spec.rules_version:
    rules["rules_version"] = header.rules_version
  return rules


def _check_fit(
  path: str | os.PathLike[str], header: Header, spec: game.GameSpec
) -> None:
  if header.game != spec.name:
    raise errors.UserError(
      f"{path} was trained on {header.game}, not {spec.name}. "
      f"Pass --game={header.game}."
    )
  if header.interface != interface(spec):
    raise errors.UserError(
      f"{path} was trained on ({header.interface}), but these rules give "
      f"({interface(spec)}). Set the game's rules as they were."
    )
  if shifted := [
    f"game.{name}={value}"
    for name, value in trained_with(header, spec).items()
    if name in spec.input_rules
  ]:
    raise errors.UserError(
      f"{path} was trained with {', '.join(shifted)}, and would misread what "
      "it sees under these rules. Set the game's rules as they were."
    )
