"""What each of a player's options does (section 5.6), and its file."""

import os
import pathlib
from typing import Annotated, Any

import numpy as np
import pydantic

from opre.analysis import intervals
from opre.core import labels
from opre.core import settings
from opre.io import columns
from opre.runs import versioned

FILE = "options.json"
MEAN_P = "mean_p"

_VERSION = 2


@settings.frozen
class Estimate:
  """A mean over episodes, with its 95% interval if it has one."""

  mean: float
  ci95: intervals.Interval | None = None


def estimate(samples: np.ndarray) -> Estimate:
  mean = float(samples.mean(dtype=float))
  return Estimate(mean=mean, ci95=intervals.student(samples))


@settings.frozen
class Profile:
  """How one option behaves against one group of opponents.

  Attributes:
    option: The option that was forced, or None for the player as it plays.
    opponents: The group's name.
    episodes: How many were played.
    measures: `length`, `return` and the game's statistics. An option also has
      `MEAN_P`: its mean weight in p, over the steps of unforced play.
  """

  option: int | None
  opponents: str
  episodes: int
  measures: dict[str, Estimate]

  @property
  def policy(self) -> str:
    return "unforced" if self.option is None else f"option {self.option}"


@settings.frozen
class Moment:
  """The map, and each player's inventory, at a step that is worth a look."""

  step: int
  event: str
  inventories: Annotated[list[list[int]], pydantic.Field(min_length=1)]
  png: pydantic.Base64Bytes


@settings.frozen
class Trace:
  """One episode of unforced play (figure 5).

  Attributes:
    opponents: The group's name.
    opponent: The one that was met.
    total_return: The player's.
    p: [T, K], p(z | x) at each step on which the player acted.
    q: [T, K], q(z | x') at those steps, if the player has a q.
    moments: Empty if the game cannot be drawn.
  """

  opponents: str
  opponent: str
  total_return: float
  p: Annotated[list[list[float]], pydantic.Field(min_length=1)]
  q: list[list[float]] | None
  moments: list[Moment]

  def __post_init__(self) -> None:
    if np.shape(self.p) != np.shape(self.p if self.q is None else self.q):
      raise ValueError("p and q differ in shape")


@settings.frozen
class Analysis:
  """The content of `options.json`.

  Attributes:
    player: Its name.
    steps: The steps that it learned from, if known.
    game: The game's name.
    rules: The game's settings.
    label: The conditions. A file of version 1 has none.
    seed: It fixed the episodes.
    groups: The names of the opponents in each group.
    profiles: Each option and then unforced play, against each group.
    traces: At most one for each group.
  """

  player: str
  steps: int | None
  game: str
  rules: dict[str, Any]
  label: labels.Label | None = None
  seed: int
  groups: dict[str, list[str]]
  profiles: Annotated[list[Profile], pydantic.Field(min_length=1)]
  traces: list[Trace]

  @property
  def measures(self) -> list[str]:
    return list(self.profiles[0].measures)

  def table(self) -> columns.Table:
    """Returns a row for each estimate."""
    rows = [
      [each.policy, each.opponents, each.episodes, name, value.mean]
      + list(value.ci95 or (None, None))
      for each in self.profiles
      for name, value in each.measures.items()
    ]
    header = ["policy", "opponents", "episodes", "measure", "mean"]
    return columns.Table([*header, "low", "high"], rows)


def to_json(analysis: Analysis) -> dict[str, Any]:
  return {"format_version": _VERSION, **settings.to_json(analysis)}


def read(folder: str | os.PathLike[str]) -> Analysis:
  """Reads what `opre analyse --output=folder` wrote."""
  damaged = "is damaged. Run `opre analyse` again."
  return versioned.read(pathlib.Path(folder, FILE), _VERSION, Analysis, damaged)
