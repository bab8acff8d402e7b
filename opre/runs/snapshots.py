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
from opre.core import settings
from opre.runs import archives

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
  if spec is not None and header.game != spec.name:
    raise errors.UserError(
      f"{path} was trained on {header.game}, not {spec.name}. "
      f"Pass --game={header.game}."
    )
  if spec is not None and header.interface != interface(spec):
    raise errors.UserError(
      f"{path} was trained on ({header.interface}), but these rules give "
      f"({interface(spec)}). Set the game's rules as they were."
    )
  return Snapshot(header, weights)
